//! Raster and reduce plans, a file for each job and a line in it for each profile.

use tilewright_core::{Device, PlanSummary, Profile, Result, raster::*, reduce::*};

/// The profiles whose whole plans are shown. The others get one line each.
const IN_FULL: [&str; 2] = ["webgpu-compat", "nvidia-h100-cuda"];

fn plans(on_gpu: impl Fn(&Device) -> Result<PlanSummary>, on_cpu: PlanSummary) -> String {
    let (mut lines, mut tables) = (Vec::new(), Vec::new());
    for Profile { device, .. } in Profile::all() {
        let line = on_gpu(device).map_or_else(
            |refusal| format!("refused: {refusal}"),
            |plan| {
                tables.extend(IN_FULL.contains(&device.name.as_str()).then(|| plan.to_string()));
                format!("{}; {}", plan.choices[1].value, plan.kernels[0].kernel)
            },
        );
        lines.push(format!("{:<28} {line}", device.name));
    }
    format!("{}\n\n{}\n\n{on_cpu}", lines.join("\n"), tables.join("\n\n"))
}

#[test]
fn raster_plans() {
    let terrain = Terrain::new([Measure::Slope, Measure::Hillshade], Spacing::new(10.0, 10.0));
    let jobs = [
        ("terrain", Operation::Terrain(terrain), None),
        (
            "a_wide_gaussian_in_little_memory",
            Operation::Filter(Filter::gaussian(30.0), Edge::Wrap),
            Some(16 << 20),
        ),
        ("a_median", Operation::Filter(Filter::Median([5, 5]), Edge::Reflect), None),
        ("a_thumbnail", Operation::Resample(Method::Cubic, [400, 400]), None),
    ];
    for (name, operation, memory) in jobs {
        let job = RasterJob::new(operation, 40_000, 40_000);
        let on_cpu =
            CpuRasterPlan::new(&job, 0..job.answer_size()[0], 8, memory.unwrap_or(u64::MAX)).unwrap();
        let on_gpu =
            |device: &Device| Ok(GpuRasterPlan::for_job(&job, device, device.budget(memory))?.summary());
        insta::assert_snapshot!(name, plans(on_gpu, on_cpu.summary()));
    }
}

#[test]
fn reduce_plans() {
    let jobs = [
        ("stats_past_32_bits", Reduction::whole(5_000_000_000), None),
        ("stats_of_short_rows", Reduction::along(1, 65_536, 2), None),
        ("histograms_of_columns", Reduction::along(0, 40_000, 40_000), Some(256)),
    ];
    for (name, job, bins) in jobs {
        let on_gpu =
            |device: &Device| Ok(GpuReducePlan::for_job(&job, bins, device, device.budget(None))?.summary());
        insta::assert_snapshot!(
            name,
            plans(on_gpu, CpuReducePlan::new(&job, bins, 8, u64::MAX).unwrap().summary())
        );
    }
}
