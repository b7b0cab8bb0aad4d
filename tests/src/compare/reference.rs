//! Every measure by its textbook definition, in whole numbers, and the judging of answers by them.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use std::collections::{BTreeMap, HashMap};
use tilewright::compare::{Compared, Field, Matches, Measure, PairBatch, Records, Weights};
use unicode_normalization::UnicodeNormalization;

/// The full matrix of edit distances.
fn edits(a: &[char], b: &[char], swaps: bool) -> i128 {
    let mut d: Vec<Vec<usize>> = (0..=a.len()).map(|i| (i..=i + b.len()).collect()).collect();
    for i in 1..=a.len() {
        for j in 1..=b.len() {
            d[i][j] =
                (d[i - 1][j].min(d[i][j - 1]) + 1).min(d[i - 1][j - 1] + usize::from(a[i - 1] != b[j - 1]));
            if swaps && i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] {
                d[i][j] = d[i][j].min(d[i - 2][j - 2] + 1);
            }
        }
    }
    d[a.len()][b.len()] as i128
}

fn jaro(a: &[char], b: &[char], winkler: bool) -> (i128, i128) {
    let window = (a.len().max(b.len()) / 2).max(1) - 1;
    let (mut taken, mut ours) = (vec![false; b.len()], Vec::new());
    for (i, point) in a.iter().enumerate() {
        if let Some(j) =
            (i.saturating_sub(window)..b.len().min(i + window + 1)).find(|&j| !taken[j] && b[j] == *point)
        {
            taken[j] = true;
            ours.push(point);
        }
    }
    let theirs = b.iter().zip(taken).filter_map(|(point, taken)| taken.then_some(point));
    let t = ours.iter().zip(theirs).filter(|(ours, theirs)| **ours != *theirs).count() as i128 / 2;
    let (m, la, lb) = (ours.len() as i128, a.len() as i128, b.len() as i128);
    if m == 0 {
        return ((a == b).into(), 1);
    }
    let (over, under) = (m * lb * m + m * la * m + (m - t) * la * lb, 3 * la * lb * m);
    let prefix = (0..4).take_while(|&i| a.get(i).is_some() && a.get(i) == b.get(i)).count() as i128;
    if winkler && 10 * over > 7 * under {
        (10 * over + prefix * (under - over), 10 * under)
    } else {
        (over, under)
    }
}

/// A plain decimal of up to six places, in millionths.
fn millionths(text: &str) -> i128 {
    let (whole, places) = text.split_once('.').unwrap_or((text, ""));
    format!("{whole}{places:0<6}").parse().expect("the cases hold plain decimals")
}

/// The Julian day of year, month and day in eight digits, with or without hyphens.
fn day(text: &str) -> i128 {
    let digits: i128 = text.replace('-', "").parse().expect("the cases hold plain dates");
    let (year, month, day) = (digits / 10_000, digits / 100 % 100, digits % 100);
    let (year, month) = if month < 3 { (year + 4799, month + 9) } else { (year + 4800, month - 3) };
    day + (153 * month + 2) / 5 + 365 * year + year / 4 - year / 100 + year / 400 - 32_045
}

fn points(text: &str) -> Vec<char> {
    if text.trim().is_empty() { Vec::new() } else { text.nfc().collect() }
}

/// The measure as a fraction; `None` for a blank number or date.
fn measure(measure: Measure, left: &str, right: &str) -> Option<(i128, i128)> {
    let (a, b) = (points(left), points(right));
    Some(match measure {
        Measure::Equality => ((a == b).into(), 1),
        Measure::Jaro | Measure::JaroWinkler => jaro(&a, &b, measure == Measure::JaroWinkler),
        Measure::Levenshtein | Measure::Osa => (edits(&a, &b, measure == Measure::Osa), 1),
        _ if a.is_empty() || b.is_empty() => return None,
        Measure::Numeric => ((millionths(left) - millionths(right)).abs(), 1_000_000),
        Measure::Date => ((day(left) - day(right)).abs(), 1),
    })
}

/// What is true of one pair.
pub struct Truth {
    /// Its indices.
    pub pair: [u32; 2],
    /// The level of each field.
    pub levels: Vec<u32>,
    /// The measure of each field.
    pub raw: Vec<f64>,
    /// Its weight.
    pub weight: f64,
}

/// Tables, how their fields are compared, and a model.
#[derive(Clone)]
pub struct Problem {
    /// The fields.
    pub fields: Vec<Field>,
    /// A column for each.
    pub left: Vec<Vec<String>>,
    /// Those of a second table.
    pub right: Option<Vec<Vec<String>>>,
    /// For each field, each level's probability among matches.
    pub m: Vec<Vec<f64>>,
    /// And among other pairs.
    pub u: Vec<Vec<f64>>,
    /// The probability of a match.
    pub prior: f64,
}

impl Problem {
    /// With a model in which each level is a few times rarer among other pairs than the last.
    pub fn new(fields: Vec<Field>, left: Vec<Vec<String>>, right: Option<Vec<Vec<String>>>) -> Self {
        let ladder = |first: f64, step: f64| {
            fields
                .iter()
                .map(|field| (1..field.levels()).map(|level| first * step.powi(level as i32 - 1)).collect())
                .collect()
        };
        Self { m: ladder(0.11, 1.07), u: ladder(0.9, 0.093), prior: 0.013, fields, left, right }
    }

    /// The model.
    pub fn weights(&self) -> tilewright::Result<Weights> {
        Weights::new(self.prior, &self.m, &self.u)
    }

    /// The tables, encoded.
    pub fn records(&self) -> tilewright::Result<Records> {
        match &self.right {
            Some(right) => Records::of_two(&self.fields, &self.left, right),
            None => Records::new(&self.fields, &self.left),
        }
    }

    fn values(&self, [left, right]: [u32; 2]) -> [Vec<&str>; 2] {
        let sides = [(&self.left, left), (self.right.as_ref().unwrap_or(&self.left), right)];
        sides.map(|(columns, record)| columns.iter().map(|column| column[record as usize].as_str()).collect())
    }

    /// These pairs, to be streamed.
    pub fn batch(&self, pairs: &[[u32; 2]]) -> tilewright::Result<PairBatch> {
        let mut batch = PairBatch::new(&self.fields)?;
        for &pair in pairs {
            let [left, right] = self.values(pair);
            batch.push(pair.map(u64::from), &left, &right)?;
        }
        Ok(batch)
    }

    /// All pairs, ascending.
    pub fn pairs(&self) -> Vec<[u32; 2]> {
        let (lefts, rights) =
            (self.left[0].len() as u32, self.right.as_ref().map(|right| right[0].len() as u32));
        let row =
            |left: u32| rights.map_or(left + 1..lefts, |rights| 0..rights).map(move |right| [left, right]);
        (0..lefts).flat_map(row).collect()
    }

    /// The truth of each of `pairs`.
    pub fn truths(&self, pairs: &[[u32; 2]]) -> Vec<Truth> {
        let shares = |index: usize| {
            let column = self.left[index].iter().chain(self.right.iter().flat_map(|right| &right[index]));
            let mut counts = HashMap::<_, f64>::new();
            column.clone().for_each(|text| *counts.entry(points(text)).or_default() += 1.0);
            let records = column.count() as f64;
            counts.into_iter().map(|(text, count)| (text, count / records)).collect::<HashMap<_, _>>()
        };
        let banded = |(index, field): (usize, &Field)| (!field.bands().is_empty()).then(|| shares(index));
        let shares: Vec<_> = self.fields.iter().enumerate().map(banded).collect();
        let truth = |&pair: &[u32; 2]| {
            let ([left, right], mut truth) =
                (self.values(pair), Truth { pair, levels: vec![], raw: vec![], weight: 0.0 });
            for (index, field) in self.fields.iter().enumerate() {
                let (a, b, kind) = (left[index], right[index], field.measure());
                let fraction = measure(kind, a, b);
                truth.raw.push(fraction.map_or(f64::NAN, |(over, under)| over as f64 / under as f64));
                let Some((over, under)) = fraction.filter(|_| !a.trim().is_empty() && !b.trim().is_empty())
                else {
                    truth.levels.push(0);
                    continue;
                };
                let similarity = matches!(kind, Measure::Equality | Measure::Jaro | Measure::JaroWinkler);
                let meets = |threshold: &&f64| {
                    let threshold = millionths(&threshold.to_string()) * under;
                    if similarity { over * 1_000_000 >= threshold } else { over * 1_000_000 <= threshold }
                };
                let thresholds = if kind == Measure::Equality { &[1.0] } else { field.thresholds() };
                let mut level = thresholds.iter().filter(meets).count();
                if let Some(shares) = shares[index].as_ref().filter(|_| points(a) == points(b)) {
                    level += field.bands().iter().filter(|&&band| shares[&points(a)] < band).count();
                }
                let (m, u) = (self.m[index][level], self.u[index][level]);
                truth.weight += if m == u { 0.0 } else { (m / u).log2().clamp(-500.0, 500.0) };
                truth.levels.push(level as u32 + 1);
            }
            truth
        };
        pairs.par_iter().map(truth).collect()
    }

    fn probability(&self, weight: f64) -> f64 {
        1.0 / (1.0 + (1.0 - self.prior) / self.prior * (-weight).exp2())
    }

    fn check_score(&self, truth: &Truth, levels: &[u32], weight: f32, probability: f32) -> Result<()> {
        let values = || self.values(truth.pair);
        ensure!(levels == truth.levels, "{:?} have levels {levels:?}, not {:?}", values(), truth.levels);
        let slack = 1e-5 * self.fields.len() as f64 + 1e-7 * truth.weight.abs();
        ensure!(
            (f64::from(weight) - truth.weight).abs() <= slack,
            "{:?} weigh {weight}, not {}",
            values(),
            truth.weight
        );
        let expected = self.probability(truth.weight);
        let right = (f64::from(probability) - expected).abs() <= expected * (slack + 2e-5) + 1e-37;
        ensure!(right, "{:?} have probability {probability}, not {expected}", values());
        Ok(())
    }

    /// Checks the levels and scores of the pairs at `places`, whose `truths` are given.
    pub fn check_scores(
        &self,
        truths: &[Truth],
        answer: &Compared,
        places: impl Iterator<Item = usize>,
    ) -> Result<()> {
        let fields = self.fields.len();
        ensure!(
            answer.raw.is_empty() && answer.levels.len() == fields * answer.weights.len(),
            "the answer has the wrong size"
        );
        truths.iter().zip(places).try_for_each(|(truth, at)| {
            self.check_score(
                truth,
                &answer.levels[at * fields..][..fields],
                answer.weights[at],
                answer.probabilities[at],
            )
        })
    }

    /// Checks raw measures.
    pub fn check_raw(&self, truths: &[Truth], answer: &Compared) -> Result<()> {
        let fields = self.fields.len();
        ensure!(
            answer.levels.is_empty() && answer.raw.len() == fields * truths.len(),
            "the answer has the wrong size"
        );
        for (truth, raw) in truths.iter().zip(answer.raw.chunks(fields)) {
            let near = |(&got, want): (&f32, &f64)| {
                (f64::from(got) - want).abs() <= 5e-7 * want || (got.is_nan() && want.is_nan())
            };
            ensure!(
                raw.iter().zip(&truth.raw).all(near),
                "{:?} measure {raw:?}, not {:?}",
                self.values(truth.pair),
                truth.raw
            );
        }
        Ok(())
    }

    /// Checks an all-pairs answer, given the `truths` of all its pairs.
    pub fn check_matches(
        &self,
        truths: &[Truth],
        matches: &Matches,
        probability: f64,
        histogram: bool,
    ) -> Result<()> {
        ensure!(matches.compared == truths.len() as u64, "{} pairs were compared", matches.compared);
        let threshold = (probability / (1.0 - probability) * (1.0 - self.prior) / self.prior).log2();
        let expected: Vec<_> = truths.iter().filter(|truth| truth.weight >= threshold).collect();
        let pairs: Vec<_> = expected.iter().map(|truth| truth.pair).collect();
        ensure!(
            matches.pairs == pairs,
            "{} pairs were returned, and {} reach the threshold",
            matches.pairs.len(),
            pairs.len()
        );
        for ((at, truth), levels) in
            expected.into_iter().enumerate().zip(matches.levels.chunks(self.fields.len()))
        {
            let levels: Vec<u32> = levels.iter().map(|&level| level.into()).collect();
            self.check_score(truth, &levels, matches.weights[at], matches.probabilities[at])?;
        }
        let mut counts = BTreeMap::<Vec<u8>, u64>::new();
        for truth in truths.iter().filter(|_| histogram) {
            *counts.entry(truth.levels.iter().map(|&level| level as u8).collect()).or_default() += 1;
        }
        let found = matches.histogram.iter().map(|pattern| (&pattern.levels, &pattern.count));
        ensure!(found.eq(&counts), "the histogram is wrong");
        Ok(())
    }
}
