//! `tilewright demo`.

mod compare;
mod encode;
mod fft;
mod raster;
mod route;

use super::{Printed, joined};
use crate::settings::Settings;
use anyhow::Result;
use serde_json::{Value, json};
use tilewright::{Error, Report};

pub fn run(settings: &Settings) -> Result<Printed> {
    let engine = settings.engine()?;
    let jobs = [
        ("route", route::run(&engine)?),
        ("compare", compare::run(&engine)?),
        ("encode", encode::run(&engine)?),
        ("raster", raster::slope(&engine)?),
        ("reduce", raster::stats(&engine)?),
        ("fft", fft::run(&engine)?),
    ];
    let adapter = ["backend", "hardware", "adapter"]
        .map(|key| (key, jobs[0].1.json[key].clone()))
        .into_iter()
        .collect();
    let text = jobs.each_ref().map(|(_, printed)| printed.text.as_str()).join("\n\n");
    let jobs: Value = jobs.into_iter().map(|(name, printed)| (name, printed.json)).collect();
    Ok(Printed { text, json: joined(adapter, json!({ "jobs": jobs })) })
}

fn wrong(job: &str, report: &Report) -> anyhow::Error {
    Error::Device { backend: report.adapter.backend, reason: format!("the demo's {job} gave a wrong answer") }
        .into()
}
