//! Times fft beside cuFFT on a GPU, or beside SciPy on the CPU.

use super::{Chart, Contestant, Job, median_ms, print_kernels};
use crate::{data::normal, fft::verify, peer::Peer};
use anyhow::{Context, Result};
use serde_json::{Map, Value, json};
use std::collections::HashMap;
use tilewright::{
    Backend,
    fft::{Complex32, FftJob, Mode, Operation},
};

/// Options of the benchmark of fft.
#[derive(clap::Args)]
#[group(id = "fft")]
pub struct Arguments {
    /// The complex points of each batch, or half its real values; without it, 2^26 on a GPU and 2^23 on the CPU
    #[arg(long)]
    points: Option<usize>,
    /// Times only the fft jobs whose names contain this text
    #[arg(long, value_name = "TEXT", default_value = "")]
    fft_only: Vec<String>,
}

/// Each job, with its name and that of the peer's function, if it has one.
fn jobs(points: usize) -> Vec<(String, Option<&'static str>, FftJob)> {
    let (side, taps) = (1 << (points.ilog2() / 2), normal(2048, 2));
    let complex =
        |length: usize| (format!("complex {length}"), Some("fft"), FftJob::forward::<Complex32>(length));
    let real = |length: usize| (format!("real {length}"), Some("rfft"), FftJob::forward::<f32>(length));
    let mut all =
        Vec::from_iter((1..=12).map(|bits| 1 << bits).chain([1000, 1009, 1 << 16, 1 << 20]).map(complex));
    all.extend([
        (format!("complex {side}²"), Some("fft2"), FftJob::forward_2d::<Complex32>(side, side)),
        (
            "convolve 1024".into(),
            Some("convolve"),
            FftJob::convolve::<Complex32>(1024, bytemuck::cast_slice(&taps), Mode::Circular),
        ),
        ("power 1024".into(), Some("power"), FftJob::spectrogram::<f32>(1 << 14, &taps[..1024], 1024)),
    ]);
    all.extend([100, 243, 437, 3000, 8192, 10_007, 44_100, 1_000_000, 1 << 23].map(complex));
    all.extend([400, 1024, 4096, 16_384, 1 << 20].map(real));
    all.extend([
        ("inverse real 1024".into(), Some("irfft"), FftJob::inverse::<f32>(1024)),
        ("complex 256²".into(), Some("fft2"), FftJob::forward_2d::<Complex32>(256, 256)),
        ("real 1080 × 1920".into(), Some("rfft2"), FftJob::forward_2d::<f32>(1080, 1920)),
        ("real filter of 255".into(), None, FftJob::convolve(1 << 18, &taps[..255], Mode::Same)),
    ]);
    all.retain(|(_, _, job)| job.shape().words()[0] <= 2 * points);
    all
}

/// The input of `batch` signals as the peer sees it. A spectrogram's frames do not overlap, so they are rows.
fn peer_shape(job: &FftJob, batch: usize) -> Vec<usize> {
    match (job.shape().operation, job.shape().input_size()) {
        (Operation::Spectrogram { window, .. }, [_, len]) => vec![batch * len / window, window],
        (_, [1, len]) => vec![batch, len],
        (_, [rows, columns]) => vec![batch, rows, columns],
    }
}

pub fn run(contestants: &[Contestant], arguments: &super::Arguments, chart: &mut Chart) -> Result<Value> {
    let (_, device) = arguments.raster.scene(contestants);
    let points = arguments.fft.points.unwrap_or(if device == "cuda" { 1 << 26 } else { 1 << 23 });
    let mut jobs = jobs(points);
    jobs.retain(|(name, ..)| arguments.fft.fft_only.iter().any(|text| name.contains(text)));
    let batch = |job: &FftJob| 2 * points / job.shape().words()[0];
    let asked = jobs
        .iter()
        .filter_map(|(name, kind, job)| Some((name.clone(), json!([(*kind)?, peer_shape(job, batch(job))]))));
    let peer =
        || Peer::fft(&arguments.python)?.run(&[device, &Value::from(Map::from_iter(asked)).to_string()]);
    let peers: HashMap<String, f64> = if arguments.no_peers { HashMap::new() } else { peer()? };
    let (words, mut figures) = (normal(2 * points, 9), json!({ "points": points, "peers": peers }));
    println!(
        "{:<26}       ms    error  kernels compile s     peer  our time",
        format!("fft of {points} points")
    );
    for (name, _, job) in &jobs {
        let input = &words[..batch(job) * job.shape().words()[0]];
        for Contestant { engine, traced } in contestants {
            let (buffer, backend) = (engine.upload(input)?, engine.adapter().backend.to_string());
            let prepared = engine.prepare_fft(job)?;
            let first = prepared.words_resident(&buffer)?;
            let error = verify(job, input, &first.values.to_vec()?, batch(job).div_ceil(7))
                .with_context(|| name.clone())?;
            let (kernels, compiling) = (first.plan.summary().kernels.len(), first.report.compile_seconds);
            drop(first);
            let ms = median_ms(|| prepared.words_resident(&buffer))?;
            print!("{name:<20} {backend:<5} {ms:>8.3} {error:>8.1e} {kernels:>8} {compiling:>9.2}");
            if let Some(&peer) = peers.get(name) {
                print!(" {peer:>8.3} {:>8.2}×", ms / peer);
                chart.add(
                    Job::Fft,
                    engine,
                    name,
                    ms,
                    (if device == "cuda" { "cuFFT" } else { "SciPy" }, peer),
                );
            }
            println!();
            figures[&backend][name] = json!(ms);
            if arguments.kernels {
                let (buffer, prepared) = (traced.engine.upload(input)?, traced.engine.prepare_fft(job)?);
                prepared.words_resident(&buffer)?;
                print_kernels(&prepared.words_resident(&buffer)?.report);
            }
            if name == "complex 1024" {
                let mut output = vec![0.0; input.len()];
                let ms = median_ms(|| prepared.words_into(input, &mut output))?;
                println!("{:<20} {backend:<5} {ms:>8.3}", "the same, in slices");
                figures[&backend]["host slices"] = json!(ms);
            }
        }
    }
    Ok(figures)
}
