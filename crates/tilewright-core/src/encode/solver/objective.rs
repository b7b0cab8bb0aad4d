//! One row's objective Φ, its derivatives, and bounds on their sizes and errors.
//!
//! Φ = ½|z|·φᵀGφ − sign(z)·cᵀφ, less its constant term, so that the squared residual is
//! ‖x‖² + 2|z|(constant + Φ). Bounds of order n are on the n-th derivative over n!.

use super::{
    matrix::Symmetric,
    place::{Chart, Place, Vector, binomial},
};
use crate::encode::{
    family::{Index, monomials},
    precision::UP,
    program::Real,
    table::Layout,
    terms::{Group, Term, Terms, bombieri, factorial},
};

/// An amplitude for each group of terms but the constant.
pub struct Envelope {
    groups: Vec<(Group, Real)>,
    tiny: f64,
}

impl Envelope {
    /// A bound of this `order` on the sum of the groups, wherever the lines' norm is within `extent`.
    pub fn at(&self, order: usize, extent: Real) -> Real {
        let coefficient = |power: usize| {
            let share = |&(Group { frequency, degree }, amplitude): &(Group, Real)| {
                let on_waves = order.checked_sub(degree.checked_sub(power)?)?;
                let factor = binomial(degree, power) * frequency.powi(on_waves as i32) / factorial(on_waves);
                Some((amplitude, Real::from(factor * UP)))
            };
            Real::dot(self.groups.iter().filter_map(share)) + if power == 0 { self.tiny } else { 0.0 }
        };
        let degree = self.groups.iter().map(|(group, _)| group.degree).max().unwrap_or(0);
        extent.polynomial((0..=degree).map(coefficient))
    }
}

pub struct Objective<'a> {
    pub chart: Chart,
    terms: Vec<(&'a Term, Real)>,
    pub constant: Real,
    pub constant_error: Real,
    /// How far a computed derivative may be from the exact one.
    pub errors: Envelope,
    /// How large an exact derivative may be.
    pub sizes: Envelope,
}

/// Φ to second order at a point.
pub struct Jet {
    pub value: Real,
    pub gradient: Vec<Real>,
    pub hessian: Symmetric,
}

/// A Taylor coefficient of `terms`, which differ only in the factors that have `orders`. The first
/// factor is summed first, so points that agree in it share that work.
fn sum(terms: &[(&Term, Real)], place: &Place, orders: &[usize]) -> Real {
    let Some((&order, inner)) = orders.split_last() else { return terms[0].1 };
    let factor = inner.len();
    Real::dot(terms.chunk_by(|a, b| a.0.index[factor] == b.0.index[factor]).map(|alike| {
        match place.coefficient(factor, alike[0].0.index[factor], order) {
            Real::ZERO => (Real::ZERO, Real::ZERO),
            coefficient => (sum(alike, place, inner), coefficient),
        }
    }))
}

impl<'a> Objective<'a> {
    /// `weight` is |z|, `dots` is sign(z)·c, and `norm` is at least ‖x‖.
    pub fn new(
        chart: Chart,
        terms: &'a Terms,
        layout: &Layout,
        weight: Real,
        dots: &[Real],
        norm: Real,
    ) -> Self {
        let coefficient = |(at, term): (usize, &'a Term)| {
            (
                term,
                weight
                    .mul_add(Real::table(layout.squares + at), term.row.map_or(Real::ZERO, |row| -dots[row])),
            )
        };
        let mut all: Vec<_> = terms.terms.iter().enumerate().map(coefficient).collect();
        all.sort_by_key(|(Term { index: [a, b, c], .. }, _)| [c, b, a]);
        let error = |group| {
            Real::dot([
                (weight, Real::table(layout.square_errors + group)),
                (norm, Real::table(layout.dot_errors + group)),
            ])
        };
        let tiny = chart.precision.tiny();
        let size = |group| {
            let members = all.iter().filter(|(term, _)| term.group == group);
            Real::norm(members.map(|&(term, coefficient)| coefficient * term.weight.sqrt()))
                + error(group)
                + tiny
        };
        let envelope = |amplitude: &dyn Fn(usize) -> Real| Envelope {
            groups: terms
                .groups
                .iter()
                .enumerate()
                .skip(1)
                .map(|(at, &group)| (group, amplitude(at)))
                .collect(),
            tiny,
        };
        let (errors, sizes) = (envelope(&error), envelope(&size));
        let objective = Self {
            chart,
            constant: all[0].1,
            constant_error: error(0),
            terms: all[1..].to_vec(),
            errors,
            sizes,
        };
        // Recorded here, these sums are shared by every loop.
        for order in 0..=objective.tail_order() {
            objective.errors.at(order, Real::ONE);
            objective.sizes.at(order, Real::ONE);
        }
        objective
    }

    /// Derivatives below this order are measured at a point. This one is bounded all around it.
    pub fn tail_order(&self) -> usize {
        use crate::encode::FamilyKind::*;
        match self.chart.family.kind() {
            Patch => self.chart.degree().max(3),
            Sphere => 4,
            Circle | Torus | Cylinder => 5,
        }
    }

    /// One Taylor coefficient in the factors.
    fn taylor(&self, place: &Place, orders: Index) -> Real {
        sum(&self.terms, place, &orders[..self.chart.family.factors().len()])
    }

    /// Φ as a function of the second of two factors, with the first at `place`: a coefficient for each function.
    pub fn along_second_axis(&self, place: &Place) -> Vec<Real> {
        self.terms
            .chunk_by(|a, b| a.0.index[1] == b.0.index[1])
            .map(|alike| sum(alike, place, &[0]))
            .collect()
    }

    /// The gradient in the factors.
    pub fn gradient(&self, place: &Place) -> Vec<Real> {
        (0..self.chart.family.factors().len()).map(|factor| self.along(place, &[], &[factor])).collect()
    }

    /// The derivative along each of `directions` in the sphere's space, and by each of `factors`.
    fn along(&self, place: &Place, directions: &[Vector], factors: &[usize]) -> Real {
        let Some((direction, rest)) = directions.split_first() else {
            let orders = std::array::from_fn(|at| factors.iter().filter(|&&factor| factor == at).count());
            return self.taylor(place, orders) * orders.into_iter().map(factorial).product::<f64>();
        };
        Real::dot((0..3).map(|i| (direction[i], self.along(place, rest, &[factors, &[i]].concat()))))
    }

    pub fn value(&self, place: &Place) -> Real {
        self.taylor(place, Index::default())
    }

    pub fn jet(&self, t: &[Real]) -> Jet {
        let (Chart { family, precision }, place) = (self.chart, self.chart.at(t));
        let value = self.value(&place);
        if !family.is_sphere() {
            let gradient = self.gradient(&place);
            let hessian = Symmetric::new(family.dim(), precision, |i, j| self.along(&place, &[], &[i, j]));
            return Jet { value, gradient, hessian };
        }
        let frame = self.chart.frame(t);
        let [north, east, outwards] = frame.map(|direction| self.along(&place, &[direction], &[]));
        let entry = |a: usize, b: usize| {
            self.along(&place, &[frame[a], frame[b]], &[]) - if a == b { outwards } else { Real::ZERO }
        };
        Jet { value, gradient: vec![north, east], hessian: Symmetric::new(2, precision, entry) }
    }

    /// The size of the third-order term along any great circle through `t`.
    fn cubic_on_sphere(&self, t: &[Real], place: &Place) -> Real {
        let [north, east, point] = self.chart.frame(t);
        let directions = |orders: Index| [vec![north; orders[0]], vec![east; orders[1]]].concat();
        let weighted =
            |orders| self.along(place, &directions(orders), &[]) * (binomial(3, orders[0]).sqrt() / 6.0);
        // At arc s the circle has dropped by s²/2, and fallen short by s³/6.
        let bent = [north, east].map(|u| {
            self.along(place, &[u, point], &[]).mul_add(0.5, self.along(place, &[u], &[]) * (1.0 / 6.0))
        });
        Real::norm(monomials(2, 3).map(weighted)) + Real::norm(bent)
    }

    /// A bound of this `order`, from 3 up to the tail, at `t` alone.
    pub fn size_at(&self, t: &[Real], order: usize) -> Real {
        let (place, error) = (self.chart.at(t), self.errors.at(order, self.chart.extent(t)));
        if self.chart.family.is_sphere() {
            return self.cubic_on_sphere(t, &place).mul_add(UP, error * 4.0);
        }
        let weighted = |orders: Index| self.taylor(&place, orders) * bombieri(orders.into_iter()).sqrt();
        Real::norm(monomials(t.len(), order).map(weighted)).mul_add(UP, error)
    }
}
