//! Tilewright's backend for Vulkan, Metal and DirectX 12.
//!
//! CubeCL translates the kernels to WGSL, and wgpu runs them. A hardware adapter is preferred. If
//! there is only a software one, such as lavapipe, it is used and the report says so.
//! `WGPU_BACKEND` and `WGPU_ADAPTER_NAME` narrow the choice.
//!
//! ```no_run
//! use tilewright_core::{Backend, Options, route::{Items, Rank}};
//!
//! let gpu = tilewright_wgpu::open(&Options::default())?;
//! let dictionary = gpu.prepare_route(&Items::new(&[7.0, 9.0, 9.0][..], 1, Rank::Dot)?)?;
//! assert_eq!(dictionary.route(&[1.0], 2)?.indices, [1, 2]);
//! # Ok::<(), tilewright_core::Error>(())
//! ```

mod adapter;
mod compile;
mod driver;

pub use compile::compile;
pub use driver::Wgpu;
pub use tilewright_core;

use tilewright_core::{Adapter, BackendKind, Device, Error, Kernel, Options, Result};
use tilewright_kernels::{Connection, Gpu};

/// Opens the best adapter: a discrete GPU, an integrated one, or software, in that order.
pub fn open(options: &Options) -> Result<Gpu<Wgpu>> {
    Ok(connect(0, options)?.open(options))
}

/// The driver of the adapter with this `number` among the [`adapters`].
pub fn connect(number: usize, options: &Options) -> Result<Connection<Wgpu>> {
    let adapters = adapter::find();
    if number > 0 && number >= adapters.len() {
        return Err(unavailable(format!("it has no device {number}, since it finds {}", adapters.len())));
    }
    let Some(found) = adapters.into_iter().nth(number) else {
        return Err(unavailable(
            "no Vulkan, Metal or DirectX 12 adapter with compute shaders was found; install your GPU's \
             driver, and on Linux the Vulkan loader (libvulkan1)"
                .into(),
        ));
    };
    let ((adapter, device), info) = (adapter::describe(&found, options), found.get_info());
    let version = format!("{:?}, {} {}", info.backend, info.driver, info.driver_info);
    Ok(Connection { driver: Wgpu::new(&found, &device)?, version, adapter, device, free_bytes: u64::MAX })
}

/// Every adapter, in order of preference, without opening any.
pub fn adapters(options: &Options) -> Vec<(Adapter, Device)> {
    adapter::find().iter().map(|found| adapter::describe(found, options)).collect()
}

/// Every kernel variant that this backend can launch on `device`.
pub fn catalogue(device: &Device) -> Vec<Kernel> {
    Kernel::catalogue(device)
}

fn unavailable(reason: String) -> Error {
    Error::Unavailable { backend: BackendKind::Wgpu, reason }
}

fn failed(reason: String) -> Error {
    Error::Device { backend: BackendKind::Wgpu, reason }
}
