//! A dictionary laid out on a GPU.

use super::{
    Origin,
    bind::{self, Shard},
};
use crate::host::{Call, Driver, Gpu, Region, Workspace};
use std::ops::Range;
use tilewright_core::{
    Result,
    route::{DictionaryPlan, Slot},
};

pub struct Dictionary<'a, D: Driver> {
    gpu: Gpu<D>,
    pub items: Origin<'a>,
    pub plan: DictionaryPlan,
    /// Every shard, if the dictionary is resident.
    pub shards: Workspace<Slot, D>,
    /// Whether it was laid out while other programs held the device's memory.
    pub cramped: bool,
}

impl<'a, D: Driver> Dictionary<'a, D> {
    pub fn new(
        call: &mut Call<'_, D>,
        items: &Origin<'a>,
        plan: DictionaryPlan,
        gpu: &Gpu<D>,
    ) -> Result<Self> {
        if let Origin::Device(items) = items {
            gpu.region_of(items.values())?;
        }
        let slots = Slot::DICTIONARY.into_iter().filter(|_| plan.resident);
        let shards = Workspace::new(call, slots.map(|slot| (slot, plan.allocation(slot))))?;
        let dictionary =
            Self { gpu: gpu.clone(), items: items.clone(), plan, shards, cramped: call.is_short() };
        for (index, range) in plan.shards.ranges().enumerate().filter(|_| plan.resident) {
            let shard = Shard { dictionary: &dictionary, buffers: &dictionary.shards, copy: index, range };
            if !plan.in_place {
                dictionary.upload(call, shard.get(Slot::Items), shard.range.clone())?;
            }
            for layout in plan.rounded() {
                bind::round_items(call, &plan.round(layout, gpu.limits())?, layout, &shard)?;
            }
        }
        call.wait()?;
        Ok(dictionary)
    }

    /// Lays out the items `range` as a shard.
    pub fn upload(
        &self,
        call: &mut Call<'_, D>,
        to: Region<'_, D::Memory>,
        range: Range<usize>,
    ) -> Result<()> {
        self.items.lay_out((&self.gpu, call), to, range, self.plan.pitch())
    }

    /// The items `range` in the caller's buffer, if the plan reads them there.
    pub fn in_place(&self, range: &Range<usize>) -> Option<Region<'_, D::Memory>> {
        let (Origin::Device(items), true) = (&self.items, self.plan.in_place) else { return None };
        let dim = self.plan.shape.dim;
        Some(self.gpu.region_of(items.values()).ok()?.words(range.start * dim..range.end * dim))
    }

    /// The memory that it holds between routes.
    pub fn held_bytes(&self) -> u64 {
        self.shards.bytes()
    }
}
