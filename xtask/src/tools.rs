//! What the checks need beyond Rust: lavapipe and GDAL from the system's packages, and NVRTC and the
//! Python tools in a virtual environment under the target folder.

use crate::Project;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;
use xshell::{Cmd, cmd};

const DEBIAN_PACKAGES: [&str; 5] =
    ["gdal-bin", "mesa-vulkan-drivers", "libvulkan1", "python3", "python3-venv"];

fn environment(project: &Project) -> PathBuf {
    project.target.join("tools")
}

pub fn python(project: &Project) -> Result<PathBuf> {
    let python = environment(project).join("bin/python");
    ensure!(python.exists(), "the test tools are not installed; run `cargo xtask test --install`");
    Ok(python)
}

pub fn install(project: &Project) -> Result<()> {
    let sh = &project.sh;
    let installed = |package: &&str| {
        let status = sh.cmd("dpkg-query").args(["--show", "--showformat=${db:Status-Status}", package]);
        status.ignore_stderr().read().is_ok_and(|status| status == "installed")
    };
    if !DEBIAN_PACKAGES.iter().all(installed) {
        let sudo = (cmd!(sh, "id -u").read()? != "0").then_some("sudo");
        let apt = || {
            let words: Vec<_> =
                sudo.into_iter().chain(["env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]).collect();
            sh.cmd(words[0]).args(&words[1..])
        };
        let context =
            || format!("installing {DEBIAN_PACKAGES:?}; --install knows only Debian's and Ubuntu's packages");
        apt().arg("update").run().with_context(context)?;
        apt()
            .args(["install", "--yes", "--no-install-recommends"])
            .args(DEBIAN_PACKAGES)
            .run()
            .with_context(context)?;
    }
    let environment = environment(project);
    cmd!(sh, "python3 -m venv {environment}").run()?;
    let python = python(project)?;
    Ok(cmd!(sh, "{python} -m pip install --quiet --requirement xtask/requirements.txt").run()?)
}

/// Offers `command` the installed NVRTC, unless the user has named another.
///
/// `CUDA_PATH` is set for this command alone: cargo rebuilds cudarc whenever it changes.
pub fn offer<'a>(project: &Project, mut command: Cmd<'a>) -> Cmd<'a> {
    let versions = environment(project).join("lib").read_dir().into_iter().flatten().flatten();
    let cuda =
        versions.map(|python| python.path().join("site-packages/nvidia/cu13")).find(|cuda| cuda.is_dir());
    if let (Some(cuda), None) = (cuda, project.sh.var_os("CUDA_PATH")) {
        command = command.env("CUDA_PATH", cuda);
    }
    // Without a desktop session, Mesa's device-selection layer prints an error that means nothing.
    command.env("NODEVICE_SELECT", "1")
}
