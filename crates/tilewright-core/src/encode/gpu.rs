//! The plan of an encode on a GPU.
//!
//! Rows come in batches. A round takes the rows of a batch that are still open, a piece at a time:
//! route chooses their candidates, the solver fits each pair, and pick keeps the best.

use super::{BookPlan, EncodeKernel, EncodeShape, Fit, GatherKernel, Precision, Round, solver::budget};
use crate::{
    Allocation, Device, Kernel, Launch, Limit, Refusal, Result,
    fit::{Split, choose_cube},
    route::{DictionaryPlan, GpuRoutePlan, Location},
};

/// Host batches larger than this overlap no better.
const HOST_BATCH_BYTES: u64 = 64 << 20;
const MAX_BATCH_ROWS: u64 = 1 << 24;
const MAX_PAIRS: u64 = 1 << 21;
/// The most bytes of rows that are gathered at once, for route and for the host.
const GATHERED_BYTES: [u64; 2] = [64 << 20, 4 << 20];

/// A buffer of an encode, by its purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A batch of host rows.
    Rows,
    /// Their amplitudes.
    Amplitudes,
    /// The fits of a batch of host rows, or of all the rows of a buffer.
    Fits,
    /// What the solver reads and writes for one piece; see [`Work`].
    Work,
    /// Counters, the rows to retry, and in turn the rows of two rounds.
    Lists,
    /// The rows of one piece, side by side.
    Gathered,
}

/// Where each part of [`Slot::Work`] starts, in words. It opens with the numbers of a piece's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Work {
    /// The amplitudes of the whole batch.
    pub amplitudes: usize,
    /// The indices that route returned.
    pub atoms: usize,
    /// Its scores.
    pub scores: usize,
    /// The fits of the pairs, a column for each word.
    pub fits: usize,
    /// The end.
    pub words: usize,
}

/// What one launch does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Gathers this many rows.
    Gather(usize),
    /// Fits this many pairs.
    Solve(usize, Precision),
    /// Picks for this many rows.
    Pick(usize),
}

/// How an encode runs on a GPU.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuEncodePlan {
    /// The job.
    pub shape: EncodeShape,
    /// Where its rows and fits are.
    pub location: Location,
    /// The device.
    pub device: Device,
    /// The memory that it may use, the atoms included.
    pub budget: u64,
    /// The atoms' layout.
    pub book: BookPlan,
    /// The rows, cut into batches.
    pub batches: Split,
    /// The most pairs of a row and a candidate in one piece.
    pub pairs: usize,
    /// The most rows that are gathered at once.
    pub gathered: usize,
    /// The route of the first round's largest piece. Each later one is planned when its rows are known.
    pub route: Option<GpuRoutePlan>,
}

impl GpuEncodePlan {
    /// Words at the start of [`Slot::Lists`].
    pub const COUNTERS: usize = 8;

    /// Plans the atoms and one encode of host rows.
    pub fn for_shape(shape: &EncodeShape, device: &Device, budget: u64) -> Result<Self> {
        Self::new(shape.rows, &BookPlan::new(&shape.atoms, device)?, Location::Host, device, budget)
    }

    /// Plans an encode against atoms that are already laid out.
    pub fn new(
        rows: usize,
        book: &BookPlan,
        location: Location,
        device: &Device,
        budget: u64,
    ) -> Result<Self> {
        let shape = EncodeShape { rows, atoms: book.shape };
        shape.validate()?;
        let (binding, row_bytes) = (device.max_array_bytes(), 4 * shape.atoms.width as u64);
        let most = match location {
            Location::Host => HOST_BATCH_BYTES / row_bytes.max(size_of::<Fit>() as u64),
            Location::Device => MAX_BATCH_ROWS,
        };
        let (device, batches) = (device.clone(), Split::new(rows, 1));
        let mut plan = Self {
            shape,
            location,
            device,
            budget,
            book: *book,
            batches,
            pairs: 0,
            gathered: 0,
            route: None,
        };
        // Route gets what is left of the budget, and needs most of it.
        let (held, spans) = (book.bytes(), shape.atoms.spans());
        let answer = if location == Location::Device { plan.allocation(Slot::Fits).bytes } else { 0 };
        let fixed = held.saturating_add(answer);
        let room = spans.map_or(budget, |_| fixed.saturating_add(budget.saturating_sub(fixed) / 8));

        let mut most = most.min(binding / row_bytes.max(size_of::<Fit>() as u64)) as usize;
        while plan.cut(most).and_then(|()| Limit::Memory.check("", plan.own_bytes(), room)).is_err()
            && most > 1
        {
            most = most.min(rows.max(2)) / 2;
        }
        plan.cut(most)?;
        Limit::Memory.check("the smallest piece of the encode", plan.own_bytes(), budget)?;
        if let (Some(spans), Some(round)) = (spans, shape.atoms.rounds().next()) {
            let (rows, rest) =
                (plan.piece(round, Precision::Single).min(plan.batches.piece()), budget - plan.own_bytes());
            let route = DictionaryPlan::new(&spans, &plan.device, rest).and_then(|spans| {
                GpuRoutePlan::new(rows, round.candidates + 1, &spans, Location::Device, &plan.device, rest)
            });
            plan.route = Some(route.map_err(|error| {
                match error {
                    crate::Error::Refused(refusal) if refusal.limit == Limit::Memory => Refusal {
                        needed: refusal.needed.saturating_add(plan.own_bytes()),
                        available: budget,
                        ..refusal
                    }
                    .into(),
                    other => other,
                }
            })?);
        }
        Ok(plan)
    }

    /// Sizes everything for batches of at most `most` rows, and checks all but the memory.
    fn cut(&mut self, most: usize) -> Result<(), Refusal> {
        let (atoms, device) = (self.shape.atoms, &self.device);
        // Batches of a buffer are bound in place, so each must start at a multiple of the alignment.
        let step = if self.location == Location::Device { (device.alignment as usize / 4).max(1) } else { 1 };
        self.batches = Split::even(self.shape.rows, most.max(step), step);
        let (batch, row_bytes) = (self.batches.piece(), 4 * atoms.width as u64);
        let widest = atoms.candidates.min(atoms.atoms);
        let wanted = (batch * atoms.rounds().next().map_or(1, |round| round.candidates)).min(most.max(step));
        self.pairs = wanted
            .min((device.max_launch_flops() / self.pair_operations()).min(MAX_PAIRS) as usize)
            .max(widest);
        let gathered = match (atoms.spans(), self.book.double) {
            (Some(_), _) => GATHERED_BYTES[0],
            (None, None) => GATHERED_BYTES[1],
            (None, Some(_)) => 0,
        };
        self.gathered = (gathered.div_ceil(row_bytes) as usize).min(batch).min(self.pairs);

        let bound = [("a batch of rows", row_bytes), ("the fits of a batch", size_of::<Fit>() as u64)];
        bound.into_iter().try_for_each(|(what, bytes)| {
            Limit::Binding.check(what, batch as u64 * bytes, self.device.max_array_bytes())
        })?;
        for (slot, Allocation { name, bytes, .. }) in self.allocations() {
            match slot {
                Slot::Fits => Limit::Buffer.check(name, bytes, self.device.max_buffer_bytes)?,
                _ => Limit::Binding.check(name, bytes, self.device.max_array_bytes())?,
            }
        }
        self.largest_steps().try_for_each(|step| self.launch(step).map(drop))
    }

    /// The operations allowed for one pair: its projection, and a quarter of the longest search.
    pub fn pair_operations(&self) -> u64 {
        let family = self.shape.atoms.family;
        let cell = 600 + 6 * (family.basis_len() << family.dim());
        (2 * family.basis_len() * self.book.pitch + budget(family) * cell / 4) as u64
    }

    /// The most rows in a piece of this round.
    pub fn piece(&self, round: Round, precision: Precision) -> usize {
        // Most cards are far slower in f64.
        let rows = (self.pairs / precision.either(1, 8) / round.candidates).max(1);
        let on_host = precision == Precision::Double && self.book.double.is_none();
        if round.routed || on_host { rows.min(self.gathered) } else { rows }
    }

    /// The parts of [`Slot::Work`].
    pub fn work(&self) -> Work {
        // Route returns a slot more than the candidates for each row.
        let routed = if self.shape.atoms.spans().is_some() { 2 * self.pairs } else { 0 };
        let (amplitudes, atoms) = (self.pairs, self.pairs + self.batches.piece());
        let fits = (atoms + 2 * routed).next_multiple_of(32);
        Work { amplitudes, atoms, scores: atoms + routed, fits, words: fits + Fit::WORDS * self.pairs }
    }

    /// The kernel and grid that carry out `step`.
    ///
    /// # Panics
    /// If `step` is in f64 and the device has none.
    pub fn launch(&self, step: Step) -> Result<Launch<Step>, Refusal> {
        let units = choose_cube(128, &self.device)?;
        let (kernel, count) = match step {
            Step::Gather(rows) => {
                (EncodeKernel::Gather(GatherKernel { units }), rows * GatherKernel { units }.team())
            }
            Step::Solve(pairs, Precision::Single) => (EncodeKernel::Solve(self.book.single), pairs),
            Step::Solve(pairs, Precision::Double) => {
                (EncodeKernel::Solve(self.book.double.expect("the device has f64")), pairs)
            }
            Step::Pick(rows) => (EncodeKernel::Pick { units }, rows),
        };
        let kernel = Kernel::Encode(kernel);
        Ok(Launch {
            grid: self.device.grid_for(&kernel, (count as u64).div_ceil(kernel.units().into()))?,
            kernel,
            step,
        })
    }

    /// The largest launch of every kernel.
    pub(super) fn largest_steps(&self) -> impl Iterator<Item = Step> + use<> {
        let steps = [
            (self.gathered > 0).then_some(Step::Gather(self.gathered)),
            Some(Step::Solve(self.pairs, Precision::Single)),
            self.book.double.map(|_| Step::Solve(self.pairs, Precision::Double)),
            Some(Step::Pick(self.pairs.min(self.batches.piece()))),
        ];
        (self.shape.rows > 0).then_some(steps).into_iter().flatten().flatten()
    }

    fn allocation(&self, slot: Slot) -> Allocation {
        let (batch, width, host) =
            (self.batches.piece(), self.shape.atoms.width, self.location == Location::Host);
        let (staged, once) =
            (if host { self.batches.count().min(2) } else { 0 }, self.batches.count().min(1));
        let lists = self.shape.atoms.rounds().count().min(3);
        let (name, words, copies) = match slot {
            Slot::Rows => ("a batch of rows", batch * width, staged),
            Slot::Amplitudes => ("their amplitudes", batch, staged),
            Slot::Fits if host => ("their fits", batch * Fit::WORDS, staged),
            Slot::Fits => ("the fits", self.shape.rows * Fit::WORDS, once),
            Slot::Work => ("the pairs of a piece", self.work().words, once),
            Slot::Lists => ("the rows still open", Self::COUNTERS + lists * batch, once),
            Slot::Gathered => ("gathered rows", self.gathered * width, self.gathered.min(1)),
        };
        Allocation { name, bytes: 4 * words as u64, copies }
    }

    /// The buffers of the call, but for the atoms and for route's.
    pub fn allocations(&self) -> impl Iterator<Item = (Slot, Allocation)> + '_ {
        let slots = [Slot::Rows, Slot::Amplitudes, Slot::Fits, Slot::Work, Slot::Lists, Slot::Gathered];
        slots
            .into_iter()
            .map(|slot| (slot, self.allocation(slot)))
            .filter(|(_, allocation)| allocation.copies > 0)
    }

    /// The memory of the atoms and those buffers.
    pub fn own_bytes(&self) -> u64 {
        self.book
            .bytes()
            .saturating_add(Allocation::sum(self.allocations().map(|(_, allocation)| allocation)))
    }

    /// The memory held in the first round. A wider route may take more of the budget.
    pub fn peak_bytes(&self) -> u64 {
        self.own_bytes() + self.route.as_ref().map_or(0, GpuRoutePlan::peak_bytes)
    }
}
