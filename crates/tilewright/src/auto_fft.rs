//! An fft job under `auto`: prepared on each backend when a batch first goes there.

use crate::auto::{Auto, Prepared};
use std::sync::Arc;
use tilewright_core::{
    Backend, Buffer, Result,
    fft::{FftJob, FftShape, Transformed, Transformer},
};

/// Less work than this, in points times their stages of two, does not repay opening a GPU.
const MIN_WORK: usize = 1 << 33;

pub(crate) struct AutoTransformer {
    auto: Arc<Auto>,
    job: FftJob,
    /// The signals of all its calls together, as far as they are known.
    total: usize,
    prepared: Prepared<dyn Transformer>,
}

impl AutoTransformer {
    pub(crate) fn new(auto: Arc<Auto>, job: FftJob, total: usize) -> Self {
        Self { auto, job, total, prepared: Prepared::new() }
    }

    /// Why `batch` host signals of a valid `shape` are not worth a GPU.
    pub(crate) fn too_small(shape: &FftShape, batch: usize) -> Option<String> {
        let work = shape.smooth_sweeps().into_iter().map(|sweep| {
            let stages = (sweep.length.ilog2() as usize) << u8::from(sweep.is_twice());
            [sweep.rows, sweep.framing.frames, sweep.columns, sweep.length, stages]
                .into_iter()
                .fold(batch, usize::saturating_mul)
        });
        (work.fold(0, usize::saturating_add) < MIN_WORK)
            .then(|| "the CPU finishes this before a GPU has its signals".into())
    }

    fn on(&self, backend: &dyn Backend) -> Result<Arc<dyn Transformer>> {
        self.prepared.on(backend, || backend.prepare_fft(&self.job))
    }
}

impl Transformer for AutoTransformer {
    fn shape(&self) -> &FftShape {
        self.job.shape()
    }

    fn words_into(&self, input: &[f32], output: &mut [f32]) -> Result<Transformed<()>> {
        let too_small = Self::too_small(
            self.shape(),
            self.shape().batch(input.len(), Some(output.len()))?.max(self.total),
        );
        self.auto.reported(
            too_small,
            |backend| self.on(backend)?.words_into(input, output),
            |answer| &mut answer.report,
        )
    }

    fn words_resident(&self, input: &Buffer<f32>) -> Result<Transformed<Buffer<f32>>> {
        self.auto.on_preferred(|backend| self.on(backend)?.words_resident(input), |answer| &mut answer.report)
    }
}
