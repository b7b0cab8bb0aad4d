//! `tilewright stats`.

mod print;

use super::{Printed, joined, progress_bar};
use crate::{
    files::grid::{Grid, Input, Window, band_rows},
    settings::Settings,
};
use anyhow::{Context, Result, ensure};
use bytemuck::Zeroable;
use print::{as_json, as_text};
use serde_json::{Value, json};
use tilewright::{
    Backend, Cells,
    fit::Split,
    reduce::{Bins, Reduced, Reduction, Stats},
};
use tilewright_options::{Pair, stats::Wanted};

/// The most numbers that are printed.
const MAX_PRINTED: usize = 1 << 26;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    wanted: Wanted,
    /// The ends of the bins; without it, the least and greatest values
    #[arg(long, value_name = "LOW,HIGH", requires = "bins", allow_hyphen_values = true)]
    range: Option<Pair<f64>>,
}

/// Reduces the grid a band at a time, to `each` values for every line. `join` takes in a band's
/// value, whose places count from the one that it is given.
fn pass<T: Zeroable>(
    grid: &Grid,
    (job, each): (&Reduction, usize),
    reduce: impl Fn(&Reduction, Cells<'_>) -> tilewright::Result<Reduced<T>>,
    join: fn(&mut T, &T, u64),
) -> Result<Reduced<T>> {
    let ([rows, columns], mut window) = (grid.size, Window::new(grid));
    let (progress, mut values) = (progress_bar(rows as u64, "rows")?, job.blank::<T>(each)?);
    let mut whole = None;
    let least = if job.is_down() { 64 } else { 1 };
    for band in Split::new(rows, band_rows(columns).max(least)).ranges().chain((rows == 0).then_some(0..0)) {
        let part = Reduction { size: [band.len(), columns], ..*job };
        let answer = reduce(&part, Cells::Host(window.rows([band.clone()].into_iter())?))?;
        job.absorb(&mut values, each, (band.start, &answer.values), join);
        answer.add_to(&mut whole);
        progress.inc(band.len() as u64);
    }
    Ok(whole.context("there is always one band")?.map(|()| values))
}

pub fn run(Arguments { input, wanted, range }: &Arguments, settings: &Settings) -> Result<Printed> {
    wanted.bins.into_iter().try_for_each(Bins::check_count)?;
    let given =
        wanted.bins.zip(*range).map(|(count, Pair([low, high]))| Bins::new(count, low, high)).transpose()?;
    let grid = Grid::open(input, true)?;
    let mut job = wanted.job(grid.size);
    if grid.dimensions != 2 && job.axis.take().is_some() {
        let own = grid.dimensions == 1 && matches!(wanted.axis, Some(0 | -1));
        ensure!(own, "{grid}: --axis needs a matrix, and it has {} dimensions", grid.dimensions);
    }
    let printed = job.lines().saturating_mul(9 + wanted.bins.unwrap_or(0));
    ensure!(printed <= MAX_PRINTED, "{grid}: that would print {printed} numbers; the limit is {MAX_PRINTED}");

    let engine = settings.engine()?;
    let Reduced { values: lines, plan, mut report } =
        pass(&grid, (&job, 1), |part, cells| engine.stats(part, cells), Stats::merge)?;
    let spanning = || wanted.bins.map(|count| Bins::spanning(count, &lines)).transpose();
    let (bins, mut counts) =
        (given.map_or_else(spanning, |bins| Ok(Some(bins))).with_context(|| grid.to_string())?, Vec::new());
    if let Some(bins) = &bins {
        let count = |part: &Reduction, cells: Cells<'_>| engine.histogram(part, bins, cells);
        let answer = pass(&grid, (&job, bins.count()), count, |count, more, _| *count += more)?;
        report.absorb(&answer.report);
        counts = answer.values;
    }
    report.notes.extend(grid.note());
    let histogram = bins.as_ref().map(|bins| (bins, &counts[..]));
    Ok(match settings.json {
        true => {
            let about = json!({ "rows": grid.size[0], "columns": grid.size[1], "plan": plan.summary() });
            Printed {
                text: String::new(),
                json: joined(joined(json!(report), about), as_json(&job, &lines, histogram)),
            }
        }
        false => Printed {
            text: format!("statistics of {job}\n{report}\n{}", as_text(&job, &lines, histogram)),
            json: Value::Null,
        },
    })
}
