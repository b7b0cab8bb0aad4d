//! encode under `auto`, which must also say why a job that was worth a GPU did not get one.

use super::Prepared;
use tilewright_core::{
    Buffer, EncodeDecisionBlocked, Result,
    encode::{Atoms, AtomsShape, EncodeShape, Encoded, Encoder, Fit},
};

/// Fewer products of a row's value and a decoder's than this take the CPU a few milliseconds.
const MIN_PRODUCTS: usize = 1 << 20;

/// Why this encode is not worth a GPU.
pub(crate) fn too_small(shape: &EncodeShape) -> Option<String> {
    let AtomsShape { family, atoms, width, .. } = shape.atoms;
    // Solving a row costs about as much as 64 more values would.
    let least =
        MIN_PRODUCTS / [atoms, family.basis_len(), width + 64].into_iter().fold(1, usize::saturating_mul);
    (shape.rows <= least).then(|| format!("up to {least} rows are too few for a GPU"))
}

impl Prepared<Atoms, dyn Encoder> {
    fn explained<Fits>(&self, answer: Encoded<Fits>) -> Encoded<Fits> {
        let blocked = match (answer.report.adapter.hardware, self.auto.preferred().0.adapter().hardware) {
            (true, _) => None,
            (false, true) => Some(EncodeDecisionBlocked::NoDeviceEncodeKernel),
            (false, false) => Some(EncodeDecisionBlocked::NoDevice),
        };
        Encoded { blocked, ..answer }
    }
}

impl Encoder for Prepared<Atoms, dyn Encoder> {
    fn shape(&self) -> &AtomsShape {
        self.source.shape()
    }

    fn encode_into(&self, rows: &[f32], amplitudes: Option<&[f32]>, fits: &mut [Fit]) -> Result<Encoded<()>> {
        let too_small = too_small(&self.shape().encode_into(rows, amplitudes, fits)?);
        let small = too_small.is_some();
        let answer = self.on_host(too_small, |encoder| encoder.encode_into(rows, amplitudes, fits))?;
        Ok(if small { answer } else { self.explained(answer) })
    }

    fn encode_resident(
        &self,
        rows: &Buffer<f32>,
        amplitudes: Option<&Buffer<f32>>,
    ) -> Result<Encoded<Buffer<Fit>>> {
        Ok(self.explained(self.on_buffers(|encoder| encoder.encode_resident(rows, amplitudes))?))
    }
}
