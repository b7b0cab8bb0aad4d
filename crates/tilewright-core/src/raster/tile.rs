//! Tiles of the answer, and the windows of the grid that they read.
//!
//! A window holds its tile's halo, and stops at the grid's edge. So a tile is the same operation on
//! its window as on a whole grid, cropped. With [`Edge::Wrap`](super::Edge) a window runs on round the edge.

use super::RasterJob;
use crate::{Refusal, fit::Split};
use std::ops::Range;

/// Along one axis, some cells of the answer and the cells of the grid that they read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// The cells of the answer.
    pub outputs: Range<usize>,
    /// The first cell that is read.
    pub first: usize,
    /// How many are.
    pub len: usize,
    /// The grid's length, after which they start again from 0.
    pub whole: usize,
}

impl Span {
    /// The cells that are read, in order: one range, or two if they wrap.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> + Clone + use<> {
        let end = self.whole.min(self.first + self.len);
        [self.first..end, 0..self.first + self.len - end].into_iter().filter(|range| !range.is_empty())
    }

    /// The place among them of this `cell` of the grid.
    pub fn place(&self, cell: usize) -> usize {
        if cell >= self.first { cell - self.first } else { cell + self.whole - self.first }
    }

    /// The places among them of these `cells`: two ranges if the first that is read lies within, or else one.
    fn places(&self, cells: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let cut = self.first.clamp(cells.start, cells.end);
        let parts = [cells.start..cut, cut..cells.end].into_iter().filter(|part| !part.is_empty());
        parts.map(|part| self.place(part.start)..self.place(part.start) + part.len())
    }
}

/// The rows and columns of one tile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile(pub [Span; 2]);

/// The ranges of a row-major matrix that hold these rows and columns, joined where they touch.
fn runs(
    rows: impl Iterator<Item = Range<usize>>,
    columns: impl Iterator<Item = Range<usize>> + Clone,
    pitch: usize,
) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    let mut add = |run: Range<usize>| match runs.last_mut() {
        Some(last) if last.end == run.start => last.end = run.end,
        _ => runs.push(run),
    };
    for rows in rows {
        // A thin grid has too many rows to visit each.
        if columns.clone().eq(std::iter::once(0..pitch)) {
            add(rows.start * pitch..rows.end * pitch);
            continue;
        }
        for start in rows.map(|row| row * pitch) {
            columns.clone().for_each(|part| add(start + part.start..start + part.end));
        }
    }
    runs
}

impl Tile {
    /// The rows and columns that it writes.
    pub fn size(&self) -> [usize; 2] {
        self.0.each_ref().map(|span| span.outputs.len())
    }

    /// Where its window lies in the rows of the grid that a call was `given`.
    pub fn reads(&self, given: &Span) -> Vec<Range<usize>> {
        let [rows, columns] = &self.0;
        runs(rows.ranges().flat_map(|rows| given.places(rows)), columns.ranges(), columns.whole)
    }

    /// Where its layers lie in that call's answer.
    pub fn writes(&self, job: &RasterJob, given: &Span) -> Vec<Range<usize>> {
        let [rows, columns] = &self.0;
        let of_layer = |layer: usize| {
            let first = layer * given.outputs.len() + rows.outputs.start - given.outputs.start;
            first..first + rows.outputs.len()
        };
        runs((0..job.layers()).map(of_layer), std::iter::once(columns.outputs.clone()), job.answer_size()[1])
    }
}

/// Some rows of the answer, cut into tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The first of those rows.
    pub first_row: usize,
    /// The rows, then the columns.
    pub splits: [Split; 2],
}

impl Tiling {
    /// Tiles of at most `most` rows and columns.
    pub(super) fn new(job: &RasterJob, rows: &Range<usize>, most: [usize; 2]) -> Self {
        let splits = [Split::even(rows.len(), most[0], 1), Split::even(job.answer_size()[1], most[1], 1)];
        Self { first_row: rows.start, splits }
    }

    /// Halves the tiles until they pass `check`. Rows go first, since whole rows move in one copy,
    /// but not so far that a window is mostly halo.
    pub(super) fn fitted(
        mut self,
        job: &RasterJob,
        check: impl Fn(&Self) -> Result<(), Refusal>,
    ) -> Result<Self, Refusal> {
        while let Err(refusal) = check(&self) {
            let [rows, columns] = self.size();
            let axis = match () {
                _ if rows.max(columns) <= 1 => return Err(refusal),
                _ if rows >= columns || job.longest_span(0, rows) > 4 * job.window()[0] && rows > 1 => 0,
                _ => 1,
            };
            let split = self.splits[axis];
            self.splits[axis] = Split::even(split.total(), split.piece().div_ceil(2), 1);
        }
        Ok(self)
    }

    /// The rows and columns of the largest tile.
    pub fn size(&self) -> [usize; 2] {
        self.splits.map(Split::piece)
    }

    /// The number of tiles.
    pub fn count(&self) -> usize {
        self.splits[0].count() * self.splits[1].count()
    }

    /// Tile number `index`, counting along the rows.
    pub fn tile(&self, job: &RasterJob, index: usize) -> Tile {
        let [rows, columns] = self.splits;
        let down = rows.range(index / columns.count());
        let down = self.first_row + down.start..self.first_row + down.end;
        Tile([job.span(0, down), job.span(1, columns.range(index % columns.count()))])
    }
}
