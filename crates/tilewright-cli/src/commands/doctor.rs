//! `tilewright doctor`.

use super::{Printed, demo, devices, joined};
use crate::settings::Settings;
use anyhow::Result;
use serde_json::{Value, json};
use std::{
    env::consts::{ARCH, OS},
    fmt::Write,
};
use tilewright::{Adapter, Backend, BackendKind, Device, Engine, Options};

/// The variables that steer the backends. Only whether each is set is shown, since paths can be private.
const VARIABLES: [&str; 7] = [
    "CUDA_PATH",
    "CUDA_HOME",
    "CUDA_VISIBLE_DEVICES",
    "TILEWRIGHT_CACHE",
    "WGPU_BACKEND",
    "WGPU_ADAPTER_NAME",
    "RAYON_NUM_THREADS",
];

/// The lines and the JSON so far, and whether a check has failed.
#[derive(Default)]
struct Findings {
    text: String,
    checks: Vec<Value>,
    failed: bool,
}

impl Findings {
    /// Runs the demo of each job, whose answers are known, on a device that is opened with `options`.
    fn check(&mut self, adapter: &Adapter, number: usize, label: &str, options: &Options) -> Result<()> {
        let engine = Engine::open_nth(adapter.backend, number, options);
        let (mut passed, mut failures) = (Vec::new(), String::new());
        for (job, run) in demo::JOBS {
            let error = engine
                .clone()
                .map_err(Into::into)
                .and_then(|engine| run(&engine))
                .err()
                .map(|error| format!("{error:#}"));
            match &error {
                Some(error) => writeln!(failures, "  {label:<9} FAILED {job}: {error}")?,
                None => passed.push(job),
            }
            self.checks.push(joined(json!(adapter), json!({ "limits": label, "job": job, "error": error })));
        }
        if let (Some(driver), "native") = (engine.as_ref().ok().and_then(Backend::driver), label) {
            writeln!(self.text, "  {:<9} {driver}", "driver")?;
        }
        if !passed.is_empty() {
            writeln!(self.text, "  {label:<9} passed {}", passed.join(", "))?;
        }
        self.failed |= !failures.is_empty();
        Ok(self.text.write_str(&failures)?)
    }
}

/// Also tells whether all is well: no check failed, and a backend that was named is there.
pub fn run(settings: &Settings) -> Result<(Printed, bool)> {
    let (options, version, named) = (settings.options()?, env!("CARGO_PKG_VERSION"), settings.backend());
    let cramped =
        Options { profile: Some(Device::profile("wgpu-downlevel")?), memory: Some(4 << 20), trace: false };
    let set = Vec::from_iter(VARIABLES.into_iter().filter(|name| std::env::var_os(name).is_some()));
    let (mut findings, mut found, mut unavailable) = (Findings::default(), Vec::new(), Vec::new());
    writeln!(findings.text, "tilewright {version} on {OS} {ARCH}")?;
    if !set.is_empty() {
        writeln!(findings.text, "  {:<9} {}", "set", set.join(", "))?;
    }
    let kinds = [BackendKind::Cuda, BackendKind::Wgpu, BackendKind::Cpu];
    for kind in kinds.into_iter().filter(|&kind| named.is_none_or(|named| named == kind)) {
        let listed = tilewright::devices(kind, &options);
        if let Err(error) = &listed {
            writeln!(findings.text, "\n{error}")?;
            unavailable.push(json!({ "backend": kind, "reason": error.to_string() }));
            findings.failed |= named.is_some();
        }
        for (number, (adapter, device)) in listed.into_iter().flatten().enumerate() {
            writeln!(findings.text, "\n{adapter}")?;
            if let Some(device) = &device {
                writeln!(
                    findings.text,
                    "  {:<9}{}\n  {:<9}{}",
                    "limits",
                    devices::HEADING,
                    "",
                    devices::limits(device)
                )?;
            }
            if device.is_some() && !adapter.hardware && named.is_none() {
                writeln!(
                    findings.text,
                    "  {:<9} install your GPU's driver to use it; --backend wgpu checks this one",
                    "not run"
                )?;
            } else {
                findings.check(&adapter, number, "native", &options)?;
                device.iter().try_for_each(|_| findings.check(&adapter, number, "cramped", &cramped))?;
            }
            found.push((adapter, device));
        }
    }
    let first = found
        .iter()
        .map(|(adapter, _)| adapter)
        .find(|adapter| adapter.hardware || adapter.backend == BackendKind::Cpu || named.is_some());
    let Findings { text, checks, failed } = findings;
    let about = json!({
        "backend": first.map(|adapter| adapter.backend).or(named),
        "hardware": first.is_some_and(|adapter| adapter.hardware),
        "version": version,
        "system": format!("{OS} {ARCH}"),
        "set": set,
        "devices": Vec::from_iter(found.iter().map(|(adapter, device)| joined(json!(adapter), json!({ "device": device })))),
        "unavailable": unavailable,
        "checks": checks,
        "passed": !failed,
    });
    Ok((Printed { text, json: about }, !failed))
}
