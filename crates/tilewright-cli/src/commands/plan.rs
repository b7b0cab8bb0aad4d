//! `tilewright plan`.

use super::{Printed, encode::Model, fft::Shaping, joined, raster, route::Ranking, stats};
use crate::{files::grid::Geo, settings::Settings};
use anyhow::Result;
use serde_json::json;
use tilewright::{
    Adapter, BackendKind, BatchSizer, Device, Engine, PlanSummary,
    compare::{CompareShape, FieldShape, GpuComparePlan, Measure, Pairs, pair_count},
    encode::{AtomsShape, EncodeShape, GpuEncodePlan},
    fft::{FftPlan, FftShape},
    raster::GpuRasterPlan,
    reduce::GpuReducePlan,
    route::{DictionaryShape, GpuRoutePlan, RouteShape},
};

#[derive(clap::Subcommand)]
pub enum Job {
    /// Plans a route of host rows
    Route {
        /// Rows to route
        #[arg(long)]
        rows: usize,
        /// Items in the dictionary
        #[arg(long)]
        items: usize,
        /// Values in each row and item
        #[arg(long)]
        dim: usize,
        #[command(flatten)]
        ranking: Ranking,
        /// Each item has a bias
        #[arg(long)]
        bias: bool,
    },
    /// Plans a comparison of records: all their pairs, unless --indexed or --streamed gives a number
    Compare(Comparison),
    /// Plans an encode of host rows
    Encode {
        /// Rows to encode
        #[arg(long)]
        rows: usize,
        /// Values in each row
        #[arg(long)]
        width: usize,
        /// Atoms in the dictionary
        #[arg(long, default_value_t = 1)]
        atoms: usize,
        #[command(flatten)]
        model: Model,
    },
    /// Plans a raster operation on host cells
    Raster {
        #[command(flatten)]
        choice: raster::Choice,
        #[command(flatten)]
        size: Size,
        #[command(flatten)]
        options: Box<raster::Options>,
    },
    /// Plans the statistics of host cells, or with --bins their histogram
    #[command(alias = "reduce")]
    Stats {
        #[command(flatten)]
        size: Size,
        #[command(flatten)]
        wanted: stats::Wanted,
    },
    /// Plans a transform, convolution or spectrogram of host signals
    Fft {
        /// The length of a signal, or of its rows in 2-D
        #[arg(long, value_name = "LENGTH", alias = "length")]
        n: usize,
        /// The rows of a 2-D transform
        #[arg(long, conflicts_with_all = ["filter", "spectrogram", "mode", "hop"])]
        rows: Option<usize>,
        /// The number of signals
        #[arg(long, default_value_t = 1)]
        batch: usize,
        /// A convolution or correlation with a filter of this length
        #[arg(long, group = "filter")]
        taps: Option<usize>,
        #[command(flatten)]
        shaping: Shaping,
    },
}

#[derive(clap::Args)]
pub struct Size {
    /// Rows of the grid
    #[arg(long)]
    rows: usize,
    /// Its columns
    #[arg(long)]
    columns: usize,
}

#[derive(clap::Args)]
pub struct Comparison {
    /// The measure of each field, separated by commas: equality, jaro, jaro-winkler, levenshtein, osa, numeric or date
    #[arg(long, value_name = "MEASURES", value_delimiter = ',', required = true)]
    fields: Vec<Measure>,
    /// Records in the table, or in the left one
    #[arg(long, required_unless_present = "streamed", conflicts_with = "streamed")]
    records: Option<usize>,
    /// Records in a right table
    #[arg(long, value_name = "RECORDS", conflicts_with = "streamed")]
    right: Option<usize>,
    /// Letters in each text
    #[arg(long, default_value_t = 12)]
    length: usize,
    /// Distinct values in each field; without it, all differ
    #[arg(long)]
    distinct: Option<usize>,
    /// Counts the pattern of every pair
    #[arg(long, group = "way")]
    histogram: bool,
    /// This many pairs, as indices into the records
    #[arg(long, value_name = "PAIRS", group = "way")]
    indexed: Option<usize>,
    /// This many pairs, each with its own values
    #[arg(long, value_name = "PAIRS", group = "way")]
    streamed: Option<usize>,
}

impl Comparison {
    fn shape(&self) -> CompareShape {
        let left = self.records.unwrap_or(0);
        let (records, count) = (left.saturating_add(self.right.unwrap_or(0)), pair_count(left, self.right));
        let length = self.streamed.map_or(self.length, |_| BatchSizer::STRING_STRIDE);
        let field = |&measure| {
            let distinct = self.distinct.unwrap_or(records).min(records).saturating_add(1);
            FieldShape { distinct, ..FieldShape::new(measure, records, length) }
        };
        let given = self.streamed.map(Pairs::Streamed).or(self.indexed.map(Pairs::Indexed));
        let pairs = given.unwrap_or(Pairs::All { count, histogram: self.histogram });
        CompareShape { fields: self.fields.iter().map(field).collect(), records, pairs }
    }
}

pub fn run(job: &Job, settings: &Settings) -> Result<Printed> {
    match job {
        &Job::Route { rows, items, dim, ranking: Ranking { top, rank }, bias } => {
            let dictionary = DictionaryShape { bias, ..DictionaryShape::new(items, dim, rank) };
            let shape = RouteShape { rows, top, dictionary };
            shape.validate()?;
            print(
                settings,
                |device, budget| Ok(GpuRoutePlan::for_shape(&shape, device, budget)?.summary()),
                |engine| {
                    engine
                        .explain_route(&shape)
                        .map(|(plan, adapter, notes)| (plan.summary(), adapter, notes))
                },
            )
        }
        &Job::Encode { rows, width, atoms, ref model } => {
            let atoms = AtomsShape {
                candidates: model.candidates,
                ..AtomsShape::new(model.usual_family()?, atoms, width)
            };
            let shape = EncodeShape { rows, atoms };
            shape.validate()?;
            print(
                settings,
                |device, budget| Ok(GpuEncodePlan::for_shape(&shape, device, budget)?.summary()),
                |engine| {
                    engine
                        .explain_encode(&shape)
                        .map(|(plan, adapter, notes)| (plan.summary(), adapter, notes))
                },
            )
        }
        Job::Raster { choice, size, options } => {
            choice.check(options)?;
            let job = choice.job(options, &[size.rows, size.columns], &Geo::default(), "the grid")?;
            print(
                settings,
                |device, budget| Ok(GpuRasterPlan::for_job(&job, device, budget)?.summary()),
                |engine| {
                    engine.explain_raster(&job).map(|(plan, adapter, notes)| (plan.summary(), adapter, notes))
                },
            )
        }
        Job::Stats { size, wanted } => {
            let job = wanted.job([size.rows, size.columns]);
            print(
                settings,
                |device, budget| Ok(GpuReducePlan::for_job(&job, wanted.bins, device, budget)?.summary()),
                |engine| {
                    engine
                        .explain_reduce(&job, wanted.bins)
                        .map(|(plan, adapter, notes)| (plan.summary(), adapter, notes))
                },
            )
        }
        &Job::Fft { n, rows, batch, taps, ref shaping } => {
            let operation = shaping.operation(rows.unwrap_or(1), taps.map(|taps| (taps, false)));
            let shape = FftShape { length: n, real: shaping.real, operation };
            print(
                settings,
                |device, budget| Ok(FftPlan::for_shape(&shape, batch, device, budget)?.summary()),
                |engine| {
                    engine
                        .explain_fft(&shape, batch)
                        .map(|(plan, adapter, notes)| (plan.summary(), adapter, notes))
                },
            )
        }
        Job::Compare(comparison) => {
            let shape = comparison.shape();
            shape.validate()?;
            print(
                settings,
                |device, budget| Ok(GpuComparePlan::new(&shape, device, budget)?.summary()),
                |engine| {
                    engine
                        .explain_compare(&shape)
                        .map(|(plan, adapter, notes)| (plan.summary(), adapter, notes))
                },
            )
        }
    }
}

/// Plans for the profile, if a GPU is to stand in for one, or else for this machine.
fn print(
    settings: &Settings,
    for_profile: impl Fn(&Device, u64) -> tilewright::Result<PlanSummary>,
    for_engine: impl Fn(&Engine) -> tilewright::Result<(PlanSummary, Adapter, Vec<String>)>,
) -> Result<Printed> {
    let (summary, adapter, notes) = match settings.profile()? {
        Some(profile) if settings.backend() != Some(BackendKind::Cpu) => {
            let (backend, mut device) =
                (settings.backend().unwrap_or(profile.backend), profile.device.clone());
            device.capabilities.tensor_cores &= backend == BackendKind::Cuda;
            device.capabilities.doubles &= backend == BackendKind::Cuda;
            let summary = for_profile(&device, device.budget(settings.options()?.memory))?;
            let adapter =
                Adapter { backend, name: device.name.clone(), hardware: false, profile: Some(device.name) };
            (summary, adapter, vec![format!("limits from {}", profile.source)])
        }
        _ => for_engine(&settings.engine()?)?,
    };
    let text =
        notes.iter().fold(summary.to_string(), |text, note| format!("{text}\n  {:<11} {note}", "note"));
    Ok(Printed { text, json: joined(json!(adapter), joined(json!(summary), json!({ "notes": notes }))) })
}
