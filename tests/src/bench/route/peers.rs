//! Runs the peers' Python script on our inputs.

use crate::{peer::Peer, route::reference::Problem};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::Path;
use tilewright::route::Routed;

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
    let peer = Peer::route(python)?;
    peer.write("rows.f32", &problem.rows)?;
    peer.write("items.f32", &problem.items)?;
    peer.write("indices.u32", &answer.indices)?;
    let [dim, top] = [problem.dim, problem.top].map(|size| size.to_string());
    let flags = gpu.then_some("--gpu").into_iter().chain(cpu.then_some("--cpu"));
    peer.run(&[dim.as_str(), &top].into_iter().chain(flags).collect::<Vec<_>>())
}
