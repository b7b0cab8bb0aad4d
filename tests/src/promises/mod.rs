//! What every job promises, whatever it computes: to keep to each limit, to work past the memory, to fail
//! cleanly, to stop when told, and to be shared between threads.
//!
//! Each answer is compared with that of the same backend left alone, which the job's own cases check.

mod faults;
mod limits;
mod memory;
mod workload;

pub use faults::lose_device;
pub use workload::{Done, Input, WORKLOADS, Workload};

use crate::conformance::{Case, Job, Outcome, Target};
use anyhow::{Result, bail, ensure};
use std::{cell::RefCell, ops::ControlFlow, rc::Rc};
use tilewright::{Error, watch::watched};

/// The size of an input, unless a case needs another.
const BYTES: usize = 200_000;

/// Eight threads share one engine: half a prepared job too, and half prepare their own.
fn threads(target: &Target, workload: &Workload) -> Result<Outcome> {
    let inputs = [(workload.make)(BYTES)?, (workload.make)(BYTES / 3)?];
    let wanted = [inputs[0].run(&target.engine, false)?, inputs[1].run(&target.engine, false)?];
    let (engine, _) = target.watched(None, |_| ())?;
    let shared = inputs[0].prepare(&engine)?;
    let work = |thread: usize| {
        (0..3).try_for_each(|round| {
            let (own, resident) = (thread % 2, (thread / 2 + round) % 2 == 1);
            let found = if own == 0 { shared(resident)? } else { inputs[1].run(&engine, resident)? };
            inputs[own].same(&found, &wanted[own])
        })
    };
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..8).map(|thread| scope.spawn(move || work(thread))));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    Ok(Outcome::Passed("24 answers".into()))
}

/// A watcher hears of progress. Where it says stop, the job ends in an error, and the next one is right.
fn stopped(target: &Target, workload: &Workload) -> Result<Outcome> {
    let input = (workload.make)(BYTES)?;
    let prepared = input.prepare(&target.engine)?;
    let (wanted, heard) = (prepared(false)?, Rc::new(RefCell::new(Vec::new())));
    for turn in [0, 1, 2, 4, 8, usize::MAX] {
        let own = heard.clone();
        let watcher = move |done| {
            own.borrow_mut().push(done);
            if own.borrow().len() > turn { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let (outcome, heard) = (watched(watcher, || prepared(false)), heard.take());
        ensure!(!heard.is_empty() && heard.is_sorted() && heard.last() <= Some(&1.0), "it heard {heard:?}");
        match outcome {
            Err(Error::Interrupted) if heard.len() == turn + 1 => input.same(&prepared(false)?, &wanted)?,
            Ok(found) if heard.len() <= turn => input.same(&found, &wanted)?,
            outcome => bail!("told to stop at turn {turn} of {}, it gave {:?}", heard.len(), outcome.err()),
        }
    }
    Ok(Outcome::Passed("stopped, then right".into()))
}

/// The cases of `job`. Those that need a device are left out for the CPU.
pub fn cases(job: Job, gpu: bool) -> Vec<Case> {
    type Promise = fn(&Target, &Workload) -> Result<Outcome>;
    let promises: [(&str, Promise, bool); 6] = [
        ("ten times the memory", memory::tenfold, true),
        ("eight threads", threads, true),
        ("stopped by a watcher", stopped, true),
        ("around each limit", limits::around_each, gpu),
        ("memory taken by another program", memory::taken, gpu),
        ("a fault at each step", faults::at_each_step, gpu),
    ];
    let mut cases = Vec::new();
    for workload in WORKLOADS.into_iter().filter(|workload| workload.job == job) {
        let case = |(name, check, _): (&str, Promise, bool)| {
            Case::new(format!("promise: {}, {name}", workload.name), move |target| check(target, &workload))
        };
        cases.extend(promises.into_iter().filter(|promise| promise.2).map(case));
    }
    type Check = fn(&Target) -> Result<Outcome>;
    let others: [(Job, &str, Check, bool); 6] = [
        (Job::Route, "auto passes over a lost device", faults::lost_under_auto, gpu),
        (Job::Reduce, "10 cubes under a grid limit of 4", limits::ten_cubes, gpu),
        (Job::Reduce, "200 ones at each plane width", limits::plane_widths, gpu),
        (Job::Reduce, "a device with no compute", limits::no_compute, gpu),
        (Job::Reduce, "twice the device's memory, then [1, 2]", memory::twice_the_device, gpu),
        (Job::Reduce, "a marker past 2^31 values", memory::past_31_bits, true),
    ];
    let own = others.into_iter().filter(|other| other.0 == job && other.3);
    cases.extend(own.map(|(_, name, check, _)| Case::new(format!("promise: {name}"), check)));
    cases
}
