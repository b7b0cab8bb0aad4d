//! What an fft job is asked to do.

use super::Complex32;
use crate::{Error, Result, cells::check_size, host::zeroed_vec};
use bytemuck::Pod;
use std::{fmt, sync::Arc};

/// The longest transform along one axis, and the longest filter or window.
pub const MAX_LENGTH: usize = 1 << 28;

/// `f32` or [`Complex32`].
pub trait Sample: Pod + Into<Complex32> {
    /// Whether it is `f32`.
    const REAL: bool;
}

impl Sample for f32 {
    const REAL: bool = true;
}

impl Sample for Complex32 {
    const REAL: bool = false;
}

/// Which values of a convolution are wanted. All but the first are those of SciPy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The signal repeats, and the answer is as long as it.
    Circular,
    /// Every place where the filter meets the signal.
    Full,
    /// The middle of that, as long as the signal.
    Same,
    /// The places where the filter lies wholly on the signal.
    Valid,
}

/// What is done to each signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// A transform, forward and unscaled, or inverse and divided by the number of points.
    Transform {
        /// Whether it is the inverse.
        inverse: bool,
        /// The rows of a 2-D transform; 1 for a 1-D one.
        rows: usize,
    },
    /// A convolution or correlation with a filter.
    Convolve {
        /// The filter's length.
        taps: usize,
        /// Which values are wanted.
        mode: Mode,
        /// Whether it is a correlation.
        correlate: bool,
    },
    /// The squared size of each bin of each windowed frame.
    Spectrogram {
        /// The length of a frame.
        window: usize,
        /// How far each frame starts after the last.
        hop: usize,
    },
}

/// All that the plan of a job depends on, but for the number of signals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FftShape {
    /// The length of a signal, or of its rows in 2-D. That of an inverse is the answer's.
    pub length: usize,
    /// Whether signals are real. The spectrum of `n` real values is its first `n / 2 + 1` bins.
    pub real: bool,
    /// What is done.
    pub operation: Operation,
}

impl FftShape {
    /// A forward transform of `length` complex points.
    pub fn forward(length: usize) -> Self {
        Self { length, real: false, operation: Operation::Transform { inverse: false, rows: 1 } }
    }

    /// Rejects what describes no job.
    pub fn validate(&self) -> Result<()> {
        let fail = |message: String| Err(Error::Input(message));
        let within = |what: &str, len: usize| match len {
            1..=MAX_LENGTH => Ok(()),
            _ => fail(format!("{what} is {len}; it must be from 1 to 2^28")),
        };
        let length = self.length;
        if length == 0 {
            return fail("the length is 0; a signal needs at least one value".into());
        }
        check_size(1, length)?;
        match self.operation {
            Operation::Transform { rows, .. } => {
                within("the length", length)?;
                within("the number of rows", rows)?;
            }
            Operation::Convolve { taps, mode, .. } => {
                within("the filter's length", taps)?;
                if mode == Mode::Circular {
                    within("the length", length)?;
                }
                if taps > length && matches!(mode, Mode::Circular | Mode::Valid) {
                    return fail(format!(
                        "the filter has {taps} values and the signal {length}; a {mode} convolution needs a filter no longer than the signal"
                    ));
                }
            }
            Operation::Spectrogram { window, hop } => {
                within("the window's length", window)?;
                within("the hop", hop)?;
                if window > length {
                    return fail(format!("the window has {window} values and the signal only {length}"));
                }
            }
        }
        [self.input_size(), self.output_size()].into_iter().try_for_each(|[rows, len]| check_size(rows, len))
    }

    /// The bins of a spectrum of `length` values.
    pub(super) fn bins(&self, length: usize) -> usize {
        if self.real { length / 2 + 1 } else { length }
    }

    /// The rows and columns of one signal's input. The shape must be valid.
    pub fn input_size(&self) -> [usize; 2] {
        match self.operation {
            Operation::Transform { inverse: true, rows } => [rows, self.bins(self.length)],
            Operation::Transform { inverse: false, rows } => [rows, self.length],
            _ => [1, self.length],
        }
    }

    /// Those of its answer. A spectrogram has a row for each frame.
    pub fn output_size(&self) -> [usize; 2] {
        let length = self.length;
        match self.operation {
            Operation::Transform { inverse: true, rows } => [rows, length],
            Operation::Transform { inverse: false, rows } => [rows, self.bins(length)],
            Operation::Convolve { mode: Mode::Circular | Mode::Same, .. } => [1, length],
            Operation::Convolve { mode: Mode::Full, taps, .. } => [1, length + taps - 1],
            Operation::Convolve { mode: Mode::Valid, taps, .. } => [1, length + 1 - taps],
            Operation::Spectrogram { window, hop } => [(length - window) / hop + 1, self.bins(window)],
        }
    }

    /// Whether its input is real, and whether its answer is.
    pub fn reals(&self) -> [bool; 2] {
        match self.operation {
            Operation::Transform { inverse, .. } => [self.real && !inverse, self.real && inverse],
            Operation::Convolve { .. } => [self.real; 2],
            Operation::Spectrogram { .. } => [self.real, true],
        }
    }

    /// The f32 words in one signal's input, and in its answer.
    pub fn words(&self) -> [usize; 2] {
        let (sizes, reals) = ([self.input_size(), self.output_size()], self.reals());
        [0, 1].map(|end| sizes[end][0] * sizes[end][1] * if reals[end] { 1 } else { 2 })
    }

    /// Rejects a `batch` of more than 2^48 words.
    pub fn check_batch(&self, batch: usize) -> Result<()> {
        self.words().into_iter().try_for_each(|words| check_size(batch, words))
    }

    /// Zeros for the answer of `batch` signals, or an error if the host cannot hold them.
    pub fn blank<T: Sample>(&self, batch: usize) -> Result<Vec<T>> {
        zeroed_vec(batch.saturating_mul(self.words()[1]) / (size_of::<T>() / 4))
    }

    /// The number of signals in `input` words. They must be whole, and fill any `output` words exactly.
    pub fn batch(&self, input: usize, output: Option<usize>) -> Result<usize> {
        let ([each, each_out], [real, real_out]) = (self.words(), self.reals());
        let values = |words: usize, real: bool| if real { words } else { words / 2 };
        if !input.is_multiple_of(each) {
            let (given, each) = (values(input, real), values(each, real));
            return Err(Error::Input(format!("{given} values do not make whole signals of {each}")));
        }
        let batch = input / each;
        self.check_batch(batch)?;
        match output.filter(|&words| words != batch * each_out) {
            Some(words) => Err(Error::Input(format!(
                "the answer has {} values, and there is room for {}",
                values(batch * each_out, real_out),
                values(words, real_out)
            ))),
            None => Ok(batch),
        }
    }
}

/// A shape, with its filter or window.
#[derive(Clone, Debug)]
pub struct FftJob {
    shape: FftShape,
    values: Arc<[Complex32]>,
}

impl FftJob {
    fn transform(length: usize, real: bool, inverse: bool, rows: usize) -> Self {
        let shape = FftShape { length, real, operation: Operation::Transform { inverse, rows } };
        Self { shape, values: Arc::default() }
    }

    /// The transform of signals of `length` values of type `T`: NumPy's `fft`, or for `f32` its `rfft`.
    pub fn forward<T: Sample>(length: usize) -> Self {
        Self::transform(length, T::REAL, false, 1)
    }

    /// The way back to such signals: `ifft` or `irfft`.
    pub fn inverse<T: Sample>(length: usize) -> Self {
        Self::transform(length, T::REAL, true, 1)
    }

    /// The transform of row-major matrices of type `T`: `fft2` or `rfft2`.
    pub fn forward_2d<T: Sample>(rows: usize, columns: usize) -> Self {
        Self::transform(columns, T::REAL, false, rows)
    }

    /// The way back to such matrices: `ifft2` or `irfft2`.
    pub fn inverse_2d<T: Sample>(rows: usize, columns: usize) -> Self {
        Self::transform(columns, T::REAL, true, rows)
    }

    fn filtering<T: Sample>(length: usize, filter: &[T], mode: Mode, correlate: bool) -> Self {
        let operation = Operation::Convolve { taps: filter.len(), mode, correlate };
        let values = filter.iter().map(|&tap| tap.into()).collect();
        Self { shape: FftShape { length, real: T::REAL, operation }, values }
    }

    /// Convolves signals of `length` values with a `filter` of their own type.
    pub fn convolve<T: Sample>(length: usize, filter: &[T], mode: Mode) -> Self {
        Self::filtering(length, filter, mode, false)
    }

    /// Correlates them: the filter is conjugated, and slides along the signal unreversed.
    pub fn correlate<T: Sample>(length: usize, filter: &[T], mode: Mode) -> Self {
        Self::filtering(length, filter, mode, true)
    }

    /// The power spectrum of each whole frame of signals of `length` values of type `T`. A frame
    /// starts every `hop` values, and is multiplied by `window`.
    pub fn spectrogram<T: Sample>(length: usize, window: &[f32], hop: usize) -> Self {
        let operation = Operation::Spectrogram { window: window.len(), hop };
        let values = window.iter().map(|&weight| weight.into()).collect();
        Self { shape: FftShape { length, real: T::REAL, operation }, values }
    }

    /// Its shape.
    pub fn shape(&self) -> &FftShape {
        &self.shape
    }

    /// Its filter or window; nothing for a transform.
    pub fn values(&self) -> &[Complex32] {
        &self.values
    }

    /// Rejects what describes no job.
    pub fn validate(&self) -> Result<()> {
        self.shape.validate()?;
        let Some(at) = self.values.iter().position(|value| !value.is_finite()) else { return Ok(()) };
        let filter = matches!(self.shape.operation, Operation::Convolve { .. });
        let what = if filter { "filter" } else { "window" };
        Err(Error::Input(format!("value {at} of the {what} is not finite in f32")))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Circular => "circular",
            Self::Full => "full",
            Self::Same => "same-length",
            Self::Valid => "valid",
        })
    }
}

impl fmt::Display for FftShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (length, kind) = (self.length, if self.real { "real" } else { "complex" });
        match self.operation {
            Operation::Transform { inverse, rows } => {
                let rows = if rows > 1 { format!("{rows} × ") } else { String::new() };
                write!(f, "{}fft of {rows}{length} {kind} values", if inverse { "inverse " } else { "" })
            }
            Operation::Convolve { taps, mode, correlate } => {
                let name = if correlate { "correlation" } else { "convolution" };
                write!(f, "{mode} {name} of {length} {kind} values with {taps}")
            }
            Operation::Spectrogram { window, hop } => {
                write!(f, "spectrogram of {length} {kind} values, a frame of {window} every {hop}")
            }
        }
    }
}
