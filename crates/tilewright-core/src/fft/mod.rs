//! fft: Fourier transforms of any length, convolution and power spectra.
//!
//! A job is one [`Sweep`] along the rows, and in 2-D another down the columns. On a GPU a [`Chain`]
//! cuts each sweep into passes over memory, and an [`FftKernel`] cuts each pass into stages.

mod answer;
mod chain;
mod cpu;
mod cut;
mod factors;
mod gpu;
mod job;
mod kernel;
mod recipe;
mod stage;
mod summary;
mod sweep;

pub use answer::{Transformed, Transformer};
pub use chain::{Chain, Part, Pass, Roots};
pub use cpu::CpuFftPlan;
pub use cut::{Cut, Piece};
pub use factors::MAX_PRIME;
pub use gpu::{GpuFftPlan, Slot};
pub use job::{FftJob, FftShape, MAX_LENGTH, Mode, Operation, Sample};
pub use kernel::{Bounds, FftKernel, Side};
pub use num_complex::Complex32;
pub use recipe::{Recipe, StreamedFftPlan};
pub use stage::{Exchange, Stage};
pub use sweep::{Form, Framing, Method, Sweep};

use crate::PlanSummary;

/// The plan of an fft job, on whichever backend.
#[derive(Clone, Debug, PartialEq)]
pub enum FftPlan {
    /// For CUDA or wgpu.
    Gpu(Box<GpuFftPlan>),
    /// For the same, when one signal outgrows a binding or the memory.
    Streamed(Box<StreamedFftPlan>),
    /// For the host.
    Cpu(CpuFftPlan),
}

impl FftPlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        match self {
            Self::Gpu(plan) => plan.summary(),
            Self::Streamed(plan) => plan.summary(),
            Self::Cpu(plan) => plan.summary(),
        }
    }
}
