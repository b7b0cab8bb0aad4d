//! Device memory: what is held, against the budget, and what waits to be reused.

use super::{Driver, Region};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tilewright_core::{Limit, Refusal, Result};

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
    /// Set for the rest of a call in which the device has run out.
    shortage: Option<Shortage>,
}

/// What is known of a device that has less to give than the budget.
#[derive(Clone, Copy)]
struct Shortage {
    /// It cannot hold this much.
    too_much: u64,
    /// What to try instead.
    budget: u64,
}

/// An allocation that counts against the budget until it is dropped.
pub struct Block<M> {
    memory: Option<M>,
    bytes: u64,
    reusable: bool,
    /// `None` if the memory is borrowed.
    ledger: Option<Arc<Ledger<M>>>,
}

impl<M> Ledger<M> {
    pub fn new(budget: u64) -> Arc<Self> {
        Arc::new(Self { budget, state: Mutex::new(State { held: 0, idle: Vec::new(), shortage: None }) })
    }

    fn state(&self) -> MutexGuard<'_, State<M>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The part of the budget that nothing holds.
    pub fn available(&self) -> u64 {
        let state = self.state();
        state.shortage.map_or(self.budget, |shortage| shortage.budget).saturating_sub(state.held)
    }

    /// The smaller budget that holds since the device ran out, if it has.
    pub fn shortened(&self) -> Option<u64> {
        self.state().shortage.map(|shortage| shortage.budget)
    }

    /// Adds at least `bytes` to that, unless the device has already failed to hold as much.
    pub fn lengthen(&self, bytes: u64) -> bool {
        let mut state = self.state();
        let room =
            |shortage: &&mut Shortage| bytes > 0 && shortage.budget.saturating_add(bytes) < shortage.too_much;
        state
            .shortage
            .as_mut()
            .filter(room)
            .map(|shortage| shortage.budget += bytes.max((shortage.too_much - shortage.budget) / 2))
            .is_some()
    }

    /// Goes back to the whole budget, since other programs come and go.
    pub fn restore(&self) {
        self.state().shortage = None;
    }

    /// One block of each size. Idle blocks of those sizes are reused and the others freed first,
    /// so the device never holds more than the budget. If the device runs out, the budget is shortened.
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
        let mut memories = Vec::new();
        for (&bytes, reused) in sizes.iter().zip(reused) {
            let memory = match reused {
                Some(memory) => driver.reuse(&memory).map(|()| Some(memory))?,
                None => driver.allocate(bytes.max(4))?,
            };
            let Some(memory) = memory else {
                let mut state = self.state();
                state.shortage =
                    Some(Shortage { too_much: state.held + total, budget: state.held + total / 4 * 3 });
                let available = sizes[..memories.len()].iter().sum();
                return Err(Refusal { what: "the job", limit: Limit::Free, needed: total, available }.into());
            };
            memories.push(memory);
        }
        self.state().held += total;
        let block =
            |(&bytes, memory)| Block { memory: Some(memory), bytes, reusable, ledger: Some(self.clone()) };
        Ok(sizes.iter().zip(memories).map(block).collect())
    }
}

impl<M> Block<M> {
    /// Memory that is someone else's, and counts against no budget.
    pub fn borrowed(memory: M, bytes: u64) -> Self {
        Self { memory: Some(memory), bytes, reusable: false, ledger: None }
    }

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
        let Some(ledger) = &self.ledger else { return };
        let mut state = ledger.state();
        state.held -= self.bytes;
        let idle_bytes: u64 = state.idle.iter().map(|(bytes, _)| bytes).sum();
        if self.reusable && idle_bytes + self.bytes <= IDLE_BYTES.max(ledger.budget / 8) {
            state.idle.extend(self.memory.take().map(|memory| (self.bytes, memory)));
        }
    }
}
