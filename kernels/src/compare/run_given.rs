//! Walks the plan of streamed or index pairs. A step of the pipeline is one batch.

use super::{args::PairArgs, book, sheet};
use crate::host::{Block, Call, Driver, Gpu, Order, Pipeline, Region, Workspace, aside, overlap};
use std::time::Instant;
use tilewright_core::{
    Backend, Buffer, Limit, Options, Report, Result,
    compare::{
        ComparePlan, Compared, Comparer, Field, FixedWeights, GpuComparePlan, PairBatch, Pairs, Records,
        ResidentCompared, Share, Slot, Step, Want,
    },
};

/// Where the pairs come from.
#[derive(Clone, Copy)]
enum Source<'a> {
    Batch(&'a PairBatch),
    Host(&'a Records, &'a [[u32; 2]]),
    Device(&'a Records),
}

/// A call with its buffers, and the rules uploaded.
struct Run<'a, D: Driver> {
    call: Call<'a, D>,
    plan: GpuComparePlan,
    buffers: Workspace<Slot, D>,
    source: Source<'a>,
    /// The records, if they stay on the device.
    sheet: Option<Region<'a, D::Memory>>,
    args: PairArgs,
}

impl<'a, D: Driver> Run<'a, D> {
    fn new(
        mut call: Call<'a, D>,
        plan: GpuComparePlan,
        source: Source<'a>,
        sheet: Option<Region<'a, D::Memory>>,
        weights: Option<&FixedWeights>,
    ) -> Result<Self> {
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
        let slots = plan.allocations().filter(|(slot, _)| *slot != Slot::Sheet || sheet.is_none());
        let buffers = Workspace::new(&mut call, slots, true)?;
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

    fn launch(&mut self, batch: usize) -> Result<()> {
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

    fn report(&mut self, more_bytes: u64) -> Result<(ComparePlan, Report)> {
        let held = self.buffers.bytes() + self.sheet.map_or(0, |sheet| sheet.bytes);
        let report = self.call.report(self.plan.shape.variant(), held + more_bytes)?;
        Ok((ComparePlan::Gpu(Box::new(self.plan.clone())), report))
    }

    /// Runs every batch, from and to the host.
    fn on_host(mut self) -> Result<Compared> {
        let ((plan, report), batches) = (self.report(0)?, self.plan.batches);
        let answer = Compared::allocate(batches.total(), self.args.fields, self.args.raw != 0, plan, report)?;
        let mut batched = Batched { run: self, answer };
        overlap(&mut batched, batches.count())?;
        batched.answer.report = batched.run.report(0)?.1;
        Ok(batched.answer)
    }
}

/// The words of each pair, the weights and the probabilities in the scores of a batch.
fn outputs<'a, M>(plan: &GpuComparePlan, scores: Region<'a, M>, batch: usize) -> [Region<'a, M>; 3] {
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
    let plan = GpuComparePlan::new(&batch.shape(), gpu.limits(), gpu.available_bytes())?;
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

/// Compares index pairs on the host, whatever their length.
pub(super) fn on_cpu(records: &Records, pairs: &[[u32; 2]], want: Want<'_>) -> Result<Compared> {
    tilewright_cpu::Cpu::open(&Options::default()).prepare_compare(records)?.compare(pairs, want)
}

pub(super) fn host_note(share: Share, pairs: usize) -> Option<String> {
    (pairs > 0).then(|| {
        format!("pairs with a text of over {} code points, compared on the host: {pairs}", share.longest)
    })
}

pub struct GpuComparer<'a, D: Driver> {
    gpu: Gpu<D>,
    records: &'a Records,
    /// All the records, if they fit.
    sheet: Option<Block<D::Memory>>,
    share: Share,
    /// The fields with a text that is too long for it.
    long_fields: Vec<usize>,
}

impl<'a, D: Driver> GpuComparer<'a, D> {
    pub fn new(gpu: &Gpu<D>, records: &'a Records) -> Result<Self> {
        let (mut call, shape) = (Call::begin(gpu)?, records.shape(Pairs::Indexed(0)));
        let mut sheet = None;
        if let Some(bytes) = GpuComparePlan::whole_sheet_bytes(&shape, gpu.limits(), gpu.available_bytes())? {
            let block = sheet.insert(call.allocate(&[bytes], false)?.remove(0));
            let words = aside(|| sheet::by_record(records, records.len(), |record| record as u32));
            call.upload(block.region(), bytemuck::cast_slice(&words))?;
            call.wait()?;
        }
        let share = Share::new(&shape.fields, gpu.limits())?;
        let has_long = |&field: &usize| {
            records.columns()[field].values().iter().any(|value| usize::from(value.len) > share.longest)
        };
        Ok(Self {
            gpu: gpu.clone(),
            records,
            sheet,
            share,
            long_fields: (0..shape.fields.len()).filter(has_long).collect(),
        })
    }

    fn run<'b>(
        &'b self,
        call: Call<'b, D>,
        pairs: usize,
        source: Source<'b>,
        want: Want<'_>,
    ) -> Result<Run<'b, D>> {
        let (shape, sheet) =
            (self.records.shape(Pairs::Indexed(pairs)), self.sheet.as_ref().map(Block::region));
        let budget = self.gpu.available_bytes() + sheet.map_or(0, |sheet| sheet.bytes);
        let plan = GpuComparePlan::with_sheet(&shape, sheet.is_some(), self.gpu.limits(), budget)?;
        Run::new(call, plan, source, sheet, want.weights(self.records.fields())?.as_ref())
    }

    /// Replaces the answers of the pairs that the kernels left undecided.
    fn finish_long(&self, pairs: &[[u32; 2]], want: Want<'_>, answer: &mut Compared) -> Result<()> {
        let (columns, fields) = (self.records.columns(), self.records.fields().len());
        let long = |record| {
            self.long_fields
                .iter()
                .any(|&field| usize::from(columns[field].value_of(record).len) > self.share.longest)
        };
        let touched =
            |(_, [left, right]): &(usize, [u32; 2])| long(*left) || long(right + self.records.right_start());
        let (places, long_pairs): (Vec<_>, Vec<_>) =
            pairs.iter().copied().enumerate().filter(touched).unzip();
        let mut exact = on_cpu(self.records, &long_pairs, want)?;
        let (to, from) = (answer.outputs(), exact.outputs());
        for (index, &place) in places.iter().enumerate() {
            to.0[place * fields..][..fields].copy_from_slice(&from.0[index * fields..][..fields]);
            if !from.1.is_empty() {
                (to.1[place], to.2[place]) = (from.1[index], from.2[index]);
            }
        }
        answer.report.notes.extend(host_note(self.share, places.len()));
        Ok(())
    }
}

impl<D: Driver> Comparer for GpuComparer<'_, D> {
    fn compare(&self, pairs: &[[u32; 2]], want: Want<'_>) -> Result<Compared> {
        let start = Instant::now();
        self.records.check_pairs(pairs)?;
        let source = Source::Host(self.records, pairs);
        let mut answer = self.run(Call::begin(&self.gpu)?, pairs.len(), source, want)?.on_host()?;
        if !self.long_fields.is_empty() {
            self.finish_long(pairs, want, &mut answer)?;
        }
        answer.report.seconds = start.elapsed().as_secs_f64();
        Ok(answer)
    }

    fn compare_resident(&self, pairs: &Buffer<u32>, want: Want<'_>) -> Result<ResidentCompared> {
        let (start, from, count) = (Instant::now(), self.gpu.region_of(pairs)?, pairs.pair_count()?);
        let through_host = || {
            let mut answer = self.compare(pairs.to_vec()?.as_chunks().0, want)?.upload(&self.gpu)?;
            answer
                .report
                .notes
                .push("the pairs went through the host, which holds some of the records".into());
            answer.report.seconds = start.elapsed().as_secs_f64();
            Ok(answer)
        };
        if self.sheet.is_none() || !self.long_fields.is_empty() {
            return through_host();
        }
        let (mut call, raw) = (Call::begin(&self.gpu)?, matches!(want, Want::Raw));
        let widths = [self.records.fields().len(), usize::from(!raw), usize::from(!raw)];
        let sizes = widths.map(|width| (4 * count * width) as u64);
        Limit::Buffer.check("the answer", sizes[0], self.gpu.limits().max_buffer_bytes)?;
        let mut blocks = call.allocate(&[sizes[0], sizes[1], sizes[2], 0], true)?;
        let mut run = self.run(call, count, Source::Device(self.records), want)?;
        for (batch, range) in run.plan.batches.ranges().enumerate() {
            let (first, bytes) = (4 * range.start as u64, 4 * range.len() as u64);
            let to = run.buffers.get(Slot::Scores, batch).part(0, 2 * bytes);
            run.call.copy(from.part(2 * first, 2 * bytes), to)?;
            run.launch(batch)?;
            let scores = outputs(&run.plan, run.buffers.get(Slot::Scores, batch), batch);
            for ((from, block), width) in
                scores.into_iter().zip(&blocks).zip(widths).filter(|(_, width)| *width > 0)
            {
                run.call.copy(from, block.region().part(first * width as u64, from.bytes))?;
            }
        }
        let mut missing = [0; 4];
        if count > 0 {
            let flag = run.buffers.get(Slot::Book, 0).part(4 * book::MISSING_RECORD as u64, 4);
            run.call.download(flag, &mut missing, Order::AfterLaunches)?;
        }
        let (plan, report) = run.report(sizes.iter().sum())?;
        drop(run);
        if missing != [0; 4] {
            // The host's check names the pair.
            return through_host();
        }
        // Raw measures lie where the levels would.
        blocks.swap(0, if raw { 3 } else { 0 });
        let mut next = || blocks.remove(0);
        let (levels, weights) = (self.gpu.lend(next()), self.gpu.lend(next()));
        let (probabilities, raw) = (self.gpu.lend(next()), self.gpu.lend(next()));
        Ok(Compared { levels, weights, probabilities, raw, plan, report })
    }
}
