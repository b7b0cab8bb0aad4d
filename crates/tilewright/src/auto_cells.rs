//! Which raster jobs and reductions of host cells `auto` keeps on the CPU.
//!
//! A GPU must first be sent the cells, which takes about as long as a light job on them.

use tilewright_core::raster::{Filter, Operation, RasterJob};

/// Less work than this, in vector operations on each cell times the cells, does not repay opening a GPU.
const MIN_WORK: usize = 1 << 32;

/// Why this job is not worth a GPU. It depends on the whole job, so all its parts go to one backend.
pub(crate) fn light_raster(job: &RasterJob) -> Option<String> {
    let [rows, columns] = job.window();
    let each = match &job.operation {
        Operation::Terrain(terrain) => 20 * terrain.measures.len(),
        Operation::Filter(Filter::Convolve(_), _) | Operation::Resample(..) => rows.saturating_mul(columns),
        Operation::Filter(Filter::Median(_), _) => 16 * rows * columns,
        Operation::Filter(..) => 2 * (rows + columns),
    };
    let work = job.answer_size().into_iter().fold(each, usize::saturating_mul);
    (work < MIN_WORK).then(|| "the CPU finishes this before a GPU has its cells".into())
}

/// Why a reduction of host cells is never worth a GPU.
pub(crate) fn host_reduction() -> Option<String> {
    Some("the CPU reads host cells as fast as it could send them to a GPU".into())
}
