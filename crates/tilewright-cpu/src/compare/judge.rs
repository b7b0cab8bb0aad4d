//! The level, or the raw measure, of one pair of values.

use super::texts::{Symbol, Texts, hopeless};
use tilewright_core::compare::{Column, Field, Measure, NULL_LEVEL, Value};

/// A field, and what follows from its loosest threshold.
pub struct Rule<'a> {
    pub field: &'a Field,
    pub floor: u32,
    pub widest: u64,
}

impl<'a> Rule<'a> {
    pub fn all(fields: &'a [Field]) -> Vec<Self> {
        let widest = |field: &Field| field.gaps().last().copied().unwrap_or(0);
        fields.iter().map(|field| Self { field, floor: field.jaro_floor(), widest: widest(field) }).collect()
    }
}

/// One side of a pair.
#[derive(Clone, Copy)]
pub struct Cell<'a, S> {
    /// 0 if it is blank, and the same as the other side's only if they are equal.
    pub code: u32,
    pub value: Value,
    pub text: &'a [S],
}

impl<'a> Cell<'a, u32> {
    #[inline(always)]
    pub fn of(column: &'a Column, code: u32) -> Self {
        let value = &column.values()[code as usize];
        Self { code, value: *value, text: column.text(value) }
    }
}

impl Texts {
    /// The level, or if `raw` the bits of the f32 measure.
    #[inline(always)]
    pub fn judge<S: Symbol>(&mut self, rule: &Rule<'_>, a: Cell<'_, S>, b: Cell<'_, S>, raw: bool) -> u32 {
        let (measure, blank, equal) = (rule.field.measure(), a.code == 0 || b.code == 0, a.code == b.code);
        if blank && !raw {
            return NULL_LEVEL;
        }
        let (la, lb) = (a.text.len(), b.text.len());
        let unmatched = la.abs_diff(lb).max((a.value.signature ^ b.value.signature).count_ones() as usize);
        let gap = match measure {
            Measure::Numeric | Measure::Date if blank => return f32::NAN.to_bits(),
            Measure::Equality if raw => return f32::from(equal).to_bits(),
            Measure::Equality => u64::from(!equal),
            Measure::Jaro | Measure::JaroWinkler if equal && raw => return 1f32.to_bits(),
            _ if equal => 0,
            Measure::Numeric | Measure::Date => a.value.number.abs_diff(b.value.number),
            Measure::Levenshtein | Measure::Osa => match (unmatched + la.abs_diff(lb)).div_ceil(2) as u64 {
                least if least > rule.widest && !raw => return 1,
                _ => self.edits(
                    a.text,
                    b.text,
                    measure == Measure::Osa,
                    if raw { u64::MAX } else { rule.widest },
                ),
            },
            Measure::Jaro | Measure::JaroWinkler => {
                let floor = if raw { 0 } else { rule.floor };
                if hopeless((la + lb - unmatched) / 2, la, lb, floor) {
                    return 1;
                }
                let similarity = self.similarity(a.text, b.text, measure == Measure::JaroWinkler, floor);
                if raw {
                    return similarity.value().to_bits();
                }
                similarity.gap()
            }
        };
        if raw {
            ((gap as f64 / measure.unit() as f64) as f32).to_bits()
        } else {
            rule.field.level(gap, a.value.band)
        }
    }

    /// Judges `pairs` of record numbers, and tells `take` the pair, the field and the word. It goes
    /// a field at a time and looks up the values first, so that many loads are in flight together.
    #[inline(always)]
    pub fn judge_records(
        &mut self,
        rules: &[Rule<'_>],
        columns: &[Column],
        pairs: impl Iterator<Item = [u32; 2]> + Clone,
        raw: bool,
        mut take: impl FnMut(usize, usize, u32),
    ) {
        let mut cells = Vec::new();
        for (field, (rule, column)) in rules.iter().zip(columns).enumerate() {
            let cell = |record: u32| Cell::of(column, column.codes()[record as usize]);
            cells.clear();
            cells.extend(pairs.clone().map(|[left, right]| [cell(left), cell(right)]));
            for (pair, &[a, b]) in cells.iter().enumerate() {
                take(pair, field, self.judge(rule, a, b, raw));
            }
        }
    }

    /// Scratch for the texts of `columns`.
    pub fn for_columns(columns: &[Column]) -> Self {
        Self::new(columns.iter().map(Column::alphabet).max().unwrap_or(0))
    }
}
