//! Runs the peers' Python script on our inputs.

use crate::route::reference::Problem;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::{
    path::Path,
    process::{Command, Stdio},
};
use tilewright::route::Routed;

const SCRIPT: &str = include_str!("../../peers/route.py");

#[derive(Serialize, Deserialize)]
pub struct Timing {
    pub name: String,
    /// Its package's version and the device it ran on, or why it did not run.
    pub note: String,
    pub on_gpu: bool,
    pub ms: Option<f64>,
    /// The share of rows whose set of indices differs from the exact one.
    pub wrong_rows: Option<f64>,
}

pub fn time(python: &Path, problem: &Problem, answer: &Routed, gpu: bool, cpu: bool) -> Result<Vec<Timing>> {
    let folder = tempfile::tempdir()?;
    let files = [
        ("route.py", SCRIPT.as_bytes()),
        ("rows.f32", bytemuck::cast_slice(&problem.rows)),
        ("items.f32", bytemuck::cast_slice(&problem.items)),
        ("indices.u32", bytemuck::cast_slice(&answer.indices)),
    ];
    for (name, bytes) in files {
        std::fs::write(folder.path().join(name), bytes)?;
    }
    let output = Command::new(python)
        .arg(folder.path().join("route.py"))
        .arg(folder.path())
        .args([problem.dim, problem.top].map(|size| size.to_string()))
        .args(gpu.then_some("--gpu").into_iter().chain(cpu.then_some("--cpu")))
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("starting {}", python.display()))?;
    ensure!(output.status.success(), "the peers failed; install them, or pass --no-peers");
    let printed = String::from_utf8_lossy(&output.stdout);
    Ok(serde_json::from_str(printed.lines().last().unwrap_or_default())?)
}
