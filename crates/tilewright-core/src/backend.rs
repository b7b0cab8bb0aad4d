//! What every backend offers, and how one is opened.

use crate::{
    Adapter, Buffer, Cells, CudaMemory, Device, Result, Storage,
    compare::{
        AllPairs, ComparePlan, CompareShape, Compared, Comparer, Matches, PairBatch, PairedRows, Records,
        Want,
    },
    encode::{Atoms, EncodePlan, EncodeShape, Encoder},
    fft::{FftJob, FftPlan, FftShape, Transformer},
    raster::{RasterJob, RasterPlan, Rastered},
    reduce::{Bins, ReducePlan, Reduced, Reduction, Stats},
    route::{Items, ResidentItems, RoutePlan, RouteShape, Router},
};
use serde::{Deserialize, Serialize};
use std::{fmt, ops::Range, sync::Arc};

/// The three backends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BackendKind {
    /// NVIDIA GPUs.
    Cuda,
    /// Vulkan, Metal and DirectX 12.
    Wgpu,
    /// Threads and SIMD on the host.
    Cpu,
}

impl fmt::Display for BackendKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
            Self::Cpu => "cpu",
        })
    }
}

/// How to open a backend.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A device for a GPU to stand in for: the tighter of each limit is planned for and enforced.
    pub profile: Option<Device>,
    /// The most bytes to allocate. [`Device::budget`] gives a GPU's default.
    pub memory: Option<u64>,
    /// Waits for each launch and lists it in the report. For profiling and tests; it is slower.
    pub trace: bool,
}

/// Told how many more rows or pairs are finished, possibly from several threads.
pub type Progress<'a> = &'a (dyn Fn(usize) + Sync);

/// An open processor that runs jobs. It may be shared between threads.
pub trait Backend: Send + Sync {
    /// What it runs on.
    fn adapter(&self) -> &Adapter;

    /// The limits it plans for and enforces; `None` on the CPU.
    fn device(&self) -> Option<&Device>;

    /// The name and version of a GPU's driver.
    fn driver(&self) -> Option<&str> {
        None
    }

    /// Copies 4-byte words into its memory. [`Buffer::upload`] is the typed form.
    fn store(&self, bytes: &[u8]) -> Result<Arc<dyn Storage>>;

    /// Views another library's `memory` as its own, with no copy, once the device has finished all the work
    /// that this process has queued. Jobs only read it, and it does not count against the budget.
    ///
    /// # Safety
    /// The memory must be allocated, and stay unchanged, for as long as the view is in use.
    unsafe fn borrow(&self, _memory: CudaMemory) -> Result<Arc<dyn Storage>> {
        Err(CudaMemory::out_of_reach(self.adapter()))
    }

    /// The plan it would make now for a route over host rows.
    fn plan_route(&self, shape: &RouteShape) -> Result<RoutePlan>;

    /// Prepares a dictionary for many routes.
    fn prepare_route<'a>(&self, items: &Items<'a>) -> Result<Box<dyn Router + 'a>>;

    /// The same for items in its memory. A GPU reads them where they lie.
    fn prepare_route_resident(&self, items: &ResidentItems) -> Result<Box<dyn Router>> {
        self.prepare_route(&items.to_host()?)
    }

    /// The plan it would make now for a comparison.
    fn plan_compare(&self, shape: &CompareShape) -> Result<ComparePlan>;

    /// Compares pairs that bring their own values.
    fn compare_streamed(&self, batch: &PairBatch, want: Want<'_>) -> Result<Compared>;

    /// Compares each record of one table with the one in its place in another. The CPU reads them where they lie.
    fn compare_rows(&self, rows: &PairedRows<'_>, want: Want<'_>) -> Result<Compared> {
        self.compare_streamed(&rows.batch()?, want)
    }

    /// Prepares records for many comparisons of index pairs.
    fn prepare_compare<'a>(&self, records: &'a Records) -> Result<Box<dyn Comparer + 'a>>;

    /// Compares all pairs of `records`, telling `progress` as they finish. A GPU is held
    /// meanwhile, so `progress` must not call on it.
    fn compare_all_with_progress(
        &self,
        records: &Records,
        request: &AllPairs<'_>,
        progress: Progress<'_>,
    ) -> Result<Matches>;

    /// Compares all pairs of `records`.
    fn compare_all(&self, records: &Records, request: &AllPairs<'_>) -> Result<Matches> {
        self.compare_all_with_progress(records, request, &|_| ())
    }

    /// The plan it would make now for an encode of host rows.
    fn plan_encode(&self, shape: &EncodeShape) -> Result<EncodePlan>;

    /// Prepares atoms for many encodes.
    fn prepare_encode(&self, atoms: &Atoms) -> Result<Box<dyn Encoder>>;

    /// The plan it would make now for a raster job on host slices.
    fn plan_raster(&self, job: &RasterJob) -> Result<RasterPlan>;

    /// Makes these `rows` of each layer of the answer, so that a grid need never be in memory whole.
    /// `cells` are the grid's rows that [`RasterJob::span`] names for them. After an error `answer`
    /// may hold anything.
    fn raster_into(
        &self,
        job: &RasterJob,
        rows: Range<usize>,
        cells: &[f32],
        answer: &mut [f32],
    ) -> Result<Rastered<()>>;

    /// Runs a raster job on the row-major `cells` of a whole grid.
    fn raster(&self, job: &RasterJob, cells: &[f32]) -> Result<Rastered> {
        let [rows, columns] = job.answer_size();
        job.check(&(0..rows), Cells::Host(cells), None)?;
        let mut values = crate::host::zeroed_vec(job.layers() * rows * columns)?;
        Ok(self.raster_into(job, 0..rows, cells, &mut values)?.map(|()| values))
    }

    /// The same for a grid in its memory. The answer stays there.
    fn raster_resident(&self, job: &RasterJob, cells: &Buffer<f32>) -> Result<Rastered<Buffer<f32>>>;

    /// The plan it would make now for the statistics of host cells, or with `bins` their histograms.
    fn plan_reduce(&self, job: &Reduction, bins: Option<usize>) -> Result<ReducePlan>;

    /// The statistics of each line, in one pass.
    fn stats(&self, job: &Reduction, cells: Cells<'_>) -> Result<Reduced<Stats>>;

    /// The histogram of each line. Cells outside the bins are left out.
    fn histogram(&self, job: &Reduction, bins: &Bins, cells: Cells<'_>) -> Result<Reduced<u64>>;

    /// The plan it would make now for an fft job on `batch` host signals.
    fn plan_fft(&self, shape: &FftShape, batch: usize) -> Result<FftPlan>;

    /// Prepares a transform, filter or window for many batches.
    fn prepare_fft(&self, job: &FftJob) -> Result<Box<dyn Transformer>>;
}
