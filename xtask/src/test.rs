//! Every check, quickest first.

use crate::{Project, tools, wheel};
use anyhow::Result;
use xshell::cmd;

/// The profiles that lavapipe stands in for: few units, few bindings, and cubes of 384.
const PROFILES: [&str; 4] = ["native", "webgpu-compat", "wgpu-downlevel", "mali-g52"];

pub fn run(project: &Project, install: bool) -> Result<()> {
    if install {
        tools::install(project)?;
    }
    let (sh, python) = (&project.sh, tools::python(project)?);
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "{python} -m ruff format --check").run()?;
    cmd!(sh, "{python} -m ruff check").run()?;
    cmd!(sh, "{python} -m mypy").run()?;

    let cargo = ["--release", "--locked"];
    cmd!(sh, "cargo clippy {cargo...} --workspace --all-targets -- -D warnings").run()?;
    cmd!(sh, "cargo doc {cargo...} --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings").run()?;
    // Alone, these cannot lean on a feature that another crate turns on.
    cmd!(sh, "cargo clippy {cargo...} --package tilewright --no-default-features -- -D warnings").run()?;
    cmd!(sh, "cargo check {cargo...} --package one-backend").run()?;

    cmd!(sh, "cargo test {cargo...} --workspace").env("NODEVICE_SELECT", "1").run()?;
    project.build()?;
    for example in ["one-backend", "own-kernel"] {
        tools::offer(project, sh.cmd(project.executable(example))).run()?;
    }
    tools::offer(project, cmd!(sh, "{python} -m pytest --quiet"))
        .env("TILEWRIGHT", project.executable("tilewright"))
        .run()?;
    let wheel = wheel::build(project)?;
    cmd!(sh, "{python} -m pip install --quiet --force-reinstall --no-deps {wheel}").run()?;
    tools::offer(project, cmd!(sh, "{python} -m pytest --quiet crates/tilewright-python/tests"))
        .env("TILEWRIGHT", project.executable("tilewright"))
        .env("TILEWRIGHT_WHEEL", wheel)
        .run()?;
    project.check("kernels").run()?;
    let backends = ["--backend", "cpu", "--backend", "wgpu"];
    project.check("agreement").args(backends).args(["--pairs", "50000", "--python"]).arg(&python).run()?;
    let profiles = PROFILES.into_iter().flat_map(|profile| ["--profile", profile]);
    Ok(project.check("conformance").args(backends).args(profiles).args(["--threads", "2"]).run()?)
}

/// Each install is a build of its own, so they are not among the checks of [`run`].
pub fn installs(project: &Project, arguments: &[String]) -> Result<()> {
    let (sh, python) = (&project.sh, tools::python(project)?);
    project.build()?;
    Ok(cmd!(sh, "{python} -m pytest tests/installs {arguments...}")
        .env("CARGO_TARGET_DIR", project.target.join("installs"))
        .env("NODEVICE_SELECT", "1")
        .run()?)
}
