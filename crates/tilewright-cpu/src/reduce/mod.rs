//! reduce on the host, with sums in f64.

mod counts;
mod lanes;

use crate::{Cpu, HostWords, tasks::share};
use rayon::prelude::*;
use std::{ops::Range, time::Instant};
use tilewright_core::{
    Cells, Missing, Result,
    reduce::{Bins, CpuReducePlan, ReducePlan, Reduced, Reduction, Stats},
    watch::Stage,
};

/// One part of a few lines: some columns of some rows.
struct Part<'a> {
    /// From its first cell on.
    cells: &'a [f32],
    size: [usize; 2],
    pitch: usize,
    /// Whether the lines are its columns.
    down: bool,
    missing: Missing,
}

impl<'a> Part<'a> {
    fn new(job: &Reduction, cells: &'a [f32], lines: Range<usize>, places: Range<usize>) -> Self {
        let ([rows, columns], pitch) = (job.by_line([lines, places]), job.matrix()[1]);
        let cells = &cells[rows.start * pitch + columns.start..];
        Self {
            cells,
            size: [rows.len(), columns.len()],
            pitch,
            down: job.is_down(),
            missing: Missing::new(job.nodata),
        }
    }

    fn rows(&self) -> impl Iterator<Item = &'a [f32]> + use<'a> {
        let [rows, columns] = self.size;
        self.cells.chunks(self.pitch).take(rows).map(move |row| &row[..columns])
    }
}

/// `take` adds a part to the values of its lines, given its first place. `join` adds such values to others.
fn run<T: bytemuck::Zeroable + Copy + Send + Sync>(
    cpu: &Cpu,
    (job, bins, cells): (&Reduction, Option<usize>, Cells<'_>),
    take: impl Fn(&Part<'_>, usize, &mut [T]) + Sync,
    join: fn(&mut T, &T),
) -> Result<Reduced<T>> {
    let start = Instant::now();
    cells.check(job.size[0], job.size[1])?;
    let cells = match cells {
        Cells::Host(cells) => cells,
        Cells::Device(buffer) => HostWords::of(buffer)?,
    };
    let plan = CpuReducePlan::new(job, bins, rayon::current_num_threads(), cpu.budget)?;
    let (each, parts) = (bins.unwrap_or(1), Vec::from_iter(plan.parts.ranges()));
    let mut values = job.blank(each)?;
    let groups = plan.groups.ranges().zip(values.chunks_mut(plan.groups.piece().max(1) * each));
    let stage = &Stage::begin((plan.groups.count() * parts.len()) as u64);
    let reduce = |(lines, values): (Range<usize>, &mut [T])| {
        let take = |places: &Range<usize>, values: &mut [T]| {
            take(&Part::new(job, cells, lines.clone(), places.clone()), places.start, values)
        };
        if let [only] = &parts[..] {
            take(only, values);
            return stage.advance(1);
        }
        for some in parts.chunks(plan.round) {
            let found = some.par_iter().map(|places| {
                let mut found = vec![T::zeroed(); values.len()];
                take(places, &mut found);
                found
            });
            for found in found.collect::<Vec<_>>() {
                values.iter_mut().zip(&found).for_each(|(value, found)| join(value, found));
            }
            stage.advance(some.len() as u64)?;
        }
        Ok(())
    };
    share(groups, plan.sides(), &Stage::begin(0), |mut groups| (&mut groups).try_for_each(reduce))?;
    let report = cpu.report(start, plan.variant(), plan.peak_bytes());
    Ok(Reduced { values, plan: ReducePlan::Cpu(plan), report })
}

pub fn stats(cpu: &Cpu, job: &Reduction, cells: Cells<'_>) -> Result<Reduced<Stats>> {
    let take = |part: &Part<'_>, first, lines: &mut [Stats]| {
        cpu.simd.dispatch(lanes::Take { part, first: first as u64, lines })
    };
    run(cpu, (job, None, cells), take, |whole, part| whole.merge(part, 0))
}

pub fn histogram(cpu: &Cpu, job: &Reduction, bins: &Bins, cells: Cells<'_>) -> Result<Reduced<u64>> {
    let take =
        |part: &Part<'_>, _, counts: &mut [u64]| cpu.simd.dispatch(counts::Take { part, bins, counts });
    run(cpu, (job, Some(bins.count()), cells), take, |whole, part| *whole += part)
}
