//! A dictionary under `auto`: prepared on each backend when a route first goes there.

use crate::engine::Auto;
use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};
use tilewright_core::{
    Backend, Buffer, DictionaryScoreRoutePlan, Progress, Result,
    route::{Items, ResidentRouted, RouteShape, Routed, Router},
};

pub(crate) struct AutoRouter<'a> {
    auto: Arc<Auto>,
    items: Items<'a>,
    /// On the CPU, and on the GPU.
    prepared: [Mutex<Option<Arc<dyn Router + 'a>>>; 2],
}

impl<'a> AutoRouter<'a> {
    pub(crate) fn new(auto: Arc<Auto>, items: Items<'a>) -> Self {
        Self { auto, items, prepared: Default::default() }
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
        let slot = &self.prepared[usize::from(backend.adapter().hardware)];
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match &*slot {
            Some(router) => router.clone(),
            None => slot.insert(backend.prepare_route(&self.items)?.into()).clone(),
        })
    }
}

/// Adds to the report why the backend was chosen, and the time spent opening and preparing it.
fn explained<W, F>(mut answer: Routed<W, F>, notes: Vec<String>, start: Instant) -> Routed<W, F> {
    answer.report.notes.splice(..0, notes);
    answer.report.seconds = start.elapsed().as_secs_f64();
    answer
}

impl Router for AutoRouter<'_> {
    fn route_with_progress(&self, rows: &[f32], top: usize, progress: Progress<'_>) -> Result<Routed> {
        let start = Instant::now();
        let too_small = Self::too_small(&self.items.shape().route(rows.len(), top)?);
        let (answer, notes) =
            self.auto.run(too_small, |backend| self.on(backend)?.route_with_progress(rows, top, progress))?;
        Ok(explained(answer, notes, start))
    }

    fn route_resident(&self, rows: &Buffer<f32>, top: usize) -> Result<ResidentRouted> {
        let start = Instant::now();
        let (backend, notes) = self.auto.preferred();
        Ok(explained(self.on(backend)?.route_resident(rows, top)?, notes, start))
    }
}
