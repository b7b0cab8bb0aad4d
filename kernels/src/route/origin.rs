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
                let mut pad = |from: &Buffer<f32>, from_stride: usize, to_stride: usize, to_at: usize| {
                    let (from, device) = (gpu.region_of(from)?, gpu.limits());
                    let words = |own: &Range<usize>| {
                        (range.start + own.start) * from_stride..(range.start + own.end) * from_stride
                    };
                    if from_stride == to_stride {
                        return call.copy(
                            from.words(words(&(0..range.len()))),
                            to.words(to_at..to_at + range.len() * to_stride),
                        );
                    }
                    DictionaryPlan::pad_pieces(range.len(), to_stride, device).ranges().try_for_each(
                        |piece| {
                            let (rows, to_at) = (piece.len(), to_at + piece.start * to_stride);
                            let (from, from_at) = from.bindable(&words(&piece), device.alignment);
                            let args = MoveArgs {
                                rows,
                                width: to_stride,
                                from_stride,
                                to_stride,
                                first: 0,
                                from_at,
                                to_at,
                            };
                            let to = to.words(0..to_at + rows * to_stride);
                            // SAFETY: both regions were just cut to the words that these scalars name.
                            unsafe {
                                call.launch(
                                    &DictionaryPlan::pad(rows, to_stride, device)?,
                                    &[from, to],
                                    &args,
                                )
                            }
                        },
                    )
                };
                pad(items.values(), dim, pitch, 0)?;
                items.bias().map_or(Ok(()), |bias| pad(bias, 1, 4, bias_at))
            }
        }
    }
}
