//! A row's best candidates so far.

use tilewright_core::route::{EMPTY_INDEX, Rank};

const SIGN: u32 = 1 << 31;
/// The key of a score that is not finite. It ranks first, which marks the row invalid.
const INVALID: u32 = u32::MAX;

/// Maps scores to keys, where a larger key is better and both zeros are equal.
#[derive(Clone, Copy)]
pub struct Order {
    keep: u32,
    flip: u32,
}

impl Order {
    pub fn new(rank: Rank) -> Self {
        Self { keep: if rank == Rank::Abs { 0 } else { SIGN }, flip: if rank == Rank::L2 { SIGN } else { 0 } }
    }

    #[inline(always)]
    fn key(self, score: f32) -> u32 {
        let magnitude = score.abs().to_bits();
        let worse = (score.to_bits() & self.keep) ^ self.flip != 0;
        let key = if worse { SIGN - magnitude } else { SIGN + magnitude };
        if magnitude < f32::INFINITY.to_bits() { key } else { INVALID }
    }
}

/// Entries are a key, then the inverse of `2 × index + sign`, so the larger entry wins.
pub struct Pool {
    entries: Vec<u64>,
    kept: usize,
    /// The key of the worst entry that the last trim kept.
    floor: u32,
    /// The squares summed so far in a block that runs on into the next tile.
    squares: f32,
}

impl Pool {
    pub fn new(kept: usize, capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), kept, floor: 0, squares: 0.0 }
    }

    /// Offers the scores of consecutive items from `first` on. Items come in rising order, so
    /// one that only ties with the floor has lost.
    #[inline(always)]
    pub fn offer(&mut self, order: Order, first: usize, scores: &[f32]) {
        let (runs, rest) = scores.as_chunks::<32>();
        for (run, scores) in runs.iter().enumerate() {
            let mut better = 0u32;
            for (lane, &score) in scores.iter().enumerate() {
                better |= u32::from(order.key(score) > self.floor) << lane;
            }
            while better != 0 {
                let lane = better.trailing_zeros() as usize;
                self.push(order, first + 32 * run + lane, scores[lane]);
                better &= better - 1;
            }
        }
        for (index, &score) in (first + 32 * runs.len()..).zip(rest) {
            self.push(order, index, score);
        }
    }

    /// Like [`offer`](Self::offer), for the norms of the blocks that these scores complete.
    #[inline(always)]
    pub fn offer_blocks(&mut self, order: Order, first: usize, scores: &[f32], block: usize) {
        let (mut index, mut member) = (first / block, first % block);
        for score in scores {
            self.squares = score.mul_add(*score, self.squares);
            member += 1;
            if member == block {
                self.push(order, index, self.squares.sqrt());
                (index, member, self.squares) = (index + 1, 0, 0.0);
            }
        }
    }

    #[inline(always)]
    fn push(&mut self, order: Order, index: usize, score: f32) {
        let key = order.key(score);
        if key > self.floor {
            let tag = (index as u32) << 1 | u32::from(score < 0.0);
            self.insert(u64::from(key) << 32 | u64::from(!tag));
        }
    }

    #[inline(always)]
    fn insert(&mut self, entry: u64) {
        self.entries.push(entry);
        if self.entries.len() == self.entries.capacity() {
            self.trim();
        }
    }

    fn trim(&mut self) {
        if self.entries.len() > self.kept {
            let (_, worst, _) = self.entries.select_nth_unstable_by(self.kept - 1, |a, b| b.cmp(a));
            self.floor = (*worst >> 32) as u32;
            self.entries.truncate(self.kept);
        }
    }

    /// Takes in the entries that another share of the items gave the same row.
    pub fn merge(&mut self, other: &Self) {
        other.entries.iter().for_each(|&entry| self.insert(entry));
    }

    /// Writes the row's answer, and returns its count.
    pub fn write(&mut self, indices: &mut [u32], scores: &mut [f32]) -> u32 {
        self.trim();
        self.entries.sort_unstable_by(|a, b| b.cmp(a));
        if self.entries.first().is_some_and(|best| (best >> 32) as u32 == INVALID) {
            self.entries.clear();
        }
        indices.fill(EMPTY_INDEX);
        scores.fill(f32::NAN);
        for ((index, score), entry) in indices.iter_mut().zip(scores).zip(&self.entries) {
            let (key, tag) = ((entry >> 32) as u32, !(*entry as u32));
            *index = tag >> 1;
            *score = f32::from_bits(key.abs_diff(SIGN) | tag << 31);
        }
        self.entries.len() as u32
    }
}
