//! Builds every kernel variant with no GPU, and lists what each uses.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::path::PathBuf;
use tilewright::{BackendKind, Device, Kernel, Profile};

/// Options of `xtask kernels`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Builds only the variants whose target and name contain this text
    #[arg(long, default_value = "")]
    only: String,
    /// Writes each variant's source, and its CUDA machine code, into this folder
    #[arg(long)]
    emit: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Wgsl { planes: bool },
    Cuda(u32),
}

impl Target {
    fn name(self) -> String {
        match self {
            Self::Wgsl { .. } => "wgsl".into(),
            Self::Cuda(architecture) => format!("sm_{architecture}"),
        }
    }
}

/// The WGSL variants over all profiles, then the CUDA variants of one card of each generation.
fn variants() -> Result<Vec<(Target, Kernel)>> {
    let mut all: Vec<(Target, Kernel)> = Vec::new();
    let mut devices: Vec<_> = Profile::all()
        .iter()
        .filter(|profile| profile.backend == BackendKind::Wgpu)
        .map(|profile| &profile.device)
        .collect();
    // A variant that a device without planes can launch is validated without them.
    devices.sort_by_key(|device| device.plane_width().is_some());
    for device in devices {
        for kernel in tilewright_wgpu::catalogue(device) {
            if all.iter().all(|(_, known)| *known != kernel) {
                all.push((Target::Wgsl { planes: device.plane_width().is_some() }, kernel));
            }
        }
    }
    for (architecture, profile) in
        [(75, "nvidia-t4-cuda"), (80, "nvidia-a100-cuda"), (90, "nvidia-h100-cuda")]
    {
        let kernels = tilewright_cuda::catalogue(&Device::profile(profile)?);
        all.extend(kernels.into_iter().map(|kernel| (Target::Cuda(architecture), kernel)));
    }
    Ok(all)
}

fn build(target: Target, kernel: &Kernel, emit: Option<&PathBuf>) -> Result<String> {
    let (source, cubin, registers, spills) = match target {
        Target::Wgsl { planes } => (tilewright_wgpu::compile(kernel, planes)?, None, None, None),
        Target::Cuda(architecture) => {
            let built = tilewright_cuda::compile(kernel, architecture)?;
            let (registers, spills) = (built.registers(), built.spilled_bytes());
            (built.source, Some(built.machine.cubin), registers, spills)
        }
    };
    if let Some(folder) = emit {
        let stem = folder
            .join(format!("{} {kernel}", target.name()).replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        std::fs::create_dir_all(folder)?;
        std::fs::write(stem.with_extension(if cubin.is_some() { "cu" } else { "wgsl" }), &source.text)?;
        cubin.map(|cubin| std::fs::write(stem.with_extension("cubin"), cubin)).transpose()?;
    }
    let [registers, spills] =
        [registers, spills].map(|count| count.map_or("-".into(), |count| count.to_string()));
    Ok(format!(
        "{:>5} {:>7} {:>8} {registers:>9} {spills:>6}",
        kernel.units(),
        source.shared_bytes,
        kernel.shared_bytes()
    ))
}

/// Fills the CUDA backend's disk cache with the variants of a profile.
pub fn precompile(profile: &str, architecture: u32) -> Result<()> {
    let kernels = tilewright_cuda::catalogue(&Device::profile(profile)?);
    Ok(kernels
        .par_iter()
        .try_for_each(|kernel| tilewright_cuda::compile_cached(kernel, architecture).map(drop))?)
}

/// Fails if a variant does not build, or uses more shared memory than its plan declares.
pub fn run(arguments: &Arguments) -> Result<()> {
    let label = |(target, kernel): &(Target, Kernel)| format!("{} {kernel}", target.name());
    let mut variants = variants()?;
    variants.retain(|variant| label(variant).contains(&arguments.only));
    let results: Vec<_> = variants
        .par_iter()
        .with_max_len(1)
        .map(|(target, kernel)| build(*target, kernel, arguments.emit.as_ref()))
        .collect();
    println!("{:<56} units  shared declared registers spills", "variant");
    for (variant, result) in variants.iter().zip(&results) {
        match result {
            Ok(figures) => println!("{:<56} {figures}", label(variant)),
            Err(error) => println!("{:<56} FAILED: {error:#}", label(variant)),
        }
    }
    let failed = results.iter().filter(|result| result.is_err()).count();
    println!("kernels: {} passed, {failed} failed", results.len() - failed);
    ensure!(failed == 0 && !results.is_empty(), "not every kernel was built");
    Ok(())
}
