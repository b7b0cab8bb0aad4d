//! `tilewright stats`.

use super::{Printed, joined, progress_bar};
use crate::{
    files::grid::{Grid, Input, Window, band_rows},
    settings::Settings,
};
use anyhow::{Context, Result, ensure};
use bytemuck::Zeroable;
use serde_json::{Map, Value, json};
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
    let mut whole = None::<Reduced<T>>;
    let least = if job.is_down() { 64 } else { 1 };
    for band in Split::new(rows, band_rows(columns).max(least)).ranges().chain((rows == 0).then_some(0..0)) {
        let part = Reduction { size: [band.len(), columns], ..*job };
        let answer = reduce(&part, Cells::Host(window.rows([band.clone()].into_iter())?))?;
        job.absorb(&mut values, each, (band.start, &answer.values), join);
        match &mut whole {
            Some(whole) => whole.report.absorb(&answer.report),
            None => whole = Some(answer),
        }
        progress.inc(band.len() as u64);
    }
    Ok(Reduced { values, ..whole.context("there is always one band")? })
}

/// Each statistic by name, as text. One that does not exist is empty.
fn figures(stats: &Stats) -> [(&'static str, String); 9] {
    fn text(value: Option<impl std::fmt::Debug>) -> String {
        value.map(|value| format!("{value:?}")).unwrap_or_default()
    }
    [
        ("count", text(Some(stats.count))),
        ("missing", text(Some(stats.missing))),
        ("min", text(stats.min().map(f64::from))),
        ("max", text(stats.max().map(f64::from))),
        ("argmin", text(stats.argmin())),
        ("argmax", text(stats.argmax())),
        ("sum", text(Some(stats.sum))),
        ("mean", text(stats.mean())),
        ("variance", text(stats.variance())),
    ]
}

fn as_text(job: &Reduction, lines: &[Stats], histogram: Option<(&Bins, &[u64])>) -> String {
    if job.axis.is_none() {
        let named = figures(&lines[0]).map(|(name, text)| format!("{name:<8} {text}"));
        let bins = histogram.into_iter().flat_map(|(bins, counts)| bins.edges().windows(2).zip(counts));
        let bins = bins.map(|(edges, count)| format!("bin      {:?} to {:?}: {count}", edges[0], edges[1]));
        return Vec::from_iter(named.into_iter().chain(bins)).join("\n");
    }
    let edges = histogram.map_or(&[][..], |(bins, _)| &bins.edges()[..bins.count()]);
    let names = figures(&Stats::default()).map(|(name, _)| name.to_owned());
    let header = [job.by_line(["row", "column"])[0].into()].into_iter().chain(names);
    let header = Vec::from_iter(header.chain(edges.iter().map(|edge| format!("from {edge:?}"))));
    let row = |(line, stats): (usize, &Stats)| {
        let counts = histogram.map_or(&[][..], |(_, counts)| &counts[line * edges.len()..][..edges.len()]);
        let cells = [line.to_string()].into_iter().chain(figures(stats).map(|(_, text)| text));
        Vec::from_iter(cells.chain(counts.iter().map(u64::to_string))).join("\t")
    };
    Vec::from_iter([header.join("\t")].into_iter().chain(lines.iter().enumerate().map(row))).join("\n")
}

/// Along an axis each key holds a list. JSON has no infinity, so that is null.
fn as_json(job: &Reduction, lines: &[Stats], histogram: Option<(&Bins, &[u64])>) -> Value {
    let mut lists = figures(&Stats::default()).map(|(name, _)| (name, Vec::new()));
    for stats in lines {
        lists
            .iter_mut()
            .zip(figures(stats))
            .for_each(|((_, list), (_, text))| list.push(text.parse().map_or(Value::Null, Value::Number)));
    }
    let counts =
        histogram.map(|(bins, counts)| ("histogram", counts.chunks(bins.count()).map(Value::from).collect()));
    let shaped = |(name, mut list): (&str, Vec<Value>)| {
        (name.into(), if job.axis.is_some() { list.into() } else { list.remove(0) })
    };
    let edges = histogram.map(|(bins, _)| ("edges".into(), json!(bins.edges())));
    Map::from_iter(lists.into_iter().chain(counts).map(shaped).chain(edges)).into()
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
