//! Streamed and index pairs, a unit for each.
//!
//! The scores of a batch are a word for each field of each pair, then the weights, then the
//! probabilities. Index pairs come before them in the same array.

use super::{
    args::PairArgs,
    book::{MISSING_RECORD, NUMERIC, Rule, weight},
    judge::judge,
    sheet::Cell,
};
use crate::grid::unit_number;
use cubecl::prelude::*;
use tilewright_core::{BatchSizer, compare::FixedWeights};

const STRING_WORDS: usize = BatchSizer::STRING_STRIDE / 4;

#[cube]
fn write_score(scores: &mut Array<u32>, at: usize, sum: i32, args: PairArgs) {
    let weight = f32::cast_from(sum) * comptime!(1.0 / FixedWeights::BIT as f32);
    let against = -(weight + f32::reinterpret(args.prior as u32));
    // WGSL leaves an overflow undefined.
    let odds = f32::exp(against.clamp(-126.0f32, 126.0f32) * comptime!(std::f32::consts::LN_2));
    scores[at] = u32::reinterpret(weight);
    scores[at + args.pairs] = u32::reinterpret(select(against > 126.0f32, 0.0f32, 1.0f32 / (1.0f32 + odds)));
}

/// `values` are the strings, then the lengths, then the ids.
#[cube]
pub fn streamed(book: &Array<u32>, values: &Array<u32>, scores: &mut Array<u32>, args: PairArgs) {
    let (pair, slots) = (args.first + unit_number(), args.pairs * args.fields);
    if pair < args.end {
        let mut sum = 0i32;
        for field in 0..args.fields {
            let (rule, slot) = (Rule::of(book, field), pair * args.fields + field);
            let (lengths, left) = (values[2 * STRING_WORDS * slots + slot], 2 * STRING_WORDS * slot);
            let (la, lb, right) = (lengths & 0xFFFF, lengths >> 16, left + STRING_WORDS);
            let mut different = la ^ lb;
            for word in 0..(la as usize).div_ceil(4) {
                different |= values[left + word] ^ values[right + word];
            }
            let a = string(values, left, la, 1u32, rule);
            let b = string(values, right, lb, select(different == 0, 1u32, 2u32), rule);
            let word = judge(book, rule, values, a, b, args.raw != 0);
            scores[slot] = word;
            sum += weight(book, field, word & 15);
        }
        write_score(scores, slots + pair, sum, args);
    }
}

#[cube]
fn string(values: &Array<u32>, at: usize, length: u32, code: u32, rule: Rule) -> Cell {
    let number = rule.measure >= NUMERIC;
    Cell {
        code: select(length == 0, 0u32, code),
        about: length,
        low: select(number, values[at], at as u32),
        high: select(number, values[at + 1], 0u32),
    }
}

/// The sheet holds a record at least. A pair that names a missing one is flagged, and takes the first.
#[cube]
pub fn indexed(book: &mut Array<u32>, sheet: &Array<u32>, scores: &mut Array<u32>, args: PairArgs) {
    let pair = args.first + unit_number();
    if pair < args.end {
        let (left, right) = (scores[2 * pair] as usize, scores[2 * pair + 1] as usize);
        let present = (left < args.lefts) & (right < args.rights);
        if !present {
            book[MISSING_RECORD] = 1;
        }
        let (left, right) =
            (select(present, left, 0usize), select(present, args.right_start + right, 0usize));
        let mut sum = 0i32;
        for field in 0..args.fields {
            let (a, b) =
                (Cell::at(sheet, left * args.fields + field), Cell::at(sheet, right * args.fields + field));
            let word = judge(book, Rule::of(book, field), sheet, a, b, args.raw != 0);
            scores[2 * args.pairs + pair * args.fields + field] = word;
            sum += weight(book, field, word & 15);
        }
        write_score(scores, (2 + args.fields) * args.pairs + pair, sum, args);
    }
}
