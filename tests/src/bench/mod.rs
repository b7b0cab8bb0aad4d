//! Times each job beside its peers, on the same inputs in one run, and checks every answer.

mod chart;
mod compare;
mod encode;
mod fft;
mod link;
mod raster;
mod reduce;
mod route;

use crate::conformance::{Job, Named, Target};
use anyhow::{Context, Result};
use chart::Chart;
use clap::ValueEnum;
use std::{path::PathBuf, time::Instant};
use tilewright::{Backend, BackendKind, Engine, Options, Report};

/// Options of `xtask bench`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A job to time; without any, all
    #[arg(long)]
    job: Vec<Job>,
    /// A backend to time; without any, every hardware GPU, or else the CPU
    #[arg(long)]
    backend: Vec<Named>,
    /// Also prints the time of each kernel, waiting for each launch
    #[arg(long)]
    kernels: bool,
    /// Leaves out the peers
    #[arg(long)]
    no_peers: bool,
    /// The Python that has the peers, which docs/performance.md lists
    #[arg(long, default_value = "python3")]
    python: PathBuf,
    /// Writes every figure to this file
    #[arg(long)]
    json: Option<PathBuf>,
    /// Draws the speed over each peer as SVG. The JSON of the same name keeps the cases of earlier runs
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    route: route::Arguments,
    #[command(flatten)]
    compare: compare::Arguments,
    #[command(flatten)]
    encode: encode::Arguments,
    #[command(flatten)]
    raster: raster::Arguments,
    #[command(flatten)]
    fft: fft::Arguments,
}

/// The median wall time of `call` in ms, over a third of a second and at least three calls.
fn median_ms<T>(mut call: impl FnMut() -> tilewright::Result<T>) -> Result<f64> {
    let (begin, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || begin.elapsed().as_secs_f64() < 0.33 {
        let start = Instant::now();
        let result = call()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        drop(result);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

/// A backend to time, and the same one again for checks and traces.
struct Contestant {
    engine: Engine,
    traced: Target,
}

impl Contestant {
    fn open(kind: BackendKind) -> tilewright::Result<Self> {
        Ok(Self { engine: Engine::open(kind, &Options::default())?, traced: Target::open(kind, None, true)? })
    }
}

fn contestants(named: &[Named]) -> Result<Vec<Contestant>> {
    if !named.is_empty() {
        return Ok(named.iter().map(|&named| Contestant::open(named.into())).collect::<Result<_, _>>()?);
    }
    let gpus =
        [BackendKind::Cuda, BackendKind::Wgpu].into_iter().filter_map(|kind| Contestant::open(kind).ok());
    let gpus: Vec<_> = gpus.filter(|gpu| gpu.engine.adapter().hardware).collect();
    Ok(if gpus.is_empty() { vec![Contestant::open(BackendKind::Cpu)?] } else { gpus })
}

fn print_kernels(report: &Report) {
    let mut seen = Vec::new();
    for kernel in report.trace.iter().map(|launch| launch.kernel) {
        if !seen.contains(&kernel) {
            seen.push(kernel);
            let times: Vec<_> = report
                .trace
                .iter()
                .filter(|launch| launch.kernel == kernel)
                .map(|launch| launch.seconds)
                .collect();
            println!("  {:<14} {:>10.3} ms  {} × {kernel}", "", 1e3 * times.iter().sum::<f64>(), times.len());
        }
    }
}

/// Fails if any of our answers is wrong.
pub fn run(arguments: &Arguments) -> Result<()> {
    let contestants = contestants(&arguments.backend)?;
    contestants.iter().for_each(|contestant| println!("{}", contestant.engine.adapter()));
    let (mut figures, mut chart) = (serde_json::Map::new(), Chart::default());
    for &job in if arguments.job.is_empty() { Job::value_variants() } else { &arguments.job } {
        let run = match job {
            Job::Route => route::run,
            Job::Compare => compare::run,
            Job::Encode => encode::run,
            Job::Raster => raster::run,
            Job::Reduce => reduce::run,
            Job::Fft => fft::run,
        };
        figures.insert(job.name().into(), run(&contestants, arguments, &mut chart)?);
    }
    if let Some(path) = &arguments.json {
        std::fs::write(path, serde_json::to_string_pretty(&figures)?)
            .with_context(|| path.display().to_string())?;
    }
    arguments
        .chart
        .as_ref()
        .map_or(Ok(()), |path| chart.save(path).with_context(|| path.display().to_string()))
}
