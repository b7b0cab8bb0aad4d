//! The cases of fft. Each length compiles kernels of its own, so the usual list is a sample.

use super::{Seen, check};
use crate::{
    conformance::{Case, Outcome, Target},
    data::normal,
};
use anyhow::{Result, ensure};
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use tilewright::{
    Backend, Engine, Error,
    fft::{Complex32, FftJob, Mode},
};

/// Primes, prime powers and mixed lengths, each checked as a complex and a real transform.
const LONG: [usize; 33] = [
    1000,
    1009,
    1024,
    2048,
    2187,
    3125,
    4093,
    4096,
    4913,
    5000,
    7776,
    8191,
    8192,
    10_007,
    16_384,
    16_807,
    29_791,
    44_100,
    65_536,
    65_537,
    161_051,
    720_720,
    999_983,
    1_000_000,
    1 << 20,
    1_594_323,
    1009 * 2048,
    4_194_301,
    9_765_625,
    14_348_907,
    14_414_400,
    16_777_213,
    1 << 24,
];

/// The four transforms of matrices of this size; of signals if there is one row.
fn transforms(rows: usize, length: usize) -> [FftJob; 4] {
    [
        FftJob::forward_2d::<Complex32>(rows, length),
        FftJob::inverse_2d::<Complex32>(rows, length),
        FftJob::forward_2d::<f32>(rows, length),
        FftJob::inverse_2d::<f32>(rows, length),
    ]
}

fn filtering(length: usize, taps: usize, mode: Mode, real: bool, correlate: bool) -> FftJob {
    let words = normal(2 * taps, 3);
    let complex: &[Complex32] = bytemuck::cast_slice(&words);
    match (real, correlate) {
        (true, false) => FftJob::convolve(length, &words[..taps], mode),
        (true, true) => FftJob::correlate(length, &words[..taps], mode),
        (false, false) => FftJob::convolve(length, complex, mode),
        (false, true) => FftJob::correlate(length, complex, mode),
    }
}

fn spectrogram(length: usize, window: usize, hop: usize) -> FftJob {
    FftJob::spectrogram::<f32>(length, &normal(window, 4), hop)
}

/// Enough signals to fill a few cubes and leave the last one short.
fn batch(job: &FftJob) -> usize {
    match job.shape().words()[0] {
        ..=1024 => 3 + 3000 / job.shape().words()[0],
        1025..=100_000 => 3,
        _ => 1,
    }
}

fn passed(seen: Vec<Seen>) -> Outcome {
    let mut variants = Vec::from_iter(seen.iter().map(|seen| seen.variant));
    variants.sort_unstable();
    variants.dedup();
    let error = seen.iter().map(|seen| seen.error).fold(0.0, f64::max);
    Outcome::Passed(format!("{}, error {error:.1e}", variants.join(" and ")))
}

fn case(name: &str, jobs: impl IntoIterator<Item = FftJob>) -> Case {
    let jobs = Vec::from_iter(jobs);
    Case::new(name.into(), move |target| {
        let most = target
            .engine
            .device()
            .map_or(u64::MAX, |device| device.max_buffer_bytes.min(device.budget(None) / 8));
        let resident = |job: &FftJob| {
            job.shape().words().into_iter().all(|words| 4 * (batch(job) * words) as u64 <= most)
        };
        jobs.iter()
            .map(|job| check(&target.engine, job, batch(job), resident(job)))
            .collect::<Result<_>>()
            .map(passed)
    })
}

/// Each job runs in several pieces, or is `streamed`, on the GPU that `open` gives.
fn split_case(
    name: &str,
    streamed: bool,
    open: fn(&Target) -> tilewright::Result<Engine>,
    jobs: Vec<(FftJob, usize)>,
) -> Case {
    Case::new(name.into(), move |target| {
        let engine = open(target)?;
        let resident =
            engine.plan_fft(FftJob::forward::<f32>(1).shape(), 1)?.summary().budget_bytes > 1 << 20;
        let seen: Vec<_> =
            jobs.iter().map(|(job, batch)| check(&engine, job, *batch, resident)).collect::<Result<_>>()?;
        let split = |seen: &Seen| seen.pieces > 1 && (seen.variant == "streamed") == streamed;
        ensure!(
            engine.device().is_none() || seen.iter().all(split),
            "a job was not split as the case intends"
        );
        Ok(passed(seen))
    })
}

fn impulse(target: &Target) -> Result<Outcome> {
    let engine = target.restricted(None, |device| device.limits.max_shared_bytes = 16 << 10)?;
    let mut signal = vec![Complex32::ZERO; 4096];
    signal[0] = Complex32::ONE;
    let answer = engine.prepare_fft(&FftJob::forward::<Complex32>(4096))?.run::<_, Complex32>(&signal)?;
    ensure!(answer.values.iter().all(|bin| (bin - 1.0).norm() < 1e-6), "the bins are not all ones");
    ensure!(engine.device().is_none() || answer.report.launches == 2, "it did not take two passes");
    Ok(Outcome::Passed(answer.report.variant.into()))
}

fn twice_from_one_buffer(Target { engine, .. }: &Target) -> Result<Outcome> {
    let inverse = engine.prepare_fft(&FftJob::inverse::<f32>(4))?;
    let bins = engine.upload(&[4.0, 0.0, 0.0].map(Complex32::from))?;
    for _ in 0..2 {
        ensure!(
            inverse.run_resident::<_, f32>(&bins)?.values.to_vec()? == [1.0; 4],
            "the answer is not all ones"
        );
    }
    Ok(Outcome::Passed("twice".into()))
}

/// NaN stays in its own signal, and in its own frames.
fn not_a_number(Target { engine, .. }: &Target) -> Result<Outcome> {
    for (job, spoiled) in [(FftJob::forward::<f32>(37), 38..76), (spectrogram(37, 8, 8), 25..30)] {
        let ([each, each_out], mut input) = (job.shape().words(), normal(3 * 37, 1));
        input[each + 9] = f32::NAN;
        let mut output = vec![0.0; 3 * each_out];
        engine.prepare_fft(&job)?.words_into(&input, &mut output)?;
        let clean = output.iter().enumerate().all(|(at, value)| value.is_finite() || spoiled.contains(&at));
        ensure!(
            clean && output[spoiled.start].is_nan(),
            "NaN is not just where it belongs in the {}",
            job.shape()
        );
    }
    Ok(Outcome::Passed("contained".into()))
}

fn refusals(Target { engine, .. }: &Target) -> Result<Outcome> {
    let real = engine.prepare_fft(&FftJob::forward::<f32>(4))?;
    let empty = real.run::<f32, Complex32>(&[])?;
    ensure!(empty.values.is_empty() && empty.report.launches == 0, "no signals gave an answer or a launch");
    ensure!(
        real.run_resident::<f32, Complex32>(&engine.upload(&[])?)?.values.is_empty(),
        "an empty buffer gave an answer"
    );
    let prepare = |job: FftJob| engine.prepare_fft(&job).map(drop);
    let refused = [
        (real.run::<_, Complex32>(&[Complex32::ONE; 4]).map(drop), "takes f32 and gives Complex32"),
        (real.run::<_, f32>(&[1.0f32; 4]).map(drop), "not f32 and f32"),
        (real.run::<_, Complex32>(&[1.0f32; 6]).map(drop), "6 values do not make whole signals of 4"),
        (
            real.run_into(&[1.0f32; 4], &mut [Complex32::ONE; 4]).map(drop),
            "has 3 values, and there is room for 4",
        ),
        (prepare(FftJob::forward::<f32>(0)), "the length is 0"),
        (prepare(FftJob::forward::<f32>(1 << 29)), "from 1 to 2^28"),
        (prepare(FftJob::inverse_2d::<f32>(0, 4)), "the number of rows is 0"),
        (prepare(FftJob::convolve(2, &[1.0f32; 3], Mode::Valid)), "no longer than the signal"),
        (prepare(FftJob::convolve(9, &[1.0, f32::NAN], Mode::Full)), "value 1 of the filter"),
        (prepare(spectrogram(9, 4, 0)), "the hop is 0"),
        (prepare(spectrogram(3, 4, 1)), "the window has 4 values"),
    ];
    for (result, words) in refused {
        ensure!(
            matches!(&result, Err(Error::Input(message)) if message.contains(words)),
            "{result:?} does not say {words:?}"
        );
    }
    Ok(Outcome::Passed("refused".into()))
}

fn splits() -> Vec<Case> {
    let cramped = |target: &Target| target.cramped().cloned();
    let little_memory = |target: &Target| target.restricted(Some(300_000), |_| ());
    let pieces = vec![
        (FftJob::forward::<f32>(30), 1001),
        (FftJob::inverse_2d::<f32>(34, 19), 50),
        (filtering(40_001, 100, Mode::Same, true, false), 2),
        (spectrogram(30_000, 60, 70), 2),
    ];
    let streamed = vec![
        (FftJob::inverse::<Complex32>(16_384), 2),
        (FftJob::inverse::<f32>(10_007), 1),
        (FftJob::forward_2d::<f32>(128, 256), 2),
        (FftJob::inverse_2d::<f32>(37, 512), 1),
        (filtering(30_000, 2000, Mode::Full, true, true), 1),
        (spectrogram(40_000, 13_000, 9000), 1),
    ];
    let beyond_memory =
        vec![(FftJob::forward::<Complex32>(32_768), 1), (FftJob::forward_2d::<f32>(1024, 1024), 1)];
    vec![
        split_case("small bindings and grids", false, cramped, pieces),
        split_case("signals past a binding", true, cramped, streamed),
        split_case(
            "room for one signal",
            false,
            little_memory,
            vec![(FftJob::forward::<Complex32>(10_000), 3)],
        ),
        split_case("signals past the memory", true, little_memory, beyond_memory),
    ]
}

fn small_cubes(target: &Target) -> Result<Outcome> {
    let engine = target.restricted(None, |device| {
        device.limits.max_units_per_cube = 12;
        device.limits.max_shared_bytes = 1 << 10;
    })?;
    let jobs =
        [FftJob::forward::<Complex32>(1000), FftJob::inverse::<f32>(101), FftJob::forward::<f32>(17 * 17)];
    jobs.iter().map(|job| check(&engine, job, 2, true)).collect::<Result<_>>().map(passed)
}

/// The usual cases; and with `full`, every length to 512 and long ones to 2^24.
pub fn cases(full: bool) -> Vec<Case> {
    let mut random = SmallRng::seed_from_u64(6);
    let sampled = [1, 2, 19, 256].into_iter().chain([(); 3].map(|()| random.random_range(3..=512)));
    let mut all =
        Vec::from_iter(sampled.map(|length| case(&format!("length {length}"), transforms(1, length))));
    let complex = FftJob::forward::<Complex32>;
    let circular =
        [(256, 256, false, false), (60, 7, true, true), (37, 37, false, true), (1, 1, true, false)];
    let linear = [
        (5000, 100, Mode::Full, true, false),
        (5000, 100, Mode::Same, true, true),
        (5000, 101, Mode::Valid, true, false),
        (5, 8, Mode::Same, false, true),
        (5, 100, Mode::Same, false, true),
        (5, 101, Mode::Same, false, false),
        (8, 5, Mode::Full, false, false),
        (40_000, 3000, Mode::Same, true, false),
    ];
    let spectrograms = [
        spectrogram(3000, 256, 64),
        spectrogram(99, 16, 3),
        spectrogram(500, 37, 50),
        FftJob::spectrogram::<Complex32>(90, &[0.5; 12], 1),
    ];
    all.extend([
        case("lengths 1000, 1009 and 4096", [1000, 1009, 4096].map(complex)),
        case(
            "several passes",
            [
                complex(1 << 16),
                FftJob::forward::<f32>(44_100),
                FftJob::inverse::<f32>(10_007),
                FftJob::inverse::<f32>(1 << 15),
            ],
        ),
        case("34 × 19", transforms(34, 19)),
        case(
            "thin and tall matrices",
            [FftJob::forward_2d::<f32>(37, 1), FftJob::inverse_2d::<Complex32>(1031, 3)],
        ),
        case(
            "circular filters",
            circular.map(|(length, taps, real, correlate)| {
                filtering(length, taps, Mode::Circular, real, correlate)
            }),
        ),
        case(
            "linear filters",
            linear
                .map(|(length, taps, mode, real, correlate)| filtering(length, taps, mode, real, correlate)),
        ),
        case("spectrograms", spectrograms),
        Case::new("70,000 of length 4".into(), move |target| {
            let engine = target.restricted(None, |device| device.limits.max_cube_count = (9, 9, 9))?;
            check(&engine, &complex(4), 70_000, true).map(|seen| passed(vec![seen]))
        }),
        Case::new("an impulse of 4096 in 16 KiB".into(), impulse),
        Case::new("[4, 0, 0] twice from one buffer".into(), twice_from_one_buffer),
        Case::new("cubes of 12 units".into(), small_cubes),
        Case::new("NaN".into(), not_a_number),
        Case::new("wrong types and shapes".into(), refusals),
    ]);
    all.extend(splits());
    if full {
        let every = |first: usize| (first..first + 32).flat_map(|length| transforms(1, length));
        all.extend(
            (1..=512)
                .step_by(32)
                .map(|first| case(&format!("every length from {first} to {}", first + 31), every(first))),
        );
        let long = |length: usize| {
            let [forward, _, _, back] = transforms(1, length);
            if length <= 1 << 20 { transforms(1, length).to_vec() } else { vec![forward, back] }
        };
        all.extend(LONG.map(|length| case(&format!("long, {length}"), long(length))));
        let sizes = [[2, 2], [512, 512], [1080, 1920], [1009, 97], [20_000, 5], [3, 20_000]];
        all.extend(
            sizes.map(|[rows, columns]| {
                case(&format!("matrix, {rows} × {columns}"), transforms(rows, columns))
            }),
        );
        let fused = [
            filtering(1 << 20, 1 << 20, Mode::Circular, false, false),
            filtering(100_003, 999, Mode::Circular, true, true),
            filtering(3_000_000, 200_000, Mode::Valid, true, true),
            spectrogram(1 << 20, 1 << 15, 10_000),
            spectrogram(1 << 18, 10_007, 5000),
        ];
        all.push(case("long filters and windows", fused));
    }
    all
}
