//! An output grid in any format.

use super::{Geo, Grid, Packing, picture::Picture, tiff_out::TiffOut};
use crate::files::{Output, npy, number::Number};
use anyhow::{Result, bail};
use std::{fs::File, io::Write, path::Path};
use tilewright::raster::{Edge, Filter, Measure, Method, Operation, RasterJob};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Tiff,
    Npy,
    Png,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        Ok(match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("tif" | "tiff" | "gtiff" | "btf") => Self::Tiff,
            Some("npy") => Self::Npy,
            Some("png") => Self::Png,
            _ => bail!("the name must end in .tif, .npy or .png"),
        })
    }
}

/// How one layer of an answer is stored.
pub struct Style {
    pub(super) size: [usize; 2],
    /// The type in a GeoTIFF.
    pub(super) number: Number,
    /// The value of a missing cell there, and whether the file says so.
    pub(super) missing: f64,
    pub(super) declared: bool,
    /// Whether it is a hillshade, which is bytes in every format.
    pub(super) shade: bool,
    /// Whether its values mean what the input's did.
    pub(super) same_values: bool,
    pub(super) geo: Geo,
}

impl Style {
    pub fn of(grid: &Grid, job: &RasterJob, layer: usize) -> Self {
        let size = job.answer_size();
        let geo = if size == job.size { grid.geo.clone() } else { grid.geo.resampled(job.size, size) };
        let missing = grid.nodata.filter(|&nodata| (nodata as f32).is_finite()).unwrap_or(f64::NAN);
        let style = Self {
            size,
            number: Number::F32,
            missing,
            declared: grid.nodata.is_some(),
            shade: false,
            same_values: true,
            geo,
        };
        let picks = match &job.operation {
            Operation::Terrain(terrain) => {
                let style = Self { missing: -9999.0, declared: true, same_values: false, ..style };
                return match terrain.measures[layer] {
                    Measure::Hillshade => {
                        Self { number: Number::Unsigned(1), missing: 0.0, shade: true, ..style }
                    }
                    Measure::Aspect if terrain.zero_for_flat => {
                        Self { missing: 0.0, declared: false, ..style }
                    }
                    _ => style,
                };
            }
            Operation::Filter(Filter::Convolve(_), _) => return Self { same_values: false, ..style },
            Operation::Filter(_, Edge::Constant(_)) => false,
            Operation::Filter(Filter::Median(_), _) => grid.nodata.is_none(),
            Operation::Filter(filter, _) => matches!(filter, Filter::Min(_) | Filter::Max(_)),
            Operation::Resample(method, _) => *method == Method::Nearest,
        };
        // Cells that are only picked from small whole numbers keep their type.
        let small = !grid.number.is_float() && !grid.number.is_wider_than_f32();
        if picks && small { Self { number: grid.number, ..style } } else { style }
    }
}

pub enum Sink<'a> {
    Tiff(Box<TiffOut<'a>>),
    Floats(&'a File),
    Bytes(&'a File),
    Picture(Picture<'a>),
}

impl<'a> Sink<'a> {
    /// Starts to write the `output` to `file`.
    pub fn new(
        output: &Output<'_>,
        format: Format,
        mut file: &'a File,
        style: &Style,
        packing: Packing,
    ) -> Result<Self> {
        if format != Format::Npy && !style.size.iter().all(|side| (1..1 << 31).contains(side)) {
            bail!("its format cannot hold {} × {} cells; use .npy", style.size[0], style.size[1]);
        }
        Ok(match format {
            Format::Tiff => Self::Tiff(Box::new(TiffOut::new(file, style, packing)?)),
            Format::Npy if style.shade => {
                file.write_all(&npy::header::<u8>(&style.size)?).map(|()| Self::Bytes(file))?
            }
            Format::Npy => file.write_all(&npy::header::<f32>(&style.size)?).map(|()| Self::Floats(file))?,
            Format::Png => Self::Picture(Picture::new(file, output.scratch()?, style)),
        })
    }

    /// Writes the next rows, in which a missing cell is NaN.
    pub fn write(&mut self, cells: &[f32]) -> Result<()> {
        match self {
            Self::Tiff(tiff) => tiff.write(cells),
            Self::Floats(file) => Ok(file.write_all(bytemuck::cast_slice(cells))?),
            Self::Bytes(file) => Ok(file.write_all(&Vec::from_iter(cells.iter().map(|&cell| cell as u8)))?),
            Self::Picture(picture) => picture.write(cells),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Tiff(tiff) => tiff.finish(),
            Self::Floats(_) | Self::Bytes(_) => Ok(()),
            Self::Picture(picture) => picture.finish(),
        }
    }
}
