//! `tilewright demo`.

mod compare;
mod encode;
mod route;

use super::{Printed, joined};
use crate::settings::Settings;
use anyhow::Result;
use serde_json::json;
use tilewright::{Error, Report};

pub fn run(settings: &Settings) -> Result<Printed> {
    let engine = settings.engine()?;
    let (route, compare, encode) = (route::run(&engine)?, compare::run(&engine)?, encode::run(&engine)?);
    let adapter =
        ["backend", "hardware", "adapter"].map(|key| (key, route.json[key].clone())).into_iter().collect();
    Ok(Printed {
        text: [route.text, compare.text, encode.text].join("\n\n"),
        json: joined(
            adapter,
            json!({ "jobs": { "route": route.json, "compare": compare.json, "encode": encode.json } }),
        ),
    })
}

fn wrong(job: &str, report: &Report) -> anyhow::Error {
    Error::Device { backend: report.adapter.backend, reason: format!("the demo's {job} gave a wrong answer") }
        .into()
}
