//! The plan of an encode on the host.

use super::{EncodeShape, Fit, Layout};
use crate::{
    Allocation, Limit, Result,
    fit::Split,
    route::{CpuRoutePlan, RouteShape},
};

/// How an encode runs on the CPU. A task takes a batch of rows through every round.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuEncodePlan {
    /// The job.
    pub shape: EncodeShape,
    /// The memory that it may use.
    pub budget: u64,
    /// Tasks that run at once.
    pub threads: usize,
    /// The rows, cut into batches.
    pub batches: Split,
    /// The most pairs of a row and a candidate that a task holds.
    pub pairs: usize,
    /// The most memory that a route of one task holds.
    pub route_bytes: u64,
}

impl CpuEncodePlan {
    /// Pairs that the solver takes side by side.
    pub const LANES: usize = 32;

    /// Plans for up to `threads` threads.
    pub fn new(shape: &EncodeShape, threads: usize, budget: u64) -> Result<Self> {
        shape.validate()?;
        let (atoms, threads) = (shape.atoms, threads.max(1));
        let most = ((1 << 18) / atoms.width)
            .clamp(Self::LANES, 1024)
            .min(shape.rows.div_ceil(4 * threads).next_multiple_of(Self::LANES));
        let batches = Split::new(shape.rows, most);
        let pairs = batches.piece().max(atoms.candidates.min(atoms.atoms));
        let mut plan = Self { shape: *shape, budget, threads: 1, batches, pairs, route_bytes: 0 };
        // Routes get half of the budget.
        let task_bytes = plan.peak_bytes() * if atoms.spans().is_some() { 2 } else { 1 };
        Limit::Memory.check("one batch on one thread", task_bytes, budget)?;
        plan.threads = ((budget / task_bytes).min(threads as u64) as usize).min(batches.count().max(1));
        if let Some(dictionary) = atoms.spans() {
            // How many rows reach each round is not known yet.
            let counts = (0..=batches.piece().next_power_of_two().ilog2()).map(|bits| 1 << bits);
            let routes = atoms.rounds().filter(|round| round.routed).flat_map(|round| {
                counts.clone().map(move |rows| RouteShape { rows, top: round.candidates + 1, dictionary })
            });
            let peaks = routes
                .filter_map(|route| Some(CpuRoutePlan::new(&route, threads, u64::MAX).ok()?.peak_bytes()));
            plan.route_bytes = peaks.max().unwrap_or(0).min(budget / 2 / threads as u64);
        }
        Ok(plan)
    }

    /// Every allocation but the answer. The atoms are read where they lie.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> {
        let atoms = self.shape.atoms;
        // The solver holds a table and at most about three times as many values, in each precision.
        let registers = 4 * Layout::new(atoms.family).len + 512;
        let gathered = atoms.spans().map_or(0, |_| self.batches.piece() * atoms.width);
        let sizes = [
            ("the solver's lanes", 12 * Self::LANES * registers),
            ("the fits of a batch's pairs", self.pairs * size_of::<Fit>()),
            ("gathered rows", 4 * gathered),
            ("a route of them, at most", self.route_bytes as usize),
        ];
        let copies = self.threads;
        sizes.into_iter().filter(|(_, bytes)| *bytes > 0).map(move |(name, bytes)| Allocation {
            name,
            bytes: bytes as u64,
            copies,
        })
    }

    /// The most memory that the job holds at once.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations())
    }
}
