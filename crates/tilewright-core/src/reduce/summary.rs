//! Reduce plans in words: each choice and its reason.

use super::{CpuReducePlan, GpuReducePlan, Reduction};
use crate::{Choice, KernelUse, PlanSummary};

fn title(job: &Reduction, bins: Option<usize>) -> String {
    bins.map_or_else(|| format!("statistics of {job}"), |bins| format!("histogram in {bins} bins of {job}"))
}

impl GpuReducePlan {
    /// The name of the path that runs, and why.
    pub fn variant(&self) -> (&'static str, &'static str) {
        match self.kernel.counters {
            _ if self.count() == 0 => ("empty", "there are no cells"),
            None => ("stats", "every statistic comes from one read"),
            Some(0) => ("global-counts", "the bins exceed shared memory"),
            Some(_) => ("shared-counts", "a cube's bins fit in shared memory"),
        }
    }

    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let ((variant, why), [rows, columns], teams) =
            (self.variant(), self.splits.map(|split| split.piece()), self.teams);
        let choices = vec![
            Choice::new("variant", variant, why),
            Choice::new(
                "pieces",
                format!("{} of {rows} × {columns}", self.count()),
                "bounded by memory and bindings",
            ),
            Choice::new(
                "teams",
                format!("{} of {}", teams.count, teams.members),
                "the tuner's units, a team for each line",
            ),
            Choice::new(
                "segment",
                format!("{} cells", teams.segment()),
                "short enough that f32 sums do not drift",
            ),
        ];
        let first = (0..self.count().min(1)).filter_map(|index| self.launch(index).ok());
        let allocations = self.allocations().map(|(_, allocation)| allocation);
        PlanSummary::new(title(&self.job, self.bins), variant, choices, allocations, self.budget)
            .on(&self.device, KernelUse::collect(first.map(|launch| (launch.kernel, launch.grid))))
    }
}

impl CpuReducePlan {
    /// The name of the path that runs.
    pub fn variant(&self) -> &'static str {
        if self.job.size.contains(&0) { "empty" } else { "simd" }
    }

    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let choices = vec![
            Choice::new("lines", self.groups, "a task takes those that lie together"),
            Choice::new("parts", self.parts, "long lines are shared between threads"),
            Choice::new("threads", self.threads, "one for each core, as far as the memory goes"),
        ];
        PlanSummary::new(
            title(&self.job, self.bins),
            self.variant(),
            choices,
            self.allocations(),
            self.budget,
        )
    }
}
