//! Walks the plan of streamed or index pairs. A step of the pipeline is one batch.

use super::{args::PairArgs, book, sheet};
use crate::host::{Call, Driver, Gpu, Order, Pipeline, Region, Workspace, aside, overlap};
use std::time::Instant;
use tilewright_core::{
    Report, Result,
    compare::{
        ComparePlan, Compared, Field, FixedWeights, GpuComparePlan, PairBatch, Pairs, Records, Slot, Step,
        Want,
    },
};

/// Where the pairs come from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Batch(&'a PairBatch),
    Host(&'a Records, &'a [[u32; 2]]),
    Device(&'a Records),
}

/// A call with its buffers, and the rules uploaded.
pub struct Run<'a, D: Driver> {
    pub call: Call<'a, D>,
    pub plan: GpuComparePlan,
    pub buffers: Workspace<Slot, D>,
    source: Source<'a>,
    /// The records, if they stay on the device.
    sheet: Option<Region<'a, D::Memory>>,
    args: PairArgs,
}

impl<'a, D: Driver> Run<'a, D> {
    pub fn new(
        mut call: Call<'a, D>,
        plan: impl Fn() -> Result<GpuComparePlan>,
        source: Source<'a>,
        sheet: Option<Region<'a, D::Memory>>,
        weights: Option<&FixedWeights>,
    ) -> Result<Self> {
        let (buffers, plan) = call.fitted(|call| {
            let plan = plan()?;
            let slots = plan.allocations().filter(|(slot, _)| *slot != Slot::Sheet || sheet.is_none());
            Ok((Workspace::new(call, slots)?, plan))
        })?;
        let (fields, [right_start, lefts, rights]): (&[Field], _) = match source {
            Source::Batch(batch) => (batch.fields(), [0; 3]),
            Source::Host(records, _) if sheet.is_none() => {
                (records.fields(), [0, plan.sheet_records, plan.sheet_records])
            }
            Source::Host(records, _) | Source::Device(records) => {
                let (left, right) = records.sides();
                (records.fields(), [records.right_start() as usize, left, right.unwrap_or(left)])
            }
        };
        if plan.batches.count() > 0 {
            call.upload(
                buffers.get(Slot::Book, 0),
                bytemuck::cast_slice(&book::write(&plan, fields, weights)),
            )?;
        }
        let (raw, prior) =
            (weights.is_none().into(), weights.map_or(0, |weights| weights.prior_bits.to_bits() as usize));
        let args =
            PairArgs { fields: fields.len(), raw, prior, right_start, lefts, rights, ..PairArgs::default() };
        Ok(Self { call, plan, buffers, source, sheet, args })
    }

    pub fn launch(&mut self, batch: usize) -> Result<()> {
        let values = if matches!(self.source, Source::Batch(_)) { Slot::Values } else { Slot::Sheet };
        let values = self.sheet.unwrap_or_else(|| self.buffers.get(values, batch));
        let arrays = [self.buffers.get(Slot::Book, 0), values, self.buffers.get(Slot::Scores, batch)];
        let pairs = self.plan.batches.range(batch).len();
        for launch in self.plan.pair_launches(pairs)? {
            let Step::Pairs(range) = &launch.step else { unreachable!("a batch has only steps of pairs") };
            let args = PairArgs { first: range.start, end: range.end, pairs, ..self.args };
            // SAFETY: the buffers hold a whole batch. Streamed lengths are within the stride, and
            // the kernel checks each index against the sheet's records.
            unsafe { self.call.launch(&launch, &arrays, &args)? };
            self.call.pace(range.len() as u64 * self.plan.pair_operations())?;
        }
        Ok(())
    }

    pub fn report(&mut self, more_bytes: u64) -> Result<(ComparePlan, Report)> {
        let held = self.buffers.bytes() + self.sheet.map_or(0, |sheet| sheet.bytes);
        let report = self.call.report(self.plan.shape.variant(), held + more_bytes)?;
        Ok((ComparePlan::Gpu(Box::new(self.plan.clone())), report))
    }

    /// Runs every batch, from and to the host.
    pub fn on_host(mut self) -> Result<Compared> {
        let ((plan, report), batches) = (self.report(0)?, self.plan.batches);
        let answer = Compared::allocate(batches.total(), self.args.fields, self.args.raw != 0, plan, report)?;
        let mut batched = Batched { run: self, answer };
        overlap(&mut batched, batches.count())?;
        batched.answer.report = batched.run.report(0)?.1;
        Ok(batched.answer)
    }
}

/// The words of each pair, the weights and the probabilities in the scores of a batch.
pub fn outputs<'a, M>(plan: &GpuComparePlan, scores: Region<'a, M>, batch: usize) -> [Region<'a, M>; 3] {
    let (column, fields) = (4 * plan.batches.range(batch).len() as u64, plan.shape.fields.len() as u64);
    let first = if matches!(plan.shape.pairs, Pairs::Indexed(_)) { 2 } else { 0 };
    [(first, fields), (first + fields, 1), (first + fields + 1, 1)]
        .map(|(at, width)| scores.part(at * column, width * column))
}

struct Batched<'a, D: Driver> {
    run: Run<'a, D>,
    answer: Compared,
}

impl<D: Driver> Pipeline for Batched<'_, D> {
    fn upload(&mut self, batch: usize) -> Result<()> {
        let Run { call, plan, buffers, source, sheet, args } = &mut self.run;
        let range = plan.batches.range(batch);
        match *source {
            Source::Batch(pairs) => {
                let (mut to, values) =
                    (buffers.get(Slot::Values, batch), range.start * args.fields..range.end * args.fields);
                let parts: [&[u8]; 3] = [
                    pairs.strings()[values.clone()].as_flattened().as_flattened(),
                    bytemuck::cast_slice(&pairs.lengths()[values]),
                    bytemuck::cast_slice(&pairs.ids()[range]),
                ];
                parts.into_iter().try_for_each(|part| {
                    let rest = to.part(part.len() as u64, to.bytes - part.len() as u64);
                    call.upload(std::mem::replace(&mut to, rest), part)
                })
            }
            Source::Host(_, pairs) if sheet.is_some() => {
                call.upload(buffers.get(Slot::Scores, batch), bytemuck::cast_slice(&pairs[range]))
            }
            Source::Host(records, pairs) => {
                let indices = pairs[range].as_flattened();
                let number = |at: usize| indices[at] + at as u32 % 2 * records.right_start();
                let words = aside(|| sheet::by_record(records, indices.len(), number));
                call.upload(buffers.get(Slot::Sheet, batch), bytemuck::cast_slice(&words))?;
                let in_order: Vec<u32> = (0..indices.len() as u32).collect();
                call.upload(buffers.get(Slot::Scores, batch), bytemuck::cast_slice(&in_order))
            }
            Source::Device(_) => unreachable!("resident pairs are not uploaded"),
        }
    }

    fn launch(&mut self, batch: usize) -> Result<()> {
        self.run.launch(batch)?;
        self.run.call.submit()
    }

    fn settle(&mut self, _: usize) -> Result<()> {
        self.run.call.wait()
    }

    fn download(&mut self, batch: usize) -> Result<()> {
        let Run { call, plan, buffers, .. } = &mut self.run;
        let (words, weights, probabilities) = self.answer.outputs();
        let whole = [words, bytemuck::cast_slice_mut(weights), bytemuck::cast_slice_mut(probabilities)];
        for (from, whole) in outputs(plan, buffers.get(Slot::Scores, batch), batch).into_iter().zip(whole) {
            let (range, width) = (plan.batches.range(batch), whole.len() / plan.batches.total());
            let part = &mut whole[range.start * width..range.end * width];
            call.download(from, bytemuck::cast_slice_mut(part), Order::Alongside)?;
        }
        Ok(())
    }
}

pub fn compare_streamed<D: Driver>(gpu: &Gpu<D>, batch: &PairBatch, want: Want<'_>) -> Result<Compared> {
    let (start, weights, call) = (Instant::now(), want.weights(batch.fields())?, Call::begin(gpu)?);
    let plan = || GpuComparePlan::new(&batch.shape(), gpu.limits(), gpu.available_bytes());
    let mut answer = Run::new(call, plan, Source::Batch(batch), None, weights.as_ref())?.on_host()?;
    tilewright_cpu::finish_long(batch.fields(), batch.long(), weights.as_ref(), &mut answer);
    if !batch.long().is_empty() {
        answer
            .report
            .notes
            .push(format!("values longer than the stride, compared on the host: {}", batch.long().len()));
    }
    answer.report.seconds = start.elapsed().as_secs_f64();
    Ok(answer)
}
