//! What can be proved from one point: Kantorovich's ball, which holds one strict local minimum,
//! and the clean ball, in which nothing else is as low.

use super::{objective::Objective, place::binomial};
use crate::encode::{
    precision::UP,
    program::{Cell, Flag, Real, repeat, stop_if},
};

/// Bounds on the exact Φ at one point.
pub struct Local<'a> {
    pub objective: &'a Objective<'a>,
    pub t: Vec<Real>,
    /// The computed Φ, which is off by at most `noise`.
    pub value: Real,
    pub noise: Real,
    /// Γ, at least the norm of the gradient.
    pub slope: Real,
    /// λ, at most the least eigenvalue of the Hessian.
    pub curvature: Real,
    /// The bound of each order from 2, below the tail.
    measured: Vec<Real>,
}

/// Kantorovich's theorem, applied.
pub struct Certificate {
    pub holds: Flag,
    pub eta: Real,
    pub h: Real,
    pub radius: Real,
}

impl<'a> Local<'a> {
    pub fn new(objective: &'a Objective<'a>, t: Vec<Real>) -> Self {
        let (jet, extent) = (objective.jet(&t), objective.chart.extent(&t));
        let error = |order| objective.errors.at(order, extent);
        let second = jet.hessian.norm.mul_add(0.5 * UP, error(2));
        let higher = (3..objective.tail_order()).map(|order| objective.size_at(&t, order));
        Self {
            objective,
            value: jet.value,
            noise: error(0),
            slope: Real::norm(jet.gradient).mul_add(UP, error(1)),
            curvature: jet.hessian.least_eigenvalue() * (1.0 / UP) - error(2) * 2.0,
            measured: [second].into_iter().chain(higher).collect(),
            t,
        }
    }

    /// Σ weight(n)·bₙ·radius^(n − first) over the orders n from `first`. The last bound holds on
    /// the whole ball, so the sum includes Taylor's remainder.
    fn series(&self, first: usize, radius: Real, weight: impl Fn(usize) -> f64) -> Real {
        let Objective { chart, sizes, .. } = self.objective;
        let tail = sizes.at(self.objective.tail_order(), chart.extent(&self.t) + radius);
        let bounds: Vec<_> = (2..).zip(self.measured.iter().copied().chain([tail])).skip(first - 2).collect();
        radius.polynomial(bounds.into_iter().map(|(order, bound)| bound * (weight(order) * UP)))
    }

    /// A bound of this `order` on the ball of `radius`.
    pub fn bound(&self, order: usize, radius: Real) -> Real {
        self.series(order, radius, |n| binomial(n, order))
    }

    /// L, a Lipschitz constant of the Hessian on the ball of `radius`.
    fn lipschitz(&self, radius: Real) -> Real {
        let Objective { chart, sizes, .. } = self.objective;
        match chart.family.is_sphere() {
            // Here the third derivative is not symmetric. The part that is not is below the gradient.
            true => sizes.at(3, Real::ZERO).mul_add(6.0, sizes.at(1, Real::ZERO)),
            false => self.bound(3, radius) * 6.0,
        }
    }

    pub fn certificate(&self) -> Certificate {
        let chart = self.objective.chart;
        let near = self.slope.below(self.curvature * (chart.limit() / 16.0))
            & self.curvature.above(chart.precision.tiny());
        let curvature = near.choose(self.curvature, 1.0);
        let eta = near.choose(self.slope * UP, 0.0) / curvature;
        let h = (self.lipschitz(eta * 2.0) * eta * UP).min(curvature) / curvature;
        // Nearer to ½, the square root would magnify its own rounding.
        let holds = near & h.below(0.499);
        Certificate { holds, eta, h, radius: eta * (2.0 * UP) / (h.mul_add(-2.0, 1.0).max(0.0).sqrt() + 1.0) }
    }

    /// The radius of a clean ball, up to `wanted`; 0 if there is none.
    ///
    /// At distance s, Φ has risen by at least s times a concave function of s. If that is positive
    /// at 3η and at the radius, only points within 3η can be as low, and there Φ must be convex.
    pub fn clean_radius(&self, certificate: &Certificate, wanted: Real) -> Real {
        let rises = |s: Real| {
            let higher = self.series(3, s, |_| 1.0) * s;
            higher.mul_add(s, self.slope * UP).below(self.curvature * s * 0.5)
        };
        let inner = certificate.eta * 3.0;
        let convex =
            certificate.holds & rises(inner) & (self.lipschitz(inner) * inner * UP).below(self.curvature);
        let (radius, clean) = (Cell::new(wanted), Cell::new(convex.choose(inner, 0.0)));
        repeat(|| {
            let tried = radius.get();
            stop_if(!convex | tried.at_most(inner));
            let found = rises(tried);
            clean.set(found.choose(tried, inner));
            radius.set(tried * 0.9);
            stop_if(found);
        });
        clean.get()
    }
}
