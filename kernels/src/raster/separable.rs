//! Means and extremes, down the columns and then along the rows.
//!
//! A unit folds a run of cells in either direction, so each cell that it reads serves many. A mean
//! carries the sum of the weights that met a cell, and divides by it at the end.

use super::{
    args::{Axis, OUTSIDE, RasterArgs, nodata},
    sheet::{Place, filled, unit},
};
use crate::cells::{MISSING, real};
use cubecl::prelude::*;
use tilewright_core::raster::{Fold, RasterKernel, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pass {
    pub fold: Fold,
    pub stage: Stage,
    pub piece: usize,
    pub run: usize,
}

impl Pass {
    /// The cells that a run reads for one piece.
    fn reach(self) -> usize {
        self.run + self.piece - 1
    }
}

/// `sum` over a `weight` from 0 to 1. One correction makes it exact wherever f32 holds the answer,
/// in half the time of CUDA's own.
#[cube]
fn quotient(sum: f32, weight: f32) -> f32 {
    let root = max(weight, 1e-37f32).inverse_sqrt();
    let inverse = root * root;
    let rough = sum * inverse;
    select(
        u32::reinterpret(rough) << 1 < 0xFF00_0000u32,
        fma(fma(-rough, weight, sum), inverse, rough),
        rough,
    )
}

/// Cells in a line. Only a mean uses the weights.
#[derive(CubeType)]
struct Line {
    values: Array<f32>,
    weights: Array<f32>,
    /// The value that changes no fold.
    neutral: f32,
    #[cube(comptime)]
    pass: Pass,
}

#[cube]
impl Line {
    fn empty(args: RasterArgs, #[comptime] len: usize, #[comptime] pass: Pass) -> Line {
        let neutral = match comptime!(pass.fold) {
            Fold::Weighted | Fold::Mean => f32::new(0.0_f32),
            Fold::Min => real(args.infinity),
            Fold::Max => -real(args.infinity),
        };
        Line { values: filled::<f32>(neutral, len), weights: filled::<f32>(0.0f32, len), neutral, pass }
    }

    fn set(&mut self, #[comptime] at: usize, bits: i32, missing: bool, weight: f32) {
        let value = f32::reinterpret(bits);
        let weighted = if comptime!(self.pass.fold.is_mean()) { value * weight } else { value };
        self.values[at] = select(missing, self.neutral, weighted);
        self.weights[at] = select(missing, 0.0f32, weight);
    }

    /// Folds in one piece of the taps, of which `left` remain. Their weights start at `first`, or are all `plain`.
    fn take(&mut self, cells: &Line, table: &Array<f32>, first: usize, left: usize, plain: f32) {
        let pass = comptime!(self.pass);
        let mut weights = filled::<f32>(plain, pass.piece);
        if comptime!(pass.fold == Fold::Weighted) {
            #[unroll]
            for tap in 0..pass.piece {
                weights[tap] = table[first + min(left - 1, tap)];
            }
        }
        #[unroll]
        for tap in 0..pass.piece {
            if comptime!(tap == 0) || left > tap {
                #[unroll]
                for at in 0..pass.run {
                    let value = cells.values[comptime!(at + tap)];
                    if comptime!(pass.fold.is_mean()) {
                        self.values[at] = fma(value, weights[tap], self.values[at]);
                        self.weights[at] =
                            fma(cells.weights[comptime!(at + tap)], weights[tap], self.weights[at]);
                    } else if comptime!(pass.fold == Fold::Min) {
                        self.values[at] = min(value, self.values[at]);
                    } else {
                        self.values[at] = max(value, self.values[at]);
                    }
                }
            }
        }
    }

    fn result(&self, #[comptime] at: usize) -> f32 {
        if comptime!(self.pass.fold.is_mean()) {
            quotient(self.values[at], self.weights[at])
        } else {
            self.values[at]
        }
    }
}

/// The first pass, for a run of the tile's rows from `row`, in a `column` of the window.
#[cube]
fn fold_down(
    window: &Array<i32>,
    table: &Array<f32>,
    row: usize,
    column: usize,
    args: RasterArgs,
    #[comptime] pass: Pass,
) -> Line {
    let (axis, reach) = (Axis::down(args), comptime!(pass.reach()));
    let mut folded = Line::empty(args, pass.run, pass);
    for tap in range_stepped(0usize, args.taps_down, pass.piece) {
        let top = args.top + row + tap - args.before_down;
        let mut cells = Line::empty(args, reach, pass);
        if axis.holds(top, reach) & (column != OUTSIDE) {
            #[unroll]
            for at in 0..reach {
                let bits = window[(top + at) * args.width + column];
                cells.set(at, bits, nodata(args).holds(bits), 1.0f32);
            }
        } else {
            #[unroll]
            for at in 0..reach {
                let cell = axis.cell(top + at);
                let mut bits = args.constant as i32;
                if (cell != OUTSIDE) & (column != OUTSIDE) {
                    bits = nodata(args).cleaned(window[cell * args.width + column]);
                }
                cells.set(at, bits, bits == MISSING, 1.0f32);
            }
        }
        folded.take(&cells, table, tap, args.taps_down - tap, real(args.weight_down));
    }
    folded
}

/// Both passes. The cube's columns include the halo, and between the passes the units turn sideways.
#[cube]
fn both(
    window: &Array<i32>,
    table: &Array<f32>,
    tile: &mut Array<i32>,
    args: RasterArgs,
    #[comptime] kernel: RasterKernel,
    #[comptime] pass: Pass,
) {
    let (mean, pitch) = comptime!((pass.fold.is_mean(), kernel.sheet()[1]));
    let plane = comptime!(kernel.sheet()[0] * pitch);
    let mut shared = SharedMemory::<f32>::new(comptime!(if mean { 2 * plane } else { plane }));
    let place = Place::of_unit(args, kernel.cube);
    let column = Axis::across(args).cell(args.left + place.left + place.column - args.before_across);
    let (own, down) = (
        place.row * pitch + place.column,
        fold_down(window, table, place.top + place.row, column, args, pass),
    );
    #[unroll]
    for at in 0..pass.run {
        shared[own + comptime!(at * pitch)] = down.values[at];
        if mean {
            shared[own + comptime!(plane + at * pitch)] = down.weights[at];
        }
    }
    sync_cube();

    let rows = comptime!(kernel.cube.rows());
    let (row, left) = (unit(kernel.cube) % rows, unit(kernel.cube) / rows * pass.run);
    let mut across = Line::empty(args, pass.run, pass);
    for tap in range_stepped(0usize, select(left < args.stride, args.taps_across, 0usize), pass.piece) {
        let mut cells = Line::empty(args, comptime!(pass.reach()), pass);
        let start = row * pitch + left + min(tap, pitch);
        #[unroll]
        for at in 0..comptime!(pass.reach()) {
            cells.values[at] = shared[start + at];
            if mean {
                cells.weights[at] = shared[start + comptime!(plane + at)];
            }
        }
        across.take(&cells, table, args.taps_down + tap, args.taps_across - tap, real(args.weight_across));
    }
    sync_cube();
    if left < args.stride {
        #[unroll]
        for at in 0..pass.run {
            shared[row * pitch + left + at] = across.result(at);
        }
    }
    sync_cube();

    let mut values = Array::<i32>::new(pass.run);
    #[unroll]
    for at in 0..pass.run {
        values[at] = i32::reinterpret(shared[own + comptime!(at * pitch)]);
    }
    place.keep_missing(window, &mut values, args, pass.run);
    place.write(tile, &values, 0usize, args, pass.run);
}

/// The first pass alone. Each column of the window becomes a row of scratch, and then one of weights.
#[cube]
fn first(
    window: &Array<i32>,
    table: &mut Array<f32>,
    place: Place,
    args: RasterArgs,
    #[comptime] pass: Pass,
) {
    let (row, column) = (place.top + place.row, place.left + place.column);
    if column < args.width {
        let down = fold_down(window, table, row, column, args, pass);
        let start = args.scratch + 2 * column * args.rows + row;
        #[unroll]
        for at in 0..pass.run {
            if row + at < args.rows {
                table[start + at] = down.values[at];
                if comptime!(pass.fold.is_mean()) {
                    table[start + args.rows + at] = down.weights[at];
                }
            }
        }
    }
}

/// The second pass, from that scratch. The cube lies across the tile's rows.
#[cube]
fn second(
    window: &Array<i32>,
    table: &Array<f32>,
    tile: &mut Array<i32>,
    place: Place,
    args: RasterArgs,
    #[comptime] pass: Pass,
) {
    let (left, row) = (place.top + place.row, place.left + place.column);
    if row < args.rows {
        let mut across = Line::empty(args, pass.run, pass);
        for tap in range_stepped(0usize, args.taps_across, pass.piece) {
            let mut cells = Line::empty(args, comptime!(pass.reach()), pass);
            #[unroll]
            for at in 0..comptime!(pass.reach()) {
                let column = Axis::across(args).cell(args.left + left + tap + at - args.before_across);
                if column == OUTSIDE {
                    cells.set(
                        at,
                        args.constant as i32,
                        args.constant as i32 == MISSING,
                        real(args.column_weight),
                    );
                } else {
                    cells.values[at] = table[args.scratch + 2 * column * args.rows + row];
                    if comptime!(pass.fold.is_mean()) {
                        cells.weights[at] = table[args.scratch + (2 * column + 1) * args.rows + row];
                    }
                }
            }
            across.take(
                &cells,
                table,
                args.taps_down + tap,
                args.taps_across - tap,
                real(args.weight_across),
            );
        }
        #[unroll]
        for at in 0..pass.run {
            if left + at < args.columns {
                let missing =
                    nodata(args).holds(window[(args.top + row) * args.width + args.left + left + at]);
                tile[row * args.columns + left + at] =
                    select(missing, MISSING, i32::reinterpret(across.result(at)));
            }
        }
    }
}

/// A weighted mean's `table` opens with the weights down a column, then those along a row.
#[cube]
pub fn separable(
    window: &Array<i32>,
    table: &mut Array<f32>,
    tile: &mut Array<i32>,
    args: RasterArgs,
    #[comptime] kernel: RasterKernel,
    #[comptime] pass: Pass,
) {
    match comptime!(pass.stage) {
        Stage::Both => both(window, table, tile, args, kernel, pass),
        Stage::Down => first(window, table, Place::of_unit(args, kernel.cube), args, pass),
        Stage::Across => second(window, table, tile, Place::of_unit(args, kernel.cube), args, pass),
    }
}
