//! The bins of a histogram.

use super::Stats;
use crate::{Error, Result};

/// The most bins.
pub const MAX_BINS: usize = 1 << 22;

/// Bins of equal width. Each holds its lower edge, and the last holds both.
#[derive(Clone, Debug, PartialEq)]
pub struct Bins {
    edges: Vec<f32>,
    guess: Guess,
}

/// A line that gives a value's bin, but for rounding. For backends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guess {
    /// Bins for each unit of value.
    pub scale: f32,
    /// The place of 0.
    pub offset: f32,
    /// The most bins by which it is off. If that is near an edge, the edges decide.
    pub error: f32,
}

impl Bins {
    /// `count` bins from `low` to `high`. The edges are worked out in f64 and rounded to f32.
    pub fn new(count: usize, low: f64, high: f64) -> Result<Self> {
        Self::check_count(count)?;
        if !(low < high && (low as f32).is_finite() && (high as f32).is_finite()) {
            return Err(Error::Input(format!(
                "the bins would run from {low} to {high}; give a range that rises and is finite in f32"
            )));
        }
        let inner = (0..count).map(|at| (low + at as f64 * ((high - low) / count as f64)) as f32);
        let edges = Vec::from_iter(inner.chain([high as f32]));
        Ok(Self { guess: Guess::through(&edges), edges })
    }

    /// Rejects a number of bins that is past the limit, or 0.
    pub fn check_count(count: usize) -> Result<()> {
        match count {
            1..=MAX_BINS => Ok(()),
            _ => Err(Error::Input(format!("there are {count} bins; there must be from 1 to {MAX_BINS}"))),
        }
    }

    /// `count` bins over the [`span`](Self::span) of these `lines`.
    pub fn spanning(count: usize, lines: &[Stats]) -> Result<Self> {
        let [low, high] = Self::span(lines);
        Self::new(count, low, high)
    }

    /// The least cell of these `lines` and the greatest. As in NumPy, a single value gets ½ on each side,
    /// and no values get the range from 0 to 1.
    pub fn span(lines: &[Stats]) -> [f64; 2] {
        let low = lines.iter().filter_map(Stats::min).reduce(f32::min).unwrap_or(0.0);
        let high = lines.iter().filter_map(Stats::max).reduce(f32::max).unwrap_or(1.0);
        let spare = if low == high { (f64::from(low.abs()) * 1e-15).max(0.5) } else { 0.0 };
        [f64::from(low) - spare, f64::from(high) + spare]
    }

    /// Their number.
    pub fn count(&self) -> usize {
        self.edges.len() - 1
    }

    /// Their edges, which are one more.
    pub fn edges(&self) -> &[f32] {
        &self.edges
    }

    /// The bin of a `value` that lies within the bins.
    #[inline]
    pub fn of(&self, value: f32) -> usize {
        let (Guess { scale, offset, error }, last) = (self.guess, self.count() - 1);
        let (bin, reach) = (((value * scale + offset) as usize).min(last), error as usize + 1);
        let first = bin.saturating_sub(reach);
        first + self.edges[first + 1..=last.min(bin + reach)].partition_point(|&edge| edge <= value)
    }

    /// The line through the edges. For backends.
    pub fn guess(&self) -> Guess {
        self.guess
    }
}

impl Guess {
    fn through(edges: &[f32]) -> Self {
        let (count, [low, high]) =
            ((edges.len() - 1) as f64, [0, edges.len() - 1].map(|at| f64::from(edges[at])));
        let scale = count / (high - low);
        let error = 4.0 * f64::from(f32::EPSILON) * (count + scale * low.abs().max(high.abs()));
        match (1e-37..1e30).contains(&scale) && error < count {
            true => Self { scale: scale as f32, offset: (-low * scale) as f32, error: error as f32 },
            false => Self { scale: 0.0, offset: 0.0, error: count as f32 },
        }
    }
}
