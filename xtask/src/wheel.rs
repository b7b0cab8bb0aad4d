//! The Python package's wheel.

use crate::{Project, tools};
use anyhow::{Context, Result};
use std::path::PathBuf;
use xshell::cmd;

/// Builds it afresh, and returns its path.
pub fn build(project: &Project) -> Result<PathBuf> {
    let (sh, python, folder) = (&project.sh, tools::python(project)?, project.target.join("wheels"));
    sh.remove_path(&folder)?;
    cmd!(sh, "{python} -m maturin build --release --out {folder}").run()?;
    sh.read_dir(&folder)?.pop().context("maturin made no wheel")
}
