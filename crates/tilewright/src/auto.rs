//! The choice of a backend for each job.

use crate::open;
use std::{
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::Instant,
};
use tilewright_core::{Backend, Error, Options, Report, Result};

/// The backends that `auto` chooses between.
pub(crate) struct Auto {
    options: Options,
    cpu: Arc<dyn Backend>,
    gpu: OnceLock<open::Search>,
}

impl Auto {
    pub(crate) fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            cpu: Arc::new(tilewright_cpu::Cpu::open(options)),
            gpu: OnceLock::new(),
        }
    }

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
        mut job: impl FnMut(&dyn Backend) -> Result<T>,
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

    /// As [`run`](Self::run), with the reasons for the choice in the answer's `report`.
    pub(crate) fn reported<T>(
        &self,
        too_small: Option<String>,
        job: impl FnMut(&dyn Backend) -> Result<T>,
        report: fn(&mut T) -> &mut Report,
    ) -> Result<T> {
        explained(|| self.run(too_small, job), report)
    }

    /// Runs a `job` on buffers, which live on the preferred backend.
    pub(crate) fn on_preferred<T>(
        &self,
        job: impl Fn(&dyn Backend) -> Result<T>,
        report: fn(&mut T) -> &mut Report,
    ) -> Result<T> {
        let run = || {
            let (backend, notes) = self.preferred();
            Ok((job(backend)?, notes))
        };
        explained(run, report)
    }
}

/// Adds to the report why the backend was chosen, and the time spent opening and preparing it.
fn explained<T>(
    run: impl FnOnce() -> Result<(T, Vec<String>)>,
    report: fn(&mut T) -> &mut Report,
) -> Result<T> {
    let start = Instant::now();
    let (mut answer, notes) = run()?;
    report(&mut answer).notes.splice(..0, notes);
    report(&mut answer).seconds = start.elapsed().as_secs_f64();
    Ok(answer)
}

/// Something prepared on the CPU, on the GPU, or on both, each when it is first needed.
pub(crate) struct Prepared<T: ?Sized>([Mutex<Option<Arc<T>>>; 2]);

impl<T: ?Sized> Prepared<T> {
    pub(crate) fn new() -> Self {
        Self(Default::default())
    }

    pub(crate) fn on(
        &self,
        backend: &dyn Backend,
        prepare: impl FnOnce() -> Result<Box<T>>,
    ) -> Result<Arc<T>> {
        let slot = &self.0[usize::from(backend.adapter().hardware)];
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match &*slot {
            Some(prepared) => prepared.clone(),
            None => slot.insert(prepare()?.into()).clone(),
        })
    }
}
