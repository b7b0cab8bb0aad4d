//! The rounded copies of a shard that the filter reads, and when one in bytes pays.

use super::{DictionaryShape, RouteKernel, Slot, word_bytes};

/// The numbers in a rounded copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// f16.
    Half,
    /// Signed bytes. They halve the reading that bounds a few rows, and leave more to rescore.
    Byte,
}

impl Precision {
    /// The most rows for the byte filter: each row takes two of a fragment's 16 lines.
    pub const BYTE_ROWS: usize = 8;

    /// Values in a *chunk*, which is 128 bytes.
    pub fn chunk(self) -> usize {
        match self {
            Self::Half => 64,
            Self::Byte => 128,
        }
    }

    /// The slots of a shard's copy, and of the bounds on its error.
    pub fn slots(self) -> [Slot; 2] {
        match self {
            Self::Half => [Slot::HalfItems, Slot::HalfBounds],
            Self::Byte => [Slot::ByteItems, Slot::ByteBounds],
        }
    }

    /// About how many of `candidates` survive the filter for a row, if scores are normal.
    pub(super) fn survivors(self, shape: &DictionaryShape, candidates: usize, kept: usize) -> f64 {
        let by_half = 1.25 * kept as f64 + 2.0;
        if self == Self::Half {
            return by_half;
        }
        // The margin and the last winner's score, in standard deviations of a score.
        let widened = if shape.rank.block() > 1 { 1.2 } else { 1.0 };
        let margin = widened * 2.0 * f64::from(shape.crest) / 127.0 * (shape.dim as f64 / 12.0).sqrt();
        let last = (2.0 * (candidates as f64 / kept as f64).ln()).sqrt() - 0.5;
        if margin < last { by_half * (margin * (last - margin / 2.0)).exp() } else { f64::INFINITY }
    }

    /// Whether bytes are faster than f16 for a few rows. One cube rescores each row, and reads
    /// an item in the time that the filter takes for about 300.
    pub(super) fn bytes_pay(shape: &DictionaryShape, candidates: usize, kept: usize) -> bool {
        let large = shape.dim > Self::Half.chunk()
            && word_bytes([candidates, shape.rank.block(), shape.dim]) >= 128 << 20;
        let survivors = Self::Byte.survivors(shape, candidates, kept);
        large && shape.rank.block() <= 8 && survivors <= 512.0 && 600.0 * survivors <= candidates as f64
    }
}

/// A rounded copy of a shard: for each chunk, for each member of a block, one 128-byte *line*
/// for each candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoundedLayout {
    /// Its numbers.
    pub precision: Precision,
    /// Chunks in an item.
    pub chunks: usize,
    /// Candidates, padded so that a cube's run of groups is always whole.
    pub candidates: usize,
}

impl RoundedLayout {
    pub(super) const PADDING: usize = 16;

    pub(super) fn new(precision: Precision, dim: usize, candidates: usize) -> Self {
        Self {
            precision,
            chunks: dim.div_ceil(precision.chunk()),
            candidates: candidates.next_multiple_of(Self::PADDING),
        }
    }

    /// The size of `vectors` rounded rows or items.
    pub(super) fn bytes(self, vectors: usize) -> u64 {
        word_bytes([vectors, self.chunks, 32])
    }

    /// Units that share a row or item when it is rounded.
    pub(super) fn lanes(self) -> u32 {
        if self.chunks <= 2 { 8 } else { 32 }
    }

    /// Cubes that round `vectors` rows or items.
    pub(super) fn cubes(self, vectors: usize) -> u64 {
        vectors.div_ceil((RouteKernel::ROUND_UNITS / self.lanes()) as usize) as u64
    }
}
