//! The plan of a route on the host.

use super::{RouteShape, word_bytes};
use crate::{Allocation, Limit, Result, fit::Split};

/// How a route runs on the CPU: each task takes a batch of rows against a share of the items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuRoutePlan {
    /// The job.
    pub shape: RouteShape,
    /// The memory that it may use.
    pub budget: u64,
    /// Tasks that run at once.
    pub threads: usize,
    /// The rows, cut into batches.
    pub batches: Split,
    /// The candidates, cut into shares when there are too few batches for the threads.
    pub shares: Split,
}

impl CpuRoutePlan {
    /// Items scored at a time. It is a whole number of the kernels' strips.
    pub const TILE_ITEMS: usize = 96;
    /// Rows in a panel of the widest kernel. A batch is padded to whole panels.
    const PANEL_ROWS: usize = 64;
    /// The longest batch. Its scores against a tile stay in the L2 cache.
    const BATCH_ROWS: usize = 256;

    /// Plans for up to `threads` threads.
    pub fn new(shape: &RouteShape, threads: usize, budget: u64) -> Result<Self> {
        shape.validate()?;
        // Very long rows come a few at a time, so that each thread's packed batch stays small.
        let mut most_rows = ((16 << 20) / shape.dictionary.dim).clamp(16, Self::BATCH_ROWS);
        let mut threads = threads.max(1);
        loop {
            let plan = Self::with(shape, threads, most_rows, budget);
            let fits = Limit::Memory.check("one row on one thread", plan.peak_bytes(), budget);
            match fits {
                Ok(()) => return Ok(plan),
                Err(_) if most_rows > 1 => most_rows /= 2,
                Err(_) if threads > 1 => threads /= 2,
                Err(refusal) => return Err(refusal.into()),
            }
        }
    }

    fn with(shape: &RouteShape, threads: usize, most_rows: usize, budget: u64) -> Self {
        let batches = Split::even(shape.rows, most_rows, Self::PANEL_ROWS);
        let candidates = shape.dictionary.candidates();
        // Eight tasks a thread even out the finish. A share is long beside the list it fills.
        let wanted = if threads > 1 { (8 * threads).div_ceil(batches.count().max(1)) } else { 1 };
        let shares = wanted.min(candidates / shape.kept().saturating_mul(32).max(1024)).max(1);
        let shares = Split::new(candidates, candidates.div_ceil(shares));
        let threads = threads.min(batches.count().saturating_mul(shares.count()));
        Self { shape: *shape, budget, threads, batches, shares }
    }

    /// Entries that a row collects before the worse ones are dropped.
    pub fn pool_entries(&self) -> usize {
        2 * self.shape.kept() + 8
    }

    /// Every allocation but the answer. The items are read where they lie.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> {
        let (rows, dim, threads) = (self.batches.piece(), self.shape.dictionary.dim, self.threads);
        // Up to a quarter of the widest panel is one vector.
        let padded = rows.next_multiple_of(if rows <= 16 { 16 } else { Self::PANEL_ROWS });
        // A batch in several shares keeps its best between them, and so does each task.
        let waiting = if self.shares.count() > 1 { self.batches.count().min(threads + 1) } else { 0 };
        let all = [
            ("a packed batch", word_bytes([padded, dim]), threads),
            ("a tile of scores", word_bytes([padded, Self::TILE_ITEMS + 2]), threads),
            ("the best so far", word_bytes([rows, self.pool_entries() + 4, 2]), threads + waiting),
        ];
        let all = all.into_iter().map(|(name, bytes, copies)| Allocation { name, bytes, copies });
        all.filter(|allocation| allocation.total_bytes() > 0)
    }

    /// The most memory that the route holds at once.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations())
    }
}
