//! Sharing tasks between a set number of threads.

use std::{
    mem::DropGuard,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock},
};
use tilewright_core::{
    Result,
    watch::{Stage, unwatched},
};

type Help<'a> = &'a (dyn Fn() + Sync);

/// Runs `work` here, and on up to `helpers` of rayon's threads if they come free before it ends here. A scope
/// would wait for them to start, and so for whatever other jobs they are busy with.
fn with_helpers(helpers: usize, work: Help<'_>) {
    // SAFETY: it is only called under the gate's lock, and the gate is closed before this returns or unwinds.
    let lasting = unsafe { std::mem::transmute::<Help<'_>, Help<'static>>(work) };
    // Closing it waits for the helpers that are inside.
    let gate = DropGuard::new(Arc::new(RwLock::new(Some(lasting))), |gate| {
        *gate.write().unwrap_or_else(PoisonError::into_inner) = None;
    });
    for _ in 0..helpers {
        let gate = Arc::clone(&gate);
        // The thread may be waiting within another job, whose watcher has no say in this one.
        rayon::spawn(move || drop(gate.try_read().map(|work| work.map(unwatched))));
    }
    work();
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` once on each of up to `threads` threads, which draw the `tasks` as they become free. Each is a
/// step of `stage`, and none is handed out once that is stopped. Returns what each thread made.
///
/// The calling thread is one of them, so that its watcher is heard.
pub fn share<T, R: Send>(
    tasks: impl Iterator<Item = T> + Send,
    threads: usize,
    stage: &Stage,
    work: impl Fn(&mut dyn Iterator<Item = T>) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    // The tasks are `None` once a thread has failed.
    let (tasks, made) = (Mutex::new(Some(tasks)), Mutex::new(Vec::new()));
    with_helpers(threads.saturating_sub(1), &|| {
        let mut finished = 0;
        let mut drawn = std::iter::from_fn(|| {
            stage.advance(std::mem::replace(&mut finished, 1)).ok()?;
            lock(&tasks).as_mut()?.next()
        });
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut drawn)));
        if !matches!(outcome, Ok(Ok(_))) {
            *lock(&tasks) = None;
        }
        lock(&made).push(outcome);
    });
    let made =
        lock(&made).drain(..).collect::<Result<Vec<_>, _>>().unwrap_or_else(|panic| resume_unwind(panic));
    stage.check()?;
    made.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    fn sum(threads: usize) -> u32 {
        share(1..=100, threads, &Stage::begin(100), |tasks| Ok(tasks.sum::<u32>())).unwrap().into_iter().sum()
    }

    #[test]
    fn a_job_does_not_wait_for_threads_that_are_busy_elsewhere() {
        let all = Arc::new(Barrier::new(rayon::current_num_threads() + 1));
        let own = all.clone();
        rayon::spawn_broadcast(move |_| _ = (own.wait(), own.wait()));
        all.wait();
        assert_eq!(sum(4), 5050);
        all.wait();
    }

    #[test]
    fn a_panic_on_any_thread_reaches_the_caller() {
        let fail = |task: u32| assert_ne!(task, 77);
        let job = || share(1..=100, 4, &Stage::begin(100), |tasks| Ok(tasks.map(fail).count()));
        assert!(catch_unwind(job).is_err());
        assert_eq!(sum(4), 5050);
    }
}
