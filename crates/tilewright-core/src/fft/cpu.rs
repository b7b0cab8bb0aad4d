//! The plan of an fft job on the host.

use super::{FftShape, Form, Sweep};
use crate::{Allocation, Limit, Result};

/// The points that one task is given, where the frames allow. They stay in a core's cache.
const TASK_POINTS: usize = 1 << 14;
/// The columns that it should take side by side, to use whole cache lines.
const TASK_COLUMNS: usize = 16;

/// How an fft job runs on the CPU. A task takes a few frames, and RustFFT transforms each.
#[derive(Clone, Debug, PartialEq)]
pub struct CpuFftPlan {
    /// The job.
    pub shape: FftShape,
    /// The number of signals.
    pub batch: usize,
    /// Its sweeps, each with the frames of a task.
    pub sweeps: Vec<(Sweep, usize)>,
    /// Tasks that run at once.
    pub threads: usize,
    /// The memory that it may use.
    pub budget: u64,
}

impl CpuFftPlan {
    /// Plans for `batch` signals on up to `threads` threads.
    pub fn new(shape: &FftShape, batch: usize, threads: usize, budget: u64) -> Result<Self> {
        shape.validate()?;
        shape.check_batch(batch)?;
        let frames = |sweep: &Sweep| batch * sweep.rows * sweep.framing.frames * sweep.columns;
        let task = |sweep: Sweep| match TASK_POINTS / sweep.length {
            most if sweep.down => (sweep, most.max(TASK_COLUMNS).min(sweep.columns)),
            most => (sweep, most.min(frames(&sweep)).max(1)),
        };
        let sweeps = shape.sweeps().into_iter().map(task).collect();
        let mut plan = Self { shape: *shape, batch, sweeps, threads: 1, budget };
        while plan.peak_bytes() > budget && plan.sweeps.iter().any(|&(_, frames)| frames > 1) {
            plan.sweeps.iter_mut().for_each(|(_, frames)| *frames = frames.div_ceil(2));
        }
        Limit::Memory.check("one frame on one thread", plan.peak_bytes(), budget)?;
        let tasks = plan.sweeps.iter().map(|(sweep, each)| frames(sweep).div_ceil(*each)).max().unwrap_or(0);
        let spare = (budget - plan.peak_bytes()) / plan.task_bytes();
        plan.threads = spare.saturating_add(1).min(threads.min(tasks) as u64).max(1) as usize;
        Ok(plan)
    }

    /// The signals that go through both sweeps together. An inverse real one is copied first.
    pub fn group(shape: &FftShape) -> usize {
        ((1 << 22) / shape.words()[0]).max(1)
    }

    fn task_bytes(&self) -> u64 {
        self.sweeps.iter().map(|(sweep, frames)| 8 * (frames * sweep.length + 1) as u64).max().unwrap_or(1)
    }

    /// Every allocation but the answer, and but RustFFT's own twiddles and scratch.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> + use<> {
        let (first, last) = (self.sweeps[0].0, self.sweeps[self.sweeps.len() - 1].0);
        let table = 8 * if first.weighted()[0] || first.is_twice() { first.length } else { 0 };
        let copied = if self.sweeps.len() > 1 && last.forms[0] == Form::Half {
            Self::group(&self.shape).min(self.batch)
        } else {
            0
        };
        let all = [
            Allocation { name: "the window or the filter's spectrum", bytes: table as u64, copies: 1 },
            Allocation {
                name: "the frames of a task",
                bytes: self.task_bytes(),
                copies: self.threads * self.batch.min(1),
            },
            Allocation {
                name: "spectra between the sweeps",
                bytes: 4 * (copied * self.shape.words()[0]) as u64,
                copies: 1,
            },
        ];
        all.into_iter().filter(|allocation| allocation.total_bytes() > 0)
    }

    /// The sum of those.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations())
    }
}
