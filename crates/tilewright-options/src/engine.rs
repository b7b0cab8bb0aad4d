//! Where a job runs.

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::ValueEnum;
use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};
use tilewright::{BackendKind, Engine, Options, Profile};

const MAX_PROFILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    Auto,
    Cuda,
    Wgpu,
    Cpu,
}

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would print them")]
pub struct EngineOptions {
    /// Where to run: auto tries CUDA, a hardware wgpu adapter, then the CPU; a name binds
    #[arg(long, global = true, value_enum, default_value = "auto")]
    backend: Choice,
    /// A device whose limits the GPU keeps to: one that `tilewright devices` lists, or a .toml file that it saved
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<PathBuf>,
    /// The most memory that the backend may allocate, such as 64MiB
    #[arg(long, global = true, value_name = "SIZE")]
    memory: Option<ByteSize>,
}

impl EngineOptions {
    /// The backend that was named, or `None` for auto.
    pub fn backend(&self) -> Option<BackendKind> {
        match self.backend {
            Choice::Auto => None,
            Choice::Cuda => Some(BackendKind::Cuda),
            Choice::Wgpu => Some(BackendKind::Wgpu),
            Choice::Cpu => Some(BackendKind::Cpu),
        }
    }

    /// Whether `--profile` takes this for a file, and not for a built-in name.
    pub fn is_file(profile: &Path) -> bool {
        profile.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
    }

    /// The profile that was named.
    pub fn profile(&self) -> Result<Option<Profile>> {
        let read = |path: &Path| {
            let mut text = String::new();
            File::open(path)?.take(MAX_PROFILE_BYTES + 1).read_to_string(&mut text)?;
            ensure!(
                text.len() as u64 <= MAX_PROFILE_BYTES,
                "a profile has at most {MAX_PROFILE_BYTES} bytes"
            );
            Ok(Profile::from_toml(&text)?)
        };
        let find = |name: &Path| match Self::is_file(name) {
            true => read(name).with_context(|| name.display().to_string()),
            false => Ok(Profile::named(&name.to_string_lossy())?.clone()),
        };
        self.profile.as_deref().map(find).transpose()
    }

    /// The same as the library takes them.
    pub fn options(&self) -> Result<Options> {
        let profile = self.profile()?.map(|profile| profile.device);
        Ok(Options { profile, memory: self.memory.map(|size| size.as_u64()), trace: false })
    }

    /// Opens the backend.
    pub fn engine(&self) -> Result<Engine> {
        let options = self.options()?;
        Ok(self.backend().map_or_else(|| Ok(Engine::auto(&options)), |kind| Engine::open(kind, &options))?)
    }
}
