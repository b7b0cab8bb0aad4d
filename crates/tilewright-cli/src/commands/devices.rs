//! `tilewright devices`.

use super::{Printed, joined};
use crate::{files::Output, settings::Settings};
use anyhow::{Result, bail, ensure};
use bytesize::ByteSize;
use serde_json::json;
use std::{
    fmt::Write,
    path::{Path, PathBuf},
};
use tilewright::{Backend, BackendKind, Device, Profile};

pub const HEADING: &str = "   shared units      cubes    binding arrays  plane     memory  features";

pub fn limits(device: &Device) -> String {
    let (limits, has) = (&device.limits, device.capabilities);
    let size = |bytes: u64| ByteSize(bytes).to_string();
    let plane = limits
        .fixed_plane_size()
        .map_or(format!("{}-{}", limits.plane_size_min, limits.plane_size_max), |width| width.to_string());
    let features = [
        (has.planes, "planes"),
        (has.tensor_cores, "tensor cores"),
        (has.bulk_copy, "bulk copy"),
        (has.doubles, "f64"),
    ];
    let features: Vec<_> = features.into_iter().filter_map(|(has, name)| has.then_some(name)).collect();
    let line = format!(
        "{:>9} {:>5} {:>10} {:>10} {:>6} {plane:>6} {:>10}  {}",
        size(limits.max_shared_bytes as u64),
        limits.max_units_per_cube,
        limits.max_cube_count.0,
        size(limits.max_binding_bytes),
        if device.max_arrays > 1024 { ">1024".into() } else { device.max_arrays.to_string() },
        device.memory_bytes.map_or("-".into(), size),
        features.join(", "),
    );
    line.trim_end().into()
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Saves the limits of the GPU that runs large jobs, or those of --profile, as a file for --profile
    #[arg(long, value_name = "FILE.toml")]
    save: Option<PathBuf>,
}

fn save(path: &Path, settings: &Settings) -> Result<Printed> {
    let output = Output::new(path, std::iter::empty())?;
    ensure!(
        tilewright_options::EngineOptions::is_file(path),
        "{}: a profile's name must end in .toml",
        path.display()
    );
    let (profile, hardware) = match settings.profile()? {
        Some(profile) => (profile, false),
        None => {
            let engine = settings.engine()?;
            let (Some(device), Some(driver)) = (engine.device().cloned(), engine.driver()) else {
                bail!("the CPU has no limits to save; name a GPU's backend with --backend, or a --profile");
            };
            (
                Profile { device, backend: engine.adapter().backend, source: driver.into() },
                engine.adapter().hardware,
            )
        }
    };
    output.write(|file| Ok(std::io::Write::write_all(file, profile.to_toml()?.as_bytes())?))?;
    let text = format!("wrote the limits of {} to {}", profile.device.name, path.display());
    Ok(Printed {
        text,
        json: joined(json!(profile), json!({ "hardware": hardware, "output": path.display().to_string() })),
    })
}

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<Printed> {
    if let Some(path) = &arguments.save {
        return save(path, settings);
    }
    let chosen = settings.engine()?.adapter().clone();
    let mut text = format!("{:<30}{HEADING}\n", "This machine");
    let (mut devices, mut unavailable) = (Vec::new(), Vec::new());
    for kind in [BackendKind::Cuda, BackendKind::Wgpu, BackendKind::Cpu] {
        match tilewright::devices(kind, &settings.options()?) {
            Ok(found) => {
                for (adapter, device) in found {
                    writeln!(text, "{} {adapter}", if adapter == chosen { '*' } else { ' ' })?;
                    device.iter().try_for_each(|device| writeln!(text, "{:<30}{}", "", limits(device)))?;
                    devices.push(joined(json!(adapter), json!({ "device": device })));
                }
            }
            Err(error) => {
                writeln!(text, "  {error}")?;
                unavailable.push(json!({ "backend": kind, "reason": error.to_string() }));
            }
        }
    }
    writeln!(text, "* runs large jobs\n\n{:<30}{HEADING}", "Profiles")?;
    for Profile { device, .. } in Profile::all() {
        writeln!(text, "  {:<28}{}", device.name, limits(device))?;
    }
    text.push_str(
        "Some profiles are derived from vulkan.gpuinfo.org (CC BY 4.0); --json gives each one's source.",
    );
    let lists = json!({ "devices": devices, "unavailable": unavailable, "profiles": Profile::all() });
    Ok(Printed { text, json: joined(json!(chosen), lists) })
}
