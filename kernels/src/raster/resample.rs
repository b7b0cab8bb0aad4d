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

/// Sums over the taps that have a weight.
#[derive(CubeType, CubeTypeMut)]
struct Sums {
    plain: f32,
    weight: f32,
    cubic: f32,
    /// Whether the cubic met a missing cell.
    spoilt: bool,
}

#[cube]
impl Sums {
    fn none() -> Sums {
        Sums {
            plain: 0.0f32.runtime(),
            weight: 0.0f32.runtime(),
            cubic: 0.0f32.runtime(),
            spoilt: false.runtime(),
        }
    }

    fn add(&mut self, other: &Sums, plain: f32, cubic: f32) {
        self.plain = select(plain != 0.0, fma(other.plain, plain, self.plain), self.plain);
        self.weight = fma(other.weight, plain, self.weight);
        self.cubic = select(cubic != 0.0, fma(other.cubic, cubic, self.cubic), self.cubic);
        self.spoilt |= other.spoilt & (cubic != 0.0);
    }
}

#[cube]
fn gather(
    window: &Array<i32>,
    table: &Array<f32>,
    down: Entries,
    across: Entries,
    args: RasterArgs,
    #[comptime] method: Method,
) -> i32 {
    let first = down.cell(table, 0usize) * args.width + across.cell(table, 0usize);
    let mut all = Sums::none();
    for row in 0..args.taps_down {
        let mut line = Sums::none();
        for tap in 0..args.taps_across {
            let bits = window[first + row * args.width + tap];
            let missing = nodata(args).holds(bits);
            let value = select(missing, 0.0f32, f32::reinterpret(bits));
            let cell =
                Sums { plain: value, weight: select(missing, 0.0f32, 1.0f32), cubic: value, spoilt: missing };
            line.add(&cell, across.weight(table, tap, 0usize), across.weight(table, tap, 1usize));
        }
        all.add(&line, down.weight(table, row, 0usize), down.weight(table, row, 1usize));
    }
    let mut value = all.plain / select(all.weight > 0.0, all.weight, 1.0f32);
    if comptime!(method == Method::Cubic) {
        value = select(all.spoilt, value, all.cubic);
    }
    select(all.weight > 0.0, i32::reinterpret(value), MISSING)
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
) {
    let place = Place::of_unit(args, cube);
    let (top, column) = (place.top + place.row, place.left + place.column);
    if column < args.columns {
        let across = Entries { start: args.rows * (2 + 2 * args.taps_down) + column, step: args.columns };
        for row in top..min(top + cube.run, args.rows) {
            let down = Entries { start: row, step: args.rows };
            let mut bits = nodata(args)
                .cleaned(window[down.cell(table, 1usize) * args.width + across.cell(table, 1usize)]);
            if comptime!(method != Method::Nearest)
                && (comptime!(method == Method::Average) || bits != MISSING)
            {
                bits = gather(window, table, down, across, args, method);
            }
            tile[row * args.columns + column] = bits;
        }
    }
}
