//! One module for each command.

pub mod demo;
pub mod devices;
pub mod doctor;
pub mod encode;
pub mod fft;
pub mod link;
pub mod plan;
pub mod raster;
pub mod route;
pub mod stats;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;
use tilewright_options::joined;

/// What a command has to say, in both forms.
pub struct Printed {
    pub text: String,
    pub json: Value,
}

/// A bar on standard error, if that is a terminal, for `count` of these `things`.
fn progress_bar(count: u64, things: &str) -> anyhow::Result<ProgressBar> {
    let style = ProgressStyle::with_template(&format!(
        "{{wide_bar}} {{human_pos}} of {{human_len}} {things}, {{eta}} left"
    ))?;
    Ok(ProgressBar::new(count).with_style(style).with_finish(ProgressFinish::AndClear))
}
