//! The buffers that a plan lists, by purpose.

use super::{Block, Call, Driver, Region};
use std::fmt::Debug;
use tilewright_core::{Allocation, Result};

/// The copies of each slot `S`, side by side.
pub struct Workspace<S, D: Driver> {
    slots: Vec<S>,
    blocks: Vec<Block<D::Memory>>,
}

impl<S: Copy + PartialEq + Debug, D: Driver> Workspace<S, D> {
    /// Its memory serves a later call once it is dropped.
    pub fn new(call: &mut Call<'_, D>, allocations: impl Iterator<Item = (S, Allocation)>) -> Result<Self> {
        let copies = allocations
            .flat_map(|(slot, allocation)| std::iter::repeat_n((slot, allocation.bytes), allocation.copies));
        let (slots, sizes): (Vec<_>, Vec<_>) = copies.unzip();
        Ok(Self { slots, blocks: call.allocate(&sizes, true)? })
    }

    /// The size of all that it holds.
    pub fn bytes(&self) -> u64 {
        self.blocks.iter().map(|block| block.region().bytes).sum()
    }

    /// The buffer for `slot` whose turn it is at `turn`.
    ///
    /// # Panics
    /// If the plan listed none.
    pub fn get(&self, slot: S, turn: usize) -> Region<'_, D::Memory> {
        let first = self.slots.iter().position(|&each| each == slot);
        let first = first.unwrap_or_else(|| panic!("the plan allocates no {slot:?}"));
        let copies = self.slots[first..].partition_point(|&each| each == slot);
        self.blocks[first + turn % copies].region()
    }

    /// Removes the buffer for `slot`; an empty one if the plan listed none.
    pub fn take(&mut self, slot: S, call: &mut Call<'_, D>) -> Result<Block<D::Memory>> {
        let Some(at) = self.slots.iter().position(|&each| each == slot) else {
            return Ok(call.allocate(&[0], false)?.remove(0));
        };
        self.slots.remove(at);
        Ok(self.blocks.remove(at))
    }
}
