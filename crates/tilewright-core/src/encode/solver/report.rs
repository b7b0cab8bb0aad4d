//! From what was proved of Φ to the numbers of a fit, in the caller's units and rounded outwards.

use super::{Input, Outcome, objective::Objective, row::Row};
use crate::encode::{
    FamilyKind, Fit, MAX_DIM, Precision, Status,
    precision::UP,
    program::{Flag, Real},
    table::Layout,
};
use std::f64::consts::TAU;

/// Covers a square root, its scaling and its rounding to f32.
const OUTWARDS: f64 = 1.0 + 16.0 * f32::EPSILON as f64;

/// At most the distance from the row to any atom that is not a candidate.
fn rival_floor(layout: &Layout, row: &Row) -> Real {
    let span = Real::table(layout.rival_error).mul_add(row.norm, Input::Rival.real() * row.scale);
    let outside = (row.squares - row.squares_error - span * span).max(0.0).sqrt();
    outside * (1.0 / OUTWARDS) - row.weight * Real::table(layout.rival_leak)
}

pub fn outputs(
    objective: &Objective,
    layout: &Layout,
    row: &Row,
    span: Real,
    outcome: &Outcome,
) -> Vec<Real> {
    let (chart, family, precision) = (objective.chart, objective.chart.family, objective.chart.precision);
    let (extent, certified) = (chart.extent(&outcome.t), outcome.radius.above(0.0));

    // How far the point moves when it is written as f32.
    let exact = precision == Precision::Single && !family.is_sphere();
    let periods = if family.kind() == FamilyKind::Patch { 0.0 } else { TAU };
    let moved = if exact {
        Real::ZERO
    } else {
        extent.mul_add(f64::from(f32::EPSILON), periods * f64::from(f32::EPSILON) + 1e-37)
    };
    let rise = objective.sizes.at(2, extent + moved).mul_add(moved, outcome.slope) * moved;

    let squared = |value: Real| (objective.constant + value).mul_add(row.weight * 2.0, row.squares);
    let error = objective.constant_error.mul_add(row.weight * 2.0, row.squares_error);
    let highest = squared(outcome.value + (objective.errors.at(0, extent) + rise)) + error;
    let lowest = (squared(outcome.floor) - error).max(row.squares - row.squares_error - span * span);
    let [distance, floor, ceiling] =
        [squared(outcome.value), lowest, highest].map(|squared| squared.max(0.0).sqrt());

    let magnitude =
        (objective.constant.abs() + objective.sizes.at(0, extent)).mul_add(row.weight * 2.0, row.squares);
    let cancelled = squared(outcome.value).below(magnitude * precision.either(2e-3, 1e-11));
    let sound = row.in_range & precision.either(magnitude.above(1024.0 * precision.tiny()), Flag::SET);
    let (certified, global) = (sound & certified, sound & certified & outcome.global.above(0.0));

    let beats_rival =
        Input::Rival.real().below(0.0) | (sound & (ceiling * OUTWARDS).below(rival_floor(layout, row)));
    let at_best_local =
        if family.is_compact() { Flag::CLEAR } else { Real::table(layout.readable).at_most(0.0) };
    let status = |status: Status| f64::from(status as u8);
    let state = global
        .choose(status(Status::Global), certified.choose(status(Status::Local), status(Status::Uncertified)))
        + beats_rival.choose(f64::from(Fit::BEATS_RIVAL), 0.0)
        + (global | (certified & at_best_local)).choose(f64::from(Fit::SETTLED), 0.0);

    let radians = if matches!(family.kind(), FamilyKind::Circle | FamilyKind::Torus) { TAU } else { 1.0 };
    let coordinate =
        |at| outcome.t.get(at).map_or(Real::ZERO, |&t: &Real| t * if family.is_sphere() { TAU } else { 1.0 });
    let largest = f64::from(f32::MAX) / OUTWARDS;
    let fit: [Real; Fit::FLOATS - MAX_DIM] = [
        sound.choose(distance * row.unit, largest),
        sound.choose((floor * row.unit).mul_add(1.0 / OUTWARDS, -2e-38).max(0.0).min(largest), 0.0),
        sound.choose((ceiling * row.unit).mul_add(OUTWARDS, 2e-38), largest),
        (outcome.radius + moved) * (UP / radians),
        outcome.eta * (1.0 / radians),
        outcome.h,
        row.weight.sqrt() * outcome.curvature.max(0.0).sqrt() * row.unit * radians,
    ];
    let place = chart.at(&outcome.t);
    let weights = family.basis().into_iter().map(|index| place.value(index) * (row.weight * row.sign));
    let more = [state, (sound & cancelled).choose(row.unit, 0.0), row.scale];
    (0..MAX_DIM).map(coordinate).chain(fit).chain(more).chain(weights).collect()
}
