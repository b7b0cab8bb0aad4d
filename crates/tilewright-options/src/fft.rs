//! What is done to signals.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use std::f64::consts::TAU;
use tilewright::fft::{Complex32, FftJob, FftShape, Mode, Operation, Sample};

#[derive(Clone, Copy, ValueEnum)]
enum Extent {
    Full,
    Same,
    Valid,
    Circular,
}

/// The options that `fft` and `plan fft` share.
#[derive(clap::Args)]
#[group(skip)]
pub struct Shaping {
    /// The inverse transform, divided by the number of points
    #[arg(long, conflicts_with_all = ["filter", "spectrogram"])]
    pub inverse: bool,
    /// The signals are real, so a spectrum is its first n / 2 + 1 bins
    #[arg(long)]
    pub real: bool,
    /// Which values of a convolution to keep, as in SciPy, or circular; without it, full
    #[arg(long, value_enum, requires = "filter", conflicts_with = "spectrogram")]
    mode: Option<Extent>,
    /// The power spectrum of each frame of this length
    #[arg(long, value_name = "LENGTH", conflicts_with = "filter")]
    pub spectrogram: Option<usize>,
    /// How far each frame starts after the last; without it, half a frame
    #[arg(long, value_name = "N", requires = "spectrogram", conflicts_with_all = ["filter", "inverse"])]
    hop: Option<usize>,
}

impl Shaping {
    /// With a `filter`, which is its length and whether to correlate; or else over matrices of `rows`.
    pub fn operation(&self, rows: usize, filter: Option<(usize, bool)>) -> Operation {
        let mode = match self.mode.unwrap_or(Extent::Full) {
            Extent::Full => Mode::Full,
            Extent::Same => Mode::Same,
            Extent::Valid => Mode::Valid,
            Extent::Circular => Mode::Circular,
        };
        match (filter, self.spectrogram) {
            (Some((taps, correlate)), _) => Operation::Convolve { taps, mode, correlate },
            (_, Some(window)) => {
                Operation::Spectrogram { window, hop: self.hop.unwrap_or(window.div_ceil(2)) }
            }
            _ => Operation::Transform { inverse: self.inverse, rows },
        }
    }

    /// The length of signals whose last axis has `width` values, unless `n` gives it.
    pub fn length(&self, width: usize, n: Option<usize>) -> Result<usize> {
        let halved = self.inverse && self.real;
        ensure!(!halved || width != 1 || n.is_some(), "one bin does not tell the length; give --n");
        Ok(n.unwrap_or(if halved { 2 * width.saturating_sub(1) } else { width }))
    }
}

/// A window with a name. They are periodic, as SciPy's are for spectra.
#[derive(Clone, Copy)]
pub struct Window {
    /// The weight of its cosine.
    cosine: f64,
}

impl Window {
    /// The window with this `name`, or Hann's.
    pub fn named(name: Option<&str>) -> Result<Self> {
        let name = name.unwrap_or("hann");
        let cosine = match name.to_ascii_lowercase().as_str() {
            "hann" => 0.5,
            "hamming" => 0.46,
            "boxcar" => 0.0,
            _ => bail!("there is no window {name:?}; give hann, hamming, boxcar or an array"),
        };
        Ok(Self { cosine })
    }

    /// Its weights for a frame of `len` values.
    pub fn weights(self, len: usize) -> Vec<f32> {
        let cosine = if len == 1 { 0.0 } else { self.cosine };
        (0..len).map(|at| (1.0 - cosine - cosine * (TAU * at as f64 / len as f64).cos()) as f32).collect()
    }
}

/// The job of this `shape`, given the `words` of its filter or its window.
pub fn job(shape: FftShape, words: &[f32]) -> FftJob {
    fn typed<T: Sample>(FftShape { length, operation, .. }: FftShape, words: &[f32]) -> FftJob {
        let filter = || bytemuck::pod_collect_to_vec::<f32, T>(words);
        match operation {
            Operation::Transform { inverse: false, rows } => FftJob::forward_2d::<T>(rows, length),
            Operation::Transform { inverse: true, rows } => FftJob::inverse_2d::<T>(rows, length),
            Operation::Convolve { mode, correlate: false, .. } => FftJob::convolve(length, &filter(), mode),
            Operation::Convolve { mode, correlate: true, .. } => FftJob::correlate(length, &filter(), mode),
            Operation::Spectrogram { hop, .. } => FftJob::spectrogram::<T>(length, words, hop),
        }
    }
    if shape.real { typed::<f32>(shape, words) } else { typed::<Complex32>(shape, words) }
}
