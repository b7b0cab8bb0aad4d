//! Branch and bound over a box about the certified point.
//!
//! A global minimiser has no gradient, so a cell whose centre is too high, given the largest
//! curvature on it, holds none. The walk is depth first. Each turn tests all the children of one
//! cell, which share most of their arithmetic, and keeps the live ones as the bits of a number.

use super::local::Local;
use crate::encode::{
    Family, FamilyKind,
    family::{Axis, indices},
    precision::UP,
    program::{Cell, Flag, Real, repeat, stop_if, when},
};
use std::f64::consts::PI;

/// The parts into which each axis of a cell is cut.
fn ways(family: Family) -> usize {
    [8, 4, 2][family.dim() - 1]
}

/// The cells that one row may open, over all its searches.
pub fn budget(family: Family) -> usize {
    [256, 512, 2048][family.dim() - 1]
}

/// Where to search.
pub struct Search<'a> {
    pub local: &'a Local<'a>,
    /// The radius that needs no search.
    pub clean: Real,
    /// The radius past which nothing is as low, if `bounded`.
    pub reach: Real,
    pub bounded: Flag,
}

/// What a search found.
pub struct Findings {
    /// Whether it came to its end. If not, it stopped at the `lower` point.
    pub finished: Flag,
    pub lower: Vec<Real>,
    /// The least bound of any cell that it could not rule out; huge if there is none.
    pub floor: Real,
}

/// The children of one cell, judged.
struct Children {
    /// A bit for each that is live.
    live: Real,
    /// The least bound among those.
    floor: Real,
    /// Whether smaller cells would be no easier to rule out.
    blurred: Flag,
    /// At least Φ at the lowest centre, and that child's number.
    lowest: (Real, Real),
}

impl Search<'_> {
    fn family(&self) -> Family {
        self.local.objective.chart.family
    }

    /// Half of each side of the box.
    fn sides(&self) -> Vec<Real> {
        let chart = self.local.objective.chart;
        let side = |(at, axis): (usize, &Axis)| match axis {
            Axis::Line => {
                self.bounded.choose(self.reach, (chart.extent(&self.local.t) + 1.0).min(chart.limit()))
            }
            // Past a quarter turn, a cap holds a pole and so every longitude.
            Axis::Periodic if chart.family.is_sphere() => {
                self.reach.below(1.5).choose(self.reach, [PI / 2.0, PI][at])
            }
            Axis::Periodic => self.reach.min(PI),
        };
        self.family().axes().iter().enumerate().map(side).collect()
    }

    /// The step to the centre of the cell with this `index`, among those of this relative `size`.
    fn centre(&self, index: &[Real], size: Real) -> Vec<Real> {
        // The bound changes nothing, but keeps a compiler from rounding the exact part.
        let along =
            |(index, side): (&Real, Real)| index.mul_add(2.0, 1.0).mul_add(size, -1.0).min(1.0) * side;
        index.iter().zip(self.sides()).map(along).collect()
    }

    /// The index of one child of the cell at `index`.
    fn child(&self, index: &[Real], number: Real) -> Vec<Real> {
        let ways = ways(self.family()) as f64;
        let above = |axis: usize| (number * ways.powi(-(axis as i32))).floor();
        (0..index.len())
            .map(|axis| index[axis].mul_add(ways, above(axis + 1).mul_add(-ways, above(axis))))
            .collect()
    }

    fn judge(&self, index: &[Real], size: Real) -> Children {
        let (local, objective, family) = (self.local, self.local.objective, self.family());
        let (chart, huge) = (objective.chart, objective.chart.precision.huge());
        // Each cell is widened by more than rounding can move its centre.
        let pad = |side: Real| (chart.extent(&local.t) + side + 4.0) * (8.0 * chart.precision.roundoff());
        let halves = |size: Real| {
            self.sides().into_iter().map(|side| side.mul_add(size, pad(side))).collect::<Vec<_>>()
        };
        let extent = |step: &[Real], halves: &[Real]| {
            chart.extent(
                &(0..step.len()).map(|a| (local.t[a] + step[a]).abs() + halves[a]).collect::<Vec<_>>(),
            )
        };
        let noise = objective.errors.at(0, extent(&self.centre(index, size), &halves(size)));
        let size = size * (1.0 / ways(family) as f64);
        let halves = halves(size);
        let squared = |values: &mut dyn Iterator<Item = Real>| Real::dot(values.map(|value| (value, value)));
        let diagonal = squared(&mut halves.iter().copied()) * UP;
        let too_high = (local.value + local.noise) + noise;

        let (mut live, mut floor, mut loosest) = (Real::ZERO, Real::from(huge), Real::ZERO);
        let mut lowest = (Real::from(huge), Real::ZERO);
        for number in 0..indices(family.dim(), ways(family)).count() {
            let step = self.centre(&self.child(index, Real::from(number as f64)), size);
            let value = objective.value(&chart.past(&local.t, &step));
            let sides = step.iter().zip(&halves);
            let farthest = squared(&mut sides.clone().map(|(step, &half)| step.abs() + half));
            let nearest = squared(&mut sides.map(|(step, &half)| (step.abs() - half).max(0.0)));
            let bend = match family.kind() {
                FamilyKind::Patch => local.bound(2, farthest.sqrt()),
                _ => objective.sizes.at(2, extent(&step, &halves)),
            };
            let bound = value - bend * diagonal;
            let inside = farthest.at_most(self.clean * self.clean * (1.0 / UP));
            // On the sphere a step may be longer than the distance that it covers.
            let outside = if family.is_sphere() {
                Flag::CLEAR
            } else {
                self.bounded & nearest.above(self.reach * self.reach * UP)
            };
            let dead = inside | outside | bound.above(too_high);
            live = live + dead.choose(0.0, f64::from(1 << number));
            floor = floor.min(dead.choose(huge, bound));
            loosest = if number == 0 {
                bend
            } else if family.is_compact() {
                loosest
            } else {
                loosest.max(bend)
            };
            lowest = (value.min(lowest.0), value.below(lowest.0).choose(number as f64, lowest.1));
        }
        let blurred = (loosest * diagonal).below(noise * 0.25);
        Children { live, floor: floor - noise, blurred, lowest: (lowest.0 + noise, lowest.1) }
    }

    /// Searches until no cell is live or, if it `may_stop`, a centre is clearly lower than the point.
    /// Once `opened` passes the budget it still visits the cells that wait, but opens none of theirs.
    pub fn run(&self, opened: Cell, may_stop: Flag) -> Findings {
        let (local, family, precision) = (self.local, self.family(), self.local.objective.chart.precision);
        let (ways, zeros) = (ways(family) as f64, |count| Cell::each(&vec![Real::ZERO; count]));
        let stack = zeros(precision.either(16, 32) / ways.log2() as usize);
        let (index, size, depth) = (zeros(family.dim()), Cell::new(1.0), Cell::new(0.0));
        let (floor, finished, lowest) = (Cell::new(precision.huge()), Cell::new(0.0), Cell::new(0.0));
        // Recorded here, what all cells share is computed once.
        self.judge(&vec![Real::ZERO; family.dim()], Real::ONE);
        repeat(|| {
            let children = self.judge(&Cell::get_each(&index), size.get());
            lowest.set(children.lowest.1);
            stop_if(may_stop & children.lowest.0.below(local.value - local.noise));

            let spent = opened.count().above(budget(family) as f64);
            let last = children.blurred | spent | depth.count().above(stack.len() as f64 - 1.0);
            floor.set(floor.get().min(last.choose(children.floor, precision.huge())));
            Cell::set_each(&stack[1..], &Cell::get_each(&stack));
            stack[0].set(last.choose(0.0, children.live));
            repeat(|| {
                stop_if(stack[0].get().above(0.0) | depth.get().below(1.0));
                Cell::set_each(&stack, &[Cell::get_each(&stack[1..]), vec![Real::ZERO]].concat());
                index.iter().for_each(|index| index.set((index.get() * (1.0 / ways)).floor()));
                size.set(size.get() * ways);
                depth.set(depth.get() - 1.0);
            });
            let done = depth.get().below(1.0);
            finished.set(done.choose(1.0, 0.0));
            stop_if(done);

            let number = stack[0].get().exponent();
            stack[0].set(stack[0].get() - number.power());
            Cell::set_each(&index, &self.child(&Cell::get_each(&index), number));
            size.set(size.get() * (1.0 / ways));
        });
        let (finished, lower) = (finished.get().above(0.0), Cell::each(&local.t));
        when(!finished, || {
            let step =
                self.centre(&self.child(&Cell::get_each(&index), lowest.get()), size.get() * (1.0 / ways));
            Cell::set_each(&lower, &local.objective.chart.moved(&local.t, &step));
        });
        Findings { finished, lower: Cell::get_each(&lower), floor: floor.get() }
    }
}
