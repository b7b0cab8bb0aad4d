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
pub use toolkit::Toolkit;

use tilewright_core::{Adapter, BackendKind, Device, Error, Kernel, Options, Result};
use tilewright_kernels::{Connection, Gpu};

/// Opens the first CUDA device; `CUDA_VISIBLE_DEVICES` chooses which that is.
pub fn open(options: &Options) -> Result<Gpu<Cuda>> {
    Ok(connect(0, options)?.open(options))
}

/// The driver of the device with this `number` among the [`adapters`].
pub fn connect(number: usize, options: &Options) -> Result<Connection<Cuda>> {
    device::find(number, |found| connect_to(found, options)).map_err(unavailable)?
}

fn connect_to(found: device::Found, options: &Options) -> Result<Connection<Cuda>> {
    let toolkit = Toolkit::get()?;
    let (architecture, driver, (major, minor)) = (found.architecture, found.driver_version, toolkit.version);
    toolkit.check(architecture, driver).map_err(unavailable)?;
    let version =
        format!("CUDA {}.{}, NVRTC {major}.{minor}, sm_{architecture}", driver / 1000, driver % 1000 / 10);
    let (adapter, device) = Adapter::of_gpu(BackendKind::Cuda, true, found.device, options);
    // The driver needs some of the free memory for the kernels themselves.
    let free_bytes = found.free_bytes / 16 * 15;
    Ok(Connection { driver: Cuda::new(found.context, architecture)?, version, adapter, device, free_bytes })
}

/// Every device that CUDA shows, in its order.
pub fn adapters(options: &Options) -> Vec<(Adapter, Device)> {
    let found = (0..).map_while(|number| device::find(number, |found| found.device).ok());
    found.map(|device| Adapter::of_gpu(BackendKind::Cuda, true, device, options)).collect()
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
