//! How far an approximate score can lie from the plain scan's. docs/route.md derives each term.
//!
//! Rows and items are scaled by powers of two into the range of f16, and everything here is in
//! those scaled units.

use super::ABSENT;
use cubecl::prelude::*;
use tilewright_kernels::route::args::{RescoreArgs, RoundArgs};

/// The unit roundoff of f32.
const U: f32 = f32::EPSILON / 2.0;
/// The margin of a row that only the plain scan can judge.
pub const UNUSABLE: f32 = -1.0;

/// The power of two, within 2^±60, that brings the magnitude with these bits to 2^14 or more.
#[cube]
pub fn scale_for(largest: u32) -> f32 {
    let exponent = (268i32 - (largest >> 23) as i32).clamp(67i32, 187i32) as u32;
    f32::reinterpret(select(largest == 0, 127u32, exponent) << 23)
}

/// The scaled value of one in a copy of the items in bytes.
#[cube]
pub fn quantum_for(largest: u32) -> f32 {
    f32::reinterpret(largest) * scale_for(largest) / 127.0
}

/// The norm of a scaled vector, and that of what its rounding lost.
#[derive(CubeType)]
pub struct Norms {
    pub whole: f32,
    pub residual: f32,
}

/// Twice the bound on a row's error against any item of the shard, or [`UNUSABLE`].
#[cube]
pub fn margin(row: Norms, row_scale: f32, item: Norms, largest_offset: f32, args: &RoundArgs) -> f32 {
    let item_scale = scale_for(args.largest as u32);
    let n = f32::cast_from((4 * args.vectors).div_ceil(16usize) * 16);
    // Covers f16 subnormals even if they were flushed, and squares that underflowed in the norms.
    let slack = f32::sqrt(n) / 16384.0;
    let (x, x_error) = (row.whole + slack, row.residual + slack);
    let (d, d_error) = (item.whole + slack, item.residual + slack);
    let offset = largest_offset * row_scale;
    let rounded_product = (x + x_error) * (d + d_error);
    let largest = rounded_product + offset;

    let rounding = x_error * d + (x + x_error) * d_error;
    let tensor_sum = 2.0 * n * U * rounded_product + U * largest;
    let mut scan = (n + 1.0) * U * x * d + U * offset;
    let underflow = n * f32::MIN_POSITIVE * row_scale * item_scale;
    // The scan marks a row invalid if any score overflows, so the filter must be far from that.
    let mut in_range = largest / row_scale / item_scale < 1e36;
    if args.l2 != 0 {
        let ratio = item_scale / row_scale;
        scan = 0.5 * (n + 3.0) * U * (x * x * ratio + 2.0 * x * d + d * d / ratio) + (n + 2.0) * U * offset;
        in_range = x / row_scale + d / item_scale < 1e18;
    }
    // The last factor covers the rounding of the norms and of this formula.
    let error = (rounding + tensor_sum + scan + underflow) * f32::sqrt(f32::cast_from(args.block)) * 1.02;
    select(in_range & (largest < 1e15) & (error < 1e30), 2.0 * error, UNUSABLE)
}

/// The lowest value that a winner can have kept, given the `kept`-th best of those kept.
#[cube]
pub fn threshold(kth: f32, margin: f32, args: &RescoreArgs) -> f32 {
    // Twice the relative change from writing a cell's number into a value's low bits.
    let stamp = f32::cast_from(args.cell_mask + 1) * 4.0 * U;
    let mut lowest = kth - stamp * f32::abs(kth) - margin;
    lowest -= stamp * f32::abs(lowest);
    if args.norms != 0 {
        // Values are sums of squares, rounded here and in the scan.
        let shrink = 1.0 - stamp - f32::cast_from(args.block + 4) * 4.0 * U;
        let norm = f32::sqrt(max(kth, 0.0)) * shrink - margin;
        lowest = select(norm > 0.0, norm * norm * shrink, -1.0);
    }
    max(lowest, ABSENT / 2.0)
}
