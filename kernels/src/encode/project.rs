//! The passes over a row: its products with the decoder, and its exact distance from a point.
//!
//! The sums of a row are its products with each row of the decoder, its squared norm, and the
//! exponent bits of its largest value.

use super::{
    args::PieceArgs,
    rows::{Packing, larger},
};
use crate::route::score::Four;
use cubecl::prelude::*;
use tilewright_core::encode::{Output, SolveKernel};

/// The sums of each of the `lanes` rows in `numbers`, times `scale`, over every `lanes`-th four
/// of values from `first`. Each value of the decoder that is read serves them all.
#[cube]
#[allow(clippy::too_many_arguments)]
pub fn partial_sums<F: Float, P: Packing>(
    decoder: &Slice<Four>,
    rows: &Array<P>,
    numbers: &Array<usize>,
    first: usize,
    scale: F,
    args: PieceArgs,
    #[comptime] basis: usize,
    #[comptime] lanes: usize,
) -> Array<F> {
    let (each, depth) = comptime!((basis + 2, SolveKernel::depth(lanes)));
    let mut sums = Array::<F>::new(comptime!(lanes * each));
    let mut largest = Array::<u32>::new(lanes);
    #[unroll]
    for row in 0..lanes {
        largest[row] = 0;
        #[unroll]
        for sum in 0..each {
            sums[comptime!(row * each + sum)] = F::new(0.0_f32);
        }
    }
    for turn in 0..args.pitch_fours / comptime!(depth * lanes) {
        let start = turn * comptime!(depth * lanes) + first;
        let mut values = Array::<Four>::new(comptime!(depth * lanes));
        #[unroll]
        for at in 0..comptime!(depth * lanes) {
            values[at] = P::four(
                rows,
                numbers[comptime!(at / depth)],
                start + comptime!(at % depth * lanes),
                args.width,
            );
            largest[comptime!(at / depth)] = larger(largest[comptime!(at / depth)], values[at]);
        }
        #[unroll]
        for part in 0..depth {
            #[unroll]
            for sum in 0..comptime!(basis + 1) {
                let mut other = Four::new(0.0f32);
                if comptime!(sum < basis) {
                    other = decoder[sum * args.pitch_fours + start + comptime!(part * lanes)];
                }
                #[unroll]
                for row in 0..lanes {
                    let (own, at) = (values[comptime!(depth * row + part)], comptime!(row * each + sum));
                    #[unroll]
                    for i in 0..4usize {
                        let value = F::cast_from(own[i]) * scale;
                        let factor = if comptime!(sum < basis) { F::cast_from(other[i]) } else { value };
                        sums[at] = fma(value, factor, sums[at]);
                    }
                }
            }
        }
    }
    #[unroll]
    for row in 0..lanes {
        sums[comptime!(row * each + basis + 1)] = F::cast_from(largest[row] >> 23);
    }
    sums
}

/// Joins the lanes' partial sums, and gives each lane those of one row. The whole cube takes part.
#[cube]
pub fn exchange<F: Float>(
    partial: &Array<F>,
    shared: &mut SharedMemory<F>,
    #[comptime] basis: usize,
    #[comptime] kernel: SolveKernel,
) -> Array<F> {
    let (lanes, each) = comptime!((kernel.lanes, basis + 2));
    let (line, at_once) = comptime!((kernel.units as usize + 1, SolveKernel::EXCHANGED));
    let (unit, lane) = (UNIT_POS as usize, UNIT_POS as usize % lanes);
    let mut sums = Array::<F>::new(each);
    #[unroll]
    for turn in 0..comptime!(each.div_ceil(at_once)) {
        let (start, end) = comptime!((turn * at_once, each.min((turn + 1) * at_once)));
        sync_cube();
        #[unroll]
        for sum in start..end {
            #[unroll]
            for row in 0..lanes {
                shared[comptime!(((sum - start) * lanes + row) * line) + unit] =
                    partial[comptime!(row * each + sum)];
            }
        }
        sync_cube();
        #[unroll]
        for sum in start..end {
            let at = (comptime!((sum - start) * lanes) + lane) * line + unit - lane;
            let mut total = shared[at];
            #[unroll]
            for other in 1..lanes {
                total = if comptime!(sum + 1 < each) {
                    total + shared[at + other]
                } else {
                    total.max(shared[at + other])
                };
            }
            sums[sum] = total;
        }
    }
    sums
}

/// The distance that the solver's `outputs` describe, from the differences themselves.
#[cube]
pub fn distance<F: Float, P: Packing>(
    decoder: &Slice<Four>,
    rows: &Array<P>,
    row: usize,
    scale: F,
    outputs: &Array<F>,
    args: PieceArgs,
    #[comptime] basis: usize,
) -> F {
    let mut squares = F::new(0.0_f32);
    for turn in 0..args.pitch_fours / 2 {
        #[unroll]
        for half in 0..2usize {
            let values = Vector::<F, Const<4>>::cast_from(P::four(rows, row, 2 * turn + half, args.width));
            // The bound changes nothing, but keeps a compiler from multiplying the scales first.
            let shifted = (values * Vector::new(scale)).min(Vector::new(F::new(f32::MAX)));
            let mut rest = shifted * Vector::new(outputs[comptime!(Output::Scale as usize)]);
            #[unroll]
            for at in 0..basis {
                let weight = Vector::new(outputs[comptime!(Output::Weights as usize + at)]);
                rest -= weight * Vector::cast_from(decoder[at * args.pitch_fours + 2 * turn + half]);
            }
            #[unroll]
            for i in 0..4usize {
                squares = fma(rest[i], rest[i], squares);
            }
        }
    }
    squares.sqrt() * outputs[comptime!(Output::Unit as usize)]
}
