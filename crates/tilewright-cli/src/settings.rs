//! The options that every command takes.

use bytesize::ByteSize;
use clap::ValueEnum;
use tilewright::{BackendKind, Engine, Options, Profile, Result};

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    Auto,
    Cuda,
    Wgpu,
    Cpu,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Settings {
    /// Where to run: auto tries CUDA, a hardware wgpu adapter, then the CPU; a name binds
    #[arg(long, global = true, value_enum, default_value = "auto")]
    backend: Choice,
    /// A built-in device whose limits the GPU keeps to; `tilewright devices` lists them
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    /// The most memory that the backend may allocate, such as 64MiB
    #[arg(long, global = true, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// Prints one JSON object instead of text
    #[arg(long, global = true)]
    pub json: bool,
}

impl Settings {
    /// The backend that was named, or `None` for auto.
    pub fn backend(&self) -> Option<BackendKind> {
        match self.backend {
            Choice::Auto => None,
            Choice::Cuda => Some(BackendKind::Cuda),
            Choice::Wgpu => Some(BackendKind::Wgpu),
            Choice::Cpu => Some(BackendKind::Cpu),
        }
    }

    pub fn profile(&self) -> Result<Option<&'static Profile>> {
        self.profile.as_deref().map(Profile::named).transpose()
    }

    pub fn options(&self) -> Result<Options> {
        let profile = self.profile()?.map(|profile| profile.device.clone());
        Ok(Options { profile, memory: self.memory.map(|size| size.as_u64()), trace: false })
    }

    pub fn engine(&self) -> Result<Engine> {
        let options = self.options()?;
        self.backend().map_or_else(|| Ok(Engine::auto(&options)), |kind| Engine::open(kind, &options))
    }
}
