//! Transfers between a packed device buffer and runs of a host array, such as the rows of a tile.

use super::{Call, Driver, Order, Region};
use std::ops::Range;
use tilewright_core::Result;

/// Runs of fewer words than this pass through one host copy, since each transfer has a fixed cost.
const SHORT_WORDS: usize = 1 << 16;

/// Each run, with its place when they lie end to end.
pub fn packed(runs: Vec<Range<usize>>) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    runs.into_iter().scan(0, |end, run| {
        *end += run.len();
        Some((run.clone(), *end - run.len()..*end))
    })
}

/// The words of all the `runs`, if they are short.
fn short(runs: &[Range<usize>]) -> Option<usize> {
    Some(runs.iter().map(Range::len).sum())
        .filter(|&words| runs.len() > 1 && words < SHORT_WORDS * runs.len())
}

impl<D: Driver> Call<'_, D> {
    /// Uploads these `runs` of `values` to the start of `to`. No queued launch may touch `to`.
    pub fn upload_runs(
        &mut self,
        to: Region<'_, D::Memory>,
        values: &[f32],
        runs: Vec<Range<usize>>,
    ) -> Result<()> {
        if short(&runs).is_some() {
            let joined = Vec::from_iter(runs.into_iter().map(|run| &values[run])).concat();
            return self.upload(to, bytemuck::cast_slice(&joined));
        }
        packed(runs).try_for_each(|(run, own)| self.upload(to.words(own), bytemuck::cast_slice(&values[run])))
    }

    /// Fills these `runs` of `values` from the start of `from`, which no queued launch may touch.
    pub fn download_runs(
        &mut self,
        from: Region<'_, D::Memory>,
        values: &mut [f32],
        runs: Vec<Range<usize>>,
    ) -> Result<()> {
        let mut download =
            |from, to: &mut [f32]| self.download(from, bytemuck::cast_slice_mut(to), Order::Alongside);
        let Some(words) = short(&runs) else {
            return packed(runs).try_for_each(|(run, own)| download(from.words(own), &mut values[run]));
        };
        let mut joined = vec![0.0; words];
        download(from, &mut joined)?;
        packed(runs).for_each(|(run, own)| values[run].copy_from_slice(&joined[own]));
        Ok(())
    }
}
