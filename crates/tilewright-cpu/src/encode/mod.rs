//! encode on the host: the solver's program, run across SIMD lanes on every thread.

mod code;
mod lane;
mod machine;
mod pick;
mod solve;
mod task;

use crate::{Cpu, HostWords, route, tasks::share};
use code::Code;
use lane::Lane;
use solve::Solver;
use std::{
    sync::{Arc, OnceLock},
    time::Instant,
};
use task::{Batch, Task};
use tilewright_core::{
    Buffer, Result,
    encode::{
        Atoms, AtomsShape, CpuEncodePlan, EncodePlan, EncodeShape, Encoded, Encoder, Fit, Input, Precision,
        Round, Tally, solver,
    },
    watch::Stage,
};

/// Atoms on the host. They are read where they lie.
pub struct Dictionary {
    cpu: Cpu,
    atoms: Atoms,
    spans: route::Dictionary<'static>,
    /// The solver in each precision, recorded when it is first needed.
    code: [OnceLock<Code>; 2],
}

impl Cpu {
    pub(crate) fn encode_plan(&self, shape: &EncodeShape) -> Result<CpuEncodePlan> {
        CpuEncodePlan::new(shape, rayon::current_num_threads(), self.budget)
    }
}

impl Dictionary {
    /// The atoms.
    pub fn atoms(&self) -> &Atoms {
        &self.atoms
    }

    /// Prepares `atoms`.
    pub fn new(cpu: &Cpu, atoms: &Atoms) -> Self {
        let budget = cpu.budget / 2 / rayon::current_num_threads() as u64;
        let spans = route::Dictionary { cpu: Cpu { budget, ..cpu.clone() }, items: atoms.spans().clone() };
        Self { cpu: cpu.clone(), atoms: atoms.clone(), spans, code: Default::default() }
    }

    fn code(&self, precision: Precision) -> &Code {
        let (family, table) = (self.atoms.shape().family, self.atoms.table(0, precision).len());
        let code = || Code::new(&solver(family, precision), Input::Dots as usize + family.basis_len(), table);
        self.code[precision as usize].get_or_init(code)
    }

    fn solver<F: Lane>(&self, precision: Precision) -> Solver<'_, F> {
        Solver::new(&self.atoms, precision, self.code(precision))
    }

    /// Gives each batch to `work`, on the plan's threads.
    fn run(
        &self,
        start: Instant,
        rows: &[f32],
        amplitudes: Option<&[f32]>,
        fits: &mut [Fit],
        work: impl Fn(&mut Task<'_>, &mut Batch<'_>) -> Result<()> + Sync,
    ) -> Result<Encoded<()>> {
        let shape = self.shape().encode_into(rows, amplitudes, fits)?;
        let (plan, width) = (self.cpu.encode_plan(&shape)?, shape.atoms.width);
        let batches =
            plan.batches.ranges().zip(fits.chunks_mut(plan.batches.piece().max(1))).map(|(range, fits)| {
                Batch {
                    rows: &rows[range.start * width..range.end * width],
                    amplitudes: amplitudes.map(|amplitudes| &amplitudes[range]),
                    fits,
                }
            });
        let stage = &Stage::begin(plan.batches.count() as u64);
        let tasks = share(batches, plan.threads, stage, |batches| {
            let mut task = Task::new(self, stage, plan.pairs);
            for mut batch in batches {
                work(&mut task, &mut batch)?;
            }
            Ok((task.tally, task.route_bytes))
        });
        let (mut tally, mut peak_bytes) =
            (Tally::default(), plan.peak_bytes() - plan.threads as u64 * plan.route_bytes);
        for (share, route_bytes) in tasks? {
            tally += Tally { retry_seconds: share.retry_seconds / plan.threads as f64, ..share };
            peak_bytes += route_bytes;
        }
        let report = self.cpu.report(start, shape.variant(), peak_bytes);
        Ok(Encoded::new(&self.atoms, tally, EncodePlan::Cpu(plan), report))
    }

    /// Fits `rows` in f64 against the candidates of `round`, for a GPU that has no f64.
    pub fn retry(
        &self,
        rows: &[f32],
        amplitudes: Option<&[f32]>,
        fits: &mut [Fit],
        round: Round,
    ) -> Result<()> {
        let retry = |task: &mut Task<'_>, batch: &mut Batch<'_>| {
            task.retry(batch, &Vec::from_iter(0..batch.fits.len()), round)
        };
        self.run(Instant::now(), rows, amplitudes, fits, retry).map(drop)
    }
}

impl Encoder for Dictionary {
    fn shape(&self) -> &AtomsShape {
        self.atoms.shape()
    }

    fn encode_into(&self, rows: &[f32], amplitudes: Option<&[f32]>, fits: &mut [Fit]) -> Result<Encoded<()>> {
        let start = Instant::now();
        self.code(Precision::Single);
        let compile_seconds = start.elapsed().as_secs_f64();
        let mut answer = self.run(start, rows, amplitudes, fits, |task, batch| task.encode(batch))?;
        answer.report.compile_seconds = compile_seconds;
        Ok(answer)
    }

    fn encode_resident(
        &self,
        rows: &Buffer<f32>,
        amplitudes: Option<&Buffer<f32>>,
    ) -> Result<Encoded<Buffer<Fit>>> {
        let (rows, amplitudes) = (HostWords::of(rows)?, amplitudes.map(HostWords::of).transpose()?);
        let count = rows.len() / self.shape().width;
        let mut words = vec![0; count * Fit::WORDS];
        let answer = self.encode_into(rows, amplitudes, bytemuck::cast_slice_mut(&mut words))?;
        Ok(answer.holding(Buffer::from_storage(Arc::new(HostWords(words)), count)))
    }
}
