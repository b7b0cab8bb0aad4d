//! The best few entries of a segment, by one cube.
//!
//! The segment is dealt into slots, and a first pass finds the maximum of each. The `kept`-th
//! best maximum is a floor that every winner reaches, so the second pass reads only the slots
//! that reach it, and ranks the few entries above it in a [`Pool`].

use super::{
    args::SelectArgs,
    entry::{Entry, NO_TAG, beats, entry, entry_of, read_entry, write_entry},
    pool::{Counter, Pool},
};
use cubecl::prelude::*;
use tilewright_core::route::{PoolShape, Source};

/// Consecutive entries that go to one slot, so that the second pass reads whole sectors.
const RUN: usize = 4;
/// Runs that a unit loads before it needs the first.
const UNROLL: usize = 4;

/// The entries that one cube selects from.
#[derive(CubeType)]
pub(super) struct Segment {
    start: usize,
    first: usize,
    order: usize,
    pub(super) count: usize,
    /// Where this row's list starts.
    pub(super) list: usize,
    /// Where the selection goes.
    pub(super) out: usize,
    #[cube(comptime)]
    source: Source,
}

#[cube]
impl Segment {
    pub(super) fn of_cube(args: &SelectArgs, #[comptime] source: Source) -> Segment {
        let (row, segment) = (CUBE_POS / args.segments, CUBE_POS % args.segments);
        let skipped = segment * args.segment;
        let list = row * args.list_stride;
        Segment {
            start: row * args.stride + args.offset + skipped,
            first: args.first + skipped,
            order: args.order,
            count: args.segment.min(args.count - skipped),
            list,
            out: list + args.out + segment * args.kept,
            source,
        }
    }

    pub(super) fn get(&self, from: &Array<u32>, at: usize) -> Entry {
        if comptime!(self.source == Source::Scores) {
            entry_of(from[self.start + at], self.first + at, self.order)
        } else {
            read_entry(from, self.start + at)
        }
    }

    /// The best key in a slot, or 0.
    fn slot_maximum(&self, from: &Array<u32>, slot: usize, slots: usize) -> u32 {
        let lap = RUN * slots;
        let mut at = RUN * slot;
        let mut best = 0u32;
        while at + (UNROLL - 1) * lap + RUN <= self.count {
            #[unroll]
            for i in 0..UNROLL * RUN {
                best = max(best, self.get(from, at + i / RUN * lap + i % RUN)[0]);
            }
            at += UNROLL * lap;
        }
        while at < self.count {
            #[unroll]
            for i in 0..RUN {
                best = max(best, self.get(from, (at + i).min(self.count - 1))[0]);
            }
            at += lap;
        }
        best
    }
}

#[cube]
pub(super) fn select_few(
    from: &Array<u32>,
    lists: &mut Array<u32>,
    args: SelectArgs,
    #[comptime] shape: PoolShape,
    #[comptime] source: Source,
) {
    if CUBE_POS >= args.rows * args.segments {
        terminate!();
    }
    let unit = UNIT_POS as usize;
    let segment = Segment::of_cube(&args, source);
    let mut winners = SharedMemory::<u32>::new(2 * shape.units);
    let mut winner_count = Counter::zeroed();
    let mut pool = Pool::vacant(shape);

    let mut maxima = Array::<u32>::new(2usize);
    #[unroll]
    for half in 0..2usize {
        let slot = unit + half * shape.units;
        maxima[half] = 0;
        if slot < args.slots {
            maxima[half] = segment.slot_maximum(from, slot, args.slots);
        }
        if maxima[half] != 0 {
            pool.offer(entry(maxima[half], slot as u32));
        }
    }
    let mut floor = entry(pool.take_floor(args.kept), NO_TAG);
    #[unroll]
    for half in 0..2usize {
        if maxima[half] >= floor[0].max(1) {
            winners[winner_count.take()] = (unit + half * shape.units) as u32;
        }
    }

    let slots = winner_count.total();
    let work = RUN * slots * segment.count.div_ceil(RUN * args.slots);
    let mut size = 0usize;
    for start in range_stepped(0usize, work, comptime!(shape.round())) {
        #[unroll]
        for depth in 0..comptime!(shape.round() / shape.units) {
            let task = start + depth * shape.units + unit;
            let run = task / RUN / slots * args.slots + winners[task / RUN % slots] as usize;
            let at = run * RUN + task % RUN;
            if at < segment.count {
                let found = segment.get(from, at);
                if beats(found, floor) {
                    pool.offer(found);
                }
            }
        }
        size = pool.size();
        if (size > shape.units) | (start + comptime!(shape.round()) >= work) {
            floor = pool.trim(size, args.kept);
        }
    }
    if unit < args.kept {
        write_entry(lists, segment.out + unit, pool.get(unit, size));
    }
}
