//! Gathers the counts that a model is fitted to, from samples that grow until they hold enough matches.

use super::{Linker, counts::Counts, fit::Model, spec::rounded};
use std::collections::BTreeMap;
use tilewright_core::{
    Backend, Result,
    compare::{AllPairs, Blocks, Column, Field, Pattern, Records, layout},
};

/// Sure matches that are enough to train on.
const ENOUGH: f64 = 5000.0;
/// The likely matches that a screen keeps for training have at least this probability.
const LIKELY: f64 = 0.05;
/// Rough operations that the first sample may cost.
const AFFORDABLE: u64 = 1 << 36;

impl Linker {
    /// About `pairs` of `out_of` pairs: the same records whenever they are asked for.
    pub(super) fn sample(&self, pairs: u64, out_of: u64) -> (Records, Vec<Blocks>) {
        // Pairs thin out as the square of the records. A small table beside a large one stays whole.
        let share = pairs as f64 / out_of.max(1) as f64;
        let (left, right) = self.records.sides();
        let small = right.map_or(0.0, |right| (1000.0 / left.min(right) as f64).min(1.0)).max(share.sqrt());
        let left_is_small = right.is_some_and(|right| left < right);
        let keep = |record: usize| {
            let mixed = (record as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            let mixed = (mixed ^ mixed >> 31).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            let share = if (record < left) == left_is_small { small } else { share / small };
            ((mixed >> 11) as f64) < share * (1u64 << 53) as f64
        };
        (self.records.select(keep), self.blocks.iter().map(|blocks| blocks.select(keep)).collect())
    }

    /// The pairs of which every level is counted: fewer if texts are long, or if there are so many
    /// patterns that nearly every pair has its own.
    fn first_sample(&self) -> u64 {
        let (fields, records) = (self.records.fields(), self.records.len());
        let patterns: f64 = fields.iter().map(|field| field.levels() as f64).product();
        let operations = |(field, column): (&Field, &Column)| {
            let lengths = (0..records)
                .step_by(records.div_ceil(1000).max(1))
                .map(|record| column.value_of(record as u32).len.into());
            let cost = |len: usize| {
                layout::operations(field.measure(), len, true)
                    * (len.div_ceil(layout::LONGEST).max(1) as u64).pow(2)
            };
            lengths.clone().map(cost).sum::<u64>() / lengths.count().max(1) as u64
        };
        let operations: u64 = fields.iter().zip(self.records.columns()).map(operations).sum();
        (AFFORDABLE / operations.max(1)).clamp(1 << 12, if patterns < 1e8 { 1 << 25 } else { 1 << 19 })
    }

    /// Fills in whatever the spec lacks of a model. The samples are the same on every backend.
    pub fn train(&mut self, backend: &dyn Backend) -> Result<()> {
        if self.spec.is_trained() {
            return Ok(());
        }
        let (all, fields) = (self.records.pair_count(), self.records.fields());
        let mut pairs = self.first_sample();
        let swept = backend.compare_all(&self.sample(pairs, all).0, &AllPairs::histogram())?;
        let counts = Counts { patterns: swept.histogram, pairs: swept.compared as f64 };
        let mut model = Model::start(&self.spec, fields, &counts, self.prior(1.0));
        let mut sure = model.refine(&counts);

        let most = all.min((64 * pairs).max(self.pair_count()? / 8));
        while sure < ENOUGH && pairs < most {
            pairs = most.min(16 * pairs);
            let sample = self.sample(pairs, all).0;
            sure = model.extend(&likely(backend, &model, &sample, &[])?);
        }
        if sure < ENOUGH / 20.0 && pairs < all && !self.blocks.is_empty() {
            model.extend(&likely(backend, &model, &self.records, &self.blocks)?);
        }

        model.set_matches_apart();
        self.guessed = model.is_guess && self.spec.fields.iter().any(|field| field.m.is_empty());
        let Model { m, u, prior, groups, .. } = model;
        self.groups = groups.into_iter().map(|group| group.fields).collect();
        self.spec.matches_per_record.get_or_insert(rounded(prior * self.partners(), 4));
        for ((field, m), u) in self.spec.fields.iter_mut().zip(m).zip(u) {
            for (given, fitted) in
                [(&mut field.m, m), (&mut field.u, u)].into_iter().filter(|(given, _)| given.is_empty())
            {
                *given = fitted.into_iter().map(|share| rounded(share, 4)).collect();
            }
        }
        Ok(())
    }
}

/// The patterns of the likely matches among `records`.
fn likely(backend: &dyn Backend, model: &Model<'_>, records: &Records, blocks: &[Blocks]) -> Result<Counts> {
    let matches = super::search(backend, records, blocks, &model.reference_weights()?, LIKELY, &|_| ())?;
    let mut counts = BTreeMap::<&[u8], u64>::new();
    matches.levels.chunks(records.fields().len()).for_each(|levels| *counts.entry(levels).or_default() += 1);
    let patterns =
        counts.into_iter().map(|(levels, count)| Pattern { levels: levels.into(), count }).collect();
    Ok(Counts { patterns, pairs: records.pair_count() as f64 })
}
