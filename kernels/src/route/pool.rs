//! Entries that a cube collects in shared memory, and ranks.
//!
//! An entry's rank is the number of entries that beat it. Without planes each unit simply counts
//! them. With planes, runs of one plane's width are first sorted by shuffles, and the count in
//! each run is a binary search.
//!
//! Every unit of the cube must call each method but `take` and `offer` together.

#![allow(missing_docs, reason = "#[cube] derives undocumented twins of each item")]

use super::entry::{Entry, beats, empty, entry};
use cubecl::prelude::*;
use tilewright_core::route::PoolShape;

const DEPTH: usize = PoolShape::DEPTH;
/// Up to this many entries, counting is faster than sorting runs.
const FEW: usize = 64;

/// Hands out consecutive places to the units of a cube.
#[derive(CubeType)]
pub struct Counter {
    taken: SharedMemory<Atomic<u32>>,
    shown: SharedMemory<u32>,
}

#[cube]
impl Counter {
    /// A counter at 0, which can be used after the next `sync_cube`.
    pub fn zeroed() -> Counter {
        let mut counter = Counter { taken: SharedMemory::new(1usize), shown: SharedMemory::new(1usize) };
        if UNIT_POS == 0 {
            counter.taken[0].store(0);
            counter.shown[0] = 0;
        }
        counter
    }

    pub fn take(&mut self) -> usize {
        self.taken[0].fetch_add(1) as usize
    }

    /// The places taken. What the units wrote to shared memory before is visible afterwards.
    pub fn total(&mut self) -> usize {
        sync_cube();
        if UNIT_POS == 0 {
            self.shown[0] = self.taken[0].load();
        }
        sync_cube();
        self.shown[0] as usize
    }

    pub fn set(&mut self, taken: usize) {
        if UNIT_POS == 0 {
            self.taken[0].store(taken as u32);
        }
        sync_cube();
    }
}

/// Distinct entries. Those offered past its capacity are dropped.
#[derive(CubeType)]
pub struct Pool {
    entries: SharedMemory<Entry>,
    counter: Counter,
    #[cube(comptime)]
    shape: PoolShape,
}

#[cube]
impl Pool {
    pub fn vacant(#[comptime] shape: PoolShape) -> Pool {
        let pool = Pool {
            entries: SharedMemory::new(comptime!(shape.capacity())),
            counter: Counter::zeroed(),
            shape,
        };
        sync_cube();
        pool
    }

    pub fn offer(&mut self, entry: Entry) {
        let at = self.counter.take();
        if at < comptime!(self.shape.capacity()) {
            self.entries[at] = entry;
        }
    }

    /// The entries that it holds.
    pub fn size(&mut self) -> usize {
        self.counter.total().min(comptime!(self.shape.capacity()))
    }

    /// Keeps the best `kept` of its `size` entries, sorted, and returns the last of them: empty
    /// if there are fewer.
    pub fn trim(&mut self, size: usize, kept: usize) -> Entry {
        let units = comptime!(self.shape.units);
        let mut mine = Array::<Entry>::new(DEPTH);
        let mut ranks = Array::<u32>::new(DEPTH);
        #[unroll]
        for depth in 0..DEPTH {
            let at = UNIT_POS as usize + depth * units;
            mine[depth] = empty();
            ranks[depth] = 0;
            if at < size {
                mine[depth] = self.entries[at];
            }
        }
        if comptime!(self.shape.plane.is_some()) {
            if size > FEW {
                self.search_runs(&mut mine, &mut ranks, size, comptime!(self.shape.plane.unwrap()));
            } else {
                self.count_better(&mine, &mut ranks, size);
            }
        } else {
            self.count_better(&mine, &mut ranks, size);
        }
        sync_cube();
        #[unroll]
        for depth in 0..DEPTH {
            if (mine[depth][0] != 0) & ((ranks[depth] as usize) < kept) {
                self.entries[ranks[depth] as usize] = mine[depth];
            }
        }
        self.counter.set(size.min(kept));
        self.get(kept - 1, size)
    }

    /// After a trim of `size` entries, the one of this rank, or an empty one.
    pub fn get(&self, rank: usize, size: usize) -> Entry {
        let mut found = empty();
        if rank < size {
            found = self.entries[rank];
        }
        found
    }

    /// The `kept`-th best key, or 0 if there are fewer. Leaves the pool empty.
    pub fn take_floor(&mut self, kept: usize) -> u32 {
        let size = self.size();
        let floor = self.trim(size, kept);
        self.counter.set(0usize);
        floor[0]
    }

    fn count_better(&self, mine: &Array<Entry>, ranks: &mut Array<u32>, size: usize) {
        #[unroll]
        for depth in 0..DEPTH {
            if mine[depth][0] != 0 {
                let mut better = 0u32;
                for other in 0..size {
                    better += select(beats(self.entries[other], mine[depth]), 1u32, 0u32);
                }
                ranks[depth] = better;
            }
        }
    }

    fn search_runs(
        &mut self,
        mine: &mut Array<Entry>,
        ranks: &mut Array<u32>,
        size: usize,
        #[comptime] width: usize,
    ) {
        #[unroll]
        for depth in 0..DEPTH {
            let at = UNIT_POS as usize + depth * comptime!(self.shape.units);
            if at - at % width < size {
                mine[depth] = sort_plane(mine[depth], width);
                self.entries[at] = mine[depth];
            }
        }
        sync_cube();
        #[unroll]
        for depth in 0..DEPTH {
            if mine[depth][0] != 0 {
                let mut better = 0usize;
                for run in range_stepped(0usize, size, width) {
                    let mut at = run;
                    #[unroll]
                    for level in 0..comptime!(width.ilog2() as usize + 1) {
                        let step = comptime!((width >> (level + 1)).max(1));
                        at += select(beats(self.entries[at + step - 1], mine[depth]), step, 0usize);
                    }
                    better += at - run;
                }
                ranks[depth] = better as u32;
            }
        }
    }
}

/// A bitonic sort of one entry from each unit of a plane, best first.
#[cube]
pub fn sort_plane(unsorted: Entry, #[comptime] width: usize) -> Entry {
    let lane = UNIT_POS % comptime!(width as u32);
    let mut mine = unsorted;
    #[unroll]
    for level in 0..comptime!(width.ilog2()) {
        #[unroll]
        for pass in 0..comptime!(level + 1) {
            let distance = comptime!(1u32 << (level - pass));
            let other = entry(plane_shuffle_xor(mine[0], distance), plane_shuffle_xor(mine[1], distance));
            let wants_better = ((lane & distance) == 0) == ((lane & comptime!(2u32 << level)) == 0);
            let takes = beats(other, mine) == wants_better;
            mine = entry(select(takes, other[0], mine[0]), select(takes, other[1], mine[1]));
        }
    }
    mine
}
