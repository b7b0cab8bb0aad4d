//! reduce. The statistics of each line travel as their words, so that parts can be merged.

use crate::{
    arrays::{Host, Input},
    call::{Ran, exception, run},
    engine::Engine,
};
use numpy::PyReadonlyArray1;
use pyo3::{exceptions::PyValueError, prelude::*};
use rayon::prelude::*;
use tilewright::{
    Backend,
    reduce::{Bins, Reduced, Reduction, Stats},
    watch::within,
};

type Words = Host<u64>;

fn lines(words: &[u64]) -> PyResult<&[Stats]> {
    bytemuck::try_cast_slice(words).map_err(|_| PyValueError::new_err("these are no statistics"))
}

/// The statistics; with `bins`, the counts and the edges too.
#[pyfunction]
pub fn stats(
    py: Python<'_>,
    engine: &Engine,
    cells: Input,
    job: ([usize; 2], Option<usize>, Option<f32>),
    bins: Option<usize>,
    range: Option<[f64; 2]>,
) -> PyResult<(Words, Words, Host<f32>, Ran)> {
    let job = Reduction { size: job.0, axis: job.1, nodata: job.2 };
    engine.run(py, "stats", |engine| {
        bins.into_iter().try_for_each(Bins::check_count)?;
        let (given, first) = (cells.on(engine)?, if bins.is_some() { 0.5 } else { 1.0 });
        let Reduced { values, plan, mut report } = within(0.0..first, || engine.stats(&job, given.cells()))?;
        let (mut counts, mut edges) = (Vec::new(), Vec::new());
        if let Some(count) = bins {
            let [low, high] = range.unwrap_or_else(|| Bins::span(&values));
            let bins = Bins::new(count, low, high)?;
            let histogram = within(first..1.0, || engine.histogram(&job, &bins, given.cells()))?;
            report.absorb(&histogram.report);
            (counts, edges) = (histogram.values, bins.edges().to_vec());
        }
        Ok((
            Host(bytemuck::cast_vec(values)),
            Host(counts),
            Host(edges),
            Ran::new(report, move || plan.summary()),
        ))
    })
}

#[pyfunction]
pub fn span(words: Words) -> PyResult<[f64; 2]> {
    lines(&words.0).map(Bins::span)
}

/// Joins the statistics and counts of `bands` of a matrix, each with its first row.
#[pyfunction]
pub fn merge_stats(
    py: Python<'_>,
    size: [usize; 2],
    axis: Option<usize>,
    bins: usize,
    bands: Vec<(usize, Words, Words)>,
) -> PyResult<(Words, Words)> {
    let job = Reduction { size, axis, nodata: None };
    job.validate().map_err(exception)?;
    let stats = bands.iter().map(|band| lines(&band.1.0)).collect::<PyResult<Vec<_>>>()?;
    run(py, "stats", || {
        let (mut whole, mut counts) = (job.blank(1)?, job.blank(bins)?);
        for ((row, _, more), stats) in bands.iter().zip(stats) {
            job.absorb(&mut whole, 1, (*row, stats), Stats::merge);
            job.absorb(&mut counts, bins, (*row, &more.0), |count, more, _| *count += more);
        }
        Ok((Host(bytemuck::cast_vec(whole)), Host(counts)))
    })
}

/// Lines whose figures a thread writes at a time.
const TASK_LINES: usize = 1 << 12;
const FIGURES: usize = 9;

/// The bits of four whole figures and five real ones. One that does not exist is −1 or NaN.
fn figures_of(line: &Stats) -> [u64; FIGURES] {
    let [argmin, argmax] = [line.argmin(), line.argmax()].map(|place| place.unwrap_or(u64::MAX));
    let [min, max] = [line.min(), line.max()].map(|end| end.map_or(f64::NAN, f64::from).to_bits());
    let [mean, variance] = [line.mean(), line.variance()].map(|moment| moment.unwrap_or(f64::NAN).to_bits());
    [line.count, line.missing, argmin, argmax, min, max, line.sum.to_bits(), mean, variance]
}

/// A row for each figure, with a column for each line.
#[pyfunction]
pub fn figures(py: Python<'_>, words: PyReadonlyArray1<'_, u64>) -> PyResult<Words> {
    let lines = lines(words.as_slice()?)?;
    run(py, "stats", || {
        let mut table = Reduction::along(1, lines.len(), 0).blank(FIGURES)?;
        let mut rows =
            Vec::from_iter(table.chunks_mut(lines.len().max(1)).map(|row| row.chunks_mut(TASK_LINES)));
        let task = |lines| (lines, Vec::from_iter(rows.iter_mut().filter_map(Iterator::next)));
        Vec::from_iter(lines.chunks(TASK_LINES).map(task)).into_par_iter().for_each(|(lines, mut rows)| {
            for (at, line) in lines.iter().enumerate() {
                rows[..FIGURES].iter_mut().zip(figures_of(line)).for_each(|(row, figure)| row[at] = figure);
            }
        });
        Ok(Host(table))
    })
}
