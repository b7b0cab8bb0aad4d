//! One handle on whichever backend should run a job.

use crate::{
    auto::{Auto, Prepared, Reported},
    cost::{self, Saving},
    open,
};
use bytemuck::Pod;
use std::{ops::Range, sync::Arc};
use tilewright_core::{
    Adapter, Backend, BackendKind, Buffer, Cells, CudaMemory, Device, Error, Options, Progress, Result,
    Storage,
    compare::{
        AllPairs, ComparePlan, CompareShape, Compared, Comparer, Matches, PairBatch, PairedRows, Pairs,
        Records, Want,
    },
    encode::{Atoms, EncodePlan, EncodeShape, Encoder},
    fft::{FftJob, FftPlan, FftShape, Transformer},
    raster::{RasterJob, RasterPlan, Rastered},
    reduce::{Bins, ReducePlan, Reduced, Reduction, Stats},
    route::{Items, ResidentItems, RoutePlan, RouteShape, Router},
};

/// Runs jobs on a backend chosen by name, or automatically. Clones share the backend, and any
/// number of threads may use it.
#[derive(Clone)]
pub struct Engine(Selection);

#[derive(Clone)]
enum Selection {
    Named(Arc<dyn Backend>),
    Auto(Arc<Auto>),
}

impl Engine {
    /// Tries CUDA, then a hardware wgpu adapter, then the CPU, and keeps small jobs on the CPU.
    /// Each report says why. No GPU is opened until that would have paid for itself.
    pub fn auto(options: &Options) -> Self {
        let own = options.clone();
        Self::auto_with(options, move |kind| open::open(kind, 0, &own))
    }

    /// The same, where `open` gives the CUDA and the wgpu backend, each when it is first wanted.
    pub fn auto_with(
        options: &Options,
        open: impl Fn(BackendKind) -> Result<Arc<dyn Backend>> + Send + Sync + 'static,
    ) -> Self {
        Self(Selection::Auto(Arc::new(Auto::new(options, Box::new(open)))))
    }

    /// Opens one backend, which runs every job or returns an error.
    pub fn open(kind: BackendKind, options: &Options) -> Result<Self> {
        Self::open_nth(kind, 0, options)
    }

    /// The same for the device with this `number` among those that [`devices`](crate::devices) lists.
    pub fn open_nth(kind: BackendKind, number: usize, options: &Options) -> Result<Self> {
        open::open(kind, number, options).map(Self::from)
    }

    /// Copies `values` to the backend that runs jobs on buffers: under `auto`, the GPU if there is one.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        Buffer::upload(self, values)
    }

    /// The plan of a route over host rows, with the backend that would run it and the reasons for that choice.
    pub fn explain_route(&self, shape: &RouteShape) -> Result<(RoutePlan, Adapter, Vec<String>)> {
        shape.validate()?;
        self.explain(self.keeps(cost::route(shape), false), |backend| backend.plan_route(shape))
    }

    /// The plan of a comparison, with the backend that would run it and the reasons for that choice.
    pub fn explain_compare(&self, shape: &CompareShape) -> Result<(ComparePlan, Adapter, Vec<String>)> {
        self.explain(self.keeps(cost::compare(shape), false), |backend| backend.plan_compare(shape))
    }

    /// The plan of an encode of host rows, with the backend that would run it and the reasons for that choice.
    pub fn explain_encode(&self, shape: &EncodeShape) -> Result<(EncodePlan, Adapter, Vec<String>)> {
        shape.validate()?;
        self.explain(self.keeps(cost::encode(shape), false), |backend| backend.plan_encode(shape))
    }

    /// The plan of a raster job on host slices, with the backend that would run it and the reasons for that choice.
    pub fn explain_raster(&self, job: &RasterJob) -> Result<(RasterPlan, Adapter, Vec<String>)> {
        job.validate()?;
        self.explain(self.keeps(cost::raster(job), false), |backend| backend.plan_raster(job))
    }

    /// The plan of a reduction of host cells, with the backend that would run it and the reasons for that choice.
    pub fn explain_reduce(
        &self,
        job: &Reduction,
        bins: Option<usize>,
    ) -> Result<(ReducePlan, Adapter, Vec<String>)> {
        job.validate()?;
        self.explain(self.keeps(cost::reduce(job, bins), false), |backend| backend.plan_reduce(job, bins))
    }

    /// The plan of an fft job on `batch` host signals, with the backend that would run it and the reasons for that choice.
    pub fn explain_fft(&self, shape: &FftShape, batch: usize) -> Result<(FftPlan, Adapter, Vec<String>)> {
        shape.validate()?;
        self.explain(self.keeps(cost::fft(shape, batch), false), |backend| backend.plan_fft(shape, batch))
    }

    /// Prepares atoms for `total` rows that will come in parts. `auto` chooses for them all at once.
    pub fn prepare_encode_for(&self, atoms: &Atoms, total: usize) -> Result<Box<dyn Encoder>> {
        match &self.0 {
            Selection::Named(backend) => backend.prepare_encode(atoms),
            Selection::Auto(auto) => {
                Ok(Prepared::new(auto, (atoms.clone(), total), |backend, (atoms, _)| {
                    backend.prepare_encode(atoms)
                }))
            }
        }
    }

    /// Prepares an fft job for `total` signals that will come in parts. `auto` chooses for them all at once.
    pub fn prepare_fft_for(&self, job: &FftJob, total: usize) -> Result<Box<dyn Transformer>> {
        job.validate()?;
        match &self.0 {
            Selection::Named(backend) => backend.prepare_fft(job),
            Selection::Auto(auto) => {
                Ok(Prepared::new(auto, (job.clone(), total), |backend, (job, _)| backend.prepare_fft(job)))
            }
        }
    }

    /// Why `auto` keeps a job on the CPU, as [`Auto::keeps`] says.
    fn keeps(&self, saving: Saving, finishes: bool) -> Option<String> {
        let Selection::Auto(auto) = &self.0 else { return None };
        auto.keeps(saving, finishes)
    }

    fn explain<P>(
        &self,
        too_small: Option<String>,
        plan: impl Fn(&dyn Backend) -> Result<P>,
    ) -> Result<(P, Adapter, Vec<String>)> {
        let plan = |backend: &dyn Backend| Ok((plan(backend)?, backend.adapter().clone()));
        let ((plan, adapter), notes) = match &self.0 {
            Selection::Named(backend) => (plan(&**backend)?, Vec::new()),
            Selection::Auto(auto) => auto.run(too_small, plan)?,
        };
        Ok((plan, adapter, notes))
    }

    /// Runs a `job` on the named backend, or on the one that suits it.
    fn run<T: Reported>(
        &self,
        too_small: Option<String>,
        mut job: impl FnMut(&dyn Backend) -> Result<T>,
    ) -> Result<T> {
        match &self.0 {
            Selection::Named(backend) => job(&**backend),
            Selection::Auto(auto) => auto.reported(too_small, job),
        }
    }

    /// The same for a job on buffers, which stays with them.
    fn run_resident<T: Reported>(&self, job: impl Fn(&dyn Backend) -> Result<T>) -> Result<T> {
        match &self.0 {
            Selection::Named(backend) => job(&**backend),
            Selection::Auto(auto) => auto.on_preferred(job),
        }
    }

    /// Either, for a reduction of these `cells`.
    fn reduce<T: Reported>(
        &self,
        (job, bins, cells): (&Reduction, Option<usize>, Cells<'_>),
        run: impl Fn(&dyn Backend) -> Result<T>,
    ) -> Result<T> {
        job.validate()?;
        match cells {
            Cells::Host(_) => self.run(self.keeps(cost::reduce(job, bins), true), run),
            Cells::Device(_) => self.run_resident(run),
        }
    }

    /// Calls on the backend that holds buffers. Bad input under `auto` also says why no earlier one does.
    fn on_preferred<T>(&self, call: impl FnOnce(&dyn Backend) -> Result<T>) -> Result<T> {
        match &self.0 {
            Selection::Named(backend) => call(&**backend),
            Selection::Auto(auto) => match auto.attempt(call) {
                (Err(Error::Input(problem)), notes) if !notes.is_empty() => {
                    Err(Error::Input(format!("{problem} ({})", notes.join("; "))))
                }
                (result, _) => result,
            },
        }
    }

    fn preferred(&self) -> &dyn Backend {
        match &self.0 {
            Selection::Named(backend) => &**backend,
            Selection::Auto(auto) => auto.preferred().0,
        }
    }
}

impl From<Arc<dyn Backend>> for Engine {
    fn from(backend: Arc<dyn Backend>) -> Self {
        Self(Selection::Named(backend))
    }
}

impl Backend for Engine {
    fn adapter(&self) -> &Adapter {
        self.preferred().adapter()
    }

    fn device(&self) -> Option<&Device> {
        self.preferred().device()
    }

    fn store(&self, bytes: &[u8]) -> Result<Arc<dyn Storage>> {
        self.on_preferred(|backend| backend.store(bytes))
    }

    unsafe fn borrow(&self, memory: CudaMemory) -> Result<Arc<dyn Storage>> {
        // SAFETY: the caller vouches for the memory.
        self.on_preferred(|backend| unsafe { backend.borrow(memory) })
    }

    fn driver(&self) -> Option<&str> {
        self.preferred().driver()
    }

    fn plan_route(&self, shape: &RouteShape) -> Result<RoutePlan> {
        Ok(self.explain_route(shape)?.0)
    }

    fn prepare_route<'a>(&self, items: &Items<'a>) -> Result<Box<dyn Router + 'a>> {
        match &self.0 {
            Selection::Named(backend) => backend.prepare_route(items),
            Selection::Auto(auto) => {
                Ok(Prepared::new(auto, items.clone(), |backend, items| backend.prepare_route(items)))
            }
        }
    }

    fn prepare_route_resident(&self, items: &ResidentItems) -> Result<Box<dyn Router>> {
        self.on_preferred(|backend| backend.prepare_route_resident(items))
    }

    fn plan_compare(&self, shape: &CompareShape) -> Result<ComparePlan> {
        Ok(self.explain_compare(shape)?.0)
    }

    fn compare_streamed(&self, batch: &PairBatch, want: Want<'_>) -> Result<Compared> {
        self.run(self.keeps(cost::compare(&batch.shape()), true), |backend| {
            backend.compare_streamed(batch, want)
        })
    }

    fn compare_rows(&self, rows: &PairedRows<'_>, want: Want<'_>) -> Result<Compared> {
        let reason = "the CPU compares these pairs as fast as it could pack them for a GPU";
        self.run(Some(reason.into()), |backend| backend.compare_rows(rows, want))
    }

    fn prepare_compare<'a>(&self, records: &'a Records) -> Result<Box<dyn Comparer + 'a>> {
        match &self.0 {
            Selection::Named(backend) => backend.prepare_compare(records),
            Selection::Auto(auto) => {
                Ok(Prepared::new(auto, records, |backend, records| backend.prepare_compare(records)))
            }
        }
    }

    fn compare_all_with_progress(
        &self,
        records: &Records,
        request: &AllPairs<'_>,
        progress: Progress<'_>,
    ) -> Result<Matches> {
        let pairs = Pairs::All { count: request.count(records)?, histogram: request.histogram };
        let job = |backend: &dyn Backend| backend.compare_all_with_progress(records, request, progress);
        self.run(self.keeps(cost::compare(&records.shape(pairs)), true), job)
    }

    fn plan_encode(&self, shape: &EncodeShape) -> Result<EncodePlan> {
        Ok(self.explain_encode(shape)?.0)
    }

    fn prepare_encode(&self, atoms: &Atoms) -> Result<Box<dyn Encoder>> {
        self.prepare_encode_for(atoms, 0)
    }

    fn plan_raster(&self, job: &RasterJob) -> Result<RasterPlan> {
        Ok(self.explain_raster(job)?.0)
    }

    fn raster_into(
        &self,
        job: &RasterJob,
        rows: Range<usize>,
        cells: &[f32],
        answer: &mut [f32],
    ) -> Result<Rastered<()>> {
        job.validate()?;
        let run = |backend: &dyn Backend| backend.raster_into(job, rows.clone(), cells, answer);
        self.run(self.keeps(cost::raster(job), rows.end == job.answer_size()[0]), run)
    }

    fn raster_resident(&self, job: &RasterJob, cells: &Buffer<f32>) -> Result<Rastered<Buffer<f32>>> {
        self.run_resident(|backend| backend.raster_resident(job, cells))
    }

    fn plan_reduce(&self, job: &Reduction, bins: Option<usize>) -> Result<ReducePlan> {
        Ok(self.explain_reduce(job, bins)?.0)
    }

    fn stats(&self, job: &Reduction, cells: Cells<'_>) -> Result<Reduced<Stats>> {
        self.reduce((job, None, cells), |backend| backend.stats(job, cells))
    }

    fn histogram(&self, job: &Reduction, bins: &Bins, cells: Cells<'_>) -> Result<Reduced<u64>> {
        self.reduce((job, Some(bins.count()), cells), |backend| backend.histogram(job, bins, cells))
    }

    fn plan_fft(&self, shape: &FftShape, batch: usize) -> Result<FftPlan> {
        Ok(self.explain_fft(shape, batch)?.0)
    }

    fn prepare_fft(&self, job: &FftJob) -> Result<Box<dyn Transformer>> {
        self.prepare_fft_for(job, 0)
    }
}
