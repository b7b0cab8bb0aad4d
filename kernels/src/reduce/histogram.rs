//! Histograms. A line through the edges guesses each bin, and near an edge the edges decide.

use super::share::{BLOCK, ReduceArgs, Share, nodata};
use crate::cells::real;
use cubecl::prelude::*;

/// The bin of a value that lies within the bins.
#[cube]
fn bin_of(value: f32, edges: &Array<f32>, args: ReduceArgs) -> usize {
    let guess = max(fma(value, real(args.scale), real(args.offset)), 0.0f32);
    let (whole, error) = (guess.floor(), real(args.error));
    let mut bin = min(usize::cast_from(whole), args.bins - 1);
    if (guess - whole - 0.5).abs() >= 0.5 - error {
        let reach = usize::cast_from(error) + 1;
        let mut last = min(bin + reach, args.bins - 1);
        bin -= min(bin, reach);
        while bin < last {
            let middle = last - (last - bin) / 2;
            let reached = edges[middle] <= value;
            last = select(reached, last, middle - 1);
            bin = select(reached, middle, bin);
        }
    }
    bin
}

/// Adds to `counts`, through this many `counters` in shared memory if there are any.
#[cube]
pub fn histogram(
    cells: &Array<i32>,
    counts: &mut Array<Atomic<u32>>,
    edges: &Array<f32>,
    args: ReduceArgs,
    #[comptime] units: usize,
    #[comptime] counters: usize,
) {
    let share = Share::of_unit(args);
    let (first, own) = (share.base * args.bins, share.team * args.bins);
    if comptime!(counters == 0) {
        count(cells, &counts.slice(first + own, first + own + args.bins), edges, share, args);
    } else {
        let shared = SharedMemory::<Atomic<u32>>::new(counters);
        let used = min(args.teams, args.lines - share.base) * args.bins;
        for at in range_stepped(UNIT_POS as usize, used, units) {
            shared[at].store(0);
        }
        sync_cube();
        count(cells, &shared.slice(own, own + args.bins), edges, share, args);
        sync_cube();
        for at in range_stepped(UNIT_POS as usize, used, units) {
            let found = shared[at].load();
            if found != 0 {
                counts[first + at].fetch_add(found);
            }
        }
    }
}

#[cube]
fn count(
    cells: &Array<i32>,
    counts: &Slice<Atomic<u32>>,
    edges: &Array<f32>,
    share: Share,
    args: ReduceArgs,
) {
    for turn in 0..args.turns {
        let block = share.block(cells, turn, args);
        #[unroll]
        for at in 0..BLOCK {
            let value = f32::reinterpret(block[at]);
            if !nodata(args).holds(block[at]) & (value >= real(args.low)) & (value <= real(args.high)) {
                counts[bin_of(value, edges, args)].fetch_add(1);
            }
        }
    }
}
