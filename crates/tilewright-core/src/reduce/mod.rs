//! reduce: statistics and histograms of a matrix, whole or along an axis, without its missing cells.

mod bins;
mod cpu;
mod gpu;
mod job;
mod kernel;
mod stats;
mod summary;

pub use bins::{Bins, Guess, MAX_BINS};
pub use cpu::CpuReducePlan;
pub use gpu::{GpuReducePlan, Piece, Slot, Teams};
pub use job::Reduction;
pub use kernel::ReduceKernel;
pub use stats::{Partial, Stats};

use crate::{Answer, PlanSummary};

/// The plan of a reduction, on whichever backend.
#[derive(Clone, Debug, PartialEq)]
pub enum ReducePlan {
    /// For CUDA or wgpu.
    Gpu(Box<GpuReducePlan>),
    /// For the host.
    Cpu(CpuReducePlan),
}

impl ReducePlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        match self {
            Self::Gpu(plan) => plan.summary(),
            Self::Cpu(plan) => plan.summary(),
        }
    }
}

/// The answer to a reduction: for each line in turn, its [`Stats`] or the count of each bin. It is on the host,
/// where partial sums are joined in f64.
pub type Reduced<T> = Answer<Vec<T>, ReducePlan>;
