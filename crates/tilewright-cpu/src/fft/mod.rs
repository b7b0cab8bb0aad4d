//! fft on the host. RustFFT and realfft do the transforms; the code here frames, weights and shares them.

mod choice;
mod factors;
mod frame;
mod lines;
mod stream;
mod walk;

pub use factors::{Factors, root, rounded};
pub use stream::stream;

use crate::{Cpu, HostWords};
use lines::Lines;
use std::time::Instant;
use tilewright_core::{
    Buffer, Result,
    fft::{CpuFftPlan, FftJob, FftPlan, FftShape, Transformed, Transformer},
};

/// A job with RustFFT's plans for its sweeps.
pub(crate) struct Prepared {
    cpu: Cpu,
    shape: FftShape,
    factors: Vec<Factors>,
    lines: Vec<Lines>,
}

impl Cpu {
    pub(crate) fn fft_plan(&self, shape: &FftShape, batch: usize) -> Result<CpuFftPlan> {
        CpuFftPlan::new(shape, batch, rayon::current_num_threads(), self.budget)
    }
}

impl Prepared {
    pub(crate) fn new(cpu: &Cpu, job: &FftJob) -> Result<Self> {
        job.validate()?;
        let sweeps = cpu.fft_plan(job.shape(), 1)?.sweeps;
        let factors = sweeps.iter().map(|(sweep, _)| Factors::new(job, sweep)).collect::<Result<_>>()?;
        let lines = sweeps.iter().map(|(sweep, _)| Lines::new(sweep)).collect();
        Ok(Self { cpu: cpu.clone(), shape: *job.shape(), factors, lines })
    }
}

impl Transformer for Prepared {
    fn shape(&self) -> &FftShape {
        &self.shape
    }

    fn words_into(&self, input: &[f32], output: &mut [f32]) -> Result<Transformed<()>> {
        let start = Instant::now();
        let plan = self.cpu.fft_plan(&self.shape, self.shape.batch(input.len(), Some(output.len()))?)?;
        let worker = |sweep: usize| self.lines[sweep].worker(&self.factors[sweep]);
        walk::sweeps(&self.shape, &plan.sweeps, plan.threads, &worker, input, output)?;
        let report = self.cpu.report(start, plan.variant(), plan.peak_bytes());
        Ok(Transformed { values: (), plan: FftPlan::Cpu(plan), report })
    }

    fn words_resident(&self, input: &Buffer<f32>) -> Result<Transformed<Buffer<f32>>> {
        let input = HostWords::of(input)?;
        let mut output = self.shape.blank(self.shape.batch(input.len(), None)?)?;
        Ok(self.words_into(input, &mut output)?.map(|()| HostWords::keep(output)))
    }
}
