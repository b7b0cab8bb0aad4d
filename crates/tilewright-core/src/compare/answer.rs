//! What a comparison of given pairs returns, and the prepared records that return it.

use super::{ComparePlan, Field, FixedWeights, Weights};
use crate::{Buffer, Report, Result, host::zeroed_vec};

/// What to compute for each pair.
#[derive(Clone, Copy, Debug)]
pub enum Want<'a> {
    /// Levels, and the weight and probability that they give.
    Scores(&'a Weights),
    /// The similarities and distances themselves.
    Raw,
}

impl Want<'_> {
    /// The weights for `fields`, if scores are wanted. For backends.
    pub fn weights(self, fields: &[Field]) -> Result<Option<FixedWeights>> {
        match self {
            Self::Scores(weights) => weights.fixed(fields).map(Some),
            Self::Raw => Ok(None),
        }
    }
}

/// The answer for streamed or index pairs, in their order. What was not wanted is empty.
#[derive(Clone, Debug)]
pub struct Compared<Words = Vec<u32>, Floats = Vec<f32>> {
    /// `pairs × fields` levels.
    pub levels: Words,
    /// The sum of each pair's log2(m/u), without the prior.
    pub weights: Floats,
    /// The probability that each pair matches.
    pub probabilities: Floats,
    /// `pairs × fields` similarities and distances. Blank text counts as empty; a blank number or
    /// date gives NaN.
    pub raw: Floats,
    /// What was to run.
    pub plan: ComparePlan,
    /// What ran.
    pub report: Report,
}

/// The answer for index pairs, left in the backend's memory.
pub type ResidentCompared = Compared<Buffer<u32>, Buffer<f32>>;

impl Compared {
    /// The arrays that are wanted, for a backend to fill.
    pub fn allocate(
        pairs: usize,
        fields: usize,
        raw: bool,
        plan: ComparePlan,
        report: Report,
    ) -> Result<Self> {
        let (scored, measured) = if raw { (0, pairs) } else { (pairs, 0) };
        Ok(Self {
            levels: zeroed_vec(scored * fields)?,
            weights: zeroed_vec(scored)?,
            probabilities: zeroed_vec(scored)?,
            raw: zeroed_vec(measured * fields)?,
            plan,
            report,
        })
    }

    /// A word for each field of each pair, then the weights and the probabilities. For backends.
    pub fn outputs(&mut self) -> (&mut [u32], &mut [f32], &mut [f32]) {
        let words =
            if self.raw.is_empty() { &mut self.levels[..] } else { bytemuck::cast_slice_mut(&mut self.raw) };
        (words, &mut self.weights, &mut self.probabilities)
    }

    /// Copies the answer into the memory of `backend`.
    pub fn upload(self, backend: &dyn crate::Backend) -> Result<ResidentCompared> {
        Ok(Compared {
            levels: Buffer::upload(backend, &self.levels)?,
            weights: Buffer::upload(backend, &self.weights)?,
            probabilities: Buffer::upload(backend, &self.probabilities)?,
            raw: Buffer::upload(backend, &self.raw)?,
            plan: self.plan,
            report: self.report,
        })
    }
}

impl ResidentCompared {
    /// Copies the answer to the host.
    pub fn to_host(&self) -> Result<Compared> {
        Ok(Compared {
            levels: self.levels.to_vec()?,
            weights: self.weights.to_vec()?,
            probabilities: self.probabilities.to_vec()?,
            raw: self.raw.to_vec()?,
            plan: self.plan.clone(),
            report: self.report.clone(),
        })
    }
}

/// Records prepared on one backend.
pub trait Comparer: Send + Sync {
    /// Compares `pairs`, each an index into the left table and one into the right.
    fn compare(&self, pairs: &[[u32; 2]], want: Want<'_>) -> Result<Compared>;

    /// Compares pairs that are in the backend's memory, two indices each, and leaves the answer there.
    fn compare_resident(&self, pairs: &Buffer<u32>, want: Want<'_>) -> Result<ResidentCompared>;
}

impl Buffer<u32> {
    /// The number of index pairs that it holds. For backends.
    pub fn pair_count(&self) -> Result<usize> {
        if self.len().is_multiple_of(2) {
            return Ok(self.len() / 2);
        }
        Err(crate::Error::Input(format!("{} indices are not a whole number of pairs", self.len())))
    }
}
