//! Conformance of compare: how a case is run and judged. Each goes through all the ways of
//! giving pairs.

pub mod agreement;
mod cases;
pub mod people;
pub mod reference;

pub use cases::cases;

use crate::conformance::{self, Outcome, Target};
use anyhow::{Context, Result, ensure};
use reference::{Problem, Truth};
use std::sync::{
    OnceLock,
    atomic::{AtomicUsize, Ordering},
};
use tilewright::{
    Backend, Device, Engine, Report,
    compare::{AllPairs, Blocks, ComparePlan, Compared, GpuComparePlan, Matches, Pairs, Want},
};

/// Given pairs are at most this many of a case's pairs.
const GIVEN: usize = 6000;

/// Something that must hold beyond matching the reference, and what it is.
type Expect<T> = (&'static str, Box<dyn Fn(&T) -> bool>);

/// An input, the conditions it runs under, and what must come of it.
struct Case {
    name: String,
    problem: Box<dyn Fn() -> Problem>,
    /// The problem and the truth of its pairs, which every backend shares.
    solved: OnceLock<(Problem, Vec<Truth>)>,
    /// The block of each record, by its number.
    blocks: Option<fn(usize) -> Option<usize>>,
    probability: f64,
    memory: Option<u64>,
    tighten: Option<fn(&mut Device)>,
    truths: Vec<Expect<[Truth]>>,
    /// Of the sweep and the screen on a GPU, so that the case tests what it is meant to.
    runs: Vec<Expect<Runs>>,
}

struct Runs {
    plan: GpuComparePlan,
    sweep: Matches,
    screen: Matches,
}

impl Case {
    fn new(name: impl Into<String>, problem: impl Fn() -> Problem + 'static) -> Self {
        let (solved, blocks, memory, tighten, truths, runs) = Default::default();
        Self {
            name: name.into(),
            problem: Box::new(problem),
            probability: 0.5,
            solved,
            blocks,
            memory,
            tighten,
            truths,
            runs,
        }
    }

    fn truth(mut self, what: &'static str, holds: impl Fn(&[Truth]) -> bool + 'static) -> Self {
        self.truths.push((what, Box::new(holds)));
        self
    }

    fn ran(mut self, what: &'static str, holds: fn(&Runs) -> bool) -> Self {
        self.runs.push((what, Box::new(holds)));
        self
    }

    fn solve(&self) -> (Problem, Vec<Truth>) {
        let problem = (self.problem)();
        let (mut pairs, right_start) =
            (problem.pairs(), problem.right.as_ref().map_or(0, |_| problem.left[0].len()));
        if let Some(block) = self.blocks {
            pairs.retain(|&[left, right]| {
                block(left as usize).is_some_and(|left| Some(left) == block(right_start + right as usize))
            });
        }
        let truths = problem.truths(&pairs);
        (problem, truths)
    }

    fn run(&self, target: &Target) -> Result<Outcome> {
        let engine = match (self.memory, self.tighten) {
            (None, None) => target.engine.clone(),
            (memory, tighten) => target.restricted(memory, tighten.unwrap_or(|_| ()))?,
        };
        let (problem, truths) = self.solved.get_or_init(|| self.solve());
        self.truths.iter().try_for_each(|(what, holds)| holds(truths).then_some(()).context(*what))?;
        let examined = self.all_pairs(&engine, problem, truths)?;
        let pairs: Vec<_> =
            truths.iter().map(|truth| truth.pair).step_by(truths.len().div_ceil(GIVEN).max(1)).collect();
        self.given_pairs(&engine, problem, &pairs)?;
        Ok(Outcome::Passed(format!("{} pairs, {examined} past the screen", truths.len())))
    }

    fn all_pairs(&self, engine: &Engine, problem: &Problem, truths: &[Truth]) -> Result<u64> {
        let (records, weights) = (problem.records()?, problem.weights()?);
        let blocks = self.blocks.map(|block| Blocks::new((0..records.len()).map(block)));
        let run = |histogram: bool| -> Result<Matches> {
            let request = AllPairs {
                histogram,
                blocks: blocks.as_ref(),
                ..AllPairs::above(&weights, self.probability)
            };
            let told = AtomicUsize::new(0);
            let matches = engine.compare_all_with_progress(&records, &request, &|pairs| {
                _ = told.fetch_add(pairs, Ordering::Relaxed)
            })?;
            problem.check_matches(truths, &matches, self.probability, histogram)?;
            ensure!(told.into_inner() == truths.len(), "the progress does not add up");
            ensure!(!histogram || matches.examined == matches.compared, "a sweep dropped pairs");
            self.check_report(&matches.plan, &matches.report)?;
            Ok(matches)
        };
        let (sweep, screen) = (run(true).context("sweeping")?, run(false).context("screening")?);
        let examined = screen.examined;
        if let ComparePlan::Gpu(plan) = sweep.plan.clone() {
            let runs = Runs { plan: *plan, sweep, screen };
            self.runs.iter().try_for_each(|(what, holds)| holds(&runs).then_some(()).context(*what))?;
        }
        Ok(examined)
    }

    fn given_pairs(&self, engine: &Engine, problem: &Problem, pairs: &[[u32; 2]]) -> Result<()> {
        let (records, weights, truths) = (problem.records()?, problem.weights()?, problem.truths(pairs));
        for want in [Want::Scores(&weights), Want::Raw] {
            let check = |answer: &Compared| match want {
                Want::Scores(_) => problem.check_scores(&truths, answer, 0..pairs.len()),
                Want::Raw => problem.check_raw(&truths, answer),
            };
            let planned = |answer: Compared| {
                check(&answer).and_then(|()| self.check_report(&answer.plan, &answer.report))
            };
            if problem.fields.iter().all(|field| field.bands().is_empty()) {
                planned(engine.compare_streamed(&problem.batch(pairs)?, want)?).context("streamed")?;
                let sides = [&problem.left, problem.right.as_ref().unwrap_or(&problem.left)];
                let column = |field: usize, side: usize| {
                    Vec::from_iter(pairs.iter().map(|pair| sides[side][field][pair[side] as usize].as_str()))
                };
                let texts = Vec::from_iter(
                    (0..problem.fields.len()).map(|field| [0, 1].map(|side| column(field, side))),
                );
                let columns = Vec::from_iter(texts.iter().map(|sides| sides.each_ref().map(Vec::as_slice)));
                let rows = tilewright::compare::PairedRows::new(&problem.fields, &columns)?;
                planned(engine.compare_rows(&rows, want)?).context("row by row")?;
            }
            let prepared = engine.prepare_compare(&records)?;
            planned(prepared.compare(pairs, want)?).context("by index")?;
            // A tight budget has no room for the whole answer.
            if self.memory.is_none() {
                let resident = prepared.compare_resident(&engine.upload(pairs.as_flattened())?, want)?;
                check(&resident.to_host()?).context("from buffers")?;
            }
        }
        Ok(())
    }

    /// The memory held is the memory planned, and so are the launches.
    fn check_report(&self, plan: &ComparePlan, report: &Report) -> Result<()> {
        let summary = plan.summary();
        ensure!(
            report.variant == summary.variant,
            "{} ran, and {} was planned",
            report.variant,
            summary.variant
        );
        ensure!(
            report.peak_bytes == summary.peak_bytes,
            "{} bytes were held, not as planned",
            report.peak_bytes
        );
        ensure!(report.peak_bytes <= self.memory.unwrap_or(u64::MAX), "the budget was exceeded");
        let ComparePlan::Gpu(plan) = plan else { return Ok(()) };
        let made: Vec<_> = report.trace.iter().map(|launch| (launch.kernel, launch.grid)).collect();
        ensure!(made.is_empty() == (plan.shape.pairs.count() == 0), "there were {} launches", made.len());
        if let Pairs::All { .. } = plan.shape.pairs {
            let largest = plan.largest_launches()?;
            let within = |(kernel, grid): &(_, tilewright::fit::Grid)| {
                largest.iter().any(|(planned, most)| planned == kernel && grid.cubes() <= 2 * most.cubes())
            };
            ensure!(made.iter().all(within), "a launch is larger than planned");
        } else {
            let batches = plan.batches.ranges().map(|batch| plan.pair_launches(batch.len()));
            let planned = batches.collect::<Result<Vec<_>, _>>()?.concat();
            ensure!(
                made.into_iter().eq(planned.iter().map(|launch| (launch.kernel, launch.grid))),
                "other launches were planned"
            );
        }
        Ok(())
    }
}

impl From<Case> for conformance::Case {
    fn from(case: Case) -> Self {
        Self::new(case.name.clone(), move |target| case.run(target))
    }
}
