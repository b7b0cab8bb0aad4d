//! Where the units of a tile put what they find: a histogram of keys, and a list of pairs.
//!
//! A histogram is a hash table. A slot holds the complement of each word of a key, which is never
//! 0, and then a count. The words are claimed in order, each by one atomic exchange: whoever
//! claims a word goes on to the next, so every slot ends up holding one whole key.

use super::{args::TileArgs, book::weight};
use cubecl::prelude::*;
use tilewright_core::compare::layout::{HEADER_WORDS, LEVELS_PER_WORD};

// The counters. They go on counting when there is no more room.
pub const LISTED: usize = 0;
pub const CANDIDATES: usize = 1;
/// Keys that found no slot in the histogram.
pub const HOMELESS: usize = 2;

/// Slots that a key tries in a tile's histogram.
const PROBES: usize = 32;

#[cube]
pub fn hash(key: &Array<u32>, #[comptime] words: usize) -> usize {
    let mut hash = 0u32;
    #[unroll]
    for word in 0..words {
        hash = (hash ^ key[word]) * 0x9E37_79B1u32;
        hash = (hash ^ (hash >> 15)) * 0x85EB_CA77u32;
    }
    (hash ^ (hash >> 16)) as usize
}

/// Adds `count` to the slot at `at`, unless another key has it.
#[cube]
pub fn add_to_slot(
    table: &Slice<Atomic<u32>>,
    at: usize,
    key: &Array<u32>,
    count: u32,
    #[comptime] words: usize,
) -> bool {
    let mut ours = true;
    #[unroll]
    for word in 0..words {
        if ours {
            // An exchange may fail for no reason, so a 0 is no proof of success.
            let mut holder = 0u32;
            while holder == 0 {
                holder = table[at + word].compare_exchange_weak(0u32, !key[word]);
            }
            ours = holder == !key[word];
        }
    }
    if ours {
        table[at + words].fetch_add(count);
    }
    ours
}

/// Adds `count` pairs with `key` to the tile's histogram.
#[cube]
pub fn tally(
    findings: &mut Array<Atomic<u32>>,
    key: &Array<u32>,
    count: u32,
    args: TileArgs,
    #[comptime] words: usize,
) {
    let (table, home) = (findings.to_slice(), hash(key, words));
    let mut probe = 0usize;
    let mut added = false;
    while !added & (probe < PROBES) {
        let slot = (home + probe * (probe + 1) / 2) & (args.slots - 1);
        added = add_to_slot(&table, HEADER_WORDS + slot * comptime!(words + 1), key, count, words);
        probe += 1;
    }
    if !added {
        findings[HOMELESS].fetch_add(1);
    }
}

/// Whether a level of `key` is left to the host.
#[cube]
pub fn is_undecided(key: &Array<u32>, #[comptime] words: usize) -> bool {
    let mut full = 0u32;
    #[unroll]
    for word in 0..words {
        let halves = key[word] & (key[word] >> 2);
        full |= halves & (halves >> 1);
    }
    full & 0x1111_1111 != 0
}

/// Whether a pair with `key` goes on the list.
#[cube]
pub fn is_wanted(book: &Array<u32>, key: &Array<u32>, args: TileArgs, #[comptime] words: usize) -> bool {
    let threshold = i32::reinterpret(args.threshold as u32);
    let mut sum = 0i32;
    #[unroll]
    for word in 0..words {
        let (first, levels) = (comptime!(word * LEVELS_PER_WORD), key[word]);
        for field in first..select(threshold == i32::MAX, 0usize, args.fields.min(first + LEVELS_PER_WORD)) {
            sum += weight(book, field, (levels >> (4 * (field - first) as u32)) & 15);
        }
    }
    (sum >= threshold) | is_undecided(key, words)
}

#[cube]
pub fn list(
    findings: &mut Array<Atomic<u32>>,
    left: usize,
    right: usize,
    key: &Array<u32>,
    args: TileArgs,
    #[comptime] words: usize,
) {
    let place = findings[LISTED].fetch_add(1) as usize;
    if place < args.listed {
        let at = args.list_at + place * comptime!(words + 2);
        findings[at].store(left as u32);
        findings[at + 1].store(right as u32);
        #[unroll]
        for word in 0..words {
            findings[at + 2 + word].store(key[word]);
        }
    }
}
