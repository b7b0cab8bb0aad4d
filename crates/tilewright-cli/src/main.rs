//! The `tilewright` command.

mod commands;
mod files;
mod settings;

use clap::{Parser, Subcommand};
use commands::{demo, devices, doctor, encode, fft, link, plan, raster, route, stats};
use settings::Settings;
use std::{
    io::{ErrorKind, Write},
    process::ExitCode,
};
use tilewright::Error;

/// Fits GPU work to any device: a plan, a backend that runs it, and a report of what ran.
#[derive(Parser)]
#[command(name = "tilewright", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// Runs every job on built-in inputs, checks it, and shows its plan and rate
    Demo,
    /// Lists this machine's devices with their limits, and the built-in profiles
    Devices(devices::Arguments),
    /// Says what was found and how to get what was not, and checks every job on each device
    Doctor,
    /// Prints a plan without running it; with --profile it needs no GPU
    #[command(subcommand)]
    Plan(plan::Job),
    /// Finds the best K items of a dictionary for each row, exactly
    Route(route::Arguments),
    /// Finds the records of one or two CSV files that describe the same thing
    Link(link::Arguments),
    /// Finds the nearest point of a curve or surface to each row, with a proof
    Encode(encode::Arguments),
    /// Makes terrain measures of a grid, filters it or resamples it
    Raster(Box<raster::Arguments>),
    /// Gives the statistics and histogram of a grid or array, without its missing cells
    Stats(stats::Arguments),
    /// Transforms, convolves or makes spectrograms of the signals in an array
    Fft(fft::Arguments),
}

fn main() -> ExitCode {
    // Without a desktop session, Mesa's device-selection layer prints an error that means nothing.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    let Cli { command, settings } = Cli::parse();
    let mut status = ExitCode::SUCCESS;
    let outcome = match command {
        Command::Demo => demo::run(&settings),
        Command::Devices(arguments) => devices::run(&arguments, &settings),
        Command::Doctor => doctor::run(&settings).map(|(printed, well)| {
            status = ExitCode::from(u8::from(!well));
            printed
        }),
        Command::Plan(job) => plan::run(&job, &settings),
        Command::Link(arguments) => link::run(&arguments, &settings),
        Command::Encode(arguments) => encode::run(&arguments, &settings),
        Command::Raster(arguments) => raster::run(&arguments, &settings),
        Command::Stats(arguments) => stats::run(&arguments, &settings),
        Command::Fft(arguments) => fft::run(&arguments, &settings),
        Command::Route(arguments) => route::run(&arguments, &settings),
    };
    match outcome {
        Ok(printed) => {
            let text = if settings.json { printed.json.to_string() } else { printed.text };
            match writeln!(std::io::stdout(), "{}", text.trim_end()) {
                // The work is done, whether or not anyone is still reading.
                Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                    eprintln!("tilewright: cannot write standard output: {error}");
                    ExitCode::from(2)
                }
                _ => status,
            }
        }
        Err(error) => {
            eprintln!("tilewright: {error:#}");
            let device = matches!(
                error.downcast_ref(),
                Some(Error::Device { .. } | Error::Lost { .. } | Error::Unavailable { .. })
            );
            ExitCode::from(if device { 1 } else { 2 })
        }
    }
}
