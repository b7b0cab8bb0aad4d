//! What a reduction is asked to do.

use crate::{Error, Result, cells::check_size, host::zeroed_vec};
use bytemuck::Zeroable;
use std::fmt;

/// A matrix, cut into the lines that each get an answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reduction {
    /// Its rows and columns.
    pub size: [usize; 2],
    /// As in NumPy: 0 reduces each column, 1 each row, and `None` the whole as one line.
    pub axis: Option<usize>,
    /// The value that marks a missing cell, besides NaN.
    pub nodata: Option<f32>,
}

impl Reduction {
    /// All of `len` values, of which only NaN is missing.
    pub fn whole(len: usize) -> Self {
        Self { size: [1, len], axis: None, nodata: None }
    }

    /// The same along an `axis` of a matrix.
    pub fn along(axis: usize, rows: usize, columns: usize) -> Self {
        Self { size: [rows, columns], axis: Some(axis), nodata: None }
    }

    /// Rejects what describes no job.
    pub fn validate(&self) -> Result<()> {
        match self.axis {
            Some(axis @ 2..) => Err(Error::Input(format!("a matrix has no axis {axis}; it must be 0 or 1"))),
            _ => check_size(self.size[0], self.size[1]),
        }
    }

    /// The rows and columns, where the whole is one row.
    pub fn matrix(&self) -> [usize; 2] {
        if self.axis.is_some() { self.size } else { [1, self.size[0] * self.size[1]] }
    }

    /// Whether the lines are columns.
    pub fn is_down(&self) -> bool {
        self.axis == Some(0)
    }

    /// Reorders a pair for rows and columns into one for lines and the cells along them.
    pub fn by_line<T>(&self, [rows, columns]: [T; 2]) -> [T; 2] {
        if self.is_down() { [columns, rows] } else { [rows, columns] }
    }

    /// The number of lines.
    pub fn lines(&self) -> usize {
        self.by_line(self.matrix())[0]
    }

    /// Takes into `values` those of a band of the matrix that starts at `row`. `join` takes in one value,
    /// whose places count from the one that it is given, and a line has `each` of them.
    pub fn absorb<T>(
        &self,
        values: &mut [T],
        each: usize,
        (row, band): (usize, &[T]),
        join: fn(&mut T, &T, u64),
    ) {
        let [line, place] = self.axis.map_or([0, row * self.size[1]], |_| self.by_line([row, 0]));
        values[line * each..].iter_mut().zip(band).for_each(|(value, more)| join(value, more, place as u64));
    }

    /// An answer with `each` zeros for every line, or an error if the host cannot hold it.
    pub fn blank<T: Zeroable>(&self, each: usize) -> Result<Vec<T>> {
        zeroed_vec(self.lines().saturating_mul(each))
    }
}

impl fmt::Display for Reduction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.axis.map_or("all", |axis| if axis == 0 { "each column of" } else { "each row of" });
        write!(f, "{lines} {} × {} cells", self.size[0], self.size[1])
    }
}
