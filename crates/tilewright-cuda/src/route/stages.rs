//! The filter's pipeline from global to shared memory.
//!
//! A stage holds one chunk of the tile's rows, then that chunk of its items, a run of groups for
//! each position. Copies run a few stages ahead of the arithmetic, across steps and tiles.
//!
//! One barrier for each stage does two jobs. It opens when the stage's copies have landed and
//! every plane has arrived, and a plane arrives once it has finished with an earlier stage. So
//! whoever passes it may both read this stage and refill that earlier one.

use super::Eight;
use cubecl::prelude::{
    barrier::{Barrier, copy_async},
    *,
};
use tilewright_core::route::{FilterKernel, Fold};
use tilewright_kernels::route::args::FilterArgs;

/// The first row and the first group of a tile. Neighbouring cubes share items.
#[cube]
pub fn origin(tile: usize, args: &FilterArgs, #[comptime] kernel: FilterKernel) -> (usize, usize) {
    (tile % args.row_tiles * comptime!(kernel.tile.rows()), tile / args.row_tiles * comptime!(kernel.tile.groups()))
}

/// The line of the f16 items at `position` of the run of groups from `group` on. Past the end
/// of the shard it is some other line.
#[cube]
pub fn line_of(position: usize, group: usize, args: &FilterArgs, #[comptime] kernel: FilterKernel) -> usize {
    let last = args.padded - comptime!(kernel.tile.groups());
    if comptime!(kernel.fold == Fold::Squares) {
        position % args.block * args.padded + min(position / args.block * args.groups + group, last)
    } else {
        min(position * args.groups + group, last)
    }
}

#[derive(CubeType)]
pub struct Stages {
    pub shared: SharedMemory<Eight>,
    barriers: Sequence<Shared<Barrier>>,
    /// The stage to read next, and the parity of its barrier's phase.
    stage: RuntimeCell<usize>,
    parity: RuntimeCell<u32>,
    /// What to copy next.
    tile: RuntimeCell<usize>,
    row: RuntimeCell<usize>,
    group: RuntimeCell<usize>,
    step: RuntimeCell<usize>,
    chunk: RuntimeCell<usize>,
    /// Stages filled since the rows last changed.
    filled: RuntimeCell<usize>,
    /// With few chunks, each stage meets the same chunk of the rows every time round, so they
    /// need no copying once this many stages are filled.
    rows_stay_after: usize,
    #[cube(comptime)]
    kernel: FilterKernel,
}

#[cube]
impl Stages {
    /// Starts the first copies.
    pub fn start(rows: &Array<Eight>, items: &Array<Eight>, args: &FilterArgs, #[comptime] kernel: FilterKernel) -> Stages {
        let count = comptime!(kernel.tile.stages);
        let mut barriers = Sequence::<Shared<Barrier>>::new();
        #[unroll]
        for _ in 0..count {
            barriers.push(Barrier::shared(comptime!(kernel.tile.planes() as u32), UNIT_POS == 0));
        }
        if comptime!(kernel.bulk) {
            sync_async_proxy_shared();
            sync_cube();
        }
        let (row, group) = origin(CUBE_POS, args, kernel);
        let mut stages = Stages {
            shared: SharedMemory::new_aligned(comptime!(count * kernel.tile.stage_vectors()), 128usize),
            barriers,
            stage: RuntimeCell::<usize>::new(0usize),
            parity: RuntimeCell::<u32>::new(0u32),
            tile: RuntimeCell::<usize>::new(CUBE_POS),
            row: RuntimeCell::<usize>::new(row),
            group: RuntimeCell::<usize>::new(group),
            step: RuntimeCell::<usize>::new(0usize),
            chunk: RuntimeCell::<usize>::new(0usize),
            filled: RuntimeCell::<usize>::new(0usize),
            rows_stay_after: select(count % args.chunks == 0, count, comptime!(u32::MAX as usize)),
            kernel,
        };
        #[unroll]
        for stage in 0..comptime!(count - 1 - kernel.slack) {
            stages.fill(rows, items, args, stage);
        }
        sync_plane();
        #[unroll]
        for stage in 0..kernel.slack {
            stages.arrive(stage);
        }
        stages
    }

    /// Waits for the next stage, starts another copy, and returns where that stage begins.
    pub fn next(&mut self, rows: &Array<Eight>, items: &Array<Eight>, args: &FilterArgs) -> usize {
        let (count, slack) = (comptime!(self.kernel.tile.stages), comptime!(self.kernel.slack));
        let current = self.stage.read();
        sync_plane();
        #[unroll]
        for stage in 0..count {
            if current == stage {
                self.arrive(comptime!((stage + slack) % count));
                self.barriers.index(stage).wait_parity(self.parity.read());
                self.fill(rows, items, args, comptime!((stage + count - 1 - slack) % count));
            }
        }
        let wraps = current == count - 1;
        self.stage.store(select(wraps, 0usize, current + 1));
        self.parity.store(self.parity.read() ^ select(wraps, 1u32, 0u32));
        current * comptime!(self.kernel.tile.stage_vectors())
    }

    fn arrive(&self, #[comptime] stage: usize) {
        if UNIT_POS.is_multiple_of(32) {
            self.barriers.index(stage).arrive();
        }
    }

    fn fill(&mut self, rows: &Array<Eight>, items: &Array<Eight>, args: &FilterArgs, #[comptime] stage: usize) {
        if self.tile.read() < args.tiles {
            let has_rows = self.filled.read() >= self.rows_stay_after;
            if comptime!(self.kernel.bulk && self.kernel.rotate) {
                self.copy_in_turn(rows, items, args, has_rows, stage);
            } else if comptime!(self.kernel.bulk) {
                self.copy_in_bulk(rows, items, args, has_rows, stage);
            } else {
                self.copy_by_units(rows, items, args, has_rows, stage);
            }
            self.advance(args);
        }
    }

    fn advance(&mut self, args: &FilterArgs) {
        self.filled.store(self.filled.read() + 1);
        self.chunk.store(self.chunk.read() + 1);
        if self.chunk.read() == args.chunks {
            self.chunk.store(0usize);
            self.step.store(self.step.read() + 1);
            if self.step.read() == args.steps {
                self.step.store(0usize);
                self.tile.store(self.tile.read() + args.cubes);
                let (row, group) = origin(self.tile.read(), args, comptime!(self.kernel));
                self.filled.store(select(row == self.row.read(), self.filled.read(), 0usize));
                self.row.store(row);
                self.group.store(group);
            }
        }
    }

    /// The vector at which the next chunk of the rows starts.
    fn row_source(&self, args: &FilterArgs) -> usize {
        8 * (self.chunk.read() * args.row_tiles * comptime!(self.kernel.tile.rows()) + self.row.read())
    }

    /// The vector at which the next chunk of a position's run starts.
    fn item_source(&self, position: usize, args: &FilterArgs) -> usize {
        let position = self.step.read() * comptime!(self.kernel.tile.positions()) + position;
        8 * (self.chunk.read() * args.block * args.padded + line_of(position, self.group.read(), args, comptime!(self.kernel)))
    }

    /// The planes take turns to hand a whole stage to the copy engine, a run from each unit.
    fn copy_in_turn(&mut self, rows: &Array<Eight>, items: &Array<Eight>, args: &FilterArgs, has_rows: bool, #[comptime] stage: usize) {
        let tile = comptime!(self.kernel.tile);
        let (row_vectors, run) = (comptime!(8 * tile.rows()), comptime!(8 * tile.groups()));
        let position = UNIT_POS as usize - 32 * (self.filled.read() % comptime!(tile.planes()));
        if position < comptime!(tile.positions()) {
            let (barrier, base) = (self.barriers.index(stage), comptime!(stage * tile.stage_vectors()));
            if position == 0 {
                barrier.expect_tx(16 * (comptime!(run * tile.positions()) + select(has_rows, 0usize, row_vectors)) as u32);
                if !has_rows {
                    let from = self.row_source(args);
                    barrier.memcpy_async_tx(&rows.slice(from, from + row_vectors), &mut self.shared.slice_mut(base, base + row_vectors));
                }
            }
            let (from, to) = (self.item_source(position, args), base + row_vectors + position * comptime!(tile.position_stride()));
            barrier.memcpy_async_tx(&items.slice(from, from + run), &mut self.shared.slice_mut(to, to + run));
        }
    }

    /// The first units of each plane hand that plane's share to the copy engine.
    fn copy_in_bulk(&mut self, rows: &Array<Eight>, items: &Array<Eight>, args: &FilterArgs, has_rows: bool, #[comptime] stage: usize) {
        let tile = comptime!(self.kernel.tile);
        let (row_share, run, runs) = (comptime!(8 * tile.rows() / tile.planes()), comptime!(8 * tile.groups()), comptime!(tile.positions() / tile.planes()));
        let lane = UNIT_POS as usize % 32;
        if lane < runs {
            let (plane, barrier) = (UNIT_POS as usize / 32, self.barriers.index(stage));
            let base = comptime!(stage * tile.stage_vectors());
            let copies_rows = (lane == 0) & !has_rows;
            barrier.expect_tx(16 * (run + select(copies_rows, row_share, 0usize)) as u32);
            let position = plane * runs + lane;
            let from = self.item_source(position, args);
            let to = base + comptime!(8 * tile.rows()) + position * comptime!(tile.position_stride());
            barrier.memcpy_async_tx(&items.slice(from, from + run), &mut self.shared.slice_mut(to, to + run));
            if copies_rows {
                let (from, to) = (self.row_source(args) + plane * row_share, base + plane * row_share);
                barrier.memcpy_async_tx(&rows.slice(from, from + row_share), &mut self.shared.slice_mut(to, to + row_share));
            }
        }
    }

    /// Each unit starts its own 16-byte copies.
    fn copy_by_units(&mut self, rows: &Array<Eight>, items: &Array<Eight>, args: &FilterArgs, has_rows: bool, #[comptime] stage: usize) {
        let tile = comptime!(self.kernel.tile);
        let (units, run) = (comptime!(32 * tile.planes()), comptime!(8 * tile.groups()));
        let (unit, base) = (UNIT_POS as usize, comptime!(stage * tile.stage_vectors()));
        #[unroll]
        for index in 0..comptime!(run * tile.positions() / units) {
            let position = unit / run + comptime!(index * units / run);
            let from = self.item_source(position, args) + unit % run;
            let to = base + comptime!(8 * tile.rows()) + position * comptime!(tile.position_stride()) + unit % run;
            copy_async(&items.slice(from, from + 1), &mut self.shared.slice_mut(to, to + 1), 8u32);
        }
        if !has_rows {
            let source = self.row_source(args) + unit;
            #[unroll]
            for index in 0..comptime!(8 * tile.rows() / units) {
                let (from, to) = (source + index * units, base + unit + index * units);
                copy_async(&rows.slice(from, from + 1), &mut self.shared.slice_mut(to, to + 1), 8u32);
            }
        }
        self.barriers.index(stage).commit_copy_async();
    }
}
