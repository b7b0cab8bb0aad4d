//! Finds the device and reads its limits.

use crate::driver::explain;
use cudarc::driver::{
    CudaContext, DriverError,
    result::ctx,
    sys::{self, CUdevice_attribute::*},
};
use std::sync::Arc;
use tilewright_core::{Capabilities, Device, DeviceClass, GpuLimits};

pub struct Found {
    pub context: Arc<CudaContext>,
    pub device: Device,
    /// The compute capability, as in `sm_90`.
    pub architecture: u32,
    pub driver_version: i32,
    pub free_bytes: u64,
}

/// A thread's context, which other libraries take for their current device. So it is put back after each call.
pub struct Displaced(usize);

impl Displaced {
    /// The driver must be present.
    pub fn current() -> Self {
        Self(ctx::get_current().ok().flatten().map_or(0, |context| context.expose_provenance()))
    }

    pub fn restore(self) {
        // SAFETY: it is null, or was this thread's context a moment ago.
        unsafe { ctx::set_current(std::ptr::with_exposed_provenance_mut(self.0)) }.ok();
    }
}

/// The newest CUDA that the driver runs, as 1000 × major + 10 × minor; `None` if there is no driver.
pub fn driver_version() -> Option<i32> {
    let mut version = 0;
    // SAFETY: the first only loads the driver's library, without which cudarc panics at any call. The
    // pointer is to a live integer.
    unsafe { sys::is_culib_present() && sys::cuDriverGetVersion(&mut version).result().is_ok() }
        .then_some(version)
}

/// Finds the device with this `number`, and lets `open` use it while its context is the thread's.
pub fn find<T>(number: usize, open: impl FnOnce(Found) -> T) -> Result<T, String> {
    let version =
        driver_version().ok_or("no NVIDIA driver is installed; with an NVIDIA card, install its driver")?;
    let displaced = Displaced::current();
    let opened = CudaContext::new(number).and_then(|context| describe(context, version)).map(open);
    displaced.restore();
    opened.map_err(|error| format!("device {number}: {}", explain(&error)))
}

fn describe(context: Arc<CudaContext>, driver_version: i32) -> Result<Found, DriverError> {
    let get = |attribute| context.attribute(attribute).map(|value| value as u32);
    let (major, minor) = context.compute_capability()?;
    let (free_bytes, memory) = context.mem_get_info()?;
    let limits = GpuLimits {
        max_shared_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
        max_cube_count: (
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ),
        max_units_per_cube: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        max_cube_dim: (
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ),
        // CUDA has no such limit. This, the alignment and the array count are as CubeCL reports them.
        max_binding_bytes: memory as u64 / 4,
        plane_size_min: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
        plane_size_max: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
    };
    let integrated = get(CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0;
    let device = Device {
        name: context.name()?,
        class: if integrated { DeviceClass::Integrated } else { DeviceClass::Discrete },
        limits,
        alignment: 512,
        max_arrays: 1024,
        max_buffer_bytes: memory as u64,
        memory_bytes: Some(memory as u64),
        processors: Some(get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?),
        capabilities: Capabilities {
            planes: true,
            tensor_cores: major >= 8,
            bulk_copy: major >= 9,
            doubles: true,
        },
    };
    Ok(Found {
        context,
        device,
        architecture: (10 * major + minor) as u32,
        driver_version,
        free_bytes: free_bytes as u64,
    })
}
