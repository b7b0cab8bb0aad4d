//! Histograms. Bins are guessed in SIMD, and near an edge the edges decide.

use super::Part;
use pulp::{Simd, WithSimd};
use tilewright_core::reduce::{Bins, Guess};

const BLOCK: usize = 256;
/// In place of a bin: the cell is not counted, or is too near an edge to guess.
const NONE: u32 = u32::MAX;
const UNSURE: u32 = NONE - 1;
/// Adding this to a number from 0 to 2^22 rounds it, and leaves it in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// Adds a part to the counts of its lines.
pub struct Take<'a> {
    pub part: &'a Part<'a>,
    pub bins: &'a Bins,
    pub counts: &'a mut [u64],
}

impl WithSimd for Take<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { part, bins, counts } = self;
        let (Guess { scale, offset, error }, edges, count) = (bins.guess(), bins.edges(), bins.count());
        let (low, high, mut guesses) = (edges[0], edges[count], [0; BLOCK]);
        let [row_step, column_step] = if part.down { [0, count] } else { [count, 0] };
        for (row, cells) in part.rows().enumerate() {
            for (block, cells) in cells.chunks(BLOCK).enumerate() {
                for (guess, &cell) in guesses.iter_mut().zip(cells) {
                    let place = cell * scale + offset - 0.5;
                    let rounded = place + ROUNDER;
                    let sure = (place - (rounded - ROUNDER)).abs() < 0.5 - error;
                    let bin = if sure { rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) } else { UNSURE };
                    *guess =
                        if !part.missing.holds(cell) & (cell >= low) & (cell <= high) { bin } else { NONE };
                }
                for (at, (&guess, &cell)) in guesses.iter().zip(cells).enumerate() {
                    let bin = match guess {
                        NONE => continue,
                        UNSURE => bins.of(cell),
                        bin => bin as usize,
                    };
                    counts[row * row_step + (block * BLOCK + at) * column_step + bin] += 1;
                }
            }
        }
    }
}
