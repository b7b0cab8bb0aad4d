//! What a GPU prepares for a job: one chain, or if a signal outgrows the device, a few short ones.

use super::{Chain, FftPlan, FftShape, GpuFftPlan, Sweep, factors};
use crate::{Device, Error, Result, route::Location};
use std::sync::Arc;

/// The points that the host gathers for each visit to the device, unless one frame has more.
const STREAMED_POINTS: usize = 1 << 22;

/// The chains of a job on one device. They serve any number of signals.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    /// The job.
    pub shape: FftShape,
    /// The job's own chain; or, if it is streamed, plain transforms, each with the number of its sweep.
    pub chains: Vec<(usize, Arc<Chain>)>,
    /// Whether the host holds the frames, and the device only transforms them.
    pub streamed: bool,
}

/// How a job runs when one signal outgrows a binding or the memory.
///
/// The host gathers frames, weights them and writes them out. A frame that is itself too long is
/// taken as a matrix: the device transforms its columns and then its rows.
#[derive(Clone, Debug, PartialEq)]
pub struct StreamedFftPlan {
    /// The job.
    pub shape: FftShape,
    /// The number of signals.
    pub batch: usize,
    /// Its sweeps, each with the frames that the host gathers at once.
    pub sweeps: Vec<(Sweep, usize)>,
    /// The plan of each plain transform for that many frames, with the number of its sweep.
    pub legs: Vec<(usize, GpuFftPlan)>,
    /// The memory that it may use.
    pub budget: u64,
}

/// The chain of `shape`, if host signals can pass through `budget`.
fn fitting(shape: &FftShape, device: &Device, budget: u64) -> Result<Arc<Chain>> {
    let chain = Arc::new(Chain::new(shape, device)?);
    GpuFftPlan::new(&chain, 2, Location::Host, device, budget).map(|_| chain)
}

impl Recipe {
    /// The chains of `shape` that fit `device` and `budget`.
    pub fn new(shape: &FftShape, device: &Device, budget: u64) -> Result<Self> {
        let refusal = match fitting(shape, device, budget) {
            Err(Error::Refused(refusal)) => refusal,
            chain => return Ok(Self { shape: *shape, chains: vec![(0, chain?)], streamed: false }),
        };
        // Half the budget is left for the tables of the others.
        let plain = |length| fitting(&FftShape::forward(length), device, budget / 2);
        let mut chains = Vec::new();
        for (index, Sweep { length, .. }) in shape.smooth_sweeps().into_iter().enumerate() {
            let in_two =
                |_| factors::split(length, 2, 1 << 20).ok_or(refusal)?.into_iter().map(plain).collect();
            let legs: Result<Vec<_>> = plain(length).map(|chain| vec![chain]).or_else(in_two);
            chains.extend(legs?.into_iter().map(|chain| (index, chain)));
        }
        Ok(Self { shape: *shape, chains, streamed: true })
    }

    /// The size of all its tables.
    pub fn table_bytes(&self) -> u64 {
        self.chains.iter().map(|(_, chain)| chain.table_bytes()).sum()
    }

    /// Plans for `batch` signals. The `budget` includes the tables.
    pub fn plan(&self, batch: usize, location: Location, device: &Device, budget: u64) -> Result<FftPlan> {
        if !self.streamed {
            return Ok(FftPlan::Gpu(Box::new(GpuFftPlan::new(
                &self.chains[0].1,
                batch,
                location,
                device,
                budget,
            )?)));
        }
        let gathered = |sweep: Sweep| {
            let frames = batch.saturating_mul(sweep.rows * sweep.framing.frames);
            let most = if sweep.columns > 1 { sweep.columns * batch.min(1) } else { frames };
            (sweep, (STREAMED_POINTS / sweep.length).max(1).min(most))
        };
        let sweeps = Vec::from_iter(self.shape.smooth_sweeps().into_iter().map(gathered));
        let leg = |(index, chain): &(usize, Arc<Chain>)| {
            let (sweep, frames) = sweeps[*index];
            let budget = budget.saturating_sub(self.table_bytes() - chain.table_bytes());
            Ok((
                *index,
                GpuFftPlan::new(
                    chain,
                    frames * (sweep.length / chain.shape.length),
                    Location::Host,
                    device,
                    budget,
                )?,
            ))
        };
        let legs = self.chains.iter().map(leg).collect::<Result<_>>()?;
        Ok(FftPlan::Streamed(Box::new(StreamedFftPlan { shape: self.shape, batch, sweeps, legs, budget })))
    }
}

impl FftPlan {
    /// Plans for `batch` host signals on a GPU.
    pub fn for_shape(shape: &FftShape, batch: usize, device: &Device, budget: u64) -> Result<Self> {
        Recipe::new(shape, device, budget)?.plan(batch, Location::Host, device, budget)
    }
}
