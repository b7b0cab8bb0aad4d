//! Which fft job is wanted.

use crate::files::{Array, ArrayName};
use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use std::{f64::consts::TAU, ffi::OsString};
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
    spectrogram: Option<usize>,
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
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    shaping: Shaping,
    /// Transforms the last two axes
    #[arg(long = "2d", conflicts_with_all = ["filter", "spectrogram", "mode", "hop", "window"])]
    pub matrices: bool,
    /// The length of the signals along the last axis; the input is cut or padded with zeros to suit
    #[arg(long, value_name = "LENGTH")]
    n: Option<usize>,
    /// Convolves each signal with this 1-D array
    #[arg(long, value_name = "FILTER", group = "filter")]
    convolve: Option<ArrayName>,
    /// Correlates each signal with it
    #[arg(long, value_name = "FILTER", group = "filter")]
    correlate: Option<ArrayName>,
    /// What each frame is multiplied by: hann, hamming, boxcar or a 1-D array; without it, hann
    #[arg(long, requires = "spectrogram", conflicts_with_all = ["filter", "inverse"])]
    window: Option<String>,
}

/// The whole of a 1-D array as words.
fn vector(array: &Array, complex: bool) -> Result<Vec<f32>> {
    let len = array.as_vector()?;
    let columns = array.layout().shape.last().copied().unwrap_or(1);
    Ok(array.signals(0..len / columns, columns, complex)?.into_owned())
}

impl Options {
    /// The weight of a named window's cosine, or else the array that holds the window.
    fn window(&self) -> Result<Result<f64, ArrayName>> {
        Ok(match self.window.as_deref().unwrap_or("hann") {
            name if name.eq_ignore_ascii_case("hann") => Ok(0.5),
            name if name.eq_ignore_ascii_case("hamming") => Ok(0.46),
            name if name.eq_ignore_ascii_case("boxcar") => Ok(0.0),
            name if name.contains('.') => Err(OsString::from(name).into()),
            name => bail!("there is no window {name:?}; give hann, hamming, boxcar or an array"),
        })
    }

    /// The arrays that it names.
    pub fn inputs(&self) -> Result<Vec<ArrayName>> {
        Ok([self.convolve.clone(), self.correlate.clone(), self.window()?.err()]
            .into_iter()
            .flatten()
            .collect())
    }

    /// Named windows are periodic, as SciPy's are for spectra.
    fn weights(&self, len: usize) -> Result<Vec<f32>> {
        match self.window()? {
            Ok(_) if len == 1 => Ok(vec![1.0]),
            Ok(weight) => Ok((0..len)
                .map(|at| (1.0 - weight - weight * (TAU * at as f64 / len as f64).cos()) as f32)
                .collect()),
            Err(name) => {
                let array = Array::open(&name)?;
                ensure!(
                    array.as_vector()? == len,
                    "{array}: it has {} values, and a frame {len}",
                    array.as_vector()?
                );
                vector(&array, false)
            }
        }
    }

    /// The job on `input`, from the headers alone.
    fn shape(&self, input: &Array, filter: Option<&Array>) -> Result<FftShape> {
        let Shaping { inverse, real, spectrogram, .. } = self.shaping;
        let (rows, width) = match (&input.layout().shape[..], self.matrices) {
            (&[.., rows, width], true) => (rows, width),
            (&[.., width], false) => (1, width),
            (shape, true) => bail!("{input}: expected at least 2 dimensions, and its shape is {shape:?}"),
            _ => bail!("{input}: expected signals along an axis, and its shape is []"),
        };
        let complex = [input].into_iter().chain(filter).find(|array| array.layout().complex);
        if let (Some(complex), true) = (complex, real && !inverse) {
            let plain = filter.is_none() && spectrogram.is_none();
            let hint = if plain { "a spectrum needs --inverse too" } else { "leave it out" };
            bail!("{complex}: it is complex, and --real needs real signals; {hint}");
        }
        ensure!(
            !(inverse && real) || width != 1 || self.n.is_some(),
            "{input}: one bin does not tell the length; give --n"
        );
        let taps = filter.map(Array::as_vector).transpose()?.map(|taps| (taps, self.correlate.is_some()));
        let usual = if inverse && real { 2 * width.saturating_sub(1) } else { width };
        let shape = FftShape {
            length: self.n.unwrap_or(usual),
            real: real || complex.is_none() && (filter.is_some() || spectrogram.is_some()),
            operation: self.shaping.operation(rows, taps),
        };
        let names = || Vec::from_iter([input].into_iter().chain(filter).map(Array::to_string)).join(" and ");
        shape.validate().with_context(names).map(|()| shape)
    }

    fn typed<T: Sample>(&self, FftShape { length, operation, .. }: FftShape, filter: &[T]) -> Result<FftJob> {
        Ok(match operation {
            Operation::Transform { inverse: false, rows } => FftJob::forward_2d::<T>(rows, length),
            Operation::Transform { inverse: true, rows } => FftJob::inverse_2d::<T>(rows, length),
            Operation::Convolve { mode, correlate: false, .. } => FftJob::convolve(length, filter, mode),
            Operation::Convolve { mode, correlate: true, .. } => FftJob::correlate(length, filter, mode),
            Operation::Spectrogram { window, hop } => {
                FftJob::spectrogram::<T>(length, &self.weights(window)?, hop)
            }
        })
    }

    /// The job on `input`.
    pub fn job(&self, input: &Array) -> Result<FftJob> {
        let filter =
            self.convolve.as_ref().or(self.correlate.as_ref()).map(Array::open_complex).transpose()?;
        let shape = self.shape(input, filter.as_ref())?;
        let taps = filter.as_ref().map_or(Ok(Vec::new()), |filter| vector(filter, !shape.real))?;
        let job = if shape.real {
            self.typed(shape, &taps)?
        } else {
            self.typed::<Complex32>(shape, &bytemuck::pod_collect_to_vec(&taps))?
        };
        let names = Vec::from_iter(self.inputs()?.iter().map(ArrayName::to_string)).concat();
        job.validate().context(names).map(|()| job)
    }
}
