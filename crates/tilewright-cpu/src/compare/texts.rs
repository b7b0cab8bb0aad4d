//! Edit distances and similarities of two texts of any length.

use super::bits::{Carry, Edits, FIRST_CARRY, Word, count_misplaced, take_matches, window};
use tilewright_core::compare::MILLION;

/// A small number that stands for a code point.
pub trait Symbol: Copy + Eq + Into<u32> {}

impl Symbol for u8 {}
impl Symbol for u32 {}

/// A similarity as an exact fraction.
#[derive(Clone, Copy)]
pub struct Similarity(u64, u64);

impl Similarity {
    pub const NONE: Self = Self(0, 1);

    /// Of texts with `matches` Jaro matches, of which `misplaced` are out of order.
    pub fn new<S: Symbol>(a: &[S], b: &[S], matches: u32, misplaced: u32, winkler: bool) -> Self {
        if matches == 0 {
            return Self::NONE;
        }
        let (m, la, lb) = (u64::from(matches), a.len() as u64, b.len() as u64);
        let (over, under) = (m * m * (la + lb) + (m - u64::from(misplaced / 2)) * la * lb, 3 * m * la * lb);
        let boosted = winkler && 10 * over > 7 * under;
        let prefix = if boosted { a.iter().zip(b).take(4).take_while(|(a, b)| a == b).count() } else { 0 };
        Self(10 * over + prefix as u64 * (under - over), 10 * under)
    }

    /// The millionths that it falls short of 1, rounded up.
    pub fn gap(self) -> u64 {
        let wide = || (u128::from(self.0) * u128::from(MILLION) / u128::from(self.1)) as u64;
        MILLION - self.0.checked_mul(MILLION).map_or_else(wide, |parts| parts / self.1)
    }

    pub fn value(self) -> f32 {
        (self.0 as f64 / self.1 as f64) as f32
    }
}

/// Whether `matches` are too few for a field with this [`jaro_floor`](tilewright_core::compare::Field::jaro_floor).
#[inline(always)]
pub fn hopeless(matches: usize, a: usize, b: usize, floor: u32) -> bool {
    1024 * matches as u64 * ((a + b) as u64) < u64::from(floor) * a as u64 * b as u64
}

/// Scratch for comparing texts. The first text is the pattern, and is taken a word at a time.
pub struct Texts {
    /// Each symbol's mask; all 0 between calls.
    pub masks: Vec<[u64; 1]>,
    pub carries: Vec<Carry>,
    hits: Vec<[u64; 1]>,
    /// Each symbol's first free place in a long pattern, and each place's next. The first are all `u32::MAX`
    /// between calls.
    pub firsts: Vec<u32>,
    pub nexts: Vec<u32>,
    /// The places of the pattern that are matched, and the symbols of the text that are.
    pub taken: Vec<bool>,
    pub theirs: Vec<u32>,
}

/// Runs `work` with the masks of `pattern` in place.
#[inline(always)]
pub fn with_masks<S: Symbol, T>(
    masks: &mut [[u64; 1]],
    pattern: &[S],
    mut work: impl FnMut(&[[u64; 1]]) -> T,
) -> T {
    pattern.iter().enumerate().for_each(|(at, &symbol)| masks[symbol.into() as usize][0] |= 1 << at);
    let result = work(masks);
    pattern.iter().for_each(|&symbol| masks[symbol.into() as usize] = [0]);
    result
}

impl Texts {
    /// For symbols below `alphabet`.
    pub fn new(alphabet: usize) -> Self {
        let (masks, carries, firsts, nexts, taken, theirs) = Default::default();
        let mut texts = Self { masks, carries, hits: vec![[0]; 64], firsts, nexts, taken, theirs };
        texts.widen(alphabet);
        texts
    }

    /// Makes room for symbols below `alphabet`.
    pub fn widen(&mut self, alphabet: usize) {
        let alphabet = alphabet.max(self.masks.len());
        self.masks.resize(alphabet, [0]);
        self.firsts.resize(alphabet, u32::MAX);
    }

    /// The edit distance if that is at most `most`, and otherwise anything greater.
    #[inline(always)]
    pub fn edits<S: Symbol>(&mut self, a: &[S], b: &[S], swaps: bool, most: u64) -> u64 {
        if a.len() > 64 {
            return self.long_edits(a, b, swaps, usize::try_from(most).unwrap_or(usize::MAX)) as u64;
        }
        let mut column = Edits::new();
        with_masks(
            &mut self.masks,
            a,
            #[inline(always)]
            |masks| {
                b.iter().for_each(|&symbol| {
                    _ = column.advance(&masks[symbol.into() as usize], FIRST_CARRY, swaps)
                })
            },
        );
        (b.len() as i32 + column.change(0, u64::low(a.len()))) as u64
    }

    /// The similarity, or none at all if it is [`hopeless`].
    #[inline(always)]
    pub fn similarity<S: Symbol>(&mut self, a: &[S], b: &[S], winkler: bool, floor: u32) -> Similarity {
        if a.len().max(b.len()) > 64 {
            return self.long_similarity(a, b, winkler);
        }
        with_masks(
            &mut self.masks,
            a,
            #[inline(always)]
            |masks| {
                let text = || b.iter().map(|&symbol| &masks[symbol.into() as usize]);
                let reach = window(a.len(), b.len());
                let taken = take_matches(text(), &[reach as u64], [u64::low(reach + 1)], &mut self.hits);
                let matches = taken[0].count_ones();
                if hopeless(matches as usize, a.len(), b.len(), floor) {
                    return Similarity::NONE;
                }
                Similarity::new(a, b, matches, count_misplaced(text(), &self.hits, taken)[0] as u32, winkler)
            },
        )
    }
}
