//! Points of an atom: the basis there, and the way to the points around.
//!
//! Periodic coordinates, the sphere's too, are held in turns. Steps and distances are in radians
//! along them, so that they weigh about as much as a line's; on the sphere they are arcs.

use super::angles::{angle_of, rotate, sin_cos};
use crate::encode::{
    Family, FamilyKind, Precision,
    family::{Axis, Index},
    program::Real,
    terms::factorial,
};
use std::f64::consts::TAU;

pub type Vector = [Real; 3];

/// The coordinates of a family, in one precision.
#[derive(Clone, Copy)]
pub struct Chart {
    pub family: Family,
    pub precision: Precision,
}

/// The functions of each factor at one point.
pub struct Place {
    axes: &'static [Axis],
    functions: Vec<Vec<Real>>,
}

pub fn binomial(n: usize, k: usize) -> f64 {
    if k > n { 0.0 } else { factorial(n) / factorial(k) / factorial(n - k) }
}

/// The sum of the vectors, each times its weight.
fn combine<const N: usize>(parts: [(Real, Vector); N]) -> Vector {
    std::array::from_fn(|i| Real::dot(parts.map(|(weight, vector)| (weight, vector[i]))))
}

impl Place {
    /// The Taylor coefficient of this `order` of one function of one factor.
    pub fn coefficient(&self, factor: usize, function: usize, order: usize) -> Real {
        let functions = &self.functions[factor];
        if self.axes[factor] == Axis::Line {
            return functions[function.saturating_sub(order)] * binomial(function, order);
        }
        let harmonic = function.div_ceil(2);
        // Each derivative moves a quarter turn along sine, cosine, −sine, −cosine.
        let phase = order + 1 - function % 2;
        let wave = functions[(2 * harmonic + phase % 2).saturating_sub(1)];
        wave * ((harmonic as f64).powi(order as i32) / factorial(order)
            * if phase % 4 < 2 { 1.0 } else { -1.0 })
    }

    /// The value of one basis function.
    pub fn value(&self, index: Index) -> Real {
        self.functions.iter().zip(index).fold(Real::ONE, |product, (functions, at)| product * functions[at])
    }
}

impl Chart {
    /// The highest power of a line in the objective.
    pub fn degree(self) -> usize {
        if self.family.kind() == FamilyKind::Patch { 2 * self.family.order() } else { 4 }
    }

    /// No line's coordinate, and no distance, goes past this, so that nothing overflows.
    pub fn limit(self) -> f64 {
        let bits = match self.family.kind() {
            _ if self.family.is_compact() => return TAU,
            FamilyKind::Patch => self.precision.either(36.0, 400.0),
            _ => self.precision.either(24.0, 400.0),
        };
        (bits / self.degree() as f64 - 2.0).min(80.0).exp2()
    }

    /// The norm of the coordinates that are lines.
    pub fn extent(self, t: &[Real]) -> Real {
        Real::norm(self.family.axes().iter().zip(t).filter(|(axis, _)| **axis == Axis::Line).map(|(_, &t)| t))
    }

    /// The place where the factors have these values.
    fn place(self, values: &[Real]) -> Place {
        let functions = |(axis, &value): (&Axis, &Real)| match axis {
            Axis::Line => std::iter::successors(Some(Real::ONE), |&power| Some(power * value))
                .take(self.degree() + 1)
                .collect(),
            Axis::Periodic => {
                let first = sin_cos(value, self.precision);
                let waves = std::iter::successors(Some(first), |&wave| Some(rotate(wave, first)));
                [Real::ONE]
                    .into_iter()
                    .chain(waves.take(2 * self.family.order()).flat_map(<[Real; 2]>::from))
                    .collect()
            }
        };
        let axes = self.family.factors();
        Place { axes, functions: axes.iter().zip(values).map(functions).collect() }
    }

    /// On the sphere: north, east and the point itself. They are orthonormal at the poles too.
    pub fn frame(self, t: &[Real]) -> [Vector; 3] {
        let [(sin_lat, cos_lat), (sin_lon, cos_lon)] =
            [t[0], t[1]].map(|angle| sin_cos(angle, self.precision));
        [
            [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
            [-sin_lon, cos_lon, Real::ZERO],
            [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat],
        ]
    }

    pub fn at(self, t: &[Real]) -> Place {
        if self.family.is_sphere() { self.place(&self.frame(t)[2]) } else { self.place(t) }
    }

    /// The factors at `step` from `t`. On the sphere a step is a latitude and longitude that put
    /// `t` at zero, so on every family two steps lead no further apart than they differ.
    fn factors_past(self, t: &[Real], step: &[Real]) -> Vec<Real> {
        let scale = |axis: &Axis| if *axis == Axis::Line { 1.0 } else { 1.0 / TAU };
        if !self.family.is_sphere() {
            return self
                .family
                .axes()
                .iter()
                .zip(t)
                .zip(step)
                .map(|((axis, &t), step)| step.mul_add(scale(axis), t))
                .collect();
        }
        let [north, east, point] = self.frame(t);
        let [(sin_a, cos_a), (sin_b, cos_b)] =
            [step[0], step[1]].map(|arc| sin_cos(arc * (1.0 / TAU), self.precision));
        combine([(cos_a, combine([(cos_b, point), (sin_b, east)])), (sin_a, north)]).to_vec()
    }

    /// The place at `step` from `t`.
    pub fn past(self, t: &[Real], step: &[Real]) -> Place {
        self.place(&self.factors_past(t, step))
    }

    /// The coordinates at `step` from `t`.
    pub fn moved(self, t: &[Real], step: &[Real]) -> Vec<Real> {
        let factors = self.factors_past(t, step);
        if self.family.is_sphere() { self.towards(&factors) } else { self.confined(&factors) }
    }

    /// The latitude and longitude of a direction.
    fn towards(self, n: &[Real]) -> Vec<Real> {
        vec![angle_of(n[2], Real::norm([n[0], n[1]]), self.precision), angle_of(n[1], n[0], self.precision)]
    }

    /// `t` with each period wrapped into ±½, and each line within the limit.
    fn confined(self, t: &[Real]) -> Vec<Real> {
        let confine = |(axis, &t): (&Axis, &Real)| match axis {
            Axis::Line => t.max(-self.limit()).min(self.limit()),
            Axis::Periodic => (t - (t + 0.5).floor()).max(-0.5).min(0.5),
        };
        self.family.axes().iter().zip(t).map(confine).collect()
    }

    /// The point whose [telltales](Family::telltales), times `weight`, are about `readings`.
    pub fn reading(self, readings: &[Real], weight: Real) -> Vec<Real> {
        if self.family.is_sphere() {
            return self.towards(readings);
        }
        let mut readings = readings.iter().copied();
        let mut next = || readings.next().unwrap_or(Real::ZERO);
        let coordinate = |axis: &Axis| match (axis, next()) {
            (Axis::Periodic, sine) => angle_of(sine, next(), self.precision),
            (Axis::Line, value) => {
                value / weight.max(value.abs().mul_add(1.0 / self.limit(), self.precision.tiny()))
            }
        };
        self.confined(&self.family.axes().iter().map(coordinate).collect::<Vec<_>>())
    }
}
