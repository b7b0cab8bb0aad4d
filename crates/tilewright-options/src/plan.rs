//! The plan of a job that is not run.

use crate::{EngineOptions, encode::Model, fft::Shaping, joined, raster, route::Ranking, stats};
use anyhow::Result;
use serde_json::{Value, json};
use std::fmt;
use tilewright::{
    Adapter, BackendKind, BatchSizer, Device, Engine, PlanSummary,
    compare::{CompareShape, FieldShape, GpuComparePlan, Measure, Pairs, pair_count},
    encode::{AtomsShape, EncodeShape, GpuEncodePlan},
    fft::{FftPlan, FftShape},
    raster::{GpuRasterPlan, RasterJob},
    reduce::{GpuReducePlan, Reduction},
    route::{DictionaryShape, GpuRoutePlan, RouteShape},
};

#[derive(clap::Subcommand)]
#[allow(missing_docs, reason = "clap would print them")]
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
#[allow(missing_docs, reason = "clap would print them")]
pub struct Size {
    /// Rows of the grid
    #[arg(long)]
    rows: usize,
    /// Its columns
    #[arg(long)]
    columns: usize,
}

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would print them")]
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

impl Job {
    /// What its plan depends on.
    pub fn shape(&self, surroundings: &dyn raster::Surroundings) -> Result<Shape> {
        Ok(match self {
            &Self::Route { rows, items, dim, ranking: Ranking { top, rank }, bias } => {
                let dictionary = DictionaryShape { bias, ..DictionaryShape::new(items, dim, rank) };
                let shape = RouteShape { rows, top, dictionary };
                shape.validate().map(|()| Shape::Route(shape))?
            }
            Self::Compare(comparison) => {
                let shape = comparison.shape();
                shape.validate().map(|()| Shape::Compare(shape))?
            }
            &Self::Encode { rows, width, atoms, ref model } => {
                let atoms = AtomsShape::new(model.usual_family()?, atoms, width);
                let shape = EncodeShape { rows, atoms: AtomsShape { candidates: model.candidates, ..atoms } };
                shape.validate().map(|()| Shape::Encode(shape))?
            }
            Self::Raster { choice, size, options } => {
                choice.check(options)?;
                Shape::Raster(choice.job(options, &[size.rows, size.columns], surroundings, "the grid")?)
            }
            Self::Stats { size, wanted } => Shape::Reduce(wanted.job([size.rows, size.columns]), wanted.bins),
            &Self::Fft { n, rows, batch, taps, ref shaping } => {
                let operation = shaping.operation(rows.unwrap_or(1), taps.map(|taps| (taps, false)));
                Shape::Fft(FftShape { length: n, real: shaping.real, operation }, batch)
            }
        })
    }
}

/// The shape of any job.
pub enum Shape {
    /// A route.
    Route(RouteShape),
    /// A comparison.
    Compare(CompareShape),
    /// An encode.
    Encode(EncodeShape),
    /// A raster operation.
    Raster(RasterJob),
    /// Statistics, or a histogram with this many bins.
    Reduce(Reduction, Option<usize>),
    /// An fft job on this many signals.
    Fft(FftShape, usize),
}

/// A plan, where it would run, and why there.
pub struct Planned {
    /// The plan.
    pub summary: PlanSummary,
    adapter: Adapter,
    notes: Vec<String>,
}

impl Shape {
    fn for_device(&self, device: &Device, budget: u64) -> Result<PlanSummary> {
        Ok(match self {
            Self::Route(shape) => GpuRoutePlan::for_shape(shape, device, budget)?.summary(),
            Self::Compare(shape) => GpuComparePlan::new(shape, device, budget)?.summary(),
            Self::Encode(shape) => GpuEncodePlan::for_shape(shape, device, budget)?.summary(),
            Self::Raster(job) => GpuRasterPlan::for_job(job, device, budget)?.summary(),
            Self::Reduce(job, bins) => GpuReducePlan::for_job(job, *bins, device, budget)?.summary(),
            Self::Fft(shape, batch) => FftPlan::for_shape(shape, *batch, device, budget)?.summary(),
        })
    }

    fn for_engine(&self, engine: &Engine) -> Result<Planned> {
        fn planned<P>(
            (plan, adapter, notes): (P, Adapter, Vec<String>),
            summary: fn(&P) -> PlanSummary,
        ) -> Planned {
            Planned { summary: summary(&plan), adapter, notes }
        }
        Ok(match self {
            Self::Route(shape) => planned(engine.explain_route(shape)?, |plan| plan.summary()),
            Self::Compare(shape) => planned(engine.explain_compare(shape)?, |plan| plan.summary()),
            Self::Encode(shape) => planned(engine.explain_encode(shape)?, |plan| plan.summary()),
            Self::Raster(job) => planned(engine.explain_raster(job)?, |plan| plan.summary()),
            Self::Reduce(job, bins) => planned(engine.explain_reduce(job, *bins)?, |plan| plan.summary()),
            Self::Fft(shape, batch) => planned(engine.explain_fft(shape, *batch)?, |plan| plan.summary()),
        })
    }

    /// Plans for the profile, if a GPU is to stand in for one, or else for this machine's `engine`.
    pub fn plan(&self, options: &EngineOptions, engine: impl FnOnce() -> Result<Engine>) -> Result<Planned> {
        let Some(profile) = options.profile()?.filter(|_| options.backend() != Some(BackendKind::Cpu)) else {
            return self.for_engine(&engine()?);
        };
        let (backend, mut device) = (options.backend().unwrap_or(profile.backend), profile.device);
        device.capabilities.tensor_cores &= backend == BackendKind::Cuda;
        device.capabilities.doubles &= backend == BackendKind::Cuda;
        let summary = self.for_device(&device, device.budget(options.options()?.memory))?;
        let adapter =
            Adapter { backend, name: device.name.clone(), hardware: false, profile: Some(device.name) };
        Ok(Planned { summary, adapter, notes: vec![format!("limits from {}", profile.source)] })
    }
}

impl Planned {
    /// All of it as one JSON object.
    pub fn json(&self) -> Value {
        joined(json!(self.adapter), joined(json!(self.summary), json!({ "notes": self.notes })))
    }
}

impl fmt::Display for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.summary)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n  {:<11} {note}", "note"))
    }
}
