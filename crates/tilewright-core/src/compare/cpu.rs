//! The plan of a comparison on the host.

use super::{CompareShape, Pairs};
use crate::{Allocation, Limit, Result};

/// Level tables take no more than this together.
const MAX_TABLE_BYTES: u64 = 512 << 20;

/// How a comparison runs on the CPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuComparePlan {
    /// The job.
    pub shape: CompareShape,
    /// The memory that it may use.
    pub budget: u64,
    /// Tasks that run at once.
    pub threads: usize,
    /// The fields whose distinct values are compared once, each with the bytes of its table.
    pub tables: Vec<(usize, u64)>,
}

impl CpuComparePlan {
    /// The most records on either side of a task's tile. The right ones stay in the L2 cache.
    pub const TILE_RECORDS: usize = 1024;
    /// Left records that a task takes at a time.
    pub const STRIP_LEFTS: usize = 128;

    /// Plans for up to `threads` threads.
    pub fn new(shape: &CompareShape, threads: usize, budget: u64) -> Result<Self> {
        shape.validate()?;
        let mut plan = Self { shape: shape.clone(), budget, threads: 1, tables: Vec::new() };
        let task_bytes = plan.peak_bytes();
        Limit::Memory.check("one tile on one thread", task_bytes, budget)?;
        plan.threads = budget.checked_div(task_bytes).unwrap_or(u64::MAX).min(threads.max(1) as u64) as usize;
        let room = (budget - plan.peak_bytes()).min(MAX_TABLE_BYTES);
        plan.tables = shape.tables(room, |distinct| (distinct as u64).pow(2));
        Ok(plan)
    }

    /// Every allocation but the answer. The records are read where they lie.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> {
        let (rights, fields) = (self.shape.records.min(Self::TILE_RECORDS), self.shape.fields.len());
        let keys = self.shape.records.min(Self::STRIP_LEFTS) * rights * self.shape.key_words();
        let tile = matches!(self.shape.pairs, Pairs::All { count: 1.., .. }).then_some(Allocation {
            name: "a tile's cells and keys",
            bytes: 4 * (8 * rights * fields + keys) as u64,
            copies: self.threads,
        });
        let tables =
            self.tables.iter().map(|&(_, bytes)| Allocation { name: "a table of levels", bytes, copies: 1 });
        tile.into_iter().chain(tables)
    }

    /// The most memory that the job holds at once.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations())
    }
}
