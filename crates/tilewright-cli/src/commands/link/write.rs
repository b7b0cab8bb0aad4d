//! The CSV files that `link` writes.

use crate::files::as_text;
use anyhow::Result;
use std::{fmt::Write, fs::File};
use tilewright::{compare::Matches, link::Spec};

/// The ids of the records of each table.
pub struct Ids<'a> {
    pub left: &'a [String],
    pub right: Option<&'a [String]>,
}

pub fn pairs(file: &mut File, ids: &Ids<'_>, spec: &Spec, matches: &Matches) -> Result<()> {
    let (mut csv, mut number) = (csv::Writer::from_writer(file), String::new());
    let levels = spec.fields.iter().map(|field| as_text(&format!("{}_level", field.column)).into_owned());
    csv.write_record(
        ["left_id", "right_id", "weight", "probability"].map(String::from).into_iter().chain(levels),
    )?;
    for ((at, &[left, right]), levels) in
        matches.pairs.iter().enumerate().zip(matches.levels.chunks(spec.fields.len()))
    {
        csv.write_field(&*as_text(&ids.left[left as usize]))?;
        csv.write_field(&*as_text(&ids.right.unwrap_or(ids.left)[right as usize]))?;
        number.clear();
        write!(number, "{:.4},{}", matches.weights[at], matches.probabilities[at])?;
        levels.iter().try_for_each(|level| write!(number, ",{level}"))?;
        csv.write_record(number.split(','))?;
    }
    Ok(csv.flush()?)
}

/// A row for every record. With two tables, it says which one the id is from.
pub fn clusters(file: &mut File, ids: &Ids<'_>, clusters: &[u32]) -> Result<()> {
    let (mut csv, columns) = (csv::Writer::from_writer(file), if ids.right.is_some() { 3 } else { 2 });
    csv.write_record(&["id", "cluster", "table"][..columns])?;
    let records =
        ids.left.iter().map(|id| (id, "left")).chain(ids.right.into_iter().flatten().map(|id| (id, "right")));
    for ((id, table), cluster) in records.zip(clusters) {
        csv.write_record(&[&*as_text(id), &cluster.to_string(), table][..columns])?;
    }
    Ok(csv.flush()?)
}
