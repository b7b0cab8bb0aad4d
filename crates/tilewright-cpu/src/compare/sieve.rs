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
            lanes.flat_map(|(lane, symbols)| {
                symbols.map(move |(at, &symbol)| (symbol as usize * words + at / 64, lane, at % 64))
            })
        };
        places().for_each(|(word, lane, bit)| masks[word][lane] |= 1 << bit);
        let lengths: [usize; LANES] = from_fn(|lane| panel[lane.min(panel.len() - 1)].1.len());
        let (shortest, longest) = (lengths[0], lengths[LANES - 1]);
        for &(left, text) in lefts {
            if text.len() + most < shortest || text.len() > longest + most {
                continue;
            }
            // The bound would seldom reach a threshold so near the number of rows.
            let taken = if most < rows * 3 / 4 {
                (text.len() + rows).saturating_sub(longest).min(text.len())
            } else {
                0
            };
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::texts::Texts;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    /// A text, and others that are from no edits to many away from it.
    fn family() -> impl Strategy<Value = Vec<Vec<u32>>> {
        let edits = (0..9u32).prop_flat_map(|bits| vec((0..4, any::<usize>(), 0..20u32), 0..1 << bits));
        (vec(0..20u32, 1..700), vec(edits, 11)).prop_map(|(text, all)| {
            let edited = |edits: Vec<(i32, usize, u32)>| {
                let mut text = text.clone();
                for (kind, at, symbol) in edits {
                    match (kind, at % text.len()) {
                        (0, at) => text.insert(at, symbol),
                        (1, at @ 1..) => drop(text.remove(at)),
                        (2, at @ 1..) => text.swap(at - 1, at),
                        (_, at) => text[at] = symbol,
                    }
                }
                text
            };
            all.into_iter().map(edited).collect()
        })
    }

    fn kept(texts: &[Vec<u32>], swaps: bool, most: u64) -> Vec<(usize, usize)> {
        let (all, mut kept) = (Vec::from_iter(texts.iter().map(Vec::as_slice).enumerate()), Vec::new());
        sift(&all, all.clone(), (20, swaps, most), |left, right| kept.push((left, right)));
        kept
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_pair_at_the_threshold_is_kept(texts in family(), swaps: bool) {
            for (left, right) in (0..texts.len()).map(|at| (at, (3 * at + 1) % texts.len())) {
                let most = Texts::new(20).edits(&texts[left], &texts[right], swaps, u64::MAX);
                prop_assert!(kept(&texts, swaps, most).contains(&(left, right)));
            }
        }

        #[test]
        fn unlike_texts_are_dropped(texts in vec(vec(0..20u32, 500), 9), most in 20..200u64) {
            prop_assert!(kept(&texts, false, most).iter().all(|(left, right)| left == right));
        }
    }
}
