//! encode under `auto`, which must also say why a job that was worth a GPU did not get one.

use super::Prepared;
use crate::cost;
use tilewright_core::{
    Buffer, EncodeDecisionBlocked, Result,
    encode::{Atoms, AtomsShape, EncodeShape, Encoded, Encoder, Fit},
};

/// Beside the atoms stand the rows of all their calls together, as far as they are known.
type AutoEncoder = Prepared<(Atoms, usize), dyn Encoder>;

impl AutoEncoder {
    fn explained<Fits>(&self, answer: Encoded<Fits>) -> Encoded<Fits> {
        let blocked = match (answer.report.adapter.hardware, self.auto.preferred().0.adapter().hardware) {
            (true, _) => None,
            (false, true) => Some(EncodeDecisionBlocked::NoDeviceEncodeKernel),
            (false, false) => Some(EncodeDecisionBlocked::NoDevice),
        };
        Encoded { blocked, ..answer }
    }
}

impl Encoder for AutoEncoder {
    fn shape(&self) -> &AtomsShape {
        self.source.0.shape()
    }

    fn encode_into(&self, rows: &[f32], amplitudes: Option<&[f32]>, fits: &mut [Fit]) -> Result<Encoded<()>> {
        let (shape, total) = (self.shape().encode_into(rows, amplitudes, fits)?, self.source.1);
        let whole = EncodeShape { rows: shape.rows.max(total), ..shape };
        match self.auto.keeps(cost::encode(&whole), shape.rows >= total) {
            None => self.encode_for_verdict(rows, amplitudes, fits),
            too_small => self.on_host(too_small, |encoder| encoder.encode_into(rows, amplitudes, fits)),
        }
    }

    fn encode_for_verdict(
        &self,
        rows: &[f32],
        amplitudes: Option<&[f32]>,
        fits: &mut [Fit],
    ) -> Result<Encoded<()>> {
        Ok(self.explained(self.on_host(None, |encoder| encoder.encode_into(rows, amplitudes, fits))?))
    }

    fn encode_resident(
        &self,
        rows: &Buffer<f32>,
        amplitudes: Option<&Buffer<f32>>,
    ) -> Result<Encoded<Buffer<Fit>>> {
        Ok(self.explained(self.on_buffers(|encoder| encoder.encode_resident(rows, amplitudes))?))
    }
}
