//! encode: for each row, the nearest point of a curve or surface, with a proof.
//!
//! An atom is a [`Family`], which fixes a basis φ, and a decoder B. Each row x brings an amplitude z,
//! and gets the t that minimises ‖x − z·Bᵀφ(t)‖, over one atom or the best of many.

mod answer;
mod atoms;
mod book;
mod cpu;
mod family;
mod fit;
mod gpu;
mod job;
mod kernel;
mod precision;
pub mod program;
mod solver;
mod span;
mod summary;
mod table;
mod terms;
mod verdict;

pub use answer::{Encoded, Encoder, Tally, sae_certified_encode_batch};
pub use atoms::Atoms;
pub use book::BookPlan;
pub use cpu::CpuEncodePlan;
pub use family::{Family, FamilyKind, MAX_BASIS, MAX_DEGREE, MAX_DIM, MAX_HARMONICS};
pub use fit::{Fit, Status};
pub use gpu::{GpuEncodePlan, Slot, Step, Work};
pub use job::{
    AtomsShape, EncodeShape, MAX_ATOMS, MAX_CANDIDATES, MAX_WIDTH, PLAIN_EXPONENTS, Round, SHIFTS,
};
pub use kernel::{EncodeKernel, GatherKernel, SolveKernel};
pub use precision::Precision;
pub use solver::{Input, Output, solver};
pub use table::Layout;
pub use verdict::measure_device_encode_throughput;

use crate::PlanSummary;

/// The plan of an encode, on whichever backend.
#[derive(Clone, Debug, PartialEq)]
pub enum EncodePlan {
    /// For CUDA or wgpu.
    Gpu(Box<GpuEncodePlan>),
    /// For the host.
    Cpu(CpuEncodePlan),
}

impl EncodePlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        match self {
            Self::Gpu(plan) => plan.summary(),
            Self::Cpu(plan) => plan.summary(),
        }
    }
}
