//! Where a dictionary's items come from, and how they become a shard.

use super::args::MoveArgs;
use crate::host::{Call, Driver, Gpu, Region};
use std::ops::Range;
use tilewright_core::{
    Buffer, Device, Result,
    route::{DictionaryPlan, DictionaryShape, Items, Location, ResidentItems},
};

#[derive(Clone)]
pub enum Origin<'a> {
    Host(Items<'a>),
    Device(ResidentItems),
}

impl Origin<'_> {
    pub fn shape(&self) -> &DictionaryShape {
        match self {
            Self::Host(items) => items.shape(),
            Self::Device(items) => items.shape(),
        }
    }

    pub fn largest(&self) -> f32 {
        match self {
            Self::Host(items) => items.largest(),
            Self::Device(items) => items.largest(),
        }
    }

    /// The layout for a `budget`.
    pub fn plan(&self, device: &Device, budget: u64) -> Result<DictionaryPlan> {
        let location = if matches!(self, Self::Host(_)) { Location::Host } else { Location::Device };
        Ok(DictionaryPlan::new(self.shape(), device, budget)?.of_items(
            location,
            self.largest().is_nan(),
            device,
        ))
    }

    /// Fails if an item is not finite. The GPU must not be held.
    pub fn check<D: Driver>(&self, gpu: &Gpu<D>) -> Result<()> {
        match self {
            Self::Host(items) => items.check(),
            Self::Device(items) => items.check(gpu),
        }
    }

    /// Lays out the items `range` as a shard: their values, each padded to `pitch`, then their biases.
    pub fn lay_out<D: Driver>(
        &self,
        (gpu, call): (&Gpu<D>, &mut Call<'_, D>),
        to: Region<'_, D::Memory>,
        range: Range<usize>,
        pitch: usize,
    ) -> Result<()> {
        let (dim, bias_at) = (self.shape().dim, range.len() * pitch);
        match self {
            Self::Host(items) => {
                call.upload_padded(to, &items.values()[range.start * dim..range.end * dim], dim, pitch)?;
                let Some(bias) = items.bias() else { return Ok(()) };
                call.upload_padded(to.words(bias_at..bias_at + 4 * range.len()), &bias[range], 1, 4)
            }
            Self::Device(items) => {
                pad((gpu, call), items.values(), range.clone(), (to, 0), [dim, pitch])?;
                let Some(bias) = items.bias() else { return Ok(()) };
                pad((gpu, call), bias, range, (to, bias_at), [1, 4])
            }
        }
    }
}

/// Copies these `rows` of a buffer to the word `start` of `to`, each padded from the first stride to the second.
fn pad<D: Driver>(
    (gpu, call): (&Gpu<D>, &mut Call<'_, D>),
    from: &Buffer<f32>,
    rows: Range<usize>,
    (to, start): (Region<'_, D::Memory>, usize),
    [from_stride, to_stride]: [usize; 2],
) -> Result<()> {
    let (from, device) = (gpu.region_of(from)?, gpu.limits());
    if from_stride == to_stride {
        let words = rows.start * from_stride..rows.end * from_stride;
        return call.copy(from.words(words), to.words(start..start + rows.len() * to_stride));
    }
    for piece in DictionaryPlan::pad_pieces(rows.len(), to_stride, device).ranges() {
        let words = (rows.start + piece.start) * from_stride..(rows.start + piece.end) * from_stride;
        let (from, from_at) = from.bindable(&words, device.alignment);
        let (to, to_at) = (to.words(0..start + piece.end * to_stride), start + piece.start * to_stride);
        let args = MoveArgs {
            rows: piece.len(),
            width: to_stride,
            from_stride,
            to_stride,
            first: 0,
            from_at,
            to_at,
        };
        let launch = DictionaryPlan::pad(piece.len(), to_stride, device)?;
        // SAFETY: both regions were just cut to the words that these scalars name.
        unsafe { call.launch(&launch, &[from, to], &args)? };
    }
    Ok(())
}
