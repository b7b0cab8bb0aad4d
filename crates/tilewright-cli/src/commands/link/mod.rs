//! `tilewright link`.

mod summary;
mod write;

use super::{Printed, joined, progress_bar};
use crate::{
    files::{Output, read_table},
    settings::Settings,
};
use anyhow::{Context, Result, ensure};
use indicatif::{HumanCount, HumanDuration};
use serde_json::json;
use std::{
    io::Write,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};
use tilewright::link::{self, DateOrder, Linker, Spec};

/// A run that should take at least this many seconds is announced.
const LONG: f64 = 2.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// A table whose duplicates to find, or the first of two to link
    #[arg(value_name = "LEFT.csv")]
    left: PathBuf,
    /// A second table, with the same columns
    #[arg(value_name = "RIGHT.csv")]
    right: Option<PathBuf>,
    /// The column that names each record
    #[arg(long, value_name = "COLUMN")]
    id: String,
    /// A column not to compare
    #[arg(long, value_name = "COLUMN")]
    ignore: Vec<String>,
    /// Compares only the pairs that agree in these columns, separated by commas; repeat it to add pairs
    #[arg(long, value_name = "COLUMNS")]
    block: Vec<String>,
    /// Takes the comparisons from this TOML file, and trains only what it lacks
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Saves the comparisons and the trained model, for --spec
    #[arg(long, value_name = "FILE")]
    save_spec: Option<PathBuf>,
    /// The least probability of a pair that is written
    #[arg(long, value_name = "P", default_value_t = 0.5, allow_negative_numbers = true)]
    threshold: f64,
    /// How to read dates such as 01/02/1990 when the table does not show it: dmy, mdy or ymd
    #[arg(long, value_name = "ORDER")]
    dates: Option<DateOrder>,
    /// Also writes each record's cluster to this CSV file
    #[arg(long, value_name = "FILE")]
    clusters: Option<PathBuf>,
    /// The CSV file for the pairs
    #[arg(short, long, value_name = "PAIRS.csv")]
    output: PathBuf,
}

fn read_spec(path: &Path) -> Result<Spec> {
    let read = || -> Result<Spec> {
        let spec: Spec = toml::from_str(&std::fs::read_to_string(path)?)?;
        Ok(spec.validate().map(|()| spec)?)
    };
    read().with_context(|| path.display().to_string())
}

impl Arguments {
    fn link_settings(&self) -> Result<link::Settings> {
        let spec = self.spec.as_deref().map(read_spec).transpose()?;
        Ok(link::Settings {
            ignore: self.ignore.clone(),
            blocks: self
                .block
                .iter()
                .map(|rule| rule.split(',').map(|name| name.trim().into()).collect())
                .collect(),
            spec,
            dates: self.dates,
        }
        .with_id(&self.id))
    }

    /// The files for the pairs, the clusters and the spec. None may be an input or another of them.
    fn outputs(&self) -> Result<[Option<Output<'_>>; 3]> {
        let inputs = || {
            [Some(&self.left), self.right.as_ref(), self.spec.as_ref()]
                .into_iter()
                .flatten()
                .map(PathBuf::as_path)
        };
        let mut outputs = [None, None, None];
        for (at, path) in
            [Some(&self.output), self.clusters.as_ref(), self.save_spec.as_ref()].into_iter().enumerate()
        {
            let output = path.map(|path| Output::new(path, inputs())).transpose()?;
            output.iter().try_for_each(|output| output.apart_from(outputs.iter().flatten()))?;
            outputs[at] = output;
        }
        Ok(outputs)
    }
}

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<Printed> {
    let threshold = arguments.threshold;
    ensure!((0.0..=1.0).contains(&threshold), "--threshold is a probability from 0 to 1, not {threshold}");
    let ([pairs_file, clusters_file, spec_file], link_settings) =
        (arguments.outputs()?, arguments.link_settings()?);
    let (mut last, mut stages) = (Instant::now(), serde_json::Map::new());
    let mut finished = |stage: &str| {
        let seconds = std::mem::replace(&mut last, Instant::now()).elapsed().as_millis() as f64 / 1e3;
        stages.insert(stage.into(), seconds.into());
    };

    let link::Settings { ignore, blocks, spec, .. } = &link_settings;
    let fields = spec.iter().flat_map(|spec| &spec.fields).map(|field| &field.column);
    let (asked, mut notes) = (
        Vec::from_iter(ignore.iter().chain(blocks.iter().flatten()).chain(fields).map(String::as_str)),
        Vec::new(),
    );
    let mut read = |path: &PathBuf| read_table(path, &arguments.id, &asked, &mut notes);
    let ((left, left_ids), right) = (read(&arguments.left)?, arguments.right.as_ref().map(read).transpose()?);
    let (right, right_ids) = right.unzip();
    finished("read");
    let mut linker = Linker::new(left, right, &link_settings)?;
    finished("prepare");
    let engine = settings.engine()?;
    linker.train(&engine)?;
    let (count, estimate) = (linker.pair_count()?, linker.estimate(&engine, threshold)?);
    finished("train");
    if let Some(seconds) = estimate.filter(|&seconds| seconds >= LONG) {
        let hint = if seconds > 600.0 { "; --block compares fewer" } else { "" };
        eprintln!(
            "comparing {} pairs: about {}{hint}",
            HumanCount(count),
            HumanDuration(Duration::from_secs_f64(seconds))
        );
    }
    let progress = progress_bar(count, "pairs")?;
    let mut matches = linker.run(&engine, threshold, &|pairs| progress.inc(pairs as u64))?;
    progress.finish_and_clear();
    let doubts = linker.doubts(&matches);
    matches.report.notes.extend(notes.into_iter().chain(doubts));
    finished("compare");

    let (ids, clusters) =
        (write::Ids { left: &left_ids, right: right_ids.as_deref() }, linker.clusters(&matches));
    let mut drafts = Vec::new();
    if let Some(output) = &pairs_file {
        drafts.push((output, output.written(|file| write::pairs(file, &ids, linker.spec(), &matches))?));
    }
    if let Some(output) = &clusters_file {
        drafts.push((output, output.written(|file| write::clusters(file, &ids, &clusters))?));
    }
    if let Some(output) = &spec_file {
        drafts.push((
            output,
            output.written(|file| Ok(file.write_all(toml::to_string(linker.spec())?.as_bytes())?))?,
        ));
    }
    Output::publish(drafts)?;
    finished("write");

    let Printed { mut text, json } = summary::describe(&linker, &matches, threshold, &clusters)?;
    let written = [Some(&arguments.output), arguments.clusters.as_ref(), arguments.save_spec.as_ref()];
    written.into_iter().flatten().for_each(|path| text += &format!("\nwrote    {}", path.display()));
    let more = json!({ "estimated_seconds": estimate, "stages": stages, "output": arguments.output.display().to_string() });
    Ok(Printed { text, json: joined(json, more) })
}
