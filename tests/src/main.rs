//! `tilewright-check`: what `cargo xtask` runs, as one executable that can travel to a GPU host.

use clap::Parser;
use tilewright_tests::{bench, compare::agreement, conformance, encode::soundness, endurance, kernels};

#[derive(Parser)]
#[command(name = "tilewright-check")]
enum Command {
    /// Checks every case against independent f64 references
    Conformance(conformance::Arguments),
    /// Checks that memory stays flat and within its plan, with the device to itself
    Endurance(endurance::Arguments),
    /// Checks the string measures against RapidFuzz
    Agreement(agreement::Arguments),
    /// Hunts for a false certificate of encode
    Soundness(soundness::Arguments),
    /// Times each job beside its peers, with the answers checked
    Bench(bench::Arguments),
    /// Builds every kernel variant of both GPU backends, with no GPU
    Kernels(kernels::Arguments),
    /// Fills the disk cache with the CUDA kernels of some profiles, with no GPU
    Precompile {
        /// The compute capability to build for, as in sm_90
        architecture: u32,
        profiles: Vec<String>,
    },
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Conformance(arguments) => conformance::run(&arguments),
        Command::Endurance(arguments) => endurance::run(&arguments),
        Command::Agreement(arguments) => agreement::run(&arguments),
        Command::Soundness(arguments) => soundness::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Kernels(arguments) => kernels::run(&arguments),
        Command::Precompile { architecture, profiles } => {
            profiles.iter().try_for_each(|profile| kernels::precompile(profile, architecture))
        }
    }
}
