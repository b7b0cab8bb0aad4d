//! Times raster beside CuPy on a GPU, or beside SciPy on the CPU.

use super::{Chart, Contestant, Job, median_ms, print_kernels};
use crate::{
    data::normal,
    peer::Peer,
    raster::{NODATA, hills, verify},
};
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::collections::HashMap;
use tilewright::{Backend, Error, raster::*};

/// Options of the benchmarks of raster and reduce.
#[derive(clap::Args)]
#[group(id = "raster")]
pub struct Arguments {
    /// The side of the grid; without it, 16384 on a GPU and 4096 on the CPU
    #[arg(long)]
    side: Option<usize>,
    /// Times only the raster operations whose names contain this text; the command's are called "files"
    #[arg(long, value_name = "TEXT", default_value = "")]
    raster_only: Vec<String>,
}

impl Arguments {
    /// The side of the grid, and the device of the peers.
    pub(super) fn scene(&self, contestants: &[Contestant]) -> (usize, &'static str) {
        let gpu = contestants.iter().any(|contestant| contestant.engine.adapter().hardware);
        (self.side.unwrap_or(if gpu { 16384 } else { 4096 }), if gpu { "cuda" } else { "cpu" })
    }
}

/// The peer knows a filter by its name, and takes no nodata.
fn operations(side: usize) -> Result<Vec<(String, Operation)>> {
    let terrain = |measures: &[Measure], spacing| Operation::Terrain(Terrain::new(measures, spacing));
    let metres = Spacing::new(10.0, 10.0);
    let mut all =
        Vec::from_iter(Measure::ALL.map(|measure| (measure.name().into(), terrain(&[measure], metres))));
    all.push((
        "slope in degrees of arc".into(),
        terrain(&[Measure::Slope], Spacing::geographic(1e-4, 1e-4, 47.0)),
    ));
    all.push(("all six measures".into(), terrain(&Measure::ALL, metres)));
    let convolve = |side: usize| Stencil::new(&normal(side * side, 2), side).map(Filter::Convolve);
    let small = [convolve(3)?, Filter::Mean([3; 2]), Filter::Max([3; 2]), Filter::Median([3; 2])];
    let usual = [
        convolve(7)?,
        convolve(15)?,
        Filter::gaussian(3.0),
        Filter::Mean([15; 2]),
        Filter::Max([15; 2]),
        Filter::Median([5; 2]),
    ];
    let large = [Filter::gaussian(12.0), Filter::Median([11; 2])];
    let filters = small.into_iter().chain(usual).chain(large);
    all.extend(filters.map(|filter| (filter.to_string(), Operation::Filter(filter, Edge::Reflect))));
    all.push(("average to a quarter".into(), Operation::Resample(Method::Average, [side / 4; 2])));
    all.push(("cubic to 0.9".into(), Operation::Resample(Method::Cubic, [side * 9 / 10; 2])));
    Ok(all)
}

/// Times the command on the CPU beside gdaldem.
fn files(arguments: &super::Arguments) -> Result<Value> {
    let (command, side) =
        (std::env::current_exe()?.with_file_name("tilewright"), arguments.raster.side.unwrap_or(10_000));
    let rows: Vec<(String, f64, f64, f64)> =
        Peer::gdaldem(&arguments.python)?.run(&[&command.to_string_lossy(), &side.to_string()])?;
    println!("{:<30}  seconds       MB  gdaldem   ratio", format!("files of {side}²"));
    for (name, seconds, megabytes, peer) in &rows {
        println!("{name:<30} {seconds:>8.2} {megabytes:>8.0} {peer:>8.2} {:>6.1}×", peer / seconds);
    }
    Ok(json!(rows))
}

pub fn run(contestants: &[Contestant], arguments: &super::Arguments, chart: &mut Chart) -> Result<Value> {
    let (side, device) = arguments.raster.scene(contestants);
    let mut operations = operations(side)?;
    let wanted = |name: &str| arguments.raster.raster_only.iter().any(|text| name.contains(text));
    operations.retain(|(name, _)| wanted(name));
    let files =
        (device == "cpu" && !arguments.no_peers && wanted("files")).then(|| files(arguments)).transpose()?;
    if operations.is_empty() {
        return Ok(json!({ "files": files }));
    }
    let (cells, sized) = (hills([side; 2], true), side.to_string());
    let words = [device, &sized].into_iter().chain(operations.iter().map(|(name, _)| name.as_str()));
    let peer = || Peer::grids(&arguments.python)?.run(&Vec::from_iter(words));
    let peers: HashMap<String, f64> = if arguments.no_peers { HashMap::new() } else { peer()? };
    let mut figures = json!({ "side": side, "peers": peers, "files": files });
    println!("{:<30}       ms  of copy     peer   ratio", format!("raster of {side}²"));
    for Contestant { engine, traced } in contestants {
        let (resident, backend) = (engine.upload(&cells)?, engine.adapter().backend.to_string());
        for (name, operation) in &operations {
            let job = RasterJob { operation: operation.clone(), size: [side; 2], nodata: Some(NODATA) };
            let answer = match engine.raster_resident(&job, &resident) {
                Err(Error::Refused(refusal)) => {
                    println!("{name:<24} {backend:<5} not run: {refusal}");
                    continue;
                }
                answer => answer?.values.to_vec()?,
            };
            verify(&job, &cells, &answer, 5000).with_context(|| name.clone())?;
            let ms = median_ms(|| engine.raster_resident(&job, &resident))?;
            print!("{name:<24} {backend:<5} {ms:>8.3}");
            let copies = (cells.len() + answer.len()) as f64 / (2 * cells.len()) as f64;
            peers.get("copy").inspect(|&copy| print!(" {:>7.1}%", 100.0 * copies * copy / ms));
            if let Some(&peer) = peers.get(name) {
                print!(" {peer:>8.2} {:>6.1}×", peer / ms);
                chart.add(
                    Job::Raster,
                    engine,
                    name,
                    ms,
                    (if device == "cuda" { "CuPy" } else { "SciPy" }, peer),
                );
            }
            println!();
            figures[&backend][name] = json!(ms);
            if arguments.kernels {
                let resident = traced.engine.upload(&cells)?;
                traced.engine.raster_resident(&job, &resident)?;
                print_kernels(&traced.engine.raster_resident(&job, &resident)?.report);
            }
        }
        if let Some((name, operation)) = operations.first() {
            let job = RasterJob { operation: operation.clone(), size: [side; 2], nodata: Some(NODATA) };
            let mut answer = engine.raster(&job, &cells)?.values;
            let ms = median_ms(|| engine.raster_into(&job, 0..job.answer_size()[0], &cells, &mut answer))?;
            println!("{:<24} {backend:<5} {ms:>8.3}", format!("{name}, host slices"));
            figures[&backend]["host slices"] = json!(ms);
        }
    }
    Ok(figures)
}
