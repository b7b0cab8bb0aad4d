//! The two ways to route against a dictionary on a GPU.

use super::{
    Dictionary, Origin,
    run::{Ends, Run},
};
use crate::host::{Block, Call, Driver, Gpu, Region, Workspace, overlap};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tilewright_core::{
    Backend, Buffer, Error, Progress, Result,
    route::{
        DictionaryShape, EMPTY_INDEX, GpuRoutePlan, Location, ResidentRouted, RoutePlan, RouteShape, Routed,
        Router, Slot,
    },
};

// Once a unit's loops have turned 65,535 times, lavapipe ends them early, with no error. A turn
// scores at least 16 values, and a block's norm takes up to two for each item.
const SOFTWARE_DIM: usize = 1_000_000;
const SOFTWARE_BLOCK: usize = 32_000;

type Outputs<D> = [Block<<D as Driver>::Memory>; 3];

pub struct GpuRouter<'a, D: Driver> {
    gpu: Gpu<D>,
    items: Origin<'a>,
    /// Replaced when a route has no room beside it; `None` if that failed.
    dictionary: Mutex<Option<Dictionary<'a, D>>>,
}

impl<'a, D: Driver> GpuRouter<'a, D> {
    pub fn new(gpu: &Gpu<D>, items: Origin<'a>) -> Result<Self> {
        let DictionaryShape { dim, rank, .. } = *items.shape();
        if !gpu.adapter().hardware && (dim > SOFTWARE_DIM || rank.block() > SOFTWARE_BLOCK) {
            return Err(Error::Input(format!(
                "a software adapter takes rows of up to {SOFTWARE_DIM} values and blocks of up to \
                 {SOFTWARE_BLOCK} items; use the cpu backend"
            )));
        }
        let dictionary = Call::begin(gpu)?.fitted(|call| {
            let plan = items.plan(gpu.limits(), gpu.available_bytes())?;
            Dictionary::new(call, &items, plan, gpu)
        })?;
        Ok(Self { gpu: gpu.clone(), items, dictionary: Mutex::new(Some(dictionary)) })
    }

    fn prepared(&self) -> MutexGuard<'_, Option<Dictionary<'a, D>>> {
        self.dictionary.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An invalid row may be the fault of items that were not checked.
    fn checked<W, F>(&self, answer: Routed<W, F>) -> Result<Routed<W, F>> {
        if answer.invalid_rows > 0 {
            self.items.check(&self.gpu)?;
        }
        Ok(answer)
    }

    /// The memory that the dictionary holds between routes.
    pub fn held_bytes(&self) -> u64 {
        self.prepared().as_ref().map_or(0, Dictionary::held_bytes)
    }

    /// Gives that up, until the next route, if `bytes` are not free beside it.
    pub fn make_room(&self, bytes: u64) {
        self.prepared().take_if(|_| self.gpu.available_bytes() < bytes);
    }

    /// Routes rows on the device as part of `call`, and returns the indices, scores and counts.
    pub fn route_region(
        &self,
        call: &mut Call<'_, D>,
        rows: Region<'_, D::Memory>,
        top: usize,
    ) -> Result<(Outputs<D>, Routed<(), ()>)> {
        let shape = self.items.shape().route(rows.bytes as usize / 4, top)?;
        self.run(call, &shape, Ends::Device { rows }, |call, buffers| {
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
        })
    }

    /// Plans and runs a route. `outputs` then takes what it wants of the buffers.
    fn run<T>(
        &self,
        call: &mut Call<'_, D>,
        shape: &RouteShape,
        ends: Ends<'_, D>,
        outputs: impl FnOnce(&mut Call<'_, D>, &mut Workspace<Slot, D>) -> Result<T>,
    ) -> Result<(T, Routed<(), ()>)> {
        let (device, mut prepared) = (self.gpu.limits(), self.prepared());
        let location = if matches!(ends, Ends::Host { .. }) { Location::Host } else { Location::Device };
        // A layout that was forced by a lack of memory is not kept once that may have passed.
        prepared.take_if(|held| !held.plan.resident || held.cramped && !call.is_short());
        let (mut buffers, plan) = call.fitted(|call| {
            let budget = self.gpu.available_bytes() + prepared.as_ref().map_or(0, Dictionary::held_bytes);
            let layout =
                prepared.as_ref().map_or_else(|| self.items.plan(device, budget), |held| Ok(held.plan))?;
            let plan = GpuRoutePlan::new(shape.rows, shape.top, &layout, location, device, budget)?;
            prepared.take_if(|held| held.plan != plan.dictionary);
            if prepared.is_none() {
                *prepared = Some(Dictionary::new(call, &self.items, plan.dictionary, &self.gpu)?);
            }
            let slots =
                Slot::all().filter(|slot| !(plan.dictionary.resident && Slot::DICTIONARY.contains(slot)));
            Ok((Workspace::new(call, slots.map(|slot| (slot, plan.allocation(slot))))?, plan))
        })?;
        let dictionary = prepared.as_ref().expect("a plan that fits has its dictionary");
        let peak_bytes = dictionary.held_bytes() + buffers.bytes();
        let mut run = Run::new(call, &plan, dictionary, &buffers, ends);
        let steps = run.start()?;
        overlap(&mut run, steps)?;
        let (invalid_rows, rescanned_rows) = run.tallies()?;
        let outputs = outputs(call, &mut buffers)?;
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
        let ((), answer) = self.run(
            &mut Call::begin(&self.gpu)?,
            &shape,
            Ends::Host { rows, outputs, progress },
            |_, _| Ok(()),
        )?;
        self.checked(answer.holding(indices, scores, counts))
    }

    fn route_resident(&self, rows: &Buffer<f32>, top: usize) -> Result<ResidentRouted> {
        let rows = self.gpu.region_of(rows)?;
        let ([indices, scores, counts], answer) =
            self.route_region(&mut Call::begin(&self.gpu)?, rows, top)?;
        self.checked(answer.holding(self.gpu.lend(indices), self.gpu.lend(scores), self.gpu.lend(counts)))
    }
}
