//! The plan of a comparison on a GPU: its batches and buffers.

use super::{
    CompareShape, Pairs, Share,
    layout::{self, HEADER_WORDS, RULE_WORDS},
};
use crate::{Allocation, BatchSizer, Device, Limit, Result, fit::Split};

/// Index pairs in a batch: enough to fill any device, and few enough for transfers to overlap.
const MAX_BATCH: usize = 1 << 21;
/// The most left records in a tile.
const MAX_LEFTS: usize = 1 << 16;
/// Level tables take no more words than this together; larger ones miss the cache too often.
const MAX_TABLE_WORDS: u64 = 64 << 20;
/// The most slots of a tile's histogram, candidates of its screen, and pairs on its list.
const MAX_SLOTS: usize = 1 << 20;
const MAX_CANDIDATES: usize = 1 << 23;
const MAX_LISTED: usize = 1 << 20;

/// The purposes of a plan's buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The rules, the level tables, and the runs of a tile's left records.
    Book,
    /// Records: all of them, or those of one step.
    Sheet,
    /// Streamed strings, lengths and ids.
    Values,
    /// Index pairs, if any, then levels, weights and probabilities.
    Scores,
    /// Counters, then the histogram or the screen's candidates, then the listed pairs.
    Findings,
}

/// How a comparison runs on a GPU.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuComparePlan {
    /// The job.
    pub shape: CompareShape,
    /// The limits that it keeps to.
    pub device: Device,
    /// The memory that it may use.
    pub budget: u64,
    /// The work of each unit.
    pub share: Share,
    /// Whether one sheet holds all the records. Otherwise each step brings its own.
    pub whole_sheet: bool,
    /// The records that a sheet holds.
    pub sheet_records: usize,
    /// Streamed or index pairs, cut into batches.
    pub batches: Split,
    /// The fields whose distinct values are compared once, each with the words of its table.
    pub tables: Vec<(usize, u64)>,
    /// The most left records in a tile.
    pub lefts: usize,
    /// Words for a tile's histogram, or for its candidates.
    pub scratch_words: usize,
    /// Pairs that a tile can list. One that finds more is redone in halves.
    pub listed: usize,
}

impl GpuComparePlan {
    /// Fits the job to `device` and `budget`.
    pub fn new(shape: &CompareShape, device: &Device, budget: u64) -> Result<Self> {
        Self::with_sheet(shape, Self::whole_sheet_bytes(shape, device, budget)?.is_some(), device, budget)
    }

    /// The size of a sheet of all the records, if it fits one binding and half of `budget`.
    pub fn whole_sheet_bytes(shape: &CompareShape, device: &Device, budget: u64) -> Result<Option<u64>> {
        shape.validate()?;
        let bytes = shape.sheet_bytes();
        Ok((bytes <= device.max_array_bytes().min(budget / 2)).then_some(bytes))
    }

    /// As [`new`](Self::new), when it is settled whether one sheet holds all the records.
    pub fn with_sheet(shape: &CompareShape, whole_sheet: bool, device: &Device, budget: u64) -> Result<Self> {
        shape.validate()?;
        let mut plan = Self {
            shape: shape.clone(),
            device: device.clone(),
            budget,
            share: Share::new(&shape.fields, device)?,
            whole_sheet,
            sheet_records: if whole_sheet { shape.records } else { 0 },
            batches: Split::new(0, 0),
            tables: Vec::new(),
            lefts: 0,
            scratch_words: 0,
            listed: 0,
        };
        match shape.pairs {
            _ if shape.pairs.count() == 0 => {}
            Pairs::Streamed(pairs) => plan.fit_streamed(pairs),
            Pairs::Indexed(pairs) => plan.fit_indexed(pairs),
            Pairs::All { count, histogram } => plan.fit_all(count, histogram),
        }
        for (_, allocation) in plan.allocations() {
            Limit::Binding.check(allocation.name, allocation.bytes, device.max_array_bytes())?;
        }
        Limit::Memory.check("the smallest step", plan.peak_bytes(), budget)?;
        plan.largest_launches()?;
        Ok(plan)
    }

    /// The budget that the buffers sized so far leave.
    fn room(&self) -> u64 {
        self.budget.saturating_sub(self.peak_bytes())
    }

    /// The most things of `bytes` bytes each that one binding and `room` both hold, and at least 1.
    fn most(&self, bytes: u64, room: u64) -> usize {
        (room.min(self.device.max_array_bytes()) / bytes).max(1) as usize
    }

    fn fit_streamed(&mut self, pairs: usize) {
        let (room, bound) = (self.room(), self.most(self.pair_bytes(Slot::Values), u64::MAX));
        let most = |room| BatchSizer::new().max_batch_size(room, self.shape.fields.len()).min(bound);
        // One batch travels while another runs.
        self.batches = Split::even(pairs, most(if pairs <= most(room) { room } else { room / 2 }), 1);
    }

    fn fit_indexed(&mut self, pairs: usize) {
        let (scores, records) = (self.pair_bytes(Slot::Scores), self.pair_bytes(Slot::Sheet));
        let bound = self.most(scores.max(records), u64::MAX).min(MAX_BATCH);
        self.batches =
            Split::even(pairs, bound.min((self.room() / 2 / (scores + records)).max(1) as usize), 1);
        if !self.whole_sheet {
            self.sheet_records = 2 * self.batches.piece();
        }
    }

    fn fit_all(&mut self, count: u64, histogram: bool) {
        let (key_words, need) = (self.shape.key_words(), count.min(1 << 30) as usize);
        if !self.whole_sheet {
            self.sheet_records = self.most(self.shape.record_bytes(), self.room() / 2).max(2);
        }
        self.lefts = (self.most(8, self.room() / 2) / 4).clamp(1, MAX_LEFTS.min(self.sheet_records));
        let third = self.most(4, self.room() / 2) / 3;
        self.scratch_words = if histogram {
            let slots = (third / (key_words + 1)).clamp(1, MAX_SLOTS).min(4 * need);
            (key_words + 1) << slots.ilog2()
        } else {
            2 * (third / 2).clamp(1, MAX_CANDIDATES).min(need)
        };
        self.listed = (third / (key_words + 2)).clamp(1, MAX_LISTED).min(need);

        let book_room = self.device.max_array_bytes().saturating_sub(4 * self.book_words());
        let room = (self.room().min(book_room) / 4).min(MAX_TABLE_WORDS);
        // A table is made from a sheet of the distinct values, by units that take a full share.
        let words = |distinct: usize| match distinct <= self.sheet_records {
            true => distinct as u64 * layout::table_stride(distinct) as u64,
            false => u64::MAX,
        };
        if self.share.lefts == layout::SWEEP_LEFTS {
            self.tables = self.shape.tables(room, words);
        }
    }

    /// The bytes of `slot` that each pair of a batch takes.
    pub fn pair_bytes(&self, slot: Slot) -> u64 {
        let fields = self.shape.fields.len() as u64;
        match (self.shape.pairs, slot) {
            (Pairs::Streamed(_), Slot::Values) => 2 * (fields * (BatchSizer::STRING_STRIDE as u64 + 2) + 8),
            (Pairs::Streamed(_), Slot::Scores) => 4 * (fields + 2),
            (Pairs::Indexed(_), Slot::Scores) => 4 * (fields + 4),
            (Pairs::Indexed(_), Slot::Sheet) if !self.whole_sheet => 2 * self.shape.record_bytes(),
            _ => 0,
        }
    }

    /// Where in the book each level table starts, by field.
    pub fn table_starts(&self) -> impl Iterator<Item = (usize, usize)> {
        self.tables.iter().scan(self.runs_at() + 2 * self.lefts, |at, &(field, words)| {
            Some((field, std::mem::replace(at, *at + words as usize)))
        })
    }

    /// Where in the book the runs start.
    pub fn runs_at(&self) -> usize {
        RULE_WORDS * self.shape.fields.len()
    }

    fn book_words(&self) -> u64 {
        (self.runs_at() + 2 * self.lefts) as u64 + self.tables.iter().map(|&(_, words)| words).sum::<u64>()
    }

    /// Where in the findings the listed pairs start.
    pub fn list_at(&self) -> usize {
        HEADER_WORDS + self.scratch_words
    }

    /// Every buffer that the job holds.
    pub fn allocations(&self) -> impl Iterator<Item = (Slot, Allocation)> {
        let (live, turns) = (usize::from(self.shape.pairs.count() > 0), self.batches.count().min(2));
        let batch = |slot| self.batches.piece() as u64 * self.pair_bytes(slot);
        let sheet = match self.whole_sheet {
            true if matches!(self.shape.pairs, Pairs::Indexed(_)) => (self.shape.sheet_bytes(), 1),
            true => (self.shape.sheet_bytes(), live),
            false => (self.sheet_records as u64 * self.shape.record_bytes(), turns.max(1)),
        };
        let findings = 4 * (self.list_at() + self.listed * (self.shape.key_words() + 2)) as u64;
        let all = [
            (Slot::Book, "rules and tables", (4 * self.book_words(), live)),
            (Slot::Sheet, "records", sheet),
            (Slot::Values, "strings, lengths and ids", (batch(Slot::Values), turns)),
            (Slot::Scores, "a batch's scores", (batch(Slot::Scores), turns)),
            (Slot::Findings, "findings", (findings, usize::from(self.listed > 0))),
        ];
        let all =
            all.into_iter().map(|(slot, name, (bytes, copies))| (slot, Allocation { name, bytes, copies }));
        all.filter(|(_, allocation)| allocation.total_bytes() > 0)
    }

    /// The most memory that the job holds at once.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations().map(|(_, allocation)| allocation))
    }
}
