//! Compare plans in words: each choice and its reason.

use super::{CompareShape, CpuComparePlan, GpuComparePlan, Pairs};
use crate::{Choice, KernelUse, PlanSummary};

/// The choices that every backend makes.
fn choices(shape: &CompareShape, tables: &[(usize, u64)]) -> Vec<Choice> {
    let path = match shape.pairs {
        _ if shape.pairs.count() == 0 => "there is nothing to compare",
        Pairs::Streamed(_) => "each pair brings its values",
        Pairs::Indexed(_) => "each pair names two records",
        Pairs::All { histogram: true, .. } => "the histogram needs every level of every pair",
        Pairs::All { .. } => "only pairs that might reach the threshold are compared in full",
    };
    let mut choices = vec![Choice::new("variant", shape.variant(), path)];
    if let Pairs::All { count: 1.., histogram: true } = shape.pairs {
        let why = "fields whose values repeat enough to compare each two only once, as memory allows";
        choices.push(Choice::new("tables", format!("{} of {}", tables.len(), shape.fields.len()), why));
    }
    choices
}

impl GpuComparePlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let mut choices = choices(&self.shape, &self.tables);
        let sheet = match self.whole_sheet {
            true => Choice::new("records", "all at once", "they fit one binding and half the budget"),
            false => Choice::new(
                "records",
                format!("{} at a time", self.sheet_records),
                "they exceed a binding or half the budget, so each step uploads its own",
            ),
        };
        let batches = |why| Choice::new("batches", self.batches, why);
        match self.shape.pairs {
            _ if self.shape.pairs.count() == 0 => {}
            Pairs::Streamed(_) => {
                choices.push(batches("BatchSizer's share of the memory, cut to one binding"))
            }
            Pairs::Indexed(_) => {
                choices.extend([sheet, batches("bounded by memory and bindings, so as to overlap")])
            }
            Pairs::All { .. } => choices.extend([
                sheet,
                Choice::new("tile", format!("≤ {} lefts", self.lefts), "halved until it fits one launch"),
                Choice::new(
                    "list",
                    format!("{} pairs", self.listed),
                    "a tile that finds more is redone in halves",
                ),
            ]),
        }
        if self.shape.fields.iter().any(|field| field.longest > self.share.longest) {
            choices.push(Choice::new(
                "texts",
                format!("≤ {}", self.share.longest),
                "longer ones would hold up a unit; the host takes them",
            ));
        }
        let allocations = self.allocations().map(|(_, allocation)| allocation);
        PlanSummary::new(&self.shape, self.shape.variant(), choices, allocations, self.budget)
            .on(&self.device, KernelUse::collect(self.largest_launches().into_iter().flatten()))
    }
}

impl CpuComparePlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let mut choices = choices(&self.shape, &self.tables);
        choices.push(Choice::new("threads", self.threads, "one for each core, as far as the memory goes"));
        PlanSummary::new(&self.shape, self.shape.variant(), choices, self.allocations(), self.budget)
    }
}
