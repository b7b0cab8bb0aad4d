//! Conformance of route: how a case is run and judged.

mod cases;
mod margin;
pub mod reference;

pub use cases::cases;

use crate::conformance::{Outcome, Target};
use anyhow::{Context, Result, bail, ensure};
use reference::{Problem, same_bits};
use tilewright::{
    Backend, Device, Engine, Error,
    route::{GpuRoutePlan, Items, ResidentItems, RoutePlan, Routed},
};

/// An input, the conditions it runs under, and what must come of it beyond matching the reference.
pub struct Case {
    /// What it tests.
    pub name: String,
    problem: Box<dyn Fn() -> Problem>,
    expects: Vec<Expect>,
    memory: Option<u64>,
    tighten: Option<fn(&mut Device)>,
}

enum Expect {
    /// These indices, over all rows.
    Indices(Vec<u32>),
    /// These scores, over all rows.
    Scores(Vec<f32>),
    /// The indices of the f64 reference, since the arithmetic is exact.
    Reference,
    /// Bad input, with this text in the message.
    Rejected(&'static str),
    /// On a GPU, a plan of which this holds, so that the case tests what it is meant to.
    Plan(&'static str, fn(&GpuRoutePlan) -> bool),
    /// The tensor-core filter settles every row itself. The case needs tensor cores.
    Filtered,
}

impl Case {
    fn new(name: impl Into<String>, problem: impl Fn() -> Problem + 'static) -> Self {
        Self {
            name: name.into(),
            problem: Box::new(problem),
            expects: Vec::new(),
            memory: None,
            tighten: None,
        }
    }

    fn expect(mut self, expect: Expect) -> Self {
        self.expects.push(expect);
        self
    }

    fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    fn limits(self, tighten: fn(&mut Device)) -> Self {
        Self { tighten: Some(tighten), ..self }
    }

    /// Runs the case from host slices and from buffers, and on the plain scan if the filter ran.
    pub fn run(&self, target: &Target) -> Result<Outcome> {
        let tensor_cores = target.engine.device().is_some_and(|device| device.capabilities.tensor_cores);
        if !tensor_cores && self.expects.iter().any(|expect| matches!(expect, Expect::Filtered)) {
            return Ok(Outcome::NotRun("it needs tensor cores".into()));
        }
        let (engine, problem) = (self.engine(target, 0)?, (self.problem)());
        let answer = match (route(&engine, &problem), &self.expects[..]) {
            (Err(Error::Input(message)), [Expect::Rejected(text)]) if message.contains(text) => {
                let unchecked = Items::for_rows(&problem.items[..], problem.dim, problem.rank, 1);
                let late = unchecked
                    .and_then(|items| engine.prepare_route(&items)?.route(&problem.rows, problem.top));
                ensure!(problem.bias.is_some() || late.is_err(), "for one row it was accepted");
                let resident = [usize::MAX, 1].map(|rows| self.with_resident_items(target, &problem, rows));
                ensure!(resident.iter().all(Result::is_err), "from a buffer it was accepted");
                return Ok(Outcome::Passed("rejected".into()));
            }
            (answer, _) => answer?,
        };
        problem.check(&answer, 0..problem.row_count())?;
        self.check_expectations(&problem, &answer)?;
        check_report(&answer, self.memory)?;

        let dictionary = engine.prepare_route(&problem.dictionary()?)?;
        let resident = dictionary.route_resident(&engine.upload(&problem.rows)?, problem.top)?.to_host()?;
        same_bits(&answer, &resident, problem.top).context("from buffers")?;
        check_report(&resident, self.memory).context("from buffers")?;
        drop(dictionary);
        for rows in [usize::MAX, 1] {
            same_bits(&answer, &self.with_resident_items(target, &problem, rows)?, problem.top)
                .with_context(|| format!("with its items in a buffer, for {rows} rows"))?;
        }
        if answer.report.variant.starts_with("tensor-core") {
            same_bits(&answer, &route(target.plain()?, &problem)?, problem.top)
                .context("against the plain scan")?;
        }
        Ok(Outcome::Passed(format!("{}, {} rescanned", answer.report.variant, answer.rescanned_rows)))
    }

    /// The backend under the case's conditions, with `spare` bytes more.
    fn engine(&self, target: &Target, spare: usize) -> Result<Engine> {
        Ok(match (self.memory, self.tighten) {
            (None, None) => target.engine.clone(),
            (memory, tighten) => {
                target.restricted(memory.map(|bytes| bytes + spare as u64), tighten.unwrap_or(|_| ()))?
            }
        })
    }

    fn with_resident_items(&self, target: &Target, problem: &Problem, rows: usize) -> Result<Routed> {
        let engine =
            self.engine(target, 4 * (problem.items.len() + problem.bias.as_ref().map_or(0, Vec::len)))?;
        let bias = problem.bias.as_ref().map(|bias| engine.upload(bias)).transpose()?;
        let items = ResidentItems::new(
            &engine,
            engine.upload(&problem.items)?,
            problem.dim,
            problem.rank,
            bias,
            rows,
        )?;
        Ok(engine.prepare_route_resident(&items)?.route(&problem.rows, problem.top)?)
    }

    fn check_expectations(&self, problem: &Problem, answer: &Routed) -> Result<()> {
        for expect in &self.expects {
            match (expect, &answer.plan) {
                (Expect::Indices(indices), _) => {
                    ensure!(answer.indices == *indices, "the indices are {:?}", answer.indices)
                }
                (Expect::Scores(scores), _) => {
                    ensure!(answer.scores == *scores, "the scores are {:?}", answer.scores)
                }
                (Expect::Reference, _) => {
                    for (row, indices) in answer.indices.chunks(problem.top).enumerate() {
                        ensure!(
                            indices.starts_with(&problem.best(row)),
                            "row {row} differs from the reference"
                        );
                    }
                }
                (Expect::Rejected(text), _) => bail!("it was accepted, instead of an error about {text:?}"),
                (Expect::Plan(what, holds), RoutePlan::Gpu(plan)) => {
                    ensure!(holds(plan), "the plan lacks {what}:\n{}", plan.summary())
                }
                (Expect::Plan(..), RoutePlan::Cpu(_)) => {}
                (Expect::Filtered, _) => {
                    let (variant, rescanned) = (answer.report.variant, answer.rescanned_rows);
                    ensure!(
                        variant.starts_with("tensor-core") && rescanned == 0,
                        "{variant} ran, and rescanned {rescanned} rows"
                    );
                }
            }
        }
        Ok(())
    }
}

fn route(engine: &Engine, problem: &Problem) -> tilewright::Result<Routed> {
    engine.prepare_route(&problem.dictionary()?)?.route(&problem.rows, problem.top)
}

/// Checks that the report tells what the plan said would happen.
fn check_report(answer: &Routed, budget: Option<u64>) -> Result<()> {
    let (report, summary) = (&answer.report, answer.plan.summary());
    ensure!(report.variant == summary.variant, "{} ran, and {} was planned", report.variant, summary.variant);
    ensure!(
        report.peak_bytes == summary.peak_bytes,
        "{} bytes were held, and {} planned",
        report.peak_bytes,
        summary.peak_bytes
    );
    ensure!(report.peak_bytes <= budget.unwrap_or(u64::MAX), "{} bytes exceed the budget", report.peak_bytes);
    let noted = report
        .notes
        .iter()
        .any(|note| note.contains("NaN") && note.ends_with(&format!(": {}", answer.invalid_rows)));
    ensure!(noted == (answer.invalid_rows > 0), "the notes are {:?}", report.notes);
    let RoutePlan::Gpu(plan) = &answer.plan else { return Ok(()) };
    if !plan.shape.is_empty() {
        let invalid = answer.counts.iter().filter(|&&count| count == 0).count();
        ensure!(
            answer.invalid_rows == invalid,
            "{} invalid rows were tallied, of {invalid}",
            answer.invalid_rows
        );
    }

    let mut planned = Vec::new();
    for batch in plan.batches.ranges().filter(|_| !plan.shape.is_empty()) {
        let steps = (0..plan.dictionary.shards.count()).flat_map(|shard| plan.steps(batch.len(), shard));
        for step in steps {
            planned.push(plan.launch(step).map(|launch| (launch.kernel, launch.grid))?);
        }
    }
    // Rescanning adds launches between the planned ones.
    let mut made = report.trace.iter().map(|launch| (launch.kernel, launch.grid));
    let in_order = planned.iter().all(|&launch| made.any(|made| made == launch));
    let counted = report.launches == report.trace.len()
        && (answer.rescanned_rows > 0 || report.launches == planned.len());
    ensure!(in_order && counted, "the {} launches are not the {} planned", report.launches, planned.len());
    Ok(())
}
