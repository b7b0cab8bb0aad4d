//! Newton's method, kept going downhill. The proof is made at the point that it returns, so
//! nothing here can make a proof false.

use super::objective::{Jet, Objective};
use crate::encode::{
    family::Axis,
    program::{Cell, Real, repeat, stop_if},
};
use std::f64::consts::TAU;

/// The Newton step, cut to an eighth of the shortest wave and to about the size of each line.
fn step(objective: &Objective, t: &[Real], jet: &Jet, slope: Real) -> Vec<Real> {
    let (chart, tiny) = (objective.chart, objective.chart.precision.tiny());
    let downhill = Real::from(-1.0) / slope.max(tiny);
    let direction = jet.hessian.solve(&jet.gradient.iter().map(|&part| part * downhill).collect::<Vec<_>>());
    let mut shortening = jet.hessian.norm * -downhill;
    for (axis, part) in chart.family.axes().iter().zip(&direction) {
        let most = match axis {
            Axis::Line => chart.extent(t) + 0.25,
            Axis::Periodic => Real::from(TAU / 8.0 / chart.family.order() as f64),
        };
        shortening = shortening.max(part.abs() * (Real::ONE / most));
    }
    direction.into_iter().map(|part| part * (Real::ONE / shortening)).collect()
}

/// A point near a local minimum, and no higher than `start` but for rounding.
pub fn descend(objective: &Objective, start: &[Real]) -> Vec<Real> {
    let (chart, precision) = (objective.chart, objective.chart.precision);
    let (base, trial, last_step) = (Cell::each(start), Cell::each(start), Cell::each(start));
    let (level, turns) = (Cell::new(precision.huge()), Cell::new(0.0));
    repeat(|| {
        let t = Cell::get_each(&trial);
        let (jet, extent) = (objective.jet(&t), chart.extent(&t));
        let better = jet.value.at_most(objective.errors.at(0, extent).mul_add(0.25, level.get()));
        let slope = Real::norm(jet.gradient.iter().copied());
        let retreat: Vec<_> = last_step.iter().map(|part| part.get() * 0.25).collect();
        let step = better.choose_each(&step(objective, &t, &jet, slope), &retreat);
        let from = better.choose_each(&t, &Cell::get_each(&base));
        let next = chart.moved(&from, &step);

        let noise = objective.errors.at(1, extent);
        let short = Real::norm(step.iter().copied()).at_most((extent + 1.0) * precision.either(2e-3, 1e-7));
        let last = better & short & slope.at_most(noise * precision.either(16.0, 1e5));
        Cell::set_each(&base, &last.choose_each(&next, &from));
        Cell::set_each(&trial, &next);
        Cell::set_each(&last_step, &step);
        level.set(better.choose(jet.value, level.get()));
        let flat = better & slope.at_most(noise * (1.0 / 256.0));
        stop_if(last | flat | turns.count().above(precision.either(32.0, 160.0)));
    });
    Cell::get_each(&base)
}
