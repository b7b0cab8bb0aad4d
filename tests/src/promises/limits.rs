//! Each limit, just below, at and just above what a job would use.

use super::{BYTES, WORKLOADS, Workload};
use crate::conformance::{Outcome, Target, Used, lock};
use anyhow::{Context, Result, ensure};
use tilewright::{
    Backend, Cells, Device, Error, Limit,
    reduce::{GpuReducePlan, ReducePlan, Reduction},
};

/// The shared memory of the smallest profile that has compute.
const LEAST_SHARED: u64 = 16_352;

/// A limit, the least step in it, how much of it was used, and how to set it.
type Knob = (Limit, u64, fn(&Used) -> u64, fn(&mut Device, u64));

const KNOBS: [Knob; 7] = [
    (Limit::Units, 1, |used| used.units, |device, most| device.limits.max_units_per_cube = most as u32),
    (Limit::Shared, 4, |used| used.shared, |device, most| device.limits.max_shared_bytes = most as usize),
    (
        Limit::Grid,
        1,
        |used| used.side,
        |device, most| device.limits.max_cube_count = (most as u32, most as u32, most as u32),
    ),
    (Limit::Arrays, 1, |used| used.arrays, |device, most| device.max_arrays = most as u32),
    (Limit::Binding, 4, |used| used.binding, |device, most| device.limits.max_binding_bytes = most),
    (Limit::Buffer, 4, |used| used.buffer, |device, most| device.max_buffer_bytes = most),
    (Limit::Memory, 4, |used| used.memory, |_, _| ()),
];

/// The answer stays the same. All that may be refused is fewer than three arrays, no room for whole
/// buffers, or less shared memory than any device has.
pub fn around_each(target: &Target, workload: &Workload) -> Result<Outcome> {
    let (input, mut runs, mut refusals) = ((workload.make)(BYTES)?, 0, 0);
    for resident in [false, true] {
        let (engine, watch) = target.watched(None, |_| ())?;
        let (wanted, used) = (input.run(&engine, resident)?, lock(&watch).used);
        for (limit, step, need, set) in KNOBS.into_iter().filter(|knob| knob.2(&used) > knob.1) {
            for most in [need(&used) - step, need(&used), need(&used) + step] {
                let (engine, _) =
                    target.watched((limit == Limit::Memory).then_some(most), |device| set(device, most))?;
                let whole_buffers = resident && matches!(limit, Limit::Buffer | Limit::Memory);
                let excused = most < need(&used)
                    && (whole_buffers
                        || limit == Limit::Arrays && most < 3
                        || limit == Limit::Shared && most < LEAST_SHARED);
                match input.run(&engine, resident) {
                    Err(Error::Refused(refusal)) if excused && refusal.limit == limit => refusals += 1,
                    found => {
                        let checked = found.map_err(Into::into).and_then(|found| input.same(&found, &wanted));
                        checked
                            .and_then(|()| target.audit())
                            .with_context(|| format!("with {most} {limit}, buffers {resident}"))?;
                        runs += 1;
                    }
                }
            }
        }
    }
    Ok(Outcome::Passed(format!("{runs} runs and {refusals} refusals")))
}

/// The guards stand for the canary after the output.
pub fn ten_cubes(target: &Target) -> Result<Outcome> {
    let engine = target.restricted(None, |device| device.limits.max_cube_count = (4, 4, 4))?;
    let ReducePlan::Gpu(plan) = engine.plan_reduce(&Reduction::along(1, 1, 2), None)? else {
        anyhow::bail!("it is no GPU")
    };
    let rows = 10 * plan.teams.count;
    let answer = engine.stats(
        &Reduction::along(1, rows, 2),
        Cells::Host(&Vec::from_iter((0..2 * rows).map(|at| at as f32))),
    )?;
    let grids = Vec::from_iter(answer.report.trace.iter().map(|launch| launch.grid.to_string()));
    ensure!(grids == ["4×3×1"], "the grids are {grids:?}");
    let right = answer
        .values
        .iter()
        .enumerate()
        .all(|(row, stats)| (stats.count, stats.sum) == (2, (4 * row + 1) as f64));
    ensure!(right, "a row was not summed once");
    Ok(Outcome::Passed("2 spare cubes".into()))
}

pub fn plane_widths(target: &Target) -> Result<Outcome> {
    let (job, device) = (Reduction::whole(200), target.engine.device().context("it is no GPU")?);
    for width in (0..=7).map(|bits| 1 << bits) {
        let mut other = device.clone();
        (other.limits.plane_size_min, other.limits.plane_size_max, other.capabilities.planes) =
            (width, width, true);
        GpuReducePlan::for_job(&job, None, &other, u64::MAX)?.launch(0)?;
    }
    for engine in [&target.engine, &target.restricted(None, |device| device.capabilities.planes = false)?] {
        ensure!(engine.stats(&job, Cells::Host(&[1.0; 200]))?.values[0].sum == 200.0, "the sum is not 200");
    }
    Ok(Outcome::Passed("8 plans and 2 runs".into()))
}

pub fn no_compute(target: &Target) -> Result<Outcome> {
    let profile = Device::profile("wgpu-webgl2")?;
    let engine = target.restricted(None, |device| *device = profile)?;
    for Workload { name, make, .. } in WORKLOADS {
        let error = make(5000)?.run(&engine, false).err();
        ensure!(matches!(error, Some(Error::Refused(_))), "{name} gave {error:?}");
    }
    Ok(Outcome::Passed("every job is refused".into()))
}
