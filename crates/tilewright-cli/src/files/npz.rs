//! NumPy's `.npz`: a zip archive of `.npy` files.

use super::{ArrayName, npy};
use anyhow::{Context, Result};
use memmap2::Mmap;
use npyz::AutoSerialize;
use std::{
    env::temp_dir,
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read, Seek, Write},
};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

/// The named `.npy` file in the archive `bytes`. It is unpacked into a temporary file, since it
/// may be larger than memory.
pub fn member(bytes: &[u8], name: &ArrayName) -> Result<Mmap> {
    let mut archive =
        ZipArchive::new(Cursor::new(bytes)).context("the file is cut short, or is not a .npz file")?;
    let files: Vec<String> =
        archive.file_names().map(|file| Ok(file?.into_owned())).collect::<Result<_>>()?;
    let arrays: Vec<_> = files.iter().filter_map(|file| file.strip_suffix(".npy")).collect();
    let file = format!("{}.npy", arrays[name.choose(&arrays)?]);
    let (mut head, packed) = (Vec::new(), archive.by_name(&file)?);
    let claimed = usize::try_from(packed.size())?;
    packed.take(npy::MAX_HEAD as u64).read_to_end(&mut head).context("the file is damaged")?;
    npy::layout(&head, claimed)?;
    let unpacking = || format!("cannot unpack it into {}; TMPDIR names another folder", temp_dir().display());
    let mut member = tempfile::tempfile().with_context(unpacking)?;
    let mut packed = BufReader::with_capacity(1 << 20, archive.by_name(&file)?);
    loop {
        let piece = packed.fill_buf().context("the file is damaged")?;
        if piece.is_empty() {
            // SAFETY: no other program can reach the file.
            return Ok(unsafe { Mmap::map(&member)? });
        }
        member.write_all(piece).with_context(unpacking)?;
        let len = piece.len();
        packed.consume(len);
    }
}

/// Writes arrays as `numpy.savez` does.
pub struct NpzWriter<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> NpzWriter<W> {
    pub fn new(file: W) -> Self {
        Self(ZipWriter::new(file))
    }

    fn start(&mut self, name: &str) -> Result<()> {
        let options =
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        Ok(self.0.start_file(format!("{name}.npy"), options)?)
    }

    pub fn add<T: AutoSerialize + Copy>(&mut self, name: &str, shape: &[usize], values: &[T]) -> Result<()> {
        self.start(name)?;
        let mut array = npy::writer(&mut self.0, shape)?;
        array.extend(values.iter().copied())?;
        Ok(array.finish()?)
    }

    /// Adds a whole `.npy` file.
    pub fn add_file(&mut self, name: &str, mut file: &File) -> Result<()> {
        self.start(name)?;
        file.rewind()?;
        Ok(io::copy(&mut BufReader::with_capacity(1 << 20, file), &mut self.0).map(drop)?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.0.finish()?.flush()?)
    }
}
