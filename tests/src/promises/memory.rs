//! Jobs that are larger than the memory they have.

use super::{BYTES, Workload};
use crate::conformance::{Outcome, Target, lock};
use anyhow::{Context, Result, ensure};
use tilewright::{
    Backend, BackendKind, Cells, Error, Limit, Refusal,
    raster::{Method, Operation, RasterJob},
    reduce::Reduction,
};

pub fn tenfold(target: &Target, workload: &Workload) -> Result<Outcome> {
    // One thread of the CPU needs up to a megabyte.
    let budget = if target.rig.is_some() { 256 << 10 } else { 1 << 20 };
    let input = (workload.make)(10 * budget as usize)?;
    let (engine, watch) = target.watched(Some(budget), |_| ())?;
    let found = match input.run(&engine, false) {
        Err(Error::Refused(refusal)) if target.rig.is_none() && workload.name == "one long signal" => {
            return Ok(Outcome::NotRun(format!("the CPU does not split one transform: {refusal}")));
        }
        found => found?,
    };
    input.same(&found, &input.run(&target.engine, false)?)?;
    let (held, reported, planned) =
        (lock(&watch).used.memory, found.report.peak_bytes, found.plan.peak_bytes);
    ensure!(
        held <= reported && reported <= planned && planned <= budget,
        "it held {held} bytes, reported {reported} and planned {planned}"
    );
    Ok(Outcome::Passed(format!("{} in {reported} bytes", found.report.variant)))
}

/// Once the job is prepared, the device has only half of what it wants; then nothing; then all again.
pub fn taken(target: &Target, workload: &Workload) -> Result<Outcome> {
    let (input, (engine, watch)) = ((workload.make)(4 * BYTES)?, target.watched(None, |_| ())?);
    let prepared = input.prepare(&engine)?;
    let kept = lock(&watch).live;
    let wanted = prepared(false)?;
    let with = |capacity: Option<u64>| {
        // An upload frees the scratch that waits for the next call.
        lock(&watch).capacity = None;
        drop(engine.upload(&[0u32])?);
        lock(&watch).capacity = capacity;
        prepared(false)
    };
    let replanned = |done: &super::Done| done.report.notes.iter().any(|note| note.contains("planned again"));
    let capacity = kept.midpoint(wanted.report.peak_bytes);
    let found = with(Some(capacity)).with_context(|| format!("with {capacity} bytes"))?;
    input.same(&found, &wanted)?;
    ensure!(
        replanned(&found) && found.report.peak_bytes <= capacity,
        "the report does not tell:\n{}",
        found.report
    );
    let error = with(Some(0)).err();
    ensure!(
        matches!(error, Some(Error::Refused(Refusal { limit: Limit::Free, .. }))),
        "with no memory it gave {error:?}"
    );
    let again = with(None)?;
    ensure!(!replanned(&again) && again.plan.choices == wanted.plan.choices, "it still plans for less");
    input.same(&again, &wanted)?;
    // The same, where what is prepared does not fit. Atoms cannot be split, and a few twiddles need not be.
    if matches!(workload.name, "items" | "index pairs" | "one long signal") {
        drop(prepared);
        drop(engine.upload(&[0u32])?);
        lock(&watch).capacity = Some(kept - 4);
        let found = input.run(&engine, false).context("preparing with too little")?;
        ensure!(replanned(&found), "the report does not tell:\n{}", found.report);
        input.same(&found, &wanted)?;
    }
    Ok(Outcome::Passed(format!("{} bytes, then {}", wanted.report.peak_bytes, found.report.peak_bytes)))
}

pub fn twice_the_device(Target { engine, .. }: &Target) -> Result<Outcome> {
    let memory = engine.device().and_then(|device| device.memory_bytes).unwrap_or(1 << 40);
    let job =
        RasterJob::new(Operation::Resample(Method::Nearest, [(memory as usize / 2).isqrt() + 1; 2]), 1, 1);
    let error = engine.raster_resident(&job, &engine.upload(&[1.0])?).err();
    ensure!(matches!(error, Some(Error::Refused(_))), "it gave {error:?}");
    ensure!(
        engine.stats(&Reduction::whole(2), Cells::Host(&[1.0, 2.0]))?.values[0].sum == 3.0,
        "the sum is not 3"
    );
    Ok(Outcome::Passed("refused, then 3".into()))
}

/// The zeros are pages that nothing has written, so they take no memory.
pub fn past_31_bits(Target { engine, .. }: &Target) -> Result<Outcome> {
    const LEN: usize = (1 << 31) + 1000;
    if !engine.adapter().hardware && engine.adapter().backend != BackendKind::Cpu {
        return Ok(Outcome::NotRun("it takes a software adapter minutes".into()));
    }
    let Ok(mut cells) = bytemuck::try_zeroed_vec::<f32>(LEN) else {
        return Ok(Outcome::NotRun("the host has no room".into()));
    };
    cells[LEN - 1] = 7.0;
    let stats = engine.stats(&Reduction::whole(LEN), Cells::Host(&cells))?.values[0];
    ensure!(
        (stats.count, stats.sum, stats.argmax()) == (LEN as u64, 7.0, Some(LEN as u64 - 1)),
        "it gave {stats:?}"
    );
    Ok(Outcome::Passed("found".into()))
}
