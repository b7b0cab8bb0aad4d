//! An array in a file, whatever the format.

use super::{ArrayName, npy, npz, number::Encoding, tensors};
use anyhow::{Context, Result, anyhow, bail, ensure};
use memmap2::Mmap;
use rayon::prelude::*;
use std::{borrow::Cow, fmt, fs::File, ops::Range};

/// Where an array's numbers lie among some bytes, and how to read them.
pub struct Layout {
    pub shape: Vec<usize>,
    pub encoding: Encoding,
    pub column_major: bool,
    pub range: Range<usize>,
}

pub struct Array {
    name: ArrayName,
    layout: Layout,
    bytes: Box<dyn AsRef<[u8]> + Sync>,
}

impl Array {
    pub fn open(name: &ArrayName) -> Result<Self> {
        Self::read(name).with_context(|| name.to_string())
    }

    fn read(name: &ArrayName) -> Result<Self> {
        let metadata = name.path().metadata()?;
        ensure!(metadata.is_file(), "this is not a regular file");
        ensure!(metadata.len() > 0, "the file is empty");
        // SAFETY: the map is only read. As with any reader of a mapped file, another program
        // that shortens the file meanwhile ends this one.
        let map = unsafe { Mmap::map(&File::open(name.path())?)? };
        let extension = name.path().extension().unwrap_or_default().to_ascii_lowercase();
        let (layout, bytes): (_, Box<dyn AsRef<[u8]> + Sync>) = match extension.to_str() {
            Some("npy") => (npy::layout(&map)?, Box::new(map)),
            Some("safetensors") => (tensors::layout(&map, name)?, Box::new(map)),
            Some("npz") => {
                let member = npz::member(&map, name)?;
                (npy::layout(&member)?, Box::new(member))
            }
            _ => bail!("expected FILE.npy, FILE.npz:NAME or FILE.safetensors:NAME"),
        };
        Ok(Self { name: name.clone(), layout, bytes })
    }

    fn wrong_shape(&self, wanted: &str) -> anyhow::Error {
        anyhow!("{self}: expected {wanted}, and its shape is {:?}", self.layout.shape)
    }

    /// Its rows and columns.
    pub fn as_matrix(&self) -> Result<(usize, usize)> {
        match self.layout.shape[..] {
            [rows, columns] => Ok((rows, columns)),
            _ => Err(self.wrong_shape("a 2-D array")),
        }
    }

    /// Its rows and columns, where a 1-D array is one row.
    pub fn as_rows(&self) -> Result<(usize, usize)> {
        match self.layout.shape[..] {
            [columns] => Ok((1, columns)),
            _ => self.as_matrix(),
        }
    }

    /// Its length, if it is 1-D or a single row or column.
    pub fn as_vector(&self) -> Result<usize> {
        match self.layout.shape[..] {
            [len] | [len, 1] | [1, len] => Ok(len),
            _ => Err(self.wrong_shape("a 1-D array")),
        }
    }

    /// The values of a 1-D or 2-D array, or of its transpose, as row-major f32. They are borrowed
    /// from the file if it holds them so.
    pub fn values(&self, transpose: bool) -> Result<Cow<'_, [f32]>> {
        let Layout { encoding, column_major, ref range, .. } = self.layout;
        let (bytes, (rows, columns)) = (&(*self.bytes).as_ref()[range.clone()], self.as_rows()?);
        let strided = transpose != column_major && rows > 1 && columns > 1;
        if let (Encoding::NATIVE_F32, false, Ok(values)) =
            (encoding, strided, bytemuck::try_cast_slice(bytes))
        {
            return Ok(Cow::Borrowed(values));
        }
        let too_large = |()| anyhow!("{self}: there is no memory for its {rows} × {columns} values");
        let mut values: Vec<f32> = bytemuck::try_zeroed_vec(rows * columns).map_err(too_large)?;
        let (lines, width) = if transpose { (columns, rows) } else { (rows, columns) };
        // Each task fills one row from a column of the file, or one run from a run.
        let (task, advance, step) = if strided { (width, 1, lines) } else { (1 << 16, 1 << 16, 1) };
        values.par_chunks_mut(task).enumerate().for_each(|(index, out)| {
            encoding.decode(&bytes[index * advance * encoding.bytes()..], step, out);
        });
        Ok(Cow::Owned(values))
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}
