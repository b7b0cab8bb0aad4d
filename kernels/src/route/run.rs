//! Walks a route's plan. A step of the pipeline is one batch of rows against one shard.

use super::{
    Dictionary,
    bind::{Bindings, Shard},
};
use crate::host::{Call, Driver, Order, Pipeline, Region, Workspace};
use std::ops::Range;
use tilewright_core::{
    Progress, Result,
    route::{GpuRoutePlan, Slot, Step},
};

/// The words of [`Slot::Tally`], which count rows.
#[derive(Clone, Copy)]
enum Tally {
    Flagged,
    Invalid,
}

const BATCH_OUTPUTS: [Slot; 3] = [Slot::BatchIndices, Slot::BatchScores, Slot::BatchCounts];

/// Where the rows come from and the answer goes.
pub enum Ends<'a, D: Driver> {
    Host { rows: &'a [f32], outputs: [&'a mut [u32]; 3], progress: Progress<'a> },
    Device { rows: Region<'a, D::Memory> },
}

pub struct Run<'a, 'gpu, D: Driver> {
    call: &'a mut Call<'gpu, D>,
    plan: &'a GpuRoutePlan,
    dictionary: &'a Dictionary<'a, D>,
    buffers: &'a Workspace<Slot, D>,
    ends: Ends<'a, D>,
    /// Rows that the filter has flagged so far.
    flagged: usize,
    /// Whether it flagged any in the current batch.
    batch_flagged: bool,
}

/// The words of `rows` in an array with `width` words to a row.
fn window<M>(array: Region<'_, M>, rows: Range<usize>, width: usize) -> Region<'_, M> {
    array.part((4 * rows.start * width) as u64, (4 * rows.len() * width) as u64)
}

impl<'a, 'gpu, D: Driver> Run<'a, 'gpu, D> {
    pub fn new(
        call: &'a mut Call<'gpu, D>,
        plan: &'a GpuRoutePlan,
        dictionary: &'a Dictionary<'a, D>,
        buffers: &'a Workspace<Slot, D>,
        ends: Ends<'a, D>,
    ) -> Self {
        Self { call, plan, dictionary, buffers, ends, flagged: 0, batch_flagged: false }
    }

    /// Returns the number of steps.
    pub fn start(&mut self) -> Result<usize> {
        if !self.plan.shape.is_empty() && self.plan.filter.is_err() {
            self.call.clear(self.buffers.get(Slot::Tally, 0))?;
        }
        Ok(self.plan.batches.count() * self.plan.dictionary.shards.count())
    }

    /// The invalid and the rescanned rows, once every step has run.
    pub fn tallies(&mut self) -> Result<(usize, usize)> {
        // Only the scan finds invalid rows; the filter flags them.
        let scanned = !self.plan.shape.is_empty() && (self.plan.filter.is_err() || self.flagged > 0);
        Ok((if scanned { self.read_tally(Tally::Invalid)? } else { 0 }, self.flagged))
    }

    fn read_tally(&mut self, tally: Tally) -> Result<usize> {
        let mut count = [0; 4];
        let word = self.buffers.get(Slot::Tally, 0).part(4 * tally as u64, 4);
        self.call.download(word, &mut count, Order::AfterLaunches)?;
        Ok(u32::from_ne_bytes(count) as usize)
    }

    /// The batch and the shard of a step, and whether that shard is the last.
    fn locate(&self, step: usize) -> (usize, usize, bool) {
        let shards = self.plan.dictionary.shards.count();
        (step / shards, step % shards, step % shards == shards - 1)
    }

    fn output_widths(&self) -> [usize; 3] {
        [self.plan.shape.top, self.plan.shape.top, 1]
    }

    /// A batch's part of the outputs that stay on the device.
    fn output_windows(&self, batch: usize) -> [Region<'a, D::Memory>; 3] {
        let widths = self.output_widths();
        std::array::from_fn(|i| {
            window(self.buffers.get(Slot::OUTPUTS[i], 0), self.plan.batches.range(batch), widths[i])
        })
    }

    fn bindings(&self, step: usize) -> Bindings<'a, D> {
        let (plan, dictionary, (batch, shard, _)) = (self.plan, self.dictionary, self.locate(step));
        let (rows, outputs) = match self.ends {
            Ends::Device { rows } if plan.binds_in_place() => (
                window(rows, plan.batches.range(batch), plan.shape.dictionary.dim),
                self.output_windows(batch),
            ),
            _ => {
                (self.buffers.get(Slot::Rows, batch), BATCH_OUTPUTS.map(|slot| self.buffers.get(slot, batch)))
            }
        };
        let (buffers, copy) =
            if plan.dictionary.resident { (&dictionary.shards, shard) } else { (self.buffers, step) };
        let shard = Shard { dictionary, buffers, copy, range: plan.dictionary.shards.range(shard) };
        Bindings { plan, buffers: self.buffers, shard, rows, outputs, rescan: false }
    }

    fn launch_all(
        &mut self,
        bindings: &Bindings<'_, D>,
        steps: impl IntoIterator<Item = Step>,
    ) -> Result<()> {
        for step in steps {
            let launch = self.plan.launch(step)?;
            bindings.launch(self.call, &launch)?;
            if let Step::Score { rows, items } = launch.step {
                // Selection takes about as long as scoring 32 more values.
                self.call
                    .pace(2 * (rows * items.len()) as u64 * (self.plan.shape.dictionary.dim as u64 + 32))?;
            }
        }
        Ok(())
    }

    fn transfers(&self) -> bool {
        matches!(self.ends, Ends::Host { .. }) || !self.plan.dictionary.resident
    }

    /// Scans the rows that the filter flagged in this step, and writes the batch's answer again.
    fn rescan(&mut self, step: usize) -> Result<()> {
        let (plan, (batch, shard, last)) = (self.plan, self.locate(step));
        let flagged = if self.call.take_alarm()? { self.read_tally(Tally::Flagged)? } else { 0 };
        if flagged > 0 {
            if self.flagged == 0 {
                self.call.clear(self.buffers.get(Slot::Tally, 0))?;
            }
            (self.flagged, self.batch_flagged) = (self.flagged + flagged, true);
            self.launch_all(
                &Bindings { rescan: true, ..self.bindings(step) },
                plan.rescan_steps(flagged, shard),
            )?;
        }
        if last && std::mem::take(&mut self.batch_flagged) {
            self.launch_all(&self.bindings(step), plan.output_steps(plan.batches.range(batch).len()))?;
        }
        Ok(())
    }
}

impl<D: Driver> Pipeline for Run<'_, '_, D> {
    fn upload(&mut self, step: usize) -> Result<()> {
        let (plan, (batch, shard, _)) = (self.plan, self.locate(step));
        if let (Ends::Host { rows, .. }, 0) = (&self.ends, shard) {
            let (range, dim) = (plan.batches.range(batch), plan.shape.dictionary.dim);
            let rows = bytemuck::cast_slice(&rows[range.start * dim..range.end * dim]);
            self.call.upload(self.buffers.get(Slot::Rows, batch), rows)?;
        }
        if !plan.dictionary.resident {
            self.dictionary.upload(
                self.call,
                self.buffers.get(Slot::Items, step),
                plan.dictionary.shards.range(shard),
            )?;
        }
        Ok(())
    }

    fn launch(&mut self, step: usize) -> Result<()> {
        let (plan, (batch, shard, _)) = (self.plan, self.locate(step));
        let range = plan.batches.range(batch);
        let bindings = self.bindings(step);
        if let (Ends::Device { rows }, 0, false) = (&self.ends, shard, plan.binds_in_place()) {
            let rows = window(*rows, range.clone(), plan.shape.dictionary.dim);
            self.call.copy(rows, bindings.rows.part(0, rows.bytes))?;
        }
        self.launch_all(&bindings, plan.steps(range.len(), shard))?;
        if self.transfers() { self.call.submit() } else { Ok(()) }
    }

    fn settle(&mut self, step: usize) -> Result<()> {
        let (plan, (batch, _, last)) = (self.plan, self.locate(step));
        if plan.filter.is_ok() {
            self.rescan(step)?;
        }
        if last && matches!(self.ends, Ends::Device { .. }) && !plan.binds_in_place() {
            for (from, to) in self.bindings(step).outputs.into_iter().zip(self.output_windows(batch)) {
                self.call.copy(from, to)?;
            }
        }
        if self.transfers() { self.call.wait() } else { Ok(()) }
    }

    fn download(&mut self, step: usize) -> Result<()> {
        let ((batch, _, last), widths) = (self.locate(step), self.output_widths());
        if let (Ends::Host { outputs, progress, .. }, true) = (&mut self.ends, last) {
            let range = self.plan.batches.range(batch);
            for ((output, slot), width) in outputs.iter_mut().zip(BATCH_OUTPUTS).zip(widths) {
                let output = bytemuck::cast_slice_mut(&mut output[range.start * width..range.end * width]);
                self.call.download(self.buffers.get(slot, batch), output, Order::Alongside)?;
            }
            progress(range.len());
        }
        Ok(())
    }
}
