//! What really ran.

use crate::{BackendKind, Device, Kernel, Options, fit::Grid};
use bytesize::ByteSize;
use serde::Serialize;
use std::fmt;

/// The processor behind a backend.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Adapter {
    /// The backend that drives it.
    pub backend: BackendKind,
    /// Its name, from the driver.
    #[serde(rename = "adapter")]
    pub name: String,
    /// Whether it is a hardware GPU. The CPU and software adapters are not.
    pub hardware: bool,
    /// The profile it stands in for.
    pub profile: Option<String>,
}

impl Adapter {
    /// The adapter of a GPU that was found, and that GPU under the profile in `options`.
    pub fn of_gpu(backend: BackendKind, hardware: bool, found: Device, options: &Options) -> (Self, Device) {
        let profile = options.profile.as_ref();
        let adapter =
            Self { backend, name: found.name.clone(), hardware, profile: profile.map(|p| p.name.clone()) };
        (adapter, profile.map(|profile| found.under(profile)).unwrap_or(found))
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.backend, self.name)?;
        if !self.hardware && self.backend != BackendKind::Cpu {
            f.write_str(" (software, not a GPU)")?;
        }
        self.profile.iter().try_for_each(|profile| write!(f, " as {profile}"))
    }
}

/// The record of a call. It exists only once the device has finished without error.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// Where it ran.
    #[serde(flatten)]
    pub adapter: Adapter,
    /// The variant that ran.
    pub variant: &'static str,
    /// Wall time of the whole call.
    pub seconds: f64,
    /// The part of it spent compiling kernels on their first use.
    pub compile_seconds: f64,
    /// The part of it that the host spent uploading and downloading.
    pub transfer_seconds: f64,
    /// The most memory that the job held at once: prepared data, scratch and, on a GPU, outputs.
    pub peak_bytes: u64,
    /// Kernels launched.
    pub launches: usize,
    /// Why this backend ran, and anything unusual about the input.
    pub notes: Vec<String>,
    /// Every launch, when [`Options::trace`] is set.
    #[serde(skip)]
    pub trace: Vec<TracedLaunch>,
}

/// A launch as the backend made it.
#[derive(Clone, Debug)]
pub struct TracedLaunch {
    /// What ran.
    pub kernel: Kernel,
    /// On how many cubes.
    pub grid: Grid,
    /// From queueing it until the device had finished it.
    pub seconds: f64,
}

impl Report {
    /// A report with no time, memory or launches in it yet.
    pub fn new(adapter: Adapter, variant: &'static str) -> Self {
        Self {
            adapter,
            variant,
            seconds: 0.0,
            compile_seconds: 0.0,
            transfer_seconds: 0.0,
            peak_bytes: 0,
            launches: 0,
            notes: Vec::new(),
            trace: Vec::new(),
        }
    }

    /// Counts in the times, launches, memory and notes of a `later` call. If that ran elsewhere, as it does once
    /// a device is lost, its adapter and variant stand.
    pub fn absorb(&mut self, later: &Self) {
        if self.adapter != later.adapter {
            self.notes.push(format!("it began with {}", self.adapter));
            (self.adapter, self.variant) = (later.adapter.clone(), later.variant);
        }
        self.seconds += later.seconds;
        self.compile_seconds += later.compile_seconds;
        self.transfer_seconds += later.transfer_seconds;
        self.launches += later.launches;
        for note in &later.notes {
            if !self.notes.contains(note) {
                self.notes.push(note.clone());
            }
        }
        self.peak_bytes = self.peak_bytes.max(later.peak_bytes);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "ran      {}", self.adapter)?;
        writeln!(f, "variant  {}", self.variant)?;
        write!(f, "time     {:.3} ms", self.seconds * 1e3)?;
        if self.launches > 0 {
            let (compile, transfer) = (self.compile_seconds * 1e3, self.transfer_seconds * 1e3);
            write!(f, " ({compile:.3} compiling, {transfer:.3} in transfers, {} launches)", self.launches)?;
        }
        write!(f, "\nmemory   {}", ByteSize(self.peak_bytes))?;
        self.notes.iter().try_for_each(|note| write!(f, "\nnote     {note}"))
    }
}
