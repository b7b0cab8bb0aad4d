//! An output file that appears whole or not at all.

use anyhow::{Context, Result, ensure};
use std::{
    fs::File,
    path::{Path, PathBuf},
};
use tempfile::NamedTempFile;

pub struct Output<'a> {
    /// As the user wrote it.
    shown: &'a Path,
    /// With links followed.
    path: PathBuf,
}

impl<'a> Output<'a> {
    /// Checks, before any work is done, that `path` can be written and is none of the `inputs`.
    pub fn new<'b>(path: &'a Path, mut inputs: impl Iterator<Item = &'b Path>) -> Result<Self> {
        let absolute = std::path::absolute(path)?;
        let in_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
        let output =
            Self { shown: path, path: path.canonicalize().ok().or_else(in_folder).unwrap_or(absolute) };
        output.attempt(|| {
            ensure!(output.path.is_file() || !output.path.exists(), "it is not a regular file");
            ensure!(
                !inputs.any(|input| input.canonicalize().is_ok_and(|input| input == output.path)),
                "it is one of the inputs"
            );
            output.temporary().map(drop)
        })?;
        Ok(output)
    }

    /// Checks that it is none of a command's `other` outputs.
    pub fn apart_from<'b>(&self, mut other: impl Iterator<Item = &'b Output<'b>>) -> Result<()> {
        self.attempt(|| {
            ensure!(other.all(|other| other.path != self.path), "it is named for two outputs");
            Ok(())
        })
    }

    /// Lets `write` fill a temporary file, which then takes the place of any old output.
    pub fn write(&self, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let mut draft = self.draft()?;
        self.attempt(|| write(draft.as_file_mut()))?;
        self.publish(draft)
    }

    /// A temporary file, which is removed unless it is published.
    pub fn draft(&self) -> Result<NamedTempFile> {
        self.attempt(|| {
            let file = self.temporary()?;
            if let Ok(old) = self.path.metadata() {
                file.as_file().set_permissions(old.permissions())?;
            }
            Ok(file)
        })
    }

    /// Puts a finished `draft` in the place of any old output.
    pub fn publish(&self, draft: NamedTempFile) -> Result<()> {
        self.attempt(|| {
            draft.as_file().sync_all()?;
            Ok(draft.persist(&self.path).map(drop).map_err(|failure| failure.error)?)
        })
    }

    /// A nameless file beside the output, for a part of it that is written early.
    pub fn scratch(&self) -> Result<File> {
        self.attempt(|| Ok(self.temporary()?.into_file()))
    }

    /// Names the output in any error of `step`.
    pub fn attempt<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        step().with_context(|| format!("cannot write {}", self.shown.display()))
    }

    fn temporary(&self) -> Result<NamedTempFile> {
        let folder =
            self.path.parent().filter(|folder| folder.is_dir()).context("its folder does not exist")?;
        // Opened as any new file is, so that it gets the usual permissions.
        Ok(tempfile::Builder::new().prefix(".tilewright-").make_in(folder, |path| File::create_new(path))?)
    }
}
