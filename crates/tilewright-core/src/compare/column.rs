//! One field of many records, with each distinct value kept once.

use super::{Field, FieldShape, alphabet::Alphabet, distinct::distinct, layout, value::Parsed};
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;

/// Values that a thread encodes at a time.
const TASK_VALUES: usize = 2048;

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
        records: usize,
        text: impl Fn(usize) -> &'a str + Sync,
    ) -> Result<Self, (usize, String)> {
        let (codes, distinct) = distinct(field.measure(), records, text)?;
        let number = |parsed: &Parsed<'_>| if let Parsed::Number(number) = parsed { *number } else { 0 };
        let len = |text: &str| if field.measure().is_fuzzy() { text.chars().count() as u16 } else { 0 };
        let value = |parsed: &Parsed<'_>| Value {
            number: number(parsed),
            len: len(parsed.text()),
            ..Value::default()
        };
        let mut values: Vec<_> = distinct.par_iter().with_min_len(TASK_VALUES).map(value).collect();
        if !field.bands().is_empty() {
            let mut counts = vec![0u32; values.len()];
            codes.iter().for_each(|&code| counts[code as usize] += 1);
            for (value, count) in values.iter_mut().zip(counts) {
                let share = f64::from(count) / codes.len() as f64;
                value.band = field.bands().iter().filter(|&&band| share < band).count() as u8;
            }
        }
        let mut column = Self { codes, values, symbols: Vec::new(), alphabet: 0 };
        if field.measure().is_fuzzy() {
            column.spell(&distinct);
        }
        Ok(column)
    }

    /// Gives each value the symbols of its text.
    fn spell(&mut self, texts: &[Parsed<'_>]) {
        let (alphabet, mut end) = (Alphabet::new(texts), 0);
        for value in &mut self.values {
            value.number = end as i64;
            end += usize::from(value.len);
        }
        (self.symbols, self.alphabet) = (vec![0; end], alphabet.size());
        let mut rest = &mut self.symbols[..];
        let share =
            |values: &[Value]| rest.split_off_mut(..values.iter().map(|value| usize::from(value.len)).sum());
        let shares: Vec<_> = self.values.chunks(TASK_VALUES).filter_map(share).collect();
        let tasks = (self.values.par_chunks_mut(TASK_VALUES), texts.par_chunks(TASK_VALUES), shares);
        tasks.into_par_iter().for_each(|(values, texts, mut rest)| {
            let mut scratch = alphabet.scratch();
            for (value, text) in values.iter_mut().zip(texts) {
                let symbols = rest.split_off_mut(..value.len.into()).unwrap_or_default();
                value.signature = alphabet.encode(text.text(), symbols, &mut scratch);
                value.wide = symbols.iter().any(|&symbol| symbol >= layout::NO_SYMBOL);
            }
        });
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

    /// A number above every symbol.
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
