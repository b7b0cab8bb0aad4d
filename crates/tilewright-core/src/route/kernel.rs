//! The route kernels as values: their tile shapes and what they ask of a device.

use super::Precision;
use crate::{Device, Kernel, fit};
use std::fmt;

/// A compiled variant of one of the route kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum RouteKernel {
    /// Computes a tile of exact scores: dot products, or squared distances if `l2`.
    Score { tile: ScoreTile, l2: bool },
    /// Reduces each block of scores to its norm.
    Norms { units: u32 },
    /// Keeps the best few of each run of entries, sorted, in shared memory.
    Select { pool: PoolShape, source: Source },
    /// Keeps the best many of each run of entries, unsorted, by radix selection.
    Radix { units: u32, source: Source },
    /// Merges sorted runs of a list, four at a time.
    Sort { units: u32 },
    /// Writes indices and scores from the lists.
    Emit { units: u32 },
    /// Writes each row's count.
    Count { units: u32 },
    /// Copies rows between arrays.
    Move { units: u32, motion: Motion },
    /// Rounds items and bounds their norms, `lanes` units to an item.
    RoundItems { precision: Precision, lanes: u32 },
    /// Rounds rows and computes their error margins, `lanes` units to a row.
    RoundRows { precision: Precision, lanes: u32 },
    /// Scores on tensor cores and keeps the best three of each group.
    Filter(FilterKernel),
    /// Rescores a row's candidates in f32, reading them through shared memory if `staged`.
    Rescore { pool: PoolShape, staged: bool, l2: bool },
}

/// Where a selection reads its entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A tile of scores.
    Scores,
    /// Earlier selections.
    Lists,
}

/// How rows are copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Motion {
    /// Every row, padded with zeros.
    Pad,
    /// The flagged rows, packed together.
    Gather,
    /// Packed rows, back to where they were flagged.
    Scatter,
}

/// The work of one cube of the score kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScoreTile {
    /// Units along the rows.
    pub units_down: usize,
    /// Units along the items.
    pub units_across: usize,
    /// Rows whose scores a unit holds in registers.
    pub unit_rows: usize,
    /// Items whose scores a unit holds in registers.
    pub unit_items: usize,
    /// Four-value vectors of each row and item that pass through shared memory at a time.
    pub depth: usize,
}

impl ScoreTile {
    /// Every tile, tallest first.
    pub const ALL: [Self; 6] = [
        Self::new(16, 16, 8, 8, 8),
        Self::new(16, 16, 8, 8, 4),
        Self::new(8, 16, 8, 4, 4),
        Self::new(4, 32, 4, 4, 4),
        Self::new(1, 64, 4, 1, 8),
        Self::new(1, 64, 1, 1, 8),
    ];

    const fn new(
        units_down: usize,
        units_across: usize,
        unit_rows: usize,
        unit_items: usize,
        depth: usize,
    ) -> Self {
        Self { units_down, units_across, unit_rows, unit_items, depth }
    }

    /// Rows in the tile.
    pub fn rows(self) -> usize {
        self.units_down * self.unit_rows
    }

    /// Items in the tile.
    pub fn items(self) -> usize {
        self.units_across * self.unit_items
    }

    /// Units in the cube.
    pub fn units(self) -> usize {
        self.units_down * self.units_across
    }

    /// Vectors between two depths of `lines` rows or items in shared memory, padded so that
    /// neighbouring units write to different banks.
    pub fn stride(self, lines: usize) -> usize {
        lines.next_multiple_of(8) + 8 / self.depth
    }
}

/// A cube that collects and ranks entries in shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PoolShape {
    /// Units in the cube, and the most entries that it keeps.
    pub units: usize,
    /// The plane width, if it ranks with plane shuffles.
    pub plane: Option<usize>,
}

impl PoolShape {
    /// Entries that the pool holds for each unit.
    pub const DEPTH: usize = 4;

    /// A pool of `units` units, using planes if the device has them and they divide the cube.
    pub fn new(units: usize, device: &Device) -> Self {
        let plane = device.plane_width().map(|width| width as usize);
        Self { units, plane: plane.filter(|&width| width >= 8 && units.is_multiple_of(width)) }
    }

    /// Entries that it holds.
    pub fn capacity(self) -> usize {
        Self::DEPTH * self.units
    }

    /// Entries that may be offered to it between two trims.
    pub fn round(self) -> usize {
        self.capacity() - self.units
    }

    /// Slots whose maxima bound the `kept`-th best entry from below: more make a tighter bound.
    pub fn slots(self, kept: usize) -> usize {
        (2 * kept).next_multiple_of(self.units)
    }

    /// Planes that have a staging area for rescoring.
    pub fn staging_planes(self) -> usize {
        (self.units / 32).min(8)
    }

    fn shared_bytes(self) -> usize {
        8 * self.capacity() + 256
    }
}

/// The work of one cube of the tensor-core filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FilterTile {
    /// Planes along the rows.
    pub planes_down: usize,
    /// Planes along the items.
    pub planes_across: usize,
    /// 16-row fragments in a plane.
    pub row_fragments: usize,
    /// 8-item fragments in a plane.
    pub item_fragments: usize,
    /// Buffers in the pipeline from global to shared memory.
    pub stages: usize,
}

impl FilterTile {
    /// Every tile, tallest first, with the most stages that it can use.
    pub const ALL: [Self; 4] = [
        Self::new(4, 2, 4, 8, 4),
        Self::new(2, 2, 4, 8, 3),
        Self::new(2, 2, 2, 8, 4),
        Self::new(1, 4, 1, 4, 4),
    ];

    const fn new(
        planes_down: usize,
        planes_across: usize,
        row_fragments: usize,
        item_fragments: usize,
        stages: usize,
    ) -> Self {
        Self { planes_down, planes_across, row_fragments, item_fragments, stages }
    }

    /// This tile with the stages that fit on `device`, if that is at least two.
    pub fn fitted(self, device: &Device) -> Option<Self> {
        let stages = fit::fit_shared(self.stages, 16 * self.stage_vectors(), 256, &device.limits).ok()?;
        (stages >= 2).then_some(Self { stages, ..self })
    }

    /// Rows in the tile.
    pub fn rows(self) -> usize {
        self.planes_down * self.row_fragments * 16
    }

    /// Groups that a cube walks side by side.
    pub fn groups(self) -> usize {
        self.planes_across * 4
    }

    /// Items that it takes from each group in a step.
    pub fn positions(self) -> usize {
        self.item_fragments * 2
    }

    /// Planes in the cube.
    pub fn planes(self) -> usize {
        self.planes_down * self.planes_across
    }

    /// 16-byte vectors between two positions in a stage. The padding avoids bank conflicts.
    pub fn position_stride(self) -> usize {
        self.groups() * 8 + 4
    }

    /// 16-byte vectors in a stage.
    pub fn stage_vectors(self) -> usize {
        self.rows() * 8 + self.positions() * self.position_stride()
    }

    /// Shared memory for the stages and their barriers.
    pub fn shared_bytes(self) -> usize {
        16 * self.stages * self.stage_vectors() + 256
    }
}

/// How the filter turns approximate scores into the values that it ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// The largest of each cell of this many scores.
    Max(usize),
    /// The largest magnitude in each cell of this many scores.
    MaxAbs(usize),
    /// The sum of squares of each block.
    Squares,
}

impl Fold {
    /// The cell sizes. Larger cells rank more cheaply, and every item of a cell is rescored.
    pub const CELLS: [usize; 4] = [1, 2, 4, 16];

    /// Candidates that one ranked value stands for.
    pub fn cell(self) -> usize {
        match self {
            Self::Max(cell) | Self::MaxAbs(cell) => cell,
            Self::Squares => 1,
        }
    }
}

/// A variant of the tensor-core filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FilterKernel {
    /// Its tile.
    pub tile: FilterTile,
    /// The numbers that it multiplies.
    pub precision: Precision,
    /// What it ranks.
    pub fold: Fold,
    /// Whether each item adds an offset: its bias, or −‖item‖²/2 for L2.
    pub offsets: bool,
    /// Whether the bulk copy engine fills the stages.
    pub bulk: bool,
    /// Stages by which one plane may run ahead of another.
    pub slack: usize,
}

impl RouteKernel {
    /// Units in a cube that rounds rows or items.
    pub const ROUND_UNITS: u32 = 128;
    /// Items that a plane stages at a time when it rescores, and vectors of each.
    pub const STAGED: usize = 16;
    /// Vectors in a plane's staging area: the items, padded against bank conflicts, then the row.
    pub const STAGING_VECTORS: usize = Self::STAGED * (Self::STAGED + 1) + 32;

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Score { .. } => "route_score",
            Self::Norms { .. } => "route_norms",
            Self::Select { .. } => "route_select",
            Self::Radix { .. } => "route_radix",
            Self::Sort { .. } => "route_sort",
            Self::Emit { .. } => "route_emit",
            Self::Count { .. } => "route_count",
            Self::Move { .. } => "route_move",
            Self::RoundItems { .. } => "route_round_items",
            Self::RoundRows { .. } => "route_round_rows",
            Self::Filter(_) => "route_filter",
            Self::Rescore { .. } => "route_rescore",
        }
    }

    pub(crate) fn units(&self) -> u32 {
        match *self {
            Self::Score { tile, .. } => tile.units() as u32,
            Self::Select { pool, .. } | Self::Rescore { pool, .. } => pool.units as u32,
            Self::Norms { units }
            | Self::Radix { units, .. }
            | Self::Sort { units }
            | Self::Emit { units }
            | Self::Count { units }
            | Self::Move { units, .. } => units,
            Self::RoundItems { .. } | Self::RoundRows { .. } => Self::ROUND_UNITS,
            Self::Filter(filter) => 32 * filter.tile.planes() as u32,
        }
    }

    pub(crate) fn shared_bytes(&self) -> usize {
        match *self {
            Self::Score { tile, .. } => {
                16 * tile.depth * (tile.stride(tile.rows()) + tile.stride(tile.items()))
            }
            Self::Select { pool, .. } => pool.shared_bytes() + 8 * pool.units,
            Self::Radix { .. } => 4 * 256 + 128,
            Self::Filter(filter) => filter.tile.shared_bytes(),
            Self::Rescore { pool, staged, .. } => {
                let staging = if staged { 16 * pool.staging_planes() * Self::STAGING_VECTORS } else { 0 };
                pool.shared_bytes() + staging + 4 * (2 * pool.capacity() + pool.round() + pool.units / 2)
            }
            _ => 0,
        }
    }

    pub(crate) fn arrays(&self) -> u32 {
        match *self {
            Self::Select { source: Source::Lists, .. }
            | Self::Radix { source: Source::Lists, .. }
            | Self::Sort { .. } => 1,
            Self::Norms { .. }
            | Self::Select { .. }
            | Self::Radix { .. }
            | Self::Move { motion: Motion::Pad, .. } => 2,
            Self::Score { .. } | Self::Emit { .. } | Self::Count { .. } | Self::Move { .. } => 3,
            Self::RoundItems { .. } => 4,
            Self::RoundRows { .. } | Self::Filter(_) => 5,
            Self::Rescore { .. } => 11,
        }
    }

    /// Every variant that a plan for `device` can name.
    pub fn catalogue(device: &Device) -> Vec<Kernel> {
        let mut all = super::scan::variants(device);
        all.extend(super::filter::variants(device));
        all.into_iter().map(Kernel::Route).filter(|kernel| device.admit(kernel).is_ok()).collect()
    }
}

impl fmt::Display for RouteKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag = |on: bool, text: &'static str| if on { text } else { "" };
        let lists = |source: Source| flag(source == Source::Lists, " lists");
        let bytes = |precision| flag(precision == Precision::Byte, " bytes");
        f.write_str(self.name())?;
        match *self {
            Self::Score { tile, l2 } => {
                write!(f, " {}×{}×{}{}", tile.rows(), tile.items(), 4 * tile.depth, flag(l2, " l2"))
            }
            Self::Select { pool, source } => {
                write!(f, " {}{}{}", pool.units, lists(source), flag(pool.plane.is_some(), " planes"))
            }
            Self::Radix { source, .. } => f.write_str(lists(source)),
            Self::Move { motion, .. } => write!(f, " {}", format!("{motion:?}").to_lowercase()),
            Self::RoundItems { precision, lanes } | Self::RoundRows { precision, lanes } => {
                write!(f, " by {lanes}{}", bytes(precision))
            }
            Self::Rescore { pool, staged, l2 } => {
                write!(f, " {}{}{}", pool.units, flag(staged, " staged"), flag(l2, " l2"))
            }
            Self::Filter(FilterKernel { tile, precision, fold, offsets, bulk, .. }) => {
                let (rows, items) = (tile.rows(), tile.groups() * tile.positions());
                let fold = format!("{fold:?}").to_lowercase();
                let (offsets, bulk) = (flag(offsets, " offsets"), flag(bulk, " bulk"));
                write!(f, " {rows}×{items}×{} {fold}{offsets}{bulk}{}", tile.stages, bytes(precision))
            }
            _ => Ok(()),
        }
    }
}
