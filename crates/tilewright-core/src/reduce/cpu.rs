//! The plan of a reduction on the host.

use super::{Bins, Reduction, Stats};
use crate::{Allocation, Limit, Result, fit::Split};

/// Cells that one task is given, where the lines allow.
const TASK_CELLS: usize = 1 << 18;
/// The most parts that a line is cut into.
const MAX_PARTS: usize = 256;
/// The most results that wait to be joined, and the most cells between two looks at the watcher.
const ROUND_BYTES: u64 = 4 << 20;
const ROUND_CELLS: usize = 1 << 26;

/// How a reduction runs on the CPU. A task takes one part of a few lines.
#[derive(Clone, Debug, PartialEq)]
pub struct CpuReducePlan {
    /// The job.
    pub job: Reduction,
    /// The number of bins, if it is a histogram.
    pub bins: Option<usize>,
    /// The memory that it may use.
    pub budget: u64,
    /// Tasks that run at once.
    pub threads: usize,
    /// The lines, cut into groups.
    pub groups: Split,
    /// The places along a line, cut into parts. They do not depend on the threads, so neither do the sums.
    pub parts: Split,
    /// The parts of a group that are handed out before their results are joined.
    pub round: usize,
}

impl CpuReducePlan {
    /// Plans the statistics, or with `bins` the histograms, for up to `threads` threads.
    pub fn new(job: &Reduction, bins: Option<usize>, threads: usize, budget: u64) -> Result<Self> {
        job.validate()?;
        bins.into_iter().try_for_each(Bins::check_count)?;
        let ([lines, len], each) = (job.by_line(job.matrix()), bins.unwrap_or(1));
        // Columns are taken side by side, and a part is long beside its counts.
        let side_by_side = if job.is_down() { lines.clamp(1, 256) } else { 1 };
        let parts =
            Split::even(len, (TASK_CELLS / side_by_side).max(len.div_ceil(MAX_PARTS)).max(16 * each), 1);
        let together = (TASK_CELLS / parts.piece().max(each)).clamp(side_by_side, 1024);
        let mut plan = Self {
            job: *job,
            bins,
            budget,
            threads: 1,
            groups: Split::new(lines, together),
            parts,
            round: 1,
        };
        while plan.peak_bytes() > budget && plan.groups.piece() > 1 {
            plan.groups = Split::new(lines, plan.groups.piece() / 2);
        }
        Limit::Memory.check("one line on one thread", plan.peak_bytes(), budget)?;
        let tasks = plan.groups.count() * parts.count();
        let each = plan.peak_bytes().max(1);
        plan.threads = (budget / each).min(threads.min(tasks) as u64).max(1) as usize;
        // Threads sleep between rounds and are slow to wake, so a round is as long as its results are small.
        let room = (budget.min(ROUND_BYTES) / each) as usize / plan.sides();
        let most = ROUND_CELLS / (plan.groups.piece() * parts.piece()).max(1);
        plan.round = room.min(most).min(parts.count()).max(plan.threads / plan.sides());
        Ok(plan)
    }

    /// The groups that are taken side by side. Threads go to them first, and the others share their parts.
    pub fn sides(&self) -> usize {
        self.threads.min(self.groups.count()).max(1)
    }

    /// Every allocation but the answer. The cells are read where they lie.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> + use<> {
        let each = self.bins.map_or(2 * size_of::<Stats>(), |bins| 8 * bins);
        let bytes = (self.groups.piece() * each) as u64;
        [Allocation { name: "the results of a task", bytes, copies: self.sides() * self.round }].into_iter()
    }

    /// The most memory that the job holds at once.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations())
    }
}
