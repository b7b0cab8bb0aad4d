//! Sifts pairs of long texts for an edit distance, a panel of right values to a few SIMD vectors.
//!
//! The distance never falls along a diagonal of the edit matrix. So that of two beginnings, whose lengths differ
//! as much as the texts' do, is a lower bound, and for unlike texts it soon passes any threshold.

use super::bits::{Edits, FIRST_CARRY, Word};
use std::array::from_fn;

const LANES: usize = 8;
/// The most words of a pattern that are compared.
const MOST_WORDS: usize = 8;

/// Calls `judge` with the index of each of the `lefts` and `rights` that may be within `most` edits.
#[inline(always)]
pub fn sift(
    lefts: &[(usize, &[u32])],
    mut rights: Vec<(usize, &[u32])>,
    (alphabet, swaps, most): (usize, bool, u64),
    mut judge: impl FnMut(usize, usize),
) {
    if lefts.is_empty() || rights.is_empty() {
        return;
    }
    let most = most.min(u32::MAX.into()) as usize;
    // Unlike texts drift apart by three edits in four symbols or more.
    let rows = (most + most / 2 + 8).min(64 * MOST_WORDS);
    let words = rows.div_ceil(64);
    let (mut masks, mut column) = (vec![[0u64; LANES]; alphabet * words], Vec::new());
    rights.sort_unstable_by_key(|(_, text)| text.len());
    for panel in rights.chunks(LANES) {
        let places = || {
            let lanes = panel.iter().map(|(_, pattern)| pattern.iter().take(rows).enumerate()).enumerate();
            lanes.flat_map(|(lane, symbols)| symbols.map(move |(at, &symbol)| (symbol as usize * words + at / 64, lane, at % 64)))
        };
        places().for_each(|(word, lane, bit)| masks[word][lane] |= 1 << bit);
        let lengths: [usize; LANES] = from_fn(|lane| panel[lane.min(panel.len() - 1)].1.len());
        let (shortest, longest) = (lengths[0], lengths[LANES - 1]);
        for &(left, text) in lefts {
            if text.len() + most < shortest || text.len() > longest + most {
                continue;
            }
            // The bound would seldom reach a threshold so near the number of rows.
            let taken = if most < rows * 3 / 4 { (text.len() + rows).saturating_sub(longest).min(text.len()) } else { 0 };
            column.clear();
            column.resize_with(words, Edits::<u64, LANES>::new);
            for &symbol in &text[..taken] {
                let mut carries = FIRST_CARRY.map(|carry| [u64::from(carry); LANES]);
                for (word, masks) in column.iter_mut().zip(&masks[symbol as usize * words..]) {
                    word.advance_with(masks, &mut carries, swaps);
                }
            }
            for (lane, &(right, _)) in panel.iter().enumerate() {
                let diagonal = (taken + lengths[lane]).saturating_sub(text.len());
                let change = |(word, edits): (usize, &Edits<u64, LANES>)| {
                    edits.change(lane, u64::low(diagonal.saturating_sub(64 * word))) as isize
                };
                if taken as isize + column.iter().enumerate().map(change).sum::<isize>() <= most as isize {
                    judge(left, right);
                }
            }
        }
        places().for_each(|(word, ..)| masks[word] = [0; LANES]);
    }
}
