//! Means and extremes, down the columns and then along the rows.
//!
//! With equal weights, folds of 1, 2, 4, … cells are each made from the one before, and a window is
//! those that its size has in binary. So the cost grows with the logarithm of the size, and unlike
//! a running sum's, a cell's bits do not depend on where its tile starts.

use super::{
    BLOCK,
    wide::{Wide, weighted},
    window::Window,
};
use pulp::Simd;
use tilewright_core::raster::Filter;

#[inline(always)]
fn join<S: Simd>(filter: &Filter, a: Wide<S>, b: Wide<S>) -> Wide<S> {
    match filter {
        Filter::Min(_) => a.min(b),
        Filter::Max(_) => a.max(b),
        _ => a + b,
    }
}

/// Sets each cell of `to` to the fold of as many cells of `from` as there are `weights`, `step` apart.
/// It spoils `from`, which must reach on for a block.
#[inline(always)]
fn pass<S: Simd>(simd: S, filter: &Filter, weights: &[f32], step: usize, from: &mut [f32], to: &mut [f32]) {
    if let Filter::Gaussian { .. } = filter {
        return weighted(simd, from, (0..).step_by(step).zip(weights.iter().copied()), to);
    }
    let (taps, lanes) = (weights.len(), S::F32_LANES);
    if let Filter::Mean(_) = filter {
        for cell in &mut from[..to.len() + (taps - 1) * step] {
            *cell *= weights[0];
        }
    }
    for level in 0..=taps.ilog2() {
        let (size, done) = (1 << level, taps % (1 << level));
        match (taps & size != 0, done) {
            (false, _) => {}
            (true, 0) => to.copy_from_slice(&from[..to.len()]),
            (true, _) => {
                for at in (0..to.len()).step_by(lanes) {
                    join(filter, Wide::load(simd, to, at), Wide::load(simd, from, at + done * step))
                        .store(to, at);
                }
            }
        }
        for at in (0..taps.checked_sub(2 * size).map_or(0, |rest| to.len() + rest * step)).step_by(lanes) {
            join(filter, Wide::load(simd, from, at), Wide::load(simd, from, at + size * step))
                .store(from, at);
        }
    }
}

/// Folds the `plane` in place, into `rows` rows of the same `pitch`.
#[inline(always)]
fn fold<S: Simd>(
    simd: S,
    filter: &Filter,
    weights: &[Vec<f32>; 2],
    [rows, pitch]: [usize; 2],
    plane: &mut [f32],
    between: &mut [f32],
) {
    let whole = |len: usize| len.next_multiple_of(S::F32_LANES);
    pass(simd, filter, &weights[0], pitch, plane, &mut between[..whole(rows * pitch)]);
    pass(simd, filter, &weights[1], 1, between, &mut plane[..whole(rows * pitch - weights[1].len() - BLOCK)]);
}

#[inline(always)]
pub fn tile<S: Simd>(
    simd: S,
    filter: &Filter,
    window: &Window<'_>,
    scratch: &mut [f32],
    rows: &mut [&mut [f32]],
) {
    let (weights, len, pitch) = ([filter.weights(0), filter.weights(1)], window.cells.len(), window.pitch);
    let (values, rest) = scratch.split_at_mut(len);
    let (shares, between) = rest.split_at_mut(len);
    let neutral = match filter {
        Filter::Min(_) => f32::INFINITY,
        Filter::Max(_) => f32::NEG_INFINITY,
        _ => 0.0,
    };
    for (value, cell) in values.iter_mut().zip(&*window.cells) {
        *value = if cell.is_nan() { neutral } else { *cell };
    }
    fold(simd, filter, &weights, [rows.len(), pitch], values, between);
    if neutral != 0.0 {
        return rows
            .iter_mut()
            .zip(values.chunks(pitch))
            .for_each(|(out, row)| out.copy_from_slice(&row[..out.len()]));
    }
    // With no gaps every cell has the same weight, so one row of them serves.
    let distinct = if window.gaps { rows.len() } else { 1 };
    for (share, cell) in shares.iter_mut().zip(&*window.cells).take((distinct + window.size[0]) * pitch) {
        *share = if cell.is_nan() { 0.0 } else { 1.0 };
    }
    fold(simd, filter, &weights, [distinct, pitch], shares, between);
    for (row, out) in rows.iter_mut().enumerate() {
        for ((out, value), share) in
            out.iter_mut().zip(&values[row * pitch..]).zip(&shares[row % distinct * pitch..])
        {
            *out = value / share;
        }
    }
}
