//! The host side of every GPU job.

mod call;
mod driver;
mod memory;
mod runs;
mod threads;
mod transfer;
mod workspace;

pub(crate) use call::{Call, PREPARED_SHORT};
pub use driver::{Driver, MAILBOX, Order, Region, STAGE_BYTES, STAGES};
pub(crate) use memory::Block;
pub(crate) use runs::packed;
pub(crate) use threads::aside;
pub(crate) use transfer::{Pipeline, overlap};
pub(crate) use workspace::Workspace;

use crate::route::Origin;
use bytemuck::Pod;
use lru::LruCache;
use memory::Ledger;
use std::{
    num::NonZeroUsize,
    ops::Range,
    sync::{Arc, Mutex},
};
use tilewright_core::{
    Adapter, Backend, Buffer, Cells, CudaMemory, Device, Error, Kernel, Options, Progress, Result, Storage,
    compare::{
        AllPairs, ComparePlan, CompareShape, Compared, Comparer, GpuComparePlan, Matches, PairBatch, Records,
        Want,
    },
    encode::{Atoms, EncodePlan, EncodeShape, Encoder, GpuEncodePlan},
    fft::{FftJob, FftPlan, FftShape, Transformer},
    raster::{GpuRasterPlan, RasterJob, RasterPlan, Rastered},
    reduce::{Bins, GpuReducePlan, ReducePlan, Reduced, Reduction, Stats},
    route::{GpuRoutePlan, Items, ResidentItems, RoutePlan, RouteShape, Router},
};

/// The compiled kernels that are kept. One call uses far fewer, so none is dropped while it runs.
const MAX_PROGRAMS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// An open GPU. Clones share it, and calls from several threads take turns.
pub struct Gpu<D: Driver>(Arc<Shared<D>>);

struct Shared<D: Driver> {
    adapter: Adapter,
    version: String,
    device: Device,
    trace: bool,
    alarm: Option<Arc<D::Memory>>,
    ledger: Arc<Ledger<D::Memory>>,
    queue: Mutex<Queue<D>>,
}

struct Queue<D: Driver> {
    programs: LruCache<Kernel, D::Program>,
    driver: D,
    /// The stage that the next transfer uses.
    stage: usize,
}

impl<D: Driver> Clone for Gpu<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// A driver, and what it drives.
pub struct Connection<D> {
    /// The driver.
    pub driver: D,
    /// Its name and version.
    pub version: String,
    /// The processor.
    pub adapter: Adapter,
    /// Its limits, which already stand in for any profile.
    pub device: Device,
    /// The most memory to use, whatever the options say.
    pub free_bytes: u64,
}

impl<D: Driver> Connection<D> {
    /// Runs jobs through it, with the budget and the tracing of `options`.
    pub fn open(self, options: &Options) -> Gpu<D> {
        let Self { driver, version, adapter, device, free_bytes } = self;
        let (ledger, alarm) = (Ledger::new(device.budget(options.memory).min(free_bytes)), driver.alarm());
        let queue = Mutex::new(Queue { programs: LruCache::new(MAX_PROGRAMS), driver, stage: 0 });
        Gpu(Arc::new(Shared { adapter, version, device, trace: options.trace, alarm, ledger, queue }))
    }
}

impl<D: Driver> Gpu<D> {
    pub(crate) fn limits(&self) -> &Device {
        &self.0.device
    }

    /// The part of the memory budget that no dictionary or buffer holds.
    pub(crate) fn available_bytes(&self) -> u64 {
        self.0.ledger.available()
    }

    /// Hands `block` to the caller as a buffer of `T`.
    pub(crate) fn lend<T: Pod>(&self, block: Block<D::Memory>) -> Buffer<T> {
        let len = block.region().bytes as usize / size_of::<T>();
        Buffer::from_storage(Arc::new(Stored { block, gpu: self.clone() }), len)
    }

    /// The memory behind one of this GPU's buffers.
    pub(crate) fn region_of<'a, T: Pod>(&self, buffer: &'a Buffer<T>) -> Result<Region<'a, D::Memory>> {
        let stored = buffer.storage::<Stored<D>>()?;
        Arc::ptr_eq(&stored.gpu.0, &self.0).then(|| stored.block.region()).ok_or_else(Error::foreign_buffer)
    }
}

impl<D: Driver> Backend for Gpu<D> {
    fn adapter(&self) -> &Adapter {
        &self.0.adapter
    }

    fn device(&self) -> Option<&Device> {
        Some(self.limits())
    }

    fn driver(&self) -> Option<&str> {
        Some(&self.0.version)
    }

    fn store(&self, bytes: &[u8]) -> Result<Arc<dyn Storage>> {
        let mut call = Call::begin(self)?;
        let block = call.allocate(&[bytes.len() as u64], false)?.remove(0);
        call.upload(block.region(), bytes)?;
        call.wait()?;
        Ok(Arc::new(Stored { block, gpu: self.clone() }))
    }

    unsafe fn borrow(&self, memory: CudaMemory) -> Result<Arc<dyn Storage>> {
        // SAFETY: the caller vouches for the memory.
        let own = unsafe { Call::begin(self)?.queue.driver.borrow(memory)? };
        let own = own.ok_or_else(|| CudaMemory::out_of_reach(self.adapter()))?;
        Ok(Arc::new(Stored { block: Block::borrowed(own, memory.bytes), gpu: self.clone() }))
    }

    fn plan_route(&self, shape: &RouteShape) -> Result<RoutePlan> {
        Ok(RoutePlan::Gpu(Box::new(GpuRoutePlan::for_shape(shape, self.limits(), self.available_bytes())?)))
    }

    fn prepare_route<'a>(&self, items: &Items<'a>) -> Result<Box<dyn Router + 'a>> {
        Ok(Box::new(crate::route::GpuRouter::new(self, Origin::Host(items.clone()))?))
    }

    fn prepare_route_resident(&self, items: &ResidentItems) -> Result<Box<dyn Router>> {
        Ok(Box::new(crate::route::GpuRouter::new(self, Origin::Device(items.clone()))?))
    }

    fn plan_compare(&self, shape: &CompareShape) -> Result<ComparePlan> {
        Ok(ComparePlan::Gpu(Box::new(GpuComparePlan::new(shape, self.limits(), self.available_bytes())?)))
    }

    fn compare_streamed(&self, batch: &PairBatch, want: Want<'_>) -> Result<Compared> {
        crate::compare::compare_streamed(self, batch, want)
    }

    fn prepare_compare<'a>(&self, records: &'a Records) -> Result<Box<dyn Comparer + 'a>> {
        Ok(Box::new(crate::compare::GpuComparer::new(self, records)?))
    }

    fn compare_all_with_progress(
        &self,
        records: &Records,
        request: &AllPairs<'_>,
        progress: Progress<'_>,
    ) -> Result<Matches> {
        crate::compare::compare_all(self, records, request, progress)
    }

    fn plan_encode(&self, shape: &EncodeShape) -> Result<EncodePlan> {
        Ok(EncodePlan::Gpu(Box::new(GpuEncodePlan::for_shape(shape, self.limits(), self.available_bytes())?)))
    }

    fn prepare_encode(&self, atoms: &Atoms) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(crate::encode::GpuEncoder::new(self, atoms)?))
    }

    fn plan_raster(&self, job: &RasterJob) -> Result<RasterPlan> {
        Ok(RasterPlan::Gpu(Box::new(GpuRasterPlan::for_job(job, self.limits(), self.available_bytes())?)))
    }

    fn raster_into(
        &self,
        job: &RasterJob,
        rows: Range<usize>,
        cells: &[f32],
        answer: &mut [f32],
    ) -> Result<Rastered<()>> {
        crate::raster::on_host(self, job, rows, cells, answer)
    }

    fn raster_resident(&self, job: &RasterJob, cells: &Buffer<f32>) -> Result<Rastered<Buffer<f32>>> {
        crate::raster::on_buffer(self, job, cells)
    }

    fn plan_reduce(&self, job: &Reduction, bins: Option<usize>) -> Result<ReducePlan> {
        Ok(ReducePlan::Gpu(Box::new(GpuReducePlan::for_job(
            job,
            bins,
            self.limits(),
            self.available_bytes(),
        )?)))
    }

    fn stats(&self, job: &Reduction, cells: Cells<'_>) -> Result<Reduced<Stats>> {
        crate::reduce::stats(self, job, cells)
    }

    fn histogram(&self, job: &Reduction, bins: &Bins, cells: Cells<'_>) -> Result<Reduced<u64>> {
        crate::reduce::histogram(self, job, bins, cells)
    }

    fn plan_fft(&self, shape: &FftShape, batch: usize) -> Result<FftPlan> {
        FftPlan::for_shape(shape, batch, self.limits(), self.available_bytes())
    }

    fn prepare_fft(&self, job: &FftJob) -> Result<Box<dyn Transformer>> {
        Ok(Box::new(crate::fft::GpuTransformer::new(self, job)?))
    }
}

/// A buffer of a GPU backend.
struct Stored<D: Driver> {
    block: Block<D::Memory>,
    gpu: Gpu<D>,
}

impl<D: Driver> Storage for Stored<D> {
    fn read(&self, bytes: &mut [u8]) -> Result<()> {
        Call::begin(&self.gpu)?.download(self.block.region(), bytes, Order::Alongside)
    }

    fn expose(&self) -> Option<CudaMemory> {
        D::expose(self.block.region())
    }
}
