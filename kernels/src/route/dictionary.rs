//! A dictionary on a GPU: its shards, and the two ways to route against it.

use super::{
    bind::{self, Shard},
    run::{Ends, Run},
};
use crate::host::{Call, Driver, Gpu, Region, Workspace, overlap};
use std::ops::Range;
use tilewright_core::{
    Buffer, Progress, Result,
    route::{
        DictionaryPlan, EMPTY_INDEX, GpuRoutePlan, Items, Location, ResidentRouted, RoutePlan, Routed,
        Router, Slot,
    },
};

pub struct Dictionary<'a, D: Driver> {
    gpu: Gpu<D>,
    pub(super) items: Items<'a>,
    pub(super) plan: DictionaryPlan,
    /// Every shard, if the dictionary is resident.
    pub(super) shards: Workspace<Slot, D>,
}

impl<'a, D: Driver> Dictionary<'a, D> {
    pub fn new(gpu: &Gpu<D>, items: &Items<'a>) -> Result<Self> {
        let mut call = Call::begin(gpu)?;
        let plan = DictionaryPlan::new(items.shape(), gpu.limits(), gpu.available_bytes())?;
        let slots = Slot::DICTIONARY.into_iter().filter(|_| plan.resident);
        let shards = Workspace::new(&mut call, slots.map(|slot| (slot, plan.allocation(slot))), false)?;
        let dictionary = Self { gpu: gpu.clone(), items: items.clone(), plan, shards };
        for (index, range) in plan.shards.ranges().enumerate().filter(|_| plan.resident) {
            let shard = Shard { dictionary: &dictionary, buffers: &dictionary.shards, copy: index, range };
            dictionary.upload(&mut call, shard.get(Slot::Items), shard.range.clone())?;
            for layout in plan.rounded() {
                bind::round_items(&mut call, &plan.round(layout, gpu.limits())?, layout, &shard)?;
            }
        }
        call.wait()?;
        Ok(dictionary)
    }

    /// Uploads the items `range` as a shard: their padded values, then their biases.
    pub(super) fn upload(
        &self,
        call: &mut Call<'_, D>,
        to: Region<'_, D::Memory>,
        range: Range<usize>,
    ) -> Result<()> {
        let (dim, pitch) = (self.plan.shape.dim, self.plan.pitch());
        call.upload_padded(to, &self.items.values()[range.start * dim..range.end * dim], dim, pitch)?;
        let Some(bias) = self.items.bias() else { return Ok(()) };
        let values = (4 * range.len() * pitch) as u64;
        call.upload_padded(to.part(values, to.bytes - values), &bias[range], 1, 4)
    }

    /// Takes the GPU, plans the route, and allocates all that the plan lists.
    fn begin(
        &self,
        values: usize,
        top: usize,
        location: Location,
    ) -> Result<(Call<'_, D>, GpuRoutePlan, Workspace<Slot, D>)> {
        let shape = self.plan.shape.route(values, top)?;
        let mut call = Call::begin(&self.gpu)?;
        let budget = self.gpu.available_bytes() + if self.plan.resident { self.plan.bytes() } else { 0 };
        let plan = GpuRoutePlan::new(shape.rows, top, &self.plan, location, self.gpu.limits(), budget)?;
        let slots = Slot::all().filter(|slot| !(self.plan.resident && Slot::DICTIONARY.contains(slot)));
        let buffers = Workspace::new(&mut call, slots.map(|slot| (slot, plan.allocation(slot))), true)?;
        call.uses(self.shards.blocks());
        Ok((call, plan, buffers))
    }
}

/// Runs every step of the plan, and returns the invalid and the rescanned rows.
fn run<D: Driver>(mut run: Run<'_, '_, D>) -> Result<(usize, usize)> {
    let steps = run.start()?;
    overlap(&mut run, steps)?;
    run.tallies()
}

impl<D: Driver> Router for Dictionary<'_, D> {
    fn route_with_progress(&self, rows: &[f32], top: usize, progress: Progress<'_>) -> Result<Routed> {
        let (mut call, plan, buffers) = self.begin(rows.len(), top, Location::Host)?;
        let (mut indices, mut scores, mut counts) = Routed::allocate(&plan.shape)?;
        if plan.shape.is_empty() {
            indices.fill(EMPTY_INDEX);
            scores.fill(f32::NAN);
        }
        let outputs = [&mut indices[..], bytemuck::cast_slice_mut(&mut scores), &mut counts[..]];
        let ends = Ends::Host { rows, outputs, progress };
        let (invalid_rows, rescanned_rows) = run(Run::new(&mut call, &plan, self, &buffers, ends))?;
        let (report, plan) = (call.finish(plan.variant())?, RoutePlan::Gpu(Box::new(plan)));
        Ok(Routed { indices, scores, counts, invalid_rows, rescanned_rows, plan, report }.noted())
    }

    fn route_resident(&self, rows: &Buffer<f32>, top: usize) -> Result<ResidentRouted> {
        let ends = Ends::Device { rows: self.gpu.region_of(rows)? };
        let (mut call, plan, mut buffers) = self.begin(rows.len(), top, Location::Device)?;
        if plan.shape.is_empty() && !rows.is_empty() {
            for (slot, word) in Slot::OUTPUTS.into_iter().zip([EMPTY_INDEX, f32::NAN.to_bits(), 0]) {
                call.fill(buffers.get(slot, 0), word)?;
            }
        }
        let (invalid_rows, rescanned_rows) = run(Run::new(&mut call, &plan, self, &buffers, ends))?;
        let [indices, scores, counts] = Slot::OUTPUTS.map(|slot| buffers.take(slot, &mut call));
        let (indices, scores, counts) =
            (self.gpu.lend(indices?), self.gpu.lend(scores?), self.gpu.lend(counts?));
        let (report, plan) = (call.finish(plan.variant())?, RoutePlan::Gpu(Box::new(plan)));
        Ok(Routed { indices, scores, counts, invalid_rows, rescanned_rows, plan, report }.noted())
    }
}
