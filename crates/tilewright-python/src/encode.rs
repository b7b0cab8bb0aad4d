//! encode.

use crate::{
    arrays::{Given, Host, Input, Output},
    call::{Ran, run},
    engine::Engine,
    options::parse,
};
use anyhow::Context;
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

type Columns = (Host<f32>, Host<f64>, Host<f32>, Host<f64>, Host<u8>, Host<i32>);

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

    /// The arrays of an answer on the host, from its words. NumPy would read them all once for each.
    fn columns(&self, py: Python<'_>, words: Input) -> PyResult<Columns> {
        let dim = self.dim();
        run(py, "encode", || {
            let fits: &[Fit] = bytemuck::try_cast_slice(words.host()?).ok().context("these are no fits")?;
            let t = Host::of_each(0..fits.len() * dim, |at| fits[at / dim].t[at % dim]);
            Ok((
                t,
                Host::of_each(fits, Fit::residual),
                Host::of_each(fits, |fit| fit.radius),
                Host::of_each(fits, Fit::gap),
                Host::of_each(fits, |fit| fit.status() as u8),
                Host::of_each(fits, |fit| fit.atom.cast_signed()),
            ))
        })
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
