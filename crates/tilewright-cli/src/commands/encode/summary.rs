//! What an encode prints: the shares of each status, the rate and the verdict.

use crate::commands::{Printed, joined};
use serde_json::{Map, json};
use tilewright::{
    EncodeDecisionBlocked, EncodeDeploymentDecision,
    encode::{EncodeShape, Encoded, Status},
};

fn duration(seconds: f64) -> String {
    let units = [("days", 86_400.0), ("hours", 3600.0), ("minutes", 60.0)];
    let (name, size) = units.into_iter().find(|(_, size)| seconds >= 2.0 * size).unwrap_or(("seconds", 1.0));
    format!("{:.1} {name}", seconds / size)
}

/// The verdict as a word, and the reason for it.
fn verdict<Fits>(decision: EncodeDeploymentDecision, answer: &Encoded<Fits>) -> (&'static str, String) {
    use {EncodeDecisionBlocked::*, EncodeDeploymentDecision::*};
    let reason = match decision {
        Met { target_rows_per_sec, .. } => {
            return ("met", format!("a GPU reached {target_rows_per_sec} rows/s"));
        }
        Unmet { target_rows_per_sec, .. } => {
            return ("unmet", format!("a GPU fell short of {target_rows_per_sec} rows/s"));
        }
        Undetermined { reason: NoDevice } => "no hardware GPU was found",
        Undetermined { reason: NoDeviceEncodeKernel } => "the job does not fit the GPU",
        Undetermined { .. } if answer.tally.retried_on_host > 0 => "the host redid over 1% of the rows",
        Undetermined { .. } => "no GPU ran the encode; for a verdict, name one with --backend",
    };
    ("undetermined", reason.into())
}

pub fn describe<Fits>(shape: &EncodeShape, answer: &Encoded<Fits>) -> Printed {
    let (tally, throughput, family) = (answer.tally, answer.throughput(), shape.atoms.family);
    let (rate, (verdict, reason)) = (throughput.rows_per_sec, verdict(throughput.decision, answer));
    let projected = (rate > 0.0).then(|| 1e9 / rate);
    let count = |status: Status| tally.statuses[status as usize];
    let shares = Status::ALL
        .map(|status| format!("{} {} ({:.2}%)", count(status), status.name(), 100.0 * tally.share(status)));
    let lines = [
        answer.report.to_string(),
        format!("status   {}", shares.join(", ")),
        format!("retried  {} rows, in {:.3} ms", tally.retried, 1e3 * tally.retry_seconds),
        format!(
            "rate     {rate:.0} rows/s{}",
            projected
                .map(|seconds| format!("; 10^9 rows would take {}", duration(seconds)))
                .unwrap_or_default()
        ),
        format!("verdict  {verdict}: {reason}"),
    ];
    let by_status = |value: &dyn Fn(Status) -> _| {
        Map::from_iter(Status::ALL.map(|status| (status.name().into(), value(status))))
    };
    let more = json!({
        "rows": shape.rows,
        "width": shape.atoms.width,
        "atoms": shape.atoms.atoms,
        "family": family.kind().to_string(),
        "dim": family.dim(),
        "order": family.order(),
        "counts": by_status(&|status| json!(count(status))),
        "shares": by_status(&|status| json!(tally.share(status))),
        "retried": tally.retried,
        "retried_on_host": tally.retried_on_host,
        "retry_seconds": tally.retry_seconds,
        "rows_per_second": rate,
        "billion_rows_seconds": projected,
        "verdict": verdict,
        "throughput": throughput,
        "plan": answer.plan.summary(),
    });
    Printed { text: lines.join("\n"), json: joined(json!(answer.report), more) }
}
