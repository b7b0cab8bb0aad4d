//! Opens and lists the backends that this build has.

use std::sync::Arc;
use tilewright_core::{Adapter, Backend, BackendKind, Device, Error, Options, Result};

/// Opens the device of a backend with this `number`, in order of preference.
#[cfg_attr(not(any(feature = "cuda", feature = "wgpu")), expect(unused_variables))]
pub(crate) fn open(kind: BackendKind, number: usize, options: &Options) -> Result<Arc<dyn Backend>> {
    match kind {
        BackendKind::Cpu => Ok(Arc::new(tilewright_cpu::Cpu::open(options))),
        #[cfg(feature = "cuda")]
        BackendKind::Cuda => Ok(Arc::new(tilewright_cuda::connect(number, options)?.open(options))),
        #[cfg(feature = "wgpu")]
        BackendKind::Wgpu => Ok(Arc::new(tilewright_wgpu::connect(number, options)?.open(options))),
        #[allow(unreachable_patterns, reason = "reached when a feature is off")]
        backend => {
            Err(Error::Unavailable { backend, reason: format!("built without the `{backend}` feature") })
        }
    }
}

/// A processor on this machine and its limits, which the CPU does not have.
pub type Found = (Adapter, Option<Device>);

/// What each backend finds on this machine, in order of preference, or why it finds nothing.
pub fn devices(kind: BackendKind, options: &Options) -> Result<Vec<Found>> {
    let backend = open(kind, 0, options)?;
    let gpus: Vec<(Adapter, Device)> = match kind {
        #[cfg(feature = "cuda")]
        BackendKind::Cuda => tilewright_cuda::adapters(options),
        #[cfg(feature = "wgpu")]
        BackendKind::Wgpu => tilewright_wgpu::adapters(options),
        _ => Vec::new(),
    };
    Ok(match gpus.is_empty() {
        true => vec![(backend.adapter().clone(), None)],
        false => gpus.into_iter().map(|(adapter, device)| (adapter, Some(device))).collect(),
    })
}
