//! From a finished encode to the verdict on its speed.

use super::{Encoded, Encoder, answer::blank_fits};
use crate::{
    BackendKind, DeviceEncodeThroughput, EncodeDecisionBlocked, EncodeDeploymentDecision, EncodePath, Result,
};
use std::time::Instant;

impl<Fits> Encoded<Fits> {
    /// The rate and the verdict, by the report's time. The path is the device only if a hardware
    /// GPU ran the encode and left at most 1% of the rows to the host.
    pub fn throughput(&self) -> DeviceEncodeThroughput {
        let (adapter, rows) = (&self.report.adapter, self.tally.rows());
        let engaged =
            adapter.hardware && self.report.launches > 0 && 100 * self.tally.retried_on_host <= rows;
        let path = if engaged { EncodePath::Device } else { EncodePath::Cpu };
        let mut measured = DeviceEncodeThroughput::new(rows, self.report.seconds, path);
        let software = !adapter.hardware && adapter.backend != BackendKind::Cpu;
        if let Some(reason) = self.blocked.or(software.then_some(EncodeDecisionBlocked::NoDevice)) {
            measured.decision = EncodeDeploymentDecision::Undetermined { reason };
        }
        measured
    }
}

/// Times the whole of [`sae_certified_encode_batch`](super::sae_certified_encode_batch), transfers and
/// retries included, after one call to warm up. `auto` takes a GPU if it has one, however few the rows.
/// A launch that fails is an error, never a verdict.
pub fn measure_device_encode_throughput(
    encoder: &dyn Encoder,
    rows: &[f32],
    amplitudes: Option<&[f32]>,
) -> Result<DeviceEncodeThroughput> {
    let call = || encoder.encode_for_verdict(rows, amplitudes, &mut blank_fits(encoder, rows, amplitudes)?);
    call()?;
    let start = Instant::now();
    let mut answer = call()?;
    answer.report.seconds = start.elapsed().as_secs_f64();
    Ok(answer.throughput())
}
