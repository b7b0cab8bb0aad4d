//! Project automation. This crate stays small, so that it builds before anything is installed.

mod bundle;
mod test;
mod tools;
mod wheel;

use anyhow::Result;
use clap::Parser;
use std::path::{Path, PathBuf};
use xshell::{Cmd, Shell, cmd};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs every check
    Test {
        /// First installs what the checks need: lavapipe, GDAL, NVRTC and the Python tools
        #[arg(long)]
        install: bool,
    },
    /// Builds every kernel variant of both GPU backends, with no GPU
    Kernels(Passed),
    /// Checks every case against independent f64 references
    Conformance(Passed),
    /// Checks that memory stays flat and within its plan, with the device to itself
    Endurance(Passed),
    /// Checks the string measures against RapidFuzz
    Agreement(Passed),
    /// Hunts for a false certificate of encode
    Soundness(Passed),
    /// Times each job beside its peers, with the answers checked
    Bench(Passed),
    /// Packages the crates, and installs the last commit with cargo and pip outside the checkout
    Installs(Passed),
    /// Builds the Python package's wheel
    Wheel,
    /// Packs what a GPU host with no Rust needs to run conformance and bench
    Bundle(bundle::Arguments),
}

/// Arguments for `tilewright-check` or pytest, which explain them themselves.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
struct Passed {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

/// The workspace, with a shell at its root.
struct Project {
    sh: Shell,
    target: PathBuf,
}

impl Project {
    fn open() -> Result<Self> {
        let sh = Shell::new()?;
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace");
        sh.change_dir(root);
        let target = root.join(sh.var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
        Ok(Self { sh, target })
    }

    /// Builds the whole workspace, so that every task shares one set of features and one build.
    fn build(&self) -> Result<()> {
        Ok(cmd!(self.sh, "cargo build --release --locked --workspace").run()?)
    }

    fn executable(&self, name: &str) -> PathBuf {
        self.target.join("release").join(name).with_extension(std::env::consts::EXE_EXTENSION)
    }

    /// `tilewright-check`, with the tools that `test --install` put in place.
    fn check(&self, task: &str) -> Cmd<'_> {
        tools::offer(self, self.sh.cmd(self.executable("tilewright-check")).arg(task))
    }

    fn pass_on(&self, task: &str, passed: &Passed) -> Result<()> {
        self.build()?;
        Ok(self.check(task).args(&passed.arguments).run()?)
    }
}

fn main() -> Result<()> {
    let project = Project::open()?;
    match Task::parse() {
        Task::Test { install } => test::run(&project, install),
        Task::Kernels(passed) => project.pass_on("kernels", &passed),
        Task::Conformance(passed) => project.pass_on("conformance", &passed),
        Task::Endurance(passed) => project.pass_on("endurance", &passed),
        Task::Agreement(passed) => project.pass_on("agreement", &passed),
        Task::Soundness(passed) => project.pass_on("soundness", &passed),
        Task::Bench(passed) => project.pass_on("bench", &passed),
        Task::Installs(passed) => test::installs(&project, &passed.arguments),
        Task::Wheel => wheel::build(&project).map(drop),
        Task::Bundle(arguments) => bundle::run(&project, &arguments),
    }
}
