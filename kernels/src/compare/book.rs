//! The rule of each field, as the host writes it and the kernels read it.

use cubecl::prelude::*;
use tilewright_core::compare::{
    Ceiling, Field, FixedWeights, GpuComparePlan, Measure, Pairs,
    layout::{self, RULE_WORDS},
};

pub const EQUALITY: u32 = Measure::Equality as u32;
const JARO: u32 = Measure::Jaro as u32;
pub const WINKLER: u32 = Measure::JaroWinkler as u32;
pub const OSA: u32 = Measure::Osa as u32;
pub const NUMERIC: u32 = Measure::Numeric as u32;

// Where each part of a rule starts.
const MEASURE: usize = 0;
const THRESHOLDS: usize = 1;
const FLOOR: usize = 2;
const WIDEST: usize = 3;
const TABLE_AT: usize = 4;
const TABLE_STRIDE: usize = 5;
const REACHES: usize = 6;
const CEILINGS: usize = REACHES + Ceiling::STEPS;
const LONGEST: usize = 14;
/// A spare word of the first rule, which is set if an index pair names a record that does not exist.
pub const MISSING_RECORD: usize = 15;
const WEIGHTS: usize = 16;
const GAPS: usize = 32;

/// The rules of a job. With no `weights`, all levels weigh 0.
pub fn write(plan: &GpuComparePlan, fields: &[Field], weights: Option<&FixedWeights>) -> Vec<u32> {
    // The host takes only the streamed texts that are longer than the stride.
    let longest =
        if matches!(plan.shape.pairs, Pairs::Streamed(_)) { layout::LONGEST } else { plan.share.longest };
    let mut rules = vec![[0; RULE_WORDS]; fields.len()];
    for (index, (field, rule)) in fields.iter().zip(&mut rules).enumerate() {
        let levels = weights.map_or([0; 16], |weights| weights.levels[index]);
        let ceiling = Ceiling::new(field, &levels);
        let mut put = |at: usize, words: &[u32]| rule[at..][..words.len()].copy_from_slice(words);
        let widest = field.gaps().last().map_or(0, |&gap| gap.try_into().unwrap_or(u32::MAX));
        put(MEASURE, &[field.measure() as u32, field.gaps().len() as u32, field.jaro_floor(), widest]);
        put(LONGEST, &[longest as u32]);
        put(REACHES, bytemuck::cast_slice(&ceiling.reaches));
        put(CEILINGS, bytemuck::cast_slice(&ceiling.weights));
        put(WEIGHTS, bytemuck::cast_slice(&levels));
        put(GAPS, bytemuck::cast_slice(field.gaps()));
    }
    for (field, at) in plan.table_starts() {
        rules[field][TABLE_AT] = at as u32;
        rules[field][TABLE_STRIDE] = layout::table_stride(plan.shape.fields[field].distinct) as u32;
    }
    rules.into_flattened()
}

/// The parts of a rule that every pair needs.
#[derive(CubeType, Clone, Copy)]
pub struct Rule {
    at: usize,
    pub measure: u32,
    /// As [`Field::jaro_floor`].
    pub floor: u32,
    /// The widest gap that meets a threshold, if that fits a word.
    pub widest: u32,
}

#[cube]
impl Rule {
    pub fn of(book: &Array<u32>, field: usize) -> Rule {
        let at = field * RULE_WORDS;
        Rule { at, measure: book[at + MEASURE], floor: book[at + FLOOR], widest: book[at + WIDEST] }
    }

    pub fn is_similarity(&self) -> bool {
        (self.measure == JARO) | (self.measure == WINKLER)
    }

    pub fn is_fuzzy(&self) -> bool {
        (self.measure >= JARO) & (self.measure <= OSA)
    }

    /// As [`Field::level`], for a gap of two words.
    pub fn level(&self, book: &Array<u32>, high: u32, low: u32, band: u32) -> u32 {
        let mut level = 1 + select((high | low) == 0, band, 0u32);
        if (high != 0) | (low <= self.widest) {
            for threshold in 0..book[self.at + THRESHOLDS] as usize {
                let (gap_low, gap_high) =
                    (book[self.at + GAPS + 2 * threshold], book[self.at + GAPS + 2 * threshold + 1]);
                level += u32::cast_from((high < gap_high) | ((high == gap_high) & (low <= gap_low)));
            }
        }
        level
    }

    /// The longest text that a unit compares.
    pub fn longest(&self, book: &Array<u32>) -> u32 {
        book[self.at + LONGEST]
    }

    /// Where its level table starts, or 0 if it has none, and the words in a row.
    pub fn table(&self, book: &Array<u32>) -> (usize, usize) {
        (book[self.at + TABLE_AT] as usize, book[self.at + TABLE_STRIDE] as usize)
    }

    /// As [`Ceiling::reaches`].
    pub fn reach(&self, book: &Array<u32>, step: usize) -> f32 {
        f32::reinterpret(book[self.at + REACHES + step])
    }

    /// As [`Ceiling::weights`].
    pub fn ceiling(&self, book: &Array<u32>, step: usize) -> i32 {
        i32::reinterpret(book[self.at + CEILINGS + step])
    }
}

#[cube]
pub fn weight(book: &Array<u32>, field: usize, level: u32) -> i32 {
    i32::reinterpret(book[field * RULE_WORDS + WEIGHTS + level as usize])
}
