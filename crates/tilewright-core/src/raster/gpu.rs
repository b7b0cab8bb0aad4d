//! The plan of a raster job on a GPU.

use super::{Body, Fold, RasterJob, RasterKernel, Stage, Tile, Tiling};
use crate::{Allocation, Device, Kernel, Launch, Limit, Location, Refusal, Result, fit::Grid};
use std::ops::Range;

/// Host tiles with more cells than this overlap no better.
const HOST_TILE_CELLS: usize = 8 << 20;

/// A buffer of a raster job, by its purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The window of a tile.
    Window,
    /// Its weights, and after them the scratch between two passes.
    Table,
    /// Its layers.
    Tile,
    /// The whole answer to a job on a buffer.
    Answer,
}

/// What one launch does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// Its kernel.
    pub kernel: RasterKernel,
    /// The cubes down and across the tile, before the grid is folded.
    pub cubes: [usize; 2],
}

/// How a raster job runs on a GPU.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuRasterPlan {
    /// The job.
    pub job: RasterJob,
    /// Where its grid and answer are.
    pub location: Location,
    /// The device.
    pub device: Device,
    /// The memory that it may use.
    pub budget: u64,
    /// The kernels of one tile, in order.
    pub kernels: Vec<RasterKernel>,
    /// The tiles.
    pub tiling: Tiling,
}

impl GpuRasterPlan {
    /// Plans the whole of a job on host slices.
    pub fn for_job(job: &RasterJob, device: &Device, budget: u64) -> Result<Self> {
        Self::new(job, 0..job.answer_size()[0], Location::Host, device, budget)
    }

    /// Plans these `rows` of the answer.
    pub fn new(
        job: &RasterJob,
        rows: Range<usize>,
        location: Location,
        device: &Device,
        budget: u64,
    ) -> Result<Self> {
        job.validate()?;
        let (kernels, tiling) = (RasterKernel::of(job, device)?, Tiling::new(job, &rows, [usize::MAX; 2]));
        let plan = Self { job: job.clone(), location, device: device.clone(), budget, kernels, tiling };
        if tiling.count() == 0 {
            return Ok(plan);
        }
        for kernel in &plan.kernels {
            Limit::Turns.check("one cell's window", kernel.work(job.window())[0], device.max_turns())?;
        }
        let tiling = tiling.fitted(job, |&tiling| Self { tiling, ..plan.clone() }.check())?;
        Ok(Self { tiling, ..plan })
    }

    fn check(&self) -> Result<(), Refusal> {
        let (size, device) = (self.tiling.size(), &self.device);
        for (slot, allocation) in self.allocations() {
            let (limit, most) = match slot {
                Slot::Answer if !self.is_direct() => (Limit::Buffer, device.max_buffer_bytes),
                _ => (Limit::Binding, device.max_array_bytes()),
            };
            limit.check(allocation.name, allocation.bytes, most)?;
        }
        if self.is_direct() {
            let cells = self.job.size.iter().product::<usize>();
            Limit::Binding.check("the grid", 4 * cells as u64, device.max_array_bytes())?;
        }
        // Kernels hold twice a side in 32 bits, and a place in the bits of a normal float.
        Limit::Binding.check(
            "a row or column",
            4 * self.window()[0].max(self.window()[1]) as u64,
            4 << 30,
        )?;
        Limit::Memory.check("the smallest tile", self.peak_bytes(), self.budget)?;
        let (cells, window) = (size[0] * size[1], self.window());
        for kernel in &self.kernels {
            let cubes = self.cubes(kernel, size, window[1]).iter().product::<usize>();
            Limit::Grid.check(kernel.name(), cubes as u64, Grid::capacity(&device.limits))?;
            // These two are wishes, which a single cell need not meet.
            let each = kernel.work(self.job.window())[1];
            Limit::Turns.check(
                "a launch",
                each.saturating_mul(cells as u64 - 1),
                device.max_launch_flops(),
            )?;
        }
        let halo = self.job.window()[0].saturating_mul(8).saturating_mul(window[1]);
        let moved =
            if self.location == Location::Host && cells > 1 { cells.max(window[0] * window[1]) } else { 0 };
        Limit::Memory.check("a tile", moved as u64, HOST_TILE_CELLS.max(halo) as u64)
    }

    /// Whether one tile reads the caller's buffer and writes the answer, with no copy.
    pub fn is_direct(&self) -> bool {
        self.location == Location::Device && self.tiling.count() == 1
    }

    /// The rows and columns of the largest window.
    fn window(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.job.longest_span(axis, self.tiling.size()[axis]))
    }

    /// The words of weights for a tile of this `size`.
    pub fn weight_words(&self, size: [usize; 2]) -> usize {
        let window = self.job.window();
        let padded = |side: usize, piece: usize| side.next_multiple_of(piece);
        match self.kernels[0].body {
            Body::Convolve { piece } => padded(window[0], piece[0]) * window[1],
            Body::Separable { fold: Fold::Weighted, .. } => window[0] + window[1],
            Body::Resample { .. } => (0..2)
                .map(|axis| size[axis].saturating_mul(2 + 2 * window[axis]))
                .fold(0, usize::saturating_add),
            _ => 0,
        }
    }

    /// Every allocation. Tiles from the host take turns in two copies of each.
    pub fn allocations(&self) -> impl Iterator<Item = (Slot, Allocation)> + use<> {
        let (size, window, layers) = (self.tiling.size(), self.window(), self.job.layers());
        let scratch = if self.kernels.len() > 1 { 2 * size[0] * window[1] } else { 0 };
        let (tables, resident) = (self.tiling.count().min(2), self.location == Location::Device);
        let tiles = if resident { usize::from(self.tiling.count() > 1) } else { tables };
        let answer = layers * self.tiling.splits[0].total() * self.tiling.splits[1].total();
        let slots = [
            (Slot::Window, "the window of a tile", window[0] * window[1], tiles),
            (
                Slot::Table,
                "weights and scratch",
                self.weight_words(size).saturating_add(scratch).max(1),
                tables,
            ),
            (Slot::Tile, "the layers of a tile", layers * size[0] * size[1], tiles),
            (Slot::Answer, "the answer", answer, usize::from(resident && answer > 0)),
        ];
        let used = slots.into_iter().filter(|slot| slot.3 > 0);
        used.map(|(slot, name, words, copies)| {
            (slot, Allocation { name, bytes: (words as u64).saturating_mul(4), copies })
        })
    }

    /// The most memory that the job holds at once.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations().map(|(_, allocation)| allocation))
    }

    /// The cubes down and across a tile of this `size`, whose window has `read` columns.
    fn cubes(&self, kernel: &RasterKernel, size: [usize; 2], read: usize) -> [usize; 2] {
        let [rows, columns] = match kernel.body {
            Body::Separable { stage: Stage::Down, .. } => [size[0], read],
            Body::Separable { stage: Stage::Across, .. } => [size[1], size[0]],
            _ => size,
        };
        [rows.div_ceil(kernel.cube.rows()), columns.div_ceil(kernel.columns(self.job.window()[1]))]
    }

    /// The launches of a tile.
    pub fn launches(&self, tile: &Tile) -> Result<Vec<Launch<Step>>, Refusal> {
        let launch = |&raster: &RasterKernel| {
            let (kernel, cubes) = (Kernel::Raster(raster), self.cubes(&raster, tile.size(), tile.0[1].len));
            Ok(Launch {
                kernel,
                grid: self.device.grid_for(&kernel, (cubes[0] * cubes[1]) as u64)?,
                step: Step { kernel: raster, cubes },
            })
        };
        self.kernels.iter().map(launch).collect()
    }
}
