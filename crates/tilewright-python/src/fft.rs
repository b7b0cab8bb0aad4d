//! fft.

use crate::{
    arrays::{Given, Input, Output},
    call::Ran,
    engine::Engine,
    options::parse,
};
use numpy::Complex32;
use pyo3::prelude::*;
use tilewright::{
    Backend,
    fft::{self, FftShape, Transformed},
};
use tilewright_options::fft::{Shaping, Window, job};

#[derive(clap::Args)]
struct Options {
    #[command(flatten)]
    shaping: Shaping,
    #[arg(long)]
    n: Option<usize>,
    #[arg(long)]
    rows: Option<usize>,
    #[arg(long, group = "filter")]
    convolve: bool,
    #[arg(long, group = "filter")]
    correlate: bool,
    #[arg(long)]
    window: Option<String>,
}

#[pyclass(frozen)]
pub struct Transformer {
    transformer: Box<dyn fft::Transformer>,
    engine: Engine,
}

#[derive(IntoPyObject)]
enum Values {
    Real(Output<f32>),
    Complex(Output<Complex32>),
}

#[pymethods]
impl Transformer {
    /// `width` is the length of the input's last axis. `values` are the filter or the window.
    #[new]
    fn new(
        py: Python<'_>,
        engine: Engine,
        width: usize,
        words: Vec<String>,
        values: Option<Input>,
    ) -> PyResult<Self> {
        let Options { shaping, n, rows, convolve, correlate, window } = parse(&words)?;
        let transformer = engine.run(py, "fft", |engine| {
            let values = values.as_ref().map(Input::host).transpose()?;
            let taps = values.map_or(0, <[f32]>::len) / if shaping.real { 1 } else { 2 };
            let operation =
                shaping.operation(rows.unwrap_or(1), (convolve || correlate).then_some((taps, correlate)));
            let shape = FftShape { length: shaping.length(width, n)?, real: shaping.real, operation };
            shape.validate()?;
            let named = match (values, shaping.spectrogram) {
                (None, Some(frame)) => Window::named(window.as_deref())?.weights(frame),
                _ => Vec::new(),
            };
            Ok(engine.prepare_fft(&job(shape, values.unwrap_or(&named)))?)
        })?;
        Ok(Self { transformer, engine })
    }

    /// The rows and columns of a signal's input and of its answer, and whether the input is real.
    #[getter]
    fn shape(&self) -> ([usize; 2], [usize; 2], bool) {
        let shape = self.transformer.shape();
        (shape.input_size(), shape.output_size(), shape.reals()[0])
    }

    fn run(&self, py: Python<'_>, signals: Input) -> PyResult<(Values, Ran)> {
        let (transformer, shape) = (&self.transformer, self.transformer.shape());
        self.engine.run(py, "fft", |engine| {
            let Transformed { values, plan, report } = match signals.on(engine)? {
                Given::Host(words) => {
                    let mut values = shape.blank(shape.batch(words.len(), None)?)?;
                    transformer.words_into(words, &mut values)?.map(|()| Output::Host(values))
                }
                Given::Device(words) => transformer.words_resident(&words)?.map(Output::Device),
            };
            let values =
                if shape.reals()[1] { Values::Real(values) } else { Values::Complex(values.cast()?) };
            Ok((values, Ran::new(report, move || plan.summary())))
        })
    }
}
