//! The way into each job on a GPU.

use super::{Block, Call, Driver, Gpu, Stored};
use crate::route::Origin;
use std::{ops::Range, sync::Arc};
use tilewright_core::{
    Adapter, Backend, Buffer, Cells, CudaMemory, Device, Progress, Result, Storage,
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
