//! RustFFT's transform of a complex length: its planner's own, but for two kinds where another is faster.

use rustfft::{Fft, FftPlanner, FftPlannerSse, algorithm::BluesteinsAlgorithm};
use std::sync::Arc;

/// What is left of `n` without the factors that RustFFT takes in wide vectors.
fn rough_part(mut n: usize) -> usize {
    for factor in [2, 3, 5, 7, 11] {
        while n > 1 && n.is_multiple_of(factor) {
            n /= factor;
        }
    }
    n
}

/// Whether Rader's algorithm would rest on a long scalar butterfly, as for 47 and 59. That takes 10 to 14 ns
/// a point with AVX2, and Bluestein's 5 to 8 while the line stays in the cache.
fn has_slow_prime(length: usize) -> bool {
    let rough = rough_part(length);
    length <= 8192
        && [23, 29, 31].contains(&rough_part(rough - 1))
        && (13..rough).all(|n| !rough.is_multiple_of(n))
}

pub fn forward(length: usize) -> Arc<dyn Fft<f32>> {
    // SSE has a butterfly for each of these, and AVX has none.
    if let (10 | 15, Ok(mut planner)) = (length, FftPlannerSse::new()) {
        return planner.plan_fft_forward(length);
    }
    let mut planner = FftPlanner::new();
    if !has_slow_prime(length) {
        return planner.plan_fft_forward(length);
    }
    let padded = [1, 3, 9].map(|odd| odd * (2 * length).div_ceil(odd).next_power_of_two());
    Arc::new(BluesteinsAlgorithm::new(
        length,
        planner.plan_fft_forward(padded.into_iter().fold(usize::MAX, usize::min)),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use tilewright_core::fft::Complex32;

    #[test]
    fn a_line_has_the_same_bits_alone_and_in_a_batch() {
        assert_eq!([47, 1239, 53, 47 * 13, 1].map(has_slow_prime), [true, true, false, false, false]);
        for length in [10, 15, 47, 1239] {
            let mut batch = Vec::from_iter((0..3 * length).map(|at| Complex32::cis((at * at) as f32)));
            let (mut alone, fft) = (batch.clone(), forward(length));
            fft.process(&mut batch);
            alone.chunks_mut(length).for_each(|line| fft.process(line));
            assert_eq!(batch, alone);
        }
    }
}
