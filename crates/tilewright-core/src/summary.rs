//! The readable form that every job's plan shares.

use crate::{Device, Kernel, fit::Grid};
use bytesize::ByteSize;
use serde::Serialize;
use std::fmt;

/// A plan as a short table, or as JSON.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PlanSummary {
    /// The job and its shape.
    pub job: String,
    /// The device it was planned for.
    pub device: String,
    /// The variant that runs.
    pub variant: &'static str,
    /// Each decision and its reason.
    pub choices: Vec<Choice>,
    /// The kernels of one step, each with its largest grid.
    pub kernels: Vec<KernelUse>,
    /// Every allocation.
    pub allocations: Vec<Allocation>,
    /// Their sum.
    pub peak_bytes: u64,
    /// The memory the plan was allowed.
    pub budget_bytes: u64,
}

impl PlanSummary {
    /// Of a plan for the host.
    pub(crate) fn new(
        job: impl ToString,
        variant: &'static str,
        choices: Vec<Choice>,
        allocations: impl IntoIterator<Item = Allocation>,
        budget_bytes: u64,
    ) -> Self {
        let allocations = Vec::from_iter(allocations);
        let (job, peak_bytes) = (job.to_string(), Allocation::sum(allocations.iter().copied()));
        Self {
            job,
            device: "cpu".into(),
            variant,
            choices,
            kernels: Vec::new(),
            allocations,
            peak_bytes,
            budget_bytes,
        }
    }

    /// The same for a plan that launches these `kernels` on a `device`.
    pub(crate) fn on(self, device: &Device, kernels: Vec<KernelUse>) -> Self {
        Self { device: device.name.clone(), kernels, ..self }
    }
}

/// One decision of the planner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Choice {
    /// What was decided.
    pub name: &'static str,
    /// The decision.
    pub value: String,
    /// Why.
    pub reason: String,
}

impl Choice {
    pub(crate) fn new(name: &'static str, value: impl ToString, reason: impl ToString) -> Self {
        Self { name, value: value.to_string(), reason: reason.to_string() }
    }
}

/// A kernel variant and what it asks of the device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct KernelUse {
    /// The variant.
    pub kernel: String,
    /// Its largest grid.
    pub grid: Grid,
    /// Units in a cube.
    pub units: u32,
    /// Shared memory in a cube.
    pub shared_bytes: usize,
}

impl KernelUse {
    /// Each distinct kernel among `launches`, in order of first use, with its largest grid.
    pub(crate) fn collect(launches: impl IntoIterator<Item = (Kernel, Grid)>) -> Vec<Self> {
        let mut distinct: Vec<(Kernel, Grid)> = Vec::new();
        for (kernel, grid) in launches {
            match distinct.iter_mut().find(|(known, _)| *known == kernel) {
                Some((_, largest)) if grid.cubes() > largest.cubes() => *largest = grid,
                Some(_) => {}
                None => distinct.push((kernel, grid)),
            }
        }
        let describe = |(kernel, grid): (Kernel, Grid)| Self {
            kernel: kernel.to_string(),
            grid,
            units: kernel.units(),
            shared_bytes: kernel.shared_bytes(),
        };
        distinct.into_iter().map(describe).collect()
    }
}

/// Equal buffers that a plan allocates for one purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Allocation {
    /// The purpose.
    pub name: &'static str,
    /// The size of each.
    pub bytes: u64,
    /// How many there are.
    pub copies: usize,
}

impl Allocation {
    /// The size of all of them.
    pub fn total_bytes(&self) -> u64 {
        self.bytes.saturating_mul(self.copies as u64)
    }

    /// The size of several allocations together.
    pub fn sum(allocations: impl IntoIterator<Item = Self>) -> u64 {
        allocations.into_iter().fold(0, |sum, each| sum.saturating_add(each.total_bytes()))
    }
}

impl PlanSummary {
    /// The rows of its table: what, its value, and why.
    pub fn rows(&self) -> Vec<[String; 3]> {
        let choices = self
            .choices
            .iter()
            .map(|Choice { name, value, reason }| [*name, value, reason].map(str::to_owned));
        let kernels = self.kernels.iter().map(|KernelUse { kernel, grid, units, shared_bytes }| {
            ["kernel".into(), format!("{grid} of {units}"), format!("{kernel}, {shared_bytes} B shared")]
        });
        let buffers = self.allocations.iter().map(|&Allocation { name, bytes, copies }| {
            ["buffer".into(), format!("{copies} × {}", ByteSize(bytes)), name.into()]
        });
        let budget = (self.budget_bytes < u64::MAX).then(|| format!(" of {}", ByteSize(self.budget_bytes)));
        let peak = format!("{}{}", ByteSize(self.peak_bytes), budget.unwrap_or_default());
        choices.chain(kernels).chain(buffers).chain([["peak".into(), peak, String::new()]]).collect()
    }
}

impl fmt::Display for PlanSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\non {}", self.job, self.device)?;
        self.rows().iter().try_for_each(|[name, value, reason]| {
            write!(f, "\n  {}", format!("{name:<11} {value:<19} {reason}").trim_end())
        })
    }
}
