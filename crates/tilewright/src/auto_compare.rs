//! Records under `auto`: prepared on the GPU when a comparison first goes there.

use crate::auto::{Auto, Prepared};
use std::sync::Arc;
use tilewright_core::{
    Backend, BatchSizer, Buffer, Result,
    compare::{Compared, Comparer, Pairs, Records, ResidentCompared, Want},
};

/// Up to this many pairs generated from records, the CPU is done before a GPU has opened.
const MIN_ALL_PAIRS: u64 = 1 << 24;

/// Why these pairs are not worth a GPU.
pub(crate) fn too_few(pairs: Pairs) -> Option<String> {
    let least = if matches!(pairs, Pairs::All { .. }) {
        MIN_ALL_PAIRS
    } else {
        BatchSizer::min_batch_for_gpu() as u64
    };
    (pairs.count() < least).then(|| format!("fewer than {least} pairs are too few for a GPU"))
}

pub(crate) struct AutoComparer<'a> {
    auto: Arc<Auto>,
    records: &'a Records,
    prepared: Prepared<dyn Comparer + 'a>,
}

impl<'a> AutoComparer<'a> {
    pub(crate) fn new(auto: Arc<Auto>, records: &'a Records) -> Self {
        Self { auto, records, prepared: Prepared::new() }
    }

    fn on(&self, backend: &dyn Backend) -> Result<Arc<dyn Comparer + 'a>> {
        self.prepared.on(backend, || backend.prepare_compare(self.records))
    }
}

impl Comparer for AutoComparer<'_> {
    fn compare(&self, pairs: &[[u32; 2]], want: Want<'_>) -> Result<Compared> {
        let job = |backend: &dyn Backend| self.on(backend)?.compare(pairs, want);
        self.auto.reported(too_few(Pairs::Indexed(pairs.len())), job, |answer| &mut answer.report)
    }

    fn compare_resident(&self, pairs: &Buffer<u32>, want: Want<'_>) -> Result<ResidentCompared> {
        self.auto.on_preferred(
            |backend| self.on(backend)?.compare_resident(pairs, want),
            |answer| &mut answer.report,
        )
    }
}
