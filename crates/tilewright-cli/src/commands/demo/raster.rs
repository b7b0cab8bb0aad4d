//! The demos of raster and reduce.

use super::wrong;
use crate::commands::{Printed, joined};
use anyhow::Result;
use serde_json::json;
use tilewright::{
    Backend, Cells, Engine, PlanSummary, Report,
    raster::{Measure, Operation, RasterJob, Spacing, Terrain},
    reduce::Reduction,
};

const SIDE: usize = 1024;
const NODATA: f32 = -9999.0;
const HOLE: usize = 500 * SIDE + 300;

/// Ground that rises by 3 to the east and 4 to the south in each cell, with one hole.
fn ramp() -> Vec<f32> {
    (0..SIDE * SIDE)
        .map(|at| if at == HOLE { NODATA } else { (3 * (at % SIDE) + 4 * (at / SIDE)) as f32 })
        .collect()
}

fn printed(plan: &PlanSummary, report: &Report, checked: &str) -> Printed {
    let rate = (SIDE * SIDE) as f64 / report.seconds;
    Printed {
        text: format!("{plan}\n{report}\nrate     {rate:.0} cells/s\nchecked  {checked}"),
        json: joined(json!(report), json!({ "checked": true, "cells_per_second": rate, "plan": plan })),
    }
}

pub fn slope(engine: &Engine) -> Result<Printed> {
    let terrain = Terrain::new([Measure::Slope], Spacing::new(5.0, 5.0));
    let (job, cells) =
        (RasterJob { operation: Operation::Terrain(terrain), size: [SIDE; 2], nodata: Some(NODATA) }, ramp());
    // The first call compiles the kernel.
    engine.raster(&job, &cells)?;
    let answer = engine.raster(&job, &cells)?;
    let right = |(at, slope): (usize, &f32)| {
        let place = [at / SIDE, at % SIDE];
        let by_hole = place[0].abs_diff(HOLE / SIDE) <= 1 && place[1].abs_diff(HOLE % SIDE) <= 1;
        if by_hole || place.contains(&0) || place.contains(&(SIDE - 1)) {
            slope.is_nan()
        } else {
            (slope - 45.0).abs() < 1e-3
        }
    };
    if !answer.values.iter().enumerate().all(right) {
        return Err(wrong("raster", &answer.report));
    }
    Ok(printed(
        &answer.plan.summary(),
        &answer.report,
        "the slope is 45° but at the edge and beside the hole",
    ))
}

pub fn stats(engine: &Engine) -> Result<Printed> {
    let (job, cells) = (Reduction { size: [SIDE; 2], axis: None, nodata: Some(NODATA) }, ramp());
    engine.stats(&job, Cells::Host(&cells))?;
    let answer = engine.stats(&job, Cells::Host(&cells))?;
    let (stats, sum) =
        (answer.values[0], (7 * SIDE * SIDE * (SIDE - 1) / 2 - 3 * (HOLE % SIDE) - 4 * (HOLE / SIDE)) as f64);
    let ends = (stats.missing, stats.argmin(), stats.argmax());
    if ends != (1, Some(0), Some(cells.len() as u64 - 1)) || (stats.sum - sum).abs() > 2e-6 * sum {
        return Err(wrong("reduce", &answer.report));
    }
    Ok(printed(&answer.plan.summary(), &answer.report, "the sum and the places of the extremes are right"))
}
