//! Each fft job by its definition, in f64. It shares no code with the library or with RustFFT.

use num_complex::Complex64;
use rayon::prelude::*;
use std::f64::consts::PI;
use tilewright::fft::{FftJob, Mode, Operation};

/// e^(−πi·k/n).
fn half_turns(k: usize, n: usize) -> Complex64 {
    Complex64::cis(-PI * (k % (2 * n)) as f64 / n as f64)
}

/// Fills `bins` from every `step`-th of `points`, by halving. `roots` are those of the whole.
fn halving(points: &[Complex64], step: usize, roots: &[Complex64], bins: &mut [Complex64]) {
    if let [only] = bins {
        return *only = points[0];
    }
    let (even, odd) = bins.split_at_mut(bins.len() / 2);
    if even.len() < 1 << 14 {
        halving(points, 2 * step, roots, even);
        halving(&points[step..], 2 * step, roots, odd);
    } else {
        rayon::join(
            || halving(points, 2 * step, roots, even),
            || halving(&points[step..], 2 * step, roots, odd),
        );
    }
    for (k, (even, odd)) in even.iter_mut().zip(odd).enumerate() {
        let turned = *odd * roots[k * step];
        (*even, *odd) = (*even + turned, *even - turned);
    }
}

fn forward(points: &[Complex64]) -> Vec<Complex64> {
    let n = points.len();
    if n.is_power_of_two() && n > 1 {
        let roots: Vec<_> =
            (0..n / 2).into_par_iter().with_min_len(1 << 14).map(|k| half_turns(2 * k, n)).collect();
        let mut bins = vec![Complex64::ZERO; n];
        halving(points, 1, &roots, &mut bins);
        return bins;
    }
    if n <= 512 {
        let roots = Vec::from_iter((0..n).map(|k| half_turns(2 * k, n)));
        return (0..n)
            .map(|k| points.iter().enumerate().map(|(j, point)| point * roots[j * k % n]).sum())
            .collect();
    }
    // 2jk = j² + k² − (k − j)², which makes the sum a convolution.
    let chirp: Vec<_> = (0..n).into_par_iter().with_min_len(1 << 14).map(|k| half_turns(k * k, n)).collect();
    let weighted = Vec::from_iter(points.iter().zip(&chirp).map(|(point, chirp)| point * chirp));
    let both_ways = Vec::from_iter(chirp[1..].iter().rev().chain(&chirp).map(Complex64::conj));
    let sums = circular(&weighted, &both_ways, (2 * n).next_power_of_two());
    sums[n - 1..].iter().zip(&chirp).map(|(sum, chirp)| sum * chirp).collect()
}

fn inverse(bins: &[Complex64]) -> Vec<Complex64> {
    let mut points = forward(bins);
    points[1..].reverse();
    points.into_iter().map(|point| point / bins.len() as f64).collect()
}

/// The circular convolution of two signals, padded to `n`.
fn circular(signal: &[Complex64], filter: &[Complex64], n: usize) -> Vec<Complex64> {
    let spectrum =
        |values: &[Complex64]| forward(&[values, &vec![Complex64::ZERO; n - values.len()]].concat());
    inverse(&Vec::from_iter(spectrum(signal).into_iter().zip(spectrum(filter)).map(|(a, b)| a * b)))
}

fn full(signal: &[Complex64], filter: &[Complex64]) -> Vec<Complex64> {
    let len = signal.len() + filter.len() - 1;
    if filter.len() > 300 {
        return circular(signal, filter, len.next_power_of_two())[..len].to_vec();
    }
    let term = |k: usize, (lag, tap): (usize, &Complex64)| Some(tap * signal.get(k.checked_sub(lag)?)?);
    (0..len).into_par_iter().map(|k| filter.iter().enumerate().filter_map(|tap| term(k, tap)).sum()).collect()
}

fn each_row(
    values: &[Complex64],
    width: usize,
    make: impl Fn(&[Complex64]) -> Vec<Complex64> + Send + Sync,
) -> Vec<Complex64> {
    values.par_chunks(width).flat_map_iter(make).collect()
}

fn each_column(
    values: &[Complex64],
    rows: usize,
    make: fn(&[Complex64]) -> Vec<Complex64>,
) -> Vec<Complex64> {
    let transposed = |values: &[Complex64], rows: usize| -> Vec<_> {
        let columns = values.len() / rows;
        (0..values.len()).into_par_iter().map(|at| values[at % rows * columns + at / rows]).collect()
    };
    if rows == 1 {
        values.to_vec()
    } else {
        transposed(&each_row(&transposed(values, rows), rows, make), values.len() / rows)
    }
}

/// The answer of `job` for one `signal`. Real values have no imaginary part.
pub fn answer(job: &FftJob, signal: &[Complex64]) -> Vec<Complex64> {
    let (n, real) = (job.shape().length, job.shape().real);
    let given =
        Vec::from_iter(job.values().iter().map(|value| Complex64::new(value.re.into(), value.im.into())));
    let bins = |n: usize| if real { n / 2 + 1 } else { n };
    match job.shape().operation {
        Operation::Transform { inverse: false, rows } => {
            each_column(&each_row(signal, n, |row| forward(row)[..bins(n)].to_vec()), rows, forward)
        }
        Operation::Transform { inverse: true, rows } => {
            each_row(&each_column(signal, rows, inverse), bins(n), |row| {
                let whole =
                    Vec::from_iter((0..n).map(|k| row.get(k).copied().unwrap_or_else(|| row[n - k].conj())));
                inverse(&whole).into_iter().map(|point| if real { point.re.into() } else { point }).collect()
            })
        }
        Operation::Convolve { taps, mode, correlate } => {
            let filter = if correlate { given.iter().rev().map(Complex64::conj).collect() } else { given };
            let (all, shift) = (full(signal, &filter), if correlate { taps - 1 } else { 0 });
            match mode {
                Mode::Full => all,
                Mode::Same => all[(taps - 1) / 2..][..n].to_vec(),
                Mode::Valid => all[taps - 1..n].to_vec(),
                Mode::Circular => (0..n).map(|k| all[(k + shift) % n..].iter().step_by(n).sum()).collect(),
            }
        }
        Operation::Spectrogram { window, hop } => {
            let power = |frame: &[Complex64]| {
                let windowed = Vec::from_iter(frame.iter().zip(&given).map(|(value, weight)| value * weight));
                forward(&windowed).into_iter().take(bins(window)).map(|bin| bin.norm_sqr().into())
            };
            signal.par_windows(window).step_by(hop).flat_map_iter(power).collect()
        }
    }
}
