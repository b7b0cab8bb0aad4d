//! The weights and the spectrum of a sweep, worked out in f64 for every backend.

use rayon::prelude::*;
use rustfft::{FftPlanner, num_complex::Complex64};
use std::f64::consts::TAU;
use tilewright_core::{
    Error, Result,
    fft::{Complex32, FftJob, Method, Mode, Operation, Sweep},
};

/// e^(−2πi·k/order).
pub fn root(k: usize, order: usize) -> Complex64 {
    Complex64::cis(-TAU * ((k % order) as f64 / order as f64))
}

/// The nearest f32.
pub fn rounded(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

fn widened(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}

/// What a sweep multiplies by. Either is empty if the sweep has no use for it.
pub struct Factors {
    /// The sweep.
    pub sweep: Sweep,
    /// The window, the chirp or their product, for each value that a frame takes. A pair has two real ones.
    pub weights: Vec<Complex32>,
    /// The spectrum of what a frame is convolved with, over its length.
    pub spectrum: Vec<Complex32>,
}

/// How much input `j` of a frame adds to output `k` under the job's filter, where `lag` is `k − j`.
fn response(job: &FftJob, lag: isize) -> Complex64 {
    let (filter, length) = (job.values(), job.shape().length as isize);
    let Operation::Convolve { taps, mode, correlate } = job.shape().operation else { return Complex64::ZERO };
    let (idle, taps) = (job.shape().idle_taps(), taps - 2 * job.shape().idle_taps());
    let tap = match (mode, correlate) {
        (Mode::Circular, false) => lag.rem_euclid(length),
        (Mode::Circular, true) => (-lag).rem_euclid(length),
        (_, false) => lag + taps as isize - 1,
        (_, true) => -lag,
    };
    let tap = usize::try_from(tap)
        .ok()
        .and_then(|tap| filter[idle..idle + taps].get(tap))
        .map_or(Complex64::ZERO, |&tap| widened(tap));
    if correlate { tap.conj() } else { tap }
}

impl Factors {
    /// Those of one `sweep` of `job`. Only a chirp uses threads.
    pub fn new(job: &FftJob, &sweep: &Sweep) -> Result<Self> {
        let Sweep { length, taken, kept, method, .. } = sweep;
        let chirp: Vec<_> = match method {
            Method::Chirp => {
                (0..taken).into_par_iter().with_min_len(1 << 10).map(|at| root(at * at, 2 * taken)).collect()
            }
            _ => Vec::new(),
        };
        let weight = |at: usize| {
            if sweep.paired {
                return Complex32::new(job.values()[2 * at].re, job.values()[2 * at + 1].re);
            }
            let window = job.values().get(at).map_or(Complex64::ONE, |&weight| widened(weight));
            rounded(chirp.get(at).map_or(window, |chirp| chirp * window))
        };
        let weights = (0..if sweep.weighted()[0] { taken } else { 0 }).map(weight).collect();
        if !sweep.is_twice() {
            return Ok(Self { sweep, weights, spectrum: Vec::new() });
        }
        let too_large =
            |()| Error::Input(format!("the host has no memory to prepare a transform of length {length}"));
        let mut around: Vec<Complex64> = bytemuck::try_zeroed_vec(length).map_err(too_large)?;
        // A block's outputs depend on no earlier inputs. Elsewhere, lags that meet have the same response.
        let latest = if sweep.framed && method == Method::Filter { 1 } else { kept };
        for lag in 1 - taken as isize..latest as isize {
            let value = chirp.get(lag.unsigned_abs()).map_or_else(|| response(job, lag), Complex64::conj);
            around[lag.rem_euclid(length as isize) as usize] = value / length as f64;
        }
        drop(chirp);
        FftPlanner::new().plan_fft_forward(length).process(&mut around);
        Ok(Self { sweep, weights, spectrum: around.into_iter().map(rounded).collect() })
    }
}
