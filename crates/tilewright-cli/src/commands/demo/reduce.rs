//! The demo of reduce.

use super::{
    printed,
    raster::{HOLE, NODATA, SIDE, ramp},
    wrong,
};
use crate::commands::Printed;
use anyhow::Result;
use tilewright::{Backend, Cells, Engine, reduce::Reduction};

pub fn run(engine: &Engine) -> Result<Printed> {
    let (job, cells) = (Reduction { size: [SIDE; 2], axis: None, nodata: Some(NODATA) }, ramp());
    engine.stats(&job, Cells::Host(&cells))?;
    let answer = engine.stats(&job, Cells::Host(&cells))?;
    let (stats, sum) =
        (answer.values[0], (7 * SIDE * SIDE * (SIDE - 1) / 2 - 3 * (HOLE % SIDE) - 4 * (HOLE / SIDE)) as f64);
    let ends = (stats.missing, stats.argmin(), stats.argmax());
    if ends != (1, Some(0), Some(cells.len() as u64 - 1)) || (stats.sum - sum).abs() > 2e-6 * sum {
        return Err(wrong("reduce", &answer.report));
    }
    Ok(printed(
        &answer.plan.summary(),
        &answer.report,
        (SIDE * SIDE, "cells"),
        "the sum and the places of the extremes are right",
    ))
}
