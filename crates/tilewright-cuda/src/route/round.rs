//! Rounds items and rows for the filter, and measures what the rounding lost.
//!
//! A rounded copy holds, for each chunk, one 128-byte line for each vector. The eight pieces of a
//! line are permuted by its number, so that a straight copy into shared memory can be read from
//! there without bank conflicts.
//!
//! In bytes, an item is a whole number of quanta. A row is a whole number of two signed digits,
//! and takes two lines.

use super::margin::{Norms, margin, quantum_for, scale_for};
use cubecl::prelude::*;
use half::f16;
use tilewright_core::route::{Precision, RouteKernel};
use tilewright_kernels::route::{
    args::RoundArgs,
    score::{Four, bias_of},
};

/// The 16 bytes that one unit writes at a time.
type Piece = Vector<u32, Const<4>>;

const UNITS: usize = RouteKernel::ROUND_UNITS as usize;
const BYTE_ROWS: usize = Precision::BYTE_ROWS;

/// A row or item that `lanes` neighbouring units share. One that is padding has no vectors.
#[derive(CubeType)]
struct Line {
    start: usize,
    vectors: usize,
    #[cube(comptime)]
    lanes: usize,
}

/// How values are rounded.
#[derive(CubeType)]
struct Rounding {
    scale: f32,
    /// For bytes: the value of one, the most of them, and whether the line takes the high digit.
    quantum: f32,
    most: f32,
    high: bool,
    #[cube(comptime)]
    precision: Precision,
}

#[cube]
impl Rounding {
    /// The bits to store for a scaled value, and what they lose.
    fn apply(&self, value: f32) -> (u32, f32) {
        if comptime!(self.precision == Precision::Byte) {
            let quanta = f32::round(value / self.quantum).clamp(-self.most, self.most);
            let whole = i32::cast_from(quanta);
            (select(self.high, (whole + 128) >> 8, whole) as u32 & 255, fma(-quanta, self.quantum, value))
        } else {
            let short = f16::cast_from(value);
            (u32::cast_from(u16::reinterpret(short)), value - f32::cast_from(short))
        }
    }
}

#[cube]
impl Line {
    fn lane(&self) -> usize {
        UNIT_POS as usize % comptime!(self.lanes)
    }

    fn total(&self, part: f32) -> f32 {
        let mut sum = part;
        #[unroll]
        for level in 0..comptime!(self.lanes.ilog2()) {
            sum += plane_shuffle_xor(sum, comptime!(1u32 << level));
        }
        sum
    }

    /// The bits of its largest magnitude, where NaN is larger than any.
    fn largest(&self, source: &Array<Four>) -> u32 {
        let lanes = comptime!(self.lanes);
        let mut largest = 0u32;
        for vector in range_stepped(self.lane(), self.vectors, lanes) {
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
        rounding: &Rounding,
        out: &mut Array<Piece>,
        line: usize,
        lines: usize,
        chunks: usize,
    ) -> Norms {
        let per_piece = comptime!(rounding.precision.chunk() / 8);
        let mut whole = 0.0f32;
        let mut residual = 0.0f32;
        for piece in
            range_stepped(self.lane(), select(line < lines, 8 * chunks, 0usize), comptime!(self.lanes))
        {
            let mut words = Piece::new(0u32);
            #[unroll]
            for part in 0..comptime!(per_piece / 4) {
                let vector = piece * comptime!(per_piece / 4) + part;
                let mut values = Four::new(0.0f32);
                if vector < self.vectors {
                    values = source[self.start + vector];
                }
                #[unroll]
                for i in 0..4usize {
                    let value = values[i] * rounding.scale;
                    let (bits, lost) = rounding.apply(value);
                    let at = comptime!((4 * part + i) * 128 / per_piece);
                    words[comptime!(at / 32)] |= bits << comptime!(at as u32 % 32);
                    whole = fma(value, value, whole);
                    residual = fma(lost, lost, residual);
                }
            }
            out[(piece / 8 * lines + line) * 8 + ((piece ^ line) % 8)] = words;
        }
        Norms { whole: self.total(whole), residual: self.total(residual) }
    }

    /// The dot product of what it loses in rounding with what the item from `other` on loses.
    fn coupling(&self, source: &Array<Four>, rounding: &Rounding, other: usize) -> f32 {
        let mut sum = 0.0f32;
        for vector in range_stepped(self.lane(), self.vectors, comptime!(self.lanes)) {
            let (mine, theirs) = (source[self.start + vector], source[other + vector]);
            #[unroll]
            for i in 0..4usize {
                sum = fma(
                    rounding.apply(mine[i] * rounding.scale).1,
                    rounding.apply(theirs[i] * rounding.scale).1,
                    sum,
                );
            }
        }
        self.total(sum)
    }
}

#[cube]
fn line_number(#[comptime] lanes: usize) -> usize {
    CUBE_POS * comptime!(UNITS / lanes) + UNIT_POS as usize / lanes
}

/// Lines run through the first member of every block, then the second, and so on. `bounds`,
/// zeroed before, takes the bits of the largest squared norm, squared residual and offset.
#[cube]
pub fn round_items(
    items: &Array<Four>,
    rounded: &mut Array<Piece>,
    offsets: &mut Array<f32>,
    bounds: &mut Array<Atomic<u32>>,
    args: RoundArgs,
    #[comptime] precision: Precision,
    #[comptime] lanes: usize,
) {
    let (line, lines) = (line_number(lanes), args.block * args.padded);
    let exists = (line < lines) & (line % args.padded < args.count);
    let first = select(exists, line % args.padded * args.block, 0usize);
    let item = select(exists, first + line / args.padded, 0usize);
    let scale = scale_for(args.largest as u32);
    let rounding =
        Rounding { scale, quantum: quantum_for(args.largest as u32), most: 127.0f32, high: false, precision };
    let source = Line { start: item * args.vectors, vectors: select(exists, args.vectors, 0usize), lanes };
    let squares = source.round(items, &rounding, rounded, line, lines, args.chunks);

    let mut residual = squares.residual;
    if comptime!(precision == Precision::Byte) && args.block > 1 {
        // The margin takes a block's error to be √block times an item's, as if the residuals were
        // parallel. A row of their Gram matrix bounds it more tightly (Gershgorin).
        residual = 0.0;
        for member in 0..args.block {
            residual += f32::abs(source.coupling(items, &rounding, (first + member) * args.vectors));
        }
        residual /= f32::cast_from(args.block);
    }
    if (source.lane() == 0) & (line < lines) {
        // The nearest item has the largest x·d − ‖d‖²/2.
        let offset =
            select(args.l2 != 0, -0.5 * squares.whole / scale, bias_of(items, args.bias_at, item) * scale);
        if (args.l2 | args.bias_at) != 0 {
            offsets[line] = offset;
            bounds[2].fetch_max(u32::reinterpret(f32::abs(offset)));
        }
        bounds[0].fetch_max(u32::reinterpret(squares.whole));
        bounds[1].fetch_max(u32::reinterpret(residual));
    }
}

/// `margins` takes each row's scale, then its margin against the shard with these `bounds`.
/// The tally of flagged rows is reset here, which saves a launch.
#[cube]
#[allow(clippy::too_many_arguments, reason = "a kernel's arrays are its parameters")]
pub fn round_rows(
    rows: &Array<Four>,
    bounds: &Array<f32>,
    rounded: &mut Array<Piece>,
    margins: &mut Array<f32>,
    tally: &mut Array<u32>,
    args: RoundArgs,
    #[comptime] precision: Precision,
    #[comptime] lanes: usize,
) {
    if (CUBE_POS == 0) & (UNIT_POS == 0) {
        tally[0] = 0;
    }
    let line = line_number(lanes);
    let row = if comptime!(precision == Precision::Byte) { line % BYTE_ROWS } else { line };
    let source =
        Line { start: row * args.vectors, vectors: select(row < args.count, args.vectors, 0usize), lanes };
    let item = Norms { whole: f32::sqrt(bounds[0]), residual: f32::sqrt(bounds[1]) };
    let largest_offset = bounds[2];
    let scale = scale_for(source.largest(rows));
    let rounding = Rounding { scale, quantum: 1.0f32, most: 32_639.0f32, high: line < BYTE_ROWS, precision };
    let squares = source.round(rows, &rounding, rounded, line, args.padded, args.chunks);
    if (source.lane() == 0) & (line < args.padded) {
        let norms = Norms { whole: f32::sqrt(squares.whole), residual: f32::sqrt(squares.residual) };
        margins[2 * line] = scale;
        margins[2 * line + 1] = margin(norms, scale, item, largest_offset, &args);
    }
}
