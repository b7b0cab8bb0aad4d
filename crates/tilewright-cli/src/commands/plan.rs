//! `tilewright plan`.

use super::{Printed, joined, route::Ranking};
use crate::settings::Settings;
use anyhow::Result;
use serde_json::json;
use tilewright::{
    Adapter, BackendKind,
    route::{DictionaryShape, GpuRoutePlan, RouteShape},
};

#[derive(clap::Subcommand)]
pub enum Job {
    /// Plans a route of host rows
    Route {
        /// Rows to route
        #[arg(long)]
        rows: usize,
        /// Items in the dictionary
        #[arg(long)]
        items: usize,
        /// Values in each row and item
        #[arg(long)]
        dim: usize,
        #[command(flatten)]
        ranking: Ranking,
        /// Each item has a bias
        #[arg(long)]
        bias: bool,
    },
}

pub fn run(job: &Job, settings: &Settings) -> Result<Printed> {
    let &Job::Route { rows, items, dim, ranking: Ranking { top, rank }, bias } = job;
    let shape = RouteShape {
        rows,
        top,
        dictionary: DictionaryShape { bias, ..DictionaryShape::new(items, dim, rank) },
    };
    shape.validate()?;
    let (summary, adapter, notes) = match settings.profile()? {
        Some(profile) if settings.backend() != Some(BackendKind::Cpu) => {
            let (backend, mut device) =
                (settings.backend().unwrap_or(profile.backend), profile.device.clone());
            device.capabilities.tensor_cores &= backend == BackendKind::Cuda;
            let summary =
                GpuRoutePlan::for_shape(&shape, &device, device.budget(settings.options()?.memory))?
                    .summary();
            let adapter =
                Adapter { backend, name: device.name.clone(), hardware: false, profile: Some(device.name) };
            (summary, adapter, vec![format!("limits from {}", profile.source)])
        }
        _ => {
            let (plan, adapter, notes) = settings.engine()?.explain_route(&shape)?;
            (plan.summary(), adapter, notes)
        }
    };
    let text =
        notes.iter().fold(summary.to_string(), |text, note| format!("{text}\n  {:<11} {note}", "note"));
    Ok(Printed { text, json: joined(json!(adapter), joined(json!(summary), json!({ "notes": notes }))) })
}
