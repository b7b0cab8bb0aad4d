//! link.

use crate::{
    arrays::Host,
    call::{Ran, run},
    compare::{Found, found},
    engine::Engine,
    tables::Columns,
};
use anyhow::ensure;
use pyo3::prelude::*;
use tilewright::{
    BackendKind, Options,
    link::{self, Settings, same_name},
};

#[derive(FromPyObject)]
struct Choices {
    id: Option<String>,
    ignore: Vec<String>,
    blocks: Vec<Vec<String>>,
    spec: Option<String>,
    dates: Option<String>,
}

impl Choices {
    fn settings(self) -> anyhow::Result<Settings> {
        let spec = self.spec.as_deref().map(toml::from_str).transpose()?;
        let dates = self.dates.map(|order| order.parse()).transpose()?;
        let settings = Settings { ignore: self.ignore, blocks: self.blocks, spec, dates };
        Ok(self.id.iter().fold(settings, |settings, id| settings.with_id(id)))
    }
}

/// Tables with a trained model.
#[pyclass(frozen)]
pub struct Linker(link::Linker);

#[pymethods]
impl Linker {
    #[new]
    fn new(
        py: Python<'_>,
        engine: &Engine,
        left: Columns,
        right: Option<Columns>,
        choices: Choices,
    ) -> PyResult<Self> {
        engine.run(py, "training", |engine| {
            let (id, settings) = (choices.id.clone(), choices.settings()?);
            let wanted = |name: &str| {
                let is_it = |other: &String| same_name(other, name);
                let compared = settings
                    .spec
                    .as_ref()
                    .is_none_or(|spec| spec.fields.iter().any(|field| is_it(&field.column)));
                compared && !settings.ignore.iter().any(is_it)
                    || settings.blocks.iter().flatten().chain(&id).any(is_it)
            };
            let (left, right) =
                (left.table(wanted)?, right.as_ref().map(|right| right.table(wanted)).transpose()?);
            if let Some(id) = &id {
                [&left].into_iter().chain(&right).try_for_each(|table| table.ids(id).map(drop))?;
            }
            let mut linker = link::Linker::new(left, right, &settings)?;
            linker.train(engine)?;
            Ok(Self(linker))
        })
    }

    #[getter]
    fn sides(&self) -> (usize, Option<usize>) {
        self.0.records().sides()
    }

    #[getter]
    fn spec(&self) -> PyResult<String> {
        toml::to_string(self.0.spec()).map_err(crate::call::exception)
    }

    #[getter]
    fn left_out(&self) -> Vec<(String, &'static str)> {
        self.0.left_out().to_vec()
    }

    /// Each compared column, and what each of its levels means.
    #[getter]
    fn levels(&self) -> Vec<(&str, Vec<String>)> {
        let fields = self.0.records().fields().iter();
        fields
            .map(|field| {
                (field.name(), (0..field.levels() as u32).map(|level| field.describe(level)).collect())
            })
            .collect()
    }

    /// The matches of the whole job, or of a `part`: the ends of its left and of its right records.
    fn run(
        &self,
        py: Python<'_>,
        engine: &Engine,
        threshold: f64,
        part: Option<[usize; 4]>,
    ) -> PyResult<(Found, Ran)> {
        engine.run(py, "link", |engine| {
            Ok(found(match part {
                Some([left, left_end, right, right_end]) => {
                    self.0.run_part(engine, threshold, left..left_end, right..right_end)?
                }
                None => self.0.run(engine, threshold, &|_| ())?,
            }))
        })
    }

    /// The matches of all `parts` in order, each record's cluster, and what is doubtful.
    fn finish(&self, py: Python<'_>, parts: Vec<Found>) -> PyResult<(Found, Host<u32>, Vec<String>)> {
        run(py, "link", || {
            let (linker, host) = (&self.0, tilewright::Engine::open(BackendKind::Cpu, &Options::default())?);
            let mut all = linker.run_part(&host, 1.0, 0..0, 0..0)?;
            for (Host(pairs), Host(levels), Host(weights), Host(probabilities)) in parts {
                let pairs = pairs.as_chunks().0;
                linker.records().check_pairs(pairs)?;
                let lengths = [levels.len() / linker.spec().fields.len(), weights.len(), probabilities.len()];
                ensure!(lengths == [pairs.len(); 3], "a part's arrays do not belong together");
                all.extend(pairs, &levels, &weights, &probabilities);
            }
            all.sort();
            let (clusters, doubts) = (linker.clusters(&all), linker.doubts(&all));
            Ok((found(all).0, Host(clusters), doubts))
        })
    }
}
