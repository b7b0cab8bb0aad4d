//! Which fft job is wanted.

use crate::files::{Array, ArrayName};
use anyhow::{Context, Result, bail, ensure};
use std::ffi::OsString;
use tilewright::fft::{FftJob, FftShape};
use tilewright_options::fft::{Shaping, Window, job};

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
    /// A named window, or else the array that holds one.
    fn window(&self) -> Result<Result<Window, ArrayName>> {
        match self.window.as_deref() {
            Some(name) if name.contains('.') => Ok(Err(OsString::from(name).into())),
            name => Window::named(name).map(Ok),
        }
    }

    /// The arrays that it names.
    pub fn inputs(&self) -> Result<Vec<ArrayName>> {
        Ok([self.convolve.clone(), self.correlate.clone(), self.window()?.err()]
            .into_iter()
            .flatten()
            .collect())
    }

    fn weights(&self, len: usize) -> Result<Vec<f32>> {
        match self.window()? {
            Ok(window) => Ok(window.weights(len)),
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
        let taps = filter.map(Array::as_vector).transpose()?.map(|taps| (taps, self.correlate.is_some()));
        let shape = FftShape {
            length: self.shaping.length(width, self.n).with_context(|| input.to_string())?,
            real: real || complex.is_none() && (filter.is_some() || spectrogram.is_some()),
            operation: self.shaping.operation(rows, taps),
        };
        let names = || Vec::from_iter([input].into_iter().chain(filter).map(Array::to_string)).join(" and ");
        shape.validate().with_context(names).map(|()| shape)
    }

    /// The job on `input`.
    pub fn job(&self, input: &Array) -> Result<FftJob> {
        let filter =
            self.convolve.as_ref().or(self.correlate.as_ref()).map(Array::open_complex).transpose()?;
        let shape = self.shape(input, filter.as_ref())?;
        let words = match (&filter, self.shaping.spectrogram) {
            (Some(filter), _) => vector(filter, !shape.real)?,
            (None, frame) => frame.map_or(Ok(Vec::new()), |len| self.weights(len))?,
        };
        let job = job(shape, &words);
        let names = Vec::from_iter(self.inputs()?.iter().map(ArrayName::to_string)).concat();
        job.validate().context(names).map(|()| job)
    }
}
