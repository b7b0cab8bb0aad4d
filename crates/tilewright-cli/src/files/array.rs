//! An array in a file, whatever the format.

use super::{
    ArrayName, npy, npz,
    number::{Encoding, Number},
    tensors,
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use memmap2::Mmap;
use rayon::prelude::*;
use std::{borrow::Cow, fmt, fs::File, ops::Range};

/// Where an array's numbers lie among some bytes, and how to read them.
pub struct Layout {
    pub shape: Vec<usize>,
    pub encoding: Encoding,
    /// Whether each value is two numbers.
    pub complex: bool,
    pub column_major: bool,
    pub range: Range<usize>,
}

/// Where the row with this number, counted in C order, starts in a column-major array of these `leading` axes.
pub(super) fn column_major_start(mut row: usize, leading: &[usize]) -> usize {
    leading.iter().rev().fold(0, |start, &len| {
        let index = row % len;
        row /= len;
        start * len + index
    })
}

pub struct Array {
    name: ArrayName,
    layout: Layout,
    bytes: Mmap,
}

impl Array {
    pub fn open(name: &ArrayName) -> Result<Self> {
        let array = Self::open_complex(name)?;
        ensure!(!array.layout.complex, "{name}: it is complex; save it as real numbers, such as float32");
        Ok(array)
    }

    /// The same for one that may be complex, and is read as [`signals`](Self::signals).
    pub fn open_complex(name: &ArrayName) -> Result<Self> {
        Self::read(name).with_context(|| name.to_string())
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Fills `out` with every `step`-th number from number `first` on.
    pub(super) fn decode(&self, first: usize, step: usize, out: &mut [f32]) {
        let Layout { encoding, range, .. } = &self.layout;
        encoding.decode(&self.bytes[range.clone()][first * encoding.bytes()..], step, out);
    }

    fn read(name: &ArrayName) -> Result<Self> {
        let metadata = name.path().metadata()?;
        ensure!(metadata.is_file(), "this is not a regular file");
        ensure!(metadata.len() > 0, "the file is empty");
        // SAFETY: the map is only read. As with any reader of a mapped file, another program
        // that shortens the file meanwhile ends this one.
        let map = unsafe { Mmap::map(&File::open(name.path())?)? };
        let (layout, bytes) = match name.extension().as_str() {
            "npy" => (npy::layout(&map, map.len())?, map),
            "safetensors" => (tensors::layout(&map, name)?, map),
            "npz" => {
                let member = npz::member(&map, name)?;
                (npy::layout(&member, member.len())?, member)
            }
            _ => bail!("expected FILE.npy, FILE.npz:NAME or FILE.safetensors:NAME"),
        };
        Ok(Self { name: name.clone(), layout, bytes })
    }

    fn wrong_shape(&self, wanted: &str) -> anyhow::Error {
        anyhow!("{self}: expected {wanted}, and its shape is {:?}", self.layout.shape)
    }

    pub fn number(&self) -> Number {
        self.layout.encoding.number
    }

    /// See [`Encoding::nodata`].
    pub fn set_nodata(&mut self, nodata: Option<f64>) {
        self.layout.encoding.nodata = nodata.filter(|_| self.number().is_wider_than_f32());
    }

    pub fn dimensions(&self) -> usize {
        self.layout.shape.len()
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

    /// Its matrices, and the rows and columns of each, where a 2-D array is one matrix.
    pub fn as_matrices(&self) -> Result<[usize; 3]> {
        match self.layout.shape[..] {
            [rows, columns] => Ok([1, rows, columns]),
            [matrices, rows, columns] => Ok([matrices, rows, columns]),
            _ => Err(self.wrong_shape("a 2-D or 3-D array")),
        }
    }

    /// The same, where a 1-D array is one row. With `flat`, any array but a matrix is one column.
    pub fn as_grids(&self, flat: bool) -> Result<[usize; 3]> {
        match self.layout.shape[..] {
            [rows, columns] => Ok([1, rows, columns]),
            ref shape if flat => Ok([1, shape.iter().product(), 1]),
            [columns] => Ok([1, 1, columns]),
            _ => self.as_matrices(),
        }
    }

    /// The values of a 1-D or 2-D array, or of its transpose, as row-major f32. They are borrowed
    /// from the file if it holds them so.
    pub fn values(&self, transpose: bool) -> Result<Cow<'_, [f32]>> {
        let (rows, columns) = self.as_rows()?;
        let (lines, width) = if transpose { (columns, rows) } else { (rows, columns) };
        self.lines(0..lines, width, (transpose != self.layout.column_major).then_some(lines))
    }

    /// The same for some of its rows.
    pub fn rows(&self, range: Range<usize>) -> Result<Cow<'_, [f32]>> {
        let (rows, columns) = self.as_rows()?;
        self.lines(range, columns, self.layout.column_major.then_some(rows))
    }

    /// The same for some of its values, counted in C order.
    pub fn elements(&self, range: Range<usize>) -> Result<Cow<'_, [f32]>> {
        let (&width, leading) = self.layout.shape.split_last().unwrap_or((&1, &[]));
        let rows = leading.iter().product();
        if !self.layout.column_major || rows == 1 || range.is_empty() {
            return self.lines(range, 1, None);
        }
        let mut values = self.room(1, range.len())?;
        let (head, tail) =
            values.split_at_mut(range.len().min(range.start.next_multiple_of(width) - range.start));
        let read = |at: usize, run| {
            self.decode(column_major_start(at / width, leading) + at % width * rows, rows, run)
        };
        tail.par_chunks_mut(width)
            .enumerate()
            .for_each(|(row, run)| read(range.start + head.len() + row * width, run));
        read(range.start, head);
        Ok(Cow::Owned(values))
    }

    /// Zeros for `rows` × `width` values.
    pub(super) fn room(&self, rows: usize, width: usize) -> Result<Vec<f32>> {
        let too_large = |()| anyhow!("{self}: there is no memory for {rows} × {width} of its values");
        bytemuck::try_zeroed_vec(rows * width).map_err(too_large)
    }

    /// The same for some rows of a grid of `columns` that starts at value `first`.
    pub fn grid_rows(&self, first: usize, rows: Range<usize>, columns: usize) -> Result<Cow<'_, [f32]>> {
        match self.dimensions() {
            2 => self.rows(rows),
            _ => self.elements(first + rows.start * columns..first + rows.end * columns),
        }
    }

    /// The same for all its matrices.
    pub fn matrices(&self) -> Result<Cow<'_, [f32]>> {
        self.elements(0..self.as_matrices()?.iter().product())
    }

    /// Lines of `width` values. The file holds them one after another, or else holds the first value
    /// of each of its `interleaved` lines, then the second, and so on.
    fn lines(&self, lines: Range<usize>, width: usize, interleaved: Option<usize>) -> Result<Cow<'_, [f32]>> {
        let (encoding, len) = (self.layout.encoding, lines.len() * width);
        let interleaved = interleaved.filter(|&all| all > 1 && width > 1);
        let first = if interleaved.is_some() { lines.start } else { lines.start * width };
        let bytes = &self.bytes[self.layout.range.clone()][first * encoding.bytes()..];
        if let (Encoding::NATIVE_F32, None, Ok(values)) =
            (encoding, interleaved, bytemuck::try_cast_slice(bytes))
        {
            return Ok(Cow::Borrowed(&values[..len]));
        }
        let mut values = self.room(lines.len(), width)?;
        // Each task fills one row from a column of the file, or one run from a run.
        let (task, advance, step) = interleaved.map_or((1 << 16, 1 << 16, 1), |all| (width, 1, all));
        values.par_chunks_mut(task).enumerate().for_each(|(index, out)| {
            encoding.decode(&bytes[index * advance * encoding.bytes()..], step, out);
        });
        Ok(Cow::Owned(values))
    }

    /// Lets go of the pages read so far, so that a pass over a large file holds little of it.
    pub fn release(&self) {
        // SAFETY: the map is shared and only read, so its pages come back unchanged when touched.
        #[cfg(unix)]
        unsafe { self.bytes.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) }.ok();
    }
}

impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}
