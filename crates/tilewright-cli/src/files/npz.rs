//! NumPy's `.npz`: a zip archive of `.npy` files.

use super::ArrayName;
use anyhow::{Context, Result};
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use std::io::{BufWriter, Cursor, Read, Seek, Write};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

/// The named `.npy` file in the archive `bytes`.
pub fn member(bytes: &[u8], name: &ArrayName) -> Result<Vec<u8>> {
    let mut archive =
        ZipArchive::new(Cursor::new(bytes)).context("the file is cut short, or is not a .npz file")?;
    let files: Vec<String> =
        archive.file_names().map(|file| Ok(file?.into_owned())).collect::<Result<_>>()?;
    let arrays: Vec<_> = files.iter().filter_map(|file| file.strip_suffix(".npy")).collect();
    let mut member = Vec::new();
    let file = format!("{}.npy", arrays[name.choose(&arrays)?]);
    archive.by_name(&file)?.read_to_end(&mut member).context("the file is damaged")?;
    Ok(member)
}

/// Writes arrays as `numpy.savez` does.
pub struct NpzWriter<W: Write + Seek>(ZipWriter<W>);

impl<W: Write + Seek> NpzWriter<W> {
    pub fn new(file: W) -> Self {
        Self(ZipWriter::new(file))
    }

    pub fn add<T: AutoSerialize + Copy>(&mut self, name: &str, shape: &[usize], values: &[T]) -> Result<()> {
        let options =
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        self.0.start_file(format!("{name}.npy"), options)?;
        let shape: Vec<_> = shape.iter().map(|&len| len as u64).collect();
        let buffered = BufWriter::with_capacity(1 << 18, &mut self.0);
        let mut array = WriteOptions::new().default_dtype().shape(&shape).writer(buffered).begin_nd()?;
        array.extend(values.iter().copied())?;
        Ok(array.finish()?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.0.finish()?.flush()?)
    }
}
