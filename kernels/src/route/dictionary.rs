//! A dictionary laid out on a GPU.

use super::bind::{self, Shard};
use crate::host::{Call, Driver, Region, Workspace};
use std::ops::Range;
use tilewright_core::{
    Device, Result,
    route::{DictionaryPlan, Items, Slot},
};

pub struct Dictionary<'a, D: Driver> {
    pub items: Items<'a>,
    pub plan: DictionaryPlan,
    /// Every shard, if the dictionary is resident.
    pub shards: Workspace<Slot, D>,
    /// Whether it was laid out while other programs held the device's memory.
    pub cramped: bool,
}

impl<'a, D: Driver> Dictionary<'a, D> {
    pub fn new(
        call: &mut Call<'_, D>,
        items: &Items<'a>,
        plan: DictionaryPlan,
        device: &Device,
    ) -> Result<Self> {
        let slots = Slot::DICTIONARY.into_iter().filter(|_| plan.resident);
        let shards = Workspace::new(call, slots.map(|slot| (slot, plan.allocation(slot))), false)?;
        let dictionary = Self { items: items.clone(), plan, shards, cramped: call.is_short() };
        for (index, range) in plan.shards.ranges().enumerate().filter(|_| plan.resident) {
            let shard = Shard { dictionary: &dictionary, buffers: &dictionary.shards, copy: index, range };
            dictionary.upload(call, shard.get(Slot::Items), shard.range.clone())?;
            for layout in plan.rounded() {
                bind::round_items(call, &plan.round(layout, device)?, layout, &shard)?;
            }
        }
        call.wait()?;
        Ok(dictionary)
    }

    /// Uploads the items `range` as a shard: their padded values, then their biases.
    pub fn upload(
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

    /// The memory that it holds between routes.
    pub fn held_bytes(&self) -> u64 {
        self.shards.bytes()
    }
}
