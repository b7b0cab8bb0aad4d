//! A window of rows that moves down a grid, so that each block of the file is decoded once.

use super::Grid;
use anyhow::{Result, anyhow};
use std::ops::Range;

pub struct Window<'a> {
    grid: &'a Grid,
    cells: Vec<f32>,
    /// The rows that `cells` opens with.
    held: Range<usize>,
}

impl<'a> Window<'a> {
    pub fn new(grid: &'a Grid) -> Self {
        Self { grid, cells: Vec::new(), held: 0..0 }
    }

    /// Reads `rows` into place after the first `kept` rows.
    fn read(&mut self, kept: usize, rows: Range<usize>) -> Result<()> {
        let (grid, columns) = (self.grid, self.grid.size[1]);
        let len = (kept + rows.len()) * columns;
        let too_large =
            |_| anyhow!("{grid}: there is no memory for {} of its rows at once", kept + rows.len());
        if len > self.cells.len() {
            let mut larger = bytemuck::try_zeroed_vec(len).map_err(too_large)?;
            larger[..kept * columns].copy_from_slice(&self.cells[..kept * columns]);
            self.cells = larger;
        }
        grid.read(rows, &mut self.cells[kept * columns..len])
    }

    /// The cells of these `ranges` of rows, end to end.
    pub fn rows(&mut self, ranges: impl Iterator<Item = Range<usize>>) -> Result<&[f32]> {
        let (ranges, [height, columns]) = (Vec::from_iter(ranges), self.grid.size);
        let [rows] = &ranges[..] else {
            self.held = 0..0;
            let count = ranges
                .into_iter()
                .try_fold(0, |kept, rows| self.read(kept, rows.clone()).map(|()| kept + rows.len()))?;
            return Ok(&self.cells[..count * columns]);
        };
        if rows.start < self.held.start || rows.end > self.held.end {
            let mut kept = 0;
            if self.held.contains(&rows.start) {
                kept = self.held.end - rows.start;
                self.cells
                    .copy_within((rows.start - self.held.start) * columns..self.held.len() * columns, 0);
            }
            self.held = rows.start..rows.end.next_multiple_of(self.grid.block_rows()).min(height);
            self.read(kept, rows.start + kept..self.held.end)?;
        }
        Ok(&self.cells[(rows.start - self.held.start) * columns..][..rows.len() * columns])
    }
}
