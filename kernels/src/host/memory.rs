//! Device memory: what is held, against the budget, and what waits to be reused.

use super::{Driver, Region};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tilewright_core::{Limit, Result};

/// Scratch and outputs are kept for the next call, since allocating is slow: up to this size, or an
/// eighth of the budget if that is more.
const IDLE_BYTES: u64 = 512 << 20;

/// The account of one open GPU's memory.
pub struct Ledger<M> {
    budget: u64,
    state: Mutex<State<M>>,
}

struct State<M> {
    held: u64,
    idle: Vec<(u64, M)>,
}

/// An allocation that counts against the budget until it is dropped.
pub struct Block<M> {
    memory: Option<M>,
    bytes: u64,
    reusable: bool,
    ledger: Arc<Ledger<M>>,
}

impl<M> Ledger<M> {
    pub fn new(budget: u64) -> Arc<Self> {
        Arc::new(Self { budget, state: Mutex::new(State { held: 0, idle: Vec::new() }) })
    }

    fn state(&self) -> MutexGuard<'_, State<M>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The part of the budget that nothing holds.
    pub fn available(&self) -> u64 {
        self.budget.saturating_sub(self.state().held)
    }

    /// One block of each size. Idle blocks of those sizes are reused and the others freed first,
    /// so the device never holds more than the budget.
    pub fn take(
        self: &Arc<Self>,
        driver: &mut impl Driver<Memory = M>,
        sizes: &[u64],
        reusable: bool,
    ) -> Result<Vec<Block<M>>> {
        let total = sizes.iter().fold(0, |sum: u64, &bytes| sum.saturating_add(bytes));
        Limit::Memory.check("this allocation", total, self.available())?;
        let mut idle = std::mem::take(&mut self.state().idle);
        let mut reuse =
            |bytes: &u64| Some(idle.swap_remove(idle.iter().position(|(size, _)| size == bytes)?).1);
        let reused: Vec<_> = sizes.iter().map(&mut reuse).collect();
        drop(idle);
        let block = |(&bytes, reused): (&u64, Option<M>)| {
            let memory = match reused {
                Some(memory) => memory,
                None => driver.allocate(bytes.max(4))?,
            };
            self.state().held += bytes;
            Ok(Block { memory: Some(memory), bytes, reusable, ledger: self.clone() })
        };
        sizes.iter().zip(reused).map(block).collect()
    }
}

impl<M> Block<M> {
    /// All of it.
    pub fn region(&self) -> Region<'_, M> {
        Region {
            memory: self.memory.as_ref().expect("only dropping takes the memory"),
            offset: 0,
            bytes: self.bytes,
        }
    }
}

impl<M> Drop for Block<M> {
    fn drop(&mut self) {
        let mut state = self.ledger.state();
        state.held -= self.bytes;
        let idle_bytes: u64 = state.idle.iter().map(|(bytes, _)| bytes).sum();
        if self.reusable && idle_bytes + self.bytes <= IDLE_BYTES.max(self.ledger.budget / 8) {
            state.idle.extend(self.memory.take().map(|memory| (self.bytes, memory)));
        }
    }
}
