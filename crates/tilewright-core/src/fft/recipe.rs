//! What a GPU prepares for a job: one chain, or if a signal outgrows the device, a few short ones.

use super::{Chain, FftPlan, FftShape, GpuFftPlan, Sweep, factors};
use crate::{Device, Error, Limit, Location, Refusal, Result};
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

/// The ways to take a transform of `length` points: whole, and as a matrix.
fn visits(length: usize) -> impl Iterator<Item = Vec<usize>> + Clone {
    [vec![length]].into_iter().chain(factors::split(length, 2, 1 << 20))
}

impl Recipe {
    /// The chains of `shape` that take the fewest visits to `device`, and let a host signal through `budget`.
    pub fn new(shape: &FftShape, device: &Device, budget: u64) -> Result<Self> {
        let fitting = |shapes: Vec<(usize, FftShape)>, streamed| {
            let chain = |(sweep, shape)| Ok((sweep, Arc::new(Chain::new(&shape, device)?)));
            let recipe = Self {
                shape: *shape,
                chains: shapes.into_iter().map(chain).collect::<Result<_>>()?,
                streamed,
            };
            recipe.plan(1, Location::Host, device, budget).map(|_| recipe)
        };
        let mut nearest = match fitting(vec![(0, *shape)], false) {
            Err(Error::Refused(refusal)) => refusal,
            whole => return whole,
        };
        let sweeps = shape.smooth_sweeps();
        let seconds: Vec<_> = sweeps.get(1).map_or(vec![Vec::new()], |sweep| visits(sweep.length).collect());
        for lengths in visits(sweeps[0].length)
            .flat_map(|first| seconds.iter().map(move |second| [first.clone(), second.clone()]))
        {
            let legs = (0..).zip(lengths).flat_map(|(sweep, lengths)| {
                lengths.into_iter().map(move |length| (sweep, FftShape::forward(length)))
            });
            match fitting(legs.collect(), true) {
                Err(Error::Refused(refusal)) => nearest = nearest.nearer(refusal),
                // A padded frame may be longer than any one transform.
                Err(_) => {}
                recipe => return recipe,
            }
        }
        Err(nearest.into())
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
        self.shape.check_batch(batch)?;
        let gathered = |sweep: Sweep| {
            let most = if sweep.down {
                sweep.columns * batch.min(1)
            } else {
                batch * sweep.rows * sweep.framing.frames
            };
            (sweep, (STREAMED_POINTS / sweep.length).max(1).min(most))
        };
        let sweeps = Vec::from_iter(self.shape.smooth_sweeps().into_iter().map(gathered));
        let leg = |(index, chain): &(usize, Arc<Chain>)| {
            let ((sweep, frames), others) = (sweeps[*index], self.table_bytes() - chain.table_bytes());
            let lines = frames * (sweep.length / chain.shape.length);
            match GpuFftPlan::new(chain, lines, Location::Host, device, budget.saturating_sub(others)) {
                Err(Error::Refused(refusal)) if refusal.limit == Limit::Memory => {
                    Err(Refusal { needed: refusal.needed + others, available: budget, ..refusal }.into())
                }
                plan => Ok((*index, plan?)),
            }
        };
        let legs: Vec<Result<_>> = self.chains.iter().map(leg).collect();
        let need = |leg: &&Result<_>| if let Err(Error::Refused(refusal)) = leg { refusal.needed } else { 0 };
        // The leg that needs the most says what would be enough.
        legs.iter().max_by_key(need).cloned().transpose()?;
        let legs = legs.into_iter().collect::<Result<_>>()?;
        Ok(FftPlan::Streamed(Box::new(StreamedFftPlan { shape: self.shape, batch, sweeps, legs, budget })))
    }
}

impl FftPlan {
    /// Plans for `batch` host signals on a GPU.
    pub fn for_shape(shape: &FftShape, batch: usize, device: &Device, budget: u64) -> Result<Self> {
        Recipe::new(shape, device, budget)?.plan(batch, Location::Host, device, budget)
    }
}
