//! The scalars of the raster kernels, and what lies beyond a window's edge.

use crate::{cells::Nodata, define::scalars};
use cubecl::prelude::*;

scalars! {
    /// One launch. Places wrap round at 2^32, so those before the window are past its end too.
    RasterArgs {
        /// The tile.
        rows,
        columns,
        /// The grid of cubes, before it is folded.
        cubes_down,
        cubes_across,
        /// The columns that each cube writes.
        stride,
        /// The window.
        height,
        width,
        /// The place in it of the tile's first cell.
        top,
        left,
        /// The cells that one cell reads, and how many of them come before it.
        taps_down,
        taps_across,
        before_down,
        before_across,
        /// The folding of each axis, as in [`Axis`].
        period_down,
        sum_down,
        bias_down,
        period_across,
        sum_across,
        bias_across,
        nearest,
        /// The bits of a constant edge, and the sum of the weights down a column.
        constant,
        column_weight,
        /// The weight of each tap of a plain mean.
        weight_down,
        weight_across,
        /// Where the scratch starts in the table.
        scratch,
        /// The bits of infinity, which WGSL does not allow as a constant, and of 1 and −1.
        infinity,
        one,
        minus_one,
        factor,
        first,
        span,
        /// The terrain's [`Light`](tilewright_core::raster::Light).
        eastward,
        northward,
        z_factor,
        east,
        north,
        up,
        level,
        /// Its [`polar`](tilewright_core::raster::Spacing::polar) distances, and the grid's rows
        /// before the tile's first and after it.
        polar_first,
        polar_last,
        polar_step,
        rows_before,
        rows_after,
    }
}

/// No cell: the edge is a constant.
pub const OUTSIDE: usize = u32::MAX as usize;

/// One axis of the window.
#[derive(CubeType, Clone, Copy)]
pub struct Axis {
    pub len: usize,
    /// The period with which it repeats, or 0, and the sum of two places that hold the same cell.
    pub period: usize,
    pub sum: usize,
    /// A multiple of the period that is longer than any halo.
    pub bias: usize,
    /// If it does not repeat, whether its end cells do.
    pub nearest: usize,
}

#[cube]
impl Axis {
    pub fn down(args: RasterArgs) -> Axis {
        Axis {
            len: args.height,
            period: args.period_down,
            sum: args.sum_down,
            bias: args.bias_down,
            nearest: args.nearest,
        }
    }

    pub fn across(args: RasterArgs) -> Axis {
        Axis {
            len: args.width,
            period: args.period_across,
            sum: args.sum_across,
            bias: args.bias_across,
            nearest: args.nearest,
        }
    }

    /// Whether it holds `count` cells from `first` on.
    pub fn holds(&self, first: usize, #[comptime] count: usize) -> bool {
        (first < self.len) & (first + count <= self.len)
    }

    /// The cell at this place, or [`OUTSIDE`].
    pub fn cell(&self, at: usize) -> usize {
        let mut cell = at;
        if at >= self.len {
            if self.period != 0 {
                let place = (at + self.bias) % self.period;
                cell = select(place < self.len, place, self.sum - place);
            } else {
                cell = select(self.nearest == 0, OUTSIDE, select(at >> 31 == 0, self.len - 1, 0usize));
            }
        }
        cell
    }
}

#[cube]
pub fn nodata(args: RasterArgs) -> Nodata {
    Nodata { factor: args.factor, first: args.first, span: args.span }
}
