//! Lists the pairs of a tile whose [`Ceiling`]s reach the threshold, then compares those in full.
//!
//! A screening unit takes one right record against the cube's 32 left records, a field at a time,
//! and keeps a total for each in a register.

use super::{
    args::TileArgs,
    book::{EQUALITY, NUMERIC, Rule, WINKLER, weight},
    findings::{CANDIDATES, is_wanted, list},
    group::Group,
    judge::judge,
    sheet::Cell,
};
use crate::grid::unit_number;
use cubecl::prelude::*;
use tilewright_core::compare::{
    Ceiling,
    layout::{HEADER_WORDS, LEVELS_PER_WORD, SCREEN_LEFTS},
};

/// What a screen reads of a value: its code, its signature, its length or number as an f32, and
/// the reciprocal of that with the first symbol for a last byte.
type Sketch = Vector<u32, Const<4>>;

/// As an f32, this plus a small whole number is that number plus 2^23.
const WHOLE: u32 = 8_388_608f32.to_bits();

#[cube]
fn sketch(cell: Cell, rule: Rule) -> Sketch {
    let mut size = f32::cast_from(cell.length());
    if rule.measure >= NUMERIC {
        // With the low word signed, the two terms never cancel.
        let high = i32::reinterpret(cell.high + (cell.low >> 31));
        size = f32::cast_from(high) * 4_294_967_296.0f32 + f32::cast_from(i32::reinterpret(cell.low));
    }
    let mut sketch = Sketch::empty();
    sketch[0] = cell.code;
    sketch[1] = cell.high;
    sketch[2] = u32::reinterpret(size);
    sketch[3] = (u32::reinterpret(1.0f32 / size.max(1.0f32)) & 0xFFFF_FF00u32) | cell.first();
    sketch
}

/// The ways to bound a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Bound {
    Equality,
    Number,
    Edits,
    Similarity,
}

/// Adds one field's ceilings to the `totals`. `b` is not blank, and weighs `equal` with its like.
#[cube]
fn add_ceilings(
    totals: &mut Array<i32>,
    lefts: &Slice<Sketch>,
    b: Sketch,
    equal: i32,
    book: &Array<u32>,
    rule: Rule,
    #[comptime] bound: Bound,
) {
    let mut reaches = Array::<f32>::new(comptime!(Ceiling::STEPS));
    let mut ceilings = Array::<i32>::new(comptime!(Ceiling::STEPS));
    #[unroll]
    for step in 0..comptime!(Ceiling::STEPS) {
        reaches[step] = rule.reach(book, step);
        ceilings[step] = rule.ceiling(book, step);
    }
    let least = rule.ceiling(book, comptime!(Ceiling::STEPS));
    let scale = select(rule.measure == WINKLER, comptime!(Ceiling::BOOST[0]), 1.0f32);
    let shift = select(rule.measure == WINKLER, comptime!(Ceiling::BOOST[1]), 0.0f32);
    #[unroll]
    for left in 0..SCREEN_LEFTS {
        let a = lefts[left];
        let mut most = least;
        if comptime!(bound != Bound::Equality) {
            let (la, lb) = (f32::reinterpret(a[2]), f32::reinterpret(b[2]));
            let apart = (la - lb).abs();
            let differing = f32::reinterpret(u32::count_ones(a[1] ^ b[1]) + WHOLE) - 8_388_608.0f32;
            let reach = if comptime!(bound == Bound::Number) {
                apart - comptime!(Ceiling::ROUNDING) * (la.abs() + lb.abs())
            } else if comptime!(bound == Bound::Edits) {
                differing.max(apart) + apart
            } else {
                let reach =
                    (differing.max(apart) - la - lb) * (f32::reinterpret(a[3]) + f32::reinterpret(b[3]));
                select((a[3] ^ b[3]) & 255 == 0, scale * reach + shift, reach)
            };
            #[unroll]
            for looser in 0..comptime!(Ceiling::STEPS) {
                let step = comptime!(Ceiling::STEPS - 1 - looser);
                most = select(reach <= reaches[step], ceilings[step], most);
            }
        }
        totals[left] += select(a[0] == b[0], equal, most) * a[0].min(1) as i32;
    }
}

#[cube]
pub fn screen(book: &Array<u32>, sheet: &Array<u32>, findings: &mut Array<Atomic<u32>>, args: TileArgs) {
    // Two sets take turns, so one barrier a field is enough.
    let mut sketches = SharedMemory::<Sketch>::new(comptime!(2 * SCREEN_LEFTS));
    let mut set = 0usize;
    let group = Group::of_cube(book, args);
    for start in range_stepped(group.start, group.end, CUBE_DIM as usize) {
        let right = (start + UNIT_POS as usize).min(group.end - 1);
        let mut totals = Array::<i32>::new(SCREEN_LEFTS);
        #[unroll]
        for left in 0..SCREEN_LEFTS {
            totals[left] = 0;
        }
        for field in 0..args.fields {
            let (rule, cell) = (Rule::of(book, field), Cell::at(sheet, field * args.records + right));
            set ^= SCREEN_LEFTS;
            for left in range_stepped(UNIT_POS as usize, SCREEN_LEFTS, CUBE_DIM as usize) {
                let at = field * args.records + group.left + left.min(group.lefts - 1);
                sketches[set + left] = sketch(Cell::at(sheet, at), rule);
            }
            let (b, equal) =
                (sketch(cell, rule), weight(book, field, rule.level(book, 0u32, 0u32, cell.band())));
            sync_cube();
            if cell.code != 0 {
                let lefts = sketches.slice(set, set + SCREEN_LEFTS);
                if rule.measure == EQUALITY {
                    add_ceilings(&mut totals, &lefts, b, equal, book, rule, Bound::Equality);
                } else if rule.measure >= NUMERIC {
                    add_ceilings(&mut totals, &lefts, b, equal, book, rule, Bound::Number);
                } else if rule.is_similarity() {
                    add_ceilings(&mut totals, &lefts, b, equal, book, rule, Bound::Similarity);
                } else {
                    add_ceilings(&mut totals, &lefts, b, equal, book, rule, Bound::Edits);
                }
            }
        }
        let mut reached = 0u32;
        #[unroll]
        for left in 0..SCREEN_LEFTS {
            reached |= select(
                totals[left] >= i32::reinterpret(args.threshold as u32),
                comptime!(1u32 << left),
                0u32,
            );
        }
        if (reached != 0) & (right == start + UNIT_POS as usize) {
            reached &= group.partners(book, right);
            let mut place = findings[CANDIDATES].fetch_add(u32::count_ones(reached)) as usize;
            while (reached != 0) & (place < args.slots) {
                findings[HEADER_WORDS + 2 * place].store(group.left as u32 + u32::trailing_zeros(reached));
                findings[HEADER_WORDS + 2 * place + 1].store(right as u32);
                reached &= reached - 1;
                place += 1;
            }
        }
    }
}

/// Compares candidates, a unit for each.
#[cube]
pub fn sift(
    book: &Array<u32>,
    sheet: &Array<u32>,
    findings: &mut Array<Atomic<u32>>,
    args: TileArgs,
    #[comptime] words: usize,
) {
    let candidate = args.first + unit_number();
    if candidate < args.end {
        let left = findings[HEADER_WORDS + 2 * candidate].load() as usize;
        let right = findings[HEADER_WORDS + 2 * candidate + 1].load() as usize;
        let mut key = Array::<u32>::new(words);
        #[unroll]
        for word in 0..words {
            key[word] = 0;
        }
        for field in 0..args.fields {
            let (a, b) =
                (Cell::at(sheet, field * args.records + left), Cell::at(sheet, field * args.records + right));
            let level = judge(book, Rule::of(book, field), sheet, a, b, false);
            key[field / LEVELS_PER_WORD] |= level << (4 * (field % LEVELS_PER_WORD) as u32);
        }
        if is_wanted(book, &key, args, words) {
            list(findings, left, right, &key, args, words);
        }
    }
}
