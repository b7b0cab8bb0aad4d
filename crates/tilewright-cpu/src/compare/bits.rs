//! The bit-parallel recurrences, on `L` patterns side by side. Bit `i` of a word stands for symbol
//! `i` of a pattern, and a symbol's *mask* has the bits at which the pattern holds that symbol.
//!
//! Edit distances follow Myers (1999), with Hyyrö's (2003) form and his term for swaps.

use num_traits::{PrimInt, WrappingAdd, WrappingNeg};

/// An unsigned word of one lane.
pub trait Word: PrimInt + WrappingAdd + WrappingNeg + From<bool> + From<u16> {
    const BITS: usize = 8 * size_of::<Self>();

    /// The lowest `count` bits, or all.
    #[inline(always)]
    fn low(count: usize) -> Self {
        if count >= Self::BITS { !Self::zero() } else { !(!Self::zero() << count) }
    }

    #[inline(always)]
    fn bit(set: bool) -> Self {
        set.into()
    }

    /// Its lowest set bit.
    #[inline(always)]
    fn lowest(self) -> Self {
        self & self.wrapping_neg()
    }
}

impl Word for u16 {}
impl Word for u32 {}
impl Word for u64 {}

/// What one word of a pattern hands to the next: whether the distance rose or fell along the
/// text, and whether a swap may start.
pub type Carry = [bool; 3];

/// What the first word gets.
pub const FIRST_CARRY: Carry = [true, false, false];

/// A column of the edit matrix, as the rows at which the distance rises and falls.
pub struct Edits<W, const L: usize> {
    rises: [W; L],
    falls: [W; L],
    /// The rows that equalled their diagonal neighbour, and the mask of the last symbol.
    level: [W; L],
    matched: [W; L],
}

impl<W: Word, const L: usize> Edits<W, L> {
    #[inline(always)]
    pub fn new() -> Self {
        let none = [W::zero(); L];
        Self { rises: [!W::zero(); L], falls: none, level: none, matched: none }
    }

    /// Takes the next symbol of the text. Returns the carry of the last lane.
    #[inline(always)]
    pub fn advance(&mut self, masks: &[W; L], carry: Carry, swaps: bool) -> Carry {
        let mut carries = carry.map(|carry| [W::bit(carry); L]);
        self.advance_with(masks, &mut carries, swaps);
        carries.map(|lanes| lanes[L - 1] != W::zero())
    }

    /// The same with a carry for each lane, which it replaces by that for the next word.
    #[inline(always)]
    pub fn advance_with(&mut self, masks: &[W; L], [rose, fell, swapped]: &mut [[W; L]; 3], swaps: bool) {
        let top = |word: W| word >> (W::BITS - 1);
        for (lane, &mask) in masks.iter().enumerate() {
            let (rises, falls, x) = (self.rises[lane], self.falls[lane], mask | fell[lane]);
            let starts = !self.level[lane] & mask;
            let swap = if swaps { (starts << 1 | swapped[lane]) & self.matched[lane] } else { W::zero() };
            let level = ((x & rises).wrapping_add(&rises) ^ rises) | x | falls | swap;
            let (up, down) = (falls | !(level | rises), level & rises);
            let carry = (top(up), top(down), top(starts));
            let (up, down) = (up << 1 | rose[lane], down << 1 | fell[lane]);
            (rose[lane], fell[lane], swapped[lane]) = carry;
            (self.rises[lane], self.falls[lane]) = (down | !(level | up), up & level);
            (self.level[lane], self.matched[lane]) = (level, mask);
        }
    }

    /// How far the distance changes over the `rows` of a lane.
    #[inline(always)]
    pub fn change(&self, lane: usize, rows: W) -> i32 {
        (self.rises[lane] & rows).count_ones() as i32 - (self.falls[lane] & rows).count_ones() as i32
    }
}

/// How far apart two symbols may be and still match, for Jaro.
#[inline(always)]
pub fn window(a: usize, b: usize) -> usize {
    (a.max(b) / 2).saturating_sub(1)
}

/// Jaro's first pass: each symbol of the text takes the first free equal one within its window.
/// Returns the symbols taken, and fills `hits` with ones for each symbol that took one.
#[inline(always)]
pub fn take_matches<'a, W: Word + 'a, const L: usize>(
    text: impl Iterator<Item = &'a [W; L]>,
    reach: &[W; L],
    mut windows: [W; L],
    hits: &mut [[W; L]],
) -> [W; L] {
    let mut taken = [W::zero(); L];
    for ((masks, hits), at) in text.zip(hits).zip(0u16..) {
        for lane in 0..L {
            let free = masks[lane] & windows[lane] & !taken[lane];
            taken[lane] = taken[lane] | free.lowest();
            hits[lane] = W::bit(free != W::zero()).wrapping_neg();
            windows[lane] = windows[lane] << 1 | W::bit(reach[lane] > at.into());
        }
    }
    taken
}

/// Jaro's second pass: the matches that differ when both sides are read in order.
#[inline(always)]
pub fn count_misplaced<'a, W: Word + 'a, const L: usize>(
    text: impl Iterator<Item = &'a [W; L]>,
    hits: &[[W; L]],
    mut taken: [W; L],
) -> [W; L] {
    let mut misplaced = [W::zero(); L];
    for (masks, hits) in text.zip(hits) {
        for lane in 0..L {
            let next = taken[lane].lowest() & hits[lane];
            misplaced[lane] = misplaced[lane].wrapping_add(&W::bit(next & !masks[lane] != W::zero()));
            taken[lane] = taken[lane] ^ next;
        }
    }
    misplaced
}
