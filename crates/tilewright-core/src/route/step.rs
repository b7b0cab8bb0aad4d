//! The steps of a GPU route. Each is one launch.
//!
//! Every row of a batch owns a *list*: a few slots of `kept` entries each. Slot 0 holds the best
//! entries so far; the others take the selections from one tile until they are merged into it.

use super::RoundedLayout;
use crate::Launch;
use std::ops::Range;

/// A launch of a route kernel.
pub type RouteLaunch = Launch<Step>;

/// The work of one launch, over `rows` rows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Step {
    /// Pads each row to a multiple of four values.
    Pad { rows: usize },
    /// Scores the rows against `items`, counted from the start of the shard.
    Score { rows: usize, items: Range<usize> },
    /// Reduces the tile to the norms of its `blocks` blocks.
    Norms { rows: usize, blocks: usize },
    /// Selects from each segment of the tile, into the slots from `slot` on. `candidates` are
    /// counted from the start of the dictionary.
    Select { rows: usize, candidates: Range<usize>, slot: usize },
    /// Selects from `slots` into slot 0.
    Merge { rows: usize, slots: Range<usize> },
    /// Merges the sorted runs of length `run` in slot `from`, into slot `to`.
    Sort { rows: usize, run: usize, from: usize, to: usize },
    /// Makes a rounded copy of a shard.
    RoundItems(RoundedLayout),
    /// Rounds the rows, and finds their margins against a shard.
    RoundRows { rows: usize },
    /// Keeps the best three approximate scores of each row in each group of a shard.
    Filter { rows: usize },
    /// Rescores the survivors into slot 0, or flags the row for the plain scan. After the `last`
    /// shard it writes the answer too.
    Rescore { rows: usize, last: bool },
    /// Packs the flagged rows numbered `flagged`.
    GatherRows { flagged: Range<usize> },
    /// Packs their lists.
    GatherLists { flagged: Range<usize> },
    /// Puts their lists back.
    ScatterLists { flagged: Range<usize> },
    /// Writes indices and scores from slot 0.
    Emit { rows: usize },
    /// Writes counts from slot 0.
    Count { rows: usize },
}
