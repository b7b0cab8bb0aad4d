//! Sharing tasks between a set number of threads.

use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};

/// Gives each of `tasks` to `work` on one of `threads` threads, with that thread's own scratch.
pub fn share<T, S>(
    tasks: impl Iterator<Item = T> + Send,
    threads: usize,
    scratch: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, T) + Sync,
) {
    let tasks = Mutex::new(tasks);
    let next = || tasks.lock().unwrap_or_else(PoisonError::into_inner).next();
    (0..threads).into_par_iter().with_max_len(1).for_each(|_| {
        let mut scratch = scratch();
        std::iter::from_fn(next).for_each(|task| work(&mut scratch, task));
    });
}
