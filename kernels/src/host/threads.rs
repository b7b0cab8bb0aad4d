//! Threads for host work that is done while a GPU is held.

use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::LazyLock;

/// Runs `work`, which may use rayon, on threads that do nothing else.
///
/// The caller holds the GPU's lock, and the program's own rayon threads may all be waiting for
/// it. So this work has threads of its own, and a rayon thread never waits for them itself: it
/// would take up another task meanwhile, which might want the lock too.
pub fn aside<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static THREADS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        ThreadPoolBuilder::new().num_threads(cores.min(16)).build().ok()
    });
    let Some(threads) = THREADS.as_ref() else { return work() };
    if rayon::current_thread_index().is_none() {
        return threads.install(work);
    }
    let done = std::thread::scope(|scope| scope.spawn(|| threads.install(work)).join());
    done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
