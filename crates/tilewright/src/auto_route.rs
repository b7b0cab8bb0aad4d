//! A dictionary under `auto`: prepared on each backend when a route first goes there.

use crate::auto::{Auto, Prepared};
use std::sync::Arc;
use tilewright_core::{
    Backend, Buffer, DictionaryScoreRoutePlan, Progress, Result,
    route::{Items, ResidentRouted, RouteShape, Routed, Router},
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

    /// Why this route is not worth a GPU.
    pub(crate) fn too_small(shape: &RouteShape) -> Option<String> {
        let plan = DictionaryScoreRoutePlan::default_for_shape(
            shape.rows,
            shape.dictionary.items,
            shape.dictionary.dim,
        );
        (!plan.device_admitted)
            .then(|| format!("fewer than {} scores are too few for a GPU", plan.device_min_score_elems))
    }

    fn on(&self, backend: &dyn Backend) -> Result<Arc<dyn Router + 'a>> {
        self.prepared.on(backend, || backend.prepare_route(&self.items))
    }
}

impl Router for AutoRouter<'_> {
    fn route_with_progress(&self, rows: &[f32], top: usize, progress: Progress<'_>) -> Result<Routed> {
        let fleeting = self
            .items
            .largest()
            .is_nan()
            .then(|| "a few rows are too few for a GPU that lacks the items".into());
        let too_small = Self::too_small(&self.items.shape().route(rows.len(), top)?).or(fleeting);
        let job = |backend: &dyn Backend| self.on(backend)?.route_with_progress(rows, top, progress);
        self.auto.reported(too_small, job, |answer| &mut answer.report)
    }

    fn route_resident(&self, rows: &Buffer<f32>, top: usize) -> Result<ResidentRouted> {
        self.auto
            .on_preferred(|backend| self.on(backend)?.route_resident(rows, top), |answer| &mut answer.report)
    }
}
