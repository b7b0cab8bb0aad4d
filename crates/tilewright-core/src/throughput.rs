//! The verdict on whether the exact encode is fast enough for a billion rows.

use serde::Serialize;

/// Where an encode ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum EncodePath {
    /// A launch completed on a hardware GPU.
    Device,
    /// The host, or a software adapter.
    Cpu,
}

/// Why there is no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum EncodeDecisionBlocked {
    /// No hardware GPU was found.
    NoDevice,
    /// A GPU was found, but no kernel for this atom fits it.
    NoDeviceEncodeKernel,
    /// A GPU could have run the encode and did not.
    DeviceNotEngaged,
}

/// Whether the exact encode can serve, or an approximate one must replace it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum EncodeDeploymentDecision {
    /// A GPU reached the target.
    Met {
        /// The rate of the whole call.
        measured_rows_per_sec: f64,
        /// The rate that was asked for.
        target_rows_per_sec: f64,
    },
    /// A GPU ran and fell short.
    Unmet {
        /// The rate of the whole call.
        measured_rows_per_sec: f64,
        /// The rate that was asked for.
        target_rows_per_sec: f64,
    },
    /// No GPU rate was measured. A CPU rate, however high, gives this.
    Undetermined {
        /// What stood in the way.
        reason: EncodeDecisionBlocked,
    },
}

impl EncodeDeploymentDecision {
    /// The default target, which encodes a billion rows in under three hours.
    pub const TARGET_ROWS_PER_SEC: f64 = 100_000.0;

    /// Judges a measurement against the default target.
    pub fn from_device_measurement(engaged: bool, rows_per_sec: f64) -> Self {
        Self::against_target(engaged, rows_per_sec, Self::TARGET_ROWS_PER_SEC)
    }

    /// Judges a measurement against the caller's target.
    pub fn against_target(engaged: bool, measured_rows_per_sec: f64, target_rows_per_sec: f64) -> Self {
        if !(engaged && measured_rows_per_sec.is_finite() && measured_rows_per_sec > 0.0) {
            Self::Undetermined { reason: EncodeDecisionBlocked::DeviceNotEngaged }
        } else if measured_rows_per_sec >= target_rows_per_sec {
            Self::Met { measured_rows_per_sec, target_rows_per_sec }
        } else {
            Self::Unmet { measured_rows_per_sec, target_rows_per_sec }
        }
    }
}

/// The timing of one whole encode, transfers and fallback rows included, and its verdict.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct DeviceEncodeThroughput {
    /// Rows encoded.
    pub n_rows: usize,
    /// Wall time of the call.
    pub encode_secs: f64,
    /// `n_rows / encode_secs`, or 0 when the time is not positive.
    pub rows_per_sec: f64,
    /// Where it ran.
    pub path: EncodePath,
    /// The verdict.
    pub decision: EncodeDeploymentDecision,
}

impl DeviceEncodeThroughput {
    /// Derives the rate, and the verdict against the default target, from a timing.
    pub fn new(n_rows: usize, encode_secs: f64, path: EncodePath) -> Self {
        let rows_per_sec = if encode_secs > 0.0 { n_rows as f64 / encode_secs } else { 0.0 };
        let engaged = path == EncodePath::Device;
        let decision = EncodeDeploymentDecision::from_device_measurement(engaged, rows_per_sec);
        Self { n_rows, encode_secs, rows_per_sec, path, decision }
    }

    /// Whether a hardware GPU did the work.
    pub fn device_engaged(&self) -> bool {
        self.path == EncodePath::Device
    }
}
