//! compare: for a pair of records, a level for each field, then the Fellegi-Sunter weight.
//!
//! Pairs come streamed in a [`PairBatch`] or as [`PairedRows`], as indices into [`Records`], or as
//! [`AllPairs`] of those records. Levels and weights are decided in integers, so every backend
//! gives the same ones.

mod alphabet;
mod answer;
mod batch;
mod ceiling;
mod column;
mod cpu;
mod distinct;
mod field;
mod gpu;
mod job;
mod kernel;
pub mod layout;
mod matches;
mod pairing;
mod records;
mod rows;
mod share;
mod step;
mod summary;
mod value;
mod weights;

pub use answer::{Compared, Comparer, ResidentCompared, Want};
pub use batch::{LongPair, PairBatch};
pub use ceiling::Ceiling;
pub use column::{Column, Value};
pub use cpu::CpuComparePlan;
pub use field::{Field, MAX_FIELDS, MAX_LEVELS, MILLION, Measure, NULL_LEVEL};
pub use gpu::{GpuComparePlan, Slot};
pub use job::{CompareShape, FieldShape, Pairs};
pub use kernel::{CompareKernel, Role};
pub use matches::{AllPairs, Findings, MAX_MATCHES, MAX_PATTERNS, Matches, Pattern};
pub use pairing::{Blocks, Pairing, Tile};
pub use records::{MAX_RECORDS, Records, pair_count};
pub use rows::{PairedRows, PairedValues};
pub use share::Share;
pub use step::Step;
pub use value::MAX_CODE_POINTS;
pub use weights::{FixedWeights, Weights};

use crate::PlanSummary;

/// The plan of a comparison, on whichever backend.
#[derive(Clone, Debug, PartialEq)]
pub enum ComparePlan {
    /// For CUDA or wgpu.
    Gpu(Box<GpuComparePlan>),
    /// For the host.
    Cpu(CpuComparePlan),
}

impl ComparePlan {
    /// The plan as a table or as JSON.
    pub fn summary(&self) -> PlanSummary {
        match self {
            Self::Gpu(plan) => plan.summary(),
            Self::Cpu(plan) => plan.summary(),
        }
    }
}
