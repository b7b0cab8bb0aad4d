//! The passes of a job on a GPU, and the table that they read.
//!
//! Passes follow the same order as [stages](super::Stage), with a whole kernel for a butterfly. In a sweep
//! that transforms twice, one pass ends the first transform and starts the second.

use super::{Bounds, FftKernel, FftShape, Form, Method, Side, Stage, Sweep, factors};
use crate::{Device, Limit, Refusal, Result, WorkgroupTuner};

/// The lines that a cube should take side by side, so that it moves runs of 64 bytes.
const LINES: usize = 8;

/// The values e^(−2πi·k·step/order) for `k` below `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Roots {
    pub count: usize,
    pub step: usize,
    pub order: usize,
}

/// Consecutive complex values of the table. The host works them all out in f64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Twiddles.
    Roots(Roots),
    /// The window or chirp of the sweep with this number.
    Weights(usize),
    /// The spectrum that it multiplies by.
    Spectrum(usize),
}

/// One launch, which reads and writes every point once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    /// What runs.
    pub kernel: FftKernel,
    /// The number of its sweep.
    pub sweep: usize,
    /// Whether it is that sweep's first pass, and whether its last.
    pub ends: [bool; 2],
    /// The product of the lengths of the passes before it in its transform.
    pub done: usize,
    /// How far apart the values of a line lie in its output.
    pub stride: usize,
    /// Where in the table its stages' twiddles start.
    pub roots: usize,
    /// The same for its twist: a row for each butterfly of a line, then one for each power of two.
    pub twists: usize,
    /// The same for its sweep's weights.
    pub weights: usize,
    /// The same for its sweep's spectrum, or for the twiddles between a paired sweep's bins and their images.
    pub spectrum: usize,
}

/// What a GPU launches for each piece of a batch.
#[derive(Clone, Debug, PartialEq)]
pub struct Chain {
    /// The job.
    pub shape: FftShape,
    /// Its sweeps.
    pub sweeps: Vec<Sweep>,
    /// Their passes.
    pub passes: Vec<Pass>,
    /// The parts of the table, each with its length.
    pub table: Vec<(Part, usize)>,
}

/// The passes that take `sweep` by these `lengths`, with at least `lines` side by side where they lie so.
fn passes(sweep: &Sweep, lengths: &[usize], lines: usize, device: &Device) -> Option<Vec<Pass>> {
    let again = lengths.iter().rev().skip(1).filter(|_| sweep.is_twice());
    let (order, mut done) = (Vec::from_iter(lengths.iter().chain(again)), 1);
    let pass = |(index, &&length): (usize, &&usize)| {
        let (twice, before) = (sweep.is_twice() && index + 1 == lengths.len(), done);
        let stride = if twice { 1 } else { before } * sweep.columns;
        done = if twice { length } else { before * length };
        let (ends, across) =
            ([index == 0, index + 1 == order.len()], [lengths.len() > 1 || sweep.columns > 1, stride > 1]);
        let side = |end: usize| {
            let bounds = match [sweep.taken, sweep.kept][end] < sweep.length {
                _ if sweep.framed && sweep.method == Method::Filter => Bounds::Framed,
                true if sweep.framed && end == 0 => Bounds::Framed,
                false if sweep.framed && end == 0 => Bounds::Hopped,
                true => Bounds::Clipped,
                false => Bounds::Whole,
            };
            match ends[end] {
                true => Side {
                    form: sweep.forms[end],
                    bounds,
                    weighted: sweep.weighted()[end],
                    across: across[end],
                },
                false => {
                    Side { form: Form::Complex, bounds: Bounds::Whole, weighted: false, across: across[end] }
                }
            }
        };
        let least = if across[0] { lines } else { 1 };
        let kernel = FftKernel::fitted(
            (length, least),
            [0, 1].map(side),
            [before > 1, twice, sweep.paired && ends[0]],
            device,
        )?;
        Some(Pass {
            kernel,
            sweep: 0,
            ends,
            done: before,
            stride,
            roots: 0,
            twists: 0,
            weights: 0,
            spectrum: 0,
        })
    };
    order.iter().enumerate().map(pass).collect()
}

/// The fewest passes that fit.
fn fewest_passes(sweep: &Sweep, device: &Device) -> Result<Vec<Pass>, Refusal> {
    let primes = factors::small_primes(sweep.length);
    let in_passes = |count: usize, lines: usize| match count {
        1 => passes(sweep, &[sweep.length], lines, device),
        _ => passes(sweep, &factors::split(sweep.length, count, 1 << 13)?, lines, device),
    };
    let with_lines = |lines| (1..=primes.len().max(1)).find_map(|count| in_passes(count, lines));
    [LINES, 1].into_iter().find_map(with_lines).ok_or(Refusal {
        what: "a butterfly",
        limit: Limit::Shared,
        needed: 8 * primes.first().map_or(0, |&prime| prime as u64),
        available: device.limits.max_shared_bytes as u64,
    })
}

/// A sweep in pairs where it can be, with its passes. A forward one needs all its bins in one cube.
fn fastest(sweep: Sweep, device: &Device) -> Result<(Sweep, Vec<Pass>), Refusal> {
    let paired = sweep.in_pairs().and_then(|paired| match paired.inverse {
        true => Some((paired, fewest_passes(&paired, device).ok()?)),
        false => Some((paired, passes(&paired, &[paired.length], 1, device)?)),
    });
    paired.map_or_else(|| Ok((sweep, fewest_passes(&sweep, device)?)), Ok)
}

impl Chain {
    /// The passes that suit the cubes and shared memory of `device`.
    pub fn new(shape: &FftShape, device: &Device) -> Result<Self> {
        shape.validate()?;
        Limit::Units.check(
            "a kernel",
            1,
            WorkgroupTuner::derive_from_gpu_limits(&device.limits).fft.into(),
        )?;
        Limit::Arrays.check("fft", 3, device.max_arrays.into())?;
        let mut chain = Self { shape: *shape, sweeps: Vec::new(), passes: Vec::new(), table: Vec::new() };
        for (index, sweep) in shape.smooth_sweeps().into_iter().enumerate() {
            let (sweep, passes) = fastest(sweep, device)?;
            chain.sweeps.push(sweep);
            let weights = chain.append(sweep.weighted()[0].then_some((Part::Weights(index), sweep.taken)));
            let spectrum = chain.append(sweep.is_twice().then_some((Part::Spectrum(index), sweep.length)));
            let mirrors = Roots { count: sweep.length + 1, step: 1, order: 2 * sweep.length };
            chain.append(sweep.paired.then_some((Part::Roots(mirrors), mirrors.count)));
            for pass in passes {
                let (stages, part) = (pass.kernel.stages(), |roots: Roots| (Part::Roots(roots), roots.count));
                let roots = chain.append(stages.iter().flat_map(Stage::roots).map(part));
                let (Stage { radix, butterflies, .. }, order) = (stages[0], pass.done * pass.kernel.length());
                let starts = (0..butterflies).map(|step| Roots { count: pass.done, step, order });
                let twists = starts.chain(Stage::powers(radix, pass.done, butterflies));
                let twists = chain.append(twists.filter(|_| pass.kernel.twist).map(part));
                chain.passes.push(Pass { sweep: index, roots, twists, weights, spectrum, ..pass });
            }
        }
        Ok(chain)
    }

    /// Adds `parts` to the table, and returns where they start.
    fn append(&mut self, parts: impl IntoIterator<Item = (Part, usize)>) -> usize {
        let start = self.table_len();
        self.table.extend(parts);
        start
    }

    fn table_len(&self) -> usize {
        self.table.iter().map(|(_, len)| len).sum()
    }

    /// The size of the table, which is never empty since it is bound.
    pub fn table_bytes(&self) -> u64 {
        8 * self.table_len().max(1) as u64
    }
}
