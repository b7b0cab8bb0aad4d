//! Records under `auto`: prepared on the GPU when a comparison first goes there.

use crate::{
    auto::{Auto, Prepared},
    cost,
};
use std::sync::Arc;
use tilewright_core::{
    Backend, Buffer, Result,
    compare::{Compared, Comparer, Pairs, Records, ResidentCompared, Want},
};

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
        let saving = cost::compare(&self.records.shape(Pairs::Indexed(pairs.len())));
        self.auto.reported(self.auto.keeps(saving, true), job, |answer| &mut answer.report)
    }

    fn compare_resident(&self, pairs: &Buffer<u32>, want: Want<'_>) -> Result<ResidentCompared> {
        self.auto.on_preferred(
            |backend| self.on(backend)?.compare_resident(pairs, want),
            |answer| &mut answer.report,
        )
    }
}
