//! route on the host: tasks score tiles and keep each row's best.

pub mod merge;
mod one_row;
mod pools;
mod score;

pub use score::lanes;

use crate::{Cpu, HostWords, tasks::share};
use pools::Pools;
use score::Batch;
use std::{mem::take, ops::Range, sync::Mutex, time::Instant};
use tilewright_core::{
    Buffer, Progress, Result,
    route::{CpuRoutePlan, DictionaryShape, Items, Rank, ResidentRouted, RoutePlan, Routed, Router},
    watch::Stage,
};

/// A dictionary on the host. It is read where it lies.
pub struct Dictionary<'a> {
    pub cpu: Cpu,
    pub items: Items<'a>,
}

/// The part of the answer that belongs to one batch, and the shares that have reported so far.
struct Pending<'a> {
    indices: &'a mut [u32],
    scores: &'a mut [f32],
    counts: &'a mut [u32],
    pools: Option<Pools>,
    shares_left: usize,
}

impl Dictionary<'_> {
    /// The best of the candidates `share` for each of `rows`.
    fn scan(&self, plan: &CpuRoutePlan, rows: &[f32], share: Range<usize>, stage: &Stage) -> Result<Pools> {
        let (DictionaryShape { dim, rank, .. }, simd) = (*self.items.shape(), self.cpu.simd);
        let mut batch = Batch::new(simd, rows, dim);
        let mut pools = Pools::new(rows.len() / dim, rank, plan.shape.kept(), plan.pool_entries());
        let mut squares = vec![0.0; batch.padded_rows()];
        let (start, end) = (share.start * rank.block(), share.end * rank.block());
        for first in (start..end).step_by(CpuRoutePlan::TILE_ITEMS) {
            if (first - start).is_multiple_of(64 * CpuRoutePlan::TILE_ITEMS) {
                stage.check()?;
            }
            let items = &self.items.values()[first * dim..(first + CpuRoutePlan::TILE_ITEMS).min(end) * dim];
            let scores = batch.score(items, rank == Rank::L2);
            simd.dispatch(
                #[inline(always)]
                || self.offer(&mut pools, first, scores, &mut squares),
            );
        }
        Ok(pools)
    }

    /// Ranks the scores of the items from `first` on. `squares` carries each row's sum over a
    /// block from one tile to the next, in f64, where no square of an f32 overflows or underflows.
    #[inline(always)]
    fn offer(&self, pools: &mut Pools, first: usize, scores: &mut [f32], squares: &mut [f64]) {
        for (item, scores) in (first..).zip(scores.chunks_exact_mut(squares.len())) {
            if let Some(bias) = self.items.bias().map(|bias| bias[item]) {
                scores.iter_mut().for_each(|score| *score += bias);
            }
            let Rank::Block(block) = self.items.shape().rank else {
                pools.offer(item, scores);
                continue;
            };
            squares.iter_mut().zip(&*scores).for_each(|(sum, score)| *sum += f64::from(*score).powi(2));
            if (item + 1).is_multiple_of(block) {
                scores.iter_mut().zip(&mut *squares).for_each(|(norm, sum)| *norm = take(sum).sqrt() as f32);
                pools.offer(item / block, scores);
            }
        }
    }

    /// Runs every task of `plan` on its number of threads. Whoever finishes a batch's last share
    /// writes its answer.
    fn run(
        &self,
        plan: &CpuRoutePlan,
        rows: &[f32],
        pending: &[Mutex<Pending<'_>>],
        progress: Progress<'_>,
    ) -> Result<()> {
        let (dim, top) = (plan.shape.dictionary.dim, plan.shape.top);
        let tasks =
            (0..pending.len()).flat_map(|batch| plan.shares.ranges().map(move |share| (batch, share)));
        let stage = &Stage::begin((pending.len() * plan.shares.count()) as u64);
        share(tasks, plan.threads, stage, |tasks| {
            for (batch, share) in tasks {
                let range = plan.batches.range(batch);
                let mut pools = self.scan(plan, &rows[range.start * dim..range.end * dim], share, stage)?;
                let pending = &mut *pending[batch].lock().expect("no task panics");
                if let Some(earlier) = pending.pools.take() {
                    pools.merge(earlier);
                }
                pending.shares_left -= 1;
                if pending.shares_left > 0 {
                    pending.pools = Some(pools);
                    continue;
                }
                let slots = pending.indices.chunks_mut(top).zip(pending.scores.chunks_mut(top));
                for (row, (indices, scores)) in slots.enumerate() {
                    pending.counts[row] = pools.write(row, indices, scores);
                }
                progress(range.len());
            }
            Ok(())
        })
        .map(drop)
    }
}

impl Router for Dictionary<'_> {
    fn route_with_progress(&self, rows: &[f32], top: usize, progress: Progress<'_>) -> Result<Routed> {
        let start = Instant::now();
        let shape = self.items.shape().route(rows.len(), top)?;
        let plan = self.cpu.route_plan(&shape)?;
        let (mut indices, mut scores, mut counts) = Routed::allocate(&shape)?;
        let mut invalid_rows = 0;
        if !shape.is_empty() {
            let batch = plan.batches.piece();
            let parts = indices
                .chunks_mut(batch * top)
                .zip(scores.chunks_mut(batch * top))
                .zip(counts.chunks_mut(batch));
            let shares_left = plan.shares.count();
            let pending = parts.map(|((indices, scores), counts)| {
                Mutex::new(Pending { indices, scores, counts, pools: None, shares_left })
            });
            self.run(&plan, rows, &pending.collect::<Vec<_>>(), progress)?;
            invalid_rows = counts.iter().filter(|&&count| count == 0).count();
        }
        if invalid_rows > 0 {
            self.items.check()?;
        }
        let report = self.cpu.report(start, plan.variant(), plan.peak_bytes());
        Ok(Routed {
            indices,
            scores,
            counts,
            invalid_rows,
            rescanned_rows: 0,
            plan: RoutePlan::Cpu(plan),
            report,
        }
        .noted())
    }

    fn route_resident(&self, rows: &Buffer<f32>, top: usize) -> Result<ResidentRouted> {
        let mut answer = self.route(HostWords::of(rows)?, top)?;
        let (indices, scores, counts) =
            (take(&mut answer.indices), take(&mut answer.scores), take(&mut answer.counts));
        Ok(answer.holding(HostWords::keep(indices), HostWords::keep(scores), HostWords::keep(counts)))
    }
}
