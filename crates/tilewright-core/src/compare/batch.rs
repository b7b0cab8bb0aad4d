//! Pairs of records in the buffer layout of [`BatchSizer`].

use super::{
    CompareShape, Field, FieldShape, Pairs,
    field::check_count,
    layout::NO_SYMBOL,
    value::{Parsed, parse},
};
use crate::{BatchSizer, Error, Result, host::zeroed_vec};
use rayon::prelude::*;

const STRIDE: usize = BatchSizer::STRING_STRIDE;
/// The fewest values that a thread packs at a time.
const TASK_VALUES: usize = 128;

/// Pairs to stream through a backend, each with its own values.
///
/// A string has one byte for each code point: ASCII as it is, and other text renumbered within its
/// pair. A number or a date takes eight bytes. Text longer than the stride is kept whole beside
/// the buffers, and compared on the host.
#[derive(Clone, Debug)]
pub struct PairBatch {
    fields: Vec<Field>,
    strings: Vec<[[u8; STRIDE]; 2]>,
    lengths: Vec<[u16; 2]>,
    ids: Vec<[u64; 2]>,
    long: Vec<LongPair>,
}

/// Two texts of which one is longer than the stride. In the buffers both are blank.
#[derive(Clone, Debug)]
pub struct LongPair {
    /// Their place among the levels: pair × fields + field.
    pub at: usize,
    /// Their symbols, which are below the left text's length plus one.
    pub texts: [Vec<u32>; 2],
}

impl PairBatch {
    /// An empty batch. No field may have bands, since a stream has no frequencies.
    pub fn new(fields: &[Field]) -> Result<Self> {
        check_count(fields.len())?;
        fields.iter().try_for_each(Field::require_no_bands)?;
        let (strings, lengths, ids, long) = Default::default();
        Ok(Self { fields: fields.to_vec(), strings, lengths, ids, long })
    }

    /// Adds a pair: its two ids, and each record's value for every field. On an error the batch
    /// stays as it was.
    pub fn push(&mut self, ids: [u64; 2], left: &[impl AsRef<str>], right: &[impl AsRef<str>]) -> Result<()> {
        let (pair, fields) = (self.len(), self.fields.len());
        if left.len() != fields || right.len() != fields {
            let (left, right) = (left.len(), right.len());
            return Err(Error::Input(format!(
                "pair {pair} has {left} and {right} values for {fields} fields"
            )));
        }
        for (field, (left, right)) in left.iter().zip(right).enumerate() {
            let values = parse_pair(&self.fields[field], pair, [left.as_ref(), right.as_ref()]);
            let (values, at) = (values.inspect_err(|_| self.truncate(pair))?, self.lengths.len());
            let long = pack(values, self.strings.push_mut([[0; STRIDE]; 2]), self.lengths.push_mut([0; 2]));
            self.long.extend(long.map(|texts| LongPair { at, texts }));
        }
        self.ids.push(ids);
        Ok(())
    }

    /// Packs so many `pairs` on threads. `texts` gives those of a pair and a field, and a pair's ids are its place.
    pub(super) fn of_all<'a>(
        fields: &[Field],
        pairs: usize,
        texts: impl Fn(usize, usize) -> [&'a str; 2] + Sync,
    ) -> Result<Self> {
        let (mut strings, mut lengths) =
            (zeroed_vec(pairs * fields.len())?, zeroed_vec(pairs * fields.len())?);
        let values = strings.par_iter_mut().zip(&mut lengths).enumerate().with_min_len(TASK_VALUES);
        let packed = values.filter_map(|(at, (strings, lengths))| {
            let (pair, field) = (at / fields.len(), at % fields.len());
            let long = parse_pair(&fields[field], pair, texts(pair, field))
                .map(|values| pack(values, strings, lengths));
            Some(long.transpose()?.map(|texts| LongPair { at, texts }))
        });
        // The error is that of the first bad pair, whichever thread met it.
        let long = packed.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        let ids = (0..pairs as u64).map(|pair| [pair; 2]).collect();
        Ok(Self { fields: fields.to_vec(), strings, lengths, ids, long })
    }

    /// Keeps the first `pairs` pairs, and the memory for more.
    pub fn truncate(&mut self, pairs: usize) {
        let values = pairs.saturating_mul(self.fields.len());
        self.strings.truncate(values);
        self.lengths.truncate(values);
        self.ids.truncate(pairs);
        self.long.truncate(self.long.partition_point(|long| long.at < values));
    }

    /// The number of pairs.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// How each field is compared.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The left and right id of each pair.
    pub fn ids(&self) -> &[[u64; 2]] {
        &self.ids
    }

    /// The left and right string of each field of each pair, padded with zeros.
    pub fn strings(&self) -> &[[[u8; STRIDE]; 2]] {
        &self.strings
    }

    /// Their lengths; 0 is a blank.
    pub fn lengths(&self) -> &[[u16; 2]] {
        &self.lengths
    }

    /// The values that the stride cannot hold, in order.
    pub fn long(&self) -> &[LongPair] {
        &self.long
    }

    /// The shape of the job that compares these pairs.
    pub fn shape(&self) -> CompareShape {
        streamed_shape(&self.fields, Pairs::Streamed(self.len()))
    }
}

/// What a `field` makes of the two `texts` of a `pair`.
#[inline]
pub(super) fn parse_pair<'a>(field: &Field, pair: usize, texts: [&'a str; 2]) -> Result<[Parsed<'a>; 2]> {
    match texts.map(|text| parse(field.measure(), text)) {
        [Ok(left), Ok(right)] => Ok([left, right]),
        [Err(problem), _] | [_, Err(problem)] => {
            Err(Error::Input(format!("field `{}` of pair {pair}: {problem}", field.name())))
        }
    }
}

/// Writes two `values` over zeros, or returns their symbols if the stride cannot hold them.
fn pack(
    values: [Parsed<'_>; 2],
    strings: &mut [[u8; STRIDE]; 2],
    lengths: &mut [u16; 2],
) -> Option<[Vec<u32>; 2]> {
    let mut put = |side: usize, bytes: &[u8]| {
        strings[side][..bytes.len()].copy_from_slice(bytes);
        lengths[side] = bytes.len() as u16;
    };
    let texts = values.each_ref().map(Parsed::text);
    let plain = |text: &&str| text.len() <= STRIDE && text.bytes().all(|byte| u32::from(byte) < NO_SYMBOL);
    if texts.iter().all(plain) {
        for (side, value) in values.iter().enumerate() {
            match value {
                Parsed::Number(number) => put(side, &number.to_le_bytes()),
                _ => put(side, texts[side].as_bytes()),
            }
        }
        return None;
    }
    let texts = renumber(texts);
    if texts.iter().any(|text| text.len() > STRIDE) {
        return Some(texts);
    }
    for (side, text) in texts.iter().enumerate() {
        put(side, &text.iter().map(|&symbol| symbol as u8).collect::<Vec<_>>());
    }
    None
}

pub(super) fn streamed_shape(fields: &[Field], pairs: Pairs) -> CompareShape {
    let field =
        |field: &Field| FieldShape { levels: field.levels(), ..FieldShape::new(field.measure(), 0, STRIDE) };
    CompareShape { fields: fields.iter().map(field).collect(), records: 0, pairs }
}

/// Numbers the left text's code points as they first appear. All that only the right text has get
/// the next number: no measure compares a text with itself.
pub(super) fn renumber([left, right]: [&str; 2]) -> [Vec<u32>; 2] {
    let mut known = indexmap::IndexSet::<char, foldhash::fast::RandomState>::default();
    let left = left.chars().map(|point| known.insert_full(point).0 as u32).collect();
    [left, right.chars().map(|point| known.get_index_of(&point).unwrap_or(known.len()) as u32).collect()]
}
