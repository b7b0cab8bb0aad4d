//! Walks a raster plan, a tile at a time.

use super::bind;
use crate::host::{Call, Driver, Gpu, Pipeline, Region, Workspace, overlap, packed};
use std::ops::Range;
use tilewright_core::{
    Buffer, Cells, Result,
    raster::{GpuRasterPlan, RasterJob, RasterPlan, Rastered, Slot, Span, Tile},
};

enum Ends<'a, D: Driver> {
    Host { cells: &'a [f32], answer: &'a mut [f32] },
    Device { cells: Region<'a, D::Memory> },
}

/// A step of the pipeline is one tile.
struct Walk<'a, D: Driver> {
    call: Call<'a, D>,
    plan: GpuRasterPlan,
    buffers: Workspace<Slot, D>,
    /// The rows of the grid that the call was given.
    given: Span,
    ends: Ends<'a, D>,
}

impl<'a, D: Driver> Walk<'a, D> {
    fn run(
        gpu: &'a Gpu<D>,
        job: &RasterJob,
        given: Span,
        cells: Cells<'_>,
        ends: Ends<'a, D>,
    ) -> Result<Self> {
        let mut call = Call::begin(gpu)?;
        let (buffers, plan) = call.fitted(|call| {
            let plan = GpuRasterPlan::new(
                job,
                given.outputs.clone(),
                cells.location(),
                gpu.limits(),
                gpu.available_bytes(),
            )?;
            Ok((Workspace::new(call, plan.allocations())?, plan))
        })?;
        let steps = plan.tiling.count();
        let mut walk = Self { call, plan, buffers, given, ends };
        overlap(&mut walk, steps).map(|()| walk)
    }

    fn tile(&self, step: usize) -> Tile {
        self.plan.tiling.tile(&self.plan.job, step)
    }

    fn finish<T>(mut self, values: impl FnOnce(&mut Self) -> Result<T>) -> Result<Rastered<T>> {
        let report = self.call.report(self.plan.variant().0, self.buffers.bytes())?;
        Ok(Rastered { values: values(&mut self)?, plan: RasterPlan::Gpu(Box::new(self.plan)), report })
    }
}

impl<D: Driver> Pipeline for Walk<'_, D> {
    fn upload(&mut self, step: usize) -> Result<()> {
        let tile = self.tile(step);
        let table = bind::table(&self.plan, &tile);
        self.call.upload(self.buffers.get(Slot::Table, step), bytemuck::cast_slice(&table))?;
        let Ends::Host { cells, .. } = self.ends else { return Ok(()) };
        self.call.upload_runs(self.buffers.get(Slot::Window, step), cells, tile.reads(&self.given))
    }

    fn launch(&mut self, step: usize) -> Result<()> {
        let (tile, direct) = (self.tile(step), self.plan.is_direct());
        let Self { call, plan, buffers, given, ends } = self;
        let (window, layers) = match *ends {
            Ends::Device { cells } if direct => (cells, buffers.get(Slot::Answer, 0)),
            _ => (buffers.get(Slot::Window, step), buffers.get(Slot::Tile, step)),
        };
        let gathered = if let (Ends::Device { cells }, false) = (ends, direct) { Some(*cells) } else { None };
        if let Some(cells) = gathered {
            packed(tile.reads(given))
                .try_for_each(|(run, own)| call.copy(cells.words(run), window.words(own)))?;
        }
        for launch in plan.launches(&tile)? {
            let arrays = [window, buffers.get(Slot::Table, step), layers];
            // SAFETY: the plan sizes the buffers for the largest tile, and a kernel folds or clamps
            // every place into the window and the tile that its scalars describe.
            unsafe { call.launch(&launch, &arrays, &bind::args(plan, &tile, launch.step))? };
        }
        if gathered.is_some() {
            let answer = buffers.get(Slot::Answer, 0);
            packed(tile.writes(&plan.job, given))
                .try_for_each(|(run, own)| call.copy(layers.words(own), answer.words(run)))?;
        }
        call.submit()
    }

    fn settle(&mut self, _: usize) -> Result<()> {
        self.call.wait()
    }

    fn download(&mut self, step: usize) -> Result<()> {
        let tile = self.tile(step);
        let Ends::Host { answer, .. } = &mut self.ends else { return Ok(()) };
        self.call.download_runs(
            self.buffers.get(Slot::Tile, step),
            answer,
            tile.writes(&self.plan.job, &self.given),
        )
    }
}

pub fn on_host<D: Driver>(
    gpu: &Gpu<D>,
    job: &RasterJob,
    rows: Range<usize>,
    cells: &[f32],
    answer: &mut [f32],
) -> Result<Rastered<()>> {
    let given = job.check(&rows, Cells::Host(cells), Some(answer))?;
    Walk::run(gpu, job, given, Cells::Host(cells), Ends::Host { cells, answer })?.finish(|_| Ok(()))
}

pub fn on_buffer<D: Driver>(
    gpu: &Gpu<D>,
    job: &RasterJob,
    cells: &Buffer<f32>,
) -> Result<Rastered<Buffer<f32>>> {
    let given = job.check(&(0..job.answer_size()[0]), Cells::Device(cells), None)?;
    let walk =
        Walk::run(gpu, job, given, Cells::Device(cells), Ends::Device { cells: gpu.region_of(cells)? })?;
    walk.finish(|walk| Ok(gpu.lend(walk.buffers.take(Slot::Answer, &mut walk.call)?)))
}
