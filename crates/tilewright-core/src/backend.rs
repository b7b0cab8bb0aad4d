//! What every backend offers, and how one is opened.

use crate::{
    Adapter, Cells, Device, Error, Result,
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
use bytemuck::Pod;
use serde::{Deserialize, Serialize};
use std::{any::Any, fmt, marker::PhantomData, ops::Range, sync::Arc};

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
        let Rastered { plan, report, .. } = self.raster_into(job, 0..rows, cells, &mut values)?;
        Ok(Rastered { values, plan, report })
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

/// Memory that belongs to one open backend.
pub trait Storage: Any + Send + Sync {
    /// Copies its first `bytes.len()` bytes to the host.
    fn read(&self, bytes: &mut [u8]) -> Result<()>;

    /// Where it lies, if that is on a CUDA device. [`Buffer::expose`] says more.
    fn expose(&self) -> Option<CudaMemory> {
        None
    }
}

/// Memory on a CUDA device, as other libraries name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CudaMemory {
    /// The number of the device.
    pub device: usize,
    /// Where it starts: a multiple of [`ALIGNMENT`](Self::ALIGNMENT).
    pub address: u64,
    /// Its size.
    pub bytes: u64,
}

impl CudaMemory {
    /// The alignment of CUDA's own allocations.
    pub const ALIGNMENT: u64 = 256;

    /// The error of an `adapter` that cannot use such memory. For backends.
    pub fn out_of_reach(adapter: &Adapter) -> Error {
        Error::Input(format!("{adapter} cannot read that CUDA device's memory; pass host arrays"))
    }
}

/// An array of values, each of whole 4-byte words, in a backend's memory. Clones share that memory.
#[derive(Clone)]
pub struct Buffer<T> {
    storage: Arc<dyn Storage>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Copies `values` into the memory of `backend`.
    pub fn upload(backend: &dyn Backend, values: &[T]) -> Result<Self> {
        Ok(Self::from_storage(backend.store(bytemuck::cast_slice(values))?, values.len()))
    }

    /// Views the start of `storage` as `len` values. For backends.
    pub fn from_storage(storage: Arc<dyn Storage>, len: usize) -> Self {
        const { assert!(size_of::<T>().is_multiple_of(4), "buffers hold 4-byte words") };
        Self { storage, len, element: PhantomData }
    }

    /// The storage, if it is of the kind that the calling backend makes.
    pub fn storage<S: Storage>(&self) -> Result<&S> {
        let storage: &dyn Any = &*self.storage;
        storage.downcast_ref().ok_or_else(Error::foreign_buffer)
    }

    /// The same memory as values of another type, which must fill it.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        let (bytes, each) = (self.len * size_of::<T>(), size_of::<U>());
        match bytes.checked_rem(each) {
            Some(0) => Ok(Buffer::from_storage(self.storage.clone(), bytes / each)),
            _ => Err(Error::Input(format!("a buffer of {bytes} bytes does not hold whole values of {each}"))),
        }
    }

    /// Where it lies, if that is on a CUDA device, for another library to use while the buffer lives.
    /// Afterwards the memory serves nothing else until the work that was queued on the device is finished.
    pub fn expose(&self) -> Option<CudaMemory> {
        self.storage.expose()
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Copies the values to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = crate::host::zeroed_vec(self.len)?;
        self.storage.read(bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>[{}]", std::any::type_name::<T>(), self.len)
    }
}
