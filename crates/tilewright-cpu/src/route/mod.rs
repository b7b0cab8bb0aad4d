//! route on the host: tasks score tiles and keep each row's best.

mod pool;
mod score;

pub use score::lanes;

use crate::{Cpu, HostWords};
use pool::{Order, Pool};
use rayon::prelude::*;
use score::{Aligned, Batch, TILE_ITEMS};
use std::{
    ops::Range,
    sync::{Arc, Mutex},
    time::Instant,
};
use tilewright_core::{
    Buffer, Error, Progress, Report, Result,
    route::{CpuRoutePlan, EMPTY_INDEX, Items, Rank, ResidentRouted, RoutePlan, Routed, Router},
};

/// A dictionary prepared on the host.
pub struct Dictionary<'a> {
    cpu: Cpu,
    items: Items<'a>,
    /// Every tile, packed; `None` if that would exceed the memory budget.
    packed: Option<Aligned>,
}

/// The part of the answer that belongs to one batch, and the shares that have reported so far.
struct Pending<'a> {
    indices: &'a mut [u32],
    scores: &'a mut [f32],
    counts: &'a mut [u32],
    pools: Vec<Pool>,
    shares_left: usize,
}

fn allocate(len: usize) -> Result<Aligned> {
    let message = || format!("the host has no memory for {len} more values; set a memory budget");
    Aligned::zeroed(len).ok_or_else(|| Error::Input(message()))
}

impl<'a> Dictionary<'a> {
    pub fn new(cpu: &Cpu, items: &Items<'a>) -> Result<Self> {
        let shape = items.shape();
        let mut packed = None;
        if CpuRoutePlan::packs(shape, cpu.budget) {
            let tile_len = TILE_ITEMS * shape.dim;
            let tiles = packed.insert(allocate(items.values().len().next_multiple_of(tile_len))?).get_mut();
            let sources = items.values().par_chunks(tile_len);
            sources.zip(tiles.par_chunks_mut(tile_len)).for_each(|(source, tile)| {
                score::pack_tile(cpu.simd, source, shape.dim, tile);
            });
        }
        Ok(Self { cpu: cpu.clone(), items: items.clone(), packed })
    }

    /// The best of the candidates `share` for each of `rows`.
    fn scan(&self, plan: &CpuRoutePlan, rows: &[f32], share: Range<usize>) -> Result<Vec<Pool>> {
        let (shape, simd) = (self.items.shape(), self.cpu.simd);
        let (block, tile_len) = (shape.rank.block(), TILE_ITEMS * shape.dim);
        let batch = Batch::new(simd, rows, shape.dim);
        let mut scores = allocate(batch.padded_rows() * TILE_ITEMS)?;
        let mut spare_tile = allocate(if plan.packed { 0 } else { tile_len })?;
        let new_pool = |_| Pool::new(plan.shape.kept(), plan.pool_entries());
        let mut pools: Vec<_> = (0..rows.len() / shape.dim).map(new_pool).collect();

        // Shares start on a multiple of the tile, so tiles do not straddle them.
        for first in (share.start * block..share.end * block).step_by(TILE_ITEMS) {
            let items = first..(first + TILE_ITEMS).min(shape.items);
            let tile = match &self.packed {
                Some(packed) => &packed.get()[first * shape.dim..][..tile_len],
                None => {
                    let source = &self.items.values()[items.start * shape.dim..items.end * shape.dim];
                    score::pack_tile(simd, source, shape.dim, spare_tile.get_mut());
                    spare_tile.get()
                }
            };
            batch.score(tile, shape.rank == Rank::L2, scores.get_mut());
            simd.dispatch(
                #[inline(always)]
                || self.offer(&mut pools, scores.get_mut(), items),
            );
        }
        Ok(pools)
    }

    #[inline(always)]
    fn offer(&self, pools: &mut [Pool], scores: &mut [f32], items: Range<usize>) {
        let rank = self.items.shape().rank;
        let order = Order::new(rank);
        for (pool, scores) in pools.iter_mut().zip(scores.chunks_exact_mut(TILE_ITEMS)) {
            let scores = &mut scores[..items.len()];
            if let Some(bias) = self.items.bias() {
                scores.iter_mut().zip(&bias[items.clone()]).for_each(|(score, bias)| *score += bias);
            }
            match rank {
                Rank::Block(block) => pool.offer_blocks(order, items.start, scores, block),
                _ => pool.offer(order, items.start, scores),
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
        let tasks = Mutex::new(tasks);
        let next_task = || tasks.lock().expect("no task panics").next();
        (0..plan.threads).into_par_iter().with_max_len(1).try_for_each(|_| {
            while let Some((batch, share)) = next_task() {
                let range = plan.batches.range(batch);
                let mut pools = self.scan(plan, &rows[range.start * dim..range.end * dim], share)?;
                let pending = &mut *pending[batch].lock().expect("no task panics");
                pools
                    .iter_mut()
                    .zip(std::mem::take(&mut pending.pools))
                    .for_each(|(pool, other)| pool.merge(&other));
                pending.shares_left -= 1;
                if pending.shares_left > 0 {
                    pending.pools = pools;
                    continue;
                }
                let slots = pending.indices.chunks_mut(top).zip(pending.scores.chunks_mut(top));
                for ((pool, count), (indices, scores)) in
                    pools.iter_mut().zip(&mut *pending.counts).zip(slots)
                {
                    *count = pool.write(indices, scores);
                }
                progress(range.len());
            }
            Ok(())
        })
    }
}

impl Router for Dictionary<'_> {
    fn route_with_progress(&self, rows: &[f32], top: usize, progress: Progress<'_>) -> Result<Routed> {
        let start = Instant::now();
        let shape = self.items.shape().route(rows.len(), top)?;
        let plan = self.cpu.route_plan(&shape)?;
        let (mut indices, mut scores, mut counts) = Routed::allocate(&shape)?;
        let mut invalid_rows = 0;
        if shape.is_empty() {
            indices.fill(EMPTY_INDEX);
            scores.fill(f32::NAN);
        } else {
            let batch = plan.batches.piece();
            let parts = indices
                .chunks_mut(batch * top)
                .zip(scores.chunks_mut(batch * top))
                .zip(counts.chunks_mut(batch));
            let shares_left = plan.shares.count();
            let pending = parts.map(|((indices, scores), counts)| {
                Mutex::new(Pending { indices, scores, counts, pools: Vec::new(), shares_left })
            });
            self.run(&plan, rows, &pending.collect::<Vec<_>>(), progress)?;
            invalid_rows = counts.iter().filter(|&&count| count == 0).count();
        }
        let mut report = Report::new(self.cpu.adapter.clone(), plan.variant());
        report.peak_bytes = plan.peak_bytes();
        report.seconds = start.elapsed().as_secs_f64();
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
        fn keep<T: bytemuck::Pod>(values: Vec<T>) -> Buffer<T> {
            let len = values.len();
            Buffer::from_storage(Arc::new(HostWords(bytemuck::cast_vec(values))), len)
        }
        let HostWords(words) = rows.storage()?;
        let Routed { indices, scores, counts, invalid_rows, rescanned_rows, plan, report } =
            self.route(bytemuck::cast_slice(words), top)?;
        Ok(Routed {
            indices: keep(indices),
            scores: keep(scores),
            counts: keep(counts),
            invalid_rows,
            rescanned_rows,
            plan,
            report,
        })
    }
}
