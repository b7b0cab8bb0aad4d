//! A folder that runs conformance and bench on a GPU host with no Rust.

use crate::Project;
use anyhow::Result;
use xshell::cmd;

#[derive(clap::Args)]
pub struct Arguments {
    /// Compiles the CUDA kernels here for this architecture, as in sm_90, to save the host's time
    #[arg(long, value_name = "SM")]
    precompile: Option<u32>,
}

/// Profiles whose CUDA kernels are most of those that `run.sh` uses.
const PROFILES: [&str; 5] =
    ["nvidia-h100-cuda", "nvidia-a100-cuda", "webgpu-compat", "wgpu-downlevel", "mali-g52"];

pub fn run(project: &Project, arguments: &Arguments) -> Result<()> {
    project.build()?;
    let sh = &project.sh;
    sh.remove_path("bundle")?;
    let folder = sh.create_dir("bundle")?;
    for name in ["tilewright", "tilewright-check"] {
        let (from, to) = (project.executable(name), folder.join(name));
        cmd!(sh, "strip -o {to} {from}").run()?;
    }
    sh.copy_file("xtask/run.sh", &folder)?;
    sh.copy_file(crate::wheel::build(project)?, &folder)?;
    sh.copy_file("crates/tilewright-python/tests/test_cuda.py", &folder)?;
    let peers = sh.create_dir(folder.join("peers"))?;
    for script in sh.read_dir("tests/peers")?.into_iter().filter(|path| path.is_file()) {
        sh.copy_file(script, &peers)?;
    }
    if let Some(architecture) = arguments.precompile {
        let precompile = project.check("precompile").arg(architecture.to_string()).args(PROFILES);
        precompile.env("TILEWRIGHT_CACHE", folder.join("cache")).run()?;
    }
    println!("copy {} to the host and run run.sh there", folder.display());
    Ok(())
}
