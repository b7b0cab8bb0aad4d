//! Route plans in words: each choice and its reason.

use super::{CpuRoutePlan, GpuRoutePlan, Precision, ScanPlan};
use crate::{Choice, KernelUse, PlanSummary};

impl GpuRoutePlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let launches = self.largest_steps().filter_map(|step| self.launch(step).ok());
        PlanSummary::new(self.shape, self.variant(), self.choices(), self.allocations(), self.budget)
            .on(&self.device, KernelUse::collect(launches.map(|launch| (launch.kernel, launch.grid))))
    }

    fn choices(&self) -> Vec<Choice> {
        if self.shape.is_empty() {
            return vec![Choice::new("variant", self.variant(), "there is nothing to score")];
        }
        let path = match self.filter.map(|filter| filter.layout.precision) {
            Ok(Precision::Half) => "f16 scores filter, f32 rescoring ranks, the scan takes overflow",
            Ok(Precision::Byte) => "a few rows are bound by memory, so bytes filter and f32 rescoring ranks",
            Err(why_not) => why_not,
        };
        let shards = match (self.dictionary.resident, self.dictionary.shards.count()) {
            _ if self.dictionary.in_place => "the items are read where they lie on the device",
            (true, 1) => "the items fit one binding and stay on the device",
            (true, _) => "each fits a binding; all stay on the device",
            (false, _) => "the items exceed the memory budget, so each batch uploads them in turn",
        };
        let batches = match self.batches.count() {
            1 => "the rows fit one batch",
            _ => "bounded by scratch memory, bindings and the length of a launch",
        };
        let mut choices = vec![
            Choice::new("variant", self.variant(), path),
            Choice::new("shards", self.dictionary.shards, shards),
            Choice::new("batches", self.batches, batches),
        ];
        if let Some(filter) = self.filter() {
            let groups = format!("{} × {}", filter.groups, filter.rounds);
            choices.push(Choice::new(
                "groups",
                groups,
                "enough that three survivors rarely share one, in full waves",
            ));
            choices.push(Choice::new(
                "cell",
                filter.kernel.fold.cell(),
                "balances the cost of ranking against rescoring",
            ));
            choices.push(Choice::new("rescan", self.scan.tiling.n_rows, "flagged rows scanned at a time"));
        }
        choices.extend(scan_choices(&self.scan));
        choices
    }
}

fn scan_choices(scan: &ScanPlan) -> [Choice; 4] {
    let tiles = format!("{} × {}", scan.tiling.tile_count, scan.tiling.tile_items);
    let tile = format!("{} × {}", scan.tile.rows(), scan.tile.items());
    let (selection, why) = match scan.pool {
        Some(pool) if pool.plane.is_some() => (pool.units, "top fits a cube, which ranks by plane shuffles"),
        Some(pool) => (pool.units, "top fits a cube, which ranks by counting: no planes of a fixed width"),
        None => (scan.units as usize, "top exceeds a cube: radix selection, then a merge sort"),
    };
    [
        Choice::new("tiles", tiles, "items scored at once, within the scratch and the length of a launch"),
        Choice::new("score cube", tile, "the tallest tuned tile that the rows and the device allow"),
        Choice::new("segments", scan.segments, "enough selecting cubes to fill the device"),
        Choice::new("selection", format!("{selection} units"), why),
    ]
}

impl CpuRoutePlan {
    /// The name of the path that runs.
    pub fn variant(&self) -> &'static str {
        if self.shape.is_empty() { "empty" } else { "simd" }
    }

    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let choices = vec![
            Choice::new("variant", self.variant(), "register tiles of fused multiply-adds in f32"),
            Choice::new("threads", self.threads, "one for each core, as far as the tasks and the memory go"),
            Choice::new("batches", self.batches, "a batch's scores against a tile stay in the cache"),
            Choice::new("shares", self.shares, "enough tasks to keep every thread busy"),
        ];
        PlanSummary::new(self.shape, self.variant(), choices, self.allocations(), self.budget)
    }
}
