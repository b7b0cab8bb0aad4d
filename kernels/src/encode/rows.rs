//! Reading rows: their scale, and their gathering for route.

use super::args::{PieceArgs, row_at};
use crate::{grid::unit_number, route::score::Four};
use cubecl::prelude::*;
use tilewright_core::encode::{GatherKernel, PLAIN_EXPONENTS, SHIFTS};

const MAGNITUDE: u32 = i32::MAX as u32;
/// The exponent bits of infinity and NaN.
pub const NOT_FINITE: u32 = 255;
const LEAST_PLAIN: u32 = PLAIN_EXPONENTS[0];
const MOST_PLAIN: u32 = PLAIN_EXPONENTS[1];
const SMALL_SHIFT: i32 = SHIFTS[0];
const LARGE_SHIFT: i32 = SHIFTS[1];

/// How the rows are bound: by fours if their width allows, or else by single values.
#[cube]
pub trait Packing: CubePrimitive {
    /// Four number `four` of a row, with zeros past its end.
    fn four(rows: &Array<Self>, row: usize, four: usize, width: usize) -> Four;
}

#[cube]
impl Packing for Four {
    fn four(rows: &Array<Four>, row: usize, four: usize, width: usize) -> Four {
        // With no branch, a unit's reads are all under way at once.
        select(four < width / 4, rows[row * (width / 4) + min(four, width / 4 - 1)], Four::new(0.0f32))
    }
}

#[cube]
impl Packing for f32 {
    fn four(rows: &Array<f32>, row: usize, four: usize, width: usize) -> Four {
        let mut values = Four::new(0.0f32);
        #[unroll]
        for i in 0..4usize {
            if 4 * four + i < width {
                values[i] = rows[row * width + 4 * four + i];
            }
        }
        values
    }
}

/// The bits of the largest magnitude among `values` and the one whose bits are `largest`.
#[cube]
pub fn larger(largest: u32, values: Four) -> u32 {
    let mut largest = largest;
    #[unroll]
    for i in 0..4usize {
        largest = largest.max(u32::reinterpret(values[i]) & MAGNITUDE);
    }
    largest
}

/// A row is scaled by 2^−shift, given the exponent bits of its largest value.
#[cube]
pub fn shift_of(exponent: u32) -> i32 {
    select(exponent < LEAST_PLAIN, SMALL_SHIFT, select(exponent > MOST_PLAIN, LARGE_SHIFT, 0i32))
}

#[cube]
pub fn scale_of(shift: i32) -> f32 {
    f32::reinterpret(((127 - shift) as u32) << 23)
}

/// Copies the rows of a piece side by side, a `team` of units for each. One that is not finite becomes zeros.
#[cube]
pub fn gather(
    rows: &Array<f32>,
    work: &Array<u32>,
    gathered: &mut Array<f32>,
    args: PieceArgs,
    #[comptime] kernel: GatherKernel,
) {
    let team = comptime!(kernel.team());
    let (place, member, slot) = (unit_number() / team, UNIT_POS as usize % team, UNIT_POS as usize / team);
    let from = row_at(&work.to_slice(), place.min(args.rows - 1), args) * args.width;
    let mut shared = SharedMemory::<u32>::new(comptime!(kernel.units as usize));
    let mut largest = 0u32;
    for turn in 0..args.width.div_ceil(4 * team) {
        #[unroll]
        for i in 0..4usize {
            let column = ((4 * turn + i) * team + member).min(args.width - 1);
            largest = max(largest, u32::reinterpret(rows[from + column]) & MAGNITUDE);
        }
    }
    shared[UNIT_POS as usize] = largest;
    sync_cube();
    #[unroll]
    for other in 0..team {
        largest = max(largest, shared[slot * team + other]);
    }
    let shift = select(args.shifted != 0, shift_of(largest >> 23), 0i32);
    for turn in 0..args.width.div_ceil(4 * team) {
        #[unroll]
        for i in 0..4usize {
            let column = (4 * turn + i) * team + member;
            if (column < args.width) & (place < args.rows) {
                // Even a product with 1 might flush a subnormal value.
                let value = select(shift == 0, rows[from + column], rows[from + column] * scale_of(shift));
                gathered[place * args.width + column] = select(largest >> 23 == NOT_FINITE, 0.0f32, value);
            }
        }
    }
}
