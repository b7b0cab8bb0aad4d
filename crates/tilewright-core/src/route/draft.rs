//! The search for the largest batch and tile with which a GPU route fits.

use super::{DictionaryPlan, FilterPlan, GpuRoutePlan, Location, RouteShape, ScanPlan, word_bytes};
use crate::{Device, Refusal, fit::Split};

/// Scratch that any job may use, however small its score matrix.
const FREE_SCRATCH_BYTES: u64 = 32 << 20;
/// The largest score tile. Larger ones are no faster.
const MAX_TILE_SCORES: usize = 1 << 26;
/// Batches are cut to a multiple of this, which is the tallest tile.
const ROW_STEP: usize = 256;

/// What the search starts from.
pub(super) struct Draft<'a> {
    pub shape: RouteShape,
    pub dictionary: &'a DictionaryPlan,
    pub location: Location,
    pub device: &'a Device,
    pub budget: u64,
}

impl Draft<'_> {
    /// Halves the batch until the filter fits, in a tenth of the score matrix if it can.
    pub fn filtered(&self) -> Result<GpuRoutePlan, &'static str> {
        let pitch = self.dictionary.pitch();
        // The f16 rows are read once for each step, so they should stay in the L2 cache.
        let cached = if self.dictionary.resident { (8 << 20) / pitch } else { usize::MAX };
        let shard_flops = word_bytes([self.dictionary.shards.piece().max(1), pitch]) / 2;
        let by_watchdog = (32 * self.device.max_launch_flops() / shard_flops) as usize;
        let mut most_rows = cached.max(2048).min(by_watchdog.max(ROW_STEP)).min(1 << 17);
        let allowance =
            (word_bytes([self.shape.rows, self.shape.dictionary.items]) / 10).max(FREE_SCRATCH_BYTES);
        loop {
            let batches = Split::even(self.shape.rows, most_rows, ROW_STEP);
            let rows = batches.piece().max(1);
            let filter = FilterPlan::new(rows, self.shape.kept(), self.dictionary, self.device)?;
            let spare = (self.budget / 32).min(FREE_SCRATCH_BYTES / 2);
            let scores = (filter.key_bytes(rows).max(spare) / 4) as usize;
            let plan = self.assemble(batches, rows.min(1024), scores, Ok(filter));
            if plan.check().is_ok() && (plan.scratch_bytes() <= allowance || rows <= ROW_STEP) {
                return Ok(plan);
            }
            if rows <= 16 {
                return Err("no room for the filter's buffers");
            }
            most_rows = rows / 2;
        }
    }

    /// Narrows the tile, then halves the batch, then narrows the tile again, until the scan fits.
    pub fn scanned(&self, why_not: &'static str) -> Result<GpuRoutePlan, Refusal> {
        let (shape, shard_items) = (self.shape, self.dictionary.shards.piece().max(1));
        let share = shape.rows.saturating_mul(shape.dictionary.items) / 16;
        // Each tile's best are merged with those before, which is most of the work unless they are few of it.
        let share = share.max(shape.rows.min(1024) * shape.kept().saturating_mul(64).min(shard_items));
        let mut scores = share.clamp(FREE_SCRATCH_BYTES as usize / 8, MAX_TILE_SCORES);
        // A streamed dictionary is uploaded once for each batch, so its batches are long.
        let fewest = if self.dictionary.resident { 1024 } else { 16384 };
        let widest = shape.dictionary.dim.max(shape.top);
        let narrow = shard_items.min(1024).max(shape.dictionary.rank.block());
        let by_watchdog =
            (self.device.max_launch_flops() / 2 / shape.dictionary.dim as u64) as usize / narrow;
        let most_rows = (scores / shard_items).max(fewest).min(MAX_TILE_SCORES / widest).min(by_watchdog);
        let mut most_rows = most_rows.min(scores / narrow).max(1);
        let mut least: Option<Refusal> = None;
        loop {
            let batches = Split::even(shape.rows, most_rows, ROW_STEP);
            let rows = batches.piece().max(1);
            let plan = self.assemble(batches, rows, scores, Err(why_not));
            let Err(refusal) = plan.check() else { return Ok(plan) };
            let refusal = *least.insert(least.map_or(refusal, |least| refusal.nearer(least)));
            let tile_items = plan.scan.tiling.tile_items;
            if tile_items > narrow || (rows == 1 && tile_items > plan.scan.block) {
                scores = rows * (tile_items / 2);
            } else if rows > 1 {
                most_rows = rows / 2;
                scores = most_rows * narrow;
            } else {
                return Err(refusal);
            }
        }
    }

    fn assemble(
        &self,
        batches: Split,
        scan_rows: usize,
        scores: usize,
        filter: Result<FilterPlan, &'static str>,
    ) -> GpuRoutePlan {
        GpuRoutePlan {
            shape: self.shape,
            location: self.location,
            device: self.device.clone(),
            budget: self.budget,
            dictionary: *self.dictionary,
            batches,
            scan: ScanPlan::new(scan_rows, scores, self.shape.kept(), self.dictionary, self.device),
            filter,
        }
    }
}
