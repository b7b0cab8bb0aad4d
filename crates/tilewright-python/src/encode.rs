//! encode.

use crate::{
    arrays::{Given, Input, Output},
    call::Ran,
    engine::Engine,
    options::parse,
};
use pyo3::prelude::*;
use std::{collections::HashMap, mem::offset_of};
use tilewright::{
    Backend,
    encode::{self, Atoms, Encoded, Fit},
    sae_certified_encode_batch,
};
use tilewright_options::encode::Model;

#[pyclass(frozen)]
pub struct Encoder {
    encoder: Box<dyn encode::Encoder>,
    engine: Engine,
}

fn answer<F>(encoded: Encoded<F>, output: fn(F) -> Output<Fit>) -> anyhow::Result<(Output<f32>, Ran)> {
    let Encoded { fits, plan, report, .. } = encoded;
    Ok((output(fits).cast()?, Ran::new(report, move || plan.summary())))
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(
        py: Python<'_>,
        engine: Engine,
        decoder: Input,
        size: [usize; 2],
        words: Vec<String>,
    ) -> PyResult<Self> {
        let (model, [basis, width]): (Model, _) = (parse(&words)?, size);
        let encoder = engine.run(py, "encode", |engine| {
            let atoms = Atoms::new(model.family_of(basis)?, decoder.host()?, width)?;
            Ok(engine.prepare_encode(&atoms.with_candidates(model.candidates)?)?)
        })?;
        Ok(Self { encoder, engine })
    }

    /// Where each figure lies among the words of a fit, their number, and the bits of the status.
    #[classattr]
    #[pyo3(name = "FIT")]
    fn fit() -> HashMap<&'static str, usize> {
        let offsets = [
            ("t", offset_of!(Fit, t)),
            ("distance", offset_of!(Fit, distance)),
            ("floor", offset_of!(Fit, floor)),
            ("ceiling", offset_of!(Fit, ceiling)),
            ("radius", offset_of!(Fit, radius)),
            ("atom", offset_of!(Fit, atom)),
            ("state", offset_of!(Fit, state)),
        ];
        let more = [("words", Fit::WORDS), ("status_bits", Fit::STATUS as usize)];
        offsets.into_iter().map(|(name, bytes)| (name, bytes / 4)).chain(more).collect()
    }

    #[getter]
    fn dim(&self) -> usize {
        self.encoder.shape().family.dim()
    }

    fn encode(&self, py: Python<'_>, rows: Input, amplitudes: Option<Input>) -> PyResult<(Output<f32>, Ran)> {
        self.engine.run(py, "encode", |engine| match rows.on(engine)? {
            Given::Host(rows) => {
                let amplitudes = amplitudes.as_ref().map(Input::host).transpose()?;
                answer(sae_certified_encode_batch(&*self.encoder, rows, amplitudes)?, Output::Host)
            }
            Given::Device(rows) => {
                let amplitudes =
                    amplitudes.as_ref().map(|amplitudes| amplitudes.buffer(engine)).transpose()?;
                answer(self.encoder.encode_resident(&rows, amplitudes.as_ref())?, Output::Device)
            }
        })
    }
}
