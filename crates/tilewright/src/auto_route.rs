//! A dictionary under `auto`: prepared on each backend when a route first goes there.

use crate::{
    auto::{Auto, Prepared},
    cost,
};
use std::sync::Arc;
use tilewright_core::{
    Backend, Buffer, Progress, Result,
    route::{Items, ResidentRouted, Routed, Router},
};

pub(crate) struct AutoRouter<'a> {
    auto: Arc<Auto>,
    items: Items<'a>,
    prepared: Prepared<dyn Router + 'a>,
}

impl<'a> AutoRouter<'a> {
    pub(crate) fn new(auto: Arc<Auto>, items: Items<'a>) -> Self {
        Self { auto, items, prepared: Prepared::new() }
    }

    fn on(&self, backend: &dyn Backend) -> Result<Arc<dyn Router + 'a>> {
        self.prepared.on(backend, || backend.prepare_route(&self.items))
    }
}

impl Router for AutoRouter<'_> {
    fn route_with_progress(&self, rows: &[f32], top: usize, progress: Progress<'_>) -> Result<Routed> {
        let saving = match self.items.shape().route(rows.len(), top)? {
            _ if self.items.largest().is_nan() => {
                Err("the CPU reads the items as fast as it could send them to a GPU".into())
            }
            shape => cost::route(&shape),
        };
        let too_small = self.auto.keeps(saving, true);
        let job = |backend: &dyn Backend| self.on(backend)?.route_with_progress(rows, top, progress);
        self.auto.reported(too_small, job, |answer| &mut answer.report)
    }

    fn route_resident(&self, rows: &Buffer<f32>, top: usize) -> Result<ResidentRouted> {
        self.auto
            .on_preferred(|backend| self.on(backend)?.route_resident(rows, top), |answer| &mut answer.report)
    }
}
