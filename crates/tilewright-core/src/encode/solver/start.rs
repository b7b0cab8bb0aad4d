//! Where a row's first descent starts.

use super::{objective::Objective, readout::Readout, sweep::sweep};
use crate::encode::{
    FamilyKind,
    family::Axis,
    program::{Cell, Real, when},
};

pub struct Start {
    pub t: Vec<Real>,
    /// On a 2-D torus, how far from there along each axis a global minimiser can be.
    pub sides: Option<Vec<Real>>,
}

/// The readout's point, unless its lines are better at zero or a sweep is worth its cost.
pub fn start(objective: &Objective, readout: &Readout, weight: Real) -> Start {
    let (chart, family) = (objective.chart, objective.chart.family);
    let read = chart.reading(&readout.readings, weight);
    let value = objective.value(&chart.at(&read));
    if (family.kind(), family.dim()) == (FamilyKind::Torus, 2) {
        let (t, sides) = (Cell::each(&read), Cell::each(&[chart.limit().into(); 2]));
        // The readout leaves room for more than about one wave on either side.
        let vague = readout
            .region(objective, &read, value, weight)
            .reach
            .above((6.0 / family.order() as f64).min(4.0));
        when(vague, || {
            let (lowest, around) = sweep(objective);
            Cell::set_each(&t, &lowest);
            Cell::set_each(&sides, &around);
        });
        return Start { t: Cell::get_each(&t), sides: Some(Cell::get_each(&sides)) };
    }
    let flatten = |(axis, &t): (&Axis, &Real)| if *axis == Axis::Line { Real::ZERO } else { t };
    let flat: Vec<_> = family.axes().iter().zip(&read).map(flatten).collect();
    Start { t: objective.value(&chart.at(&flat)).below(value).choose_each(&flat, &read), sides: None }
}
