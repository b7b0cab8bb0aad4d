//! Runs a Python script of other libraries on our inputs, in a scratch folder.

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use serde::de::DeserializeOwned;
use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// A script, and the folder through which it gets and gives arrays.
pub struct Peer {
    python: PathBuf,
    folder: tempfile::TempDir,
}

impl Peer {
    fn new(python: &Path, script: &str) -> Result<Self> {
        let peer = Self { python: python.into(), folder: tempfile::tempdir()? };
        peer.write("peer.py", script.as_bytes())?;
        peer.write("timing.py", include_bytes!("../peers/timing.py"))?;
        Ok(peer)
    }

    /// The peers of route.
    pub fn route(python: &Path) -> Result<Self> {
        Self::new(python, include_str!("../peers/route.py"))
    }

    /// The peers of compare.
    pub fn compare(python: &Path) -> Result<Self> {
        Self::new(python, include_str!("../peers/compare.py"))
    }

    /// The peer of encode.
    pub fn encode(python: &Path) -> Result<Self> {
        Self::new(python, include_str!("../peers/encode.py"))
    }

    /// The peers of raster and reduce.
    pub fn grids(python: &Path) -> Result<Self> {
        Self::new(python, include_str!("../peers/grids.py"))
    }

    /// The peers of fft.
    pub fn fft(python: &Path) -> Result<Self> {
        Self::new(python, include_str!("../peers/fft.py"))
    }

    /// gdaldem, beside our own command.
    pub fn gdaldem(python: &Path) -> Result<Self> {
        Self::new(python, include_str!("../peers/gdaldem.py"))
    }

    /// Leaves a file for the script.
    pub fn write<T: Pod>(&self, name: &str, values: &[T]) -> Result<()> {
        Ok(std::fs::write(self.folder.path().join(name), bytemuck::cast_slice(values))?)
    }

    /// Reads a file that the script left.
    pub fn read<T: Pod>(&self, name: &str) -> Result<Vec<T>> {
        Ok(bytemuck::pod_collect_to_vec(&std::fs::read(self.folder.path().join(name))?))
    }

    /// Runs it with the folder and `arguments`, and reads the JSON on its last line.
    pub fn run<T: DeserializeOwned>(&self, arguments: &[&str]) -> Result<T> {
        let output = Command::new(&self.python)
            .arg(self.folder.path().join("peer.py"))
            .arg(self.folder.path())
            .args(arguments)
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| format!("starting {}", self.python.display()))?;
        ensure!(output.status.success(), "the peers failed; are they installed?");
        let printed = String::from_utf8_lossy(&output.stdout);
        Ok(serde_json::from_str(printed.lines().last().unwrap_or_default())?)
    }
}
