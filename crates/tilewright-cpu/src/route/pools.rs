//! The best candidates so far of each row of a batch.

use tilewright_core::route::{EMPTY_INDEX, Rank};

const SIGN: u32 = 1 << 31;
/// The key of a score that is not finite. It ranks first, which marks the row invalid.
const INVALID: u32 = u32::MAX;

/// Maps scores to keys, where a larger key is better and both zeros are equal.
#[derive(Clone, Copy)]
struct Order {
    keep: u32,
    flip: u32,
}

impl Order {
    #[inline(always)]
    fn key(self, score: f32) -> u32 {
        let magnitude = score.abs().to_bits();
        let worse = (score.to_bits() & self.keep) ^ self.flip != 0;
        let key = if worse { SIGN - magnitude } else { SIGN + magnitude };
        if magnitude < f32::INFINITY.to_bits() { key } else { INVALID }
    }
}

/// An entry is a key, then the inverse of `2 × index + sign`, so the larger entry wins.
pub struct Pools {
    order: Order,
    kept: usize,
    entries: Vec<Vec<u64>>,
    /// For each row, the key of the worst entry that its last trim kept.
    floors: Vec<u32>,
}

impl Pools {
    pub fn new(rows: usize, rank: Rank, kept: usize, capacity: usize) -> Self {
        let order = Order {
            keep: if rank == Rank::Abs { 0 } else { SIGN },
            flip: if rank == Rank::L2 { SIGN } else { 0 },
        };
        Self {
            order,
            kept,
            entries: (0..rows).map(|_| Vec::with_capacity(capacity)).collect(),
            floors: vec![0; rows],
        }
    }

    /// Offers each row its score for candidate `index`. Candidates come in rising order, so one
    /// that only ties with a floor has lost.
    #[inline(always)]
    pub fn offer(&mut self, index: usize, scores: &[f32]) {
        const RUN: usize = 32;
        let (order, rows) = (self.order, self.floors.len());
        let (runs, rest) = scores[..rows].as_chunks::<RUN>();
        for (run, scores) in runs.iter().enumerate() {
            let floors = &self.floors.as_chunks::<RUN>().0[run];
            let mut better = 0u32;
            for lane in 0..RUN {
                better |= u32::from(order.key(scores[lane]) > floors[lane]) << lane;
            }
            while better != 0 {
                let lane = better.trailing_zeros() as usize;
                self.push(RUN * run + lane, index, scores[lane]);
                better &= better - 1;
            }
        }
        for (row, &score) in (RUN * runs.len()..).zip(rest) {
            if order.key(score) > self.floors[row] {
                self.push(row, index, score);
            }
        }
    }

    #[inline(always)]
    pub fn push(&mut self, row: usize, index: usize, score: f32) {
        let tag = (index as u32) << 1 | u32::from(score < 0.0);
        self.insert(row, u64::from(self.order.key(score)) << 32 | u64::from(!tag));
    }

    #[inline(always)]
    fn insert(&mut self, row: usize, entry: u64) {
        let entries = &mut self.entries[row];
        entries.push(entry);
        if entries.len() == entries.capacity() {
            self.trim(row);
        }
    }

    fn trim(&mut self, row: usize) {
        let entries = &mut self.entries[row];
        if entries.len() > self.kept {
            let (_, worst, _) = entries.select_nth_unstable_by(self.kept - 1, |a, b| b.cmp(a));
            self.floors[row] = (*worst >> 32) as u32;
            entries.truncate(self.kept);
        }
    }

    /// Takes in the entries that another share of the items gave the same rows.
    pub fn merge(&mut self, other: Self) {
        for (row, entries) in other.entries.into_iter().enumerate() {
            entries.into_iter().for_each(|entry| self.insert(row, entry));
        }
    }

    /// Writes a row's answer, and returns its count.
    pub fn write(&mut self, row: usize, indices: &mut [u32], scores: &mut [f32]) -> u32 {
        self.trim(row);
        let entries = &mut self.entries[row];
        entries.sort_unstable_by(|a, b| b.cmp(a));
        if entries.first().is_some_and(|best| (best >> 32) as u32 == INVALID) {
            entries.clear();
        }
        indices.fill(EMPTY_INDEX);
        scores.fill(f32::NAN);
        for ((index, score), entry) in indices.iter_mut().zip(scores).zip(&*entries) {
            let (key, tag) = ((entry >> 32) as u32, !(*entry as u32));
            *index = tag >> 1;
            *score = f32::from_bits(key.abs_diff(SIGN) | tag << 31);
        }
        entries.len() as u32
    }
}
