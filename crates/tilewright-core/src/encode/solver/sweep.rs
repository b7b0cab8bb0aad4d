//! A fixed grid over a whole torus, for rows whose readout says little.
//!
//! Its basis values are constants and it shares each line of points, so it costs a fraction of what
//! the search would spend on the same cells. It gives a start, and a box about that which holds
//! every global minimiser.

use super::{objective::Objective, region::apart};
use crate::encode::{
    precision::UP,
    program::{Cell, Real, repeat, stop_if},
};
use std::f64::consts::TAU;

/// Φ along the second axis at `points` equal steps, given its coefficients there.
fn line(coefficients: &[Real], points: usize) -> Vec<Real> {
    let value = |point: usize| {
        // Mirrored points share their sums.
        let (angle, sign) = (
            TAU * point.min(points - point) as f64 / points as f64,
            if 2 * point > points { -1.0 } else { 1.0 },
        );
        let sum = |first: usize, wave: fn(f64) -> f64| {
            let terms = coefficients.iter().enumerate().skip(first).step_by(2);
            Real::dot(terms.map(|(function, &coefficient)| {
                (coefficient, wave(angle * function.div_ceil(2) as f64).into())
            }))
        };
        sum(1, f64::sin).mul_add(sign, sum(0, f64::cos))
    };
    (0..points).map(value).collect()
}

/// The lowest point of the grid, and how far from it along each axis a global minimiser can be.
pub fn sweep(objective: &Objective) -> ([Real; 2], [Real; 2]) {
    let (chart, huge) = (objective.chart, objective.chart.precision.huge());
    let points = (10 * chart.family.order()).next_multiple_of(4);
    // The least value at each coordinate of each axis.
    let [first, second] = [(); 2].map(|()| Cell::each(&vec![huge.into(); points]));
    let done = Cell::new(0.0);
    repeat(|| {
        let place = chart.at(&[done.get() * (1.0 / points as f64), Real::ZERO]);
        let values = line(&objective.along_second_axis(&place), points);
        second.iter().zip(&values).for_each(|(least, &value)| least.set(least.get().min(value)));
        let least = values.into_iter().reduce(Real::min);
        Cell::set_each(&first, &Cell::get_each(&first[1..]).into_iter().chain(least).collect::<Vec<_>>());
        stop_if(done.count().above(points as f64 - 0.5));
    });

    // Half a step, and more than rounding moves a point or a difference.
    let half = TAU / 2.0 / points as f64 * UP;
    let slack = objective
        .sizes
        .at(2, Real::ZERO)
        .mul_add(2.0 * half * half, objective.errors.at(0, Real::ZERO) * 2.0);
    let axes = [first, second].map(|least| {
        let profile: Vec<_> = Cell::get_each(&least)
            .into_iter()
            .zip((0..).map(|point| Real::from(f64::from(point) / points as f64)))
            .collect();
        let lower = |best: (Real, Real), next: (Real, Real)| {
            (best.0.min(next.0), next.0.below(best.0).choose(next.1, best.1))
        };
        let (lowest, start) = profile.iter().copied().fold((huge.into(), Real::ZERO), lower);
        let live = |(value, t): (Real, Real)| value.above(lowest + slack).choose(0.0, apart(t, start));
        (start, profile.into_iter().map(live).fold(Real::ZERO, Real::max) + half)
    });
    (axes.map(|(start, _)| start), axes.map(|(_, side)| side))
}
