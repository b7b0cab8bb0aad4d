//! An output file that appears whole or not at all.

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use std::{
    fs::File,
    path::{Path, PathBuf},
};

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
            // A draft's name is 8 bytes longer, and most file systems allow 255.
            ensure!(
                output.path.file_name().is_none_or(|name| name.len() <= 247),
                "its name is longer than 247 bytes"
            );
            Ok(())
        })?;
        output.draft().map(|_| output)
    }

    /// Checks that it is none of a command's `other` outputs.
    pub fn apart_from<'b>(&self, mut other: impl Iterator<Item = &'b Output<'b>>) -> Result<()> {
        self.attempt(|| {
            ensure!(other.all(|other| other.path != self.path), "it is named for two outputs");
            Ok(())
        })
    }

    /// Lets `write` fill a draft, which then takes the place of any old output.
    pub fn write(&self, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        Self::publish([(self, self.written(write)?)])
    }

    /// A draft that `write` has filled.
    pub fn written(&self, write: impl FnOnce(&mut File) -> Result<()>) -> Result<AtomicWriteFile> {
        let mut draft = self.draft()?;
        self.attempt(|| write(draft.as_file_mut())).map(|()| draft)
    }

    /// A file that is gone unless it is published. On Linux it has no name until then, so not even a kill leaves it.
    pub fn draft(&self) -> Result<AtomicWriteFile> {
        self.attempt(|| {
            self.folder().and_then(|_| Ok(AtomicWriteFile::options().read(true).open(&self.path)?))
        })
    }

    /// Puts finished drafts in the place of any old outputs, once the disk has them all and each folder
    /// still takes a file.
    pub fn publish<'b>(drafts: impl IntoIterator<Item = (&'b Output<'b>, AtomicWriteFile)>) -> Result<()> {
        let drafts = Vec::from_iter(drafts);
        drafts.iter().try_for_each(|(output, draft)| output.attempt(|| Ok(draft.sync_all()?)))?;
        drafts.iter().try_for_each(|(output, _)| output.draft().map(drop))?;
        drafts.into_iter().try_for_each(|(output, draft)| output.attempt(|| Ok(draft.commit()?)))
    }

    /// A nameless file beside the output, for a part of it that is written early.
    pub fn scratch(&self) -> Result<File> {
        self.attempt(|| Ok(tempfile::tempfile_in(self.folder()?)?))
    }

    /// Names the output in any error of `step`.
    pub fn attempt<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        step().with_context(|| format!("cannot write {}", self.shown.display()))
    }

    fn folder(&self) -> Result<&Path> {
        self.path.parent().filter(|folder| folder.is_dir()).context("its folder does not exist")
    }
}
