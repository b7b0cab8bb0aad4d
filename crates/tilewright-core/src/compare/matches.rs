//! What an all-pairs job is asked, and what it finds.

use super::{
    Blocks, ComparePlan, FixedWeights, MAX_FIELDS, Pairing, Pairs, Records, Weights, layout::LEVELS_PER_WORD,
};
use crate::{Error, Report, Result};
use foldhash::HashMap;
use rayon::prelude::*;

/// The most pairs that an all-pairs job returns, unless it is told otherwise.
pub const MAX_MATCHES: usize = 100_000_000;
/// The most different patterns in a histogram.
pub const MAX_PATTERNS: usize = 1 << 23;

/// A request to compare every pair of some [`Records`].
#[derive(Clone, Copy, Debug)]
pub struct AllPairs<'a> {
    /// Returns the pairs that match with at least this probability under these weights.
    pub threshold: Option<(&'a Weights, f64)>,
    /// Counts the pairs with each pattern of levels. Without this, a pair that provably cannot
    /// reach the threshold is dropped early, which is several times faster.
    pub histogram: bool,
    /// Pairs only the records of one block.
    pub blocks: Option<&'a Blocks>,
    /// Fails as soon as more pairs than this reach the threshold.
    pub max_matches: usize,
}

impl<'a> AllPairs<'a> {
    /// The histogram alone.
    pub fn histogram() -> Self {
        Self { threshold: None, histogram: true, blocks: None, max_matches: MAX_MATCHES }
    }

    /// The pairs that match with at least this `probability`, alone.
    pub fn above(weights: &'a Weights, probability: f64) -> Self {
        Self { threshold: Some((weights, probability)), histogram: false, ..Self::histogram() }
    }

    /// The number of pairs that it asks for.
    pub fn count(&self, records: &Records) -> Result<u64> {
        self.blocks.map_or(Ok(records.pair_count()), |blocks| blocks.pair_count(records))
    }

    /// These pairs, as a job's shape has them.
    pub fn pairs(&self, pairing: &Pairing) -> Pairs {
        Pairs::All { count: pairing.count(), histogram: self.histogram }
    }
}

/// A level for each field, and the pairs that have them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    /// The levels.
    pub levels: Vec<u8>,
    /// The number of pairs.
    pub count: u64,
}

/// The answer to [`AllPairs`].
#[derive(Clone, Debug)]
pub struct Matches {
    /// The pairs that reach the threshold, ascending. Within one table, the lower index is the left.
    pub pairs: Vec<[u32; 2]>,
    /// Their levels, `pairs × fields`.
    pub levels: Vec<u8>,
    /// Their weights, without the prior.
    pub weights: Vec<f32>,
    /// Their probabilities.
    pub probabilities: Vec<f32>,
    /// Every pattern that occurs, ascending, if the histogram was asked for.
    pub histogram: Vec<Pattern>,
    /// The number of pairs in the job.
    pub compared: u64,
    /// Those of them whose levels were worked out; the others were dropped early.
    pub examined: u64,
    /// What was to run.
    pub plan: ComparePlan,
    /// What ran.
    pub report: Report,
}

impl Matches {
    /// Adds the pairs of another part of the job, with their levels, weights and probabilities. Call
    /// [`sort`](Self::sort) after the last.
    pub fn extend(&mut self, pairs: &[[u32; 2]], levels: &[u8], weights: &[f32], probabilities: &[f32]) {
        self.pairs.extend(pairs);
        self.levels.extend(levels);
        self.weights.extend(weights);
        self.probabilities.extend(probabilities);
    }

    /// Puts the pairs back in ascending order, each once.
    pub fn sort(&mut self) {
        let (fields, mut order) =
            (self.levels.len() / self.pairs.len().max(1), Vec::from_iter(0..self.pairs.len()));
        order.par_sort_by_key(|&at| self.pairs[at]);
        order.dedup_by_key(|at| self.pairs[*at]);
        self.levels = order.iter().flat_map(|&at| &self.levels[at * fields..][..fields]).copied().collect();
        (self.pairs, self.weights, self.probabilities) =
            order.iter().map(|&at| (self.pairs[at], self.weights[at], self.probabilities[at])).collect();
    }
}

/// Collects what the tiles of an all-pairs job find, in any order. For backends.
pub struct Findings<'a> {
    records: &'a Records,
    max_matches: usize,
    /// The weights; all 0 if no threshold was given.
    pub weights: FixedWeights,
    /// The least weight of a pair that is returned.
    pub threshold: i32,
    /// Pairs whose levels were worked out.
    pub examined: u64,
    pairs: Vec<[u32; 2]>,
    levels: Vec<u8>,
    patterns: HashMap<[u32; MAX_FIELDS / LEVELS_PER_WORD], u64>,
}

impl<'a> Findings<'a> {
    /// Checks the request.
    pub fn new(records: &'a Records, request: &AllPairs<'_>) -> Result<Self> {
        let (weights, threshold) = match request.threshold {
            Some((weights, probability)) if (0.0..=1.0).contains(&probability) => {
                let threshold = weights.weight_at(probability) * f64::from(FixedWeights::BIT);
                (weights.fixed(records.fields())?, threshold.ceil() as i32)
            }
            Some((_, probability)) => {
                return Err(Error::Input(format!("the threshold must be from 0 to 1, not {probability}")));
            }
            None => (Weights::even(records.fields()).fixed(records.fields())?, i32::MAX),
        };
        let (pairs, levels, patterns) = Default::default();
        Ok(Self {
            records,
            max_matches: request.max_matches,
            weights,
            threshold,
            examined: 0,
            pairs,
            levels,
            patterns,
        })
    }

    /// The level of each of `fields` fields in `key`.
    #[inline]
    pub fn levels(key: &[u32], fields: usize) -> impl Iterator<Item = u32> {
        (0..fields).map(|field| key[field / LEVELS_PER_WORD] >> (4 * (field % LEVELS_PER_WORD)) & 15)
    }

    /// Adds a pair of record numbers, if its `key` reaches the threshold.
    pub fn offer(&mut self, [a, b]: [u32; 2], key: &[u32]) -> Result<()> {
        let levels = || Self::levels(key, self.records.fields().len());
        if self.weights.sum(levels()) < self.threshold {
            return Ok(());
        }
        if self.pairs.len() == self.max_matches {
            let most = self.max_matches;
            return Err(Error::Input(format!(
                "more than {most} pairs reach the threshold; raise it, or block"
            )));
        }
        self.pairs.push([a.min(b), a.max(b) - self.records.right_start()]);
        self.levels.extend(levels().map(|level| level as u8));
        Ok(())
    }

    /// Counts `pairs` more pairs with `key`.
    pub fn tally(&mut self, key: &[u32], pairs: u64) -> Result<()> {
        *self.patterns.entry(std::array::from_fn(|word| key.get(word).copied().unwrap_or(0))).or_default() +=
            pairs;
        if self.patterns.len() <= MAX_PATTERNS {
            return Ok(());
        }
        Err(Error::Input(format!(
            "the histogram has more than {MAX_PATTERNS} patterns; use fewer fields, levels or records"
        )))
    }

    /// The answer, in an order that does not depend on the backend.
    pub fn finish(self, compared: u64, plan: ComparePlan, report: Report) -> Matches {
        let fields = self.records.fields().len();
        let mut order: Vec<_> = self.pairs.into_iter().zip(self.levels.chunks(fields)).collect();
        order.par_sort_unstable_by_key(|&(pair, _)| pair);
        let score =
            |(_, levels): &(_, &[u8])| self.weights.score(self.weights.sum(levels.iter().map(|&l| l.into())));
        let (weights, probabilities) = order.par_iter().with_min_len(1 << 12).map(score).unzip();
        let pattern = |(key, &count): (&[u32; _], &u64)| Pattern {
            levels: Self::levels(key, fields).map(|level| level as u8).collect(),
            count,
        };
        let mut histogram: Vec<_> = self.patterns.iter().map(pattern).collect();
        histogram.par_sort_unstable();
        Matches {
            pairs: order.iter().map(|&(pair, _)| pair).collect(),
            levels: order.iter().flat_map(|&(_, levels)| levels).copied().collect(),
            weights,
            probabilities,
            histogram,
            compared,
            examined: self.examined,
            plan,
            report,
        }
    }
}
