//! Exact scores of a single row, which would fill one lane of a panel and waste the others.
//!
//! Here the lanes take items instead. Four values of each are loaded side by side and transposed
//! in registers, so that each lane still follows its own chain in order.

use super::score::extend;
use pulp::Simd;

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
    let (dim, count) = (row.len(), items.len() / row.len());
    let (quads, rest) = row.as_chunks::<4>();
    let padded = |values: &[f32]| std::array::from_fn(|at| values.get(at).copied().unwrap_or(0.0));
    // The transposition leaves the lanes in an order of its own.
    let [order, ..] = transposed(simd, |lane| [lane as f32; 4]);
    let order: &[f32] = bytemuck::cast_slice(std::slice::from_ref(&order));

    // Each lane reads a run of consecutive items, which the processor's prefetcher can follow.
    let run = count.div_ceil(S::F32_LANES);
    for turn in 0..run {
        let index = |lane: usize| (lane * run + turn).min(count - 1);
        let item: [&[f32]; MAX_LANES] = std::array::from_fn(|lane| &items[index(lane) * dim..][..dim]);
        let mut sums = simd.splat_f32s(0.0);
        for (at, quad) in quads.iter().enumerate() {
            // SAFETY: each item is as long as the row, of which this quad is a part.
            let load = |lane: usize| unsafe { *item[lane].as_chunks().0.get_unchecked(at) };
            sums = step::<S, L2>(simd, sums, quad, load);
        }
        if !rest.is_empty() {
            sums = step::<S, L2>(simd, sums, &padded(rest), |lane| padded(&item[lane][dim - rest.len()..]));
        }
        for (&lane, &sum) in order.iter().zip(bytemuck::cast_slice(std::slice::from_ref(&sums))) {
            scores[index(lane as usize) * stride] = sum;
        }
    }
}

#[inline(always)]
fn step<S: Simd, const L2: bool>(
    simd: S,
    mut sums: S::f32s,
    row: &[f32; 4],
    load: impl Fn(usize) -> [f32; 4],
) -> S::f32s {
    for (&value, items) in row.iter().zip(transposed(simd, load)) {
        sums = extend::<S, L2>(simd, sums, simd.splat_f32s(value), items);
    }
    sums
}

/// From four values of each lane's item to a vector for each of the four.
#[inline(always)]
fn transposed<S: Simd>(simd: S, load: impl Fn(usize) -> [f32; 4]) -> [S::f32s; 4] {
    let mut vectors = [simd.splat_f32s(0.0); 4];
    for (lane, quad) in bytemuck::cast_slice_mut::<_, [f32; 4]>(&mut vectors).iter_mut().enumerate() {
        *quad = load(lane);
    }
    simd.deinterleave_shfl_f32s(vectors)
}
