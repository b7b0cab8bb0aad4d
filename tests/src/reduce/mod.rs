//! Conformance of reduce: the f64 reference, and how a case is run and judged.

mod cases;

pub use cases::cases;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use tilewright::{
    Backend, Cells, Engine,
    reduce::{Bins, ReducePlan, Reduced, Reduction, Stats},
};

/// The places and values of the cells of one line that are not missing.
fn present<'a>(
    job: &'a Reduction,
    cells: &'a [f32],
    line: usize,
) -> impl Iterator<Item = (u64, f64)> + Clone + 'a {
    let [rows, columns] = job.size;
    let (first, step, len) = match job.axis {
        None => (0, 1, rows * columns),
        Some(0) => (line, columns, rows),
        Some(_) => (line * columns, 1, columns),
    };
    let all = (0..len).map(move |place| (place as u64, cells[first + place * step]));
    all.filter(|&(_, cell)| !cell.is_nan() && Some(cell) != job.nodata)
        .map(|(place, cell)| (place, cell.into()))
}

fn verify_line(found: &Stats, cells: impl Iterator<Item = (u64, f64)> + Clone, len: usize) -> Result<()> {
    let values = cells.clone().map(|(_, value)| value);
    let count = values.clone().count();
    ensure!([found.count, found.missing] == [count as u64, (len - count) as u64], "{count} cells count");
    let least = cells.clone().reduce(|best, cell| if cell.1 < best.1 { cell } else { best });
    let greatest = cells.reduce(|best, cell| if cell.1 > best.1 { cell } else { best });
    ensure!(found.argmin().zip(found.min().map(f64::from)) == least, "the least is {least:?}");
    ensure!(found.argmax().zip(found.max().map(f64::from)) == greatest, "the greatest is {greatest:?}");
    let (sum, slack) = (values.clone().sum::<f64>(), 2e-6 * values.clone().map(f64::abs).sum::<f64>());
    let near = |found: Option<f64>, wanted: f64, slack: f64| match found {
        Some(found) => {
            found == wanted || (found - wanted).abs() <= slack || found.is_nan() && wanted.is_nan()
        }
        None => count == 0,
    };
    let mean = sum / count as f64;
    let variance = values.map(|value| (value - mean).powi(2)).sum::<f64>() / count as f64;
    ensure!(
        near(Some(found.sum), sum, slack) && near(found.mean(), mean, slack / count as f64),
        "the sum is {sum}"
    );
    ensure!(
        near(found.variance(), variance, 2e-5 * variance + 1e-20 * mean * mean),
        "the variance is {variance}, not {:?}",
        found.variance()
    );
    Ok(())
}

/// Checks the statistics of every `step`-th line against f64.
pub fn verify_stats(job: &Reduction, cells: &[f32], found: &[Stats], step: usize) -> Result<()> {
    let lines = job.axis.map_or(1, |axis| job.size[1 - axis]);
    ensure!(found.len() == lines, "there are {} lines", found.len());
    found.par_iter().enumerate().step_by(step).try_for_each(|(line, found)| {
        verify_line(found, present(job, cells, line), cells.len() / lines)
            .with_context(|| format!("line {line} is {found:?}"))
    })
}

/// Checks every line's counts against a search of the edges.
pub fn verify_counts(job: &Reduction, bins: &Bins, cells: &[f32], found: &[u64]) -> Result<()> {
    let (edges, count) = (Vec::from_iter(bins.edges().iter().copied().map(f64::from)), bins.count());
    ensure!(
        found.len() == count * job.axis.map_or(1, |axis| job.size[1 - axis]),
        "there are {} counts",
        found.len()
    );
    found.par_chunks(count).enumerate().try_for_each(|(line, found)| {
        let mut counts = vec![0; count];
        for (_, value) in
            present(job, cells, line).filter(|(_, value)| (edges[0]..=edges[count]).contains(value))
        {
            counts[edges[1..count].partition_point(|&edge| edge <= value)] += 1;
        }
        ensure!(counts == found, "the counts of line {line} are wrong");
        Ok(())
    })
}

/// The run kept to its plan. Returns its pieces.
fn check_accounts<T>(answer: &Reduced<T>) -> Result<usize> {
    let (held, planned) = (answer.report.peak_bytes, answer.plan.summary());
    ensure!(
        held == planned.peak_bytes && held <= planned.budget_bytes,
        "it held {held} bytes, against its plan"
    );
    let ReducePlan::Gpu(plan) = &answer.plan else { return Ok(1) };
    let launches = (0..plan.count()).map(|index| plan.launch(index)).collect::<Result<Vec<_>, _>>()?;
    let made = answer.report.trace.iter().map(|launch| (launch.kernel, launch.grid));
    ensure!(
        made.eq(launches.iter().map(|launch| (launch.kernel, launch.grid))),
        "the launches are not the plan's"
    );
    Ok(plan.count())
}

/// Checks the statistics and these histograms, from a slice and, if `resident`, a buffer. Returns the most pieces.
fn check(
    engine: &Engine,
    job: &Reduction,
    cells: &[f32],
    histograms: &[Bins],
    resident: bool,
) -> Result<usize> {
    let (buffer, mut pieces) = (resident.then(|| engine.upload(cells)).transpose()?, 0);
    for given in [Cells::Host(cells)].into_iter().chain(buffer.as_ref().map(Cells::Device)) {
        let stats = engine.stats(job, given)?;
        verify_stats(job, cells, &stats.values, 1).with_context(|| job.to_string())?;
        pieces = pieces.max(check_accounts(&stats)?);
        for bins in histograms {
            let counts = engine.histogram(job, bins, given)?;
            verify_counts(job, bins, cells, &counts.values)
                .with_context(|| format!("{} bins of {job}", bins.count()))?;
            check_accounts(&counts)?;
        }
    }
    Ok(pieces)
}
