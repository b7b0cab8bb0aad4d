//! The plain f32 scan: score a tile, select from it, merge into the best so far.

use super::{DictionaryPlan, Motion, PoolShape, RouteKernel, ScoreTile, Source, Step, word_bytes};
use crate::{Device, DictionaryScoreRoutePlan, Kernel, WorkgroupTuner, fit::Split};
use std::ops::Range;

/// The tiles and selections of a plain scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScanPlan {
    /// The most rows in a scan, and the score tiles over one shard.
    pub tiling: DictionaryScoreRoutePlan,
    /// The work of one cube of the score kernel.
    pub tile: ScoreTile,
    /// Entries in a slot.
    pub kept: usize,
    /// Items in a candidate.
    pub block: usize,
    /// Whether the scores are reduced to norms before selection.
    pub norms: bool,
    /// A tile's candidates, cut into the segments that one cube selects from.
    pub segments: Split,
    /// Slots in a row's list.
    pub slots: usize,
    /// The selecting cube; `None` when `kept` is too large for one, and radix selection runs.
    pub pool: Option<PoolShape>,
    /// Units in the other kernels.
    pub units: u32,
}

impl ScanPlan {
    /// Selecting cubes that fill a large GPU.
    const BUSY_CUBES: usize = 1024;

    /// Scans up to `rows` rows at once, with tiles of at most `scores` scores or one block.
    pub(super) fn new(
        rows: usize,
        scores: usize,
        kept: usize,
        dictionary: &DictionaryPlan,
        device: &Device,
    ) -> Self {
        let shape = dictionary.shape;
        let (block, shard_items) = (shape.rank.block(), dictionary.shards.piece());
        let tile = choose_tile(rows, device);
        let by_watchdog = device.max_launch_flops() / (2 * shape.dim as u64);
        let scores = (scores as u64).min(by_watchdog).min(device.max_array_bytes() / 4) as usize;
        let step = if block == 1 { tile.items() } else { block };
        let tile_items = Split::even(shard_items, (scores / rows).max(block), step).piece();
        let min_scores = DictionaryScoreRoutePlan::DEFAULT_MIN_SCORE_ELEMS;
        let budget = rows.saturating_mul(tile_items);
        let tiling = DictionaryScoreRoutePlan::with_limits(rows, shard_items, shape.dim, min_scores, budget);

        let candidates = tiling.tile_items / block;
        let shortest_segment = kept.saturating_mul(16).max(2048);
        let wanted = Self::BUSY_CUBES.div_ceil(rows).min(candidates / shortest_segment).max(1);
        let segments = Split::new(candidates, candidates.div_ceil(wanted));
        // Four units for each entry kept make a tight floor, and a long segment wants many loads.
        let pool = pools(device).find(|pool| pool.units >= (4 * kept).max(segments.piece() / 64));
        let pool = pool.or_else(|| pools(device).last().filter(|pool| pool.units >= kept));
        let merges = segments.count() > 1 || tiling.tile_count > 1 || dictionary.shards.count() > 1;
        let slots = 1 + if merges { segments.count() } else { 0 } + usize::from(pool.is_none());
        let norms = matches!(shape.rank, super::Rank::Block(_));
        Self { tiling, tile, kept, block, norms, segments, slots, pool, units: units(device) }
    }

    /// The steps that scan `rows` rows against the items `shard`. Slot 0 already holds entries
    /// unless this is the first shard.
    pub fn steps(&self, rows: usize, shard: Range<usize>) -> impl Iterator<Item = Step> + '_ {
        Split::new(shard.len(), self.tiling.tile_items).ranges().flat_map(move |items| {
            let candidates = (shard.start + items.start) / self.block..(shard.start + items.end) / self.block;
            let (first, segments) = (candidates.start == 0, self.segments_of(candidates.len()));
            let direct = first && segments == 1;
            [
                Some(Step::Score { rows, items }),
                self.norms.then_some(Step::Norms { rows, blocks: candidates.len() }),
                Some(Step::Select { rows, candidates, slot: usize::from(!direct) }),
                (!direct).then_some(Step::Merge { rows, slots: usize::from(first)..1 + segments }),
            ]
            .into_iter()
            .flatten()
        })
    }

    /// The steps that sort slot 0 after the last shard, to the spare slot and back.
    pub fn sort_steps(&self, rows: usize) -> impl Iterator<Item = Step> + '_ {
        let doublings = self.kept.next_power_of_two().ilog2();
        let passes = if self.pool.is_some() { 0 } else { doublings.div_ceil(2).next_multiple_of(2) };
        (0..passes).map(move |pass| {
            let (from, to) = if pass % 2 == 0 { (0, self.spare_slot()) } else { (self.spare_slot(), 0) };
            Step::Sort { rows, run: 4usize.pow(pass).min(self.kept), from, to }
        })
    }

    /// The slot that radix selection and sorting use as scratch.
    pub fn spare_slot(&self) -> usize {
        self.slots - 1
    }

    /// Segments in a tile of `candidates` candidates.
    pub fn segments_of(&self, candidates: usize) -> usize {
        candidates.div_ceil(self.segments.piece())
    }

    pub(super) fn list_bytes(&self) -> u64 {
        word_bytes([self.tiling.n_rows, self.slots, self.kept, 2])
    }

    pub(super) fn selector(&self, source: Source) -> RouteKernel {
        match self.pool {
            Some(pool) => RouteKernel::Select { pool, source },
            None => RouteKernel::Radix { units: self.units, source },
        }
    }
}

/// The shortest tile that holds all the rows, or the tallest that fits the device.
fn choose_tile(rows: usize, device: &Device) -> ScoreTile {
    let fits =
        |&tile: &ScoreTile| device.admit(&Kernel::Route(RouteKernel::Score { tile, l2: false })).is_ok();
    let heights = ScoreTile::ALL.map(ScoreTile::rows);
    let height = heights.into_iter().rfind(|&height| height >= rows).unwrap_or(heights[0]);
    let mut tiles = ScoreTile::ALL.into_iter().filter(|tile| tile.rows() <= height).chain(ScoreTile::ALL);
    tiles.find(fits).unwrap_or(ScoreTile::ALL[ScoreTile::ALL.len() - 1])
}

pub(super) fn units(device: &Device) -> u32 {
    WorkgroupTuner::derive_from_gpu_limits(&device.limits).reduction
}

/// The selecting cubes that fit the device, smallest first.
fn pools(device: &Device) -> impl Iterator<Item = PoolShape> + '_ {
    let most = units(device) as usize;
    let sizes = [64, 128].into_iter().filter(move |&units| units < most).chain([most]);
    sizes.map(|units| PoolShape::new(units, device)).filter(|&pool| {
        device.admit(&Kernel::Route(RouteKernel::Select { pool, source: Source::Scores })).is_ok()
    })
}

/// The variants of the portable kernels.
pub(super) fn variants(device: &Device) -> Vec<RouteKernel> {
    let units = units(device);
    let mut all = Vec::new();
    for l2 in [false, true] {
        all.extend(ScoreTile::ALL.map(|tile| RouteKernel::Score { tile, l2 }));
    }
    for source in [Source::Scores, Source::Lists] {
        all.extend(pools(device).map(|pool| RouteKernel::Select { pool, source }));
        all.push(RouteKernel::Radix { units, source });
    }
    all.extend(
        [Motion::Pad, Motion::Gather, Motion::Scatter].map(|motion| RouteKernel::Move { units, motion }),
    );
    all.extend([RouteKernel::Norms { units }, RouteKernel::Sort { units }]);
    all.extend([RouteKernel::Emit { units }, RouteKernel::Count { units }]);
    all
}
