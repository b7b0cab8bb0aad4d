//! Fits a model to counts of level patterns, with no labels.
//!
//! Plain expectation-maximisation takes any group of pairs that agree more than chance allows for
//! matches, such as neighbours. So it only gives a start. Each field's m is then taken from the
//! pairs that the *other* fields alone put beyond doubt, and the prior from how many pairs are
//! beyond doubt.

use super::spec::Spec;
use tilewright_core::{
    Result,
    compare::{Field, Pattern, Weights},
};

/// The natural log odds beyond which a pair is taken for a match, under the reference prior.
const CUT: f64 = 6.0;
/// Pairs that the first guess of m counts for.
const GUESS_PAIRS: f64 = 4.0;
/// Fewer pairs than this beyond the cut say too little about a field.
const FEW: f64 = 20.0;

/// For each field, a number for each level from 1 up.
type ByLevel = Vec<Vec<f64>>;

/// Some of the patterns among so many pairs: all of them, or all that are likely matches.
pub struct Counts {
    pub patterns: Vec<Pattern>,
    pub pairs: f64,
}

impl Counts {
    /// For each level of each field, the sum of its pairs' `share`, given the pattern's number and the field.
    fn sum(&self, like: &ByLevel, share: impl Fn(usize, usize, usize) -> f64) -> ByLevel {
        let mut sums: ByLevel = like.iter().map(|levels| vec![0.0; levels.len()]).collect();
        for (index, pattern) in self.patterns.iter().enumerate() {
            for (field, level) in known(pattern) {
                sums[field][level] += pattern.count as f64 * share(index, field, level);
            }
        }
        sums
    }
}

/// Each field of `pattern` that is not null, and the index of its level.
fn known(pattern: &Pattern) -> impl Iterator<Item = (usize, usize)> {
    pattern
        .levels
        .iter()
        .enumerate()
        .filter_map(|(field, &level)| Some((field, usize::from(level).checked_sub(1)?)))
}

fn normalised(counts: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let total: f64 = counts.clone().sum();
    counts.map(|count| count / total).collect()
}

fn log_odds(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln()
}

/// A Fellegi-Sunter model.
pub struct Model<'a> {
    /// What the user has fixed.
    given: &'a Spec,
    pub m: ByLevel,
    pub u: ByLevel,
    /// The probability that a pair matches.
    pub prior: f64,
    /// That of one match for each record.
    reference: f64,
    guess: ByLevel,
    /// For each field, the share of pairs in which it is not null.
    filled: Vec<f64>,
}

impl<'a> Model<'a> {
    /// Takes u from `all` the patterns of a sample, and a start for m and the prior.
    pub fn start(given: &'a Spec, fields: &[Field], all: &Counts, reference: f64) -> Self {
        let like: ByLevel = fields.iter().map(|field| vec![0.0; field.levels() - 1]).collect();
        let seen = all.sum(&like, |_, _, _| 1.0);
        let filled = seen.iter().map(|seen| seen.iter().sum::<f64>() / all.pairs.max(1.0)).collect();
        let u = seen.iter().map(|seen| normalised(seen.iter().map(|count| count + 0.5))).collect::<ByLevel>();
        let guess: ByLevel = fields.iter().map(guess).collect();
        let mut model = Self { given, m: guess.clone(), u, prior: reference, reference, guess, filled };
        model.keep_given();
        // One field alone fits any split into matches and others equally well.
        for _ in 0..if fields.len() > 1 { 30 } else { 0 } {
            let odds = model.odds(all, model.prior);
            let shares: Vec<_> = odds.iter().map(|odds| 1.0 / (1.0 + (-odds).exp())).collect();
            let matches: f64 =
                all.patterns.iter().zip(&shares).map(|(pattern, share)| pattern.count as f64 * share).sum();
            model.take_m(&all.sum(&like, |index, _, _| shares[index]), 0.0);
            model.prior = ((matches + 0.5) / (all.pairs + 0.5 / reference)).min(0.5);
        }
        model
    }

    fn keep_given(&mut self) {
        for ((given, m), u) in self.given.fields.iter().zip(&mut self.m).zip(&mut self.u) {
            [(m, &given.m), (u, &given.u)]
                .into_iter()
                .filter(|(_, given)| !given.is_empty())
                .for_each(|(ours, given)| ours.clone_from(given));
        }
    }

    /// Sets m from `matches` by level, for each field that has at least `least` of them.
    fn take_m(&mut self, matches: &ByLevel, least: f64) {
        for ((m, matches), guess) in self.m.iter_mut().zip(matches).zip(&self.guess) {
            if matches.iter().sum::<f64>() >= least {
                *m = normalised(matches.iter().zip(guess).map(|(count, guess)| count + GUESS_PAIRS * guess));
            }
        }
        self.keep_given();
    }

    /// The natural log of m/u.
    fn logs(&self) -> ByLevel {
        self.m
            .iter()
            .zip(&self.u)
            .map(|(m, u)| m.iter().zip(u).map(|(m, u)| (m / u).ln()).collect())
            .collect()
    }

    /// The natural log odds of each pattern.
    fn odds(&self, counts: &Counts, prior: f64) -> Vec<f64> {
        let (logs, start) = (self.logs(), log_odds(prior));
        counts
            .patterns
            .iter()
            .map(|pattern| known(pattern).fold(start, |sum, (field, level)| sum + logs[field][level]))
            .collect()
    }

    /// Fits m and the prior to `counts`, and returns how many of its pairs are beyond doubt.
    pub fn refine(&mut self, counts: &Counts) -> f64 {
        // A small sample may have missed the rarest levels.
        let seen = counts.sum(&self.u, |_, _, _| 1.0);
        for ((u, seen), filled) in self.u.iter_mut().zip(seen).zip(&self.filled) {
            u.iter_mut()
                .zip(seen)
                .for_each(|(u, seen)| *u = u.max(seen / (counts.pairs * filled).max(1.0)).min(1.0));
        }
        for _ in 0..20 {
            let (odds, logs) = (self.odds(counts, self.reference), self.logs());
            let sure =
                counts.sum(&logs, |index, field, level| f64::from(odds[index] - logs[field][level] > CUT));
            self.take_m(&sure, FEW);
        }
        let odds = self.odds(counts, self.reference);
        let sure = counts
            .patterns
            .iter()
            .zip(odds)
            .filter(|(_, odds)| *odds > CUT)
            .map(|(pattern, _)| pattern.count)
            .sum::<u64>() as f64;
        let expected = self.share_beyond_doubt();
        if expected > 0.05 {
            self.prior = ((sure + 0.5) / expected / counts.pairs.max(1.0)).min(0.5);
        }
        sure
    }

    /// The share of matches that the model expects beyond the cut.
    fn share_beyond_doubt(&self) -> f64 {
        const STEPS: f64 = 16.0;
        let mut spread = std::collections::BTreeMap::from([(0, 1.0)]);
        for ((m, logs), filled) in self.m.iter().zip(self.logs()).zip(&self.filled) {
            let steps = m.iter().zip(&logs).map(|(m, log)| ((log * STEPS).round() as i64, m * filled));
            let before = std::mem::take(&mut spread);
            for (step, chance) in steps.chain([(0, 1.0 - filled)]) {
                before
                    .iter()
                    .for_each(|(sum, share)| *spread.entry(sum + step).or_default() += share * chance);
            }
        }
        spread.range(((CUT - log_odds(self.reference)) * STEPS).ceil() as i64..).map(|(_, share)| share).sum()
    }

    /// Takes the matches out of u, which has been a share of all pairs so far. For a rare level
    /// they are most of it, and the rest is too uncertain to take below a tenth.
    pub fn set_matches_apart(&mut self) {
        for (u, m) in self.u.iter_mut().flatten().zip(self.m.iter().flatten()) {
            *u = ((*u - self.prior * m) / (1.0 - self.prior)).clamp(0.1 * *u, 1.0);
        }
    }

    /// The model under the reference prior.
    pub fn reference_weights(&self) -> Result<Weights> {
        Weights::new(self.reference, &self.m, &self.u)
    }
}

/// Before any data: most matches agree as far as the levels can tell, and some not at all.
fn guess(field: &Field) -> Vec<f64> {
    let (levels, best) = (field.levels() - 1, field.bands().len() + 1);
    let share = |level: usize| match level {
        0 => 0.1,
        _ if level >= levels - best => 0.75 / best as f64,
        _ => 0.15 / (levels - best - 1) as f64,
    };
    normalised((0..levels).map(share))
}
