//! The symbols that stand for a column's code points, and the signatures of its texts.

use super::value::Parsed;
use foldhash::HashMap;
use rayon::prelude::*;
use std::cmp::Reverse;

const ASCII: usize = 128;
/// Occurrences of one symbol in a text that its signature tells apart.
const OCCURRENCES: usize = 6;
/// Texts from which the frequencies are taken.
const SAMPLE: usize = 2048;

/// Numbers code points from the commonest to the rarest.
pub(super) struct Alphabet {
    /// The index of each code point beyond ASCII; those of ASCII are their own.
    others: HashMap<char, usize>,
    /// The symbol of each index.
    symbols: Vec<u32>,
    /// The signature bit of each occurrence of each index.
    bits: Vec<u32>,
}

impl Alphabet {
    pub fn new(texts: &[Parsed<'_>]) -> Self {
        let mut others = HashMap::default();
        let foreign: Vec<_> =
            texts.par_iter().with_min_len(SAMPLE).map(Parsed::text).filter(|text| !text.is_ascii()).collect();
        for point in foreign.into_iter().flat_map(str::chars) {
            if !point.is_ascii() {
                let next = ASCII + others.len();
                others.entry(point).or_insert(next);
            }
        }
        let size = ASCII + others.len();
        let mut alphabet = Self { others, symbols: vec![0; size], bits: vec![0; size * OCCURRENCES] };
        let (mut counts, mut seen) = (vec![0; size * OCCURRENCES], alphabet.scratch());
        for text in texts.iter().step_by(texts.len().div_ceil(SAMPLE).max(1)) {
            alphabet.walk(text.text(), &mut seen, |_, occurrence| counts[occurrence] += 1);
        }
        let totals: Vec<_> = counts.chunks(OCCURRENCES).map(|counts| counts.iter().sum()).collect();
        commonest_first(&totals).zip(0..).for_each(|(index, symbol)| alphabet.symbols[index] = symbol);
        // The commonest occurrences get bits of their own, and each rarer one joins the bit that is
        // set least often so far.
        let mut loads = [0; 32];
        for occurrence in commonest_first(&counts) {
            let bit = (0..32).min_by_key(|&bit| loads[bit]).unwrap_or_default();
            loads[bit] += counts[occurrence] + 1;
            alphabet.bits[occurrence] = 1 << bit;
        }
        alphabet
    }

    /// The number of symbols.
    pub fn size(&self) -> usize {
        self.symbols.len()
    }

    /// What [`encode`](Self::encode) counts in.
    pub fn scratch(&self) -> Vec<u8> {
        vec![0; self.size()]
    }

    /// Calls `visit` with the index of each code point and the number of that occurrence.
    fn walk(&self, text: &str, seen: &mut [u8], mut visit: impl FnMut(usize, usize)) {
        let indices =
            || text.chars().map(|point| if point.is_ascii() { point as usize } else { self.others[&point] });
        for index in indices() {
            visit(index, index * OCCURRENCES + usize::from(seen[index]));
            seen[index] = (seen[index] + 1).min(OCCURRENCES as u8 - 1);
        }
        indices().for_each(|index| seen[index] = 0);
    }

    /// Writes the symbols of `text`, and returns its signature.
    pub fn encode(&self, text: &str, symbols: &mut [u32], scratch: &mut [u8]) -> u32 {
        let (mut at, mut signature) = (0, 0);
        self.walk(text, scratch, |index, occurrence| {
            symbols[at] = self.symbols[index];
            signature |= self.bits[occurrence];
            at += 1;
        });
        signature
    }
}

/// The indices of `counts`, from the highest count to the lowest.
fn commonest_first(counts: &[u64]) -> impl Iterator<Item = usize> + use<> {
    let mut order: Vec<usize> = (0..counts.len()).collect();
    order.sort_by_key(|&index| Reverse(counts[index]));
    order.into_iter()
}
