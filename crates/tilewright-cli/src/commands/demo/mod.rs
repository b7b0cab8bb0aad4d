//! `tilewright demo`.

mod compare;
mod encode;
mod fft;
mod raster;
mod reduce;
mod route;

use super::{Printed, joined};
use crate::settings::Settings;
use anyhow::Result;
use serde_json::{Value, json};
use tilewright::{Backend, Engine, Error, PlanSummary, Report};

/// Runs a job on an input whose answer is known, and fails if it gets another.
type Demo = fn(&Engine) -> Result<Printed>;

pub const JOBS: [(&str, Demo); 6] = [
    ("route", route::run),
    ("compare", compare::run),
    ("encode", encode::run),
    ("raster", raster::run),
    ("reduce", reduce::run),
    ("fft", fft::run),
];

pub fn run(settings: &Settings) -> Result<Printed> {
    let engine = settings.engine()?;
    // This opens the GPU, which `auto` would not do for so little.
    engine.adapter();
    let jobs: Vec<_> =
        JOBS.into_iter().map(|(name, run)| Ok((name, run(&engine)?))).collect::<Result<_>>()?;
    let adapter = ["backend", "hardware", "adapter"]
        .map(|key| (key, jobs[0].1.json[key].clone()))
        .into_iter()
        .collect();
    let text = Vec::from_iter(jobs.iter().map(|(_, printed)| printed.text.as_str())).join("\n\n");
    let jobs: Value = jobs.into_iter().map(|(name, printed)| (name, printed.json)).collect();
    Ok(Printed { text, json: joined(adapter, json!({ "jobs": jobs })) })
}

/// What a demo says of a right answer, for which it handled `count` of these `things`.
fn printed(plan: &PlanSummary, report: &Report, (count, things): (usize, &str), checked: &str) -> Printed {
    let rate = count as f64 / report.seconds;
    Printed {
        text: format!("{plan}\n{report}\nrate     {rate:.0} {things}/s\nchecked  {checked}"),
        json: joined(
            json!(report),
            json!({ "checked": true, format!("{things}_per_second"): rate, "plan": plan }),
        ),
    }
}

fn wrong(job: &str, report: &Report) -> anyhow::Error {
    Error::Device { backend: report.adapter.backend, reason: format!("the demo's {job} gave a wrong answer") }
        .into()
}
