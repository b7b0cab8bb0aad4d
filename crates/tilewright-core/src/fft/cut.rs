//! Cutting a batch into pieces: whole rows, or some frames of one row.

use super::{Framing, Sweep};
use crate::fit::Split;
use std::ops::Range;

/// The pieces of a batch, whose outputs lie end to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    sweep: Sweep,
    row_words: [usize; 2],
    /// The rows, and the frames of each.
    pub splits: [Split; 2],
}

/// A part of a batch, as a job of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The words that it reads, and those that it writes.
    pub words: [Range<usize>; 2],
    /// Its rows.
    pub rows: usize,
    /// The frames of each, within those words.
    pub framing: Framing,
}

impl Cut {
    /// One piece of all `rows`. Each takes and gives `row_words`, and has the frames of `sweep`.
    pub(super) fn whole(sweep: Sweep, rows: usize, row_words: [usize; 2]) -> Self {
        Self { sweep, row_words, splits: [rows, sweep.framing.frames].map(|len| Split::new(len, len)) }
    }

    /// The `rows` of a sweep, in pieces of at most `frames` frames.
    pub fn new(sweep: Sweep, rows: usize, frames: usize) -> Self {
        let each = sweep.framing.frames;
        let splits = [Split::new(rows, frames / each), Split::new(each, frames)];
        Self { sweep, row_words: sweep.row_words(), splits }
    }

    /// The same with pieces of half the size, if there can be any.
    pub(super) fn halved(mut self) -> Option<Self> {
        let split = self.splits.iter_mut().find(|split| split.piece() > 1)?;
        *split = Split::even(split.total(), split.piece().div_ceil(2), 1);
        Some(self)
    }

    /// The number of pieces.
    pub fn count(&self) -> usize {
        self.splits[0].count() * self.splits[1].count()
    }

    /// The most words that a piece reads, and writes.
    pub fn most_words(&self) -> [usize; 2] {
        let ([rows, frames], Sweep { framing, forms, taken, kept, .. }) = (self.splits, self.sweep);
        if frames.count() == 1 {
            return self.row_words.map(|words| rows.piece() * words);
        }
        let values = [(frames.piece() - 1) * framing.hop + taken, frames.piece() * kept];
        [0, 1].map(|end| values[end].min(framing.lens[end]) * forms[end].words())
    }

    /// Piece number `index`.
    pub fn piece(&self, index: usize) -> Piece {
        let ([down, along], Sweep { framing, forms, .. }) = (self.splits, self.sweep);
        let (rows, frames) = (down.range(index / along.count()), along.range(index % along.count()));
        if along.count() == 1 {
            let words = self.row_words.map(|words| rows.start * words..rows.end * words);
            return Piece { words, rows: rows.len(), framing };
        }
        let (values, lead) = self.sweep.spans(framing, frames.clone());
        let words = [0, 1].map(|end| {
            let word = |value: usize| rows.start * self.row_words[end] + value * forms[end].words();
            word(values[end].start)..word(values[end].end)
        });
        let lens = values.map(|values| values.len());
        Piece { words, rows: 1, framing: Framing { frames: frames.len(), lead, lens, ..framing } }
    }
}
