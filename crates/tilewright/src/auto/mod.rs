//! The choice of a backend for each job.

mod encode;
mod prepared;

pub(crate) use prepared::Prepared;

use crate::cost::{START_SECONDS, Saving};
use std::{
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::Instant,
};
use tilewright_core::{
    Answer, Backend, BackendKind, Error, Options, Report, Result,
    compare::{Compared, Matches},
    encode::Encoded,
    route::Routed,
};

/// Opens a GPU backend.
pub(crate) type Opener = dyn Fn(BackendKind) -> Result<Arc<dyn Backend>> + Send + Sync;

/// The backends that `auto` chooses between.
pub(crate) struct Auto {
    open: Box<Opener>,
    gpus: [Candidate; 2],
    cpu: Arc<dyn Backend>,
    /// The seconds that an open GPU would have saved so far.
    forgone: Mutex<f64>,
}

/// A GPU backend, opened when it is first wanted.
struct Candidate {
    kind: BackendKind,
    /// The backend, or why it is of no use.
    opened: OnceLock<Result<Arc<dyn Backend>, String>>,
    /// Why it no longer is.
    lost: OnceLock<String>,
}

impl Auto {
    pub(crate) fn new(options: &Options, open: Box<Opener>) -> Self {
        let candidate = |kind| Candidate { kind, opened: OnceLock::new(), lost: OnceLock::new() };
        let gpus = [BackendKind::Cuda, BackendKind::Wgpu].map(candidate);
        Self { open, gpus, cpu: Arc::new(tilewright_cpu::Cpu::open(options)), forgone: Mutex::new(0.0) }
    }

    /// The first hardware GPU that works, or else the CPU, and why no earlier backend was taken.
    pub(crate) fn preferred(&self) -> (&dyn Backend, Vec<String>) {
        let mut notes = Vec::new();
        for Candidate { kind, opened, lost } in &self.gpus {
            let opened = opened.get_or_init(|| match (self.open)(*kind) {
                Ok(gpu) if gpu.adapter().hardware => Ok(gpu),
                Ok(software) => {
                    Err(format!("{kind} has only {}, which is software", software.adapter().name))
                }
                Err(error) => Err(error.to_string()),
            });
            match (opened, lost.get()) {
                (Ok(gpu), None) => return (&**gpu, notes),
                (Err(reason), _) | (_, Some(reason)) => notes.push(format!("auto: {reason}")),
            }
        }
        (&*self.cpu, notes)
    }

    /// Why a job with this `saving` stays on the CPU. A GPU is opened once that would have paid for itself, by
    /// this job and those before it. If this call `finishes` the job, it counts among them from now on.
    pub(crate) fn keeps(&self, saving: Saving, finishes: bool) -> Option<String> {
        let seconds = match saving {
            Ok(seconds) => seconds,
            Err(reason) => return Some(reason),
        };
        let mut forgone = self.forgone.lock().unwrap_or_else(PoisonError::into_inner);
        if self.gpus[0].opened.get().is_some() || *forgone + seconds >= START_SECONDS {
            return None;
        }
        *forgone += if finishes { seconds } else { 0.0 };
        Some("opening a GPU takes longer than it would have saved so far".into())
    }

    /// Runs `job` on the preferred backend, and passes that over from now on if its device is lost.
    pub(crate) fn attempt<T>(&self, job: impl FnOnce(&dyn Backend) -> Result<T>) -> (Result<T>, Vec<String>) {
        let (backend, notes) = self.preferred();
        let result = job(backend);
        if let Err(error @ Error::Lost { .. }) = &result {
            let own = self.gpus.iter().filter(|gpu| gpu.kind == backend.adapter().backend);
            own.for_each(|gpu| drop(gpu.lost.set(error.to_string())));
        }
        (result, notes)
    }

    /// Runs `job` on the preferred backend, or on the next if that is lost, or on the CPU if it is
    /// `too_small` or a GPU refuses it.
    pub(crate) fn run<T>(
        &self,
        too_small: Option<String>,
        mut job: impl FnMut(&dyn Backend) -> Result<T>,
    ) -> Result<(T, Vec<String>)> {
        if let Some(reason) = too_small {
            return Ok((job(&*self.cpu)?, vec![format!("auto: {reason}")]));
        }
        for _ in &self.gpus {
            let mut on_gpu = false;
            let outcome = self.attempt(|backend| {
                on_gpu = !std::ptr::addr_eq(backend, &*self.cpu);
                job(backend)
            });
            match outcome {
                (Err(Error::Lost { .. }), _) => {}
                (Err(Error::Refused(refusal)), mut notes) if on_gpu => {
                    notes.push(format!("auto: the GPU refused: {refusal}"));
                    return Ok((job(&*self.cpu)?, notes));
                }
                (result, notes) => return Ok((result?, notes)),
            }
        }
        Ok((job(&*self.cpu)?, self.preferred().1))
    }

    /// As [`run`](Self::run), with the reasons for the choice in the answer's report.
    pub(crate) fn reported<T: Reported>(
        &self,
        too_small: Option<String>,
        job: impl FnMut(&dyn Backend) -> Result<T>,
    ) -> Result<T> {
        explained(|| self.run(too_small, job))
    }

    /// Runs a `job` on buffers, which live on the preferred backend.
    pub(crate) fn on_preferred<T: Reported>(&self, job: impl Fn(&dyn Backend) -> Result<T>) -> Result<T> {
        explained(|| {
            let (result, notes) = self.attempt(job);
            Ok((result?, notes))
        })
    }
}

/// Adds to the report why the backend was chosen, and the time spent opening and preparing it.
fn explained<T: Reported>(run: impl FnOnce() -> Result<(T, Vec<String>)>) -> Result<T> {
    let start = Instant::now();
    let (mut answer, notes) = run()?;
    answer.report().notes.splice(..0, notes);
    answer.report().seconds = start.elapsed().as_secs_f64();
    Ok(answer)
}

/// The answer of any job.
pub(crate) trait Reported {
    fn report(&mut self) -> &mut Report;
}

macro_rules! reported {
    ($($answer:ident<$($parameter:ident),*>),*) => {$(
        impl<$($parameter),*> Reported for $answer<$($parameter),*> {
            fn report(&mut self) -> &mut Report {
                &mut self.report
            }
        }
    )*};
}
reported! { Answer<V, P>, Routed<W, F>, Compared<W, F>, Matches<>, Encoded<F> }
