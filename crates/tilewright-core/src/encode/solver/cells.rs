//! Rules out the parts of a cell that hold no global minimiser.
//!
//! A minimiser has no gradient. So from a centre at distance ρ, Φ falls to it by at most M₂ρ²/2
//! and, by the trapezoid rule, by at most ρ/2 times the centre's slope plus M₃ρ³/12. The parts of
//! one cell are judged together, since they share most of their arithmetic.

use super::{local::Local, place::Place, region::Region};
use crate::encode::{
    Family, FamilyKind,
    precision::UP,
    program::{Flag, Real},
};

/// The parts into which each axis of a cell is cut.
pub fn ways(family: Family) -> usize {
    [8, 3, 2][family.dim() - 1]
}

/// The cells of a region about a point. A cell is an index along each axis, and its size relative
/// to the region's box.
pub struct Cells<'a> {
    pub local: &'a Local<'a>,
    pub region: Region,
    /// The radius about the point that needs no search.
    pub clean: Real,
}

/// The parts of one cell, judged.
pub struct Parts {
    /// A bit for each that is live.
    pub live: Real,
    /// At most Φ at any minimiser in those.
    pub floor: Real,
    /// Whether smaller cells would be no easier to rule out.
    pub blurred: Flag,
    /// At least Φ at the lowest centre, and that part's number.
    pub lowest: (Real, Real),
}

fn squared(values: impl Iterator<Item = Real>) -> Real {
    Real::dot(values.map(|value| (value, value)))
}

impl Cells<'_> {
    pub fn family(&self) -> Family {
        self.local.objective.chart.family
    }

    /// The step from the point to a cell's centre.
    pub fn centre(&self, index: &[Real], size: Real) -> Vec<Real> {
        let Region { middle, sides, .. } = &self.region;
        (0..index.len())
            .map(|a| index[a].mul_add(2.0, 1.0).mul_add(size, -1.0).mul_add(sides[a], middle[a]))
            .collect()
    }

    /// The index of one part of the cell at `index`.
    pub fn part(&self, index: &[Real], number: Real) -> Vec<Real> {
        let ways = ways(self.family()) as f64;
        let above = |digit: usize| ((number + 0.5) * ways.powi(-(digit as i32))).floor();
        let digits = (0..index.len()).rev().map(|digit| above(digit + 1).mul_add(-ways, above(digit)));
        index.iter().zip(digits).map(|(index, digit)| index.mul_add(ways, digit)).collect()
    }

    /// Half of each side of a cell, and more than rounding can move its centre.
    fn halves(&self, size: Real) -> Vec<Real> {
        let chart = self.local.objective.chart;
        let half = |(&side, middle): (&Real, &Real)| {
            let magnitude = side.mul_add(2.0, chart.extent(&self.local.t) + middle.abs() + 4.0);
            side.mul_add(size, magnitude * (8.0 * chart.precision.roundoff()))
        };
        self.region.sides.iter().zip(&self.region.middle).map(half).collect()
    }

    /// The largest norm of the lines in a cell.
    fn extent(&self, step: &[Real], halves: &[Real]) -> Real {
        let corner: Vec<_> = (0..step.len()).map(|a| (self.local.t[a] + step[a]).abs() + halves[a]).collect();
        self.local.objective.chart.extent(&corner)
    }

    /// The most that the computed tangent at a cell's centre falls within the cell.
    fn tilt(&self, place: &Place, halves: &[Real], radius: Real) -> Real {
        let gradient = self.local.objective.gradient(place);
        if !self.family().is_sphere() {
            return Real::dot(gradient.into_iter().map(Real::abs).zip(halves.iter().copied()));
        }
        let point = |i| place.coefficient(i, 1, 0);
        let inwards = -Real::dot((0..3).map(|i| (gradient[i], point(i))));
        Real::norm((0..3).map(|i| point(i).mul_add(inwards, gradient[i]))) * radius
    }

    pub fn judge(&self, index: &[Real], size: Real) -> Parts {
        let (local, objective, family) = (self.local, self.local.objective, self.family());
        let (chart, huge) = (objective.chart, Real::from(objective.chart.precision.huge()));
        let extent = self.extent(&self.centre(index, size), &self.halves(size));
        let size = size * (1.0 / ways(family) as f64);
        let halves = self.halves(size);
        let radius = Real::norm(halves.iter().copied()) * UP;
        let (noise, tilt_noise) =
            (objective.errors.at(0, extent), objective.errors.at(1, extent) * radius * 2.0);
        let too_high = (local.value + local.noise) + noise;

        let mut parts =
            Parts { live: Real::ZERO, floor: huge, blurred: Flag::SET, lowest: (huge, Real::ZERO) };
        let mut deepest = Real::ZERO;
        for number in 0..ways(family).pow(family.dim() as u32) {
            let step = self.centre(&self.part(index, Real::from(number as f64)), size);
            let place = chart.past(&local.t, &step);
            let farthest = squared((0..step.len()).map(|a| step[a].abs() + halves[a]));
            let nearest = squared(
                (0..step.len()).map(|a| ((step[a] - self.region.middle[a]).abs() - halves[a]).max(0.0)),
            );
            let [second, third] = [2, 3].map(|order| match family.kind() {
                FamilyKind::Patch => local.bound(order, farthest.sqrt()),
                _ => objective.sizes.at(order, self.extent(&step, &halves)),
            });
            let by_slope = self
                .tilt(&place, &halves, radius)
                .mul_add(0.5 * UP, third.mul_add(radius * radius * radius * 0.5, tilt_noise));
            let (value, fall) = (objective.value(&place), by_slope.min(second * (radius * radius)));

            let inside = farthest.at_most(self.clean * self.clean * (1.0 / UP));
            // On the sphere a step may be longer than the distance that it covers.
            let outside = if family.is_sphere() {
                Flag::CLEAR
            } else {
                nearest.above(self.region.radius * self.region.radius * UP)
            };
            let dead = inside | outside | (value - fall).above(too_high);
            parts.live = parts.live + dead.choose(0.0, f64::from(1 << number));
            parts.floor = parts.floor.min(dead.choose(huge, value - fall));
            parts.lowest = (
                value.min(parts.lowest.0),
                value.below(parts.lowest.0).choose(number as f64, parts.lowest.1),
            );
            deepest = deepest.max(fall);
        }
        Parts {
            floor: parts.floor - noise,
            blurred: deepest.below(noise * 0.25),
            lowest: (parts.lowest.0 + noise, parts.lowest.1),
            ..parts
        }
    }
}
