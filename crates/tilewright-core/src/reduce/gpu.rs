//! The plan of a reduction on a GPU.
//!
//! A team of units takes one segment of one line, and leaves a [`Partial`] or adds to its counts. A
//! segment is short enough that f32 sums do not drift.

use super::{Bins, MAX_BINS, Partial, ReduceKernel, Reduction};
use crate::{
    Allocation, Device, Kernel, Launch, Limit, Location, Refusal, Result, WorkgroupTuner,
    fit::{Grid, Split},
};
use std::ops::Range;

/// Host pieces, and the results of any piece, that are larger than this overlap no better.
const HOST_PIECE_BYTES: u64 = 64 << 20;
/// The most blocks that one unit takes. It adds them up in two levels.
const MAX_TURNS: usize = ReduceKernel::STRETCH * ReduceKernel::STRETCH;

/// A buffer of a reduction, by its purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A piece of host cells.
    Cells,
    /// Its partial statistics, or its counts.
    Results,
    /// The edges of the bins.
    Edges,
}

/// How a cube's units share the lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Teams {
    /// The teams in a cube, each on its own line.
    pub count: usize,
    /// The units of each.
    pub members: usize,
    /// The blocks of each unit.
    pub turns: usize,
}

impl Teams {
    fn new(job: &Reduction, units: usize) -> Self {
        let [lines, len] = job.by_line(job.matrix());
        // Units side by side read cells side by side.
        let most = if job.is_down() { units / lines.clamp(1, 32.min(units)) } else { units };
        let members = len.div_ceil(2 * ReduceKernel::BLOCK).next_power_of_two().min(most);
        // Segments grow once a thousand cubes fill the device. A row's do not depend on its batch. Columns make do
        // with fewer cubes, since each leaves the host many results to join.
        let (count, blocks) = (units / members, len.div_ceil(members * ReduceKernel::BLOCK));
        let cubes = if job.axis == Some(1) { 64 } else { lines.div_ceil(count) };
        let enough = if job.is_down() { 256 } else { 1024 };
        let turns = (blocks * cubes / enough).clamp(4, MAX_TURNS).min(blocks.max(1));
        Self { count, members, turns }
    }

    /// The cells of a segment.
    pub fn segment(self) -> usize {
        self.members * self.turns * ReduceKernel::BLOCK
    }
}

/// Consecutive cells that one launch takes: whole rows, or part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The cells.
    pub cells: Range<usize>,
    /// The lines that they lie on.
    pub lines: Range<usize>,
    /// Their places along those lines.
    pub places: Range<usize>,
}

/// How a reduction runs on a GPU.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuReducePlan {
    /// The job.
    pub job: Reduction,
    /// The number of bins, if it is a histogram.
    pub bins: Option<usize>,
    /// Where its cells are.
    pub location: Location,
    /// The device.
    pub device: Device,
    /// The memory that it may use.
    pub budget: u64,
    /// The kernel.
    pub kernel: ReduceKernel,
    /// The teams.
    pub teams: Teams,
    /// The rows, and the columns, cut into pieces.
    pub splits: [Split; 2],
}

impl GpuReducePlan {
    /// The most results that a piece leaves for one line.
    pub const LINE_BYTES: u64 = 4 * MAX_BINS as u64;

    /// Plans for host cells.
    pub fn for_job(job: &Reduction, bins: Option<usize>, device: &Device, budget: u64) -> Result<Self> {
        Self::new(job, bins, Location::Host, device, budget)
    }

    /// Plans the statistics, or with `bins` the histograms.
    pub fn new(
        job: &Reduction,
        bins: Option<usize>,
        location: Location,
        device: &Device,
        budget: u64,
    ) -> Result<Self> {
        job.validate()?;
        bins.into_iter().try_for_each(Bins::check_count)?;
        let (units, shared) = (
            WorkgroupTuner::derive_from_gpu_limits(&device.limits).reduction,
            device.limits.max_shared_bytes,
        );
        let units = units.min((shared / size_of::<Partial>()).max(1) as u32);
        Limit::Units.check("a kernel", 1, units.into())?;
        let teams = Teams::new(job, units as usize);
        let room = |bins: usize| {
            let fits =
                |&counters: &usize| teams.count.min(job.lines()) * bins <= counters && 4 * counters <= shared;
            [1024, 8192].into_iter().find(fits).unwrap_or(0)
        };
        let (kernel, splits) =
            (ReduceKernel { units, counters: bins.map(room) }, job.matrix().map(|len| Split::new(len, len)));
        device.admit(&Kernel::Reduce(kernel))?;
        let mut plan =
            Self { job: *job, bins, location, device: device.clone(), budget, kernel, teams, splits };
        while let Err(refusal) = plan.check() {
            let axis = plan.splits.iter().position(|split| split.piece() > 1).ok_or(refusal)?;
            let (split, step) = (plan.splits[axis], job.by_line([1, teams.segment()])[axis]);
            plan.splits[axis] = Split::even(split.total(), split.piece().div_ceil(2), step);
        }
        Ok(plan)
    }

    fn check(&self) -> Result<(), Refusal> {
        if self.count() == 0 {
            return Ok(());
        }
        let (device, largest) = (&self.device, self.piece(0));
        let (bytes, binding) = (4 * largest.cells.len() as u64, device.max_array_bytes().min(4 << 30));
        // A piece of a buffer is bound from the aligned place before it.
        let before = if self.location == Location::Device && self.count() > 1 { device.alignment } else { 0 };
        Limit::Binding.check("a piece", bytes + before, binding)?;
        Limit::Turns.check("a launch", 8 * bytes, device.max_launch_flops())?;
        Limit::Grid.check("a piece", self.cubes(&largest) as u64, Grid::capacity(&device.limits))?;
        Limit::Binding.check(
            "the results of a line",
            4 * self.result_words(&largest) as u64,
            Self::LINE_BYTES,
        )?;
        for (_, allocation) in self.allocations() {
            Limit::Binding.check(allocation.name, allocation.bytes, binding.min(HOST_PIECE_BYTES))?;
        }
        Limit::Memory.check("the smallest piece", self.peak_bytes(), self.budget)
    }

    /// The number of pieces.
    pub fn count(&self) -> usize {
        self.splits[0].count() * self.splits[1].count()
    }

    /// Piece number `index`.
    pub fn piece(&self, index: usize) -> Piece {
        let [down, across] = self.splits;
        let (rows, columns) = (down.range(index / across.count()), across.range(index % across.count()));
        let cells =
            rows.start * across.total() + columns.start..(rows.end - 1) * across.total() + columns.end;
        let [lines, places] = self.job.by_line([rows, columns]);
        Piece { cells, lines, places }
    }

    /// The places of a piece, cut into segments.
    pub fn segments(&self, piece: &Piece) -> Split {
        Split::new(piece.places.len(), self.teams.segment())
    }

    fn cubes(&self, piece: &Piece) -> usize {
        piece.lines.len().div_ceil(self.teams.count) * self.segments(piece).count()
    }

    /// The words of results that a piece leaves for each of its lines.
    pub fn result_words(&self, piece: &Piece) -> usize {
        self.bins.unwrap_or(self.segments(piece).count() * Partial::WORDS)
    }

    /// The launch of piece number `index`.
    pub fn launch(&self, index: usize) -> Result<Launch<Piece>, Refusal> {
        let (kernel, step) = (Kernel::Reduce(self.kernel), self.piece(index));
        Ok(Launch { kernel, grid: self.device.grid_for(&kernel, self.cubes(&step) as u64)?, step })
    }

    /// Every allocation.
    pub fn allocations(&self) -> impl Iterator<Item = (Slot, Allocation)> + use<> {
        let slots = (self.count() > 0).then(|| self.piece(0)).map(|largest| {
            let staged = if self.location == Location::Host { self.count().min(2) } else { 0 };
            let results = largest.lines.len().saturating_mul(self.result_words(&largest));
            [
                (Slot::Cells, "a piece of the cells", largest.cells.len(), staged),
                (Slot::Results, "its results", results, 1),
                (
                    Slot::Edges,
                    "the edges of the bins",
                    self.bins.unwrap_or(0) + 1,
                    usize::from(self.bins.is_some()),
                ),
            ]
        });
        let used = slots.into_iter().flatten().filter(|slot| slot.3 > 0);
        used.map(|(slot, name, words, copies)| {
            (slot, Allocation { name, bytes: (words as u64).saturating_mul(4), copies })
        })
    }

    /// The most memory that the job holds at once.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations().map(|(_, allocation)| allocation))
    }
}
