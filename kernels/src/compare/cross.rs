//! A cube's group of left values against one right value for each unit.
//!
//! The left texts are the patterns. Their masks lie in shared memory, one for each narrow symbol,
//! and each unit keeps its own text in registers. Other values are left to [`judge`].

use super::{
    args::TableArgs,
    bits::{Block, Edits, FIRST_CARRY, MILLION, hopeless, low_bits, lowest, similarity, window},
    book::{LEVENSHTEIN, OSA, Rule, WINKLER},
    judge::judge,
    sheet::Cell,
};
use cubecl::prelude::*;
use tilewright_core::compare::layout::{LEVELS_PER_WORD, NO_SYMBOL, SHORT, SWEEP_LEFTS};

/// A level for each left value of a cube, four bits each.
pub type Levels = Vector<u32, Const<2>>;

const SYMBOLS: usize = NO_SYMBOL as usize + 1;

#[derive(CubeType)]
pub struct Masks {
    shared: SharedMemory<u32>,
}

#[cube]
impl Masks {
    pub fn vacant() -> Masks {
        Masks { shared: SharedMemory::new(comptime!(SWEEP_LEFTS * SYMBOLS)) }
    }

    /// Takes the `lefts` cells from `first` on. The whole cube calls this together.
    fn fill(&mut self, sheet: &Array<u32>, first: usize, lefts: usize) {
        sync_cube();
        for at in range_stepped(UNIT_POS as usize, comptime!(SWEEP_LEFTS * SYMBOLS), CUBE_DIM as usize) {
            self.shared[at] = 0;
        }
        sync_cube();
        for place in range_stepped(UNIT_POS as usize, SWEEP_LEFTS * SHORT, CUBE_DIM as usize) {
            let (left, at) = (place % SWEEP_LEFTS, (place / SWEEP_LEFTS) as u32);
            let pattern = Cell::at(sheet, first + left.min(lefts - 1));
            if pattern.is_short() & (at < pattern.length()) {
                let symbol = pattern.symbol(sheet, at);
                let mask = Block::of(sheet, pattern, 0u32).mask(sheet, symbol) & low_bits(pattern.length());
                if lowest(mask) == 1u32 << at {
                    self.shared[left * SYMBOLS + symbol as usize] = mask;
                }
            }
        }
        sync_cube();
    }

    fn of(&self, left: usize, text: &Block, #[comptime] at: usize) -> u32 {
        self.shared[left * SYMBOLS + text.symbol(at) as usize]
    }

    fn edits(&self, left: usize, length: u32, text: &Block, #[comptime] swaps: bool) -> u32 {
        let mut column = Edits::start();
        #[unroll]
        for word in 0..comptime!(SHORT / 4) {
            if comptime!(4 * word as u32) < text.count {
                #[unroll]
                for at in comptime!(4 * word)..comptime!(4 * word + 4) {
                    if comptime!(at as u32) < text.count {
                        column.advance(self.of(left, text, at), FIRST_CARRY, swaps);
                    }
                }
            }
        }
        text.count + column.change(length)
    }

    /// The gap, or the widest if the texts are [`hopeless`].
    fn jaro(&self, left: usize, length: u32, text: &Block, rule: Rule) -> u32 {
        let reach = window(length, text.count);
        let mut within = (2u32 << reach) - 1;
        let mut taken = 0u32;
        let mut hits = 0u32;
        #[unroll]
        for word in 0..comptime!(SHORT / 4) {
            if comptime!(4 * word as u32) < text.count {
                #[unroll]
                for at in comptime!(4 * word)..comptime!(4 * word + 4) {
                    let free = self.of(left, text, at) & within & !taken;
                    taken |= lowest(free);
                    hits |= select(free != 0, comptime!(1u32 << at), 0u32);
                    within = 2 * within + u32::cast_from(comptime!(at as u32) < reach);
                }
            }
        }
        let matches = u32::count_ones(taken);
        let mut gap = MILLION.runtime();
        if (matches != 0) & !hopeless(matches, length, text.count, rule.floor) {
            let mut misplaced = 0u32;
            let mut diagonal = 0u32;
            #[unroll]
            for word in 0..comptime!(SHORT / 4) {
                if comptime!(4 * word as u32) < text.count {
                    #[unroll]
                    for at in comptime!(4 * word)..comptime!(4 * word + 4) {
                        let mask = self.of(left, text, at);
                        let next = select(hits & comptime!(1u32 << at) != 0, lowest(taken), 0u32);
                        misplaced |= next & !mask;
                        taken ^= next;
                        if comptime!(at < 4) {
                            diagonal |= mask & comptime!(1u32 << at);
                        }
                    }
                }
            }
            let prefix = select(rule.measure == WINKLER, u32::trailing_zeros(!diagonal), 0u32);
            gap = similarity(length, text.count, matches, u32::count_ones(misplaced), prefix).0;
        }
        gap
    }

    /// The levels of the `lefts` cells from `first` on against `right`. The whole cube calls this
    /// together; a unit with nothing to do passes a blank.
    pub fn levels(
        &mut self,
        book: &Array<u32>,
        rule: Rule,
        sheet: &Array<u32>,
        first: usize,
        lefts: usize,
        right: Cell,
    ) -> Levels {
        if rule.is_fuzzy() {
            self.fill(sheet, first, lefts);
        }
        let short = right.is_short();
        let held =
            Cell { code: right.code, about: select(short, right.about, 0u32), low: right.low, high: 0u32 };
        let text = Block::of(sheet, held, 0u32);
        let mut levels = Levels::new(0u32);
        for left in 0..select(right.code == 0, 0usize, lefts) {
            let pattern = Cell::at(sheet, first + left);
            let mut level = 0u32;
            if short & pattern.is_short() {
                let gap = if rule.measure == LEVENSHTEIN {
                    self.edits(left, pattern.length(), &text, false)
                } else if rule.measure == OSA {
                    self.edits(left, pattern.length(), &text, true)
                } else {
                    self.jaro(left, pattern.length(), &text, rule)
                };
                level = rule.level(book, 0u32, gap, right.band());
            } else if pattern.code != 0 {
                level = judge(book, rule, sheet, pattern, right, false);
            }
            level <<= 4 * (left % LEVELS_PER_WORD) as u32;
            levels[0] |= select(left < LEVELS_PER_WORD, level, 0u32);
            levels[1] |= select(left < LEVELS_PER_WORD, 0u32, level);
        }
        levels
    }
}

/// Fills a field's table from the sheet of its distinct values. A row is a right value; since
/// every measure is symmetric, it serves as well for a left one.
#[cube]
pub fn tabulate(book: &mut Array<u32>, sheet: &Array<u32>, args: TableArgs) {
    let mut masks = Masks::vacant();
    if CUBE_POS < args.cubes {
        let (cube, groups) = (args.first_cube + CUBE_POS, args.stride / 2);
        let (first, row) =
            (cube % groups * SWEEP_LEFTS, cube / groups * CUBE_DIM as usize + UNIT_POS as usize);
        let right = Cell::at(sheet, select(row < args.values, row, 0usize));
        let lefts = (args.values - first).min(SWEEP_LEFTS);
        let levels = masks.levels(book, Rule::of(book, args.field), sheet, first, lefts, right);
        if row < args.values {
            let at = args.table_at + row * args.stride + first / LEVELS_PER_WORD;
            book[at] = levels[0];
            book[at + 1] = levels[1];
        }
    }
}
