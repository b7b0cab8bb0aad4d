//! What a raster job is asked to do.

use super::{Edge, Filter, Method, Span, Taps, Terrain};
use crate::{Cells, Error, Result, cells::check_size};
use std::{fmt, ops::Range};

/// What is made of the grid.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Measures of an elevation model.
    Terrain(Terrain),
    /// A filter, and what it reads beyond the edge.
    Filter(Filter, Edge),
    /// The same extent in this many rows and columns.
    Resample(Method, [usize; 2]),
}

/// An operation on a grid.
#[derive(Clone, Debug, PartialEq)]
pub struct RasterJob {
    /// The operation.
    pub operation: Operation,
    /// The grid's rows and columns.
    pub size: [usize; 2],
    /// The value that marks a missing cell, besides NaN.
    pub nodata: Option<f32>,
}

impl RasterJob {
    /// A job on a grid of `rows` × `columns` in which only NaN is missing.
    pub fn new(operation: Operation, rows: usize, columns: usize) -> Self {
        Self { operation, size: [rows, columns], nodata: None }
    }

    /// Rejects what describes no job.
    pub fn validate(&self) -> Result<()> {
        check_size(self.size[0], self.size[1])?;
        match &self.operation {
            Operation::Terrain(terrain) => terrain.validate(self.size[0]),
            Operation::Filter(filter, _) => filter.validate(),
            Operation::Resample(_, to) if self.size.contains(&0) && !to.contains(&0) => {
                Err(Error::Input("an empty grid cannot be resampled".into()))
            }
            Operation::Resample(_, to) => check_size(to[0], to[1]),
        }
    }

    /// The layers of the answer.
    pub fn layers(&self) -> usize {
        if let Operation::Terrain(terrain) = &self.operation { terrain.measures.len() } else { 1 }
    }

    /// The rows and columns of each.
    pub fn answer_size(&self) -> [usize; 2] {
        if let Operation::Resample(_, size) = self.operation { size } else { self.size }
    }

    /// What is read beyond the edge.
    pub fn edge(&self) -> Edge {
        if let Operation::Filter(_, edge) = self.operation { edge } else { Edge::Constant(f32::NAN) }
    }

    /// The resampling along an axis, if that is the job.
    pub fn taps(&self, axis: usize) -> Option<Taps> {
        let Operation::Resample(method, to) = self.operation else { return None };
        Some(Taps { method, from: self.size[axis], to: to[axis] })
    }

    /// The rows and columns that one cell of the answer reads.
    pub fn window(&self) -> [usize; 2] {
        match &self.operation {
            Operation::Terrain(_) => [3, 3],
            Operation::Filter(filter, _) => filter.size(),
            Operation::Resample(..) => [0, 1].map(|axis| self.taps(axis).map_or(1, Taps::count)),
        }
    }

    /// The rows (axis 0) or columns (axis 1) of the grid that these of the answer need.
    pub fn span(&self, axis: usize, outputs: Range<usize>) -> Span {
        let (whole, halo) = (self.size[axis], self.window()[axis] / 2);
        let (first, len) = match self.taps(axis) {
            _ if outputs.len() == self.answer_size()[axis] => (0, whole),
            _ if outputs.is_empty() => (0, 0),
            Some(taps) => {
                let first = taps.cells(outputs.start).start;
                (first, taps.cells(outputs.end - 1).end - first)
            }
            None if self.edge() != Edge::Wrap => {
                let first = outputs.start.saturating_sub(halo);
                (first, whole.min(outputs.end + halo) - first)
            }
            None if outputs.len() + 2 * halo >= whole => (0, whole),
            None => ((outputs.start + whole - halo) % whole, outputs.len() + 2 * halo),
        };
        Span { outputs, first, len, whole }
    }

    /// The longest span of any `outputs` consecutive rows or columns.
    pub(super) fn longest_span(&self, axis: usize, outputs: usize) -> usize {
        let more = match self.taps(axis) {
            _ if outputs == self.answer_size()[axis] => self.size[axis],
            Some(Taps { from, to, .. }) => {
                (outputs.saturating_sub(1) as u128 * from as u128).div_ceil(to.max(1) as u128) as usize
            }
            None => outputs,
        };
        self.size[axis].min(more + self.window()[axis])
    }

    /// Checks the arguments of a call for these `rows` of the answer, and returns their span. For backends.
    pub fn check(&self, rows: &Range<usize>, cells: Cells<'_>, answer: Option<&[f32]>) -> Result<Span> {
        self.validate()?;
        let [all, columns] = self.answer_size();
        if rows.start > rows.end || rows.end > all {
            return Err(Error::Input(format!("rows {rows:?} are not among the answer's {all}")));
        }
        let span = self.span(0, rows.clone());
        cells.check(span.len, self.size[1])?;
        answer.map_or(Ok(()), |answer| Cells::Host(answer).check(self.layers() * rows.len(), columns))?;
        Ok(span)
    }
}

impl fmt::Display for RasterJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let grid = format_args!("{} × {} cells", self.size[0], self.size[1]);
        match &self.operation {
            Operation::Terrain(terrain) => write!(f, "{terrain} of {grid}"),
            Operation::Filter(filter, _) => write!(f, "{filter} of {grid}"),
            Operation::Resample(method, [rows, columns]) => {
                write!(f, "resample {grid} to {rows} × {columns}, {}", method.name())
            }
        }
    }
}
