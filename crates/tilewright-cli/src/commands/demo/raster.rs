//! The demo of raster.

use super::{printed, wrong};
use crate::commands::Printed;
use anyhow::Result;
use tilewright::{
    Backend, Engine,
    raster::{Measure, Operation, RasterJob, Spacing, Terrain},
};

pub const SIDE: usize = 1024;
pub const NODATA: f32 = -9999.0;
pub const HOLE: usize = 500 * SIDE + 300;

/// Ground that rises by 3 to the east and 4 to the south in each cell, with one hole.
pub fn ramp() -> Vec<f32> {
    (0..SIDE * SIDE)
        .map(|at| if at == HOLE { NODATA } else { (3 * (at % SIDE) + 4 * (at / SIDE)) as f32 })
        .collect()
}

pub fn run(engine: &Engine) -> Result<Printed> {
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
        (SIDE * SIDE, "cells"),
        "the slope is 45° but at the edge and beside the hole",
    ))
}
