//! Tilewright's CUDA backend.
//!
//! CubeCL translates the kernels to CUDA C++, NVRTC compiles them on first use, and cudarc
//! launches them. Nothing of CUDA is needed to build this crate. To run, it needs the driver, and
//! NVRTC with the CUDA headers: a toolkit, or NVIDIA's Python packages, named by `CUDA_PATH`
//! unless it is in a usual place.
//!
//! ```no_run
//! use tilewright_core::{Backend, Options, route::{Items, Rank}};
//!
//! let gpu = tilewright_cuda::open(&Options::default())?;
//! let dictionary = gpu.prepare_route(&Items::new(&[7.0, 9.0, 9.0][..], 1, Rank::Dot)?)?;
//! assert_eq!(dictionary.route(&[1.0], 2)?.indices, [1, 2]);
//! # Ok::<(), tilewright_core::Error>(())
//! ```

mod cache;
mod compile;
mod device;
mod driver;
mod route;
mod toolkit;

pub use cache::compile_cached;
pub use compile::{Compiled, Machine, compile};
pub use driver::Cuda;
pub use tilewright_core;

use tilewright_core::{Adapter, BackendKind, Device, Error, Kernel, Options, Result};
use tilewright_kernels::Gpu;

/// Opens the first CUDA device; `CUDA_VISIBLE_DEVICES` chooses which that is.
pub fn open(options: &Options) -> Result<Gpu<Cuda>> {
    let found = device::find().map_err(unavailable)?;
    toolkit::Toolkit::get()?.check(found.architecture, found.driver_version).map_err(unavailable)?;
    let (adapter, device) = Adapter::of_gpu(BackendKind::Cuda, true, found.device, options);
    let driver = Cuda::new(found.context, found.architecture)?;
    // The driver needs some of the free memory for the kernels themselves.
    Ok(Gpu::new(driver, adapter, device, found.free_bytes / 16 * 15, options))
}

/// Every kernel variant that this backend can launch on `device`.
pub fn catalogue(device: &Device) -> Vec<Kernel> {
    Kernel::catalogue(device)
}

fn unavailable(reason: String) -> Error {
    Error::Unavailable { backend: BackendKind::Cuda, reason }
}

fn failed(reason: String) -> Error {
    Error::Device { backend: BackendKind::Cuda, reason }
}
