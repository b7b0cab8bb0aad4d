//! An fft job under `auto`: prepared on each backend when a batch first goes there.

use crate::{
    auto::{Auto, Prepared},
    cost,
};
use std::sync::Arc;
use tilewright_core::{
    Backend, Buffer, Result,
    fft::{FftJob, FftShape, Transformed, Transformer},
};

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

    fn on(&self, backend: &dyn Backend) -> Result<Arc<dyn Transformer>> {
        self.prepared.on(backend, || backend.prepare_fft(&self.job))
    }
}

impl Transformer for AutoTransformer {
    fn shape(&self) -> &FftShape {
        self.job.shape()
    }

    fn words_into(&self, input: &[f32], output: &mut [f32]) -> Result<Transformed<()>> {
        let batch = self.shape().batch(input.len(), Some(output.len()))?;
        let too_small = self.auto.keeps(cost::fft(self.shape(), batch.max(self.total)), batch >= self.total);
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
