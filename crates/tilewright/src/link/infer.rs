//! Chooses each column's comparison from its values alone.

use super::{
    clean::are_decimals,
    dates,
    spec::{FieldSpec, Kind, rounded, usual_thresholds},
};
use foldhash::HashMap;
use tilewright_core::compare::Measure;

/// Values that the choice of a measure looks at.
const SAMPLE: usize = 5000;
/// A value's band changes at each of these numbers of records. What an equal value says of a match
/// depends on how many records have it, not on their share.
const BAND_RECORDS: [usize; 6] = [200_000, 30_000, 5000, 1000, 200, 30];

fn sample(tables: &[Vec<String>]) -> Vec<&str> {
    let filled = || tables.iter().flatten().filter(|value| !value.is_empty()).map(String::as_str);
    filled().step_by(filled().count().div_ceil(SAMPLE).max(1)).collect()
}

/// What the tidied values of a column are.
pub fn kind(column: &str, tables: &[Vec<String>]) -> Kind {
    match () {
        () if tables.chunks(1).any(|table| dates::are_dates(&sample(table), column)) => Kind::Date,
        () if tables.iter().all(|values| are_decimals(values)) => Kind::Number,
        () => Kind::Text,
    }
}

/// Whether the values just count the rows.
fn counts_rows(values: &[String]) -> bool {
    let numbers: Option<Vec<u64>> = values.iter().map(|value| value.parse().ok()).collect();
    numbers.is_some_and(|numbers| {
        numbers.len() > 2 && numbers.windows(2).all(|two| two[0].checked_add(1) == Some(two[1]))
    })
}

/// The comparison of a column's respelled values, or why they can say nothing about a match.
pub fn field(column: &str, tables: &[Vec<String>], kind: Kind) -> Result<FieldSpec, &'static str> {
    let mut counts = HashMap::<&str, usize>::default();
    tables
        .iter()
        .flatten()
        .filter(|value| !value.is_empty())
        .for_each(|value| *counts.entry(value).or_default() += 1);
    let records: usize = tables.iter().map(Vec::len).sum();
    match counts.len() {
        0 => return Err("it is empty"),
        1 if records > 3 => return Err("it has one value"),
        _ if tables.iter().all(|values| counts_rows(values)) => return Err("it counts the rows"),
        _ => {}
    }
    let (measure, thresholds) = measure(&sample(tables), kind, counts.len(), counts.values().sum());
    // A band with no value in it would be a level that no pair reaches.
    let (mut bands, mut above) = (Vec::new(), usize::MAX);
    for band in BAND_RECORDS {
        if counts.values().any(|count| (band..above).contains(count))
            && counts.values().any(|&count| count < band)
        {
            bands.push(rounded((band as f64 - 0.5) / records as f64, 3).min(1.0));
            above = band;
        }
    }
    Ok(FieldSpec { column: column.into(), kind, measure, thresholds, bands, m: Vec::new(), u: Vec::new() })
}

fn measure(values: &[&str], kind: Kind, distinct: usize, filled: usize) -> (Measure, Vec<f64>) {
    let mut lengths: Vec<_> = values.iter().map(|value| value.chars().count()).collect();
    lengths.sort_unstable();
    let (length, total) = (lengths[lengths.len() / 2], lengths.iter().sum::<usize>());
    let digits = values.iter().flat_map(|value| value.bytes()).filter(u8::is_ascii_digit).count();
    let is_code = 4 * digits >= total && length <= 20 && !values.iter().any(|value| value.contains('@'));
    let edits = |most: usize| (Measure::Levenshtein, (0..=most).map(|edits| edits as f64).collect());
    let has_places = || 2 * values.iter().filter(|value| value.contains('.')).count() > values.len();
    match kind {
        Kind::Date => edits(3),
        _ if distinct <= (filled / 10).min(100)
            || (length <= 2 && values.iter().all(|value| value.is_ascii())) =>
        {
            (Measure::Equality, Vec::new())
        }
        Kind::Number if has_places() => differences(values).unwrap_or_else(|| edits(1)),
        _ if is_code => edits((length / 2).clamp(1, 3)),
        _ if length > 40 => {
            (Measure::Levenshtein, [0, length / 20, length / 8, length / 4].map(|edits| edits as f64).into())
        }
        _ => (Measure::JaroWinkler, usual_thresholds(Measure::JaroWinkler).into()),
    }
}

/// Thresholds for measured quantities: fractions of the spread of their middle half.
fn differences(values: &[&str]) -> Option<(Measure, Vec<f64>)> {
    let mut numbers: Vec<f64> = values.iter().filter_map(|value| value.parse().ok()).collect();
    numbers.sort_by(f64::total_cmp);
    let spread = numbers[3 * numbers.len() / 4] - numbers[numbers.len() / 4];
    let in_range = spread >= 1e-3 && numbers.iter().all(|number| number.abs() < 1e9);
    in_range
        .then(|| (Measure::Numeric, [0.0, 0.002, 0.02, 0.2].map(|share| rounded(share * spread, 1)).into()))
}
