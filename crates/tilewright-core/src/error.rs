//! Errors, and the planner's refusals.

use crate::BackendKind;
use std::fmt;

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call gave no answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arguments do not describe a job.
    #[error("{0}")]
    Input(String),
    /// The job cannot be fitted to the device.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The backend cannot be opened on this machine.
    #[error("the {backend} backend is unavailable: {reason}")]
    Unavailable {
        /// The backend that was asked for.
        backend: BackendKind,
        /// What is missing.
        reason: String,
    },
    /// The device or its driver failed during the call.
    #[error("the {backend} device failed: {reason}")]
    Device {
        /// The backend that was running.
        backend: BackendKind,
        /// What the driver said. The next call may work.
        reason: String,
    },
    /// The driver has given up on the device, with its buffers and all that was prepared on it.
    #[error("the {backend} device is lost: {reason}")]
    Lost {
        /// The backend that was running.
        backend: BackendKind,
        /// What the driver said, and how to get the device back.
        reason: String,
    },
    /// A [watcher](crate::watch::watched) stopped the job.
    #[error("the job was interrupted")]
    Interrupted,
}

/// A limit that even the smallest piece of a job exceeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} needs {needed} {limit} and the limit is {available}; {}", limit.remedy())]
pub struct Refusal {
    /// The piece that does not fit.
    pub what: &'static str,
    /// The limit that it exceeds.
    pub limit: Limit,
    /// What it needs.
    pub needed: u64,
    /// What there is.
    pub available: u64,
}

impl Refusal {
    /// Of two ways to fail, the one to report: the least memory that would do, or else `self`.
    pub(crate) fn nearer(self, other: Self) -> Self {
        std::cmp::min_by_key(self, other, |refusal| {
            if refusal.limit == Limit::Memory { refusal.needed } else { u64::MAX }
        })
    }
}

/// A kind of limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Units in a cube.
    Units,
    /// Bytes of shared memory in a cube.
    Shared,
    /// Cubes in a launch.
    Grid,
    /// Arrays bound to a kernel.
    Arrays,
    /// Bytes in one bound array.
    Binding,
    /// Bytes in one device buffer.
    Buffer,
    /// Bytes of the memory budget.
    Memory,
    /// Bytes that the device could give, when other programs hold the rest.
    Free,
    /// Turns of one unit's loops, or operations in one launch.
    Turns,
}

impl Limit {
    /// Refuses `what` when it needs more of this limit than is available.
    pub fn check(self, what: &'static str, needed: u64, available: u64) -> Result<(), Refusal> {
        if needed <= available {
            return Ok(());
        }
        Err(Refusal { what, limit: self, needed, available })
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Memory => "raise the memory budget or make the job smaller",
            Self::Free => "stop other programs that use the device, or use the cpu backend",
            Self::Buffer => "pass host slices, which are streamed in pieces",
            _ => "use a larger device or the cpu backend",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Units => "units in a cube",
            Self::Shared => "bytes of shared memory",
            Self::Grid => "cubes in a launch",
            Self::Arrays => "bound arrays",
            Self::Binding => "bytes in one binding",
            Self::Buffer => "bytes in one buffer",
            Self::Memory => "bytes of memory",
            Self::Free => "bytes of free memory",
            Self::Turns => "steps of work",
        })
    }
}

impl Error {
    /// A buffer was passed to a backend other than the one that holds it.
    pub fn foreign_buffer() -> Self {
        Self::Input("the buffer belongs to another backend; upload it to this one".into())
    }
}
