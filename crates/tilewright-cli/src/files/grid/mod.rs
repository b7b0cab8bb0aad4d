//! Grids in files, read and written a band of rows at a time.

mod geo;
mod picture;
pub mod sidecars;
mod sink;
mod tiff_in;
mod tiff_out;
mod window;

pub use geo::Geo;
pub use sink::{Format, Sink, Style};
pub use tiff_out::Packing;
pub use window::Window;

use super::{
    Array, ArrayName,
    number::{Encoding, Number},
};
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use std::{fmt, ops::Range};
use tiff_in::Tiff;
use tilewright::Missing;

/// The rows to read at a time, if each has this many `cells`.
pub fn band_rows(cells: usize) -> usize {
    (4usize << 20).checked_div(cells).unwrap_or(usize::MAX).max(1)
}

/// A grid to read.
#[derive(clap::Args)]
pub struct Input {
    /// A GeoTIFF, FILE.npy, FILE.npz:NAME or FILE.safetensors:NAME
    #[arg(value_name = "IN")]
    pub name: ArrayName,
    /// The band of a GeoTIFF, or the matrix of a 3-D array, counting from 1
    #[arg(long, short, value_name = "N")]
    pub band: Option<usize>,
    /// The value of missing cells, in place of the file's. NaN is always missing
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    nodata: Option<f64>,
}

enum Source {
    Tiff(Box<Tiff>),
    /// With the place of the grid's first value.
    Array(Array, usize),
}

pub struct Grid {
    name: ArrayName,
    source: Source,
    pub size: [usize; 2],
    pub nodata: Option<f64>,
    number: Number,
    /// The dimensions that it has in its file, or 2 for one band of several.
    pub dimensions: usize,
    pub geo: Geo,
}

/// The place among `bands` of the one that was asked for.
fn choose_band(asked: Option<usize>, bands: usize) -> Result<usize> {
    let band = asked.unwrap_or(1);
    ensure!((1..=bands).contains(&band), "there is no band {band}; it has {bands}, counting from 1");
    Ok(band - 1)
}

impl Grid {
    /// A 1-D array is one row. With `flat`, it is one column instead, as is any array but a matrix.
    pub fn open(input: &Input, flat: bool) -> Result<Self> {
        let name = input.name.clone();
        if !matches!(Format::of(name.path()), Ok(Format::Tiff)) {
            let known = ["npy", "npz", "safetensors"].contains(&name.extension().as_str());
            ensure!(known, "{name}: expected FILE.tif, FILE.npy, FILE.npz:NAME or FILE.safetensors:NAME");
            let mut array = Array::open(&name)?;
            array.set_nodata(input.nodata);
            let [bands, rows, columns] = array.as_grids(flat && input.band.is_none())?;
            let first = choose_band(input.band, bands).with_context(|| name.to_string())? * rows * columns;
            let dimensions = if input.band.is_some() { 2 } else { array.dimensions() };
            let (number, source) = (array.number(), Source::Array(array, first));
            return Ok(Self {
                name,
                source,
                size: [rows, columns],
                nodata: input.nodata,
                number,
                dimensions,
                geo: Geo::default(),
            });
        }
        let tiff = Tiff::open(name.path(), input.band, input.nodata).with_context(|| name.to_string())?;
        let (size, Encoding { number, nodata, .. }, geo) = (tiff.size(), tiff.encoding, tiff.geo());
        Ok(Self { name, source: Source::Tiff(Box::new(tiff)), size, nodata, number, dimensions: 2, geo })
    }

    /// Rows are best read in multiples of this.
    pub fn block_rows(&self) -> usize {
        if let Source::Tiff(tiff) = &self.source { tiff.block_rows() } else { 1 }
    }

    /// Says so if its values were rounded.
    pub fn note(&self) -> Option<String> {
        self.number.is_wider_than_f32().then(|| format!("{self} was rounded to f32"))
    }

    /// Fills `cells` with these `rows`, with NaN for what is missing.
    pub fn read(&self, rows: Range<usize>, cells: &mut [f32]) -> Result<()> {
        let nodata = self.nodata.filter(|_| !self.number.is_wider_than_f32()).map(|nodata| nodata as f32);
        let (columns, missing) = (self.size[1], Missing::new(nodata));
        // A task takes whole blocks, and few enough cells to clean them while they are in the cache.
        let each = ((1 << 16) / columns.max(1)).max(1).next_multiple_of(self.block_rows());
        let (head, tail) =
            cells.split_at_mut(rows.len().min(rows.start.next_multiple_of(each) - rows.start) * columns);
        let second = rows.start + head.len() / columns.max(1);
        let later = tail
            .par_chunks_mut(each * columns.max(1))
            .enumerate()
            .map(|(task, cells)| (second + task * each, cells));
        let tasks = rayon::iter::once((rows.start, head)).chain(later).filter(|(_, cells)| !cells.is_empty());
        let done = tasks.try_for_each(|(first, cells)| {
            let rows = first..first + cells.len() / columns;
            match &self.source {
                Source::Tiff(tiff) => tiff.read(rows, cells)?,
                Source::Array(array, start) => {
                    cells.copy_from_slice(&array.grid_rows(*start, rows, columns)?)
                }
            }
            if nodata.is_some() {
                cells.iter_mut().for_each(|cell| *cell = missing.cleaned(*cell));
            }
            anyhow::Ok(())
        });
        if let Source::Array(array, _) = &self.source {
            array.release();
        }
        done.with_context(|| self.to_string())
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}
