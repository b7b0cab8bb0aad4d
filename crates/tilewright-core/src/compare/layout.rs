//! Sizes that the planner and the kernels agree on.
//!
//! A *sheet* holds records on a GPU: a cell for each field of each, then their texts. The *book*
//! holds a rule for each field, then the level tables. A *key* is a pair's levels, four bits each.

use super::Measure;

/// Words in a cell.
pub const CELL_WORDS: usize = 4;
/// Words in a rule.
pub const RULE_WORDS: usize = 64;
/// Levels in one word of a key or a table.
pub const LEVELS_PER_WORD: usize = 8;
/// A text whose symbols are all below this takes a byte for each; a *wide* one takes a word.
pub const NO_SYMBOL: u32 = 127;
/// The longest text whose symbols are the bits of one word.
pub const SHORT: usize = 32;
/// The longest text that any GPU compares. The host finishes the pairs that need more.
pub const LONGEST: usize = 256;
/// The level that a GPU gives such a pair.
pub const UNDECIDED: u32 = 15;

/// Words of shared memory for the masks of one left text: one for each narrow symbol, and some to
/// spare, so that units at different left texts seldom want the same bank.
pub const MASK_WORDS: usize = NO_SYMBOL as usize + 12;
/// The most left records that a sweeping cube takes.
pub const SWEEP_LEFTS: usize = 16;
/// Left records that a screening cube takes.
pub const SCREEN_LEFTS: usize = 32;
/// The most right records that each unit of either takes, one after another.
pub const TURNS: usize = 4;
/// Words of shared memory in which a sweeping cube counts its patterns.
pub const CACHE_WORDS: usize = 1024;
/// Counters at the start of the findings.
pub const HEADER_WORDS: usize = 4;

/// Words that a text of `len` symbols takes in a sheet.
pub fn text_words(len: usize, wide: bool) -> usize {
    match len {
        0..=LONGEST if wide => len,
        0..=LONGEST => len.div_ceil(4),
        _ => 0,
    }
}

/// Words in one row of the level table of `distinct` values.
pub fn table_stride(distinct: usize) -> usize {
    distinct.next_multiple_of(SWEEP_LEFTS) / LEVELS_PER_WORD
}

/// Rough operations to compare two texts of `len` symbols, if they are `swept` and if not.
pub fn operations(measure: Measure, len: usize, swept: bool) -> u64 {
    let len = if measure.is_fuzzy() { len.min(LONGEST) } else { 0 };
    (40 + len * if swept && len <= SHORT { 20 } else { 70 * len.div_ceil(SHORT) }) as u64
}
