//! The best three values of one group, for each of the rows that a unit holds.
//!
//! A value carries the number of its cell in its low bits, so three comparisons keep both.

use super::ABSENT;
use cubecl::prelude::*;
use tilewright_core::route::{FilterKernel, Fold};
use tilewright_kernels::route::args::FilterArgs;

#[derive(CubeType)]
pub struct Podium {
    best: Array<f32>,
    /// For block norms: each row's sum of squares so far, the members in it, and the block's cell.
    squares: Array<f32>,
    members: RuntimeCell<usize>,
    cell: RuntimeCell<usize>,
    group: usize,
    /// The bits of a value that its stamp leaves alone.
    keep: u32,
    #[cube(comptime)]
    kernel: FilterKernel,
}

#[cube]
impl Podium {
    pub fn of_group(group: usize, args: &FilterArgs, #[comptime] kernel: FilterKernel) -> Podium {
        let rows = comptime!(2 * kernel.tile.row_fragments);
        let mut best = Array::<f32>::new(3 * rows);
        let mut squares = Array::<f32>::new(rows);
        #[unroll]
        for row in 0..rows {
            squares[row] = 0.0;
            #[unroll]
            for place in 0..3usize {
                best[3 * row + place] = ABSENT;
            }
        }
        // After a shuffle the compiler holds this in an ordinary register, and then one
        // instruction does both the masking and the stamping.
        let keep = plane_shuffle_xor(!(args.cell_mask as u32), 1);
        Podium {
            best,
            squares,
            members: RuntimeCell::<usize>::new(0usize),
            cell: RuntimeCell::<usize>::new(0usize),
            group,
            keep,
            kernel,
        }
    }

    /// Takes a step's scores: all positions of the first row, then of the second, and so on.
    pub fn take(&mut self, scores: &mut Array<f32>, step: usize, args: &FilterArgs) {
        if comptime!(self.kernel.fold == Fold::Squares) {
            self.take_blocks(scores, args);
        } else {
            self.take_cells(scores, step, args);
        }
    }

    fn take_cells(&mut self, scores: &mut Array<f32>, step: usize, args: &FilterArgs) {
        let (rows, positions) =
            (comptime!(2 * self.kernel.tile.row_fragments), comptime!(self.kernel.tile.positions()));
        let (cell, absolute) =
            (comptime!(self.kernel.fold.cell()), comptime!(matches!(self.kernel.fold, Fold::MaxAbs(_))));
        let first = step * positions * args.groups + self.group;
        if first + (positions - 1) * args.groups >= args.candidates {
            #[unroll]
            for position in 0..positions {
                let exists = first + position * args.groups < args.candidates;
                #[unroll]
                for row in 0..rows {
                    let at = comptime!(row * positions + position);
                    scores[at] = select(exists, scores[at], comptime!(if absolute { 0.0 } else { ABSENT }));
                }
            }
        }
        #[unroll]
        for index in 0..comptime!(positions / cell) {
            #[unroll]
            for row in 0..rows {
                let at = comptime!(row * positions + index * cell);
                let mut value = if absolute { f32::abs(scores[at]) } else { scores[at] };
                #[unroll]
                for member in 1..cell {
                    value = max(
                        value,
                        if absolute { f32::abs(scores[at + member]) } else { scores[at + member] },
                    );
                }
                self.insert(row, value, step * comptime!(positions / cell) + index);
            }
        }
    }

    fn take_blocks(&mut self, scores: &Array<f32>, args: &FilterArgs) {
        let (rows, positions) =
            (comptime!(2 * self.kernel.tile.row_fragments), comptime!(self.kernel.tile.positions()));
        #[unroll]
        for position in 0..positions {
            #[unroll]
            for row in 0..rows {
                let score = scores[row * positions + position];
                self.squares[row] = fma(score, score, self.squares[row]);
            }
            self.members.store(self.members.read() + 1);
            if self.members.read() == args.block {
                let cell = self.cell.read();
                #[unroll]
                for row in 0..rows {
                    self.insert(
                        row,
                        select(cell * args.groups + self.group < args.candidates, self.squares[row], ABSENT),
                        cell,
                    );
                    self.squares[row] = 0.0;
                }
                self.members.store(0usize);
                self.cell.store(cell + 1);
            }
        }
    }

    fn insert(&mut self, #[comptime] row: usize, value: f32, cell: usize) {
        let stamped = f32::reinterpret((u32::reinterpret(value) & self.keep) | cell as u32);
        let (first, second) = (self.best[3 * row], self.best[3 * row + 1]);
        let loser = min(first, stamped);
        self.best[3 * row] = max(first, stamped);
        self.best[3 * row + 1] = max(second, loser);
        self.best[3 * row + 2] = max(self.best[3 * row + 2], min(second, loser));
    }

    /// Writes the unit's rows, which lie eight apart from `top` on. A row's keys are the first
    /// places of all groups, then the second places, then the third.
    pub fn write(&self, keys: &mut Array<f32>, top: usize, args: &FilterArgs) {
        #[unroll]
        for row in 0..comptime!(2 * self.kernel.tile.row_fragments) {
            if top + 8 * row < args.rows {
                #[unroll]
                for place in 0..3usize {
                    keys[(3 * (top + 8 * row) + place) * args.groups + self.group] =
                        self.best[3 * row + place];
                }
            }
        }
    }
}
