//! The demo of fft.

use super::{printed, wrong};
use crate::commands::Printed;
use anyhow::Result;
use std::f64::consts::TAU;
use tilewright::{
    Backend, Engine,
    fft::{Complex32, FftJob},
};

const LENGTH: usize = 1000;

pub fn run(engine: &Engine) -> Result<Printed> {
    // Signal `k` is a pure tone that turns `k` times.
    let tone = |at: usize| Complex32::cis((TAU * (at / LENGTH * at % LENGTH) as f64 / LENGTH as f64) as f32);
    let signals = Vec::from_iter((0..LENGTH * LENGTH).map(tone));
    let fft = engine.prepare_fft(&FftJob::forward::<Complex32>(LENGTH))?;
    // The first call compiles the kernel.
    fft.run::<_, Complex32>(&signals)?;
    let answer = fft.run::<_, Complex32>(&signals)?;
    let wanted = |at: usize| if at / LENGTH == at % LENGTH { LENGTH as f32 } else { 0.0 };
    if !answer.values.iter().enumerate().all(|(at, bin)| (bin - wanted(at)).norm() < 1e-2) {
        return Err(wrong("fft", &answer.report));
    }
    Ok(printed(
        &answer.plan.summary(),
        &answer.report,
        (signals.len(), "points"),
        "each tone fills its own bin and no other",
    ))
}
