//! One handle on whichever backend should run a job.

use crate::{auto_route::AutoRouter, open};
use bytemuck::Pod;
use std::sync::{Arc, OnceLock};
use tilewright_core::{
    Adapter, Backend, BackendKind, Buffer, Device, Error, Options, Result, Storage,
    route::{Items, RoutePlan, RouteShape, Router},
};

/// Runs jobs on a backend chosen by name, or automatically. Clones share the backend, and any
/// number of threads may use it.
#[derive(Clone)]
pub struct Engine(Selection);

#[derive(Clone)]
enum Selection {
    Named(Arc<dyn Backend>),
    Auto(Arc<Auto>),
}

impl Engine {
    /// Tries CUDA, then a hardware wgpu adapter, then the CPU, and keeps small jobs on the CPU.
    /// Each report says why. No GPU is opened until a job needs one.
    pub fn auto(options: &Options) -> Self {
        let cpu = Arc::new(tilewright_cpu::Cpu::open(options));
        Self(Selection::Auto(Arc::new(Auto { options: options.clone(), cpu, gpu: OnceLock::new() })))
    }

    /// Opens one backend, which runs every job or returns an error.
    pub fn open(kind: BackendKind, options: &Options) -> Result<Self> {
        Ok(Self(Selection::Named(open::open(kind, options)?)))
    }

    /// Copies `values` to the backend that runs jobs on buffers: under `auto`, the GPU if there is one.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        Buffer::upload(self, values)
    }

    /// The plan of a route over host rows, with the backend that would run it and the reasons for that choice.
    pub fn explain_route(&self, shape: &RouteShape) -> Result<(RoutePlan, Adapter, Vec<String>)> {
        let plan = |backend: &dyn Backend| Ok((backend.plan_route(shape)?, backend.adapter().clone()));
        let ((plan, adapter), notes) = match &self.0 {
            Selection::Named(backend) => (plan(&**backend)?, Vec::new()),
            Selection::Auto(auto) => auto.run(AutoRouter::too_small(shape), plan)?,
        };
        Ok((plan, adapter, notes))
    }

    fn preferred(&self) -> &dyn Backend {
        match &self.0 {
            Selection::Named(backend) => &**backend,
            Selection::Auto(auto) => auto.preferred().0,
        }
    }
}

impl Backend for Engine {
    fn adapter(&self) -> &Adapter {
        self.preferred().adapter()
    }

    fn device(&self) -> Option<&Device> {
        self.preferred().device()
    }

    fn store(&self, bytes: &[u8]) -> Result<Arc<dyn Storage>> {
        self.preferred().store(bytes)
    }

    fn plan_route(&self, shape: &RouteShape) -> Result<RoutePlan> {
        Ok(self.explain_route(shape)?.0)
    }

    fn prepare_route<'a>(&self, items: &Items<'a>) -> Result<Box<dyn Router + 'a>> {
        match &self.0 {
            Selection::Named(backend) => backend.prepare_route(items),
            Selection::Auto(auto) => Ok(Box::new(AutoRouter::new(auto.clone(), items.clone()))),
        }
    }
}

/// The backends that `auto` chooses between.
pub(crate) struct Auto {
    options: Options,
    cpu: Arc<dyn Backend>,
    gpu: OnceLock<open::Search>,
}

impl Auto {
    /// The GPU, or else the CPU, and why no earlier backend was taken.
    pub(crate) fn preferred(&self) -> (&dyn Backend, Vec<String>) {
        let open::Search { gpu, reasons } = self.gpu.get_or_init(|| open::first_gpu(&self.options));
        (
            &**gpu.as_ref().unwrap_or(&self.cpu),
            reasons.iter().map(|reason| format!("auto: {reason}")).collect(),
        )
    }

    /// Runs `job` on the preferred backend, or on the CPU if it is `too_small` or the GPU refuses it.
    pub(crate) fn run<T>(
        &self,
        too_small: Option<String>,
        job: impl Fn(&dyn Backend) -> Result<T>,
    ) -> Result<(T, Vec<String>)> {
        if let Some(reason) = too_small {
            return Ok((job(&*self.cpu)?, vec![format!("auto: {reason}")]));
        }
        let (backend, mut notes) = self.preferred();
        match job(backend) {
            Err(Error::Refused(refusal)) if backend.adapter().hardware => {
                notes.push(format!("auto: the GPU refused: {refusal}"));
                Ok((job(&*self.cpu)?, notes))
            }
            result => Ok((result?, notes)),
        }
    }
}
