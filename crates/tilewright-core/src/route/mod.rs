//! route: the best `top` items of a dictionary for each row, exactly.

mod answer;
mod buffers;
mod cpu;
mod cubes;
mod dictionary;
mod draft;
mod filter;
mod gpu;
mod items;
mod job;
mod kernel;
mod resident;
mod rounded;
mod scan;
mod step;
mod summary;
pub(crate) mod tiles;

pub use crate::Location;
pub use answer::{EMPTY_INDEX, ResidentRouted, Routed, Router};
pub use buffers::Slot;
pub use cpu::CpuRoutePlan;
pub use cubes::{FilterTile, PoolShape, ScoreTile};
pub use dictionary::DictionaryPlan;
pub use filter::FilterPlan;
pub use gpu::GpuRoutePlan;
pub use items::Items;
pub use job::{DictionaryShape, MAX_DIM, MAX_ITEMS, MAX_PADDED_TOP, Rank, RouteShape};
pub use kernel::{FilterKernel, Fold, Motion, RouteKernel, Source};
pub use resident::ResidentItems;
pub use rounded::{Precision, RoundedLayout};
pub use scan::ScanPlan;
pub use step::{RouteLaunch, Step};

use crate::PlanSummary;

/// The plan of a route, on whichever backend.
#[derive(Clone, Debug, PartialEq)]
pub enum RoutePlan {
    /// For CUDA or wgpu.
    Gpu(Box<GpuRoutePlan>),
    /// For the host.
    Cpu(CpuRoutePlan),
}

impl RoutePlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        match self {
            Self::Gpu(plan) => plan.summary(),
            Self::Cpu(plan) => plan.summary(),
        }
    }
}

/// The size of an array of 4-byte words with these dimensions, saturating.
fn word_bytes<const N: usize>(dimensions: [usize; N]) -> u64 {
    dimensions.into_iter().fold(4, |bytes: u64, n| bytes.saturating_mul(n as u64))
}
