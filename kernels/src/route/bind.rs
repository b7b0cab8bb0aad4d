//! The arrays and scalars of each step of a route.

use super::{
    Dictionary,
    args::{
        FilterArgs, MoveArgs, NormArgs, OutputArgs, RescoreArgs, RoundArgs, ScoreArgs, SelectArgs, SortArgs,
    },
    entry,
};
use crate::{
    Scalars,
    host::{Call, Driver, Region, Workspace},
};
use std::ops::Range;
use tilewright_core::{
    Result,
    route::{GpuRoutePlan, Rank, RoundedLayout, RouteLaunch, Slot, Step},
};

/// One shard of a dictionary, on the device.
pub struct Shard<'a, D: Driver> {
    pub dictionary: &'a Dictionary<'a, D>,
    pub buffers: &'a Workspace<Slot, D>,
    /// Which copy of each buffer holds it.
    pub copy: usize,
    /// Its items.
    pub range: Range<usize>,
}

impl<'a, D: Driver> Shard<'a, D> {
    pub fn get(&self, slot: Slot) -> Region<'a, D::Memory> {
        let own = (slot == Slot::Items).then(|| self.dictionary.in_place(&self.range)).flatten();
        own.unwrap_or_else(|| self.buffers.get(slot, self.copy))
    }

    fn vectors(&self) -> usize {
        self.dictionary.plan.pitch() / 4
    }

    fn bias_at(&self) -> usize {
        if self.dictionary.plan.shape.bias { self.range.len() * self.vectors() } else { 0 }
    }

    fn largest(&self) -> usize {
        self.dictionary.items.largest().to_bits() as usize
    }

    fn round_args(&self, count: usize, padded: usize, chunks: usize) -> RoundArgs {
        let rank = self.dictionary.plan.shape.rank;
        RoundArgs {
            count,
            padded,
            block: rank.block(),
            vectors: self.vectors(),
            chunks,
            bias_at: self.bias_at(),
            largest: self.largest(),
            l2: usize::from(rank == Rank::L2),
        }
    }
}

fn launch<D: Driver>(
    call: &mut Call<'_, D>,
    launch: &RouteLaunch,
    arrays: &[Region<'_, D::Memory>],
    scalars: impl Scalars,
) -> Result<()> {
    // SAFETY: every caller takes the arrays and the sizes from one plan, which allocates each
    // array for the largest step that uses it.
    unsafe { call.launch(launch, arrays, &scalars) }
}

/// Makes a rounded copy of a shard, its bounds, and the shard's offsets.
pub fn round_items<D: Driver>(
    call: &mut Call<'_, D>,
    step: &RouteLaunch,
    layout: RoundedLayout,
    shard: &Shard<'_, D>,
) -> Result<()> {
    let [rounded, bounds] = layout.precision.slots().map(|slot| shard.get(slot));
    call.clear(bounds)?;
    let args = shard.round_args(
        shard.range.len() / shard.dictionary.plan.shape.rank.block(),
        layout.candidates,
        layout.chunks,
    );
    launch(call, step, &[shard.get(Slot::Items), rounded, shard.get(Slot::Offsets), bounds], args)
}

/// What the steps of one batch against one shard work on.
pub struct Bindings<'a, D: Driver> {
    pub plan: &'a GpuRoutePlan,
    pub buffers: &'a Workspace<Slot, D>,
    pub shard: Shard<'a, D>,
    /// The batch as the caller gave it.
    pub rows: Region<'a, D::Memory>,
    /// Its indices, scores and counts.
    pub outputs: [Region<'a, D::Memory>; 3],
    /// Whether the scan works on the flagged rows instead of the batch.
    pub rescan: bool,
}

impl<'a, D: Driver> Bindings<'a, D> {
    fn get(&self, slot: Slot) -> Region<'a, D::Memory> {
        self.buffers.get(slot, 0)
    }

    fn padded_rows(&self) -> Region<'a, D::Memory> {
        if self.plan.dictionary.pitch() == self.plan.shape.dictionary.dim {
            self.rows
        } else {
            self.get(Slot::PaddedRows)
        }
    }

    pub fn launch(&self, call: &mut Call<'_, D>, step: &RouteLaunch) -> Result<()> {
        let (plan, scan) = (self.plan, &self.plan.scan);
        let (kept, pitch) = (scan.kept, plan.dictionary.pitch());
        let (scan_rows, scan_lists) = match self.rescan {
            true => (self.get(Slot::RescanRows), self.get(Slot::RescanLists)),
            false => (self.padded_rows(), self.get(Slot::Lists)),
        };
        let (scores, list_stride) = (self.get(Slot::Scores), scan.slots * kept);
        let select = SelectArgs {
            list_stride,
            spare: scan.spare_slot() * kept,
            kept,
            slots: scan.pool.map_or(0, |pool| pool.slots(kept)),
            order: entry::order(plan.shape.dictionary.rank),
            ..SelectArgs::default()
        };
        let output =
            |rows| OutputArgs { rows, list_stride: plan.list_slots() * kept, kept, top: plan.shape.top };
        let mut move_flagged = |from, to, flagged: Range<usize>, width, from_stride, to_stride| {
            let args = MoveArgs {
                rows: flagged.len(),
                width,
                from_stride,
                to_stride,
                first: flagged.start,
                ..MoveArgs::default()
            };
            launch(call, step, &[from, to, self.get(Slot::Flagged)], args)
        };
        match step.step.clone() {
            Step::GatherRows { flagged } => {
                move_flagged(self.padded_rows(), scan_rows, flagged, pitch, pitch, pitch)
            }
            Step::GatherLists { flagged } => {
                move_flagged(self.get(Slot::Lists), scan_lists, flagged, 2 * kept, 2 * kept, 2 * list_stride)
            }
            Step::ScatterLists { flagged } => {
                move_flagged(scan_lists, self.get(Slot::Lists), flagged, 2 * kept, 2 * list_stride, 2 * kept)
            }
            Step::Pad { rows } => {
                let args = MoveArgs {
                    rows,
                    width: pitch,
                    from_stride: plan.shape.dictionary.dim,
                    to_stride: pitch,
                    ..MoveArgs::default()
                };
                launch(call, step, &[self.rows, self.padded_rows()], args)
            }
            Step::Score { rows, items } => {
                let (vectors, bias_at) = (self.shard.vectors(), self.shard.bias_at());
                let args = ScoreArgs { rows, first: items.start, items: items.len(), vectors, bias_at };
                launch(call, step, &[scan_rows, self.shard.get(Slot::Items), scores], args)
            }
            Step::Norms { rows, blocks } => launch(
                call,
                step,
                &[scores, self.get(Slot::Norms)],
                NormArgs { norms: rows * blocks, block: scan.block },
            ),
            Step::Select { rows, candidates, slot } => {
                let (count, segment) = (candidates.len(), scan.segments.piece());
                let (segments, first) = (scan.segments_of(count), candidates.start);
                let args = SelectArgs {
                    rows,
                    segments,
                    segment,
                    stride: count,
                    count,
                    first,
                    out: slot * kept,
                    ..select
                };
                launch(
                    call,
                    step,
                    &[if scan.norms { self.get(Slot::Norms) } else { scores }, scan_lists],
                    args,
                )
            }
            Step::Merge { rows, slots } => {
                let (offset, count) = (slots.start * kept, slots.len() * kept);
                let args = SelectArgs {
                    rows,
                    segments: 1,
                    segment: count,
                    stride: list_stride,
                    offset,
                    count,
                    ..select
                };
                launch(call, step, &[scan_lists], args)
            }
            Step::Sort { rows, run, from, to } => launch(
                call,
                step,
                &[scan_lists],
                SortArgs { rows, list_stride, kept, run, from: from * kept, to: to * kept },
            ),
            Step::Emit { rows } => {
                launch(call, step, &[self.get(Slot::Lists), self.outputs[0], self.outputs[1]], output(rows))
            }
            Step::Count { rows } => launch(
                call,
                step,
                &[self.get(Slot::Lists), self.outputs[2], self.get(Slot::Tally)],
                output(rows),
            ),
            Step::RoundItems(layout) => round_items(call, step, layout, &self.shard),
            Step::RoundRows { rows } | Step::Filter { rows } | Step::Rescore { rows, .. } => {
                self.launch_filter(call, step, rows)
            }
        }
    }

    fn launch_filter(&self, call: &mut Call<'_, D>, step: &RouteLaunch, rows: usize) -> Result<()> {
        let (filter, shard) =
            (self.plan.filter().expect("the step belongs to a plan with a filter"), &self.shard);
        let (rank, kept) = (self.plan.shape.dictionary.rank, self.plan.scan.kept);
        let (block, groups, cell_mask) = (rank.block(), filter.groups, filter.cell_mask() as usize);
        let (candidates, chunks) = (shard.range.len() / block, filter.layout.chunks);
        let (rounded_rows, margins, keys) =
            (self.get(Slot::RoundedRows), self.get(Slot::Margins), self.get(Slot::Scores));
        let [rounded_items, bounds] = filter.layout.precision.slots().map(|slot| shard.get(slot));
        match step.step {
            Step::RoundRows { .. } => {
                let args = shard.round_args(rows, filter.padded_rows(rows), chunks);
                launch(
                    call,
                    step,
                    &[self.padded_rows(), bounds, rounded_rows, margins, self.get(Slot::Tally)],
                    args,
                )
            }
            Step::Filter { .. } => {
                let args = FilterArgs {
                    rows,
                    row_tiles: rows.div_ceil(filter.kernel.tile.rows()),
                    tiles: filter.tiles(rows),
                    cubes: step.grid.cubes() as usize,
                    groups,
                    steps: filter.steps,
                    chunks,
                    candidates,
                    padded: filter.layout.candidates,
                    block,
                    cell_mask,
                    largest: shard.largest(),
                };
                launch(
                    call,
                    step,
                    &[rounded_rows, margins, rounded_items, shard.get(Slot::Offsets), keys],
                    args,
                )
            }
            _ => {
                let args = RescoreArgs {
                    rows,
                    groups,
                    rounds: filter.rounds,
                    cell: filter.kernel.fold.cell(),
                    cell_mask,
                    candidates,
                    first: shard.range.start / block,
                    block,
                    norms: usize::from(matches!(rank, Rank::Block(_))),
                    vectors: shard.vectors(),
                    bias_at: shard.bias_at(),
                    kept,
                    slots: filter.pool.slots(kept),
                    order: entry::order(rank),
                    whole_groups: filter.whole_groups,
                    tightens: filter.tightens.into(),
                    last: matches!(step.step, Step::Rescore { last: true, .. }).into(),
                };
                let [lists, flagged, tally] =
                    [Slot::Lists, Slot::Flagged, Slot::Tally].map(|slot| self.get(slot));
                let alarm = call.alarm().expect("a backend with tensor cores has an alarm");
                let (items, [indices, scores, counts]) = (shard.get(Slot::Items), self.outputs);
                launch(
                    call,
                    step,
                    &[
                        self.padded_rows(),
                        items,
                        keys,
                        margins,
                        lists,
                        flagged,
                        tally,
                        alarm,
                        indices,
                        scores,
                        counts,
                    ],
                    args,
                )
            }
        }
    }
}
