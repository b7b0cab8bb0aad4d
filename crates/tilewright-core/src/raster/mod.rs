//! raster: terrain measures, filters and resampling of a grid with missing cells.
//!
//! A cell is missing if it is NaN or the job's nodata value. In an answer, a missing cell is NaN.

mod cpu;
mod filter;
mod gpu;
mod job;
mod kernel;
mod network;
mod resample;
mod summary;
mod terrain;
mod tile;

pub use cpu::CpuRasterPlan;
pub use filter::{Edge, Filter, MAX_SIDE, MAX_WINDOW, Stencil};
pub use gpu::{GpuRasterPlan, Slot, Step};
pub use job::{Operation, RasterJob};
pub use kernel::{Body, Cube, Fold, RasterKernel, Stage};
pub use network::{Comparison, Network};
pub use resample::{Method, Taps};
pub use terrain::{ARCTANGENT, Algorithm, Light, Measure, Measures, Ruggedness, Shading, Spacing, Terrain};
pub use tile::{Span, Tile, Tiling};

use crate::{Answer, PlanSummary};

/// The plan of a raster job, on whichever backend.
#[derive(Clone, Debug, PartialEq)]
pub enum RasterPlan {
    /// For CUDA or wgpu.
    Gpu(Box<GpuRasterPlan>),
    /// For the host.
    Cpu(Box<CpuRasterPlan>),
}

impl RasterPlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        match self {
            Self::Gpu(plan) => plan.summary(),
            Self::Cpu(plan) => plan.summary(),
        }
    }
}

/// The answer to a raster job: each layer in turn, row by row. A missing cell is NaN.
pub type Rastered<Values = Vec<f32>> = Answer<Values, RasterPlan>;
