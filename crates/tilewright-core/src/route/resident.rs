//! A dictionary in a backend's memory, checked where it lies.

use super::{
    DictionaryShape, Items, Rank,
    items::{are_few, crest},
};
use crate::{Backend, Buffer, Cells, Error, Result, reduce::Reduction};

/// A checked dictionary in the memory of one backend. Clones share the values.
#[derive(Clone, Debug)]
pub struct ResidentItems {
    values: Buffer<f32>,
    bias: Option<Buffer<f32>>,
    shape: DictionaryShape,
    largest: f32,
}

/// The largest absolute value and the standard deviation of `values`, which must all be finite.
fn measure(backend: &dyn Backend, what: &str, values: &Buffer<f32>) -> Result<(f32, f64)> {
    let stats = backend.stats(&Reduction::whole(values.len()), Cells::Device(values))?.values[0];
    let largest = stats.max().zip(stats.min()).map_or(0.0, |(max, min)| max.abs().max(min.abs()));
    match stats.missing == 0 && largest.is_finite() {
        true => Ok((largest, stats.variance().map_or(0.0, f64::sqrt))),
        false => Err(Error::Input(format!("the {what} must be finite, and within ±3.4e38 to fit f32"))),
    }
}

impl ResidentItems {
    /// As [`Items::for_rows`] and [`Items::with_bias`], for buffers of `backend`. For any number of routes,
    /// `rows` is `usize::MAX`.
    pub fn new(
        backend: &dyn Backend,
        values: Buffer<f32>,
        dim: usize,
        rank: Rank,
        bias: Option<Buffer<f32>>,
        rows: usize,
    ) -> Result<Self> {
        let mut shape = DictionaryShape::of_values(values.len(), dim, rank)?;
        if let Some(bias) = &bias {
            shape = shape.with_bias(bias.len())?;
            measure(backend, "bias", bias)?;
        }
        if are_few(rows) {
            return Ok(Self { values, bias, shape, largest: f32::NAN });
        }
        let (largest, deviation) = measure(backend, "items", &values)?;
        Ok(Self {
            values,
            bias,
            shape: DictionaryShape { crest: crest(largest, deviation), ..shape },
            largest,
        })
    }

    /// As [`Items::check`].
    pub fn check(&self, backend: &dyn Backend) -> Result<()> {
        if self.largest.is_nan() { measure(backend, "items", &self.values).map(drop) } else { Ok(()) }
    }

    /// Its shape.
    pub fn shape(&self) -> &DictionaryShape {
        &self.shape
    }

    /// The items, row-major.
    pub fn values(&self) -> &Buffer<f32> {
        &self.values
    }

    /// The bias of each item.
    pub fn bias(&self) -> Option<&Buffer<f32>> {
        self.bias.as_ref()
    }

    /// The largest absolute value among the items; NaN if they were not checked.
    pub fn largest(&self) -> f32 {
        self.largest
    }

    /// Copies it to the host.
    pub fn to_host(&self) -> Result<Items<'static>> {
        let items = Items::new(self.values.to_vec()?, self.shape.dim, self.shape.rank)?;
        self.bias.iter().try_fold(items, |items, bias| items.with_bias(bias.to_vec()?))
    }
}
