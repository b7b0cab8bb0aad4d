//! The level, or the raw measure, of one pair of values, by one unit alone.
//!
//! The first text is the pattern, and is taken a block of 32 symbols at a time. What a block tells
//! the next about each symbol of the other text waits in a small array.

use super::{
    bits::{Block, Edits, FIRST_CARRY, MILLION, hopeless, low_bits, lowest, similarity, window},
    book::{EQUALITY, NUMERIC, OSA, Rule, WINKLER},
    sheet::Cell,
};
use cubecl::prelude::*;
use tilewright_core::compare::layout::{LONGEST, UNDECIDED};

const NAN: u32 = f32::NAN.to_bits();
/// The carries into the first block, for eight symbols.
const FIRST_CARRIES: u32 = 0x1111_1111 * FIRST_CARRY;
const ONE: u32 = 1f32.to_bits();

/// Reads a text in order, a word at a time.
#[derive(CubeType)]
struct Reader {
    word: u32,
}

#[cube]
impl Reader {
    fn start() -> Reader {
        Reader { word: 0u32 }
    }

    fn next(&mut self, sheet: &Array<u32>, text: Cell, at: u32) -> u32 {
        let wide = text.is_wide();
        self.word >>= 8;
        if wide | (at & 3 == 0) {
            self.word = sheet[(text.low + select(wide, at, at / 4)) as usize];
        }
        select(wide, self.word, self.word & 255)
    }
}

#[cube]
fn edits(sheet: &Array<u32>, a: Cell, b: Cell, swaps: bool) -> u32 {
    // Four bits for each symbol of the text.
    let mut carries = Array::<u32>::new(comptime!(LONGEST / 8));
    let mut distance = b.length();
    for first in range_stepped(0u32, a.length(), 32u32) {
        let block = Block::of(sheet, a, first);
        let mut column = Edits::start();
        let mut reader = Reader::start();
        for start in range_stepped(0u32, b.length(), 8u32) {
            let mut before = FIRST_CARRIES.runtime();
            let mut after = 0u32;
            if first != 0 {
                before = carries[start as usize / 8];
            }
            for at in start..b.length().min(start + 8) {
                let mask = block.mask(sheet, reader.next(sheet, b, at));
                after |= column.advance(mask, before >> (4 * (at % 8)), swaps) << (4 * (at % 8));
            }
            if first + 32 < a.length() {
                carries[start as usize / 8] = after;
            }
        }
        distance += column.change(block.count);
    }
    distance
}

/// Jaro's first pass. A symbol prefers earlier blocks, so each can be settled before the next.
/// Marks the symbols of `a` that are `taken` and those of `b` that `hit`, and counts the matches.
#[cube]
fn take_matches(sheet: &Array<u32>, a: Cell, b: Cell, taken: &mut Array<u32>, hit: &mut Array<u32>) -> u32 {
    let reach = window(a.length(), b.length());
    let mut matches = 0u32;
    for first in range_stepped(0u32, a.length(), 32u32) {
        let block = Block::of(sheet, a, first);
        let mut free = low_bits(block.count);
        let mut reader = Reader::start();
        for start in range_stepped(0u32, b.length(), 32u32) {
            let mut hits = 0u32;
            if first != 0 {
                hits = hit[start as usize / 32];
            }
            for at in start..b.length().min(start + 32) {
                let (from, to) = (at.max(first + reach) - first - reach, (at + reach + 1).max(first) - first);
                let mask =
                    block.mask(sheet, reader.next(sheet, b, at)) & free & low_bits(to) & !low_bits(from);
                if (mask != 0) & ((hits >> (at % 32)) & 1 == 0) {
                    free ^= lowest(mask);
                    hits |= 1u32 << (at % 32);
                }
            }
            hit[start as usize / 32] = hits;
        }
        taken[first as usize / 32] = !free & low_bits(block.count);
        matches += block.count - u32::count_ones(free);
    }
    matches
}

/// Walks the set bits of an array.
#[derive(CubeType)]
struct Marks {
    next: usize,
    left: u32,
}

#[cube]
impl Marks {
    fn start() -> Marks {
        Marks { next: 0usize, left: 0u32 }
    }

    fn pop(&mut self, marks: &Array<u32>) -> u32 {
        while self.left == 0 {
            self.left = marks[self.next];
            self.next += 1;
        }
        let at = 32 * (self.next as u32 - 1) + u32::trailing_zeros(self.left);
        self.left &= self.left - 1;
        at
    }
}

/// The gap and the value, or the widest gap and 0 if the texts are [`hopeless`].
#[cube]
fn jaro(sheet: &Array<u32>, a: Cell, b: Cell, winkler: bool, floor: u32) -> (u32, f32) {
    let mut taken = Array::<u32>::new(comptime!(LONGEST / 32));
    let mut hit = Array::<u32>::new(comptime!(LONGEST / 32));
    let matches = take_matches(sheet, a, b, &mut taken, &mut hit);
    let mut gap = MILLION.runtime();
    let mut value = 0.0f32;
    if (matches != 0) & !hopeless(matches, a.length(), b.length(), floor) {
        let mut ours = Marks::start();
        let mut theirs = Marks::start();
        let mut misplaced = 0u32;
        let mut prefix = 0u32;
        // Equal first symbols match each other, so the prefix is among the first matches.
        for rank in 0..matches {
            let (i, j) = (ours.pop(&taken), theirs.pop(&hit));
            let same = a.symbol(sheet, i) == b.symbol(sheet, j);
            misplaced += u32::cast_from(!same);
            prefix += u32::cast_from(same & (prefix == rank) & (i == rank) & (j == rank));
        }
        let found =
            similarity(a.length(), b.length(), matches, misplaced, select(winkler, prefix.min(4), 0u32));
        gap = found.0;
        value = found.1;
    }
    (gap, value)
}

/// The level, or if `raw` the bits of the f32 measure. Texts that are too long give [`UNDECIDED`].
#[cube]
pub fn judge(book: &Array<u32>, rule: Rule, sheet: &Array<u32>, a: Cell, b: Cell, raw: bool) -> u32 {
    let (blank, la, lb) = ((a.code == 0) | (b.code == 0), a.length(), b.length());
    let mut high = 0u32;
    let mut low = u32::cast_from(a.code != b.code);
    let mut measured = 0u32;
    let mut undecided = false;
    if rule.measure >= NUMERIC {
        let less =
            (i32::reinterpret(a.high) < i32::reinterpret(b.high)) | ((a.high == b.high) & (a.low < b.low));
        let (top, bottom) = (select(less, b.low, a.low), select(less, a.low, b.low));
        low = top - bottom;
        high = select(less, b.high - a.high, a.high - b.high) - u32::cast_from(top < bottom);
        let gap = f32::cast_from(high) * 4_294_967_296.0f32 + f32::cast_from(low);
        measured = u32::reinterpret(select(rule.measure == NUMERIC, gap / comptime!(MILLION as f32), gap));
        measured = select(blank, NAN, measured);
    } else if (rule.measure == EQUALITY) | (low == 0) | blank {
        let same = select(low == 0, ONE, 0u32);
        let length = u32::reinterpret(f32::cast_from(low * (la + lb)));
        measured = select((rule.measure == EQUALITY) | rule.is_similarity(), same, length);
    } else if la.max(lb) > rule.longest(book) {
        undecided = true;
    } else if rule.is_similarity() {
        let floor = select(raw, 0u32, rule.floor);
        low = MILLION;
        if !hopeless((la + lb - a.unmatched(b)) / 2, la, lb, floor) {
            let found = jaro(sheet, a, b, rule.measure == WINKLER, floor);
            low = found.0;
            measured = u32::reinterpret(found.1);
        }
    } else {
        low = a.least_edits(b);
        if raw | (low <= rule.widest) {
            low = edits(sheet, a, b, rule.measure == OSA);
        }
        measured = u32::reinterpret(f32::cast_from(low));
    }
    if !raw {
        measured = select(blank, 0u32, select(undecided, UNDECIDED, rule.level(book, high, low, a.band())));
    }
    measured
}
