//! One or two tables of records, encoded once for many comparisons.

use super::{Column, CompareShape, Field, FieldShape, Pairs, field::check_count};
use crate::{Error, Result};
use rayon::prelude::*;

/// The most records in one or two tables together.
pub const MAX_RECORDS: usize = 1 << 31;

/// The records of one table, or of a left and a right one.
///
/// A pair is an index into the left table and one into the right; one table serves as both.
/// Backends number the right table's records after the left's.
#[derive(Clone, Debug)]
pub struct Records {
    fields: Vec<Field>,
    columns: Vec<Column>,
    shapes: Vec<FieldShape>,
    left: usize,
    right: Option<usize>,
}

impl Records {
    /// One table, as a column of texts for each field. Blank texts are missing values.
    pub fn new<S: AsRef<str> + Sync>(fields: &[Field], columns: &[impl AsRef<[S]> + Sync]) -> Result<Self> {
        Self::encode(fields, columns, None)
    }

    /// Two tables, each as [`new`](Self::new) takes one.
    pub fn of_two<S: AsRef<str> + Sync, C: AsRef<[S]> + Sync>(
        fields: &[Field],
        left: &[C],
        right: &[C],
    ) -> Result<Self> {
        Self::encode(fields, left, Some(right))
    }

    fn encode<S: AsRef<str> + Sync, C: AsRef<[S]> + Sync>(
        fields: &[Field],
        left: &[C],
        right: Option<&[C]>,
    ) -> Result<Self> {
        check_count(fields.len())?;
        let (left_len, right_len) =
            (length(fields, left)?, right.map(|right| length(fields, right)).transpose()?);
        check_records(left_len, right_len)?;
        let encode = |(index, field): (usize, &Field)| {
            let (lefts, rights) =
                (left[index].as_ref(), right.map_or(&[][..], |right| right[index].as_ref()));
            let text =
                |record: usize| lefts.get(record).unwrap_or_else(|| &rights[record - left_len]).as_ref();
            Column::new(field, left_len + rights.len(), text).map_err(|(record, problem)| {
                let place = match (record.checked_sub(left_len), right) {
                    (Some(record), _) => format!("right record {record}"),
                    (None, Some(_)) => format!("left record {record}"),
                    (None, None) => format!("record {record}"),
                };
                Error::Input(format!("field `{}` of {place}: {problem}", field.name()))
            })
        };
        let columns: Vec<_> = fields.par_iter().enumerate().map(encode).collect();
        Ok(Self::assemble(fields, columns.into_iter().collect::<Result<_>>()?, left_len, right_len))
    }

    fn assemble(fields: &[Field], columns: Vec<Column>, left: usize, right: Option<usize>) -> Self {
        let shapes = columns.iter().zip(fields).map(|(column, field)| column.shape(field)).collect();
        Self { fields: fields.to_vec(), columns, shapes, left, right }
    }

    /// The records for which `keep` holds, given each one's number. Their frequency bands stay.
    pub fn select(&self, keep: impl Fn(usize) -> bool) -> Self {
        let kept: Vec<usize> = (0..self.len()).filter(|&record| keep(record)).collect();
        self.take(&kept, self.right.map(|_| self.left))
    }

    /// The records with these ascending `numbers`: as one table, or as two that part at the number `right`.
    /// Their frequency bands stay.
    pub fn take(&self, numbers: &[usize], right: Option<usize>) -> Self {
        let left = numbers.partition_point(|&record| right.is_none_or(|right| record < right));
        let columns = self.columns.par_iter().map(|column| column.select(numbers.iter().copied())).collect();
        Self::assemble(&self.fields, columns, left, right.map(|_| numbers.len() - left))
    }

    /// How each field is compared.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The values of each field.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The records of the left table, and of the right if there is one.
    pub fn sides(&self) -> (usize, Option<usize>) {
        (self.left, self.right)
    }

    /// The records of both tables.
    pub fn len(&self) -> usize {
        self.left + self.right.unwrap_or(0)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of pairs among them: within the one table, or between the two.
    pub fn pair_count(&self) -> u64 {
        pair_count(self.left, self.right)
    }

    /// The number of the first record that a pair's right index can name.
    #[inline]
    pub fn right_start(&self) -> u32 {
        self.right.map_or(0, |_| self.left as u32)
    }

    /// The shape of a job on these records.
    pub fn shape(&self, pairs: Pairs) -> CompareShape {
        CompareShape { fields: self.shapes.clone(), records: self.len(), pairs }
    }

    /// Fails if a pair names a record that does not exist.
    pub fn check_pairs(&self, pairs: &[[u32; 2]]) -> Result<()> {
        let (left, right) = (self.left, self.right.unwrap_or(self.left));
        let outside = |&[l, r]: &[u32; 2]| l as usize >= left || r as usize >= right;
        match pairs.par_iter().with_min_len(1 << 18).position_first(outside) {
            None => Ok(()),
            Some(at) => Err(Error::Input(format!(
                "pair {at} is {:?}, and the tables have {left} and {right} records",
                pairs[at]
            ))),
        }
    }
}

/// The pairs within a table of `left` records, or between it and one of `right`, saturating.
pub fn pair_count(left: usize, right: Option<usize>) -> u64 {
    let left = left as u64;
    right.map_or(left.saturating_mul(left.saturating_sub(1)) / 2, |right| left.saturating_mul(right as u64))
}

/// The records in a table, whose columns must be as many as the fields and equally long.
fn length<S>(fields: &[Field], columns: &[impl AsRef<[S]>]) -> Result<usize> {
    if columns.len() != fields.len() {
        return Err(Error::Input(format!("there are {} fields and {} columns", fields.len(), columns.len())));
    }
    let len = columns[0].as_ref().len();
    for (field, column) in fields.iter().zip(columns) {
        let values = column.as_ref().len();
        field.require(values == len, format_args!("it has {values} values and the first field has {len}"))?;
    }
    Ok(len)
}

pub(super) fn check_records(left: usize, right: Option<usize>) -> Result<()> {
    let records = left.saturating_add(right.unwrap_or(0));
    if records <= MAX_RECORDS {
        return Ok(());
    }
    Err(Error::Input(format!("there are {records} records and the limit is {MAX_RECORDS}")))
}
