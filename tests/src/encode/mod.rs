//! Conformance of encode: how a case is run and judged.

pub mod audit;
mod cases;
pub mod reference;
pub mod scenes;
pub mod soundness;

pub use cases::cases;

use crate::conformance::{self, Outcome, Target};
use anyhow::{Context, Result, ensure};
use scenes::Problem;
use tilewright::{
    Backend, Device, Engine, Kernel,
    encode::{EncodePlan, Encoded, Encoder, Fit, GpuEncodePlan, Status},
    sae_certified_encode_batch,
};

/// Something that must hold beyond the reference's audit, and what it is.
type Expect<T> = (&'static str, Box<dyn Fn(&T) -> bool>);

/// An input, the conditions it runs under, and what must come of it.
struct Case {
    name: String,
    problem: Box<dyn Fn() -> Problem>,
    candidates: Option<usize>,
    memory: Option<u64>,
    tighten: Option<fn(&mut Device)>,
    /// Of the answer.
    answers: Vec<Expect<Encoded>>,
    /// Of the plan on a GPU, so that the case tests what it is meant to.
    plans: Vec<Expect<GpuEncodePlan>>,
}

fn bits(fits: &[Fit]) -> &[u32] {
    bytemuck::cast_slice(fits)
}

/// The tally counts the fits, and the run kept to its plan.
fn check_accounts(answer: &Encoded) -> Result<()> {
    let count = |wanted: &dyn Fn(&Fit) -> bool| answer.fits.iter().filter(|fit| wanted(fit)).count();
    let statuses = Status::ALL.map(|status| count(&|fit| fit.status() == status));
    ensure!(
        (statuses, count(&Fit::retried)) == (answer.tally.statuses, answer.tally.retried),
        "the tally is wrong"
    );
    let EncodePlan::Gpu(plan) = &answer.plan else { return Ok(()) };
    let (held, planned) = (answer.report.peak_bytes, plan.summary());
    let kept = if plan.route.is_some() {
        (plan.own_bytes()..=plan.budget).contains(&held)
    } else {
        held == planned.peak_bytes
    };
    ensure!(kept, "it held {held} bytes and planned {}", planned.peak_bytes);
    for launch in answer.report.trace.iter().filter(|launch| matches!(launch.kernel, Kernel::Encode(_))) {
        let name = launch.kernel.to_string();
        let listed = planned
            .kernels
            .iter()
            .any(|used| used.kernel == name && used.grid.cubes() >= launch.grid.cubes());
        ensure!(listed, "{name} on {} is not in the plan", launch.grid);
    }
    let on_host = if plan.book.double.is_some() { 0 } else { answer.tally.retried };
    ensure!(answer.tally.retried_on_host == on_host, "the retries ran in the wrong place");
    Ok(())
}

impl Case {
    fn new(name: impl Into<String>, problem: impl Fn() -> Problem + 'static) -> Self {
        let (candidates, memory, tighten, answers, plans) = Default::default();
        Self { name: name.into(), problem: Box::new(problem), candidates, memory, tighten, answers, plans }
    }

    fn expect(mut self, what: &'static str, holds: impl Fn(&Encoded) -> bool + 'static) -> Self {
        self.answers.push((what, Box::new(holds)));
        self
    }

    fn planned(mut self, what: &'static str, holds: fn(&GpuEncodePlan) -> bool) -> Self {
        self.plans.push((what, Box::new(holds)));
        self
    }

    /// Buffers, and the last rows alone, must give the same bits.
    fn check_other_ways(
        &self,
        engine: &Engine,
        encoder: &dyn Encoder,
        problem: &Problem,
        fits: &[Fit],
    ) -> Result<()> {
        let (first, amplitudes) = (fits.len() - fits.len().min(7), problem.amplitudes.as_deref());
        let last = sae_certified_encode_batch(
            encoder,
            &problem.rows[first * problem.width..],
            amplitudes.map(|all| &all[first..]),
        )?;
        ensure!(bits(&last.fits) == bits(&fits[first..]), "a row's fit depends on its batch");
        if self.memory.is_none() {
            let amplitudes = amplitudes.map(|all| engine.upload(all)).transpose()?;
            let resident =
                encoder.encode_resident(&engine.upload(&problem.rows)?, amplitudes.as_ref())?.to_host()?;
            ensure!(bits(&resident.fits) == bits(fits), "buffers give other fits than host slices");
            check_accounts(&resident)?;
        }
        Ok(())
    }

    fn run(&self, target: &Target) -> Result<Outcome> {
        let engine = match (self.memory, self.tighten) {
            (None, None) => target.engine.clone(),
            (memory, tighten) => target.restricted(memory, tighten.unwrap_or(|_| ()))?,
        };
        let problem = (self.problem)();
        let atoms = self
            .candidates
            .into_iter()
            .try_fold(problem.atoms()?, |atoms, most| atoms.with_candidates(most))?;
        let encoder = engine.prepare_encode(&atoms)?;
        let answer = sae_certified_encode_batch(&*encoder, &problem.rows, problem.amplitudes.as_deref())?;
        check_accounts(&answer)?;
        // The reference searches every atom for each row that it checks.
        let worse = audit::audit(
            &problem,
            &answer.fits,
            (answer.fits.len() * atoms.shape().atoms).div_ceil(20_000).max(1),
        )?;
        ensure!(worse == 0 || self.candidates.is_some(), "{worse} rows missed the best point");
        self.check_other_ways(&engine, &*encoder, &problem, &answer.fits)?;
        let tally = answer.tally;
        self.answers.iter().try_for_each(|(what, holds)| {
            holds(&answer).then_some(()).with_context(|| format!("{what}: {tally:?}"))
        })?;
        if let EncodePlan::Gpu(plan) = &answer.plan {
            self.plans.iter().try_for_each(|(what, holds)| holds(plan).then_some(()).context(*what))?;
        }
        Ok(Outcome::Passed(format!(
            "{}, {:?}, {} retried",
            answer.report.variant, tally.statuses, tally.retried
        )))
    }
}

impl From<Case> for conformance::Case {
    fn from(case: Case) -> Self {
        Self::new(case.name.clone(), move |target| case.run(target))
    }
}
