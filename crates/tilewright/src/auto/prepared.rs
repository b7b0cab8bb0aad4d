//! Jobs that `auto` prepares on each backend when a call first goes there.

use super::{Auto, Reported};
use crate::cost;
use std::sync::{Arc, Mutex, PoisonError};
use tilewright_core::{
    Backend, Buffer, Progress, Result,
    compare::{Compared, Comparer, Pairs, Records, ResidentCompared, Want},
    fft::{FftJob, FftShape, Transformed, Transformer},
    route::{Items, ResidentRouted, Routed, Router},
};

/// What is to be prepared, and what has been on each backend.
pub(crate) struct Prepared<Source, T: ?Sized> {
    pub(super) auto: Arc<Auto>,
    pub(super) source: Source,
    prepare: fn(&dyn Backend, &Source) -> Result<Box<T>>,
    slots: [Mutex<Option<Arc<T>>>; 3],
}

impl<Source, T: ?Sized> Prepared<Source, T> {
    pub(crate) fn new(
        auto: &Arc<Auto>,
        source: Source,
        prepare: fn(&dyn Backend, &Source) -> Result<Box<T>>,
    ) -> Box<Self> {
        Box::new(Self { auto: auto.clone(), source, prepare, slots: Default::default() })
    }

    fn on(&self, backend: &dyn Backend) -> Result<Arc<T>> {
        let slot = &self.slots[backend.adapter().backend as usize];
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match &*slot {
            Some(prepared) => prepared.clone(),
            None => slot.insert((self.prepare)(backend, &self.source)?.into()).clone(),
        })
    }

    /// Makes a `call` on host slices, on the backend that suits it.
    pub(super) fn on_host<A: Reported>(
        &self,
        too_small: Option<String>,
        mut call: impl FnMut(&T) -> Result<A>,
    ) -> Result<A> {
        self.auto.reported(too_small, |backend| call(&*self.on(backend)?))
    }

    /// Makes a `call` on buffers, where those live.
    pub(super) fn on_buffers<A: Reported>(&self, call: impl Fn(&T) -> Result<A>) -> Result<A> {
        self.auto.on_preferred(|backend| call(&*self.on(backend)?))
    }
}

impl<'a> Router for Prepared<Items<'a>, dyn Router + 'a> {
    fn route_with_progress(&self, rows: &[f32], top: usize, progress: Progress<'_>) -> Result<Routed> {
        let saving = match self.source.shape().route(rows.len(), top)? {
            _ if self.source.largest().is_nan() => {
                Err("the CPU reads the items as fast as it could send them to a GPU".into())
            }
            shape => cost::route(&shape),
        };
        self.on_host(self.auto.keeps(saving, true), |router| router.route_with_progress(rows, top, progress))
    }

    fn route_resident(&self, rows: &Buffer<f32>, top: usize) -> Result<ResidentRouted> {
        self.on_buffers(|router| router.route_resident(rows, top))
    }
}

impl<'a> Comparer for Prepared<&'a Records, dyn Comparer + 'a> {
    fn compare(&self, pairs: &[[u32; 2]], want: Want<'_>) -> Result<Compared> {
        let saving = cost::compare(&self.source.shape(Pairs::Indexed(pairs.len())));
        self.on_host(self.auto.keeps(saving, true), |comparer| comparer.compare(pairs, want))
    }

    fn compare_resident(&self, pairs: &Buffer<u32>, want: Want<'_>) -> Result<ResidentCompared> {
        self.on_buffers(|comparer| comparer.compare_resident(pairs, want))
    }
}

/// Beside the job stand the signals of all its calls together, as far as they are known.
impl Transformer for Prepared<(FftJob, usize), dyn Transformer> {
    fn shape(&self) -> &FftShape {
        self.source.0.shape()
    }

    fn words_into(&self, input: &[f32], output: &mut [f32]) -> Result<Transformed<()>> {
        let (batch, total) = (self.shape().batch(input.len(), Some(output.len()))?, self.source.1);
        let too_small = self.auto.keeps(cost::fft(self.shape(), batch.max(total)), batch >= total);
        self.on_host(too_small, |transformer| transformer.words_into(input, output))
    }

    fn words_resident(&self, input: &Buffer<f32>) -> Result<Transformed<Buffer<f32>>> {
        self.on_buffers(|transformer| transformer.words_resident(input))
    }
}
