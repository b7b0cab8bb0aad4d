//! Seeded inputs.

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;

/// `len` standard normal values.
pub fn normal(len: usize, seed: u64) -> Vec<f32> {
    let mut values = vec![0.0; len];
    values.par_chunks_mut(1 << 16).enumerate().for_each(|(chunk, values)| {
        let mut rng = SmallRng::seed_from_u64(seed << 32 | chunk as u64);
        values.fill_with(|| rng.sample(StandardNormal));
    });
    values
}

/// `len` whole numbers from −`most` to `most`. Their dot products are exact in f32, and tie often.
pub fn integers(len: usize, most: i32, seed: u64) -> Vec<f32> {
    let mut rng = SmallRng::seed_from_u64(seed);
    (0..len).map(|_| rng.random_range(-most..=most) as f32).collect()
}

/// A row-major matrix from a function of the row and the column.
pub fn matrix(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f32) -> Vec<f32> {
    (0..rows * columns).map(|at| value(at / columns, at % columns)).collect()
}
