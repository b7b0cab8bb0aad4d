//! The plan of a route on the host.

use super::{DictionaryShape, RouteShape, word_bytes};
use crate::{Allocation, Limit, Result, fit::Split};

/// How a route runs on the CPU: each task takes a batch of rows against a share of the items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuRoutePlan {
    /// The job.
    pub shape: RouteShape,
    /// The memory that it may use, the packed dictionary included.
    pub budget: u64,
    /// Whether the dictionary is packed once. If not, each task packs the tiles that it reads.
    pub packed: bool,
    /// Tasks that run at once.
    pub threads: usize,
    /// The rows, cut into batches.
    pub batches: Split,
    /// The candidates, cut into shares when there are too few batches for the threads.
    pub shares: Split,
}

impl CpuRoutePlan {
    /// Items in a tile, which is a whole number of panels at any SIMD width.
    pub const TILE_ITEMS: usize = 128;
    /// Rows in a strip of the widest kernel. A batch is padded to whole strips.
    pub const STRIP_ROWS: usize = 12;
    /// The longest batch. Its scores against a tile stay in the L2 cache.
    const BATCH_ROWS: usize = 192;

    /// Whether a packed copy of the dictionary fits in three quarters of `budget`.
    pub fn packs(shape: &DictionaryShape, budget: u64) -> bool {
        packed_bytes(shape) <= budget - budget / 4
    }

    /// Plans for up to `threads` threads.
    pub fn new(shape: &RouteShape, threads: usize, budget: u64) -> Result<Self> {
        shape.validate()?;
        let (mut threads, mut most_rows) = (threads.max(1), Self::BATCH_ROWS);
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
        let batches = Split::even(shape.rows, most_rows, Self::STRIP_ROWS);
        let candidates = shape.dictionary.candidates();
        // Eight tasks a thread even out the finish. A share is long beside the list it fills.
        let wanted = if threads > 1 { (8 * threads).div_ceil(batches.count().max(1)) } else { 1 };
        let shares = wanted.min(candidates / shape.kept().saturating_mul(32).max(1024)).max(1);
        let shares = Split::even(
            candidates,
            candidates.div_ceil(shares).next_multiple_of(Self::TILE_ITEMS),
            Self::TILE_ITEMS,
        );
        let threads = threads.min(batches.count().saturating_mul(shares.count()));
        Self {
            shape: *shape,
            budget,
            packed: Self::packs(&shape.dictionary, budget),
            threads,
            batches,
            shares,
        }
    }

    /// Entries that a row collects before the worse ones are dropped.
    pub fn pool_entries(&self) -> usize {
        2 * self.shape.kept() + 8
    }

    /// Every allocation but the answer, which is the caller's.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> {
        let dictionary = &self.shape.dictionary;
        let (rows, dim, threads) = (self.batches.piece(), dictionary.dim, self.threads);
        let padded = rows.next_multiple_of(Self::STRIP_ROWS);
        let sharing = if self.shares.count() > 1 { self.batches.count() } else { 0 };
        let all = [
            ("the packed dictionary", packed_bytes(dictionary), usize::from(self.packed)),
            ("a packed tile", word_bytes([Self::TILE_ITEMS, dim]), if self.packed { 0 } else { threads }),
            ("a packed batch", word_bytes([padded, dim]), threads),
            ("a tile of scores", word_bytes([padded, Self::TILE_ITEMS]), threads),
            (
                "the best so far",
                word_bytes([rows, self.pool_entries(), 2]),
                threads.max(sharing * self.shares.count()),
            ),
        ];
        let all = all.into_iter().map(|(name, bytes, copies)| Allocation { name, bytes, copies });
        all.filter(|allocation| allocation.total_bytes() > 0)
    }

    /// The most memory that the route holds at once.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations())
    }
}

fn packed_bytes(shape: &DictionaryShape) -> u64 {
    word_bytes([shape.items.next_multiple_of(CpuRoutePlan::TILE_ITEMS), shape.dim])
}
