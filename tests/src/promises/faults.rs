//! Devices that fail in the middle of a call.

use super::{BYTES, WORKLOADS, Workload};
use crate::conformance::{Fault, Outcome, Target, Watcher, lock};
use anyhow::{Context, Result, ensure};
use std::sync::Arc;
use tilewright::{Adapter, Backend, BackendKind, Engine, Error, Options};

/// Fails each step of `call` in turn, and has `then` check that all is well. Returns the steps.
fn sweep<T>(
    watch: &Watcher,
    call: impl Fn() -> tilewright::Result<T>,
    then: impl Fn() -> Result<()>,
) -> Result<usize> {
    for step in 0.. {
        let at = lock(watch).steps + step;
        lock(watch).fault = Some((at, Fault::Once));
        let error = call().err();
        lock(watch).fault = None;
        if lock(watch).steps <= at {
            return error.map_or(Ok(step), |error| Err(error.into()));
        }
        ensure!(
            matches!(&error, Some(Error::Device { reason, .. }) if reason.contains("injected")),
            "a fault at step {step} gave {error:?}"
        );
        then().with_context(|| format!("after a fault at step {step}"))?;
    }
    unreachable!("a call has an end")
}

/// Each fault gives an error and no answer, the next call gives the right one, and nothing leaks.
pub fn at_each_step(target: &Target, workload: &Workload) -> Result<Outcome> {
    let (input, mut steps) = ((workload.make)(BYTES / 4)?, 0);
    let (engine, watch) = target.watched(None, |_| ())?;
    let wanted = input.run(&engine, false)?;
    // Host slices get less memory than they would like, so that they pass in pieces.
    let less = lock(&watch).used.memory / 4 * 3;
    for (resident, memory) in [(false, Some(less)), (true, None)] {
        let (engine, watch) = target.watched(memory, |_| ())?;
        steps += sweep(
            &watch,
            || input.prepare(&engine).map(drop),
            || input.same(&input.run(&engine, resident)?, &wanted),
        )?;
        let prepared = input.prepare(&engine)?;
        // An upload frees the scratch of the last call, so that this one allocates.
        let fresh = || engine.upload(&[0u32]).map(drop).and_then(|()| prepared(resident));
        steps += sweep(&watch, fresh, || input.same(&prepared(resident)?, &wanted))?;
        drop(prepared);
        drop(engine.upload(&[0u32])?);
        let live = lock(&watch).live;
        ensure!(live == 0, "{live} bytes are still held");
    }
    Ok(Outcome::Passed(format!("{steps} faults")))
}

/// Has `auto` run one job after another on `gpus`, which stand for CUDA and wgpu. Before each run, the
/// next of the watched ones is made to fail.
pub fn lose_device(gpus: [Arc<dyn Backend>; 2], watches: &[Watcher], fault: Fault) -> Result<()> {
    let input = (WORKLOADS[1].make)(4 << 20)?;
    let engine = Engine::auto_with(&Options::default(), move |kind| {
        Ok(gpus[usize::from(kind == BackendKind::Wgpu)].clone())
    });
    // This opens the GPU, which so small a job would not.
    engine.adapter();
    let prepared = input.prepare(&engine)?;
    let wanted = prepared(false)?;
    ensure!(wanted.report.adapter.backend == BackendKind::Cuda, "it began on {}", wanted.report.adapter);
    for (lost, (watch, next)) in watches.iter().zip([BackendKind::Wgpu, BackendKind::Cpu]).enumerate() {
        let at = lock(watch).steps + 3;
        lock(watch).fault = Some((at, fault));
        for resident in [false, true] {
            let found = prepared(resident)?;
            let told = found.report.notes.iter().filter(|note| note.contains("device is lost")).count();
            ensure!(
                found.report.adapter.backend == next && told == lost + 1,
                "the report is\n{}",
                found.report
            );
            // Backends may round scores differently, and the items come first.
            ensure!(found.words[..280] == wanted.words[..280], "it found other items");
        }
    }
    Ok(())
}

pub fn lost_under_auto(target: &Target) -> Result<Outcome> {
    let rig = target.rig.as_ref().context("it is no GPU")?;
    let open = |backend| {
        rig.open(
            &Options::default(),
            Some(Adapter { backend, hardware: true, ..target.engine.adapter().clone() }),
        )
    };
    let [(cuda, first), (wgpu, second)] = [BackendKind::Cuda, BackendKind::Wgpu].map(open);
    lose_device([cuda.clone(), wgpu], &[first, second], Fault::Lost)?;
    let error = Engine::from(cuda).upload(&[0u32]).err();
    ensure!(matches!(error, Some(Error::Lost { .. })), "asked for by name, it gave {error:?}");
    Ok(Outcome::Passed("cuda, then wgpu, then cpu".into()))
}
