//! Exact scores of a row's survivors, by one cube, merged into the row's list.
//!
//! A score is one chain of multiply-adds, so one unit must compute all of it. To keep the loads
//! wide and many, a whole plane fetches slabs of a few items into shared memory, and a few of its
//! units each follow one item through them.

use super::survivors::Survivors;
use cubecl::prelude::*;
use tilewright_core::route::{PoolShape, RouteKernel};
use tilewright_kernels::route::{
    args::RescoreArgs,
    entry::{beats, empty, entry_of, read_entry, write_answer, write_entry},
    pool::Pool,
    score::{Four, bias_of, extend, norm_of},
};

const STAGED: usize = RouteKernel::STAGED_VECTORS;
/// Vectors that each unit fetches for a slab.
const LOADS: usize = STAGED / 32;

#[cube]
#[allow(clippy::too_many_arguments, reason = "a kernel's arrays are its parameters")]
pub fn rescore(
    rows: &Array<Four>,
    items: &Array<Four>,
    keys: &Array<f32>,
    margins: &Array<f32>,
    lists: &mut Array<u32>,
    flagged: &mut Array<u32>,
    tally: &mut Array<Atomic<u32>>,
    indices: &mut Array<u32>,
    scores: &mut Array<u32>,
    counts: &mut Array<u32>,
    args: RescoreArgs,
    #[comptime] shape: PoolShape,
    #[comptime] lanes: usize,
    #[comptime] l2: bool,
) {
    let (row, unit) = (CUBE_POS, UNIT_POS as usize);
    if row >= args.rows {
        terminate!();
    }
    let margin = margins[2 * row + 1];
    let mut pool = Pool::vacant(shape);
    let survivors = Survivors::find(keys, margin, &mut pool, &args, shape);
    let (list, merges) = (row * args.kept + unit, args.first != 0);
    if survivors.overflowed | (margin < 0.0) {
        if unit == 0 {
            flagged[tally[0].fetch_add(1) as usize] = row as u32;
        }
        if (unit < args.kept) & !merges {
            write_entry(lists, list, empty());
        }
        terminate!();
    }
    if (unit < args.kept) & merges {
        let earlier = read_entry(lists, list);
        if earlier[0] != 0 {
            pool.offer(earlier);
        }
    }

    let planes = comptime!(shape.rescoring_planes());
    let direct = comptime!(lanes / 100);
    let lanes = comptime!(lanes.min(32));
    let mut staging = SharedMemory::<Four>::new(planes * (STAGED + lanes + 32));
    let mut sums = SharedMemory::<f32>::new(comptime!(shape.round()));
    let at_a_time = comptime!(shape.round()) / args.block;
    let mut floor = empty();
    let mut size = 0usize;
    for start in range_stepped(0usize, max(survivors.count, 1usize), at_a_time) {
        let candidates = min(at_a_time, survivors.count - start);
        let count = candidates * args.block;
        for first in range_stepped(select(unit / 32 < planes, unit / 32 * lanes, count), count, planes * lanes) {
            let task = min(first + unit % lanes, count - 1);
            let candidate = min(survivors.get(start + task / args.block, &args), args.candidates - 1);
            let item = candidate * args.block + task % args.block;
            let bias = bias_of(items, args.bias_at, item);
            let sum = if comptime!(direct > 0) { read_through(rows, items, item, &args, direct, l2) } else { follow(rows, items, item, &mut staging, &args, lanes, l2) };
            if (unit % 32 < lanes) & (first + unit % 32 < count) {
                sums[task] = sum + bias;
            }
        }
        sync_cube();
        for index in range_stepped(unit, candidates, shape.units) {
            let candidate = survivors.get(start + index, &args);
            let mut score = sums[index];
            if args.norms != 0 {
                score = norm_of(&sums.to_slice(), index * args.block, args.block);
            }
            let found = entry_of(u32::reinterpret(score), args.first + candidate, args.order);
            if (candidate < args.candidates) & beats(found, floor) {
                pool.offer(found);
            }
        }
        size = pool.size();
        if (size > shape.units) | (start + at_a_time >= survivors.count) {
            floor = pool.trim(size, args.kept);
        }
    }
    if unit < args.kept {
        let found = pool.get(unit, size);
        write_entry(lists, list, found);
        if args.last != 0 {
            write_answer(indices, scores, list, found);
            if unit == 0 {
                counts[row] = args.kept as u32;
            }
        }
    }
}

#[cube]
fn read_through(rows: &Array<Four>, items: &Array<Four>, item: usize, args: &RescoreArgs, #[comptime] unroll: usize, #[comptime] l2: bool) -> f32 {
    let (row, item) = (rows.slice(CUBE_POS * args.vectors, (CUBE_POS + 1) * args.vectors), items.slice(item * args.vectors, (item + 1) * args.vectors));
    let mut sum = 0.0f32;
    let mut vector = 0usize;
    while vector + unroll <= args.vectors {
        let mut waiting = Sequence::<Four>::new();
        #[unroll]
        for i in 0..unroll {
            waiting.push(item[vector + i]);
        }
        #[unroll]
        for i in 0..unroll {
            sum = extend(sum, row[vector + i], *waiting.index(i), l2);
        }
        vector += unroll;
    }
    while vector < args.vectors {
        sum = extend(sum, row[vector], item[vector], l2);
        vector += 1;
    }
    sum
}

/// In the first `lanes` units of a plane, the sum of each one's `item` with the cube's row.
#[cube]
fn follow(
    rows: &Array<Four>,
    items: &Array<Four>,
    item: usize,
    staging: &mut SharedMemory<Four>,
    args: &RescoreArgs,
    #[comptime] lanes: usize,
    #[comptime] l2: bool,
) -> f32 {
    let slab = comptime!(STAGED / lanes);
    let (lane, area) = (UNIT_POS as usize % 32, UNIT_POS as usize / 32 * (STAGED + lanes + 32));
    let (piece, row_area) = (lane % slab, area + STAGED + lanes);
    let mut sources = Array::<usize>::new(LOADS);
    #[unroll]
    for load in 0..LOADS {
        sources[load] = plane_shuffle(item as u32, ((32 * load + lane) / slab) as u32) as usize * args.vectors;
    }
    // The last holds a vector of the row.
    let mut waiting = Array::<Four>::new(LOADS + 1);
    fetch(rows, items, &sources, &mut waiting, piece, args);
    let mut sum = 0.0f32;
    for start in range_stepped(0usize, args.vectors, slab) {
        #[unroll]
        for load in 0..LOADS {
            staging[area + (32 * load + lane) / slab * (slab + 1) + piece] = waiting[load];
        }
        staging[row_area + lane] = waiting[LOADS];
        sync_plane();
        fetch(rows, items, &sources, &mut waiting, start + slab + piece, args);
        if lane < lanes {
            // Unrolled further, the reads crowd other cubes out of the registers.
            let mut vector = 0usize;
            while vector < min(slab, args.vectors - start) {
                #[unroll]
                for i in 0..4usize {
                    sum = extend(sum, staging[row_area + vector + i], staging[area + lane * (slab + 1) + vector + i], l2);
                }
                vector += 4;
            }
        }
        sync_plane();
    }
    sum
}

#[cube]
fn fetch(rows: &Array<Four>, items: &Array<Four>, sources: &Array<usize>, waiting: &mut Array<Four>, vector: usize, args: &RescoreArgs) {
    #[unroll]
    for load in 0..LOADS + 1 {
        waiting[load] = Four::new(0.0f32);
    }
    if vector < args.vectors {
        #[unroll]
        for load in 0..LOADS {
            waiting[load] = items[sources[load] + vector];
        }
        waiting[LOADS] = rows[CUBE_POS * args.vectors + vector];
    }
}
