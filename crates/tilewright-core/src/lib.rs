//! Pure planning of GPU work.
//!
//! A job's shape, a [`Device`] and a memory budget go in; a plan or a [`Refusal`] comes out.
//! Nothing here touches a device, a clock or global state, so a plan for a phone can be made
//! and tested on a machine with no GPU.
//!
//! ```
//! use tilewright_core::{Device, route::{GpuRoutePlan, Rank, RouteShape}};
//!
//! let phone = Device::profile("mali-g52")?;
//! let shape = RouteShape::new(4096, 100_000, 128, 10, Rank::Dot);
//! let plan = GpuRoutePlan::for_shape(&shape, &phone, 64 << 20)?;
//! assert!(plan.peak_bytes() <= 64 << 20);
//! # Ok::<(), tilewright_core::Error>(())
//! ```
//!
//! Authors of other kernels can use the pieces in [`fit`] alone.

mod answer;
mod backend;
mod batch;
mod buffer;
mod cells;
pub mod compare;
mod device;
pub mod encode;
mod error;
pub mod fft;
pub mod fit;
mod host;
mod kernel;
mod limits;
mod profiles;
pub mod raster;
pub mod reduce;
mod report;
pub mod route;
mod summary;
mod throughput;
mod tuner;
pub mod watch;

pub use answer::Answer;
pub use backend::{Backend, BackendKind, Options, Progress};
pub use batch::BatchSizer;
pub use buffer::{Buffer, CudaMemory, Location, Storage};
pub use cells::{Cells, MAX_CELLS, Missing};
pub use device::{Capabilities, Device, DeviceClass};
pub use encode::{measure_device_encode_throughput, sae_certified_encode_batch};
pub use error::{Error, Limit, Refusal, Result};
pub use kernel::{Kernel, Launch};
pub use limits::GpuLimits;
pub use profiles::Profile;
pub use report::{Adapter, Report, TracedLaunch};
pub use route::tiles::DictionaryScoreRoutePlan;
pub use summary::{Allocation, Choice, KernelUse, PlanSummary};
pub use throughput::{DeviceEncodeThroughput, EncodeDecisionBlocked, EncodeDeploymentDecision, EncodePath};
pub use tuner::WorkgroupTuner;
