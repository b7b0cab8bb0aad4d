//! Two tables, each of whose records is paired with the one in its place in the other.

use super::{
    CompareShape, Field, PairBatch, Pairs,
    batch::{parse_pair, renumber, streamed_shape},
    field::check_count,
    value::Parsed,
};
use crate::{Error, Result};

/// Pairs that are read where they lie: a left and a right column for each field.
#[derive(Clone, Copy, Debug)]
pub struct PairedRows<'a> {
    fields: &'a [Field],
    columns: &'a [[&'a [&'a str]; 2]],
}

/// The two values of one field of a pair. For backends.
pub enum PairedValues<'a> {
    /// ASCII texts. A blank is empty.
    Bytes([&'a [u8]; 2]),
    /// Other texts, whose symbols are at most the left one's length.
    Symbols([Vec<u32>; 2]),
    /// Millionths or days, unless they are blank.
    Numbers([Option<i64>; 2]),
}

impl<'a> PairedRows<'a> {
    /// All the `columns` must be equally long. No field may have bands.
    pub fn new(fields: &'a [Field], columns: &'a [[&'a [&'a str]; 2]]) -> Result<Self> {
        check_count(fields.len())?;
        fields.iter().try_for_each(Field::require_no_bands)?;
        if columns.len() != fields.len() {
            return Err(Error::Input(format!(
                "there are {} fields and columns for {}",
                fields.len(),
                columns.len()
            )));
        }
        let len = columns[0][0].len();
        match columns.iter().flatten().find(|column| column.len() != len) {
            Some(other) => {
                Err(Error::Input(format!("the columns must be equally long, not {len} and {}", other.len())))
            }
            None => Ok(Self { fields, columns }),
        }
    }

    /// The number of pairs.
    pub fn len(&self) -> usize {
        self.columns[0][0].len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How each field is compared.
    pub fn fields(&self) -> &'a [Field] {
        self.fields
    }

    /// The left and right text of a field of a pair.
    #[inline]
    pub fn texts(&self, pair: usize, field: usize) -> [&'a str; 2] {
        self.columns[field].map(|column| column[pair])
    }

    /// The shape of the job that compares them.
    pub fn shape(&self) -> CompareShape {
        streamed_shape(self.fields, Pairs::Streamed(self.len()))
    }

    /// What the measure makes of those texts. For backends.
    #[inline]
    pub fn values(&self, pair: usize, field: usize) -> Result<PairedValues<'a>> {
        let (rule, texts) = (&self.fields[field], self.texts(pair, field));
        let values = parse_pair(rule, pair, texts)?;
        Ok(if rule.measure().is_number() {
            PairedValues::Numbers(
                values.map(|value| if let Parsed::Number(number) = value { Some(number) } else { None }),
            )
        } else if texts.iter().all(|text| text.is_ascii()) {
            PairedValues::Bytes([0, 1].map(|side| &texts[side].as_bytes()[..values[side].text().len()]))
        } else {
            PairedValues::Symbols(renumber(values.each_ref().map(Parsed::text)))
        })
    }

    /// The same pairs, packed for a device.
    pub fn batch(&self) -> Result<PairBatch> {
        PairBatch::of_all(self.fields, self.len(), |pair, field| self.texts(pair, field))
    }
}
