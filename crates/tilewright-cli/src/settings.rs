//! The options that every command takes.

use tilewright_options::EngineOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Settings {
    #[command(flatten)]
    engine: EngineOptions,
    /// Prints one JSON object instead of text
    #[arg(long, global = true)]
    pub json: bool,
}

impl std::ops::Deref for Settings {
    type Target = EngineOptions;

    fn deref(&self) -> &EngineOptions {
        &self.engine
    }
}
