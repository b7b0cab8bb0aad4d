//! Following a job from the thread that started it, and stopping it.
//!
//! ```
//! use std::ops::ControlFlow;
//! use tilewright_core::{Error, watch::{Stage, watched}};
//!
//! let job = || (0..4).try_fold(Stage::begin(4), |stage, _| stage.advance(1).map(|()| stage));
//! let stop_halfway = |done| if done < 0.5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
//! assert_eq!(watched(stop_halfway, job).err(), Some(Error::Interrupted));
//! ```

use crate::{Error, Result};
use std::{
    cell::Cell,
    mem::DropGuard,
    ops::{ControlFlow, Range},
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

struct Watch {
    watcher: Box<dyn FnMut(f64) -> ControlFlow<()>>,
    /// Whether a stage is under way. Those within it do not count.
    staged: bool,
    /// The share of the whole that the current pass stands for.
    part: Range<f64>,
    done: f64,
    stopped: bool,
}

impl Watch {
    /// The share of the whole that is done, when this much of the current pass is.
    fn at(&self, share: f64) -> f64 {
        (self.part.start + share * (self.part.end - self.part.start)).min(self.part.end)
    }
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

/// Runs `work`. Between their steps, the jobs that it starts on this thread tell `watcher`, on this
/// thread, what share of the work is done. It never falls. Once it breaks, they end in [`Error::Interrupted`].
///
/// It is called often, so it should be quick. A GPU is held meanwhile, so it must not call on one.
/// One of rayon's threads may take up another job while it waits, and that is then watched too.
pub fn watched<T>(watcher: impl FnMut(f64) -> ControlFlow<()> + 'static, work: impl FnOnce() -> T) -> T {
    under(
        Some(Watch { watcher: Box::new(watcher), staged: false, part: 0.0..1.0, done: 0.0, stopped: false }),
        work,
    )
}

/// Runs `work` out of the sight of this thread's watcher.
pub fn unwatched<T>(work: impl FnOnce() -> T) -> T {
    under(None, work)
}

fn under<T>(watch: Option<Watch>, work: impl FnOnce() -> T) -> T {
    let _restore = DropGuard::new(WATCH.replace(watch), |outer| WATCH.set(outer));
    work()
}

/// Runs `work` as this `part` of a job with several passes, such as `0.0..0.5` for the first of two.
pub fn within<T>(part: Range<f64>, work: impl FnOnce() -> T) -> T {
    let whole = with(|watch| {
        let part = watch.at(part.start)..watch.at(part.end);
        std::mem::replace(&mut watch.part, part)
    });
    let made = work();
    whole.and_then(|whole| with(|watch| watch.part = whole));
    made
}

/// Lends out this thread's watch, if it has one.
fn with<T>(visit: impl FnOnce(&mut Watch) -> T) -> Option<T> {
    let mut watch = WATCH.take()?;
    let seen = visit(&mut watch);
    WATCH.set(Some(watch));
    Some(seen)
}

/// Asks this thread's watcher whether to go on, and tells whether there is one. For backends.
pub fn poll() -> Result<bool> {
    let ask = |watch: &mut Watch| {
        watch.stopped = watch.stopped || (watch.watcher)(watch.done).is_break();
        watch.stopped
    };
    match with(ask) {
        Some(true) => Err(Error::Interrupted),
        stopped => Ok(stopped.is_some()),
    }
}

/// A pass of a job, which any number of threads work on. For backends.
pub struct Stage {
    /// Whether it is the one that the watcher hears of.
    outermost: bool,
    total: u64,
    done: AtomicU64,
    stopped: AtomicBool,
}

impl Stage {
    /// Begins a pass of `total` steps. The thread that calls this must take part in it, and end it.
    pub fn begin(total: u64) -> Self {
        let outermost = with(|watch| !std::mem::replace(&mut watch.staged, true)).unwrap_or(false);
        Self { outermost, total, done: AtomicU64::new(0), stopped: AtomicBool::new(false) }
    }

    /// Counts more `steps` as done, and fails if the job is to stop.
    pub fn advance(&self, steps: u64) -> Result<()> {
        let done = self.done.fetch_add(steps, Relaxed) + steps;
        if self.outermost {
            with(|watch| watch.done = watch.done.max(watch.at(done as f64 / self.total.max(1) as f64)));
        }
        self.check()
    }

    /// Fails if the job is to stop.
    pub fn check(&self) -> Result<()> {
        poll().inspect_err(|_| self.stopped.store(true, Relaxed))?;
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if self.outermost {
            with(|watch| watch.staged = false);
        }
    }
}
