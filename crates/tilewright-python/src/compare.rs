//! compare.

use crate::{
    arrays::{Given, Host, Input, Output},
    call::Ran,
    engine::Engine,
    tables::Columns,
};
use pyo3::prelude::*;
use std::{borrow::Cow, sync::Arc};
use tilewright::{
    Backend,
    compare::{self, AllPairs, Compared, Matches, PairedRows, Records, Want, Weights},
    link::FieldSpec,
};

/// The pairs, levels, weights and probabilities of an all-pairs job.
pub type Found = (Host<u32>, Host<u8>, Host<f32>, Host<f32>);

pub fn found(matches: Matches) -> (Found, Ran) {
    let Matches { pairs, levels, weights, probabilities, plan, report, .. } = matches;
    let found = (Host(pairs.into_flattened()), Host(levels), Host(weights), Host(probabilities));
    (found, Ran::new(report, move || plan.summary()))
}

#[pyclass(frozen)]
pub struct Comparer {
    /// It reads the records, so it is dropped before them.
    comparer: Box<dyn compare::Comparer>,
    records: Arc<Records>,
    specs: Vec<FieldSpec>,
    engine: Engine,
}

type Answer = (Output<f32>, Output<i32>, Output<f32>, Output<f32>, Ran);

fn answer<W, F>(
    compared: Compared<W, F>,
    words: fn(W) -> Output<u32>,
    floats: fn(F) -> Output<f32>,
) -> anyhow::Result<Answer> {
    let Compared { levels, weights, probabilities, raw, plan, report } = compared;
    let ran = Ran::new(report, move || plan.summary());
    Ok((floats(raw), words(levels).cast()?, floats(weights), floats(probabilities), ran))
}

/// By way of a value, so that a message names no place in the JSON.
fn specs(json: &str) -> serde_json::Result<Vec<FieldSpec>> {
    serde_json::from_value(serde_json::from_str(json)?)
}

fn columns<'a>(table: &'a Columns, specs: &[FieldSpec]) -> anyhow::Result<Vec<Vec<Cow<'a, str>>>> {
    specs.iter().map(|spec| table.texts(&spec.column)).collect()
}

/// The raw values of each left record and the right one in its place. A field is a column with a measure.
#[pyfunction]
pub fn compare_rows(
    py: Python<'_>,
    engine: &Engine,
    left: Columns,
    right: Columns,
    fields: Vec<(String, String)>,
) -> PyResult<(Host<f32>, Ran)> {
    engine.run(py, "compare", |engine| {
        let (mut measured, mut texts) = (Vec::new(), Vec::new());
        for (column, measure) in &fields {
            measured.push(compare::Field::new(column, measure.parse()?, &[])?);
            texts.push([left.texts(column)?, right.texts(column)?]);
        }
        let plain = Vec::from_iter(
            texts
                .iter()
                .map(|sides| sides.each_ref().map(|side| Vec::from_iter(side.iter().map(|text| &**text)))),
        );
        let columns = Vec::from_iter(plain.iter().map(|sides| sides.each_ref().map(Vec::as_slice)));
        let Compared { raw, plan, report, .. } =
            engine.compare_rows(&PairedRows::new(&measured, &columns)?, Want::Raw)?;
        Ok((Host(raw), Ran::new(report, move || plan.summary())))
    })
}

impl Comparer {
    /// Without a `prior`, no level says anything.
    fn weights(&self, prior: Option<f64>) -> tilewright::Result<Weights> {
        let (m, u): (Vec<_>, Vec<_>) = self.specs.iter().map(|spec| (&spec.m, &spec.u)).unzip();
        prior.map_or_else(|| Ok(Weights::even(self.records.fields())), |prior| Weights::new(prior, &m, &u))
    }
}

#[pymethods]
impl Comparer {
    /// `fields` are those of a spec, in JSON.
    #[new]
    fn new(
        py: Python<'_>,
        engine: Engine,
        left: Columns,
        right: Option<Columns>,
        fields: &str,
    ) -> PyResult<Self> {
        let (comparer, records, specs) = engine.run(py, "compare", |engine| {
            let specs: Vec<FieldSpec> = specs(fields)?;
            let fields = specs.iter().map(FieldSpec::field).collect::<Result<Vec<_>, _>>()?;
            let records = Arc::new(match &right {
                Some(right) => Records::of_two(&fields, &columns(&left, &specs)?, &columns(right, &specs)?)?,
                None => Records::new(&fields, &columns(&left, &specs)?)?,
            });
            // SAFETY: the comparer is kept with the records, and goes first.
            let kept: &'static Records = unsafe { &*Arc::as_ptr(&records) };
            Ok((engine.prepare_compare(kept)?, records, specs))
        })?;
        Ok(Self { comparer, records, specs, engine })
    }

    #[getter]
    fn sides(&self) -> (usize, Option<usize>) {
        self.records.sides()
    }

    fn compare(&self, py: Python<'_>, pairs: Input<i32>, raw: bool, prior: Option<f64>) -> PyResult<Answer> {
        self.engine.run(py, "compare", |engine| {
            let weights = self.weights(prior)?;
            let want = if raw { Want::Raw } else { Want::Scores(&weights) };
            match pairs.on(engine)? {
                Given::Host(pairs) => answer(
                    self.comparer.compare(bytemuck::cast_slice(pairs), want)?,
                    Output::Host,
                    Output::Host,
                ),
                Given::Device(pairs) => answer(
                    self.comparer.compare_resident(&pairs.cast()?, want)?,
                    Output::Device,
                    Output::Device,
                ),
            }
        })
    }

    fn matches(&self, py: Python<'_>, prior: f64, threshold: f64) -> PyResult<(Found, Ran)> {
        self.engine.run(py, "compare", |engine| {
            Ok(found(
                engine
                    .compare_all(&self.records, &AllPairs::above(&self.weights(Some(prior))?, threshold))?,
            ))
        })
    }

    fn patterns(&self, py: Python<'_>) -> PyResult<(Host<u8>, Host<i64>, Ran)> {
        self.engine.run(py, "compare", |engine| {
            let matches = engine.compare_all(&self.records, &AllPairs::histogram())?;
            let levels = matches.histogram.iter().flat_map(|pattern| &pattern.levels).copied().collect();
            let counts = matches.histogram.iter().map(|pattern| pattern.count as i64).collect();
            Ok((Host(levels), Host(counts), found(matches).1))
        })
    }
}
