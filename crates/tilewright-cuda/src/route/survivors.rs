//! From the values that the filter kept for a row to the candidates that could be in its answer.
//!
//! Any `kept` values belong to distinct candidates, so the least of them, less the margin, is a
//! threshold that every winner reaches. A first threshold comes from the maxima of a few slots,
//! and a tighter one from the first places that reach it.

use super::{ABSENT, margin::threshold};
use cubecl::prelude::*;
use tilewright_core::route::PoolShape;
use tilewright_kernels::route::{
    args::RescoreArgs,
    entry::{entry, key_of, magnitude_of},
    pool::{Counter, Pool, sort_plane},
};

/// Values that a unit loads before it needs the first.
const LOADS: usize = 9;

#[derive(CubeType)]
pub struct Survivors {
    /// The first candidate of each surviving cell, then each group that survives whole.
    firsts: SharedMemory<u32>,
    /// Candidates in the cells.
    in_cells: usize,
    /// Candidates in all.
    pub count: usize,
    /// Whether there were too many to list.
    pub overflowed: bool,
    #[cube(comptime)]
    capacity: usize,
}

#[cube]
fn offer(pool: &mut Pool, value: f32, tag: usize) {
    pool.offer(entry(key_of(u32::reinterpret(value), 0usize), tag as u32));
}

/// The threshold that follows from the key of the `kept`-th best value, or from 0 if there is none.
#[cube]
fn threshold_of(key: u32, margin: f32, args: &RescoreArgs) -> f32 {
    let magnitude = f32::reinterpret(magnitude_of(key));
    threshold(select(key == 0, ABSENT, select(key >= 1u32 << 31, magnitude, -magnitude)), margin, args)
}

#[cube]
fn slot_maximum(keys: &Array<f32>, base: usize, slot: usize, args: &RescoreArgs) -> f32 {
    let mut best = ABSENT.runtime();
    // First places are enough. But if all three fit in one round of loads, later reads hit the cache.
    let count = select(3 * args.groups <= LOADS * args.slots, 3 * args.groups, args.groups);
    let mut start = slot;
    while start < count {
        #[unroll]
        for lap in 0..LOADS {
            let at = start + lap * args.slots;
            best = max(best, keys[base + select(at < count, at, slot)]);
        }
        start += LOADS * args.slots;
    }
    best
}

/// The key of the `kept`-th best slot maximum.
#[cube]
fn loose_floor(
    keys: &Array<f32>,
    base: usize,
    pool: &mut Pool,
    args: &RescoreArgs,
    #[comptime] shape: PoolShape,
) -> u32 {
    let unit = UNIT_POS as usize;
    if comptime!(shape.units == 32) && args.slots == 32 {
        // One slot for each unit of one plane needs no shared memory.
        let key = key_of(u32::reinterpret(slot_maximum(keys, base, unit, args)), 0usize);
        plane_shuffle(sort_plane(entry(key, 0u32), 32usize)[0], args.kept as u32 - 1)
    } else {
        for slot in range_stepped(unit, args.slots, shape.units) {
            offer(pool, slot_maximum(keys, base, slot, args), slot);
        }
        pool.take_floor(args.kept)
    }
}

#[cube]
impl Survivors {
    /// Those of this cube's row. `pool` is empty before and after.
    pub fn find(
        keys: &Array<f32>,
        margin: f32,
        pool: &mut Pool,
        args: &RescoreArgs,
        #[comptime] shape: PoolShape,
    ) -> Survivors {
        let unit = UNIT_POS as usize;
        let capacity = comptime!(shape.capacity());
        let mut firsts = SharedMemory::<u32>::new(capacity + shape.units / 2);
        // The groups whose first place reaches the first threshold.
        let mut live = SharedMemory::<u32>::new(capacity);
        let mut live_count = Counter::zeroed();
        let mut cells = Counter::zeroed();
        let mut groups = Counter::zeroed();
        let base = 3 * CUBE_POS * args.groups;
        sync_cube();

        let mut lowest = threshold_of(loose_floor(keys, base, pool, args, shape), margin, args);
        for group in range_stepped(unit, args.groups, shape.units) {
            let first = keys[base + group];
            if first >= lowest {
                let at = live_count.take();
                if at < capacity {
                    live[at] = group as u32;
                }
                if args.tightens != 0 {
                    offer(pool, first, group);
                }
            }
        }
        let live_count = live_count.total();
        if args.tightens != 0 {
            lowest = max(lowest, threshold_of(pool.take_floor(args.kept), margin, args));
        }

        for index in range_stepped(unit, min(live_count, capacity), shape.units) {
            let group = live[index] as usize;
            let mut places = Sequence::<f32>::new();
            #[unroll]
            for place in 0..3usize {
                places.push(keys[base + place * args.groups + group]);
            }
            // If the third place reaches the threshold, a fourth that was not kept may reach it too.
            let whole = *places.index(2usize) >= lowest;
            if whole {
                let at = groups.take();
                if at < args.whole_groups {
                    firsts[capacity + at] = group as u32;
                }
            }
            #[unroll]
            for place in 0..2usize {
                let value = *places.index(place);
                if (value >= lowest) & !whole {
                    let (at, cell) = (cells.take(), u32::reinterpret(value) as usize & args.cell_mask);
                    if at < capacity {
                        firsts[at] = (cell * args.cell * args.groups + group) as u32;
                    }
                }
            }
        }
        let (cells, groups) = (cells.total(), groups.total());
        let in_cells = cells * args.cell;
        let overflowed = (max(live_count, cells) > capacity) | (groups > args.whole_groups);
        Survivors { firsts, in_cells, count: in_cells + groups * args.rounds, overflowed, capacity }
    }

    /// Survivor number `index`, counted from the start of the shard. It may lie past its end.
    pub fn get(&self, index: usize, args: &RescoreArgs) -> usize {
        let in_cell = index < self.in_cells;
        let (index, size) =
            (select(in_cell, index, index - self.in_cells), select(in_cell, args.cell, args.rounds));
        self.firsts[select(in_cell, 0usize, comptime!(self.capacity)) + index / size] as usize
            + index % size * args.groups
    }
}
