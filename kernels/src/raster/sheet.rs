//! Where a cube and its units lie, the cells that they share, and the writing of their results.

use super::args::{Axis, OUTSIDE, RasterArgs, nodata};
use crate::cells::MISSING;
use cubecl::prelude::*;
use tilewright_core::raster::{Cube, RasterKernel};

/// This unit's number in its cube. Told its range, a compiler folds offsets into shared addresses.
#[cube]
pub fn unit(#[comptime] cube: Cube) -> usize {
    UNIT_POS as usize % comptime!(cube.units())
}

/// A unit's run of cells.
#[derive(CubeType, Clone, Copy)]
pub struct Place {
    /// The cube's first cell in the tile.
    pub top: usize,
    pub left: usize,
    /// The unit's first cell in the cube.
    pub row: usize,
    pub column: usize,
}

#[cube]
impl Place {
    /// Ends the spare cubes of a folded grid.
    pub fn of_unit(args: RasterArgs, #[comptime] cube: Cube) -> Place {
        let band = CUBE_POS / args.cubes_across;
        if band >= args.cubes_down {
            terminate!();
        }
        Place {
            top: band * comptime!(cube.rows()),
            left: (CUBE_POS - band * args.cubes_across) * args.stride,
            row: unit(cube) / cube.across * cube.run,
            column: unit(cube) % cube.across,
        }
    }

    /// Writes a run of `values` to one `layer` of the tile.
    pub fn write(
        &self,
        tile: &mut Array<i32>,
        values: &Array<i32>,
        #[comptime] layer: usize,
        args: RasterArgs,
        #[comptime] run: usize,
    ) {
        let (row, column) = (self.top + self.row, self.left + self.column);
        if (column < args.columns) & (self.column < args.stride) {
            let first = (layer * args.rows + row) * args.columns + column;
            if row + run <= args.rows {
                #[unroll]
                for at in 0..run {
                    tile[first + at * args.columns] = values[at];
                }
            } else {
                #[unroll]
                for at in 0..run {
                    if row + at < args.rows {
                        tile[first + at * args.columns] = values[at];
                    }
                }
            }
        }
    }

    /// Makes each of a run of `values` missing if its own cell of the window is.
    pub fn keep_missing(
        &self,
        window: &Array<i32>,
        values: &mut Array<i32>,
        args: RasterArgs,
        #[comptime] run: usize,
    ) {
        let column = args.left + min(self.left + self.column, args.columns - 1);
        let first = (args.top + self.top + self.row) * args.width + column;
        let last = (args.top + args.rows - 1) * args.width + column;
        #[unroll]
        for at in 0..run {
            let own = window[min(first + at * args.width, last)];
            values[at] = select(nodata(args).holds(own), MISSING, values[at]);
        }
    }
}

/// Bits that sort as their floats do, with [`MISSING`] last. It is its own inverse.
#[cube]
pub fn key(bits: i32) -> i32 {
    bits ^ ((bits >> 31i32) & MISSING)
}

/// The cells that a cube reads, in shared memory.
#[derive(CubeType)]
pub struct Sheet {
    cells: SharedMemory<i32>,
    #[cube(comptime)]
    kernel: RasterKernel,
    /// Whether they are held as [`key`]s.
    #[cube(comptime)]
    keyed: bool,
}

#[cube]
impl Sheet {
    pub fn new(#[comptime] kernel: RasterKernel, #[comptime] keyed: bool) -> Sheet {
        Sheet { cells: SharedMemory::new(comptime!(kernel.sheet()[0] * kernel.sheet()[1])), kernel, keyed }
    }

    fn put(&mut self, at: usize, bits: i32) {
        self.cells[at] = if comptime!(self.keyed) { key(bits) } else { bits };
    }

    /// Loads what the cube's cells read, from the tap that is `down` and `across` in their windows.
    pub fn load(&mut self, window: &Array<i32>, place: Place, down: usize, across: usize, args: RasterArgs) {
        let (rows, pitch) = comptime!((self.kernel.sheet()[0], self.kernel.sheet()[1]));
        let (len, units) = comptime!((rows * pitch, self.kernel.cube.units()));
        let top = args.top + place.top + down - args.before_down;
        let left = args.left + place.left + across - args.before_across;
        let unit = unit(comptime!(self.kernel.cube));
        if Axis::down(args).holds(top, rows) & Axis::across(args).holds(left, pitch) {
            // A few reads are under way at once, however small the cube.
            let (turns, at_once) = comptime!((len.div_ceil(units), 10usize));
            let (start, gap) = (top * args.width + left, args.width - pitch);
            #[unroll]
            for batch in 0..comptime!(turns.div_ceil(at_once)) {
                let (first, count) = comptime!((batch * at_once, at_once.min(turns - batch * at_once)));
                let mut cells = Array::<i32>::new(count);
                #[unroll]
                for turn in 0..count {
                    let mut at = unit + comptime!((first + turn) * units);
                    if comptime!(first + turn + 1 == turns) {
                        at = min(at, comptime!(len - 1));
                    }
                    cells[turn] = window[start + at + at / pitch * gap];
                }
                #[unroll]
                for turn in 0..count {
                    let at = unit + comptime!((first + turn) * units);
                    if comptime!(first + turn + 1 < turns) || at < len {
                        self.put(at, nodata(args).cleaned(cells[turn]));
                    }
                }
            }
        } else {
            for at in range_stepped(unit, len, units) {
                let (row, column) =
                    (Axis::down(args).cell(top + at / pitch), Axis::across(args).cell(left + at % pitch));
                let mut bits = args.constant as i32;
                if (row != OUTSIDE) & (column != OUTSIDE) {
                    bits = nodata(args).cleaned(window[row * args.width + column]);
                }
                self.put(at, bits);
            }
        }
        sync_cube();
    }

    /// The place that is `down` and `across` from the first cell that the unit at `place` reads.
    pub fn start(&self, place: Place, down: usize, across: usize) -> usize {
        let (rows, pitch) = comptime!((self.kernel.sheet()[0], self.kernel.sheet()[1]));
        // As for the unit's number, the remainder only tells the range.
        ((place.row + down) * pitch + place.column + across) % comptime!((rows * pitch).next_power_of_two())
    }

    /// The cells of a block of `rows` × `columns` from that `start`, row by row.
    pub fn block(&self, start: usize, #[comptime] rows: usize, #[comptime] columns: usize) -> Array<i32> {
        let mut cells = Array::<i32>::new(comptime!(rows * columns));
        #[unroll]
        for at in 0..comptime!(rows * columns) {
            cells[at] = self.cells[start + comptime!(at / columns * self.kernel.sheet()[1] + at % columns)];
        }
        cells
    }
}

/// `len` copies of `value`.
#[cube]
pub fn filled<T: CubePrimitive>(value: T, #[comptime] len: usize) -> Array<T> {
    let mut values = Array::<T>::new(len);
    #[unroll]
    for at in 0..len {
        values[at] = value;
    }
    values
}
