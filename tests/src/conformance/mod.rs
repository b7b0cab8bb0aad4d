//! Runs the one list of cases on each backend under each profile, and prints the table.

mod target;
mod watch;

pub use target::{Rig, Target, Watcher};
pub use watch::{Fault, Used, Watch, lock};

use crate::{compare, encode, fft, promises, raster, reduce, route};
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use std::{
    num::NonZeroUsize,
    sync::atomic::{AtomicUsize, Ordering},
    time::Instant,
};
use tilewright::{Backend, BackendKind, Device, Profile};

/// Stands for a GPU's own limits.
const NATIVE: &str = "native";

/// A backend, as the command line names it.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[allow(missing_docs)]
pub enum Named {
    Cuda,
    Wgpu,
    Cpu,
}

impl From<Named> for BackendKind {
    fn from(named: Named) -> Self {
        match named {
            Named::Cuda => Self::Cuda,
            Named::Wgpu => Self::Wgpu,
            Named::Cpu => Self::Cpu,
        }
    }
}

/// A job, as the command line names it.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[allow(missing_docs)]
pub enum Job {
    Route,
    Compare,
    Encode,
    Raster,
    Reduce,
    Fft,
}

impl Job {
    /// Its name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Route => "route",
            Self::Compare => "compare",
            Self::Encode => "encode",
            Self::Raster => "raster",
            Self::Reduce => "reduce",
            Self::Fft => "fft",
        }
    }

    fn cases(self, full: bool, gpu: bool) -> Vec<Case> {
        let of_route = |case: route::Case| Case::new(case.name.clone(), move |target| case.run(target));
        let mut cases: Vec<_> = match self {
            Self::Route => route::cases().into_iter().map(of_route).collect(),
            Self::Compare => compare::cases(),
            Self::Encode => encode::cases(),
            Self::Raster => raster::cases(),
            Self::Reduce => reduce::cases(),
            Self::Fft => fft::cases(full),
        };
        cases.extend(promises::cases(self, gpu));
        cases
    }
}

type Check = dyn Fn(&Target) -> Result<Outcome>;

/// A named check of one backend.
pub struct Case {
    name: String,
    check: Box<Check>,
}

impl Case {
    /// `check` fails if the backend's answer is wrong.
    pub fn new(name: String, check: impl Fn(&Target) -> Result<Outcome> + 'static) -> Self {
        Self { name, check: Box::new(check) }
    }
}

/// Options of `xtask conformance`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A job to check; without any, all
    #[arg(long)]
    job: Vec<Job>,
    /// A backend that must be present; without any, every backend that is
    #[arg(long)]
    backend: Vec<Named>,
    /// A profile for the GPUs to stand in for, or `native`, or `all`; without any, `native`
    #[arg(long)]
    profile: Vec<String>,
    /// Runs only the cases whose name contains this text
    #[arg(long, default_value = "")]
    only: Vec<String>,
    /// Leaves out the cases whose name contains this text
    #[arg(long, value_name = "TEXT")]
    except: Vec<String>,
    /// Runs only every Nth case, from the Kth on, so that N processes can share a slow sanitizer run
    #[arg(long, value_names = ["K", "N"], num_args = 2, default_values = ["1", "1"])]
    share: Vec<NonZeroUsize>,
    /// Cells of the table that run at once
    #[arg(long, value_name = "N", default_value = "1")]
    threads: NonZeroUsize,
    /// Leaves out the guard bytes and the garbage, for a sanitizer
    #[arg(long)]
    bare: bool,
    /// Adds the cases that are too slow for every commit: each fft length to 512, and long ones
    #[arg(long)]
    full: bool,
    /// Prints every case, with the variant that ran
    #[arg(long)]
    verbose: bool,
}

/// What became of a case.
pub enum Outcome {
    /// It ran this variant, and the answer was right.
    Passed(String),
    /// It could not run here, for this reason.
    NotRun(String),
}

/// Passed, failed and not run.
type Tally = [usize; 3];

/// One job on one backend under one profile.
#[derive(Clone, Copy)]
struct Cell<'a> {
    job: Job,
    backend: BackendKind,
    profile: &'a str,
}

impl Cell<'_> {
    /// Runs it and prints its row at once, so that a run which is cut short still tells what passed.
    fn print(self, arguments: &Arguments) -> Result<Tally> {
        let (Self { job, backend, profile }, (tally, note)) = (self, self.run(arguments)?);
        let [passed, failed, not_run] = tally;
        println!("{:<8} {backend:<7} {profile:<28} {passed:>6} {failed:>6} {not_run:>7}  {note}", job.name());
        Ok(tally)
    }

    /// Its tally, and where it ran or why it did not.
    fn run(self, arguments: &Arguments) -> Result<(Tally, String)> {
        let Self { job, backend, profile } = self;
        let mut cases = job.cases(arguments.full, backend != BackendKind::Cpu);
        let named = |texts: &[String], case: &Case| texts.iter().any(|text| case.name.contains(text));
        cases.retain(|case| named(&arguments.only, case) && !named(&arguments.except, case));
        let (first, step) = (arguments.share[0].get() - 1, arguments.share[1].get());
        let cases = Vec::from_iter(cases.into_iter().skip(first).step_by(step));
        let device = (profile != NATIVE).then(|| Device::profile(profile)).transpose()?;
        let target = match Target::open(backend, device, arguments.bare) {
            Ok(target) => target,
            Err(error) if arguments.backend.is_empty() => {
                return Ok(([0, 0, cases.len()], error.to_string()));
            }
            Err(error) => return Ok(([0, cases.len(), 0], error.to_string())),
        };
        let mut tally = Tally::default();
        for case in &cases {
            let start = Instant::now();
            let (outcome, audit) = ((case.check)(&target), target.audit());
            let (column, message) = match audit.and(outcome) {
                Ok(Outcome::Passed(variant)) => (0, format!("ok, {variant}")),
                Err(error) => (1, format!("FAILED: {error:#}")),
                Ok(Outcome::NotRun(reason)) => (2, format!("not run: {reason}")),
            };
            tally[column] += 1;
            if arguments.verbose || column == 1 {
                println!(
                    "{} {backend} {profile}: {}: {message} ({:.1} s)",
                    job.name(),
                    case.name,
                    start.elapsed().as_secs_f64()
                );
            }
        }
        Ok((tally, target.engine.adapter().to_string()))
    }
}

fn profiles(asked: &[String]) -> Vec<&str> {
    let with_compute = Profile::all().iter().filter(|profile| profile.device.max_arrays > 0);
    match asked {
        [] => vec![NATIVE],
        [all] if all == "all" => {
            [NATIVE].into_iter().chain(with_compute.map(|profile| &*profile.device.name)).collect()
        }
        _ => asked.iter().map(String::as_str).collect(),
    }
}

/// Fails if a case fails, if a backend that was asked for is absent, or if nothing ran.
pub fn run(arguments: &Arguments) -> Result<()> {
    let backends = if arguments.backend.is_empty() { Named::value_variants() } else { &arguments.backend };
    let jobs = if arguments.job.is_empty() { Job::value_variants() } else { &arguments.job };
    let mut cells = Vec::new();
    for &named in backends {
        for profile in profiles(if named == Named::Cpu { &[] } else { &arguments.profile }) {
            cells.extend(jobs.iter().map(|&job| Cell { job, backend: named.into(), profile }));
        }
    }
    println!("job      backend profile                      passed failed not run");
    let next = AtomicUsize::new(0);
    let work = || -> Result<Vec<Tally>> {
        let own = std::iter::from_fn(|| cells.get(next.fetch_add(1, Ordering::Relaxed)));
        own.map(|cell| cell.print(arguments)).collect()
    };
    // These are not rayon's threads, which the cases themselves need.
    let tallies = std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..arguments.threads.get()).map(|_| scope.spawn(work)));
        threads
            .into_iter()
            .map(|thread| thread.join().ok().context("a case panicked")?)
            .collect::<Result<Vec<_>>>()
    })?;
    let sums = [0, 1, 2].map(|column| tallies.iter().flatten().map(|tally| tally[column]).sum::<usize>());
    let [passed, failed, not_run] = sums;
    println!("conformance: {passed} passed, {failed} failed, {not_run} skipped");
    ensure!(failed == 0 && passed > 0, "conformance failed");
    Ok(())
}
