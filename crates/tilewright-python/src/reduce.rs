//! reduce. The statistics of each line travel as their words, so that parts can be merged.

use crate::{
    arrays::{Host, Input},
    call::{Ran, exception, run},
    engine::Engine,
};
use numpy::PyReadonlyArray1;
use pyo3::{
    exceptions::PyValueError,
    prelude::*,
    types::{IntoPyDict, PyDict},
};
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

/// Each statistic of each line. One that does not exist is NaN or −1.
#[pyfunction]
pub fn figures<'py>(py: Python<'py>, words: PyReadonlyArray1<'py, u64>) -> PyResult<Bound<'py, PyDict>> {
    let lines = lines(words.as_slice()?)?;
    let (whole, real) = run(py, "stats", || {
        let whole = |of: fn(&Stats) -> Option<u64>| {
            Host::of_each(lines, |line| of(line).map_or(-1, |value| value as i64))
        };
        let real = |of: fn(&Stats) -> Option<f64>| Host::of_each(lines, |line| of(line).unwrap_or(f64::NAN));
        Ok((
            [
                ("count", whole(|line| Some(line.count))),
                ("missing", whole(|line| Some(line.missing))),
                ("argmin", whole(Stats::argmin)),
                ("argmax", whole(Stats::argmax)),
            ],
            [
                ("min", real(|line| line.min().map(f64::from))),
                ("max", real(|line| line.max().map(f64::from))),
                ("sum", real(|line| Some(line.sum))),
                ("mean", real(Stats::mean)),
                ("variance", real(Stats::variance)),
            ],
        ))
    })?;
    let figures = whole.into_py_dict(py)?;
    figures.update(real.into_py_dict(py)?.as_mapping())?;
    Ok(figures)
}
