//! A cube's group of left values against one right value for each unit.
//!
//! The left texts are the patterns. Their masks lie in shared memory, one for each narrow symbol,
//! and each unit keeps its own text in registers. Most pairs meet no threshold, so all units first
//! rule those out together, cheaply. Then each works through the few that it has left.

use super::{
    args::TableArgs,
    bits::{Block, Edits, FIRST_CARRY, MILLION, hopeless, low_bits, lowest, similarity, window},
    book::{EQUALITY, OSA, Rule, WINKLER},
    judge::judge,
    sheet::Cell,
};
use cubecl::prelude::*;
use tilewright_core::compare::layout::{LEVELS_PER_WORD, MASK_WORDS, SHORT, SWEEP_LEFTS};

/// A level for each left value of a cube, four bits each.
pub type Levels = Vector<u32, Const<2>>;

/// Left texts whose matches are counted side by side.
const ABREAST: usize = 4;

/// The places of a pattern that each symbol of a text may match, as 64 bits that slide, if the
/// longer of them has this `length`. The bits for two lengths together are those of the longer.
#[cube]
fn windows(length: u32) -> (u32, u32) {
    let reach = window(length, 0u32);
    ((2u32 << reach) - 1, !(0xFFFF_FFFFu32 >> reach))
}

/// The places that symbol number `at` may match.
#[cube]
fn slid(high: u32, low: u32, #[comptime] at: usize) -> u32 {
    if comptime!(at == 0) {
        high
    } else {
        (high << comptime!(at as u32)) | (low >> comptime!(32 - at as u32))
    }
}

/// The left values of a cube, in shared memory.
#[derive(CubeType)]
pub struct Lefts {
    cells: SharedMemory<Vector<u32, Const<4>>>,
    /// For each: its two words of [`windows`], its length if it is short, and 1 in its place among
    /// the [`Levels`] unless it is blank.
    facts: SharedMemory<Vector<u32, Const<4>>>,
    masks: SharedMemory<u32>,
}

#[cube]
impl Lefts {
    pub fn vacant() -> Lefts {
        Lefts {
            cells: SharedMemory::new(SWEEP_LEFTS),
            facts: SharedMemory::new(SWEEP_LEFTS),
            masks: SharedMemory::new(comptime!(SWEEP_LEFTS * MASK_WORDS)),
        }
    }

    /// Takes `count` cells from `first` on, and blanks after them. The whole cube calls this together.
    pub fn fill(&mut self, rule: Rule, sheet: &Array<u32>, first: usize, count: usize) {
        sync_cube();
        for left in range_stepped(UNIT_POS as usize, SWEEP_LEFTS, CUBE_DIM as usize) {
            let mut words = Vector::new(0u32);
            if left < count {
                let cell = Cell::at(sheet, first + left);
                words[0] = cell.code;
                words[1] = cell.about;
                words[2] = cell.low;
                words[3] = cell.high;
            }
            self.cells[left] = words;
            let cell = self.cell(left);
            words[2] = select(cell.is_short(), cell.length(), 0u32);
            let within = windows(words[2]);
            words[0] = within.0;
            words[1] = within.1;
            words[3] = cell.code.min(1) << (4 * (left % LEVELS_PER_WORD) as u32);
            self.facts[left] = words;
        }
        if rule.is_fuzzy() {
            for at in range_stepped(UNIT_POS as usize, comptime!(SWEEP_LEFTS * MASK_WORDS), CUBE_DIM as usize)
            {
                self.masks[at] = 0;
            }
            sync_cube();
            for place in range_stepped(UNIT_POS as usize, comptime!(SWEEP_LEFTS * SHORT), CUBE_DIM as usize) {
                let (left, at) = (place % SWEEP_LEFTS, (place / SWEEP_LEFTS) as u32);
                let pattern = self.cell(left);
                if pattern.is_short() & (at < pattern.length()) {
                    let symbol = pattern.symbol(sheet, at);
                    let mask =
                        Block::of(sheet, pattern, 0u32).narrow_mask(symbol) & low_bits(pattern.length());
                    if lowest(mask) == 1u32 << at {
                        self.masks[left * MASK_WORDS + symbol as usize] = mask;
                    }
                }
            }
        }
        sync_cube();
    }

    fn cell(&self, left: usize) -> Cell {
        let words = self.cells[left];
        Cell { code: words[0], about: words[1], low: words[2], high: words[3] }
    }

    fn mask(&self, left: usize, text: &Block, #[comptime] at: usize) -> u32 {
        self.masks[left * MASK_WORDS + text.symbol(at) as usize]
    }

    fn edits(&self, left: usize, length: u32, text: &Block, #[comptime] swaps: bool) -> u32 {
        let mut column = Edits::start();
        #[unroll]
        for word in 0..comptime!(SHORT / 4) {
            if comptime!(4 * word as u32) < text.count {
                #[unroll]
                for at in comptime!(4 * word)..comptime!(4 * word + 4) {
                    if comptime!(at as u32) < text.count {
                        column.advance(self.mask(left, text, at), FIRST_CARRY, swaps);
                    }
                }
            }
        }
        text.count + column.change(length)
    }

    /// Jaro's first pass for `count` left texts from `first` on: each symbol takes the first free
    /// equal one within its window. Marks the symbols `taken`. For a single left text, it
    /// returns the symbols that took one.
    fn take_matches(
        &self,
        first: usize,
        text: &Block,
        taken: &mut Array<u32>,
        #[comptime] count: usize,
    ) -> u32 {
        let (mut high, mut low) = (Array::<u32>::new(count), Array::<u32>::new(count));
        let within = windows(text.count);
        #[unroll]
        for left in 0..count {
            let facts = self.facts[first + left];
            high[left] = facts[0] | within.0;
            low[left] = facts[1] | within.1;
            taken[left] = 0;
        }
        let mut hits = 0u32;
        #[unroll]
        for word in 0..comptime!(SHORT / 4) {
            if comptime!(4 * word as u32) < text.count {
                #[unroll]
                for at in comptime!(4 * word)..comptime!(4 * word + 4) {
                    #[unroll]
                    for left in 0..count {
                        let free = self.mask(first + left, text, at)
                            & slid(high[left], low[left], at)
                            & !taken[left];
                        taken[left] |= lowest(free);
                        if comptime!(count == 1) {
                            hits |= select(free != 0, comptime!(1u32 << at), 0u32);
                        }
                    }
                }
            }
        }
        hits
    }

    fn jaro(&self, left: usize, length: u32, text: &Block, rule: Rule) -> u32 {
        let mut marks = Array::<u32>::new(1usize);
        let hits = self.take_matches(left, text, &mut marks, 1usize);
        let mut taken = marks[0];
        let matches = u32::count_ones(taken);
        let mut misplaced = 0u32;
        let mut diagonal = 0u32;
        #[unroll]
        for word in 0..comptime!(SHORT / 4) {
            if comptime!(4 * word as u32) < text.count {
                #[unroll]
                for at in comptime!(4 * word)..comptime!(4 * word + 4) {
                    let mask = self.mask(left, text, at);
                    if hits & comptime!(1u32 << at) != 0 {
                        misplaced |= lowest(taken) & !mask;
                        taken &= taken - 1;
                    }
                    if comptime!(at < 4) {
                        diagonal |= mask & comptime!(1u32 << at);
                    }
                }
            }
        }
        let prefix = select(rule.measure == WINKLER, u32::trailing_zeros(!diagonal), 0u32);
        let gap = similarity(length, text.count, matches.max(1), u32::count_ones(misplaced), prefix).0;
        select(matches == 0, MILLION, gap)
    }

    /// A bit for each left value that may meet a threshold with `right`, whose `text` is empty
    /// unless it is short.
    fn promising(&self, rule: Rule, right: Cell, text: &Block) -> u32 {
        let mut promising = 0u32;
        for first in range_stepped(0usize, SWEEP_LEFTS, ABREAST) {
            let mut taken = Array::<u32>::new(ABREAST);
            let mut some = 0u32;
            if rule.is_similarity() {
                self.take_matches(first, text, &mut taken, ABREAST);
                #[unroll]
                for left in 0..ABREAST {
                    // Nothing is hopeless with a length of 0.
                    let few = hopeless(
                        u32::count_ones(taken[left]),
                        self.facts[first + left][2],
                        text.count,
                        rule.floor,
                    );
                    some |= select(few, 0u32, comptime!(1u32 << left));
                }
            } else {
                #[unroll]
                for left in 0..ABREAST {
                    let pattern = self.cell(first + left);
                    let near = select(
                        rule.measure == EQUALITY,
                        pattern.code == right.code,
                        !rule.is_fuzzy() | (pattern.least_edits(right) <= rule.widest),
                    );
                    some |= u32::cast_from(near) << left as u32;
                }
            }
            promising |= some << first as u32;
        }
        promising
    }

    /// The level of each left value against `right`.
    pub fn levels(&self, book: &Array<u32>, rule: Rule, sheet: &Array<u32>, right: Cell) -> Levels {
        let mut levels = Levels::new(0u32);
        if right.code != 0 {
            let short = right.is_short();
            let held = Cell {
                code: right.code,
                about: select(short, right.about, 0u32),
                low: right.low,
                high: 0u32,
            };
            let text = Block::of(sheet, held, 0u32);
            #[unroll]
            for left in 0..SWEEP_LEFTS {
                levels[comptime!(left / LEVELS_PER_WORD)] |= self.facts[left][3];
            }
            let mut waiting = self.promising(rule, right, &text);
            while waiting != 0 {
                let left = u32::trailing_zeros(waiting) as usize;
                waiting &= waiting - 1;
                let pattern = self.cell(left);
                let mut above = 0u32;
                if short & pattern.is_short() {
                    let gap = if rule.is_similarity() {
                        self.jaro(left, pattern.length(), &text, rule)
                    } else if rule.measure == OSA {
                        self.edits(left, pattern.length(), &text, true)
                    } else {
                        self.edits(left, pattern.length(), &text, false)
                    };
                    above = rule.level(book, 0u32, gap, right.band()) - 1;
                } else if pattern.code != 0 {
                    above = judge(book, rule, sheet, pattern, right, false) - 1;
                }
                above <<= 4 * (left % LEVELS_PER_WORD) as u32;
                levels[0] += select(left < LEVELS_PER_WORD, above, 0u32);
                levels[1] += select(left < LEVELS_PER_WORD, 0u32, above);
            }
        }
        levels
    }
}

/// Fills a field's table from the sheet of its distinct values. A row is a right value; since
/// every measure is symmetric, it serves as well for a left one.
#[cube]
pub fn tabulate(book: &mut Array<u32>, sheet: &Array<u32>, args: TableArgs) {
    let mut lefts = Lefts::vacant();
    if CUBE_POS < args.cubes {
        let (cube, groups) = (args.first_cube + CUBE_POS, args.stride / 2);
        let (first, row) =
            (cube % groups * SWEEP_LEFTS, cube / groups * CUBE_DIM as usize + UNIT_POS as usize);
        let right = Cell::at(sheet, select(row < args.values, row, 0usize));
        let rule = Rule::of(book, args.field);
        lefts.fill(rule, sheet, first, args.values - first);
        let levels = lefts.levels(book, rule, sheet, right);
        if row < args.values {
            let at = args.table_at + row * args.stride + first / LEVELS_PER_WORD;
            book[at] = levels[0];
            book[at + 1] = levels[1];
        }
    }
}
