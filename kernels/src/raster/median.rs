//! Medians, on integer keys: by a sorting network in registers, or by bisection for any window.

use super::{
    args::RasterArgs,
    sheet::{Place, Sheet, filled, key},
};
use crate::cells::MISSING;
use cubecl::prelude::*;
use tilewright_core::raster::{Network, RasterKernel};

/// The mean of two keys, as the bits of a float.
#[cube]
fn between(lower: i32, upper: i32) -> i32 {
    let mean = 0.5 * f32::reinterpret(key(lower)) + 0.5 * f32::reinterpret(key(upper));
    select(lower == upper, key(upper), i32::reinterpret(mean))
}

/// The median of `count` cells, which are the first of those that the `ranks` name among the `values`.
#[cube]
#[allow(clippy::needless_range_loop, reason = "only a range can be unrolled")]
fn middle(values: &Array<i32>, count: usize, #[comptime] ranks: Vec<usize>, #[comptime] cells: usize) -> i32 {
    let mut upper = values[comptime!(ranks[cells / 2])];
    let mut lower = select(count == cells, upper, values[comptime!(ranks[(cells / 2).saturating_sub(1)])]);
    // Most windows lack one cell at most, and need no lower ranks.
    if comptime!(cells.is_multiple_of(2)) && count < cells || count + 1 < cells {
        lower = values[comptime!(ranks[0])];
        upper = lower;
        #[unroll]
        for rank in 1..comptime!(cells / 2 + 1) {
            lower = select(count > comptime!(2 * rank), values[comptime!(ranks[rank])], lower);
            upper = select(count >= comptime!(2 * rank), values[comptime!(ranks[rank])], upper);
        }
    }
    if comptime!(cells % 2 == 1) { between(lower, upper) } else { key(upper) }
}

#[cube]
#[allow(clippy::needless_range_loop, reason = "only a range can be unrolled")]
pub fn sort(
    window: &Array<i32>,
    tile: &mut Array<i32>,
    args: RasterArgs,
    #[comptime] kernel: RasterKernel,
    #[comptime] size: [usize; 2],
) {
    let (run, rows, columns) = comptime!((kernel.cube.run, size[0], size[1]));
    let network = comptime!(Network::new(size));
    let place = Place::of_unit(args, kernel.cube);
    let mut sheet = Sheet::new(kernel, true);
    sheet.load(window, place, 0usize, 0usize, args);
    let start = sheet.start(place, 0usize, 0usize);
    let mut medians = Array::<i32>::new(run);
    #[unroll]
    for pair in 0..comptime!(run / 2) {
        let mut values = Array::<i32>::new(comptime!(network.cells + network.comparisons.len()));
        let cells =
            sheet.block(start + 2 * pair * comptime!(kernel.sheet()[1]), comptime!(rows + 1), columns);
        let mut counts = filled::<usize>(0usize, comptime!(rows + 1));
        #[unroll]
        for at in 0..comptime!(network.cells) {
            values[at] = cells[at];
            counts[comptime!(at / columns)] += usize::cast_from(values[at] != MISSING);
        }
        #[unroll]
        for at in 0..comptime!(network.comparisons.len()) {
            let comparison = comptime!(network.comparisons[at]);
            let (a, b) = (values[comptime!(comparison.of[0])], values[comptime!(comparison.of[1])]);
            values[comptime!(network.cells + at)] =
                if comptime!(comparison.greater) { max(a, b) } else { min(a, b) };
        }
        #[unroll]
        for half in 0..2usize {
            let mut count = counts[comptime!(half * rows)];
            #[unroll]
            for row in 1..rows {
                count += counts[row];
            }
            let median =
                middle(&values, count, comptime!(network.ranks[half].clone()), comptime!(rows * columns));
            let own = values[comptime!((half + rows / 2) * columns + columns / 2)];
            medians[2 * pair + half] = select(own == MISSING, MISSING, median);
        }
    }
    place.write(tile, &medians, 0usize, args, run);
}

/// What lies below a bound in each window of a run.
#[derive(CubeType)]
struct Below {
    counts: Array<usize>,
    greatest: Array<i32>,
}

#[cube]
fn below(
    window: &Array<i32>,
    sheet: &mut Sheet,
    bounds: &Array<i32>,
    place: Place,
    args: RasterArgs,
    #[comptime] run: usize,
    #[comptime] piece: [usize; 2],
) -> Below {
    let (tall, wide) = comptime!((piece[0], piece[1]));
    let mut counts = filled::<usize>(0usize, run);
    let mut greatest = filled::<i32>(-MISSING, run);
    for down in range_stepped(0usize, args.taps_down, tall) {
        for across in range_stepped(0usize, args.taps_across, wide) {
            // A window of one piece stays where it was first loaded.
            if (args.taps_down > tall) | (args.taps_across > wide) {
                sync_cube();
                sheet.load(window, place, down, across, args);
            }
            for step in 0..min(args.taps_across - across, wide) {
                let cells = sheet.block(sheet.start(place, 0usize, step), comptime!(run + tall - 1), 1usize);
                #[unroll]
                for tap in 0..tall {
                    if down + tap < args.taps_down {
                        #[unroll]
                        for at in 0..run {
                            let cell = cells[comptime!(at + tap)];
                            counts[at] += usize::cast_from(cell < bounds[at]);
                            greatest[at] = max(greatest[at], select(cell < bounds[at], cell, greatest[at]));
                        }
                    }
                }
            }
        }
    }
    Below { counts, greatest }
}

/// Finds the upper middle key a bit at a time, as the greatest with at most half of the cells below it.
#[cube]
pub fn bisect(
    window: &Array<i32>,
    tile: &mut Array<i32>,
    args: RasterArgs,
    #[comptime] kernel: RasterKernel,
    #[comptime] piece: [usize; 2],
) {
    let (run, place) = (comptime!(kernel.cube.run), Place::of_unit(args, kernel.cube));
    let mut sheet = Sheet::new(kernel, true);
    sheet.load(window, place, 0usize, 0usize, args);
    let cells = below(window, &mut sheet, &filled::<i32>(MISSING, run), place, args, run, piece).counts;
    let mut upper = filled::<i32>(!MISSING.runtime(), run);
    for bit in 0..32u32 {
        let mut tried = Array::<i32>::new(run);
        #[unroll]
        for at in 0..run {
            tried[at] = upper[at] ^ (0x8000_0000u32 >> bit) as i32;
        }
        let counts = below(window, &mut sheet, &tried, place, args, run, piece).counts;
        #[unroll]
        for at in 0..run {
            upper[at] = select(2 * counts[at] <= cells[at], tried[at], upper[at]);
        }
    }
    let lower = below(window, &mut sheet, &upper, place, args, run, piece);
    let odd = args.taps_down * args.taps_across % 2 == 1;
    #[unroll]
    for at in 0..run {
        upper[at] = between(
            select(odd & (2 * lower.counts[at] == cells[at]), lower.greatest[at], upper[at]),
            upper[at],
        );
    }
    place.keep_missing(window, &mut upper, args, run);
    place.write(tile, &upper, 0usize, args, run);
}
