//! The whole plan of a route on a GPU: batches of rows against shards of items.

use super::{
    DictionaryPlan, FilterPlan, Motion, Precision, Rank, RouteKernel, RouteLaunch, RouteShape, ScanPlan,
    Slot, Source, Step, draft::Draft, word_bytes,
};
use crate::{Device, Kernel, Launch, Limit, Location, Refusal, Result, fit::Split};

/// How a route runs on a GPU.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuRoutePlan {
    /// The job.
    pub shape: RouteShape,
    /// Where its rows and answer are.
    pub location: Location,
    /// The device.
    pub device: Device,
    /// The memory that it may use, the dictionary included.
    pub budget: u64,
    /// The dictionary's layout.
    pub dictionary: DictionaryPlan,
    /// The rows, cut into batches.
    pub batches: Split,
    /// The plain scan: the whole route, or the fallback for rows that the filter flags.
    pub scan: ScanPlan,
    /// The tensor-core filter, or why it does not run.
    pub filter: Result<FilterPlan, &'static str>,
}

impl GpuRoutePlan {
    /// Plans a dictionary and one route of host rows against it.
    pub fn for_shape(shape: &RouteShape, device: &Device, budget: u64) -> Result<Self> {
        let dictionary = DictionaryPlan::new(&shape.dictionary, device, budget)?;
        Self::new(shape.rows, shape.top, &dictionary, Location::Host, device, budget)
    }

    /// Plans a route against a dictionary that is already laid out. If the route has no room
    /// beside it, the plan names a leaner layout, which the backend must then adopt.
    pub fn new(
        rows: usize,
        top: usize,
        dictionary: &DictionaryPlan,
        location: Location,
        device: &Device,
        budget: u64,
    ) -> Result<Self> {
        let shape = RouteShape { rows, top, dictionary: dictionary.shape };
        shape.validate()?;
        let plan = |dictionary: &DictionaryPlan| {
            let draft = Draft { shape, dictionary, location, device, budget };
            draft.filtered().or_else(|why_not| draft.scanned(why_not))
        };
        let mut least = match plan(dictionary) {
            Err(refusal) if refusal.limit == Limit::Memory => refusal,
            outcome => return Ok(outcome?),
        };
        for leaner in dictionary.leaner(device) {
            match plan(&leaner) {
                Ok(plan) => return Ok(plan),
                Err(refusal) => least = refusal.nearer(least),
            }
        }
        Err(least.into())
    }

    /// The filter, if it runs.
    pub fn filter(&self) -> Option<&FilterPlan> {
        self.filter.as_ref().ok()
    }

    /// The name of the path that runs.
    pub fn variant(&self) -> &'static str {
        match (self.filter(), self.scan.pool) {
            _ if self.shape.is_empty() => "empty",
            (Some(filter), _) if filter.layout.precision == Precision::Byte => "tensor-core-bytes",
            (Some(filter), _) if filter.kernel.tile.rows() <= 16 => "tensor-core-few-rows",
            (Some(_), _) => "tensor-core",
            (None, None) => "scan-radix",
            (None, Some(pool)) if pool.plane.is_some() => "scan-planes",
            (None, Some(_)) => "scan",
        }
    }

    /// Slots in each row's list. Rescoring merges as it goes, so it needs only one.
    pub fn list_slots(&self) -> usize {
        if self.filter.is_ok() { 1 } else { self.scan.slots }
    }

    /// Whether every batch of a device buffer starts at an offset that can be bound.
    pub fn binds_in_place(&self) -> bool {
        self.batches.count() <= 1 || word_bytes([self.batches.piece()]).is_multiple_of(self.device.alignment)
    }

    /// The kernel and grid that carry out `step`.
    ///
    /// # Panics
    /// If `step` belongs to the filter and this plan has none.
    pub fn launch(&self, step: Step) -> Result<RouteLaunch, Refusal> {
        let (scan, pitch, l2) = (&self.scan, self.dictionary.pitch(), self.shape.dictionary.rank == Rank::L2);
        let (units, tile) = (scan.units, scan.tile);
        let each = |rows: usize, width: usize| (rows as u64).saturating_mul(width as u64);
        let unit_each = |rows: usize, width: usize| each(rows, width).div_ceil(units.into());
        let filter = || self.filter().expect("the step belongs to a plan with a filter");
        let moving = |motion, rows, width| (RouteKernel::Move { units, motion }, unit_each(rows, width));
        let (kernel, cubes) = match &step {
            Step::Pad { rows } => moving(Motion::Pad, *rows, pitch),
            Step::Score { rows, items } => (
                RouteKernel::Score { tile, l2 },
                each(rows.div_ceil(tile.rows()), items.len().div_ceil(tile.items())),
            ),
            Step::Norms { rows, blocks } => (RouteKernel::Norms { units }, unit_each(*rows, *blocks)),
            Step::Select { rows, candidates, .. } => {
                (scan.selector(Source::Scores), each(*rows, scan.segments_of(candidates.len())))
            }
            Step::Merge { rows, .. } => (scan.selector(Source::Lists), *rows as u64),
            Step::Sort { rows, .. } => (RouteKernel::Sort { units }, unit_each(*rows, scan.kept)),
            Step::RoundItems(layout) => return self.dictionary.round(*layout, &self.device),
            Step::RoundRows { rows } => {
                let layout = filter().layout;
                let kernel = RouteKernel::RoundRows { precision: layout.precision, lanes: layout.lanes() };
                (kernel, layout.cubes(filter().padded_rows(*rows)))
            }
            Step::Filter { rows } => {
                (RouteKernel::Filter(filter().kernel), filter().tiles(*rows).min(filter().cubes) as u64)
            }
            Step::Rescore { rows, .. } => {
                (RouteKernel::Rescore { pool: filter().pool, staged: filter().staged, l2 }, *rows as u64)
            }
            Step::GatherRows { flagged } => moving(Motion::Gather, flagged.len(), pitch),
            Step::GatherLists { flagged } => moving(Motion::Gather, flagged.len(), 2 * scan.kept),
            Step::ScatterLists { flagged } => moving(Motion::Scatter, flagged.len(), 2 * scan.kept),
            Step::Emit { rows } => (RouteKernel::Emit { units }, unit_each(*rows, self.shape.top)),
            Step::Count { rows } => (RouteKernel::Count { units }, unit_each(*rows, 1)),
        };
        let kernel = Kernel::Route(kernel);
        Ok(Launch { grid: self.device.grid_for(&kernel, cubes)?, kernel, step })
    }

    /// The steps that score a batch of `rows` rows against shard number `shard`, and write its
    /// answer after the last.
    pub fn steps(&self, rows: usize, shard: usize) -> impl Iterator<Item = Step> + '_ {
        let (filtered, last) = (self.filter.is_ok(), shard + 1 == self.dictionary.shards.count());
        let pad = shard == 0 && self.dictionary.pitch() != self.shape.dictionary.dim;
        let round =
            self.filter().filter(|_| !self.dictionary.resident).map(|filter| Step::RoundItems(filter.layout));
        let lead = [pad.then_some(Step::Pad { rows }), round];
        let filter = filtered.then_some([
            Step::RoundRows { rows },
            Step::Filter { rows },
            Step::Rescore { rows, last },
        ]);
        let scan = (!filtered).then(|| {
            self.scan_steps(rows, shard).chain(self.output_steps(rows).into_iter().filter(move |_| last))
        });
        lead.into_iter().flatten().chain(filter.into_iter().flatten()).chain(scan.into_iter().flatten())
    }

    /// The steps that scan shard number `shard` for the `flagged` rows that the filter left.
    pub fn rescan_steps(&self, flagged: usize, shard: usize) -> impl Iterator<Item = Step> + '_ {
        Split::new(flagged, self.scan.tiling.n_rows).ranges().flat_map(move |flagged| {
            let lists = (shard > 0).then(|| Step::GatherLists { flagged: flagged.clone() });
            let gather = [Step::GatherRows { flagged: flagged.clone() }].into_iter().chain(lists);
            gather.chain(self.scan_steps(flagged.len(), shard)).chain([Step::ScatterLists { flagged }])
        })
    }

    /// The steps that write a batch's answer from its lists. They follow any rescan.
    pub fn output_steps(&self, rows: usize) -> [Step; 2] {
        [Step::Emit { rows }, Step::Count { rows }]
    }

    fn scan_steps(&self, rows: usize, shard: usize) -> impl Iterator<Item = Step> + '_ {
        let last = shard + 1 == self.dictionary.shards.count();
        let sort = last.then(|| self.scan.sort_steps(rows));
        self.scan.steps(rows, self.dictionary.shards.range(shard)).chain(sort.into_iter().flatten())
    }

    /// A few steps, among which is the largest launch of every kernel.
    pub(super) fn largest_steps(&self) -> impl Iterator<Item = Step> + '_ {
        let (rows, last) = (self.batches.piece(), self.dictionary.shards.count().saturating_sub(1));
        let scan_rows = self.scan.tiling.n_rows;
        let steps = (!self.shape.is_empty()).then(|| {
            let rescan = self.filter.is_ok().then(|| {
                let moves = [
                    Step::GatherLists { flagged: 0..scan_rows },
                    Step::ScatterLists { flagged: 0..scan_rows },
                ];
                self.rescan_steps(scan_rows, 0).take(8).chain(moves)
            });
            let merge = (last > 0).then_some(Step::Merge { rows: scan_rows, slots: 0..2 });
            let rest = merge.into_iter().chain(self.scan.sort_steps(scan_rows).take(1));
            self.steps(rows, 0)
                .take(8)
                .chain(rescan.into_iter().flatten())
                .chain(rest)
                .chain(self.output_steps(rows))
        });
        steps.into_iter().flatten()
    }

    pub(super) fn check(&self) -> Result<(), Refusal> {
        for slot in Slot::all() {
            let allocation = self.allocation(slot);
            let bytes = if allocation.copies > 0 { allocation.bytes } else { 0 };
            if Slot::OUTPUTS.contains(&slot) {
                Limit::Buffer.check(allocation.name, bytes, self.device.max_buffer_bytes)?;
            } else {
                // A batch must fit a binding even when it is bound in place.
                let in_place = Slot::STAGED.contains(&slot) && !self.shape.is_empty();
                let bytes = if in_place { allocation.bytes } else { bytes };
                Limit::Binding.check(allocation.name, bytes, self.device.max_array_bytes())?;
            }
        }
        self.largest_steps().try_for_each(|step| self.launch(step).map(drop))?;
        // Last, so that more memory is only ever asked for when it would help.
        Limit::Memory.check("the smallest piece of the route", self.peak_bytes(), self.budget)
    }
}
