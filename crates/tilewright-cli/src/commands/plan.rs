//! `tilewright plan`.

use super::Printed;
use crate::{files::grid::Geo, settings::Settings};
use anyhow::Result;
pub use tilewright_options::plan::Job;

pub fn run(job: &Job, settings: &Settings) -> Result<Printed> {
    let planned = job.shape(&Geo::default())?.plan(settings, || settings.engine())?;
    Ok(Printed { text: planned.to_string(), json: planned.json() })
}
