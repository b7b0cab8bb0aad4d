//! Rounds items and rows to f16, and measures what the rounding lost.
//!
//! The f16 copy holds, for each chunk of 64 values, one 128-byte line for each vector. The eight
//! pieces of a line are permuted by its number, so that a straight copy into shared memory can
//! be read from there without bank conflicts.

use super::{
    Eight,
    margin::{Norms, margin, scale_for},
};
use cubecl::prelude::*;
use half::f16;
use tilewright_core::route::RouteKernel;
use tilewright_kernels::route::{
    args::HalveArgs,
    score::{Four, bias_of},
};

const UNITS: usize = RouteKernel::HALVE_UNITS as usize;

/// A row or item that `lanes` neighbouring units share. One that is padding has no vectors.
#[derive(CubeType)]
struct Line {
    start: usize,
    vectors: usize,
    #[cube(comptime)]
    lanes: usize,
}

#[cube]
impl Line {
    /// The bits of its largest magnitude, where NaN is larger than any.
    fn largest(&self, source: &Array<Four>) -> u32 {
        let lanes = comptime!(self.lanes);
        let mut largest = 0u32;
        for vector in range_stepped(UNIT_POS as usize % lanes, self.vectors, lanes) {
            let values = source[self.start + vector];
            #[unroll]
            for i in 0..4usize {
                largest = max(largest, u32::reinterpret(values[i]) & 0x7fff_ffff);
            }
        }
        #[unroll]
        for level in 0..comptime!(lanes.ilog2()) {
            largest = max(largest, plane_shuffle_xor(largest, comptime!(1u32 << level)));
        }
        largest
    }

    /// Writes it, scaled and rounded, as line `line` of `lines`. Returns squared norms.
    fn round(
        &self,
        source: &Array<Four>,
        scale: f32,
        half: &mut Array<Eight>,
        line: usize,
        lines: usize,
        chunks: usize,
    ) -> Norms {
        let lanes = comptime!(self.lanes);
        let mut whole = 0.0f32;
        let mut residual = 0.0f32;
        for piece in range_stepped(UNIT_POS as usize % lanes, select(line < lines, 8 * chunks, 0usize), lanes)
        {
            let mut rounded = Eight::empty();
            #[unroll]
            for side in 0..2usize {
                let mut values = Four::new(0.0f32);
                if 2 * piece + side < self.vectors {
                    values = source[self.start + 2 * piece + side];
                }
                #[unroll]
                for i in 0..4usize {
                    let value = values[i] * scale;
                    let short = f16::cast_from(value);
                    let lost = value - f32::cast_from(short);
                    rounded[4 * side + i] = short;
                    whole = fma(value, value, whole);
                    residual = fma(lost, lost, residual);
                }
            }
            half[(piece / 8 * lines + line) * 8 + ((piece ^ line) % 8)] = rounded;
        }
        #[unroll]
        for level in 0..comptime!(lanes.ilog2()) {
            whole += plane_shuffle_xor(whole, comptime!(1u32 << level));
            residual += plane_shuffle_xor(residual, comptime!(1u32 << level));
        }
        Norms { whole, residual }
    }
}

#[cube]
fn line_number(#[comptime] lanes: usize) -> usize {
    CUBE_POS * comptime!(UNITS / lanes) + UNIT_POS as usize / lanes
}

/// Lines run through the first member of every block, then the second, and so on. `bounds`,
/// zeroed before, takes the bits of the largest squared norm, squared residual and offset.
#[cube]
pub fn halve_items(
    items: &Array<Four>,
    half: &mut Array<Eight>,
    offsets: &mut Array<f32>,
    bounds: &mut Array<Atomic<u32>>,
    args: HalveArgs,
    #[comptime] lanes: usize,
) {
    let (line, lines) = (line_number(lanes), args.block * args.padded);
    let exists = (line < lines) & (line % args.padded < args.count);
    let item = select(exists, line % args.padded * args.block + line / args.padded, 0usize);
    let scale = scale_for(args.largest as u32);
    let source = Line { start: item * args.vectors, vectors: select(exists, args.vectors, 0usize), lanes };
    let squares = source.round(items, scale, half, line, lines, args.chunks);
    if (UNIT_POS as usize).is_multiple_of(lanes) & (line < lines) {
        // The nearest item has the largest x·d − ‖d‖²/2.
        let offset =
            select(args.l2 != 0, -0.5 * squares.whole / scale, bias_of(items, args.bias_at, item) * scale);
        if (args.l2 | args.bias_at) != 0 {
            offsets[line] = offset;
            bounds[2].fetch_max(u32::reinterpret(f32::abs(offset)));
        }
        bounds[0].fetch_max(u32::reinterpret(squares.whole));
        bounds[1].fetch_max(u32::reinterpret(squares.residual));
    }
}

/// `margins` takes each row's scale, then its margin against the shard with these `bounds`.
/// The tally of flagged rows is reset here, which saves a launch.
#[cube]
pub fn halve_rows(
    rows: &Array<Four>,
    bounds: &Array<f32>,
    half: &mut Array<Eight>,
    margins: &mut Array<f32>,
    tally: &mut Array<u32>,
    args: HalveArgs,
    #[comptime] lanes: usize,
) {
    let row = line_number(lanes);
    if (CUBE_POS == 0) & (UNIT_POS == 0) {
        tally[0] = 0;
    }
    let source =
        Line { start: row * args.vectors, vectors: select(row < args.count, args.vectors, 0usize), lanes };
    let item = Norms { whole: f32::sqrt(bounds[0]), residual: f32::sqrt(bounds[1]) };
    let largest_offset = bounds[2];
    let scale = scale_for(source.largest(rows));
    let squares = source.round(rows, scale, half, row, args.padded, args.chunks);
    if (UNIT_POS as usize).is_multiple_of(lanes) & (row < args.padded) {
        let norms = Norms { whole: f32::sqrt(squares.whole), residual: f32::sqrt(squares.residual) };
        margins[2 * row] = scale;
        margins[2 * row + 1] = margin(norms, scale, item, largest_offset, &args);
    }
}
