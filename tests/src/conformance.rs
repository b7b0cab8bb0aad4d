//! Runs the one list of cases on each backend, and prints a table of job by backend.

use crate::{compare, encode, fft, raster, reduce, route};
use anyhow::{Result, ensure};
use clap::ValueEnum;
use std::cell::OnceCell;
use tilewright::{Backend, BackendKind, Device, Engine, Options};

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

    fn cases(self, full: bool) -> Vec<Case> {
        let of_route = |case: route::Case| Case::new(case.name.clone(), move |target| case.run(target));
        match self {
            Self::Route => route::cases().into_iter().map(of_route).collect(),
            Self::Compare => compare::cases(),
            Self::Encode => encode::cases(),
            Self::Raster => raster::cases(),
            Self::Reduce => reduce::cases(),
            Self::Fft => fft::cases(full),
        }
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
    /// A profile for the GPUs to stand in for, or `native`; without any, `native`
    #[arg(long)]
    profile: Vec<String>,
    /// Runs only the cases whose name contains this text
    #[arg(long, default_value = "")]
    only: Vec<String>,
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

/// A backend under a profile.
pub struct Target {
    /// The backend, open with `options`.
    pub engine: Engine,
    options: Options,
    plain: OnceCell<tilewright::Result<Engine>>,
    cramped: OnceCell<tilewright::Result<Engine>>,
}

impl Target {
    /// Opens a backend that traces its launches.
    pub fn open(kind: BackendKind, profile: Option<Device>) -> tilewright::Result<Self> {
        let options = Options { profile, memory: None, trace: true };
        Ok(Self {
            engine: Engine::open(kind, &options)?,
            options,
            plain: OnceCell::new(),
            cramped: OnceCell::new(),
        })
    }

    /// The same backend, opened again with a memory budget or with its limits tightened further.
    pub fn restricted(
        &self,
        memory: Option<u64>,
        tighten: impl FnOnce(&mut Device),
    ) -> tilewright::Result<Engine> {
        let mut profile = self.engine.device().cloned();
        if let Some(profile) = &mut profile {
            tighten(profile);
        }
        Engine::open(self.engine.adapter().backend, &Options { profile, memory, ..self.options.clone() })
    }

    /// The same backend with bindings of 48 KiB and a grid's side of 5, or the CPU with little memory.
    pub fn cramped(&self) -> tilewright::Result<&Engine> {
        let open = || {
            self.restricted(self.engine.device().is_none().then_some(250_000), |device| {
                device.limits.max_binding_bytes = 48 << 10;
                device.limits.max_cube_count = (5, 5, 5);
            })
        };
        self.cramped.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// The same backend without its tensor cores.
    pub fn plain(&self) -> tilewright::Result<&Engine> {
        let open = || self.restricted(None, |device| device.capabilities.tensor_cores = false);
        self.plain.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

/// Passed, failed and not run.
type Tally = [usize; 3];

fn run_cases(target: &Target, label: &str, cases: &[Case], verbose: bool) -> Tally {
    let mut tally = Tally::default();
    for case in cases {
        let (column, message) = match (case.check)(target) {
            Ok(Outcome::Passed(variant)) => (0, format!("ok, {variant}")),
            Err(error) => (1, format!("FAILED: {error:#}")),
            Ok(Outcome::NotRun(reason)) => (2, format!("not run: {reason}")),
        };
        tally[column] += 1;
        if verbose || column == 1 {
            println!("{label}: {}: {message}", case.name);
        }
    }
    tally
}

/// Fails if a case fails, if a backend that was asked for is absent, or if nothing ran.
pub fn run(arguments: &Arguments) -> Result<()> {
    let asked = !arguments.backend.is_empty();
    let backends = if asked { &arguments.backend[..] } else { Named::value_variants() };
    let native = ["native".to_string()];
    let profiles = if arguments.profile.is_empty() { &native[..] } else { &arguments.profile };
    let chosen = |job: &Job| {
        (
            job.name(),
            job.cases(arguments.full)
                .into_iter()
                .filter(|case| arguments.only.iter().any(|text| case.name.contains(text)))
                .collect(),
        )
    };
    let jobs = if arguments.job.is_empty() { Job::value_variants() } else { &arguments.job };
    let jobs: Vec<(_, Vec<_>)> = jobs.iter().map(chosen).collect();

    let mut rows = Vec::new();
    for kind in backends.iter().map(|&named| BackendKind::from(named)) {
        for name in if kind == BackendKind::Cpu { &native[..] } else { profiles } {
            let target = Target::open(kind, (name != "native").then(|| Device::profile(name)).transpose()?);
            for (job, cases) in &jobs {
                let (tally, note) = match &target {
                    Ok(target) => (
                        run_cases(target, &format!("{job} {kind} {name}"), cases, arguments.verbose),
                        target.engine.adapter().to_string(),
                    ),
                    Err(error) if asked => ([0, cases.len(), 0], error.to_string()),
                    Err(error) => ([0, 0, cases.len()], error.to_string()),
                };
                rows.push((format!("{job:<8} {kind:<7} {name:<22}"), tally, note));
            }
        }
    }
    println!("job      backend profile                passed failed not run");
    for (label, [passed, failed, not_run], note) in &rows {
        println!("{label} {passed:>6} {failed:>6} {not_run:>7}  {note}");
    }
    let [passed, failed, not_run] =
        std::array::from_fn(|column| rows.iter().map(|(_, tally, _)| tally[column]).sum::<usize>());
    println!("conformance: {passed} passed, {failed} failed, {not_run} skipped");
    ensure!(failed == 0 && passed > 0, "conformance failed");
    Ok(())
}
