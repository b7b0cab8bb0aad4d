//! Every buffer of a GPU route, and its size.

use super::{GpuRoutePlan, Location, word_bytes};
use crate::Allocation;

/// The purpose of a device buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// A shard in f32.
    Items,
    /// A shard in f16.
    HalfItems,
    /// What the filter adds to each item's score.
    Offsets,
    /// The largest norm, f16 rounding error and offset in a shard.
    HalfBounds,
    /// A shard in bytes.
    ByteItems,
    /// The bounds of that copy.
    ByteBounds,
    /// A batch of rows, where the caller's buffer cannot be bound in place.
    Rows,
    /// The batch, padded to a multiple of four values.
    PaddedRows,
    /// The batch, rounded for the filter.
    RoundedRows,
    /// Each row's scale and error margin.
    Margins,
    /// A tile of scores, or the filter's best three of each group.
    Scores,
    /// A tile of block norms.
    Norms,
    /// Each row's list.
    Lists,
    /// The rows that the filter could not settle.
    Flagged,
    /// Those rows, packed.
    RescanRows,
    /// Their lists.
    RescanLists,
    /// How many rows were flagged, and how many were invalid.
    Tally,
    /// A batch's indices on their way out.
    BatchIndices,
    /// A batch's scores on their way out.
    BatchScores,
    /// A batch's counts on their way out.
    BatchCounts,
    /// All the indices, when they stay on the device.
    Indices,
    /// All the scores, when they stay on the device.
    OutputScores,
    /// All the counts, when they stay on the device.
    Counts,
}

impl Slot {
    /// The buffers of a shard.
    pub const DICTIONARY: [Self; 6] =
        [Self::Items, Self::HalfItems, Self::Offsets, Self::HalfBounds, Self::ByteItems, Self::ByteBounds];
    /// The buffers that are neither inputs, outputs nor the dictionary.
    pub const SCRATCH: [Self; 10] = [
        Self::PaddedRows,
        Self::RoundedRows,
        Self::Margins,
        Self::Scores,
        Self::Norms,
        Self::Lists,
        Self::Flagged,
        Self::RescanRows,
        Self::RescanLists,
        Self::Tally,
    ];
    /// The buffers through which a batch enters and leaves.
    pub const STAGED: [Self; 4] = [Self::Rows, Self::BatchIndices, Self::BatchScores, Self::BatchCounts];
    /// The buffers that the caller keeps. They are bound a batch at a time.
    pub const OUTPUTS: [Self; 3] = [Self::Indices, Self::OutputScores, Self::Counts];

    /// Every slot.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::DICTIONARY.into_iter().chain(Self::SCRATCH).chain(Self::STAGED).chain(Self::OUTPUTS)
    }

    pub(super) fn of(self, bytes: u64, copies: usize) -> Allocation {
        Allocation { name: self.name(), bytes, copies: if bytes == 0 { 0 } else { copies } }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Items => "a shard of items",
            Self::HalfItems => "a shard in f16",
            Self::Offsets => "a shard's offsets",
            Self::HalfBounds => "a shard's f16 bounds",
            Self::ByteItems => "a shard in bytes",
            Self::ByteBounds => "a shard's byte bounds",
            Self::Rows => "a batch of rows",
            Self::PaddedRows => "the padded batch",
            Self::RoundedRows => "the rounded batch",
            Self::Margins => "the batch's margins",
            Self::Scores => "a tile of scores",
            Self::Norms => "a tile of norms",
            Self::Lists => "the best so far",
            Self::Flagged => "the flagged rows",
            Self::RescanRows => "the rows to rescan",
            Self::RescanLists => "the best of those",
            Self::Tally => "the tally",
            Self::BatchIndices => "a batch's indices",
            Self::BatchScores => "a batch's scores",
            Self::BatchCounts => "a batch's counts",
            Self::Indices => "the indices",
            Self::OutputScores => "the scores",
            Self::Counts => "the counts",
        }
    }
}

impl GpuRoutePlan {
    /// The buffers for one purpose; there may be none.
    pub fn allocation(&self, slot: Slot) -> Allocation {
        if Slot::DICTIONARY.contains(&slot) {
            return self.dictionary.allocation(slot);
        }
        let (rows, top, dim) = (self.batches.piece(), self.shape.top, self.shape.dictionary.dim);
        let (scan, filter, pitch) = (&self.scan, self.filter(), self.dictionary.pitch());
        let if_filter = |bytes: u64| if filter.is_some() { bytes } else { 0 };
        let tile_bytes = scan.tiling.peak_score_bytes as u64;
        let bytes = match slot {
            Slot::Rows => word_bytes([rows, dim]),
            Slot::PaddedRows if pitch != dim => word_bytes([rows, pitch]),
            Slot::RoundedRows => filter.map_or(0, |filter| filter.rounded_row_bytes(rows)),
            Slot::Margins => filter.map_or(0, |filter| word_bytes([filter.padded_rows(rows), 2])),
            Slot::Scores => filter.map_or(0, |filter| filter.key_bytes(rows)).max(tile_bytes),
            Slot::Norms if scan.norms => tile_bytes / scan.block as u64,
            Slot::Lists => word_bytes([rows, self.list_slots(), scan.kept, 2]),
            Slot::Flagged => if_filter(word_bytes([rows])),
            Slot::RescanRows => if_filter(word_bytes([scan.tiling.n_rows, pitch])),
            Slot::RescanLists => if_filter(scan.list_bytes()),
            Slot::Tally => 8,
            Slot::BatchIndices | Slot::BatchScores => word_bytes([rows, top]),
            Slot::BatchCounts => word_bytes([rows]),
            Slot::Indices | Slot::OutputScores => word_bytes([self.shape.rows, top]),
            Slot::Counts => word_bytes([self.shape.rows]),
            _ => 0,
        };
        let host = self.location == Location::Host;
        let copies = if Slot::OUTPUTS.contains(&slot) {
            usize::from(!host)
        } else if self.shape.is_empty() {
            0
        } else if Slot::STAGED.contains(&slot) && host {
            // One batch is in transit while the other is worked on.
            self.batches.count().min(2)
        } else if Slot::STAGED.contains(&slot) {
            usize::from(!self.binds_in_place())
        } else {
            1
        };
        slot.of(bytes, copies)
    }

    /// Every allocation, the dictionary's included.
    pub fn allocations(&self) -> impl Iterator<Item = Allocation> + '_ {
        Slot::all().map(|slot| self.allocation(slot)).filter(|allocation| allocation.copies > 0)
    }

    /// The memory that the route holds at its peak, the dictionary included.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations())
    }

    /// The part of it that is neither inputs, outputs nor the dictionary.
    pub fn scratch_bytes(&self) -> u64 {
        Allocation::sum(Slot::SCRATCH.map(|slot| self.allocation(slot)))
    }
}
