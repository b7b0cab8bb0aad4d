//! Encode plans in words: each choice and its reason.

use super::{AtomsShape, CpuEncodePlan, EncodeShape, GpuEncodePlan};
use crate::{Choice, KernelUse, PlanSummary};

impl EncodeShape {
    /// The name of the path that runs.
    pub fn variant(&self) -> &'static str {
        match self.atoms {
            _ if self.rows == 0 => "empty",
            AtomsShape { atoms: 1, .. } => "one-atom",
            atoms if atoms.spans().is_some() => "routed",
            _ => "every-atom",
        }
    }

    /// The choices that every backend makes.
    fn choices(&self) -> Vec<Choice> {
        let why = match self.variant() {
            "empty" => "there is nothing to encode",
            "one-atom" => "there is no atom to choose",
            "routed" => "route ranks the atoms by how much of a row their spans hold",
            _ => "route would rule out too few atoms",
        };
        let counts: Vec<_> = self.atoms.rounds().map(|round| round.candidates.to_string()).collect();
        let rounds =
            Choice::new("candidates", counts.join(", "), "a row moves on until its atom is proved the best");
        [Choice::new("variant", self.variant(), why)]
            .into_iter()
            .chain((counts.len() > 1).then_some(rounds))
            .collect()
    }
}

impl GpuEncodePlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let mut choices = self.shape.choices();
        choices.extend([
            Choice::new("batches", self.batches, "bounded by memory and bindings"),
            Choice::new(
                "piece",
                format!("≤ {} pairs", self.pairs),
                "a launch stays short even if its rows need long searches",
            ),
            match self.book.double {
                Some(_) => Choice::new("retries", "on the device", "it has f64"),
                None => Choice::new("retries", "on the host", "the device has no f64 kernel"),
            },
        ]);
        if self.book.shards.count() > 1 {
            choices.push(Choice::new("shards", self.book.shards, "the atoms exceed one binding"));
        }
        let launches = self.largest_steps().filter_map(|step| self.launch(step).ok());
        let mut kernels = KernelUse::collect(launches.map(|launch| (launch.kernel, launch.grid)));
        let own =
            self.book.allocations().into_iter().chain(self.allocations().map(|(_, allocation)| allocation));
        let mut allocations: Vec<_> = own.filter(|allocation| allocation.copies > 0).collect();
        if let Some(route) = self.route.as_ref().map(|route| route.summary()) {
            choices.push(Choice::new("route", route.variant, route.job));
            kernels.extend(route.kernels);
            allocations.extend(route.allocations);
        }
        PlanSummary::new(self.shape, self.shape.variant(), choices, allocations, self.budget)
            .on(&self.device, kernels)
    }
}

impl CpuEncodePlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let mut choices = self.shape.choices();
        choices.extend([
            Choice::new("batches", self.batches, "each stays in the cache, and every thread gets several"),
            Choice::new("threads", self.threads, "one for each core, as far as the memory goes"),
        ]);
        PlanSummary::new(self.shape, self.shape.variant(), choices, self.allocations(), self.budget)
    }
}
