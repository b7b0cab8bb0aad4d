//! How one field is compared: a measure, and the thresholds that cut it into levels.
//!
//! Every measure comes down to a whole number, the *gap*, which is 0 for equal values: the edit
//! distance, the days or millionths between two values, or the millionths that a similarity
//! falls short of 1, rounded up. A threshold is the widest gap that meets it.

use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// The most fields in a record.
pub const MAX_FIELDS: usize = 64;
/// The most levels of a field, the null level included.
pub const MAX_LEVELS: usize = 15;
/// The level of a pair in which either value is blank. Level 1 meets no threshold, and each
/// higher level meets one more.
pub const NULL_LEVEL: u32 = 0;
/// Similarities and numbers are counted in this many parts.
pub const MILLION: u64 = 1_000_000;

/// What is measured between two values. Text is compared by code point, after NFC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// Whether the texts are the same: 1 or 0.
    Equality,
    /// Jaro similarity, from 0 to 1.
    Jaro,
    /// Jaro similarity, raised for a common prefix of up to four when it is above 0.7.
    JaroWinkler,
    /// The fewest insertions, deletions and substitutions.
    Levenshtein,
    /// Optimal string alignment: Levenshtein with swaps of neighbours, each edited no further.
    Osa,
    /// The absolute difference of two decimal numbers, each rounded to six places.
    Numeric,
    /// The days between two ISO 8601 dates.
    Date,
}

impl Measure {
    const NAMES: [(Self, &'static str); 7] = [
        (Self::Equality, "equality"),
        (Self::Jaro, "jaro"),
        (Self::JaroWinkler, "jaro-winkler"),
        (Self::Levenshtein, "levenshtein"),
        (Self::Osa, "osa"),
        (Self::Numeric, "numeric"),
        (Self::Date, "date"),
    ];

    /// Whether it is Jaro or Jaro-Winkler.
    pub fn is_similarity(self) -> bool {
        matches!(self, Self::Jaro | Self::JaroWinkler)
    }

    /// Whether it looks at each code point: a similarity or an edit distance.
    pub fn is_fuzzy(self) -> bool {
        self.is_similarity() || matches!(self, Self::Levenshtein | Self::Osa)
    }

    /// Whether its values are numbers or dates.
    pub fn is_number(self) -> bool {
        matches!(self, Self::Numeric | Self::Date)
    }

    /// The gap that stands for a distance of 1.
    pub fn unit(self) -> u64 {
        if self.is_similarity() || self == Self::Numeric { MILLION } else { 1 }
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize].1)
    }
}

impl FromStr for Measure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = Self::NAMES.iter().find(|(_, name)| *name == text).map(|(measure, _)| *measure);
        let names = || Self::NAMES.map(|(_, name)| name).join(", ");
        known.ok_or_else(|| Error::Input(format!("`{text}` is not a measure; use one of {}", names())))
    }
}

/// A named measure and its levels.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    name: String,
    measure: Measure,
    thresholds: Vec<f64>,
    gaps: Vec<u64>,
    bands: Vec<f64>,
}

impl Field {
    /// `thresholds` go from the strictest to the loosest: least similarities, or greatest
    /// distances. They count to six decimal places. [`Measure::Equality`] takes none.
    pub fn new(name: impl Into<String>, measure: Measure, thresholds: &[f64]) -> Result<Self> {
        let (name, thresholds) = (name.into(), thresholds.to_vec());
        let mut field = Self { name, measure, thresholds, gaps: Vec::new(), bands: Vec::new() };
        let most = if measure.is_similarity() { 1.0 } else { 1e12 };
        for &threshold in &field.thresholds {
            field.require(measure != Measure::Equality, "equality takes no thresholds")?;
            field.require(
                (0.0..=most).contains(&threshold),
                format_args!("the threshold {threshold} is not between 0 and {most}"),
            )?;
            // The nudge keeps 0.29, which is a little less in binary, at 290,000 millionths.
            let parts = (threshold * measure.unit() as f64 * (1.0 + 2.0 * f64::EPSILON)) as u64;
            field.gaps.push(if measure.is_similarity() { MILLION - parts } else { parts });
        }
        field.gaps.extend((measure == Measure::Equality).then_some(0));
        field.require(
            field.gaps.is_sorted_by(|strict, loose| strict < loose),
            "the thresholds must differ, and go from the strictest to the loosest",
        )?;
        field.within_limit()
    }

    /// Splits the level of equal values by how common the value is in the [`Records`](super::Records).
    /// `shares` descend: a value goes up one level for each share of the records that it stays under.
    pub fn with_bands(mut self, shares: &[f64]) -> Result<Self> {
        self.bands = shares.to_vec();
        self.require(
            shares.is_empty() || self.gaps.first() == Some(&0),
            "bands need a first threshold that only equal values meet",
        )?;
        self.require(
            shares.iter().all(|share| *share > 0.0 && *share <= 1.0) && shares.is_sorted_by(|a, b| a > b),
            "bands must descend, from at most 1 to above 0",
        )?;
        self.within_limit()
    }

    fn within_limit(self) -> Result<Self> {
        let levels = self.levels();
        self.require(
            levels <= MAX_LEVELS,
            format_args!("it has {levels} levels and the limit is {MAX_LEVELS}"),
        )?;
        Ok(self)
    }

    pub(super) fn require(&self, holds: bool, otherwise: impl fmt::Display) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::Input(format!("field `{}`: {otherwise}", self.name))) }
    }

    pub(super) fn require_no_bands(&self) -> Result<()> {
        self.require(self.bands.is_empty(), "bands need whole tables; use Records")
    }

    /// Fails if its measure cannot take `text`.
    pub fn check(&self, text: &str) -> Result<()> {
        super::value::parse(self.measure, text).map(drop).or_else(|problem| self.require(false, problem))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its measure.
    pub fn measure(&self) -> Measure {
        self.measure
    }

    /// Its thresholds, as they were given.
    pub fn thresholds(&self) -> &[f64] {
        &self.thresholds
    }

    /// The shares that split its level of equal values.
    pub fn bands(&self) -> &[f64] {
        &self.bands
    }

    /// The widest gap that meets each threshold, ascending.
    pub fn gaps(&self) -> &[u64] {
        &self.gaps
    }

    /// The number of its levels, the null level included.
    pub fn levels(&self) -> usize {
        2 + self.gaps.len() + self.bands.len()
    }

    /// The level of two values `gap` apart, of which either is in frequency `band`.
    #[inline]
    pub fn level(&self, gap: u64, band: u8) -> u32 {
        let met = self.gaps.iter().filter(|&&widest| gap <= widest).count() as u32;
        1 + met + if gap == 0 { band.into() } else { 0 }
    }

    /// Texts of lengths `a` and `b` with `m` Jaro matches meet no threshold if
    /// `1024 m (a + b)` is under this many times `a b`, however few are transposed.
    pub fn jaro_floor(&self) -> u32 {
        let loosest = 1.0 - self.gaps.last().map_or(0.0, |&gap| gap as f64 / MILLION as f64);
        let boosted = self.measure == Measure::JaroWinkler && loosest > 0.7;
        let jaro = if boosted { ((loosest - 0.4) / 0.6).max(0.7) } else { loosest };
        (1024.0 * (3.0 * jaro - 1.0) - 0.5) as u32
    }

    /// What a pair at `level` has in common, in a few words.
    pub fn describe(&self, level: u32) -> String {
        let Some(met) = (level as usize).checked_sub(2) else {
            return if level == NULL_LEVEL { "blank" } else { "different" }.into();
        };
        let (index, band) = match self.gaps.len().checked_sub(met + 1) {
            Some(index) => (index, 0),
            None => (0, met + 1 - self.gaps.len()),
        };
        let percent = |band: usize| format!("{}%", (self.bands[band] * 1e10).round() / 1e8);
        match self.measure {
            _ if band > 0 => format!("equal, in under {} of records", percent(band - 1)),
            _ if index == 0 && !self.bands.is_empty() => {
                format!("equal, in {} of records or more", percent(0))
            }
            _ if self.gaps[index] == 0 => "equal".into(),
            Measure::Jaro | Measure::JaroWinkler => format!("similarity ≥ {}", self.thresholds[index]),
            Measure::Levenshtein | Measure::Osa => format!("edits ≤ {}", self.thresholds[index]),
            Measure::Date => format!("days ≤ {}", self.thresholds[index]),
            Measure::Equality | Measure::Numeric => format!("difference ≤ {}", self.thresholds[index]),
        }
    }
}

/// Checks the number of fields in a record.
pub(super) fn check_count(fields: usize) -> Result<()> {
    if (1..=MAX_FIELDS).contains(&fields) {
        return Ok(());
    }
    Err(Error::Input(format!("a comparison takes 1 to {MAX_FIELDS} fields, not {fields}")))
}
