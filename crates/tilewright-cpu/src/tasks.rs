//! Sharing tasks between a set number of threads.

use std::sync::{Mutex, PoisonError};
use tilewright_core::{Result, watch::Stage};

/// Runs `work` once on each of `threads` threads, which draw the `tasks` as they become free. Each is a
/// step of `stage`, and none is handed out once that is stopped. Returns what each thread made.
///
/// The calling thread is one of them, so that its watcher is heard.
pub fn share<T, R: Send>(
    tasks: impl Iterator<Item = T> + Send,
    threads: usize,
    stage: &Stage,
    work: impl Fn(&mut dyn Iterator<Item = T>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    // `None` once a thread has failed.
    let tasks = Mutex::new(Some(tasks));
    let tasks = || tasks.lock().unwrap_or_else(PoisonError::into_inner);
    let draw = || {
        let mut finished = 0;
        let mut drawn = std::iter::from_fn(|| {
            stage.advance(std::mem::replace(&mut finished, 1)).ok()?;
            tasks().as_mut()?.next()
        });
        Some(work(&mut drawn).inspect_err(|_| *tasks() = None))
    };
    let mut made = Vec::from_iter((0..threads).map(|_| None));
    if let Some((own, others)) = made.split_first_mut() {
        rayon::in_place_scope(|scope| {
            others.iter_mut().for_each(|made| scope.spawn(|_| *made = draw()));
            *own = draw();
        });
    }
    stage.check()?;
    made.into_iter().flatten().collect()
}
