//! Conformance of fft: how a case is run and judged.

mod cases;
mod reference;

pub use cases::cases;

use crate::data::normal;
use anyhow::{Context, Result, ensure};
use num_complex::Complex64;
use rayon::prelude::*;
use tilewright::{
    Backend, Engine,
    fft::{FftJob, FftPlan, FftShape, Operation, Transformed},
};

/// The relative L2 error that is allowed: 1e-6 if no transform has a prime factor above 31, or else 5e-6.
fn tolerance(shape: &FftShape) -> f64 {
    let rough = |mut n: usize| {
        for factor in 2..32 {
            while n.is_multiple_of(factor) {
                n /= factor;
            }
        }
        n > 1
    };
    let rough = match shape.operation {
        Operation::Transform { rows, .. } => rough(shape.length) || rough(rows),
        Operation::Convolve { .. } => rough(shape.length),
        Operation::Spectrogram { window, .. } => rough(window),
    };
    if rough { 5e-6 } else { 1e-6 }
}

fn points(words: &[f32], real: bool) -> Vec<Complex64> {
    let point = |parts: &[f32]| Complex64::new(parts[0].into(), parts.get(1).map_or(0.0, |&im| im.into()));
    words.par_chunks(if real { 1 } else { 2 }).map(point).collect()
}

/// Checks the last signal and every `step`-th before it against f64. Returns their relative L2 error.
pub fn verify(job: &FftJob, input: &[f32], output: &[f32], step: usize) -> Result<f64> {
    let ([each, each_out], [real, real_out]) = (job.shape().words(), job.shape().reals());
    ensure!(output.len() == input.len() / each * each_out, "the answer has {} words", output.len());
    let sums = |(input, output): (&[f32], &[f32])| {
        let (wanted, found) = (reference::answer(job, &points(input, real)), points(output, real_out));
        let error = wanted.iter().zip(&found).map(|(wanted, found)| (wanted - found).norm_sqr()).sum();
        [
            if wanted.len() == found.len() { error } else { f64::NAN },
            wanted.iter().map(Complex64::norm_sqr).sum(),
        ]
    };
    let signals = input.par_chunks(each).zip(output.par_chunks(each_out)).rev().step_by(step);
    let [error, size] = signals.map(sums).reduce(|| [0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    let relative = (error / size.max(f64::MIN_POSITIVE)).sqrt();
    ensure!(relative <= tolerance(job.shape()), "the relative L2 error is {relative:.2e}");
    Ok(relative)
}

/// The run kept to its plan. Returns its pieces.
fn check_accounts<T>(answer: &Transformed<T>) -> Result<usize> {
    let (held, planned) = (answer.report.peak_bytes, answer.plan.summary());
    ensure!(held <= planned.budget_bytes && answer.report.variant == planned.variant, "it left its plan");
    let made = answer.report.trace.iter().map(|launch| (launch.kernel, launch.grid));
    match &answer.plan {
        FftPlan::Gpu(plan) => {
            let launches = (0..plan.cut.count()).map(|index| plan.launches(&plan.cut.piece(index)));
            let launches = launches.collect::<Result<Vec<_>, _>>()?.concat();
            ensure!(
                made.eq(launches.iter().map(|launch| (launch.kernel, launch.grid))),
                "the launches are not the plan's"
            );
            ensure!(held == planned.peak_bytes, "it held {held} bytes, against its plan");
            Ok(plan.cut.count())
        }
        FftPlan::Streamed(_) => {
            let listed = |kernel: String| planned.kernels.iter().any(|used| used.kernel == kernel);
            ensure!(
                made.into_iter().all(|(kernel, _)| listed(kernel.to_string())),
                "a kernel is not the plan's"
            );
            let through_host = answer.report.notes.iter().any(|note| note.contains("through the host"));
            ensure!(held <= planned.peak_bytes || through_host, "it held {held} bytes, against its plan");
            Ok(answer.report.launches)
        }
        FftPlan::Cpu(_) => Ok(1),
    }
}

fn same_bits(a: &[f32], b: &[f32]) -> bool {
    bytemuck::cast_slice::<_, u32>(a) == bytemuck::cast_slice::<_, u32>(b)
}

/// What a check saw.
struct Seen {
    error: f64,
    pieces: usize,
    variant: &'static str,
}

/// Checks `job` on `batch` seeded signals from a slice; then, to the same bits, on the last one alone
/// and, if `resident`, from a buffer.
fn check(engine: &Engine, job: &FftJob, batch: usize, resident: bool) -> Result<Seen> {
    let checks = || {
        let ([each, each_out], prepared) = (job.shape().words(), engine.prepare_fft(job)?);
        let (input, mut output) = (normal(batch * each, 6), vec![f32::NAN; batch * each_out]);
        let answer = prepared.words_into(&input, &mut output)?;
        let error = verify(job, &input, &output, 1)?;
        if batch > 1 {
            let mut alone = vec![f32::NAN; each_out];
            prepared.words_into(&input[input.len() - each..], &mut alone)?;
            ensure!(
                same_bits(&alone, &output[output.len() - each_out..]),
                "a signal's bits depend on its batch"
            );
        }
        if resident {
            let buffer = engine.upload(&input)?;
            let answer = prepared.words_resident(&buffer)?;
            ensure!(same_bits(&answer.values.to_vec()?, &output), "a buffer gives other bits than a slice");
            ensure!(same_bits(&buffer.to_vec()?, &input), "the input was overwritten");
            check_accounts(&answer)?;
        }
        Ok(Seen { error, pieces: check_accounts(&answer)?, variant: answer.report.variant })
    };
    checks().with_context(|| format!("{batch} of the {}", job.shape()))
}
