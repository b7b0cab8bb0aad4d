//! The cells that a tile reads, with the edges filled in.

use super::BLOCK;
use tilewright_core::{
    Missing,
    raster::{Edge, RasterJob, Span, Tile},
};

/// The rows of the grid that a call was given.
pub struct Source<'a> {
    pub job: &'a RasterJob,
    pub missing: Missing,
    given: Span,
    cells: &'a [f32],
}

/// A tile's cells and their halo. What is missing is NaN. Each row reaches on past a whole block,
/// and a spare row follows the last.
pub struct Window<'a> {
    pub cells: &'a mut [f32],
    pub pitch: usize,
    /// The rows and columns that one cell reads, and how many come before it.
    pub size: [usize; 2],
    pub before: [usize; 2],
    /// Whether any cell may be missing.
    pub gaps: bool,
}

impl<'a> Source<'a> {
    pub fn new(job: &'a RasterJob, given: Span, cells: &'a [f32]) -> Self {
        Self { job, missing: Missing::new(job.nodata), given, cells }
    }

    pub fn row(&self, row: usize) -> &'a [f32] {
        &self.cells[self.given.place(row) * self.job.size[1]..][..self.job.size[1]]
    }

    #[inline(always)]
    pub fn window<'w>(&self, tile: &Tile, before: [usize; 2], cells: &'w mut [f32]) -> Window<'w> {
        let ([rows, columns], size, edge) = (tile.size(), self.job.window(), self.job.edge());
        let ([height, width], missing) = (self.job.size, self.missing);
        let (len, pitch) = (columns + size[1] - 1, columns.next_multiple_of(BLOCK) + size[1] + BLOCK);
        let [top, left] = [0, 1].map(|axis| tile.0[axis].outputs.start as isize - before[axis] as isize);
        let constant = if let Edge::Constant(value) = edge { missing.cleaned(value) } else { 0.0 };
        let inside = (-left).max(0) as usize..len.min((width as isize - left) as usize);
        let mut gaps = false;
        for (row, line) in (top..).zip(cells.chunks_mut(pitch)).take(rows + size[0] - 1) {
            match edge.cell(row, height).map(|row| self.row(row)) {
                None => line[..len].fill(constant),
                Some(row) => {
                    for (to, &from) in line[inside.clone()].iter_mut().zip(&row[left.max(0) as usize..]) {
                        *to = missing.cleaned(from);
                    }
                    for at in (0..inside.start).chain(inside.end..len) {
                        line[at] = edge
                            .cell(left + at as isize, width)
                            .map_or(constant, |at| missing.cleaned(row[at]));
                    }
                }
            }
            line[len..].fill(0.0);
            for cell in &*line {
                gaps |= cell.is_nan();
            }
        }
        Window { cells: &mut cells[..(rows + size[0]) * pitch], pitch, size, before, gaps }
    }
}

impl Window<'_> {
    /// Makes each cell of `rows` missing if it was.
    #[inline(always)]
    pub fn keep_missing(&self, rows: &mut [&mut [f32]]) {
        for (row, out) in rows.iter_mut().enumerate().filter(|_| self.gaps) {
            for (out, own) in
                out.iter_mut().zip(&self.cells[(row + self.before[0]) * self.pitch + self.before[1]..])
            {
                *out = if own.is_nan() { f32::NAN } else { *out };
            }
        }
    }
}
