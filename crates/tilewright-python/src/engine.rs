//! Opening a backend, listing devices, and planning.

use crate::{
    call::{exception, run},
    options::parse,
    raster::Kernel,
};
use pyo3::prelude::*;
use serde_json::json;
use std::{
    path::PathBuf,
    sync::{Arc, OnceLock},
};
use tilewright::{Backend, BackendKind, Error, Options, Toolkit};
use tilewright_options::{EngineOptions, joined, plan::Job};

/// The process in which something opened a GPU. No driver works in a process that is forked from it.
#[derive(Default)]
struct Opener(OnceLock<(u32, BackendKind)>);

static FIRST: Opener = Opener(OnceLock::new());

impl Opener {
    fn check(&self) -> tilewright::Result<()> {
        match self.0.get() {
            Some(&(process, backend)) if process != std::process::id() => Err(Error::Unavailable {
                backend,
                reason: "this process was forked after a GPU was opened; start it by spawn or forkserver"
                    .into(),
            }),
            _ => Ok(()),
        }
    }

    /// With `any`, a software adapter counts too.
    fn open(
        &self,
        kind: BackendKind,
        device: usize,
        options: &Options,
        any: bool,
    ) -> tilewright::Result<tilewright::Engine> {
        if kind == BackendKind::Cpu {
            return tilewright::Engine::open(kind, options);
        }
        FIRST.check()?;
        let engine = tilewright::Engine::open_nth(kind, device, options)?;
        for opener in [self, &FIRST].into_iter().filter(|_| any || engine.adapter().hardware) {
            opener.0.get_or_init(|| (std::process::id(), kind));
        }
        Ok(engine)
    }
}

#[pyclass(frozen, from_py_object)]
#[derive(Clone)]
pub struct Engine {
    engine: tilewright::Engine,
    opener: Arc<Opener>,
}

impl Engine {
    fn open(options: &EngineOptions, device: usize) -> anyhow::Result<Self> {
        let (opener, own) = (Arc::<Opener>::default(), options.options()?);
        let engine = match options.backend() {
            Some(kind) => opener.open(kind, device, &own, true)?,
            None => {
                let (opener, options) = (opener.clone(), own.clone());
                let open =
                    move |kind| Ok(Arc::new(opener.open(kind, device, &options, false)?) as Arc<dyn Backend>);
                tilewright::Engine::auto_with(&own, open)
            }
        };
        Ok(Self { engine, opener })
    }

    /// Runs `work` with it, as [`run`] does.
    pub fn run<T: Send>(
        &self,
        py: Python<'_>,
        job: &'static str,
        work: impl FnOnce(&tilewright::Engine) -> anyhow::Result<T> + Send,
    ) -> PyResult<T> {
        self.opener.check().map_err(exception)?;
        run(py, job, || work(&self.engine))
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python<'_>, words: Vec<String>, device: usize) -> PyResult<Self> {
        let options = parse(&words)?;
        run(py, "opening", || Self::open(&options, device))
    }
}

#[derive(clap::Args)]
struct Planning {
    #[command(flatten)]
    options: EngineOptions,
    #[command(subcommand)]
    job: Job,
}

/// `engine` is used unless the `words` name a profile.
#[pyfunction]
pub fn plan(py: Python<'_>, engine: &Engine, words: Vec<String>, kernel: Kernel) -> PyResult<String> {
    let Planning { options, job } = parse(&words)?;
    engine.run(py, "plan", |engine| {
        let planned = job.shape(&kernel)?.plan(&options, || Ok(engine.clone()))?;
        Ok(json!([planned.json(), planned.summary.rows(), planned.to_string()]).to_string())
    })
}

#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<String> {
    let of_backend = |kind| {
        let usable = if kind == BackendKind::Cpu { Ok(()) } else { FIRST.check() };
        match usable.and_then(|()| tilewright::devices(kind, &Options::default())) {
            Ok(found) => {
                if found.iter().any(|(adapter, _)| adapter.hardware) {
                    FIRST.0.get_or_init(|| (std::process::id(), kind));
                }
                let found = found.into_iter().enumerate();
                found
                    .map(|(number, (adapter, limits))| {
                        joined(json!(adapter), json!({ "number": number, "limits": limits }))
                    })
                    .collect()
            }
            Err(error) => vec![json!({ "backend": kind, "problem": error.to_string() })],
        }
    };
    run(py, "devices", || {
        Ok(json!([BackendKind::Cuda, BackendKind::Wgpu, BackendKind::Cpu].map(of_backend).concat())
            .to_string())
    })
}

#[pyfunction]
pub fn offer_toolkit(folders: Vec<PathBuf>) {
    Toolkit::offer(folders);
}

#[pyfunction]
pub fn toolkit(py: Python<'_>) -> PyResult<((i32, i32), Vec<PathBuf>)> {
    run(py, "opening", || Ok(Toolkit::get().map(|toolkit| (toolkit.version, toolkit.includes.clone()))?))
}
