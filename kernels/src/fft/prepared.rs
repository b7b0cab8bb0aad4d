//! An fft job with its tables on a GPU.

use super::{
    run::{Ends, walk},
    table::table,
};
use crate::host::{Block, Call, Driver, Gpu, PREPARED_SHORT, Workspace, aside};
use std::{sync::Mutex, time::Instant};
use tilewright_core::{
    Backend, Buffer, Error, Limit, Location, Refusal, Report, Result,
    fft::{
        Complex32, FftJob, FftPlan, FftShape, GpuFftPlan, Recipe, Slot, StreamedFftPlan, Transformed,
        Transformer,
    },
};
use tilewright_cpu::fft::{Factors, stream};

pub struct GpuTransformer<D: Driver> {
    gpu: Gpu<D>,
    job: FftJob,
    recipe: Recipe,
    /// The table of each chain.
    tables: Vec<Block<D::Memory>>,
    /// What the host applies in each sweep of a streamed job.
    factors: Vec<Factors>,
    /// Whether it is streamed because the device ran out of memory for the whole.
    short: bool,
}

/// A budget that streams the signal which did not fit, if `error` is a lack of memory.
fn smaller(error: Error) -> Result<u64> {
    match error {
        Error::Refused(Refusal { limit: Limit::Free, needed, .. }) => Ok(needed / 8),
        Error::Refused(Refusal { limit: Limit::Memory, available, .. }) => Ok(available),
        _ => Err(error),
    }
}

impl<D: Driver> GpuTransformer<D> {
    pub fn new(gpu: &Gpu<D>, job: &FftJob) -> Result<Self> {
        job.validate()?;
        Self::within(gpu, job, gpu.available_bytes()).or_else(|error| {
            let again = Self::within(gpu, job, smaller(error.clone())?).or(Err(error))?;
            Ok(Self { short: true, ..again })
        })
    }

    fn within(gpu: &Gpu<D>, job: &FftJob, budget: u64) -> Result<Self> {
        let recipe = Recipe::new(job.shape(), gpu.limits(), budget)?;
        let on_host = if recipe.streamed { job.shape().smooth_sweeps() } else { Vec::new() };
        let factors = aside(|| on_host.iter().map(|sweep| Factors::new(job, sweep)).collect::<Result<_>>())?;
        let values: Vec<_> =
            aside(|| recipe.chains.iter().map(|(_, chain)| table(chain, job)).collect::<Result<_>>())?;
        let mut call = Call::begin(gpu)?;
        let tables =
            call.allocate(&Vec::from_iter(recipe.chains.iter().map(|(_, chain)| chain.table_bytes())), true)?;
        for (table, values) in tables.iter().zip(&values) {
            call.upload(table.region(), bytemuck::cast_slice(values))?;
        }
        call.wait()?;
        Ok(Self { gpu: gpu.clone(), job: job.clone(), recipe, tables, factors, short: false })
    }

    fn budget(&self) -> u64 {
        self.gpu.available_bytes() + self.recipe.table_bytes()
    }

    fn plan(&self, batch: usize, location: Location) -> Result<FftPlan> {
        self.recipe.plan(batch, location, self.gpu.limits(), self.budget())
    }

    /// Runs chain number `index` on `batch` signals. `keep` takes what stays on the device.
    fn run<T>(
        &self,
        (index, batch): (usize, usize),
        ends: Ends<'_, D>,
        keep: impl FnOnce(&mut Workspace<Slot, D>, &mut Call<'_, D>) -> Result<T>,
    ) -> Result<Transformed<T>> {
        let (mut call, chain) = (Call::begin(&self.gpu)?, &self.recipe.chains[index].1);
        let location = if let Ends::Host { .. } = ends { Location::Host } else { Location::Device };
        let (mut buffers, plan) = call.fitted(|call| {
            let budget = self.gpu.available_bytes() + chain.table_bytes();
            let plan = GpuFftPlan::new(chain, batch, location, self.gpu.limits(), budget)?;
            Ok((Workspace::new(call, plan.allocations())?, plan))
        })?;
        walk(&mut call, &plan, self.tables[index].region(), &buffers, ends)?;
        let report = call.report(plan.variant().0, buffers.bytes() + self.recipe.table_bytes())?;
        Ok(Transformed { values: keep(&mut buffers, &mut call)?, plan: FftPlan::Gpu(Box::new(plan)), report })
    }

    /// The host walks the sweeps, and the device transforms the lines that it gathers.
    fn stream(
        &self,
        plan: Box<StreamedFftPlan>,
        input: &[f32],
        output: &mut [f32],
    ) -> Result<Transformed<()>> {
        let start = Instant::now();
        let report = Report {
            peak_bytes: self.recipe.table_bytes(),
            notes: Vec::from_iter(self.short.then(|| PREPARED_SHORT.into())),
            ..Report::new(self.gpu.adapter().clone(), plan.variant())
        };
        let report = Mutex::new(report);
        let visit = |leg: usize, input: &[Complex32], output: &mut [Complex32]| {
            let batch = input.len() / plan.legs[leg].1.chain.shape.length;
            let ends =
                Ends::Host { input: bytemuck::cast_slice(input), output: bytemuck::cast_slice_mut(output) };
            let visit = self.run((leg, batch), ends, |_, _| Ok(()))?.report;
            let mut report = report.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            report.absorb(&visit);
            report.trace.extend(visit.trace);
            Ok(())
        };
        stream(&plan, &self.factors, input, output, &visit)?;
        let report = report.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        let report = Report { seconds: start.elapsed().as_secs_f64(), ..report };
        Ok(Transformed { values: (), plan: FftPlan::Streamed(plan), report })
    }
}

impl<D: Driver> Transformer for GpuTransformer<D> {
    fn shape(&self) -> &FftShape {
        &self.recipe.shape
    }

    fn words_into(&self, input: &[f32], output: &mut [f32]) -> Result<Transformed<()>> {
        let batch = self.shape().batch(input.len(), Some(output.len()))?;
        if self.recipe.streamed
            && let FftPlan::Streamed(plan) = self.plan(batch, Location::Host)?
        {
            return self.stream(plan, input, output);
        }
        self.run((0, batch), Ends::Host { input, output }, |_, _| Ok(())).or_else(|error| {
            let budget = smaller(error.clone())?.min(self.gpu.available_bytes());
            let Some(streamed) =
                Self::within(&self.gpu, &self.job, budget).ok().filter(|other| other.recipe.streamed)
            else {
                return Err(error);
            };
            let mut answer = streamed.words_into(input, output)?;
            answer
                .report
                .notes
                .push("memory was taken since the job was prepared, so it was planned again".into());
            answer.report.peak_bytes += self.recipe.table_bytes();
            Ok(answer)
        })
    }

    fn words_resident(&self, input: &Buffer<f32>) -> Result<Transformed<Buffer<f32>>> {
        let (batch, region) = (self.shape().batch(input.len(), None)?, self.gpu.region_of(input)?);
        if !self.recipe.streamed {
            let ends = Ends::Device { input: region };
            return self
                .run((0, batch), ends, |buffers, call| Ok(self.gpu.lend(buffers.take(Slot::Answer, call)?)));
        }
        let (start, bytes) = (Instant::now(), 4 * (batch * self.shape().words()[1]) as u64);
        Limit::Buffer.check("the answer", bytes, self.gpu.limits().max_buffer_bytes)?;
        Limit::Memory.check("the answer", bytes, self.gpu.available_bytes())?;
        let mut output = self.shape().blank(batch)?;
        let Transformed { plan, mut report, .. } = self.words_into(&input.to_vec()?, &mut output)?;
        let values = Buffer::upload(&self.gpu, &output)?;
        report
            .notes
            .push("the buffer went through the host, as a signal outgrows a binding or the memory".into());
        report.peak_bytes = report.peak_bytes.max(bytes + self.recipe.table_bytes());
        Ok(Transformed { values, plan, report: Report { seconds: start.elapsed().as_secs_f64(), ..report } })
    }
}
