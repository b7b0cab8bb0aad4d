//! The route kernels as values, and what they ask of a device.

use super::{FilterTile, PoolShape, Precision, ScoreTile};
use crate::{Device, Kernel};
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
