//! Counts of level patterns, which are all that training reads.

use tilewright_core::compare::Pattern;

/// For each field, a number for each level from 1 up.
pub type ByLevel = Vec<Vec<f64>>;

/// Some of the patterns among so many pairs: all of them, or all that are likely matches.
pub struct Counts {
    pub patterns: Vec<Pattern>,
    pub pairs: f64,
}

impl Counts {
    /// For each level of each field, the sum of its pairs' `share`, given the pattern's number and the field.
    pub fn sum(&self, like: &ByLevel, share: impl Fn(usize, usize, usize) -> f64) -> ByLevel {
        let mut sums: ByLevel = like.iter().map(|levels| vec![0.0; levels.len()]).collect();
        for (index, pattern) in self.patterns.iter().enumerate() {
            for (field, level) in known(&pattern.levels) {
                sums[field][level] += pattern.count as f64 * share(index, field, level);
            }
        }
        sums
    }
}

/// Each field that is not null, and the index of its level.
pub fn known(levels: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    levels.iter().enumerate().filter_map(|(field, &level)| Some((field, usize::from(level).checked_sub(1)?)))
}
