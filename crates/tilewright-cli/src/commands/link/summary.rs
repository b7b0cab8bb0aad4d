//! What `link` prints: the model, so that a user can see why a pair matched, and what was found.

use crate::commands::{Printed, joined};
use anyhow::Result;
use indicatif::HumanCount;
use serde_json::json;
use std::fmt::Write;
use tilewright::{compare::Matches, link::Linker};

pub fn describe(linker: &Linker, matches: &Matches, threshold: f64, clusters: &[u32]) -> Result<Printed> {
    let (weights, spec, mut text, mut fields) = (linker.weights()?, linker.spec(), String::new(), Vec::new());
    writeln!(text, "{:<45} {:>8} {:>10} {:>7}", "level", "m", "u", "weight")?;
    for ((field, trained), bits) in linker.records().fields().iter().zip(&spec.fields).zip(weights.bits()) {
        writeln!(text, "{}, by {}", field.name().escape_debug(), field.measure())?;
        let mut levels = Vec::new();
        for level in (1..field.levels()).rev() {
            let (meaning, m, u, weight) =
                (field.describe(level as u32), trained.m[level - 1], trained.u[level - 1], bits[level]);
            writeln!(text, "  {level:>2} {meaning:<40} {m:>8.4} {u:>10.2e} {weight:>+7.2}")?;
            levels.push(json!({ "level": level, "meaning": meaning, "m": m, "u": u, "weight": weight }));
        }
        fields.push(json!({ "column": field.name(), "kind": trained.kind, "measure": field.measure(), "levels": levels }));
    }
    let names = |group: &Vec<usize>| {
        group.iter().map(|&field| spec.fields[field].column.as_str()).collect::<Vec<_>>()
    };
    let groups: Vec<_> = linker.groups().iter().map(names).collect();
    for group in &groups {
        writeln!(
            text,
            "{} go together, so their u is raised and they count as one",
            group.join(" and ").escape_debug()
        )?;
    }
    for (column, why) in linker.left_out() {
        writeln!(text, "{} is left out: {why}", column.escape_debug())?;
    }
    let (needed, (left, right)) = (weights.weight_at(threshold), linker.records().sides());
    writeln!(
        text,
        "Level 0 is a blank, and weighs 0. A pair's weights add up; at {needed:.2} its probability is {threshold}.\n"
    )?;

    let count = |count: usize| HumanCount(count as u64);
    let clusters = clusters.iter().max().map_or(0, |last| *last as usize + 1);
    let records =
        right.map_or(count(left).to_string(), |right| format!("{} and {}", count(left), count(right)));
    writeln!(text, "records  {records}, in {} clusters", count(clusters))?;
    writeln!(
        text,
        "pairs    {} compared, {} match",
        HumanCount(matches.compared),
        count(matches.pairs.len())
    )?;
    write!(text, "{}", matches.report)?;
    let more = json!({
        "records": linker.records().len(),
        "compared": matches.compared,
        "examined": matches.examined,
        "pairs": matches.pairs.len(),
        "clusters": clusters,
        "threshold": threshold,
        "prior": weights.prior(),
        "fields": fields,
        "groups": groups,
        "left_out": linker.left_out().iter().map(|(column, why)| json!({ "column": column, "reason": why })).collect::<Vec<_>>(),
        "plan": matches.plan.summary(),
    });
    Ok(Printed { text, json: joined(json!(matches.report), more) })
}
