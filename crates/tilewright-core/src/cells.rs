//! What raster and reduce share: where a matrix's cells lie, and which of them are missing.

use crate::{Buffer, Error, Location, Result};

/// Row-major f32 values, on the host or in a backend's memory.
#[derive(Clone, Copy, Debug)]
pub enum Cells<'a> {
    /// A host slice, which a GPU takes in pieces.
    Host(&'a [f32]),
    /// A buffer of the backend that runs the job.
    Device(&'a Buffer<f32>),
}

impl Cells<'_> {
    /// Where they are.
    pub fn location(self) -> Location {
        match self {
            Self::Host(_) => Location::Host,
            Self::Device(_) => Location::Device,
        }
    }

    /// Checks that they fill a matrix of this size.
    pub fn check(self, rows: usize, columns: usize) -> Result<()> {
        let len = match self {
            Self::Host(values) => values.len(),
            Self::Device(buffer) => buffer.len(),
        };
        match rows.checked_mul(columns) == Some(len) {
            true => Ok(()),
            false => Err(Error::Input(format!("{len} values do not make {rows} rows of {columns}"))),
        }
    }
}

/// The most cells in a matrix.
pub const MAX_CELLS: usize = 1 << 48;

pub(crate) fn check_size(rows: usize, columns: usize) -> Result<()> {
    match rows.max(1).checked_mul(columns.max(1)).is_some_and(|cells| cells <= MAX_CELLS) {
        true => Ok(()),
        false => Err(Error::Input(format!("{rows} × {columns} is past the limit of 2^48 cells"))),
    }
}

/// The test for a missing cell, on its bits: NaN, or within 2^-21 of the nodata value, as in GDAL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Missing {
    /// What the bits are multiplied by: 2 drops the sign, since zero has both.
    pub factor: u32,
    /// The lowest bits that match nodata.
    pub first: u32,
    /// How many more do.
    pub span: u32,
}

impl Missing {
    /// The test for NaN and for this `nodata` value.
    pub fn new(nodata: Option<f32>) -> Self {
        let nodata = nodata.filter(|value| !value.is_nan()).unwrap_or(f32::NAN);
        let near = |sign: f64| (f64::from(nodata) * (1.0 + sign / f64::from(1 << 21))) as f32;
        let (first, last) = match nodata.is_normal() {
            // The greatest float is often written with few digits.
            true if nodata.abs() > 3.39e38 => (near(-1.0).to_bits(), f32::MAX.copysign(nodata).to_bits()),
            true => (near(-1.0).to_bits(), near(1.0).to_bits()),
            false => (nodata.to_bits(), nodata.to_bits()),
        };
        let factor = if nodata == 0.0 { 2 } else { 1 };
        Self { factor, first: first.wrapping_mul(factor), span: last - first }
    }

    /// Whether `value` is missing.
    #[inline(always)]
    pub fn holds(self, value: f32) -> bool {
        value.is_nan() | (value.to_bits().wrapping_mul(self.factor).wrapping_sub(self.first) <= self.span)
    }

    /// `value`, or NaN if it is missing.
    #[inline(always)]
    pub fn cleaned(self, value: f32) -> f32 {
        if self.holds(value) { f32::NAN } else { value }
    }
}
