//! Every level of every pair of a tile.
//!
//! A unit takes one right record against the cube's left records, a field at a time, and builds a
//! key for each. It counts runs of one key itself, then in a small histogram in shared memory, and
//! only what finds no room there goes straight to the tile's.

use super::{
    args::TileArgs,
    book::Rule,
    cross::{Levels, Masks},
    findings::{add_to_slot, hash, is_undecided, is_wanted, list, tally},
    group::Group,
    sheet::Cell,
};
use cubecl::prelude::*;
use tilewright_core::compare::layout::{CACHE_WORDS, CELL_WORDS, LEVELS_PER_WORD, SWEEP_LEFTS};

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

#[cube]
pub fn sweep(
    book: &Array<u32>,
    sheet: &Array<u32>,
    findings: &mut Array<Atomic<u32>>,
    args: TileArgs,
    #[comptime] words: usize,
) {
    let mut masks = Masks::vacant();
    let cache = SharedMemory::<Atomic<u32>>::new(CACHE_WORDS);
    let group = Group::of_cube(book, args);
    if group.start < group.end {
        for at in range_stepped(UNIT_POS as usize, CACHE_WORDS, CUBE_DIM as usize) {
            cache[at].store(0);
        }
        sync_cube();
        // It starts as a key that is undecided, and so wanted.
        let mut last = Array::<u32>::new(words);
        #[unroll]
        for word in 0..words {
            last[word] = 0xFFFF_FFFFu32;
        }
        let mut run = 0u32;
        let mut wanted = true;
        let mut keys = Array::<u32>::new(comptime!(SWEEP_LEFTS * words));
        for start in range_stepped(group.start, group.end, CUBE_DIM as usize) {
            let right = (start + UNIT_POS as usize).min(group.end - 1);
            let partners = select(right == start + UNIT_POS as usize, group.partners(book, right), 0u32);
            #[unroll]
            for at in 0..comptime!(SWEEP_LEFTS * words) {
                keys[at] = 0;
            }
            for field in 0..args.fields {
                let (rule, first) = (Rule::of(book, field), field * args.records + group.left);
                let cell = Cell::at(sheet, field * args.records + right);
                let levels = if rule.table(book).0 != 0 {
                    look_up(book, rule, sheet, first, group.lefts, cell.code)
                } else {
                    let code = select(partners == 0, 0u32, cell.code);
                    let cell = Cell { code, about: cell.about, low: cell.low, high: cell.high };
                    masks.levels(book, rule, sheet, first, group.lefts, cell)
                };
                let word = if comptime!(words == 1) { 0usize.runtime() } else { field / LEVELS_PER_WORD };
                #[unroll]
                for left in 0..SWEEP_LEFTS {
                    let level = (levels[comptime!(left / LEVELS_PER_WORD)]
                        >> comptime!(4 * (left % LEVELS_PER_WORD) as u32))
                        & 15;
                    keys[word * SWEEP_LEFTS + left] |= level << (4 * (field % LEVELS_PER_WORD) as u32);
                }
            }
            for left in 0..group.lefts {
                if (partners >> left as u32) & 1 != 0 {
                    let mut changed = 0u32;
                    #[unroll]
                    for word in 0..words {
                        changed |= keys[word * SWEEP_LEFTS + left] ^ last[word];
                    }
                    if changed != 0 {
                        count(&cache, findings, &last, run, args, words);
                        #[unroll]
                        for word in 0..words {
                            last[word] = keys[word * SWEEP_LEFTS + left];
                        }
                        run = 0;
                        wanted = is_wanted(book, &last, args, words);
                    }
                    run += 1;
                    if wanted {
                        list(findings, group.left + left, right, &last, args, words);
                    }
                }
            }
        }
        count(&cache, findings, &last, run, args, words);
        sync_cube();
        for slot in range_stepped(UNIT_POS as usize, comptime!(cache_slots(words)), CUBE_DIM as usize) {
            let pairs = cache[slot * comptime!(words + 1) + words].load();
            if pairs != 0 {
                #[unroll]
                for word in 0..words {
                    last[word] = !cache[slot * comptime!(words + 1) + word].load();
                }
                tally(findings, &last, pairs, args, words);
            }
        }
    }
}
