//! Times encode beside a batched Newton solve in PyTorch, and runs a billion rows.

use super::{Chart, Contestant, Job, median_ms, print_kernels};
use crate::{
    encode::{
        audit::audit,
        scenes::{Problem, Scene, usual_families},
    },
    peer::Peer,
};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::time::Instant;
use tilewright::{
    Backend,
    encode::{Family, Fit, Status, Tally},
    measure_device_encode_throughput,
};

/// Options of encode's benchmark.
#[derive(clap::Args)]
#[group(id = "encode")]
pub struct Arguments {
    /// Times only the encodes whose names contain this text; the long run is called "billion"
    #[arg(long, value_name = "TEXT", default_value = "")]
    encode_only: Vec<String>,
}

struct Shape {
    family: Family,
    width: usize,
    atoms: usize,
}

impl Shape {
    fn all() -> Vec<Self> {
        let one = usual_families()
            .into_iter()
            .flat_map(|family| [64, 768].map(|width| Self { family, width, atoms: 1 }));
        one.chain([64, 768].map(|width| Self { family: usual_families()[0], width, atoms: 4096 })).collect()
    }

    fn name(&self) -> String {
        format!("{} × {}, p = {}", self.atoms, self.family, self.width)
    }

    /// On a GPU, over a gigabyte of rows for one atom, which no cache holds.
    fn problem(&self, gpu: bool) -> Problem {
        let rows = match (self.atoms, self.width) {
            (1, 64) => 1 << 22,
            (1, _) => 1 << 20,
            _ => 1 << 18,
        };
        // Making rows takes longer than encoding them, so the same ones are laid end to end.
        let (rows, distinct) = if gpu { (rows, rows.min(1 << 17)) } else { (rows >> 5, rows >> 5) };
        let problem = Scene::Usual.problem(self.family, self.width, self.atoms, distinct, 11);
        Problem { rows: problem.rows.repeat(rows / distinct), ..problem }
    }
}

#[derive(Deserialize, Serialize)]
struct Torch {
    ms: f64,
    copy_gbps: f64,
    version: String,
}

/// PyTorch's figures, and its squared residuals.
fn torch(problem: &Problem, gpu: bool, arguments: &super::Arguments) -> Result<(Torch, Vec<f32>)> {
    let (peer, family) = (Peer::encode(&arguments.python)?, problem.family);
    peer.write("rows", &problem.rows)?;
    peer.write("decoder", &problem.decoders)?;
    let sizes = [family.dim(), family.order(), problem.width].map(|size| size.to_string());
    let figures = peer.run(&[
        &family.kind().to_string(),
        &sizes[0],
        &sizes[1],
        &sizes[2],
        if gpu { "cuda" } else { "cpu" },
    ])?;
    Ok((figures, peer.read("residual")?))
}

fn time(
    shape: &Shape,
    contestants: &[Contestant],
    arguments: &super::Arguments,
    chart: &mut Chart,
) -> Result<Value> {
    let gpu = contestants.iter().any(|contestant| contestant.engine.adapter().hardware);
    let problem = shape.problem(gpu);
    let (atoms, rows) = (problem.atoms()?, problem.rows.len() / shape.width);
    let peer = (!arguments.no_peers).then(|| torch(&problem, gpu, arguments)).transpose()?;
    let rate = |ms: f64| rows as f64 / ms / 1e3;
    let mut figures =
        json!({ "name": shape.name(), "rows": rows, "torch": peer.as_ref().map(|(figures, _)| figures) });
    for Contestant { engine, traced } in contestants {
        let (encoder, resident) = (engine.prepare_encode(&atoms)?, engine.upload(&problem.rows)?);
        let mut answer = encoder.encode_resident(&resident, None)?.to_host()?;
        ensure!(
            audit(&problem, &answer.fits, (rows * shape.atoms / 20_000) | 1)? == 0,
            "a row missed its best point"
        );
        let ms = median_ms(|| encoder.encode_resident(&resident, None))?;
        let host_ms = median_ms(|| encoder.encode_into(&problem.rows, None, &mut answer.fits))?;
        let proved = answer.fits.iter().filter(|fit| fit.status() == Status::Global && !fit.retried()).count()
            as f64
            / rows as f64;

        let backend = engine.adapter().backend;
        print!(
            "{:<38} {backend:<5} {:>9.2} {:>9.2} {:>9.3}%",
            shape.name(),
            rate(ms),
            rate(host_ms),
            100.0 * proved
        );
        if let Some((torch, residuals)) = &peer {
            let apart = |(fit, &theirs): (&Fit, &f32)| f64::from(theirs) / fit.residual() - 1.0;
            let apart: Vec<_> = answer.fits.iter().zip(residuals).map(apart).collect();
            ensure!(
                apart.iter().all(|&apart| apart > -0.01 || apart.is_nan()),
                "PyTorch found a nearer point"
            );
            let same = 100.0 * apart.iter().filter(|&&apart| apart < 0.01).count() as f64 / rows as f64;
            let bandwidth = 100.0 * (4 * problem.rows.len()) as f64 / ms / 1e6 / torch.copy_gbps;
            print!(" {bandwidth:>7.1}% {:>9.2} {same:>8.2}% {:>6.1}×", rate(torch.ms), torch.ms / ms);
            chart.add(Job::Encode, engine, &shape.name(), ms, ("PyTorch", torch.ms));
        }
        println!();
        figures[backend.to_string()] =
            json!({ "resident_ms": ms, "host_ms": host_ms, "proved_in_f32": proved });
        if arguments.kernels {
            let (encoder, resident) =
                (traced.engine.prepare_encode(&atoms)?, traced.engine.upload(&problem.rows)?);
            encoder.encode_resident(&resident, None)?;
            print_kernels(&encoder.encode_resident(&resident, None)?.report);
        }
    }
    Ok(figures)
}

/// Encodes 10^9 rows from host memory, as the same four million over and over.
fn billion(contestant: &Contestant) -> Result<Value> {
    const BLOCK: usize = 4_000_000;
    let problem = Scene::Usual.problem(usual_families()[0], 64, 1, BLOCK, 12);
    let encoder = contestant.engine.prepare_encode(&problem.atoms()?)?;
    let measured = measure_device_encode_throughput(&*encoder, &problem.rows, None)?;
    let (mut fits, mut tally, mut peak_bytes, start) =
        (vec![Fit::default(); BLOCK], Tally::default(), 0, Instant::now());
    while tally.rows() < 1_000_000_000 {
        let answer = encoder.encode_into(&problem.rows, None, &mut fits)?;
        tally += answer.tally;
        peak_bytes = answer.report.peak_bytes.max(peak_bytes);
    }
    let (seconds, projected) = (start.elapsed().as_secs_f64(), 1e9 / measured.rows_per_sec);
    ensure!(audit(&problem, &fits, 101)? == 0, "a row missed its best point");
    let backend = contestant.engine.adapter().backend;
    println!(
        "{} rows from the host on {backend}: {seconds:.1} s, projected {projected:.1} s; {:.4}% global, {} MB on the device; {:?}",
        tally.rows(),
        100.0 * tally.share(Status::Global),
        peak_bytes / 1_000_000,
        measured.decision,
    );
    Ok(
        json!({ "name": "billion", "backend": backend, "seconds": seconds, "peak_bytes": peak_bytes, "measured": measured }),
    )
}

pub fn run(contestants: &[Contestant], arguments: &super::Arguments, chart: &mut Chart) -> Result<Value> {
    let wanted = |name: &str| arguments.encode.encode_only.iter().any(|text| name.contains(text));
    println!("{:<44}  resident from host    in f32  of copy     torch  as near   ratio", "encode, M rows/s");
    let shapes = Shape::all().into_iter().filter(|shape| wanted(&shape.name()));
    let mut figures =
        shapes.map(|shape| time(&shape, contestants, arguments, chart)).collect::<Result<Vec<_>>>()?;
    for contestant in
        contestants.iter().filter(|contestant| contestant.engine.adapter().hardware && wanted("billion"))
    {
        figures.push(billion(contestant)?);
    }
    Ok(figures.into())
}
