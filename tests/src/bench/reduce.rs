//! Times reduce beside CUB's sum and PyTorch's histogram on a GPU, or beside NumPy on the CPU.

use super::{Chart, Contestant, Job, median_ms, print_kernels};
use crate::{
    data::normal,
    peer::Peer,
    raster::NODATA,
    reduce::{verify_counts, verify_stats},
};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::collections::HashMap;
use tilewright::{
    Backend, Cells,
    reduce::{Bins, Reduction},
};

pub fn run(contestants: &[Contestant], arguments: &super::Arguments, chart: &mut Chart) -> Result<Value> {
    let (side, device) = arguments.raster.scene(contestants);
    let peer =
        || Peer::grids(&arguments.python)?.run(&[device, &side.to_string(), "sum", "stats", "histogram"]);
    let peers: HashMap<String, f64> = if arguments.no_peers { HashMap::new() } else { peer()? };
    let mut cells = normal(side * side, 8);
    cells.iter_mut().step_by(101).for_each(|cell| *cell = NODATA);
    let (bins, mut checked) = (Bins::new(256, -4.0, 4.0)?, None);
    let mut figures = json!({ "side": side, "peers": peers });
    println!("{:<30}       ms  peers", format!("reduce of {side}²"));
    for Contestant { engine, traced } in contestants {
        let (buffer, backend) = (engine.upload(&cells)?, engine.adapter().backend.to_string());
        let mut show = |name: &str, ms: f64, rivals: &[&str]| {
            let rivals = rivals.iter().filter_map(|&rival| Some(format!("{rival} {:.3}", peers.get(rival)?)));
            println!("{name:<24} {backend:<5} {ms:>8.3}  {}", Vec::from_iter(rivals).join(", "));
            figures[&backend][name] = json!(ms);
            if let Some(&peer) = peers.get(name) {
                chart.add(
                    Job::Reduce,
                    engine,
                    name,
                    ms,
                    (if device == "cuda" { "PyTorch" } else { "NumPy" }, peer),
                );
            }
        };
        let along = |axis| Reduction { size: [side; 2], axis, nodata: Some(NODATA) };
        let (whole, resident) = (along(None), Cells::Device(&buffer));
        for (name, axis) in [("stats", None), ("stats of columns", Some(0)), ("stats of rows", Some(1))] {
            verify_stats(&along(axis), &cells, &engine.stats(&along(axis), resident)?.values, 61)?;
            let rivals: &[&str] = if axis.is_none() { &["sum", "stats"] } else { &[] };
            show(name, median_ms(|| engine.stats(&along(axis), resident))?, rivals);
        }
        let counts = engine.histogram(&whole, &bins, resident)?.values;
        match &checked {
            Some(known) => ensure!(counts == *known, "the backends' counts differ"),
            None => verify_counts(&whole, &bins, &cells, checked.insert(counts))?,
        }
        show("histogram", median_ms(|| engine.histogram(&whole, &bins, resident))?, &["histogram"]);
        show("stats, a host slice", median_ms(|| engine.stats(&whole, Cells::Host(&cells)))?, &[]);
        if arguments.kernels {
            let buffer = traced.engine.upload(&cells)?;
            for _ in 0..2 {
                print_kernels(&traced.engine.stats(&whole, Cells::Device(&buffer))?.report);
                print_kernels(&traced.engine.histogram(&whole, &bins, Cells::Device(&buffer))?.report);
            }
        }
    }
    Ok(figures)
}
