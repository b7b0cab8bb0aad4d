//! One field of many records, with each distinct value kept once.

use super::{
    Field, FieldShape, layout,
    value::{Parsed, parse},
};
use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexSet;
use std::cmp::Reverse;

/// Occurrences of one symbol in a text that its signature tells apart.
const OCCURRENCES: usize = 6;

/// A distinct value of a column.
#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    /// A number in millionths or a date in days; for a text, where its symbols start.
    pub number: i64,
    /// A bit for each symbol's first occurrence, second, and so on; several share each bit. Each
    /// bit in which two signatures differ is a symbol that has no counterpart in the other text.
    pub signature: u32,
    /// The symbols of a text that a fuzzy measure compares; otherwise 0.
    pub len: u16,
    /// The field's bands that its share of the records stays under.
    pub band: u8,
    /// Whether any symbol is [`layout::NO_SYMBOL`] or above.
    pub wide: bool,
}

/// The values of one field.
#[derive(Clone, Debug)]
pub struct Column {
    codes: Vec<u32>,
    values: Vec<Value>,
    symbols: Vec<u32>,
    alphabet: usize,
}

impl Column {
    /// Fails with the number of the first bad record, and what is wrong with it.
    pub(super) fn new<'a>(
        field: &Field,
        texts: impl Iterator<Item = &'a str>,
    ) -> Result<Self, (usize, String)> {
        let mut distinct = IndexSet::<_, RandomState>::from_iter([Parsed::Blank]);
        let mut codes = Vec::with_capacity(texts.size_hint().0);
        for (record, text) in texts.enumerate() {
            let value = parse(field.measure(), text).map_err(|problem| (record, problem))?;
            codes.push(distinct.insert_full(value).0 as u32);
        }
        let mut counts = vec![0usize; distinct.len()];
        codes.iter().for_each(|&code| counts[code as usize] += 1);

        let mut symbols = Vec::new();
        let describe = |(parsed, count): (&Parsed<'_>, usize)| {
            let share = count as f64 / codes.len() as f64;
            let band = field.bands().iter().filter(|&&band| share < band).count() as u8;
            match parsed {
                Parsed::Text(text) if field.measure().is_fuzzy() => {
                    let start = symbols.len();
                    symbols.extend(text.chars().map(u32::from));
                    Value {
                        number: start as i64,
                        len: (symbols.len() - start) as u16,
                        band,
                        ..Value::default()
                    }
                }
                &Parsed::Number(number) => Value { number, band, ..Value::default() },
                _ => Value { band, ..Value::default() },
            }
        };
        let values = distinct.iter().zip(counts).map(describe).collect();
        let alphabet = rank_symbols(&mut symbols);
        let mut column = Self { codes, values, symbols, alphabet };
        column.sign();
        Ok(column)
    }

    /// Sets `signature` and `wide`. The commonest occurrences get bits of their own, and each
    /// rarer one joins the bit that is set least often so far.
    fn sign(&mut self) {
        let mut seen = vec![0; self.alphabet];
        let mut occurrences = |text: &[u32], visit: &mut dyn FnMut(usize)| {
            for &symbol in text {
                let earlier = &mut seen[symbol as usize];
                if *earlier < OCCURRENCES {
                    visit(symbol as usize * OCCURRENCES + *earlier);
                    *earlier += 1;
                }
            }
            text.iter().for_each(|&symbol| seen[symbol as usize] = 0);
        };
        let mut counts = vec![0u64; self.alphabet * OCCURRENCES];
        for value in self.values.iter().step_by(self.values.len().div_ceil(1 << 14)) {
            occurrences(self.text(value), &mut |occurrence| counts[occurrence] += 1);
        }
        let (mut bits, mut loads) = (vec![0; counts.len()], [0; 32]);
        for occurrence in commonest_first(&counts) {
            let bit = (0..32).min_by_key(|&bit| loads[bit]).unwrap_or_default();
            loads[bit] += counts[occurrence] + 1;
            bits[occurrence] = 1 << bit;
        }
        for code in 0..self.values.len() {
            let (text, mut signature) = (self.text(&self.values[code]), 0);
            occurrences(text, &mut |occurrence| signature |= bits[occurrence]);
            let wide = text.iter().any(|&symbol| symbol >= layout::NO_SYMBOL);
            self.values[code] = Value { signature, wide, ..self.values[code] };
        }
    }

    /// The column of these `records` alone. Their bands stay those of the whole column.
    pub(super) fn select(&self, records: impl Iterator<Item = usize>) -> Self {
        let mut kept = IndexSet::<_, RandomState>::from_iter([0]);
        let codes = records.map(|record| kept.insert_full(self.codes[record]).0 as u32).collect();
        let mut symbols = Vec::new();
        let copy = |&code: &u32| {
            let value = self.values[code as usize];
            let number = if value.len > 0 { symbols.len() as i64 } else { value.number };
            symbols.extend(self.text(&value));
            Value { number, ..value }
        };
        Self { codes, values: kept.iter().map(copy).collect(), symbols, alphabet: self.alphabet }
    }

    /// The code of each record: an index into [`values`](Self::values), and 0 for a blank.
    #[inline]
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The blank, then each distinct value.
    #[inline]
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The value of a record.
    #[inline]
    pub fn value_of(&self, record: u32) -> &Value {
        &self.values[self.codes[record as usize] as usize]
    }

    /// A value's symbols. Each stands for a code point, and the commonest has the lowest.
    #[inline]
    pub fn text(&self, value: &Value) -> &[u32] {
        if value.len == 0 { &[] } else { &self.symbols[value.number as usize..][..value.len.into()] }
    }

    /// The number of different symbols.
    pub fn alphabet(&self) -> usize {
        self.alphabet
    }

    pub(super) fn shape(&self, field: &Field) -> FieldShape {
        let words = |value: &Value| layout::text_words(value.len.into(), value.wide);
        let lengths = self.values.iter().map(|value| usize::from(value.len));
        FieldShape {
            measure: field.measure(),
            levels: field.levels(),
            distinct: self.values.len(),
            longest: lengths.filter(|&len| len <= layout::LONGEST).max().unwrap_or(0),
            wide: self.values.iter().any(|value| value.wide),
            most_words: self.values.iter().map(words).max().unwrap_or(0),
            words: self.codes.iter().map(|&code| words(&self.values[code as usize]) as u64).sum(),
        }
    }
}

/// The indices of `counts`, from the highest count to the lowest.
fn commonest_first(counts: &[u64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..counts.len()).collect();
    order.sort_by_key(|&index| Reverse(counts[index]));
    order
}

/// Replaces each code point by its rank in frequency, and returns the number of ranks.
fn rank_symbols(points: &mut [u32]) -> usize {
    const ASCII: usize = 128;
    let (mut counts, mut others) = (vec![0; ASCII], HashMap::default());
    for point in points.iter_mut() {
        if *point as usize >= ASCII {
            *point = *others.entry(*point).or_insert_with(|| {
                counts.push(0);
                counts.len() as u32 - 1
            });
        }
        counts[*point as usize] += 1;
    }
    let mut ranks = vec![0; counts.len()];
    commonest_first(&counts).into_iter().zip(0..).for_each(|(index, rank)| ranks[index] = rank);
    points.iter_mut().for_each(|point| *point = ranks[*point as usize]);
    counts.iter().filter(|&&count| count > 0).count()
}
