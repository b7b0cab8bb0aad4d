//! compare.

use crate::{
    arrays::{Given, Host, Input, Output},
    call::Ran,
    engine::Engine,
    tables::{Part, read},
};
use pyo3::prelude::*;
use std::sync::Arc;
use tilewright::{
    Backend,
    compare::{self, AllPairs, Compared, Matches, Records, Want, Weights},
    link::{FieldSpec, Table, same_name},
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

fn columns<'a>(table: &'a Table, specs: &[FieldSpec]) -> tilewright::Result<Vec<&'a [String]>> {
    specs.iter().map(|spec| table.column(&spec.column)).collect()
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
        left: Vec<Part>,
        right: Option<Vec<Part>>,
        fields: &str,
    ) -> PyResult<Self> {
        let (comparer, records, specs) = engine.run(py, "compare", |engine| {
            let specs: Vec<FieldSpec> = serde_json::from_value(serde_json::from_str(fields)?)?;
            let fields = specs.iter().map(FieldSpec::field).collect::<Result<Vec<_>, _>>()?;
            let table = |parts| read(parts, |name| specs.iter().any(|spec| same_name(&spec.column, name)));
            let (left, right) = (table(left)?, right.map(table).transpose()?);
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
