//! Exact scores of a single row, which would fill one lane of a panel and waste the others.
//!
//! Here the lanes take items instead. Four values of each are loaded side by side and transposed
//! in registers, so that each lane still follows its own chain in order.

use super::score::{extend, prefetch};
use pulp::Simd;

/// Vectors of sums, enough to hide the latency of their chains.
const CHAINS: usize = 2;
const MAX_LANES: usize = 16;

/// Writes the score of `row` with item `i` of the row-major `items` to `scores[i × stride]`.
#[inline(always)]
pub fn score<S: Simd, const L2: bool>(
    simd: S,
    row: &[f32],
    items: &[f32],
    scores: &mut [f32],
    stride: usize,
) {
    let (dim, lanes) = (row.len(), S::F32_LANES);
    let (quads, rest) = row.as_chunks::<4>();
    let padded = |values: &[f32]| std::array::from_fn(|at| values.get(at).copied().unwrap_or(0.0));
    // The transposition leaves the items in an order of its own.
    let [order, ..] = transposed(simd, |item| [item as f32; 4]);
    let order: &[f32] = bytemuck::cast_slice(std::slice::from_ref(&order));

    for (strip, scores) in items.chunks(CHAINS * lanes * dim).zip(scores.chunks_mut(CHAINS * lanes * stride))
    {
        // A short strip repeats its last item.
        let item: [&[f32]; CHAINS * MAX_LANES] =
            std::array::from_fn(|item| &strip[(item * dim).min(strip.len() - dim)..][..dim]);
        let mut sums = [simd.splat_f32s(0.0); CHAINS];
        for (at, quad) in quads.iter().enumerate() {
            for line in (0..CHAINS * lanes * 4).step_by(16) {
                prefetch(strip.as_ptr().wrapping_add(strip.len() + at * CHAINS * lanes * 4 + line));
            }
            // SAFETY: each item is as long as the row, of which this quad is a part.
            let load = |index: usize| unsafe { *item[index].as_chunks().0.get_unchecked(at) };
            step::<S, L2>(simd, quad, load, &mut sums);
        }
        if !rest.is_empty() {
            step::<S, L2>(simd, &padded(rest), |index| padded(&item[index][dim - rest.len()..]), &mut sums);
        }
        for (lane, &sum) in bytemuck::cast_slice::<_, f32>(&sums).iter().enumerate() {
            scores[(lane - lane % lanes + order[lane % lanes] as usize) * stride] = sum;
        }
    }
}

#[inline(always)]
fn step<S: Simd, const L2: bool>(
    simd: S,
    row: &[f32; 4],
    load: impl Fn(usize) -> [f32; 4],
    sums: &mut [S::f32s; CHAINS],
) {
    for (chain, sum) in sums.iter_mut().enumerate() {
        let items = transposed(simd, |item| load(chain * S::F32_LANES + item));
        for (&value, items) in row.iter().zip(items) {
            *sum = extend::<S, L2>(simd, *sum, simd.splat_f32s(value), items);
        }
    }
}

/// From four values of each lane's item to a vector for each of the four.
#[inline(always)]
fn transposed<S: Simd>(simd: S, load: impl Fn(usize) -> [f32; 4]) -> [S::f32s; 4] {
    let mut vectors = [simd.splat_f32s(0.0); 4];
    for (item, quad) in bytemuck::cast_slice_mut::<_, [f32; 4]>(&mut vectors).iter_mut().enumerate() {
        *quad = load(item);
    }
    simd.deinterleave_shfl_f32s(vectors)
}
