//! Atoms under `auto`: prepared on each backend when an encode first goes there.

use crate::auto::{Auto, Prepared};
use std::sync::Arc;
use tilewright_core::{
    Backend, Buffer, EncodeDecisionBlocked, Result,
    encode::{Atoms, AtomsShape, EncodeShape, Encoded, Encoder, Fit},
};

/// Fewer products of a row's value and a decoder's than this take the CPU a few milliseconds.
const MIN_PRODUCTS: usize = 1 << 20;

pub(crate) struct AutoEncoder {
    auto: Arc<Auto>,
    atoms: Atoms,
    prepared: Prepared<dyn Encoder>,
}

impl AutoEncoder {
    pub(crate) fn new(auto: Arc<Auto>, atoms: Atoms) -> Self {
        Self { auto, atoms, prepared: Prepared::new() }
    }

    /// Why this encode is not worth a GPU.
    pub(crate) fn too_small(shape: &EncodeShape) -> Option<String> {
        let AtomsShape { family, atoms, width, .. } = shape.atoms;
        // Solving a row costs about as much as 64 more values would.
        let least =
            MIN_PRODUCTS / [atoms, family.basis_len(), width + 64].into_iter().fold(1, usize::saturating_mul);
        (shape.rows <= least).then(|| format!("up to {least} rows are too few for a GPU"))
    }

    fn on(&self, backend: &dyn Backend) -> Result<Arc<dyn Encoder>> {
        self.prepared.on(backend, || backend.prepare_encode(&self.atoms))
    }

    /// Says why a job that was worth a GPU did not get one.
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
        self.atoms.shape()
    }

    fn encode_into(&self, rows: &[f32], amplitudes: Option<&[f32]>, fits: &mut [Fit]) -> Result<Encoded<()>> {
        let too_small = Self::too_small(&self.shape().encode_into(rows, amplitudes, fits)?);
        let small = too_small.is_some();
        let job = |backend: &dyn Backend| self.on(backend)?.encode_into(rows, amplitudes, fits);
        let answer = self.auto.reported(too_small, job, |answer| &mut answer.report)?;
        Ok(if small { answer } else { self.explained(answer) })
    }

    fn encode_resident(
        &self,
        rows: &Buffer<f32>,
        amplitudes: Option<&Buffer<f32>>,
    ) -> Result<Encoded<Buffer<Fit>>> {
        let job = |backend: &dyn Backend| self.on(backend)?.encode_resident(rows, amplitudes);
        Ok(self.explained(self.auto.on_preferred(job, |answer| &mut answer.report)?))
    }
}
