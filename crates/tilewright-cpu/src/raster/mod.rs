//! raster on the host. A task copies a tile's window, padded and with NaN for what is missing, and
//! then works along its rows in SIMD.

mod convolve;
mod median;
mod resample;
mod separable;
mod terrain;
mod wide;
mod window;

use crate::{Cpu, tasks::share};
use pulp::{Simd, WithSimd};
use std::{ops::Range, time::Instant};
use tilewright_core::{
    Cells, Result,
    raster::{CpuRasterPlan, Filter, Network, Operation, RasterJob, RasterPlan, Rastered, Tile},
    watch::Stage,
};
use window::Source;

/// The columns of one row that are computed together.
const BLOCK: usize = CpuRasterPlan::BLOCK;

/// A tile, and its part of each row of each layer of the answer.
struct Piece<'a> {
    tile: Tile,
    rows: Vec<&'a mut [f32]>,
}

struct Task<'a, 'p> {
    source: &'a Source<'a>,
    network: Option<&'a Network>,
    piece: Piece<'p>,
    scratch: &'a mut [Vec<f32>; 2],
}

impl WithSimd for Task<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { source, network, piece: Piece { tile, mut rows }, scratch: [padded, scratch] } = self;
        let (job, rows) = (source.job, &mut rows[..]);
        match &job.operation {
            Operation::Resample(..) => resample::tile(source, &tile, scratch, rows),
            Operation::Terrain(terrain) => terrain::tile(
                simd,
                terrain,
                job.size,
                &tile,
                source.window(&tile, [1, 1], padded),
                scratch,
                rows,
            ),
            Operation::Filter(filter, _) => {
                let window = source.window(&tile, filter.before(), padded);
                match (filter, network) {
                    (Filter::Convolve(stencil), _) => convolve::tile(simd, stencil, &window, rows),
                    (Filter::Median(_), Some(network)) => median::sort(simd, network, &window, scratch, rows),
                    (Filter::Median(_), None) => median::select(&window, scratch, rows),
                    _ => separable::tile(simd, filter, &window, scratch, rows),
                }
                window.keep_missing(rows);
            }
        }
    }
}

/// Each tile in turn, with its parts of the `answer`.
fn pieces<'a>(plan: &'a CpuRasterPlan, answer: &'a mut [f32]) -> impl Iterator<Item = Piece<'a>> + Send {
    let [down, across] = plan.tiling.splits;
    let layers = answer.chunks_mut((down.total() * across.total()).max(1));
    let mut layers = Vec::from_iter(layers.map(move |layer| layer.chunks_mut(across.total())));
    let mut band = Vec::new();
    (0..plan.tiling.count()).map(move |index| {
        let tile = plan.tiling.tile(&plan.job, index);
        if index % across.count() == 0 {
            let rows = layers.iter_mut().flat_map(|layer| layer.take(down.piece()));
            band = rows.map(|row| row.chunks_mut(across.piece())).collect();
        }
        Piece { tile, rows: band.iter_mut().filter_map(Iterator::next).collect() }
    })
}

pub fn run(
    cpu: &Cpu,
    job: &RasterJob,
    rows: Range<usize>,
    cells: &[f32],
    answer: &mut [f32],
) -> Result<Rastered<()>> {
    let start = Instant::now();
    let source = Source::new(job, job.check(&rows, Cells::Host(cells), Some(answer))?, cells);
    let plan = CpuRasterPlan::new(job, rows, rayon::current_num_threads(), cpu.budget)?;
    let network = match job.operation {
        Operation::Filter(Filter::Median(size), _) if Network::suits(size) => Some(Network::new(size)),
        _ => None,
    };
    let words = plan.scratch_words();
    share(pieces(&plan, answer), plan.threads, &Stage::begin(plan.tiling.count() as u64), |pieces| {
        let scratch = &mut words.map(|words| vec![0.0; words]);
        for piece in pieces {
            cpu.simd.dispatch(Task { source: &source, network: network.as_ref(), piece, scratch });
        }
        Ok(())
    })?;
    let report = cpu.report(start, plan.variant(), plan.peak_bytes());
    Ok(Rastered { values: (), plan: RasterPlan::Cpu(Box::new(plan)), report })
}
