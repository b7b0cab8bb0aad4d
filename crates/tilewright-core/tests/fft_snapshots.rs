//! Fft plans, a file for each job and a line in it for each profile.

use tilewright_core::{Device, Profile, fft::*};

/// The profiles whose whole plans are shown. The others get one line each.
const IN_FULL: [&str; 2] = ["webgpu-compat", "nvidia-h100-cuda"];

fn line(shape: &FftShape, batch: usize, device: &Device) -> String {
    match FftPlan::for_shape(shape, batch, device, device.budget(None)).map(|plan| plan.summary()) {
        Ok(plan) => {
            let passes = plan.choices.iter().filter(|choice| choice.name == "passes");
            format!(
                "{}; {}",
                plan.variant,
                Vec::from_iter(passes.map(|choice| &*choice.value)).join(", then ")
            )
        }
        Err(refusal) => format!("refused: {refusal}"),
    }
}

#[test]
fn fft_plans() {
    let jobs = [
        ("many_of_4096", FftJob::forward::<Complex32>(4096), 16_384),
        ("a_prime_length", FftJob::inverse::<f32>(1009), 1000),
        ("one_of_2_to_the_26", FftJob::forward::<Complex32>(1 << 26), 1),
        ("real_pictures", FftJob::forward_2d::<f32>(1080, 1920), 100),
        ("a_filter_on_a_long_signal", FftJob::convolve(5_000_000_000, &[1.0; 300], Mode::Same), 1),
        ("a_spectrogram", FftJob::spectrogram::<f32>(57_600_000, &[1.0; 400], 160), 2),
    ];
    for (name, job, batch) in jobs {
        let (shape, devices) = (job.shape(), || Profile::all().iter().map(|profile| &profile.device));
        let lines = devices().map(|device| format!("{:<28} {}\n", device.name, line(shape, batch, device)));
        let in_full = devices().filter(|device| IN_FULL.contains(&device.name.as_str()));
        let plans =
            in_full.map(|device| FftPlan::for_shape(shape, batch, device, device.budget(None)).unwrap());
        let plans = plans.chain([FftPlan::Cpu(CpuFftPlan::new(shape, batch, 8, u64::MAX).unwrap())]);
        let tables = plans.map(|plan| format!("\n{}\n", plan.summary()));
        insta::assert_snapshot!(name, String::from_iter(lines.chain(tables)));
    }
}
