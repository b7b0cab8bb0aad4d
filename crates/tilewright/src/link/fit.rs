//! Fits a model to counts of level patterns, with no labels.
//!
//! Plain expectation-maximisation takes any group of pairs that agree more than chance allows for
//! matches, such as neighbours. So it only gives a start. Each field's m is then taken from the
//! pairs that the *other* fields alone put beyond doubt, and the prior from how many pairs are
//! beyond doubt.

use super::{
    counts::{ByLevel, Counts, known},
    groups::Group,
    spec::Spec,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};
use tilewright_core::{
    Result,
    compare::{Field, Pattern, Weights},
};

/// The natural log odds beyond which a pair is taken for a match, under the reference prior.
const CUT: f64 = 6.0;
/// Pairs that the first guess of m counts for.
const GUESS_PAIRS: f64 = 4.0;
/// In the final model, a combination of levels in a group may seem this many times rarer than it
/// is. No sum of weights fits all combinations, and with no leeway a lone field counts too little.
const LEEWAY: f64 = 16.0;
/// Fewer pairs than this beyond the cut say too little about a field.
const FEW: f64 = 20.0;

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
    /// Each level's share of all pairs.
    shares: ByLevel,
    /// The most pairs that any sample had at each level.
    seen: ByLevel,
    pub groups: Vec<Group>,
    /// Whether m is still the first guess, since the data bear out no other.
    pub is_guess: bool,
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
        let groups = Group::find(all, fields, reference);
        let mut model = Self {
            given,
            m: guess.clone(),
            shares: u.clone(),
            u,
            seen,
            groups,
            is_guess: false,
            prior: reference,
            reference,
            guess,
            filled,
        };
        model.observe(all);
        model.is_guess = model.independent_fields() < 2;
        for _ in 0..if model.is_guess { 0 } else { 30 } {
            let odds = model.odds(all, model.prior);
            let shares: Vec<_> = odds.iter().map(|odds| 1.0 / (1.0 + (-odds).exp())).collect();
            let matches: f64 =
                all.patterns.iter().zip(&shares).map(|(pattern, share)| pattern.count as f64 * share).sum();
            model.take_m(&all.sum(&like, |index, _, _| shares[index]), 0.0);
            model.prior = ((matches + 0.5) / (all.pairs + 0.5 / reference)).min(0.5);
        }
        // Pairs that are seldom equal in any rare field are alike for some other reason.
        let equal = |field: usize| model.m[field][fields[field].gaps().len()..].iter().sum::<f64>();
        if model.telling().all(|field| equal(field) < 0.25) {
            (model.m, model.prior, model.is_guess) = (model.guess.clone(), reference, true);
            model.keep_given();
        }
        model
    }

    /// The fields whose best level is rare.
    fn telling(&self) -> impl Iterator<Item = usize> {
        (0..self.shares.len()).filter(|&field| self.shares[field].last().is_some_and(|&share| share < 0.2))
    }

    /// How many of those there are, counting a group as one. One alone fits any split into matches
    /// and others equally well.
    fn independent_fields(&self) -> usize {
        let unit = |field| {
            self.groups
                .iter()
                .find(|group| group.fields.contains(&field))
                .map_or(field, |group| group.fields[0])
        };
        self.telling().map(unit).collect::<BTreeSet<_>>().len()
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
            .map(|pattern| known(&pattern.levels).fold(start, |sum, (field, level)| sum + logs[field][level]))
            .collect()
    }

    /// Raises u to what `counts` show. A smaller sample may have missed the rarest levels.
    fn observe(&mut self, counts: &Counts) {
        let seen = counts.sum(&self.u, |_, _, _| 1.0);
        self.seen
            .iter_mut()
            .flatten()
            .zip(seen.iter().flatten())
            .for_each(|(most, seen)| *most = most.max(*seen));
        for ((shares, seen), filled) in self.shares.iter_mut().zip(seen).zip(&self.filled) {
            let pairs = (counts.pairs * filled).max(1.0);
            shares.iter_mut().zip(seen).for_each(|(share, seen)| *share = share.max(seen / pairs).min(1.0));
        }
        self.groups.iter_mut().for_each(|group| group.observe(counts));
        self.take_u(0.0, 1.0);
    }

    /// Sets u from the shares of all pairs, less those of matches at this `prior`. For a rare level
    /// they are most of it, and the rest is too uncertain to take below a tenth.
    fn take_u(&mut self, prior: f64, leeway: f64) {
        let others =
            |share: f64, m: f64| ((share - prior * m) / (1.0 - prior)).clamp(0.1 * share, share.max(1.0));
        for ((u, &share), &m) in
            self.u.iter_mut().flatten().zip(self.shares.iter().flatten()).zip(self.m.iter().flatten())
        {
            *u = others(share, m);
        }
        self.groups
            .iter()
            .for_each(|group| group.raise(&mut self.u, &self.m, |share, m| others(share, m) / leeway));
        self.keep_given();
    }

    /// As [`refine`](Self::refine), for the `counts` of a further sample.
    pub fn extend(&mut self, counts: &Counts) -> f64 {
        self.observe(counts);
        self.refine(counts)
    }

    /// Fits m and the prior to `counts` that it has seen, and returns how many of their pairs are beyond doubt.
    pub fn refine(&mut self, counts: &Counts) -> f64 {
        for _ in 0..20 {
            let (odds, logs) = (self.odds(counts, self.reference), self.logs());
            let mut without: Vec<_> = vec![None; logs.len()];
            for group in &self.groups {
                let rest = |(pattern, odds): (&Pattern, &f64)| {
                    let members = known(&pattern.levels).filter(|(field, _)| group.fields.contains(field));
                    odds - members.map(|(field, level)| logs[field][level]).sum::<f64>()
                };
                let rest: Rc<[f64]> = counts.patterns.iter().zip(&odds).map(rest).collect();
                group.fields.iter().for_each(|&field| without[field] = Some(rest.clone()));
            }
            let sure = counts.sum(&logs, |index, field, level| {
                f64::from(
                    without[field].as_ref().map_or(odds[index] - logs[field][level], |rest| rest[index])
                        > CUT,
                )
            });
            self.is_guess &= sure.iter().filter(|sure| sure.iter().sum::<f64>() >= FEW).count() < sure.len();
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
        let mut spread = BTreeMap::from([(0, 1.0)]);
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

    /// Takes the matches out of u, which has been a share of all pairs so far.
    pub fn set_matches_apart(&mut self) {
        self.take_u(self.prior, LEEWAY);
        // A level that was hardly seen owes its weight to smoothing. Other tables may reach it.
        for ((u, m), seen) in self.u.iter_mut().zip(&self.m).zip(&self.seen) {
            let mut stricter = f64::INFINITY;
            for level in (0..u.len()).rev() {
                let most = if level == 0 { stricter.min(1.0) } else { stricter };
                u[level] = if seen[level] < 5.0 { u[level].max(m[level] / most).min(1.0) } else { u[level] };
                stricter = stricter.min(m[level] / u[level]);
            }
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
