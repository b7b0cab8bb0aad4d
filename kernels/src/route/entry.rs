//! A scored candidate as two words that compare like the ranking.
//!
//! The *key* orders scores: larger is better, and both zeros are equal. The *tag* is twice the
//! index plus the score's sign; the smaller tag wins a tie. Together they give the score back.
//! Everything works on bits, since WGSL compilers assume that there is no NaN.

#![allow(missing_docs, reason = "#[cube] derives an undocumented module for each function")]

use cubecl::prelude::*;
use tilewright_core::route::Rank;

/// A key and a tag.
pub type Entry = Vector<u32, Const<2>>;

const SIGN: u32 = 1 << 31;
const MAGNITUDE: u32 = SIGN - 1;
const INFINITY: u32 = f32::INFINITY.to_bits();
/// The key of a score that is not finite. It ranks first, which marks the row invalid.
pub const INVALID: u32 = u32::MAX;
/// The tag of an empty entry, whose key is 0.
pub const NO_TAG: u32 = u32::MAX;

/// The ranking as [`key_of()`] takes it: bit 0 drops the score's sign, and bit 1 reverses it.
pub fn order(rank: Rank) -> usize {
    usize::from(rank == Rank::Abs) | usize::from(rank == Rank::L2) << 1
}

#[cube]
pub fn entry(key: u32, tag: u32) -> Entry {
    let mut entry = Entry::new(key);
    entry[1] = tag;
    entry
}

#[cube]
pub fn empty() -> Entry {
    entry(0u32, NO_TAG)
}

/// The key of the score with these bits.
#[cube]
pub fn key_of(bits: u32, order: usize) -> u32 {
    let order = order as u32;
    let magnitude = bits & MAGNITUDE;
    let worse = ((bits & !(order << 31)) ^ (order << 30)) >= SIGN;
    select(magnitude < INFINITY, select(worse, SIGN - magnitude, SIGN + magnitude), INVALID)
}

/// The entry of candidate `index`, whose score has these bits.
#[cube]
pub fn entry_of(bits: u32, index: usize, order: usize) -> Entry {
    entry(key_of(bits, order), ((index as u32) << 1) | select(bits > SIGN, 1u32, 0u32))
}

/// The bits of the absolute score behind a key.
#[cube]
pub fn magnitude_of(key: u32) -> u32 {
    select(key >= SIGN, key - SIGN, SIGN - key)
}

/// Whether `a` ranks before `b`.
#[cube]
pub fn beats(a: Entry, b: Entry) -> bool {
    (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
}

#[cube]
pub fn read_entry(lists: &Array<u32>, at: usize) -> Entry {
    entry(lists[2 * at], lists[2 * at + 1])
}

#[cube]
pub fn write_entry(lists: &mut Array<u32>, at: usize, entry: Entry) {
    lists[2 * at] = entry[0];
    lists[2 * at + 1] = entry[1];
}

/// Writes the index and the bits of the score behind an entry.
#[cube]
pub fn write_answer(indices: &mut Array<u32>, scores: &mut Array<u32>, at: usize, entry: Entry) {
    indices[at] = entry[1] >> 1;
    scores[at] = magnitude_of(entry[0]) | (entry[1] << 31);
}
