//! The bit-parallel recurrences. Bit `i` of a word stands for symbol `i` of a block of the pattern,
//! and a symbol's *mask* has the bits at which the block holds that symbol.
//!
//! Edit distances follow Myers (1999), with Hyyrö's (2003) form and his term for swaps.

use super::sheet::Cell;
use cubecl::prelude::*;
use tilewright_core::compare::{self, layout::NO_SYMBOL};

pub const MILLION: u32 = compare::MILLION as u32;

/// The lowest `count` bits, or all.
#[cube]
pub fn low_bits(count: u32) -> u32 {
    select(count >= 32, 0xFFFF_FFFFu32, (1u32 << (count & 31)) - 1)
}

#[cube]
pub fn lowest(word: u32) -> u32 {
    word & (0u32 - word)
}

/// Up to 32 symbols of a pattern. Narrow ones are held in registers and compared four at a time.
#[derive(CubeType)]
pub struct Block {
    words: Array<u32>,
    at: usize,
    wide: bool,
    pub count: u32,
}

#[cube]
impl Block {
    /// The symbols of `pattern` from `first` on, a multiple of 32.
    pub fn of(sheet: &Array<u32>, pattern: Cell, first: u32) -> Block {
        let (wide, count) = (pattern.is_wide(), (pattern.length() - first).min(32));
        let at = (pattern.low + select(wide, first, first / 4)) as usize;
        let mut words = Array::<u32>::new(8usize);
        #[unroll]
        for word in 0..8usize {
            words[word] = 0;
            if comptime!(4 * word as u32) < count {
                words[word] = sheet[at + word];
            }
        }
        Block { words, at, wide, count }
    }

    /// Symbol number `at` of a narrow block.
    pub fn symbol(&self, #[comptime] at: usize) -> u32 {
        (self.words[comptime!(at / 4)] >> comptime!(8 * (at as u32 % 4))) & 255
    }

    /// The mask of `symbol` in a narrow block. Bits past the end may be set.
    pub fn narrow_mask(&self, symbol: u32) -> u32 {
        let four = symbol.min(NO_SYMBOL) * 0x0101_0101;
        let mut mask = 0u32;
        #[unroll]
        for eight in 0..4usize {
            if comptime!(eight == 0) || comptime!(8 * eight as u32) < self.count {
                // Bit 7 of a byte survives only if the byte is 0; the product gathers those bits.
                let low = (0x8080_8080u32 - (self.words[2 * eight] ^ four)) & 0x8080_8080u32;
                let high = (0x8080_8080u32 - (self.words[2 * eight + 1] ^ four)) & 0x8080_8080u32;
                mask |= ((((low >> 4) | high) * 0x0020_4081) >> 24) << comptime!(8 * eight as u32);
            }
        }
        mask
    }

    /// The same in any block.
    pub fn mask(&self, sheet: &Array<u32>, symbol: u32) -> u32 {
        let mut mask = 0u32;
        if self.wide {
            for at in 0..self.count {
                mask |= u32::cast_from(sheet[self.at + at as usize] == symbol) << at;
            }
        } else {
            mask = self.narrow_mask(symbol);
        }
        mask
    }
}

/// What a block hands to the next, a bit each: whether the distance rose or fell along the text,
/// and whether a swap may start. This is what the first block gets.
pub const FIRST_CARRY: u32 = 1;

/// A column of the edit matrix, as the rows at which the distance rises and falls.
#[derive(CubeType)]
pub struct Edits {
    rises: u32,
    falls: u32,
    /// The rows that equalled their diagonal neighbour, and the mask of the last symbol.
    level: u32,
    matched: u32,
}

#[cube]
impl Edits {
    pub fn start() -> Edits {
        Edits { rises: 0xFFFF_FFFFu32, falls: 0u32, level: 0u32, matched: 0u32 }
    }

    /// Takes the next symbol of the text, and returns the carry.
    pub fn advance(&mut self, mask: u32, carry: u32, swaps: bool) -> u32 {
        let (fell, starts) = ((carry >> 1) & 1, !self.level & mask);
        let swap = select(swaps, ((starts << 1) | ((carry >> 2) & 1)) & self.matched, 0u32);
        let x = mask | fell;
        let level = (((x & self.rises) + self.rises) ^ self.rises) | x | self.falls | swap;
        let (up, down) = (self.falls | !(level | self.rises), level & self.rises);
        let above = 2 * up + (carry & 1);
        self.rises = (2 * down + fell) | !(level | above);
        self.falls = above & level;
        self.level = level;
        self.matched = mask;
        (up >> 31) | ((down >> 31) << 1) | ((starts >> 31) << 2)
    }

    /// How far the distance changes over `count` rows, wrapping.
    pub fn change(&self, count: u32) -> u32 {
        let rows = low_bits(count);
        u32::count_ones(self.rises & rows) - u32::count_ones(self.falls & rows)
    }
}

/// How far apart two symbols may be and still match, for Jaro.
#[cube]
pub fn window(a: u32, b: u32) -> u32 {
    (a.max(b) / 2).max(1) - 1
}

/// Whether `matches` are too few for a rule with this floor.
#[cube]
pub fn hopeless(matches: u32, a: u32, b: u32, floor: u32) -> bool {
    1024 * matches * (a + b) < floor * a * b
}

/// The similarity of texts of up to 256 symbols, of which at least one matches: its gap, and its value.
#[cube]
pub fn similarity(a: u32, b: u32, matches: u32, misplaced: u32, prefix: u32) -> (u32, f32) {
    let over = matches * matches * (a + b) + (matches - misplaced / 2) * a * b;
    let under = 3 * matches * a * b;
    let boost = select(10 * over > 7 * under, prefix * (under - over), 0u32);
    let (over, under) = (10 * over + boost, 10 * under);
    // The guess is within 1 of the quotient, so the remainder is exact although its terms wrap.
    let value = f32::cast_from(over) / f32::cast_from(under);
    let guess = u32::cast_from(value * comptime!(MILLION as f32));
    let remainder = i32::reinterpret(over * MILLION - guess * under);
    let parts = guess + u32::cast_from(remainder >= under as i32) - u32::cast_from(remainder < 0);
    (MILLION - parts, select(over == under, 1.0f32, value))
}
