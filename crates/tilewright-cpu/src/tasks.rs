//! Sharing tasks between a set number of threads.

use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};

/// Runs `work` once on each of `threads` threads, which draw the `tasks` as they become free.
/// Returns what each made.
pub fn share<T, R: Send>(
    tasks: impl Iterator<Item = T> + Send,
    threads: usize,
    work: impl Fn(&mut dyn Iterator<Item = T>) -> R + Sync,
) -> Vec<R> {
    let tasks = Mutex::new(tasks);
    let next = || tasks.lock().unwrap_or_else(PoisonError::into_inner).next();
    (0..threads).into_par_iter().with_max_len(1).map(|_| work(&mut std::iter::from_fn(next))).collect()
}
