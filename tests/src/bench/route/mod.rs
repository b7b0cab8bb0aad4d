//! Times route beside PyTorch, FlashLib and NumPy.

mod peers;
mod table;

use super::{Chart, Contestant, Job, median_ms, print_kernels};
use crate::{
    data::normal,
    route::reference::{Problem, same_bits},
};
use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use std::time::Instant;
use tilewright::{
    Backend, BackendKind,
    route::{Rank, RoutePlan, Routed},
};

/// Rows, items, dim and top.
type Shape = [usize; 4];

const SHAPES: [Shape; 6] = [
    [8192, 32_768, 768, 32],
    [4096, 131_072, 2048, 64],
    [4096, 1_000_000, 128, 10],
    [65_536, 4096, 64, 8],
    [256, 16_384, 768, 32],
    [1, 1_000_000, 384, 10],
];

/// Rows of each answer that are checked against the f64 reference.
const CHECKED_ROWS: usize = 16;

#[derive(clap::Args)]
#[group(id = "route")]
#[command(next_help_heading = "route")]
pub struct Arguments {
    /// ROWSxITEMSxDIMxTOP, instead of the six standard shapes
    #[arg(long, value_parser = parse_shape)]
    shape: Vec<Shape>,
    /// Also times abs, l2, block:4 and a bias
    #[arg(long)]
    rankings: bool,
}

fn parse_shape(text: &str) -> Result<Shape> {
    let sizes = text.split('x').map(str::parse).collect::<Result<Vec<usize>, _>>()?;
    sizes
        .try_into()
        .ok()
        .filter(|sizes: &Shape| !sizes.contains(&0))
        .ok_or_else(|| anyhow!("expected four sizes above 0"))
}

/// One backend's time on one shape and ranking.
#[derive(Serialize)]
struct Timing {
    backend: BackendKind,
    adapter: String,
    ranking: String,
    variant: &'static str,
    /// With rows and answer in the backend's memory.
    resident_ms: f64,
    /// From and to host slices.
    host_ms: f64,
    prepare_ms: f64,
    /// Scratch memory as a share of the f32 score matrix.
    scratch_share: Option<f64>,
    rescanned_rows: usize,
}

#[derive(Serialize)]
struct ShapeResult {
    shape: Shape,
    ours: Vec<Timing>,
    peers: Vec<peers::Timing>,
}

impl ShapeResult {
    /// The least time of the peers on the processor of `backend` whose names start with `prefix`.
    fn fastest(&self, backend: BackendKind, prefix: &str) -> Option<f64> {
        let peers = self.peers.iter().filter(|peer| {
            peer.on_gpu != (backend == BackendKind::Cpu)
                && peer.name.starts_with(prefix)
                && !peer.name.starts_with("ours")
        });
        peers.filter_map(|peer| peer.ms).min_by(f64::total_cmp)
    }
}

#[derive(Serialize)]
struct Upload {
    backend: BackendKind,
    gigabytes_per_second: f64,
}

impl Contestant {
    fn time(&self, problem: &Problem, kernels: bool) -> Result<(Timing, Routed)> {
        let (engine, items, top) = (&self.engine, problem.dictionary()?, problem.top);
        let rows = engine.upload(&problem.rows)?;
        let answer = engine.prepare_route(&items)?.route_resident(&rows, top)?.to_host()?;
        let count = problem.row_count();
        problem.check(&answer, (0..count).step_by(count.div_ceil(CHECKED_ROWS)).collect::<Vec<_>>())?;
        if answer.report.variant.starts_with("tensor-core") {
            let plain = self.traced.plain()?.prepare_route(&items)?.route(&problem.rows, top)?;
            same_bits(&answer, &plain, top).context("against the plain scan")?;
        }

        let start = Instant::now();
        let dictionary = engine.prepare_route(&items)?;
        let prepare_ms = start.elapsed().as_secs_f64() * 1e3;
        let resident_ms = median_ms(|| dictionary.route_resident(&rows, top))?;
        let gpu_plan = match &answer.plan {
            RoutePlan::Gpu(plan) => Some(plan),
            RoutePlan::Cpu(_) => None,
        };
        let timing = Timing {
            backend: engine.adapter().backend,
            adapter: engine.adapter().name.clone(),
            ranking: problem.rank.to_string() + if problem.bias.is_some() { "+bias" } else { "" },
            variant: answer.report.variant,
            resident_ms,
            // The CPU's buffers are host slices.
            host_ms: if gpu_plan.is_some() {
                median_ms(|| dictionary.route(&problem.rows, top))?
            } else {
                resident_ms
            },
            prepare_ms,
            scratch_share: gpu_plan
                .map(|plan| plan.scratch_bytes() as f64 / (4 * count * items.shape().items) as f64),
            rescanned_rows: answer.rescanned_rows,
        };
        table::print_timing(&timing);
        if kernels {
            let (dictionary, rows) =
                (self.traced.engine.prepare_route(&items)?, self.traced.engine.upload(&problem.rows)?);
            dictionary.route_resident(&rows, top)?;
            print_kernels(&dictionary.route_resident(&rows, top)?.report);
        }
        Ok((timing, answer))
    }

    /// The rate of an upload from ordinary host memory, its allocation included.
    fn upload(&self) -> Result<Upload> {
        let values = normal(1 << 28, 3);
        let ms = median_ms(|| self.engine.upload(&values))?;
        anyhow::ensure!(self.engine.upload(&values)?.to_vec()? == values, "an upload came back changed");
        Ok(Upload {
            backend: self.engine.adapter().backend,
            gigabytes_per_second: size_of_val(&values[..]) as f64 / ms / 1e6,
        })
    }
}

fn time_shape(
    shape: Shape,
    contestants: &[Contestant],
    arguments: &super::Arguments,
    chart: &mut Chart,
) -> Result<ShapeResult> {
    let [rows, items, dim, top] = shape;
    let name = format!("{rows} × {items} × {dim}, top {top}");
    println!("\n{name}");
    let mut problem = Problem::new(normal(rows * dim, 1), normal(items * dim, 2), dim, top);
    let mut result = ShapeResult { shape, ours: Vec::new(), peers: Vec::new() };
    let mut first_answer = None;
    for contestant in contestants {
        let (timing, answer) = contestant.time(&problem, arguments.kernels)?;
        result.ours.push(timing);
        first_answer.get_or_insert(answer);
    }
    if let (Some(answer), false) = (first_answer, arguments.no_peers) {
        let on_cpu = |cpu: bool| result.ours.iter().any(|timing| (timing.backend == BackendKind::Cpu) == cpu);
        result.peers = peers::time(&arguments.python, &problem, &answer, on_cpu(false), on_cpu(true))?;
        result.peers.iter().for_each(table::print_peer);
        for (Contestant { engine, .. }, ours) in contestants.iter().zip(&result.ours) {
            // The CPU and wgpu have no tensor cores, so their peers are in f32.
            let (peer, prefix) = match ours.backend {
                BackendKind::Cuda => ("the fastest peer", ""),
                BackendKind::Wgpu => ("PyTorch f32", "torch f32"),
                BackendKind::Cpu => ("NumPy", "numpy"),
            };
            if let Some(theirs) = result.fastest(ours.backend, prefix) {
                chart.add(Job::Route, engine, &name, ours.resident_ms, (peer, theirs));
            }
        }
    }
    let others = [(Rank::Dot, true), (Rank::Abs, false), (Rank::L2, false), (Rank::Block(4), false)];
    for (rank, bias) in
        others.into_iter().filter(|(rank, _)| arguments.route.rankings && items.is_multiple_of(rank.block()))
    {
        (problem.rank, problem.bias) = (rank, bias.then(|| normal(items, 4)));
        for contestant in contestants {
            result.ours.push(contestant.time(&problem, arguments.kernels)?.0);
        }
    }
    Ok(result)
}

pub fn run(
    contestants: &[Contestant],
    arguments: &super::Arguments,
    chart: &mut Chart,
) -> Result<serde_json::Value> {
    let shapes = if arguments.route.shape.is_empty() { &SHAPES[..] } else { &arguments.route.shape };
    let results = shapes
        .iter()
        .map(|&shape| time_shape(shape, contestants, arguments, chart))
        .collect::<Result<Vec<_>>>()?;
    let gpus = contestants
        .iter()
        .filter(|contestant| contestant.engine.adapter().hardware && arguments.route.shape.is_empty());
    let uploads = gpus.map(Contestant::upload).collect::<Result<Vec<_>>>()?;
    let ratios = table::ratios(&results);
    table::print_summary(&ratios, &uploads);
    Ok(serde_json::json!({ "shapes": results, "ratios": ratios, "uploads": uploads }))
}
