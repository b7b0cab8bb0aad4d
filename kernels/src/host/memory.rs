//! Device memory: what is held, against the budget, and what waits to be reused.

use super::{Driver, Region};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tilewright_core::{Limit, Refusal, Result};

/// Scratch and outputs are kept for later calls, since allocating is slow: up to this size, or an
/// eighth of the budget if that is more.
const IDLE_BYTES: u64 = 512 << 20;
/// They are kept for this many calls, so that jobs which take turns each find their own.
const IDLE_CALLS: u64 = 16;

/// The account of one open GPU's memory.
pub struct Ledger<M> {
    budget: u64,
    state: Mutex<State<M>>,
}

struct State<M> {
    held: u64,
    /// Oldest first.
    idle: Vec<Idle<M>>,
    /// The number of the current call.
    call: u64,
    /// Set for the rest of a call in which the device has run out.
    shortage: Option<Shortage>,
}

impl<M> State<M> {
    fn available(&self, budget: u64) -> u64 {
        self.shortage.map_or(budget, |shortage| shortage.budget).saturating_sub(self.held)
    }
}

struct Idle<M> {
    memory: M,
    bytes: u64,
    /// The call that last took it.
    call: u64,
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
    /// The call that took it, if a later one may reuse it.
    reusable: Option<u64>,
    /// `None` if the memory is borrowed.
    ledger: Option<Arc<Ledger<M>>>,
}

impl<M> Ledger<M> {
    pub fn new(budget: u64) -> Arc<Self> {
        Arc::new(Self {
            budget,
            state: Mutex::new(State { held: 0, idle: Vec::new(), call: 0, shortage: None }),
        })
    }

    fn state(&self) -> MutexGuard<'_, State<M>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The part of the budget that nothing holds.
    pub fn available(&self) -> u64 {
        self.state().available(self.budget)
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

    /// Ends a call. The next has the whole budget again, since other programs come and go.
    pub fn restore(&self) {
        let mut state = self.state();
        (state.shortage, state.call) = (None, state.call + 1);
    }

    /// One block of each size. Idle blocks of those sizes are reused. Those of other recent calls stay beside
    /// `reusable` ones as far as the budget and the device have room, and the rest are freed first. If the device
    /// runs out even so, the budget is shortened.
    pub fn take(
        self: &Arc<Self>,
        driver: &mut impl Driver<Memory = M>,
        sizes: &[u64],
        reusable: bool,
    ) -> Result<Vec<Block<M>>> {
        let total = sizes.iter().fold(0, |sum: u64, &bytes| sum.saturating_add(bytes));
        Limit::Memory.check("this allocation", total, self.available())?;
        let (mut idle, call, room) = {
            let mut state = self.state();
            (std::mem::take(&mut state.idle), state.call, state.available(self.budget).saturating_sub(total))
        };
        let mut reuse =
            |&bytes: &u64| Some(idle.remove(idle.iter().rposition(|idle| idle.bytes == bytes)?).memory);
        let reused: Vec<_> = sizes.iter().map(&mut reuse).collect();
        idle.retain(|idle| reusable && (1..=IDLE_CALLS).contains(&(call - idle.call)));
        drop(trim(&mut idle, room));
        let mut memories = Vec::new();
        for (&bytes, reused) in sizes.iter().zip(reused) {
            let mut memory = match reused {
                Some(memory) => driver.reuse(&memory).map(|()| Some(memory))?,
                None => driver.allocate(bytes.max(4))?,
            };
            if memory.is_none() && !std::mem::take(&mut idle).is_empty() {
                memory = driver.allocate(bytes.max(4))?;
            }
            let Some(memory) = memory else {
                let mut state = self.state();
                state.shortage =
                    Some(Shortage { too_much: state.held + total, budget: state.held + total / 4 * 3 });
                let available = sizes[..memories.len()].iter().sum();
                return Err(Refusal { what: "the job", limit: Limit::Free, needed: total, available }.into());
            };
            memories.push(memory);
        }
        let mut state = self.state();
        state.held += total;
        state.idle.splice(..0, idle);
        let block = |(&bytes, memory)| Block {
            memory: Some(memory),
            bytes,
            reusable: reusable.then_some(call),
            ledger: Some(self.clone()),
        };
        Ok(sizes.iter().zip(memories).map(block).collect())
    }
}

/// Removes the oldest of the `idle` blocks until the rest take at most `room`.
fn trim<M>(idle: &mut Vec<Idle<M>>, room: u64) -> Vec<Idle<M>> {
    let mut left: u64 = idle.iter().map(|idle| idle.bytes).sum();
    let over = idle.iter().take_while(|idle| {
        let over = left > room;
        left -= idle.bytes;
        over
    });
    let count = over.count();
    idle.drain(..count).collect()
}

impl<M> Block<M> {
    /// Memory that is someone else's, and counts against no budget.
    pub fn borrowed(memory: M, bytes: u64) -> Self {
        Self { memory: Some(memory), bytes, reusable: None, ledger: None }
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
        let (bytes, room) = (self.bytes, IDLE_BYTES.max(ledger.budget / 8));
        let Some(call) = self.reusable.filter(|_| bytes <= room) else { return };
        state.idle.extend(self.memory.take().map(|memory| Idle { memory, bytes, call }));
        let freed = trim(&mut state.idle, room);
        // Freeing waits for the device, so the account is let go first.
        drop((state, freed));
    }
}
