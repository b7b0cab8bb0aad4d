//! Records prepared on a GPU, and the two ways to compare index pairs of them.

use super::{
    book,
    run_given::{Run, Source, outputs},
    sheet,
};
use crate::host::{Block, Call, Driver, Gpu, Order, PREPARED_SHORT, aside};
use std::time::Instant;
use tilewright_core::{
    Backend, Buffer, Limit, Options, Result,
    compare::{Compared, Comparer, GpuComparePlan, Pairs, Records, ResidentCompared, Share, Slot, Want},
};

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
    /// Whether the device ran out of memory for them.
    short: bool,
    share: Share,
    /// The fields with a text that is too long for it.
    long_fields: Vec<usize>,
}

impl<'a, D: Driver> GpuComparer<'a, D> {
    pub fn new(gpu: &Gpu<D>, records: &'a Records) -> Result<Self> {
        let (mut call, shape) = (Call::begin(gpu)?, records.shape(Pairs::Indexed(0)));
        let sheet = call.fitted(|call| {
            let bytes = GpuComparePlan::whole_sheet_bytes(&shape, gpu.limits(), gpu.available_bytes())?;
            bytes.map(|bytes| Ok(call.allocate(&[bytes], false)?.remove(0))).transpose()
        })?;
        if let Some(block) = &sheet {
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
            short: call.is_short(),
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
        let budget = || self.gpu.available_bytes() + sheet.map_or(0, |sheet| sheet.bytes);
        let plan = || GpuComparePlan::with_sheet(&shape, sheet.is_some(), self.gpu.limits(), budget());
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
        answer.report.notes.extend(self.short.then(|| PREPARED_SHORT.into()));
        answer.report.seconds = start.elapsed().as_secs_f64();
        Ok(answer)
    }

    fn compare_resident(&self, pairs: &Buffer<u32>, want: Want<'_>) -> Result<ResidentCompared> {
        let (start, from, count) = (Instant::now(), self.gpu.region_of(pairs)?, pairs.pair_count()?);
        let through_host = || {
            let mut answer = self.compare(pairs.to_vec()?.as_chunks().0, want)?.upload(&self.gpu)?;
            answer.report.notes.extend(
                (count > 0)
                    .then(|| "the pairs went through the host, which holds some of the records".into()),
            );
            answer.report.seconds = start.elapsed().as_secs_f64();
            Ok(answer)
        };
        if self.records.is_empty() || self.sheet.is_none() || !self.long_fields.is_empty() {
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
