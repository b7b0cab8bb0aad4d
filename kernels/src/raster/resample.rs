//! Resampling: each cell gathers its own taps.

use super::{
    args::{RasterArgs, nodata},
    sheet::Place,
};
use crate::cells::MISSING;
use cubecl::prelude::*;
use tilewright_core::raster::{Cube, Method};

/// A row's or column's entries in the table, which lie `step` apart.
#[derive(CubeType, Clone, Copy)]
struct Entries {
    start: usize,
    step: usize,
}

#[cube]
impl Entries {
    /// Entry 0 is the first cell that it reads, and entry 1 the cell under its centre.
    fn cell(&self, table: &Array<f32>, #[comptime] entry: usize) -> usize {
        (u32::reinterpret(table[self.start + entry * self.step]) - PLACE_BIAS) as usize
    }

    fn weight(&self, table: &Array<f32>, tap: usize, #[comptime] cubic: usize) -> f32 {
        table[self.start + (2 * tap + comptime!(2 + cubic)) * self.step]
    }
}

/// A place is stored as the bits of a normal float, which no device alters.
pub const PLACE_BIAS: u32 = 1 << 23;

/// Sums over the taps that have a weight. For the cubic, the second counts missing cells instead.
#[derive(CubeType)]
struct Sums {
    values: f32,
    weights: f32,
}

/// Takes the columns a `piece` at a time, so that their weights serve every row.
#[cube]
fn gather(
    window: &Array<i32>,
    table: &Array<f32>,
    down: Entries,
    across: Entries,
    args: RasterArgs,
    #[comptime] cubic: usize,
    #[comptime] piece: usize,
) -> Sums {
    let first = down.cell(table, 0usize) * args.width + across.cell(table, 0usize);
    let mut values = f32::new(0.0_f32);
    let mut weights = f32::new(0.0_f32);
    for start in range_stepped(0usize, args.taps_across, piece) {
        // The last piece overlaps the one before, and gives those taps no weight.
        let from = min(start, args.taps_across - piece);
        let mut own = Array::<f32>::new(piece);
        #[unroll]
        for tap in 0..piece {
            own[tap] = select(from + tap < start, 0.0f32, across.weight(table, from + tap, cubic));
        }
        let mut part = f32::new(0.0_f32);
        let mut shares = f32::new(0.0_f32);
        for row in 0..args.taps_down {
            let mut line = f32::new(0.0_f32);
            let mut share = f32::new(0.0_f32);
            #[unroll]
            for tap in 0..piece {
                let bits = window[first + row * args.width + from + tap];
                let missing = nodata(args).holds(bits);
                line =
                    fma(select(missing | (own[tap] == 0.0), 0.0f32, f32::reinterpret(bits)), own[tap], line);
                share += if comptime!(cubic == 1) {
                    select(missing, own[tap].abs(), 0.0f32)
                } else {
                    select(missing, 0.0f32, own[tap])
                };
            }
            let weight = down.weight(table, row, cubic);
            part = fma(select(weight == 0.0, 0.0f32, line), weight, part);
            shares = fma(share, if comptime!(cubic == 1) { weight.abs() } else { weight }, shares);
        }
        values += part;
        weights += shares;
    }
    Sums { values, weights }
}

/// `table` holds the entries of the tile's rows, and then those of its columns.
#[cube]
pub fn resample(
    window: &Array<i32>,
    table: &Array<f32>,
    tile: &mut Array<i32>,
    args: RasterArgs,
    #[comptime] cube: Cube,
    #[comptime] method: Method,
    #[comptime] piece: usize,
) {
    let place = Place::of_unit(args, cube);
    let (top, column) = (place.top + place.row, place.left + place.column);
    if column < args.columns {
        let across = Entries { start: args.rows * (2 + 2 * args.taps_down) + column, step: args.columns };
        for row in top..min(top + cube.run, args.rows) {
            let down = Entries { start: row, step: args.rows };
            let mut bits = nodata(args)
                .cleaned(window[down.cell(table, 1usize) * args.width + across.cell(table, 1usize)]);
            let mut open = comptime!(method == Method::Average).runtime() | (bits != MISSING);
            if comptime!(method == Method::Cubic) && open {
                let sums = gather(window, table, down, across, args, 1usize, piece);
                bits = i32::reinterpret(sums.values);
                open = sums.weights > 0.0;
            }
            if comptime!(method != Method::Nearest) && open {
                let sums = gather(window, table, down, across, args, 0usize, piece);
                let any = sums.weights > 0.0;
                bits =
                    select(any, i32::reinterpret(sums.values / select(any, sums.weights, 1.0f32)), MISSING);
            }
            tile[row * args.columns + column] = bits;
        }
    }
}
