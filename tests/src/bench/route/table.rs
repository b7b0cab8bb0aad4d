//! The benchmark's figures as text, and the ratios between them.

use super::{ShapeResult, Timing, Upload, peers};
use serde::Serialize;
use tilewright::BackendKind;

pub fn print_timing(timing: &Timing) {
    let Timing { backend, ranking, variant, resident_ms, host_ms, prepare_ms, rescanned_rows, .. } = timing;
    let scratch = timing.scratch_share.map_or_default(|share| format!(", scratch {:.1}%", 100.0 * share));
    let name = format!("{backend} {ranking}");
    println!(
        "  {name:<14} {resident_ms:>10.3} ms  {variant}, from host {host_ms:.3}, prepared in {prepare_ms:.1}{scratch}, {rescanned_rows} rescanned"
    );
}

pub fn print_peer(peer: &peers::Timing) {
    match peer.ms.zip(peer.wrong_rows) {
        Some((ms, wrong)) => {
            println!("  {:<14} {ms:>10.3} ms  {:.2}% of rows wrong, {}", peer.name, 100.0 * wrong, peer.note)
        }
        None => println!("  {:<14} {:>13}  {}", peer.name, "not run", peer.note),
    }
}

/// One quotient of two times, on each shape.
#[derive(Serialize)]
pub struct Ratio {
    name: String,
    by_shape: Vec<f64>,
    geometric_mean: f64,
}

/// Every ratio for which both sides ran on every shape.
pub fn ratios(results: &[ShapeResult]) -> Vec<Ratio> {
    let mut ratios = Vec::new();
    let mut add = |name: String, quotient: &dyn Fn(&ShapeResult) -> Option<f64>| {
        if let Some(by_shape) = results.iter().map(quotient).collect::<Option<Vec<_>>>() {
            let geometric_mean =
                (by_shape.iter().map(|ratio| ratio.ln()).sum::<f64>() / by_shape.len() as f64).exp();
            ratios.push(Ratio { name, by_shape, geometric_mean });
        }
    };
    for Timing { backend, ranking, .. } in results.iter().take(1).flat_map(|result| &result.ours) {
        let ours = |result: &ShapeResult, ranking: &str| {
            result
                .ours
                .iter()
                .find(|timing| timing.backend == *backend && timing.ranking == ranking)
                .map(|timing| timing.resident_ms)
        };
        if ranking != "dot" {
            add(format!("{backend} time of {ranking} over dot"), &|result| {
                Some(ours(result, ranking)? / ours(result, "dot")?)
            });
            continue;
        }
        if *backend == BackendKind::Cuda {
            add("time from Python over Rust's".into(), &|result| {
                Some(result.peers.iter().find(|peer| peer.name == "ours, python")?.ms? / ours(result, "dot")?)
            });
        }
        for (label, prefix) in [("the fastest peer", ""), ("torch f32", "torch f32")] {
            add(format!("{backend} speed over {label}"), &|result| {
                Some(result.fastest(*backend, prefix)? / ours(result, "dot")?)
            });
        }
    }
    ratios
}

pub fn print_summary(ratios: &[Ratio], uploads: &[Upload]) {
    println!();
    for Ratio { name, by_shape, geometric_mean } in ratios {
        let by_shape: String = by_shape.iter().map(|ratio| format!("{ratio:>7.2}")).collect();
        println!("{name:<34}{by_shape}   geometric mean {geometric_mean:.2}");
    }
    for Upload { backend, gigabytes_per_second } in uploads {
        println!("{backend} upload from ordinary memory: {gigabytes_per_second:.1} GB/s");
    }
}
