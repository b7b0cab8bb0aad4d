//! Columns that go together, such as a town and its postcode, or a name and an e-mail address.
//!
//! The model adds up its fields as if they were independent, so it would count their one piece of
//! evidence several times and take neighbours or namesakes for matches. Their u is therefore
//! raised until no combination of their levels seems rarer than it is.

use super::counts::{ByLevel, Counts, known};
use petgraph::unionfind::UnionFind;
use rayon::prelude::*;
use std::collections::{BTreeMap, HashSet};
use tilewright_core::compare::Field;

/// Two fields go together if they agree together this many times as often as chance allows,
const LIFT: f64 = 3.0;
/// and in this many times as many pairs as matches explain.
const OVER_USUAL: f64 = 3.0;
/// Matches are close in two fields at most this many times as often as they are equal in both.
const CLOSE_OVER_EQUAL: f64 = 4.0;

/// Some fields that go together.
pub struct Group {
    pub fields: Vec<usize>,
    /// The share of pairs in which just these of them are null.
    nulls: BTreeMap<Vec<bool>, f64>,
    /// For their levels, the share of the pairs with the same nulls that have them.
    shares: BTreeMap<Vec<u8>, f64>,
}

/// The shares of pairs in which two fields agree together beyond chance.
struct Excess {
    fields: [usize; 2],
    /// At the levels where that is largest.
    close: f64,
    /// Where both are equal.
    equal: f64,
}

/// `None` if the two agree too often for an excess to show.
fn excess(all: &Counts, [f, g]: [usize; 2], fields: &[Field]) -> Option<Excess> {
    let mut at_least = vec![vec![0.0; fields[g].levels() - 1]; fields[f].levels() - 1];
    for pattern in all.patterns.iter().filter(|pattern| pattern.levels[f] > 0 && pattern.levels[g] > 0) {
        at_least[usize::from(pattern.levels[f]) - 1][usize::from(pattern.levels[g]) - 1] +=
            pattern.count as f64;
    }
    let mut above = vec![0.0; fields[g].levels() - 1];
    for row in at_least.iter_mut().rev() {
        let mut beyond = 0.0;
        for (count, above) in row.iter_mut().zip(&mut above).rev() {
            beyond += *count;
            *above += beyond;
            *count = *above;
        }
    }
    let total = at_least[0][0];
    let beyond = |[ours, theirs]: [usize; 2]| {
        let (seen, chance) = (at_least[ours][theirs], at_least[ours][0] * at_least[0][theirs] / total);
        if seen > LIFT * chance + 10.0 { (seen - chance) / total } else { 0.0 }
    };
    let [ours, theirs] = [f, g].map(|field| fields[field].levels() - 2);
    let levels = (0..=ours).flat_map(|ours| (0..=theirs).map(move |theirs| [ours, theirs]));
    (LIFT * at_least[ours][0].max(at_least[0][theirs]) < total).then(|| Excess {
        fields: [f, g],
        close: levels.map(beyond).fold(0.0, f64::max),
        equal: beyond([f, g].map(|field| fields[field].gaps().len())),
    })
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}

impl Group {
    /// The groups among `all` the patterns of a sample. `reference` is the prior of one match for each record.
    pub fn find(all: &Counts, fields: &[Field], reference: f64) -> Vec<Self> {
        let twos = (0..fields.len()).into_par_iter().flat_map_iter(|f| (0..f).map(move |g| [f, g]));
        let excesses: Vec<_> = twos.filter_map(|two| excess(all, two, fields)).collect();
        // Matches give every two fields about the same excess, unless a field is noise even in a
        // match. So the median tells them: over all fields, or over those that show any excess.
        let usual = |counts: &dyn Fn(&usize) -> bool| {
            let twos = || excesses.iter().filter(|two| two.fields.iter().all(counts));
            median(twos().map(|two| two.close)).min(CLOSE_OVER_EQUAL * median(twos().map(|two| two.equal)))
        };
        let live: HashSet<_> =
            excesses.iter().filter(|two| two.close > 0.0).flat_map(|two| two.fields).collect();
        let among_live =
            (OVER_USUAL * usual(&|field| live.contains(field))).clamp(0.25 * reference, 2.0 * reference);
        let least = (OVER_USUAL * usual(&|_| true)).max(among_live);
        let mut sets = UnionFind::new(fields.len());
        for Excess { fields: [f, g], .. } in excesses.into_iter().filter(|two| two.close > least) {
            sets.union(f, g);
        }
        let members = |root| (0..fields.len()).filter(|&field| sets.find(field) == root).collect::<Vec<_>>();
        let group = |fields: Vec<usize>| {
            let mut nulls = BTreeMap::new();
            for pattern in &all.patterns {
                let null = fields.iter().map(|&field| pattern.levels[field] == 0).collect();
                *nulls.entry(null).or_default() += pattern.count as f64 / all.pairs;
            }
            Self { fields, nulls, shares: BTreeMap::new() }
        };
        (0..fields.len()).map(members).filter(|fields| fields.len() > 1).map(group).collect()
    }

    /// Learns from `counts` how common each combination of levels is, at least.
    pub fn observe(&mut self, counts: &Counts) {
        let mut seen = BTreeMap::<Vec<u8>, f64>::new();
        for pattern in &counts.patterns {
            *seen.entry(self.fields.iter().map(|&field| pattern.levels[field]).collect()).or_default() +=
                pattern.count as f64;
        }
        for (levels, count) in seen {
            let null: Vec<_> = levels.iter().map(|&level| level == 0).collect();
            // A combination that was seen only a few times may be there by luck.
            if let Some(alike) = self.nulls.get(&null).filter(|_| count > 4.0) {
                let share = self.shares.entry(levels).or_default();
                *share = share.max((count - 2.0 * count.sqrt()) / (alike * counts.pairs));
            }
        }
    }

    /// Raises the `u` of agreeing levels. `others` gives the part of a combination's share that is
    /// not down to matches, given its share and its m.
    pub fn raise(&self, u: &mut ByLevel, m: &ByLevel, others: impl Fn(f64, f64) -> f64) {
        let mut combinations: Vec<_> = self.shares.iter().collect();
        combinations.sort_by(|a, b| b.1.total_cmp(a.1));
        for (levels, &share) in combinations {
            let places = || known(levels).map(|(member, level)| (self.fields[member], level));
            let product = |of: &ByLevel| places().map(|(field, level)| of[field][level]).product::<f64>();
            let agreeing = || places().filter(|&(_, level)| level > 0);
            let bits: f64 = agreeing().map(|(field, level)| -u[field][level].ln()).sum();
            let short = (others(share, product(m)) / product(u)).ln();
            if short > 0.0 && bits > 0.0 {
                // Each level gives up the same part of what it claims.
                agreeing().for_each(|(field, level)| {
                    u[field][level] = u[field][level].powf((1.0 - short / bits).max(0.0))
                });
            }
        }
    }
}
