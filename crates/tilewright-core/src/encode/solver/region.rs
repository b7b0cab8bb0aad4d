//! Where the global minimisers of one row can be.

use super::place::Chart;
use crate::encode::{
    family::Axis,
    precision::UP,
    program::{Flag, Real},
};
use std::f64::consts::{PI, TAU};

/// If `bounded`, every global minimiser is within `reach` of a point, and within both a ball and a
/// box about the place `middle` away from that point.
#[derive(Clone)]
pub struct Region {
    pub bounded: Flag,
    pub reach: Real,
    pub middle: Vec<Real>,
    pub radius: Real,
    /// Half of each side of the box.
    pub sides: Vec<Real>,
}

/// The difference of two coordinates, in radians the short way round.
pub fn apart(a: Real, b: Real) -> Real {
    ((a - b) - (a - b + 0.5).floor()).abs() * TAU
}

impl Region {
    /// The ball of `reach` about the point itself.
    pub fn ball(chart: Chart, bounded: Flag, reach: Real) -> Self {
        let side = |(at, axis): (usize, &Axis)| match axis {
            Axis::Line => reach,
            // Past a quarter turn, a cap holds a pole and so every longitude.
            Axis::Periodic if chart.family.is_sphere() => reach.below(1.5).choose(reach, [PI / 2.0, PI][at]),
            Axis::Periodic => reach.min(PI),
        };
        let sides: Vec<_> = chart.family.axes().iter().enumerate().map(side).collect();
        Self { bounded, reach, middle: vec![Real::ZERO; sides.len()], radius: reach, sides }
    }

    /// On a torus, its part within a box with these `sides` about `centre`. The point is `t`.
    pub fn within(self, t: &[Real], centre: &[Real], sides: &[Real]) -> Self {
        let sides: Vec<_> =
            (0..t.len()).map(|a| self.sides[a].min(apart(t[a], centre[a]).mul_add(UP, sides[a]))).collect();
        let reach = self.reach.min(Real::norm(sides.clone()) * UP);
        Self { reach, sides, ..self }
    }

    /// All of it if its lines reach not much further than `near`, or else just that far of the point.
    pub fn up_to(&self, chart: Chart, near: Real) -> (Flag, Self) {
        let whole = if chart.family.is_compact() { Flag::SET } else { self.reach.at_most(near * 2.0) };
        let side =
            |(axis, &side): (&Axis, &Real)| if *axis == Axis::Line { whole.choose(side, near) } else { side };
        let part = Self {
            bounded: self.bounded & whole,
            reach: self.reach,
            middle: self.middle.iter().map(|&middle| whole.choose(middle, 0.0)).collect(),
            radius: whole.choose(self.radius, self.reach),
            sides: chart.family.axes().iter().zip(&self.sides).map(side).collect(),
        };
        (whole, part)
    }
}
