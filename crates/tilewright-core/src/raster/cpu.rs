//! The plan of a raster job on the host.

use super::{Filter, Network, Operation, RasterJob, Tiling};
use crate::{Allocation, Limit, Result};
use std::ops::Range;

/// How a raster job runs on the CPU. A task makes one tile.
#[derive(Clone, Debug, PartialEq)]
pub struct CpuRasterPlan {
    /// The job.
    pub job: RasterJob,
    /// The memory that it may use.
    pub budget: u64,
    /// Tasks that run at once.
    pub threads: usize,
    /// The tiles.
    pub tiling: Tiling,
}

impl CpuRasterPlan {
    /// Columns that are computed together. Rows of scratch are padded to a multiple of this.
    pub const BLOCK: usize = 64;

    /// Plans these `rows` of the answer for up to `threads` threads.
    pub fn new(job: &RasterJob, rows: Range<usize>, threads: usize, budget: u64) -> Result<Self> {
        job.validate()?;
        let (threads, window) = (threads.max(1), job.window());
        let most = match &job.operation {
            Operation::Terrain(_) => [32, 4096],
            Operation::Resample(..) => [256, 4096],
            Operation::Filter(..) => [(8 * window[0]).clamp(64, 8192), 512],
        };
        let tiling = Tiling::new(job, &rows, most);
        let plan = Self { job: job.clone(), budget, threads: 1, tiling };
        let tiling = tiling.fitted(job, |&tiling| {
            let several = tiling.size().iter().product::<usize>() > Self::BLOCK * Self::BLOCK;
            let sharing = if several { threads as u64 } else { 1 };
            Limit::Memory.check(
                "the smallest tile",
                Self { tiling, ..plan.clone() }.peak_bytes(),
                budget / sharing,
            )
        })?;
        let plan = Self { tiling, ..plan };
        let threads = (budget / plan.peak_bytes().max(1)).min(threads.min(tiling.count()) as u64).max(1);
        Ok(Self { threads: threads as usize, ..plan })
    }

    /// The words of scratch for a task: the padded window, then what its operation needs.
    pub fn scratch_words(&self) -> [usize; 2] {
        let ([rows, columns], window) = (self.tiling.size(), self.job.window());
        let (width, height) = (columns.next_multiple_of(Self::BLOCK), rows + window[0]);
        let pitch = width + window[1] + Self::BLOCK;
        match &self.job.operation {
            _ if self.tiling.count() == 0 => [0, 0],
            Operation::Terrain(_) => [height * pitch, 3 * pitch],
            Operation::Resample(..) => {
                [0, 6 * self.job.longest_span(1, columns) + 2 + 2 * columns * window[1]]
            }
            Operation::Filter(filter, _) => match filter {
                Filter::Convolve(_) => [height * pitch, 2 * window[0] * window[1]],
                Filter::Median(_) if Network::suits(window) => {
                    let network = Network::new(window);
                    [height * pitch, (network.cells + network.comparisons.len()) * Self::BLOCK]
                }
                Filter::Median(_) => [height * pitch, window[0] * window[1]],
                _ => [height * pitch, 3 * height * pitch],
            },
        }
    }

    /// Every allocation but the answer.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> + use<> {
        let (sizes, copies) =
            (["the window of a tile", "scratch"].into_iter().zip(self.scratch_words()), self.threads);
        sizes.filter(|(_, words)| *words > 0).map(move |(name, words)| Allocation {
            name,
            bytes: 4 * words as u64,
            copies,
        })
    }

    /// The most memory that the job holds at once.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations())
    }
}
