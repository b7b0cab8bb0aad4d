//! An array of any shape and order, real or complex, as signals along its last axis.

use super::{Array, array::column_major_start};
use anyhow::Result;
use rayon::prelude::*;
use std::{borrow::Cow, ops::Range};

impl Array {
    /// These `rows` as f32 words, each cut or padded with zeros to `width` values. With `complex` a value is
    /// two words, as it must be if the array is complex. Its last axis must not be empty.
    pub fn signals(&self, rows: Range<usize>, width: usize, complex: bool) -> Result<Cow<'_, [f32]>> {
        let (layout, words) = (self.layout(), 1 + usize::from(complex));
        let (leading, own) = (&layout.shape[..layout.shape.len() - 1], layout.shape[layout.shape.len() - 1]);
        let (parts, count) = (1 + usize::from(layout.complex), leading.iter().product::<usize>());
        let column_major = layout.column_major && count > 1;
        if !column_major && width == own && parts == words {
            return self.elements(rows.start * own * parts..rows.end * own * parts);
        }
        let mut values = self.room(rows.len(), width * words)?;
        let read = |one_part: &mut Vec<f32>, (row, values): (usize, &mut [f32])| {
            let (start, step) =
                if column_major { (column_major_start(row, leading), count) } else { (row * own, 1) };
            one_part.resize(own.min(width), 0.0);
            for part in 0..parts {
                self.decode(start * parts + part, step * parts, one_part);
                values[part..].iter_mut().step_by(words).zip(&*one_part).for_each(|(to, value)| *to = *value);
            }
        };
        rows.clone().into_par_iter().zip(values.par_chunks_mut(width * words)).for_each_init(Vec::new, read);
        Ok(Cow::Owned(values))
    }
}
