//! Fft plans in words: each choice and its reason.

use super::{Chain, CpuFftPlan, FftShape, GpuFftPlan, MAX_PRIME, Method, StreamedFftPlan, Sweep};
use crate::{Allocation, Choice, Kernel, KernelUse, PlanSummary, WorkgroupTuner, fit::Grid};

fn title(shape: &FftShape, batch: usize) -> String {
    format!("{shape}, in a batch of {batch}")
}

fn product(factors: impl Iterator<Item = usize>) -> String {
    Vec::from_iter(factors.map(|factor| factor.to_string())).join(" × ")
}

fn axis(sweep: &Sweep) -> &'static str {
    if sweep.down { "columns" } else { "rows" }
}

/// The transform that a sweep runs, and why it has that length.
fn length(sweep: &Sweep) -> Choice {
    let reason = match sweep.method {
        Method::Filter if sweep.framed => {
            format!("overlapping blocks, of which each gives {} values", sweep.kept)
        }
        _ if sweep.paired => "two real values make one point".into(),
        _ if sweep.length == sweep.taken => "transformed at their own length".into(),
        Method::Chirp => format!(
            "padded for Bluestein's algorithm, as {} has a prime factor above {MAX_PRIME}",
            sweep.taken
        ),
        _ => format!("padded, as {} has a prime factor above {MAX_PRIME}", sweep.taken),
    };
    Choice::new(axis(sweep), sweep.length, reason)
}

fn passes(chain: &Chain, sweep: usize) -> Choice {
    let own = Vec::from_iter(chain.passes.iter().filter(|pass| pass.sweep == sweep));
    let reason = match (own.len(), chain.sweeps[sweep].is_twice()) {
        (1, false) => "a cube holds the whole transform",
        (1, true) => "a cube holds both transforms and the product",
        (_, false) => "the fewest whose lines fit in a cube",
        (_, true) => "the fewest whose lines fit in a cube; the middle one holds the product",
    };
    Choice::new("passes", product(own.iter().map(|pass| pass.kernel.length())), reason)
}

impl GpuFftPlan {
    /// The name of the path that runs, and why.
    pub fn variant(&self) -> (&'static str, &'static str) {
        let tuned = WorkgroupTuner::derive_from_gpu_limits(&self.device.limits).fft;
        match self.chain.passes.iter().all(|pass| pass.kernel.units == tuned) {
            _ if self.cut.count() == 0 => ("empty", "there are no signals"),
            true => ("portable", "the tuner's cube holds every pass"),
            false => ("wide", "a multiple of the tuner's cube holds more of a transform"),
        }
    }

    fn kernels(&self) -> impl Iterator<Item = (Kernel, Grid)> + use<> {
        let launches = self.largest().and_then(|piece| self.launches(&piece).ok());
        launches.into_iter().flatten().map(|launch| (launch.kernel, launch.grid))
    }

    fn table(&self) -> Allocation {
        Allocation { name: "twiddles and other factors", bytes: self.chain.table_bytes(), copies: 1 }
    }

    fn pieces(&self) -> Choice {
        let [signals, frames] = self.cut.splits;
        let each = if frames.count() > 1 {
            format!("{} frames", frames.piece())
        } else {
            signals.piece().to_string()
        };
        Choice::new(
            "pieces",
            format!("{} of {each}", self.cut.count()),
            "as large as memory and bindings allow, and as overlap repays",
        )
    }

    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let (variant, why) = self.variant();
        let sweeps = self.chain.sweeps.iter().enumerate();
        let sweeps = sweeps.flat_map(|(index, sweep)| [length(sweep), passes(&self.chain, index)]);
        let choices =
            [Choice::new("variant", variant, why)].into_iter().chain(sweeps).chain([self.pieces()]).collect();
        let allocations =
            [self.table()].into_iter().chain(self.allocations().map(|(_, allocation)| allocation));
        PlanSummary::new(
            title(&self.chain.shape, self.cut.splits[0].total()),
            variant,
            choices,
            allocations,
            self.budget,
        )
        .on(&self.device, KernelUse::collect(self.kernels()))
    }
}

impl StreamedFftPlan {
    /// The name of the path that runs.
    pub fn variant(&self) -> &'static str {
        if self.batch == 0 { "empty" } else { "streamed" }
    }

    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let why = "a signal outgrows a binding or the memory, so the host holds and weights its frames";
        let mut choices = vec![Choice::new("variant", self.variant(), why)];
        for (index, (sweep, _)) in self.sweeps.iter().enumerate() {
            choices.push(length(sweep));
            for (_, leg) in self.legs.iter().filter(|(sweep, _)| *sweep == index) {
                let reason = "the length that the device transforms on one visit";
                choices.extend([
                    Choice::new("visit", leg.chain.shape.length, reason),
                    passes(&leg.chain, 0),
                    leg.pieces(),
                ]);
            }
        }
        let legs = || self.legs.iter().map(|(_, leg)| leg);
        let largest = legs().max_by_key(|leg| leg.peak_bytes() - leg.chain.table_bytes());
        let buffers = largest.into_iter().flat_map(GpuFftPlan::allocations).map(|(_, allocation)| allocation);
        let allocations = Vec::from_iter(legs().map(GpuFftPlan::table).chain(buffers));
        PlanSummary::new(title(&self.shape, self.batch), self.variant(), choices, allocations, self.budget)
            .on(&self.legs[0].1.device, KernelUse::collect(legs().flat_map(GpuFftPlan::kernels)))
    }
}

impl CpuFftPlan {
    /// The name of the path that runs.
    pub fn variant(&self) -> &'static str {
        if self.batch == 0 { "empty" } else { "rustfft" }
    }

    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        let task =
            |frames| Choice::new("task", frames, "frames; as many as fill a core's cache, and at least one");
        let sweeps = self.sweeps.iter().flat_map(|(sweep, frames)| [length(sweep), task(frames)]);
        let threads =
            Choice::new("threads", self.threads, "one for each core, as far as the tasks and memory go");
        let choices = sweeps.chain([threads]).collect();
        PlanSummary::new(
            title(&self.shape, self.batch),
            self.variant(),
            choices,
            self.allocations(),
            self.budget,
        )
    }
}
