//! Each way into each job, at any size, behind one interface.

use crate::{
    compare::{people::People, reference::Problem},
    conformance::Job,
    data::{integers, normal},
    encode::scenes::{Scene, usual_families},
    raster::{NODATA, hills},
};
use anyhow::ensure;
use bytemuck::Pod;
use tilewright::{
    Backend, Cells, Engine, PlanSummary, Report, Result,
    compare::{AllPairs, Blocks, Compared, PairBatch, Records, Want, Weights},
    encode::{Atoms, Encoded, Fit},
    fft::{Complex32, FftJob},
    raster::{Edge, Filter, Measure, Operation, RasterJob, Spacing, Terrain},
    reduce::{Bins, Reduction},
    route::{Items, Rank, Routed},
    sae_certified_encode_batch,
};

/// A job's input of about a given size.
#[derive(Clone, Copy)]
pub struct Workload {
    /// The job.
    pub job: Job,
    /// What is large in it.
    pub name: &'static str,
    /// Makes an input of about this many bytes.
    pub make: fn(usize) -> Result<Input>,
}

/// What a job is given.
#[allow(missing_docs)]
pub enum Input {
    Route(Items<'static>, Vec<f32>),
    Streamed(PairBatch, Weights),
    Indexed(Records, Vec<[u32; 2]>, Weights),
    Blocked(Records, Blocks, Weights),
    Encode(Atoms, Vec<f32>),
    Raster(RasterJob, Vec<f32>),
    Reduce(Reduction, Option<Bins>, Vec<f32>),
    Fft(FftJob, Vec<f32>),
}

/// A job's answer, as words.
pub struct Done {
    pub(super) words: Vec<u32>,
    /// What was to run.
    pub plan: PlanSummary,
    /// What ran.
    pub report: Report,
}

/// A prepared job. It runs from host slices, or if told so and it can, from buffers.
pub type Prepared<'a> = Box<dyn Fn(bool) -> Result<Done> + Sync + 'a>;

fn words<T: Pod>(values: &[T]) -> &[u32] {
    bytemuck::cast_slice(values)
}

fn fits(done: &Done) -> &[Fit] {
    bytemuck::cast_slice(&done.words)
}

fn routed(answer: Routed) -> Done {
    let words = [&answer.indices, words(&answer.scores), &answer.counts].concat();
    Done { words, plan: answer.plan.summary(), report: answer.report }
}

fn compared(answer: Compared) -> Done {
    Done {
        words: [&answer.levels, words(&answer.weights)].concat(),
        plan: answer.plan.summary(),
        report: answer.report,
    }
}

fn encoded(answer: Encoded) -> Done {
    Done { words: words(&answer.fits).into(), plan: answer.plan.summary(), report: answer.report }
}

fn reduced(engine: &Engine, job: &Reduction, bins: Option<&Bins>, cells: Cells<'_>) -> Result<Done> {
    let Some(bins) = bins else {
        let answer = engine.stats(job, cells)?;
        let figures = answer
            .values
            .iter()
            .flat_map(|line| [line.count, line.sum.round() as i64 as u64, line.argmax().unwrap_or(0)]);
        return Ok(Done {
            words: words(&Vec::from_iter(figures)).into(),
            plan: answer.plan.summary(),
            report: answer.report,
        });
    };
    let answer = engine.histogram(job, bins, cells)?;
    Ok(Done { words: words(&answer.values).into(), plan: answer.plan.summary(), report: answer.report })
}

impl Input {
    /// Does what is done once for many runs.
    pub fn prepare<'a>(&'a self, engine: &'a Engine) -> Result<Prepared<'a>> {
        Ok(match self {
            Self::Route(items, rows) => {
                let router = engine.prepare_route(items)?;
                Box::new(move |resident| match resident {
                    true => router.route_resident(&engine.upload(rows)?, 4)?.to_host().map(routed),
                    false => router.route(rows, 4).map(routed),
                })
            }
            Self::Streamed(batch, weights) => {
                Box::new(|_| engine.compare_streamed(batch, Want::Scores(weights)).map(compared))
            }
            Self::Indexed(records, pairs, weights) => {
                let (comparer, want) = (engine.prepare_compare(records)?, Want::Scores(weights));
                Box::new(move |resident| match resident {
                    true => comparer
                        .compare_resident(&engine.upload(pairs.as_flattened())?, want)?
                        .to_host()
                        .map(compared),
                    false => comparer.compare(pairs, want).map(compared),
                })
            }
            Self::Blocked(records, blocks, weights) => Box::new(|_| {
                let answer = engine.compare_all(
                    records,
                    &AllPairs { blocks: Some(blocks), ..AllPairs::above(weights, 1e-9) },
                )?;
                let words =
                    [words(&answer.pairs), words(&answer.weights), words(&[answer.compared])].concat();
                Ok(Done { words, plan: answer.plan.summary(), report: answer.report })
            }),
            Self::Encode(atoms, rows) => {
                let encoder = engine.prepare_encode(atoms)?;
                Box::new(move |resident| match resident {
                    true => encoder.encode_resident(&engine.upload(rows)?, None)?.to_host().map(encoded),
                    false => sae_certified_encode_batch(&*encoder, rows, None).map(encoded),
                })
            }
            Self::Raster(job, cells) => Box::new(move |resident| {
                let (values, plan, report) = match resident {
                    true => engine
                        .raster_resident(job, &engine.upload(cells)?)
                        .and_then(|done| Ok((done.values.to_vec()?, done.plan, done.report)))?,
                    false => engine.raster(job, cells).map(|done| (done.values, done.plan, done.report))?,
                };
                Ok(Done { words: bytemuck::cast_vec(values), plan: plan.summary(), report })
            }),
            Self::Reduce(job, bins, cells) => Box::new(move |resident| match resident {
                true => reduced(engine, job, bins.as_ref(), Cells::Device(&engine.upload(cells)?)),
                false => reduced(engine, job, bins.as_ref(), Cells::Host(cells)),
            }),
            Self::Fft(job, signals) => {
                let fft = engine.prepare_fft(job)?;
                Box::new(move |resident| {
                    let done = match resident {
                        true => fft
                            .words_resident(&engine.upload(signals)?)
                            .and_then(|done| Ok((done.values.to_vec()?, done.plan, done.report)))?,
                        false => {
                            let mut values = vec![0.0; signals.len()];
                            fft.words_into(signals, &mut values)
                                .map(|done| (values, done.plan, done.report))?
                        }
                    };
                    Ok(Done { words: bytemuck::cast_vec(done.0), plan: done.1.summary(), report: done.2 })
                })
            }
        })
    }

    /// Prepares the job and runs it once.
    pub fn run(&self, engine: &Engine, resident: bool) -> Result<Done> {
        self.prepare(engine)?(resident)
    }

    /// Checks that two answers have the same bits. Where other kernels add in another order, they need only be close.
    pub fn same(&self, found: &Done, wanted: &Done) -> anyhow::Result<()> {
        ensure!(
            !wanted.words.is_empty() && found.words.len() == wanted.words.len(),
            "the answer has another size"
        );
        let Some(at) = found.words.iter().zip(&wanted.words).position(|(found, wanted)| found != wanted)
        else {
            return Ok(());
        };
        if let Self::Encode(..) = self {
            let verdicts = |done| fits(done).iter().map(|fit| (fit.atom, fit.status()));
            ensure!(verdicts(found).eq(verdicts(wanted)), "an atom or a status differs");
        }
        let values = |done: &Done| -> Vec<f64> {
            match self {
                Self::Fft(..) => done.words.iter().map(|&word| f32::from_bits(word).into()).collect(),
                Self::Encode(..) => fits(done).iter().map(Fit::residual).collect(),
                _ => vec![f64::NAN],
            }
        };
        let kernels = |done: &Done| Vec::from_iter(done.plan.kernels.iter().map(|used| used.kernel.clone()));
        let (error, size) = values(found)
            .into_iter()
            .zip(values(wanted))
            .fold((0.0, 0.0), |(error, size), (a, b)| (error + (a - b).powi(2), size + b * b));
        let (word, other) = (found.words[at], wanted.words[at]);
        ensure!(
            kernels(found) != kernels(wanted)
                && error <= size * if matches!(self, Self::Fft(..)) { 1e-12 } else { 1e-8 },
            "word {at} is {word:#x}, not {other:#x}, under this plan:\n{}",
            found.plan
        );
        Ok(())
    }
}

fn people(count: usize) -> Problem {
    Problem::new(People::fields(), People::new(count.max(20), 1).columns, None)
}

fn some_pairs(count: usize) -> Vec<[u32; 2]> {
    (0..count.max(1)).map(|pair| [pair % 199, pair / 3 % 200].map(|record| record as u32)).collect()
}

fn route(rows: usize, items: usize) -> Result<Input> {
    Ok(Input::Route(Items::new(normal(64 * items.max(4), 1), 64, Rank::Dot)?, normal(64 * rows.max(1), 2)))
}

fn encode(atoms: usize, bytes: usize) -> Result<Input> {
    let problem = Scene::Usual.problem(usual_families()[0], 32, atoms, bytes.div_ceil(128), 1);
    Ok(Input::Encode(problem.atoms()?, problem.rows))
}

fn grid(bytes: usize) -> [usize; 2] {
    let side = (bytes / 4).isqrt();
    [side + 3, side + 1]
}

fn raster(operation: Operation, bytes: usize) -> Result<Input> {
    Ok(Input::Raster(
        RasterJob { operation, size: grid(bytes), nodata: Some(NODATA) },
        hills(grid(bytes), true),
    ))
}

/// Whole numbers, whose sums round to the same one in any order.
fn reduce(axis: Option<usize>, bins: Option<Bins>, bytes: usize) -> Result<Input> {
    let size = grid(bytes);
    Ok(Input::Reduce(Reduction { size, axis, nodata: Some(7.0) }, bins, integers(size[0] * size[1], 20, 3)))
}

fn fft(length: usize, batch: usize) -> Result<Input> {
    Ok(Input::Fft(FftJob::forward::<Complex32>(length), normal(2 * length * batch, 4)))
}

/// Every workload.
pub const WORKLOADS: [Workload; 13] = {
    const fn of(job: Job, name: &'static str, make: fn(usize) -> Result<Input>) -> Workload {
        Workload { job, name, make }
    }
    [
        of(Job::Route, "rows", |bytes| route(bytes.div_ceil(256), 100)),
        of(Job::Route, "items", |bytes| route(70, bytes.div_ceil(256))),
        of(Job::Compare, "streamed pairs", |bytes| {
            let problem = people(200);
            Ok(Input::Streamed(problem.batch(&some_pairs(bytes.div_ceil(1112)))?, problem.weights()?))
        }),
        // With its answer, a pair takes 48 bytes.
        of(Job::Compare, "index pairs", |bytes| {
            let problem = people(200);
            Ok(Input::Indexed(problem.records()?, some_pairs(bytes.div_ceil(48)), problem.weights()?))
        }),
        // A record takes over 200 bytes on a device.
        of(Job::Compare, "records", |bytes| {
            let problem = people(bytes.div_ceil(200));
            let blocks = Blocks::new((0..problem.left[0].len()).map(|record| Some(record / 10)));
            Ok(Input::Blocked(problem.records()?, blocks, problem.weights()?))
        }),
        of(Job::Encode, "rows of one atom", |bytes| encode(1, bytes)),
        of(Job::Encode, "rows of a dictionary", |bytes| encode(24, bytes)),
        of(Job::Raster, "terrain", |bytes| {
            raster(Operation::Terrain(Terrain::new([Measure::Slope], Spacing::new(5.0, 5.0))), bytes)
        }),
        of(Job::Raster, "a Gaussian", |bytes| {
            raster(Operation::Filter(Filter::gaussian(2.0), Edge::Wrap), bytes)
        }),
        of(Job::Reduce, "statistics of columns", |bytes| reduce(Some(0), None, bytes)),
        of(Job::Reduce, "a histogram", |bytes| reduce(None, Some(Bins::new(30, -15.0, 15.0)?), bytes)),
        of(Job::Fft, "short signals", |bytes| fft(360, bytes.div_ceil(8 * 360))),
        of(Job::Fft, "one long signal", |bytes| fft(bytes.div_ceil(8).next_power_of_two(), 1)),
    ]
};
