//! The checks that need a device, and the process, to themselves.

use crate::{
    conformance::{Fault, Named, Rig, Target, lock},
    promises::{WORKLOADS, lose_device},
};
use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use std::sync::Arc;
use tilewright::{
    Backend, BackendKind, Buffer, Cells, Engine, Options,
    fft::{Complex32, FftJob},
    raster::{Edge, Filter, Operation, RasterJob},
    reduce::Reduction,
    route::{Items, Rank},
};

/// What a runtime may reserve beyond a plan: its allocations are rounded to pages of 2 MiB or blocks of 4 MiB.
const OVERHEAD: u64 = 12 << 20;

/// Options of `xtask endurance`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The backend to check
    #[arg(long)]
    backend: Named,
    /// The mixed calls after which memory must be flat
    #[arg(long, default_value_t = 10_000)]
    calls: usize,
    /// The budget under which each job gets ten times as much input
    #[arg(long, value_name = "SIZE", default_value = "32MiB")]
    budget: ByteSize,
    /// Ends by making a CUDA kernel write to an illegal address, to see `auto` move on to wgpu
    #[arg(long)]
    lose_device: bool,
}

fn host_bytes() -> Result<u64> {
    Ok(memory_stats::memory_stats().context("this system does not tell a process's memory")?.physical_mem
        as u64)
}

/// Frees the scratch that waits for the next call, and gives the staging buffers their full size.
fn settle(engine: &Engine) -> Result<()> {
    let buffers = [engine.upload(&vec![0u32; 1 << 19])?, engine.upload(&vec![0u32; 1 << 19])?];
    buffers.into_iter().try_for_each(|buffer| buffer.to_vec().map(drop))?;
    Ok(engine.upload(&[0u32]).map(drop)?)
}

fn flat(target: &Target, calls: usize) -> Result<()> {
    let ((engine, _), mut random) = (target.watched(None, |_| ())?, SmallRng::seed_from_u64(7));
    let mut marks = Vec::new();
    for _ in 0..5 {
        for _ in 0..calls / 5 {
            let (workload, bytes) = (
                WORKLOADS[random.random_range(0..WORKLOADS.len())],
                2f64.powf(random.random_range(9.0..18.0)),
            );
            (workload.make)(bytes as usize)?.run(&engine, random.random())?;
        }
        settle(&engine)?;
        marks.push([
            host_bytes()?,
            target
                .rig
                .as_ref()
                .map_or(Some(0), |rig| rig.reserved_bytes())
                .context("the runtime does not tell what it reserves")?,
        ]);
    }
    for (side, name) in ["host", "device"].into_iter().enumerate().take(1 + usize::from(target.rig.is_some()))
    {
        let sizes =
            Vec::from_iter(marks.iter().map(|mark| format!("{:.1}", mark[side] as f64 / f64::from(1 << 20))));
        println!("{name} MiB after each fifth of {calls} calls: {}", sizes.join(", "));
        // The first two fifths compile the kernels.
        ensure!(marks[4][side] <= marks[1][side] + marks[1][side] / 50 + (4 << 20), "{name} memory grows");
    }
    Ok(())
}

fn reserved(target: &Target, rig: &dyn Rig, budget: u64) -> Result<()> {
    for workload in WORKLOADS {
        let (input, name) =
            ((workload.make)(10 * budget as usize)?, format!("{}, {}", workload.job.name(), workload.name));
        let wanted = input.run(&target.watched(None, |_| ())?.0, false)?;
        let (engine, watch) = target.watched(Some(budget), |_| ())?;
        // The first run loads the kernels.
        input.run(&engine, false)?;
        settle(&target.engine)?;
        drop(engine.upload(&[0u32])?);
        let before = rig.reserved_bytes().context("the runtime does not tell what it reserves")?;
        lock(&watch).reserved = Some(before);
        let found = input.run(&engine, false)?;
        let (most, planned) = (lock(&watch).reserved.unwrap_or(before) - before, found.plan.peak_bytes);
        println!(
            "{name:<32} planned {:>9}, reserved {:>9}",
            ByteSize(planned).to_string(),
            ByteSize(most).to_string()
        );
        input.same(&found, &wanted).context(name)?;
        ensure!(planned <= budget && most <= planned + OVERHEAD, "that is too much");
    }
    Ok(())
}

/// Another user really takes the device's memory.
fn crowded(target: &Target, rig: &dyn Rig) -> Result<()> {
    let ((engine, _), input) = (target.watched(None, |_| ())?, (WORKLOADS[7].make)(256 << 20)?);
    let wanted = input.run(&engine, false)?;
    settle(&engine)?;
    let hog = rig.hog(wanted.report.peak_bytes / 3)?;
    let found = input.run(&engine, false)?;
    drop(hog);
    println!(
        "beside a program that fills the device: {}, then {}; {:?}",
        ByteSize(wanted.report.peak_bytes),
        ByteSize(found.report.peak_bytes),
        found.report.notes
    );
    ensure!(found.report.notes.iter().any(|note| note.contains("planned again")), "it was not planned again");
    input.same(&found, &wanted)
}

/// A marker in the last of more than 2^31 values goes through each job that takes such a buffer.
fn past_31_bits(engine: &Engine) -> Result<()> {
    const ROWS: usize = (1 << 21) + 1;
    const LEN: usize = 1024 * ROWS;
    let device = engine.device().context("it is no GPU")?;
    if device.max_buffer_bytes.min(device.budget(None) / 3) < 4 * LEN as u64 {
        println!("buffers past 2^31 values: not run, as the device has none so large");
        return Ok(());
    }
    let mut cells = vec![0.0f32; LEN];
    cells[LEN - 1] = 3.0;
    let cells = engine.upload(&cells)?;
    let top = |buffer: &Buffer<f32>| {
        engine.stats(&Reduction::whole(buffer.len()), Cells::Device(buffer)).map(|answer| answer.values[0])
    };
    ensure!(top(&cells)?.argmax() == Some(LEN as u64 - 1), "reduce missed the marker");
    let widen = RasterJob::new(Operation::Filter(Filter::Max([3, 3]), Edge::Constant(0.0)), ROWS, 1024);
    let widened = top(&engine.raster_resident(&widen, &cells)?.values)?;
    ensure!((widened.sum, widened.argmax()) == (12.0, Some(LEN as u64 - 1026)), "raster missed the marker");
    // The marker is 3i in the last of 512 points, so its spectrum starts with 3i.
    let bins = top(&engine.prepare_fft(&FftJob::forward::<Complex32>(512))?.words_resident(&cells)?.values)?;
    ensure!(bins.max() == Some(3.0) && bins.argmax() >= Some(LEN as u64 - 1024), "fft missed the marker");
    let items = Items::new(Vec::from_iter((0..2048).map(|at| f32::from(at == 2047))), 1024, Rank::Dot)?;
    let routed = engine.prepare_route(&items)?.route_resident(&cells, 1)?.to_host()?;
    ensure!(routed.indices.iter().position(|&item| item == 1) == Some(ROWS - 1), "route missed the marker");
    println!("buffers past 2^31 values: reduce, raster, fft and route found the marker");
    Ok(())
}

/// Fails at the first check that does.
pub fn run(arguments: &Arguments) -> Result<()> {
    let target = Target::open(arguments.backend.into(), None, true)?;
    println!("{}", target.engine.adapter());
    flat(&target, arguments.calls)?;
    let Some(rig) = &target.rig else { return Ok(()) };
    reserved(&target, &**rig, arguments.budget.as_u64())?;
    if target.engine.adapter().hardware {
        crowded(&target, &**rig)?;
        past_31_bits(&target.watched(None, |_| ())?.0)?;
    }
    target.audit()?;
    if arguments.lose_device {
        ensure!(arguments.backend == Named::Cuda, "--lose-device is for CUDA");
        let ((cuda, watch), wgpu) =
            (rig.open(&Options::default(), None), Engine::open(BackendKind::Wgpu, &Options::default())?);
        lose_device([cuda, Arc::new(wgpu)], &[watch], Fault::Wild)?;
        println!(
            "after an illegal address auto moved on to wgpu, and by name: {}",
            target.engine.upload(&[0u32]).err().context("CUDA still works")?
        );
    }
    println!("endurance: passed");
    Ok(())
}
