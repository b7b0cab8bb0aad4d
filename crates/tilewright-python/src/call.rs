//! One call into the library: without the GIL, open to signals, and with exceptions for its errors.

use pyo3::{
    create_exception,
    exceptions::{PyRuntimeError, PyValueError},
    prelude::*,
};
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde_json::json;
use std::{
    cell::RefCell,
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
    sync::{Mutex, PoisonError, mpsc},
    time::{Duration, Instant},
};
use tilewright::{PlanSummary, Report, watch::watched};

create_exception!(
    tilewright,
    Error,
    PyRuntimeError,
    "A job failed. Bad input is a ValueError or TypeError instead."
);
create_exception!(tilewright, RefusedError, Error, "Even the smallest piece of the job exceeds a limit.");
create_exception!(tilewright, UnavailableError, Error, "The backend cannot be opened on this machine.");
create_exception!(tilewright, DeviceError, Error, "The device or its driver failed. The next call may work.");
create_exception!(tilewright, DeviceLostError, DeviceError, "The driver has given up on the device.");

/// How often a job lets Python handle signals and draw its progress.
const GLANCE: Duration = Duration::from_millis(50);

pub fn exception(error: impl Into<anyhow::Error>) -> PyErr {
    let error = error.into();
    let message = format!("{error:#}");
    match error.downcast_ref() {
        Some(tilewright::Error::Refused(_)) => RefusedError::new_err(message),
        Some(tilewright::Error::Unavailable { .. }) => UnavailableError::new_err(message),
        Some(tilewright::Error::Device { .. }) => DeviceError::new_err(message),
        Some(tilewright::Error::Lost { .. }) => DeviceLostError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// Threads for a forked process, to which rayon's own did not come along; `None` in the first process.
fn threads_after_fork() -> PyResult<Option<&'static ThreadPool>> {
    static OWNER: Mutex<Option<(u32, Option<&ThreadPool>)>> = Mutex::new(None);
    let (mut owner, process) = (OWNER.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    let (known, threads) = owner.get_or_insert((process, None));
    if *known != process {
        let fresh = ThreadPoolBuilder::new().build().map_err(|error| Error::new_err(error.to_string()))?;
        (*known, *threads) = (process, Some(&*Box::leak(Box::new(fresh))));
    }
    Ok(*threads)
}

/// What a call has come by while it looked at Python.
#[derive(Default)]
struct Seen {
    meter: Option<Py<PyAny>>,
    raised: Option<PyErr>,
}

impl Seen {
    fn glance(&mut self, py: Python<'_>, job: &str, done: f64) -> PyResult<()> {
        py.check_signals()?;
        let meter = match &self.meter {
            Some(meter) => meter,
            None => {
                self.meter.insert(py.import("tilewright._progress")?.call_method1("Meter", (job,))?.unbind())
            }
        };
        meter.call_method1(py, "show", (done,)).map(drop)
    }
}

/// Runs `work`, and looks at Python now and then. With `threads` the work runs on those, and this one only looks.
fn watch<T: Send>(
    job: &'static str,
    threads: Option<&ThreadPool>,
    work: impl FnOnce() -> T + Send,
) -> (T, Seen) {
    let (seen, mut last) = (Rc::new(RefCell::new(Seen::default())), Instant::now());
    let own = seen.clone();
    let mut watcher = move |done| {
        if last.elapsed() < GLANCE {
            return ControlFlow::Continue(());
        }
        let mut seen = own.borrow_mut();
        seen.raised = Python::try_attach(|py| seen.glance(py, job, done).err()).flatten();
        last = Instant::now();
        if seen.raised.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let Some(threads) = threads else { return (watched(watcher, work), seen.take()) };
    let ((tell, told), mut outcome) = (mpsc::sync_channel(1), None);
    let relay = move |done| match tell.try_send(done) {
        Err(mpsc::TrySendError::Disconnected(_)) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    threads.in_place_scope(|scope| {
        scope.spawn(|_| outcome = Some(watched(relay, work)));
        _ = told.into_iter().try_for_each(&mut watcher);
    });
    (outcome.expect("the scope waits for its work"), seen.take())
}

/// Runs `work` for a `job` of this name. All that uses threads or a GPU must come through here: a job takes
/// the GIL while it holds a GPU, so nothing may wait for one while it holds the GIL.
pub fn run<T: Send>(
    py: Python<'_>,
    job: &'static str,
    work: impl FnOnce() -> anyhow::Result<T> + Send,
) -> PyResult<T> {
    let threads = threads_after_fork()?;
    let (outcome, Seen { meter, raised }) =
        py.detach(|| watch(job, threads, || catch_unwind(AssertUnwindSafe(work))));
    let closed =
        meter.map(|meter| meter.call_method1(py, "close", (matches!(outcome, Ok(Ok(_))),))).transpose();
    raised.map_or(closed, Err)?;
    outcome
        .map_err(|_| Error::new_err(format!("{job} met a bug in Tilewright; see standard error")))?
        .map_err(exception)
}

/// The report and the plan of a call. They are put into words only if someone asks.
#[pyclass(frozen)]
pub struct Ran {
    report: Report,
    plan: Box<dyn Fn() -> PlanSummary + Send + Sync>,
}

impl Ran {
    pub fn new(report: Report, plan: impl Fn() -> PlanSummary + Send + Sync + 'static) -> Self {
        Self { report, plan: Box::new(plan) }
    }
}

#[pymethods]
impl Ran {
    fn describe(&self) -> String {
        let plan = (self.plan)();
        json!([[self.report, self.report.to_string()], [plan, plan.rows(), plan.to_string()]]).to_string()
    }
}
