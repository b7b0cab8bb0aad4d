//! Every level of every pair of a tile.
//!
//! A unit takes one right record against the cube's left records, a field at a time. It counts
//! the pairs that differ in every field itself. The keys of the others go to a small histogram in
//! shared memory, and only what finds no room there goes straight to the tile's.

use super::{
    args::TileArgs,
    bits::low_bits,
    book::Rule,
    cross::{Lefts, Levels},
    findings::{add_to_slot, hash, is_undecided, is_wanted, list, tally},
    group::Group,
    sheet::Cell,
};
use cubecl::prelude::*;
use tilewright_core::compare::layout::{CACHE_WORDS, CELL_WORDS, LEVELS_PER_WORD, SWEEP_LEFTS};

/// Eight levels of 1.
const ONES: u32 = 0x1111_1111;

/// Slots in the cube's histogram.
fn cache_slots(words: usize) -> usize {
    1 << (CACHE_WORDS / (words + 1)).ilog2()
}

#[cube]
fn count(
    cache: &SharedMemory<Atomic<u32>>,
    findings: &mut Array<Atomic<u32>>,
    key: &Array<u32>,
    pairs: u32,
    args: TileArgs,
    #[comptime] words: usize,
) {
    if (pairs != 0) & (args.slots != 0) & !is_undecided(key, words) {
        let slot = hash(key, words) % comptime!(cache_slots(words));
        if !add_to_slot(&cache.to_slice(), slot * comptime!(words + 1), key, pairs, words) {
            tally(findings, key, pairs, args, words);
        }
    }
}

/// The levels of the `lefts` cells from `first` on against `code`, from a field's table.
#[cube]
fn look_up(
    book: &Array<u32>,
    rule: Rule,
    sheet: &Array<u32>,
    first: usize,
    lefts: usize,
    code: u32,
) -> Levels {
    let (table, stride) = rule.table(book);
    let mut levels = Levels::new(0u32);
    #[unroll]
    for left in 0..SWEEP_LEFTS {
        let row = table + sheet[(first + (lefts - 1).min(left)) * CELL_WORDS] as usize * stride;
        let level = (book[row + code as usize / LEVELS_PER_WORD] >> (4 * (code % 8))) & 15;
        levels[comptime!(left / LEVELS_PER_WORD)] |= level << comptime!(4 * (left % LEVELS_PER_WORD) as u32);
    }
    levels
}

/// A bit for each level of the eight in `word` that is not 1.
#[cube]
fn not_one(word: u32) -> u32 {
    let halves = (word ^ ONES) | ((word ^ ONES) >> 2);
    let bits = (halves | (halves >> 1)) & ONES;
    let pairs = (bits | (bits >> 3)) & 0x0303_0303;
    (pairs * 0x0104_1040) >> 24
}

#[cube]
pub fn sweep(
    book: &Array<u32>,
    sheet: &Array<u32>,
    findings: &mut Array<Atomic<u32>>,
    args: TileArgs,
    #[comptime] words: usize,
) {
    let mut lefts = Lefts::vacant();
    let cache = SharedMemory::<Atomic<u32>>::new(CACHE_WORDS);
    let group = Group::of_cube(book, args);
    if group.start < group.end {
        for at in range_stepped(UNIT_POS as usize, CACHE_WORDS, CUBE_DIM as usize) {
            cache[at].store(0);
        }
        sync_cube();
        let (mut key, mut different) = (Array::<u32>::new(words), Array::<u32>::new(words));
        #[unroll]
        for word in 0..words {
            let first = comptime!(word * LEVELS_PER_WORD);
            different[word] = ONES & low_bits(4 * (args.fields.max(first) - first) as u32);
        }
        let all_wanted = is_wanted(book, &different, args, words);
        let mut differing = 0u32;
        let mut levels = Array::<u32>::new(comptime!(2 * LEVELS_PER_WORD * words));
        for start in range_stepped(group.start, group.end, CUBE_DIM as usize) {
            let right = (start + UNIT_POS as usize).min(group.end - 1);
            let partners = select(right == start + UNIT_POS as usize, group.partners(book, right), 0u32);
            let mut waiting = select(all_wanted, partners, 0u32);
            for field in 0..args.fields {
                let (rule, first) = (Rule::of(book, field), field * args.records + group.left);
                let cell = Cell::at(sheet, field * args.records + right);
                let found = if rule.table(book).0 != 0 {
                    look_up(book, rule, sheet, first, group.lefts, cell.code)
                } else {
                    // A lone field's left values are still there from the last turn.
                    if (args.fields > 1) | (start == group.start) {
                        lefts.fill(rule, sheet, first, group.lefts);
                    }
                    let code = select(partners == 0, 0u32, cell.code);
                    lefts.levels(
                        book,
                        rule,
                        sheet,
                        Cell { code, about: cell.about, low: cell.low, high: cell.high },
                    )
                };
                levels[2 * field] = found[0];
                levels[2 * field + 1] = found[1];
                waiting |= (not_one(found[0]) | (not_one(found[1]) << 8)) & partners;
            }
            differing += u32::count_ones(partners & !waiting);
            while waiting != 0 {
                let left = u32::trailing_zeros(waiting);
                waiting &= waiting - 1;
                #[unroll]
                for word in 0..words {
                    let first = comptime!(word * LEVELS_PER_WORD);
                    key[word] = 0;
                    for field in first..args.fields.min(first + LEVELS_PER_WORD) {
                        let level = (levels[2 * field + left as usize / 8] >> (4 * (left % 8))) & 15;
                        key[word] |= level << (4 * (field - first) as u32);
                    }
                }
                count(&cache, findings, &key, 1u32, args, words);
                if is_wanted(book, &key, args, words) {
                    list(findings, group.left + left as usize, right, &key, args, words);
                }
            }
        }
        count(&cache, findings, &different, differing, args, words);
        sync_cube();
        for slot in range_stepped(UNIT_POS as usize, comptime!(cache_slots(words)), CUBE_DIM as usize) {
            let pairs = cache[slot * comptime!(words + 1) + words].load();
            if pairs != 0 {
                #[unroll]
                for word in 0..words {
                    key[word] = !cache[slot * comptime!(words + 1) + word].load();
                }
                tally(findings, &key, pairs, args, words);
            }
        }
    }
}
