//! A dictionary on the host, checked once for every backend.

use super::{DictionaryShape, Rank};
use crate::{Error, Result};
use rayon::prelude::*;
use std::{borrow::Cow, sync::Arc};

/// A checked dictionary on the host, borrowed or owned. Clones share the values.
#[derive(Clone, Debug)]
pub struct Items<'a> {
    values: Arc<Cow<'a, [f32]>>,
    bias: Option<Arc<Cow<'a, [f32]>>>,
    shape: DictionaryShape,
    largest: f32,
}

impl<'a> Items<'a> {
    /// Takes row-major items of `dim` values each. They must all be finite.
    pub fn new(values: impl Into<Cow<'a, [f32]>>, dim: usize, rank: Rank) -> Result<Self> {
        Self::for_rows(values, dim, rank, usize::MAX)
    }

    /// The same for one route of this many `rows`. If they are few, preparing would take longer than the
    /// route: the items are then scanned as they are, and checked only if a row turns out invalid.
    pub fn for_rows(values: impl Into<Cow<'a, [f32]>>, dim: usize, rank: Rank, rows: usize) -> Result<Self> {
        let values = values.into();
        let shape = DictionaryShape::of_values(values.len(), dim, rank)?;
        let items = Self { values: Arc::new(values), bias: None, shape, largest: f32::NAN };
        if are_few(rows) {
            return Ok(items);
        }
        let largest = items.measure()?;
        Ok(Self {
            shape: DictionaryShape { crest: crest(largest, deviation(&items.values)), ..shape },
            largest,
            ..items
        })
    }

    /// Fails if an item is not finite. Backends call it on finding an invalid row.
    pub fn check(&self) -> Result<()> {
        if self.largest.is_nan() { self.measure().map(drop) } else { Ok(()) }
    }

    fn measure(&self) -> Result<f32> {
        let (values, dim) = (self.values(), self.shape.dim);
        largest_magnitude(values).map_err(|at| {
            let (item, column, value) = (at / dim, at % dim, values[at]);
            Error::Input(format!("item {item} holds {value} in column {column}; items must be finite, and within ±3.4e38 to fit f32"))
        })
    }

    /// Adds `bias[i]` to every dot product with item `i`, before anything else is done with it.
    pub fn with_bias(self, bias: impl Into<Cow<'a, [f32]>>) -> Result<Self> {
        let bias = bias.into();
        let shape = self.shape.with_bias(bias.len())?;
        largest_magnitude(&bias).map_err(|item| {
            Error::Input(format!("the bias of item {item} is {}; it must be finite in f32", bias[item]))
        })?;
        Ok(Self { bias: Some(Arc::new(bias)), shape, ..self })
    }

    /// Its shape.
    pub fn shape(&self) -> &DictionaryShape {
        &self.shape
    }

    /// The items, row-major.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The bias of each item.
    pub fn bias(&self) -> Option<&[f32]> {
        self.bias.as_ref().map(|bias| &bias[..])
    }

    /// The largest absolute value among the items; NaN if they were not checked.
    pub fn largest(&self) -> f32 {
        self.largest
    }
}

/// Whether one route of these `rows` is over before a dictionary would be prepared.
pub(super) fn are_few(rows: usize) -> bool {
    (1..=64).contains(&rows)
}

/// The largest absolute value, or the position of the first value that is not finite.
fn largest_magnitude(values: &[f32]) -> Result<f32, usize> {
    // Magnitudes order like their bits, with infinity and NaN last, and this loop vectorises.
    let most = |values: &[f32]| values.iter().fold(0, |most, value| most.max(value.abs().to_bits() as i32));
    let bits = values.par_chunks(1 << 20).map(most).max().unwrap_or(0);
    match f32::from_bits(bits as u32) {
        largest if largest.is_finite() => Ok(largest),
        _ => Err(values.iter().take_while(|value| value.is_finite()).count()),
    }
}

/// The standard deviation of a sample of the values.
fn deviation(values: &[f32]) -> f64 {
    // A large prime step meets every column of any usual width.
    let step = if values.len() > 1 << 20 {
        4_099
    } else if values.len() > 1 << 14 {
        67
    } else {
        1
    };
    let sample = || values.iter().step_by(step).map(|&value| f64::from(value));
    let count = sample().len() as f64;
    let mean = sample().sum::<f64>() / count;
    (sample().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt()
}

/// `largest` in standard deviations, saturating.
pub(super) fn crest(largest: f32, deviation: f64) -> u8 {
    if deviation > 0.0 { (f64::from(largest) / deviation).ceil() as u8 } else { u8::MAX }
}
