//! Opens and lists the backends that this build has.

use std::sync::Arc;
use tilewright_core::{Adapter, Backend, BackendKind, Device, Error, Options, Result};

pub(crate) fn open(kind: BackendKind, options: &Options) -> Result<Arc<dyn Backend>> {
    match kind {
        BackendKind::Cpu => Ok(Arc::new(tilewright_cpu::Cpu::open(options))),
        #[cfg(feature = "cuda")]
        BackendKind::Cuda => Ok(Arc::new(tilewright_cuda::open(options)?)),
        #[cfg(feature = "wgpu")]
        BackendKind::Wgpu => Ok(Arc::new(tilewright_wgpu::open(options)?)),
        #[allow(unreachable_patterns, reason = "reached when a feature is off")]
        backend => {
            Err(Error::Unavailable { backend, reason: format!("built without the `{backend}` feature") })
        }
    }
}

/// The first hardware GPU that opens, and why each backend before it did not.
pub(crate) struct Search {
    pub gpu: Option<Arc<dyn Backend>>,
    pub reasons: Vec<String>,
}

pub(crate) fn first_gpu(options: &Options) -> Search {
    let mut reasons = Vec::new();
    for kind in [BackendKind::Cuda, BackendKind::Wgpu] {
        match open(kind, options) {
            Ok(gpu) if gpu.adapter().hardware => return Search { gpu: Some(gpu), reasons },
            Ok(software) => {
                reasons.push(format!("{kind} has only {}, which is software", software.adapter().name))
            }
            Err(error) => reasons.push(error.to_string()),
        }
    }
    Search { gpu: None, reasons }
}

/// A processor on this machine and its limits, which the CPU does not have.
pub type Found = (Adapter, Option<Device>);

/// What each backend finds on this machine, or why it finds nothing.
pub fn devices(kind: BackendKind, options: &Options) -> Result<Vec<Found>> {
    let backend = open(kind, options)?;
    #[cfg(feature = "wgpu")]
    if kind == BackendKind::Wgpu {
        return Ok(tilewright_wgpu::adapters(options)
            .into_iter()
            .map(|(adapter, device)| (adapter, Some(device)))
            .collect());
    }
    Ok(vec![(backend.adapter().clone(), backend.device().cloned())])
}
