//! Raster plans in words: each choice and its reason.

use super::{Body, CpuRasterPlan, GpuRasterPlan, Stage, Tiling};
use crate::{Choice, KernelUse, PlanSummary, WorkgroupTuner};

fn tiles(tiling: &Tiling, reason: &str) -> Choice {
    let [rows, columns] = tiling.size();
    Choice::new("tiles", format!("{} of {rows} × {columns}", tiling.count()), reason)
}

impl GpuRasterPlan {
    /// The name of the path that runs, and why.
    pub fn variant(&self) -> (&'static str, &'static str) {
        match self.kernels[0].body {
            _ if self.tiling.count() == 0 => ("empty", "there are no cells"),
            Body::Terrain(_) => ("terrain", "every measure comes from one read of the grid"),
            Body::Convolve { .. } => ("direct", "each weight that is read serves a run of cells"),
            Body::Separable { stage: Stage::Both, .. } => ("separable", "both passes fit in one cube"),
            Body::Separable { .. } => ("two-pass", "the window is too wide for one cube"),
            Body::Sort(_) => ("sort", "the window fits in registers"),
            Body::Bisect { .. } => ("bisect", "the window is too large to sort in registers"),
            Body::Resample { .. } => ("gather", "each cell reads its own taps"),
        }
    }

    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let ((variant, why), cube) = (self.variant(), self.kernels[0].cube);
        let (x, y) = WorkgroupTuner::derive_from_gpu_limits(&self.device.limits).raster_2d;
        let choices = vec![
            Choice::new("variant", variant, why),
            tiles(&self.tiling, "bounded by memory, bindings and the length of a launch"),
            Choice::new(
                "cube",
                format!("{} × {} units", cube.across, cube.down),
                format!("the tuner's {x} × {y}, laid along the rows, with {} cells each", cube.run),
            ),
        ];
        // The second tile has a halo on both sides.
        let first = (0..self.tiling.count().min(2))
            .filter_map(|index| self.launches(&self.tiling.tile(&self.job, index)).ok());
        let allocations = self.allocations().map(|(_, allocation)| allocation);
        PlanSummary::new(&self.job, variant, choices, allocations, self.budget)
            .on(&self.device, KernelUse::collect(first.flatten().map(|launch| (launch.kernel, launch.grid))))
    }
}

impl CpuRasterPlan {
    /// The name of the path that runs.
    pub fn variant(&self) -> &'static str {
        if self.tiling.count() == 0 { "empty" } else { "simd" }
    }

    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let choices = vec![
            tiles(&self.tiling, "each stays in the cache, and is larger than its halo"),
            Choice::new("threads", self.threads, "one for each core, as far as the memory goes"),
        ];
        PlanSummary::new(&self.job, self.variant(), choices, self.allocations(), self.budget)
    }
}
