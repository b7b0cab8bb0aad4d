//! The two ways to route against a dictionary on a GPU.

use super::{
    Dictionary,
    run::{Ends, Run},
};
use crate::host::{Call, Driver, Gpu, Workspace, overlap};
use std::sync::{Mutex, PoisonError};
use tilewright_core::{
    Backend, Buffer, Error, Progress, Result,
    route::{
        DictionaryPlan, DictionaryShape, EMPTY_INDEX, GpuRoutePlan, Items, Location, ResidentRouted,
        RoutePlan, RouteShape, Routed, Router, Slot,
    },
};

// Once a unit's loops have turned 65,535 times, lavapipe ends them early, with no error. A turn
// scores at least 16 values, and a block's norm takes up to two for each item.
const SOFTWARE_DIM: usize = 1_000_000;
const SOFTWARE_BLOCK: usize = 32_000;

pub struct GpuRouter<'a, D: Driver> {
    gpu: Gpu<D>,
    items: Items<'a>,
    /// Replaced when a route has no room beside it; `None` if that failed.
    dictionary: Mutex<Option<Dictionary<'a, D>>>,
}

impl<'a, D: Driver> GpuRouter<'a, D> {
    pub fn new(gpu: &Gpu<D>, items: &Items<'a>) -> Result<Self> {
        let DictionaryShape { dim, rank, .. } = *items.shape();
        if !gpu.adapter().hardware && (dim > SOFTWARE_DIM || rank.block() > SOFTWARE_BLOCK) {
            return Err(Error::Input(format!(
                "a software adapter takes rows of up to {SOFTWARE_DIM} values and blocks of up to \
                 {SOFTWARE_BLOCK} items; use the cpu backend"
            )));
        }
        let mut call = Call::begin(gpu)?;
        let plan = DictionaryPlan::new(items.shape(), gpu.limits(), gpu.available_bytes())?;
        let dictionary = Mutex::new(Some(Dictionary::new(&mut call, items, plan, gpu.limits())?));
        Ok(Self { gpu: gpu.clone(), items: items.clone(), dictionary })
    }

    /// Plans and runs a route. `outputs` then takes what it wants of the buffers.
    fn run<T>(
        &self,
        shape: &RouteShape,
        ends: Ends<'_, D>,
        outputs: impl FnOnce(&mut Call<'_, D>, &mut Workspace<Slot, D>) -> Result<T>,
    ) -> Result<(T, Routed<(), ()>)> {
        let (mut call, device) = (Call::begin(&self.gpu)?, self.gpu.limits());
        let mut prepared = self.dictionary.lock().unwrap_or_else(PoisonError::into_inner);
        let budget = self.gpu.available_bytes() + prepared.as_ref().map_or(0, Dictionary::held_bytes);
        let layout = prepared
            .as_ref()
            .map_or_else(|| DictionaryPlan::new(&shape.dictionary, device, budget), |held| Ok(held.plan))?;
        let location = if matches!(ends, Ends::Host { .. }) { Location::Host } else { Location::Device };
        let plan = GpuRoutePlan::new(shape.rows, shape.top, &layout, location, device, budget)?;
        let dictionary = match prepared.take().filter(|held| held.plan == plan.dictionary) {
            Some(held) => prepared.insert(held),
            None => prepared.insert(Dictionary::new(&mut call, &self.items, plan.dictionary, device)?),
        };

        let slots = Slot::all().filter(|slot| !(plan.dictionary.resident && Slot::DICTIONARY.contains(slot)));
        let mut buffers = Workspace::new(&mut call, slots.map(|slot| (slot, plan.allocation(slot))), true)?;
        let peak_bytes = dictionary.held_bytes() + buffers.bytes();
        let mut run = Run::new(&mut call, &plan, dictionary, &buffers, ends);
        let steps = run.start()?;
        overlap(&mut run, steps)?;
        let (invalid_rows, rescanned_rows) = run.tallies()?;
        let outputs = outputs(&mut call, &mut buffers)?;
        let (report, plan) = (call.report(plan.variant(), peak_bytes)?, RoutePlan::Gpu(Box::new(plan)));
        Ok((
            outputs,
            Routed { indices: (), scores: (), counts: (), invalid_rows, rescanned_rows, plan, report }
                .noted(),
        ))
    }
}

impl<D: Driver> Router for GpuRouter<'_, D> {
    fn route_with_progress(&self, rows: &[f32], top: usize, progress: Progress<'_>) -> Result<Routed> {
        let shape = self.items.shape().route(rows.len(), top)?;
        let (mut indices, mut scores, mut counts) = Routed::allocate(&shape)?;
        let outputs = [&mut indices[..], bytemuck::cast_slice_mut(&mut scores), &mut counts[..]];
        let ((), answer) = self.run(&shape, Ends::Host { rows, outputs, progress }, |_, _| Ok(()))?;
        Ok(answer.holding(indices, scores, counts))
    }

    fn route_resident(&self, rows: &Buffer<f32>, top: usize) -> Result<ResidentRouted> {
        let shape = self.items.shape().route(rows.len(), top)?;
        let ends = Ends::Device { rows: self.gpu.region_of(rows)? };
        let ([indices, scores, counts], answer) = self.run(&shape, ends, |call, buffers| {
            let mut take = |slot, blank| {
                let block = buffers.take(slot, call)?;
                let filled = if shape.is_empty() { call.fill(block.region(), blank) } else { Ok(()) };
                filled.map(|()| block)
            };
            Ok([
                take(Slot::Indices, EMPTY_INDEX)?,
                take(Slot::OutputScores, f32::NAN.to_bits())?,
                take(Slot::Counts, 0)?,
            ])
        })?;
        Ok(answer.holding(self.gpu.lend(indices), self.gpu.lend(scores), self.gpu.lend(counts)))
    }
}
