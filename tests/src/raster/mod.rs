//! Conformance of raster: how a case is run and judged.

mod cases;
mod reference;

pub use cases::cases;

use crate::conformance::{Outcome, Target};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use tilewright::{
    Backend, Engine,
    raster::{RasterJob, RasterPlan, Rastered},
};

/// The value that marks holes in [`hills`].
pub const NODATA: f32 = -9999.0;

/// Rough hills with a flat lake. Heights are sixteenths, so sums of nine are exact. With `holes`, a
/// round patch and scattered cells are [`NODATA`], and a few are NaN.
pub fn hills([rows, columns]: [usize; 2], holes: bool) -> Vec<f32> {
    let height = |at: usize| {
        let (y, x) = ((at / columns) as f32, (at % columns) as f32);
        let noise = (at as u64)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            .rotate_left(29)
            .wrapping_mul(0xBF58_476D_1CE4_E5B9)
            >> 54;
        let patch = (y / rows as f32 - 0.3).hypot(x / columns as f32 - 0.6) < 0.15;
        match noise {
            _ if holes && (patch || noise < 8) => NODATA,
            8 | 9 if holes => f32::NAN,
            _ => (((0.11 * x).sin() * (0.07 * y).cos() * 900.0 + 300.0 + noise as f32 / 16.0).round() / 16.0)
                .max(-20.0),
        }
    };
    (0..rows * columns).into_par_iter().map(height).collect()
}

/// Checks about `most` cells of the `answer` against the reference.
pub fn verify(job: &RasterJob, cells: &[f32], answer: &[f32], most: usize) -> Result<()> {
    let columns = job.answer_size()[1];
    // A step that shares no factor with the width visits every column.
    let shares = |step: &usize| {
        (2..=*step).any(|factor| step.is_multiple_of(factor) && columns.is_multiple_of(factor))
    };
    let step = (answer.len().div_ceil(most).max(1)..).find(|step| !shares(step)).unwrap_or(1);
    for (at, expected) in reference::expected(job, cells, step) {
        let found = f64::from(answer[at]);
        let right = expected
            .map_or(found.is_nan(), |(value, slack)| found == value || (found - value).abs() <= slack);
        ensure!(right, "row {}, column {} is {found}, not {expected:?}", at / columns, at % columns);
    }
    Ok(())
}

fn same_bits(a: &[f32], b: &[f32]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan())
}

/// The run kept to its plan. Returns its tiles.
fn check_accounts<T>(answer: &Rastered<T>) -> Result<usize> {
    let (held, planned) = (answer.report.peak_bytes, answer.plan.summary());
    ensure!(
        held == planned.peak_bytes && held <= planned.budget_bytes,
        "it held {held} bytes, against its plan"
    );
    let plan = match &answer.plan {
        RasterPlan::Cpu(plan) => return Ok(plan.tiling.count()),
        RasterPlan::Gpu(plan) => plan,
    };
    let tiles = (0..plan.tiling.count()).map(|index| plan.launches(&plan.tiling.tile(&plan.job, index)));
    let launches = tiles.collect::<Result<Vec<_>, _>>()?.concat();
    let made = answer.report.trace.iter().map(|launch| (launch.kernel, launch.grid));
    ensure!(
        made.eq(launches.iter().map(|launch| (launch.kernel, launch.grid))),
        "the launches are not the plan's"
    );
    Ok(plan.tiling.count())
}

/// Host slices, a buffer, and bands of rows must all give the same bits.
fn every_way(engine: &Engine, job: &RasterJob, cells: &[f32]) -> Result<Rastered> {
    let answer = engine.raster(job, cells)?;
    let resident = engine.raster_resident(job, &engine.upload(cells)?)?;
    check_accounts(&answer).and(check_accounts(&resident))?;
    ensure!(same_bits(&resident.values.to_vec()?, &answer.values), "a buffer gives another answer");
    let [rows, columns] = job.answer_size();
    for band in [0..rows.min(1), rows / 3..rows / 2, rows - rows.min(2)..rows] {
        let given = job
            .span(0, band.clone())
            .ranges()
            .map(|rows| &cells[rows.start * job.size[1]..rows.end * job.size[1]]);
        let mut part = vec![1.0; job.layers() * band.len() * columns];
        engine.raster_into(job, band.clone(), &Vec::from_iter(given).concat(), &mut part)?;
        let layers = (0..job.layers())
            .map(|layer| &answer.values[(layer * rows + band.start) * columns..][..band.len() * columns]);
        ensure!(same_bits(&part, &Vec::from_iter(layers).concat()), "rows {band:?} alone differ");
    }
    Ok(answer)
}

/// Runs a job every way, then again in small tiles, and checks it against the reference.
fn check(target: &Target, job: &RasterJob, cells: &[f32]) -> Result<Outcome> {
    let answer = every_way(&target.engine, job, cells)?;
    verify(job, cells, &answer.values, 20_000_000 / job.window().iter().product::<usize>())?;
    let tiled = every_way(target.cramped()?, job, cells)?;
    ensure!(same_bits(&tiled.values, &answer.values), "tiles change the answer");
    Ok(Outcome::Passed(format!("{}, then in {} tiles", answer.report.variant, check_accounts(&tiled)?)))
}
