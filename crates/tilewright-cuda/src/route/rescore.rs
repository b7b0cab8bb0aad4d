//! Exact scores of a row's survivors, by one cube, merged into the row's list.

use super::{
    exact::{direct_sum, staged_sum},
    survivors::Survivors,
};
use cubecl::prelude::*;
use tilewright_core::route::{PoolShape, RouteKernel};
use tilewright_kernels::route::{
    args::RescoreArgs,
    entry::{beats, empty, entry_of, read_entry, write_answer, write_entry},
    pool::Pool,
    score::{Four, bias_of, norm_of},
};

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
    alarm: &mut Array<u32>,
    indices: &mut Array<u32>,
    scores: &mut Array<u32>,
    counts: &mut Array<u32>,
    args: RescoreArgs,
    #[comptime] shape: PoolShape,
    #[comptime] staged: bool,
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
            alarm[0] = 1;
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

    let planes = comptime!(if staged { shape.staging_planes() } else { shape.units / 32 });
    let lanes = comptime!(if staged { RouteKernel::STAGED } else { 32 });
    // CubeCL leaves out shared memory that is never used.
    let mut staging = SharedMemory::<Four>::new(comptime!(planes * RouteKernel::STAGING_VECTORS));
    let mut sums = SharedMemory::<f32>::new(comptime!(shape.round()));
    let at_a_time = comptime!(shape.round()) / args.block;
    let mut floor = empty();
    let mut size = 0usize;
    for start in range_stepped(0usize, max(survivors.count, 1usize), at_a_time) {
        let candidates = min(at_a_time, survivors.count - start);
        let count = candidates * args.block;
        for first in
            range_stepped(select(unit / 32 < planes, unit / 32 * lanes, count), count, planes * lanes)
        {
            let task = min(first + unit % lanes, count - 1);
            let candidate = min(survivors.get(start + task / args.block, &args), args.candidates - 1);
            let item = candidate * args.block + task % args.block;
            let bias = bias_of(items, args.bias_at, item);
            let sum = if staged {
                staged_sum(rows, items, item, args.vectors, &mut staging, l2)
            } else {
                direct_sum(rows, items, item, args.vectors, l2)
            };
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
