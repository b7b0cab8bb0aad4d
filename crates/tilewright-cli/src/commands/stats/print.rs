//! Statistics and histograms as text and as JSON.

use serde_json::{Map, Value, json};
use tilewright::reduce::{Bins, Reduction, Stats};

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

pub fn as_text(job: &Reduction, lines: &[Stats], histogram: Option<(&Bins, &[u64])>) -> String {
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
pub fn as_json(job: &Reduction, lines: &[Stats], histogram: Option<(&Bins, &[u64])>) -> Value {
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
