//! The filter's pipeline from global to shared memory.
//!
//! A stage holds one chunk of the tile's rows, then that chunk of its items, a run of groups for
//! each position. Copies run a few stages ahead of the arithmetic, across steps and tiles.
//!
//! One barrier for each stage does two jobs. It opens when the stage's copies have landed and
//! every unit has arrived, and a unit arrives once it has finished with an earlier stage. So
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
    (
        tile % args.row_tiles * comptime!(kernel.tile.rows()),
        tile / args.row_tiles * comptime!(kernel.tile.groups()),
    )
}

/// The line of the rounded items at `position` of the run of groups from `group` on. Past the end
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
    step: RuntimeCell<usize>,
    chunk: RuntimeCell<usize>,
    /// Stages filled in this tile.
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
    pub fn start(
        rows: &Array<Eight>,
        items: &Array<Eight>,
        args: &FilterArgs,
        #[comptime] kernel: FilterKernel,
    ) -> Stages {
        let count = comptime!(kernel.tile.stages);
        // Without the copy engine, each unit's copies arrive as well as the unit.
        let arrivals = CUBE_DIM * comptime!(if kernel.bulk { 1u32 } else { 2u32 });
        let mut barriers = Sequence::<Shared<Barrier>>::new();
        #[unroll]
        for _ in 0..count {
            barriers.push(Barrier::shared(arrivals, UNIT_POS == 0));
        }
        if comptime!(kernel.bulk) {
            sync_async_proxy_shared();
            sync_cube();
        }
        let mut stages = Stages {
            shared: SharedMemory::new_aligned(comptime!(count * kernel.tile.stage_vectors()), 128usize),
            barriers,
            stage: RuntimeCell::<usize>::new(0usize),
            parity: RuntimeCell::<u32>::new(0u32),
            tile: RuntimeCell::<usize>::new(CUBE_POS),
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
        #[unroll]
        for stage in 0..kernel.slack {
            stages.barriers.index(stage).arrive();
        }
        stages
    }

    /// Waits for the next stage, starts another copy, and returns where that stage begins.
    pub fn next(&mut self, rows: &Array<Eight>, items: &Array<Eight>, args: &FilterArgs) -> usize {
        let count = comptime!(self.kernel.tile.stages);
        let stage = self.stage.read();
        // CubeCL has no array of barriers.
        match stage {
            0 => self.pass(0usize),
            1 => self.pass(1usize),
            2 => self.pass(comptime!(2 % count)),
            _ => self.pass(comptime!(3 % count)),
        }
        let ahead = stage + comptime!(count - 1 - self.kernel.slack);
        self.fill(rows, items, args, select(ahead < count, ahead, ahead - count));
        let wraps = stage == count - 1;
        self.stage.store(select(wraps, 0usize, stage + 1));
        self.parity.store(self.parity.read() ^ select(wraps, 1u32, 0u32));
        stage * comptime!(self.kernel.tile.stage_vectors())
    }

    fn pass(&self, #[comptime] stage: usize) {
        self.barriers.index(comptime!((stage + self.kernel.slack) % self.kernel.tile.stages)).arrive();
        self.barriers.index(stage).wait_parity(self.parity.read());
    }

    fn fill(&mut self, rows: &Array<Eight>, items: &Array<Eight>, args: &FilterArgs, stage: usize) {
        if comptime!(self.kernel.bulk) {
            self.copy_in_bulk(rows, items, args, stage);
        } else if self.tile.read() < args.tiles {
            self.copy_by_units(rows, items, args, stage);
        }
        // With no branch, this mingles with the arithmetic and costs nothing.
        let step_ends = self.chunk.read() + 1 == args.chunks;
        let tile_ends = step_ends & (self.step.read() + 1 == args.steps);
        self.chunk.store(select(step_ends, 0usize, self.chunk.read() + 1));
        self.step.store(select(tile_ends, 0usize, self.step.read() + select(step_ends, 1usize, 0usize)));
        self.filled.store(select(tile_ends, 0usize, self.filled.read() + 1));
        self.tile.store(self.tile.read() + select(tile_ends, args.cubes, 0usize));
    }

    /// The vector at which the next chunk starts, of the rows from `row` on.
    fn row_source(&self, row: usize, args: &FilterArgs) -> usize {
        8 * (self.chunk.read() * args.row_tiles * comptime!(self.kernel.tile.rows()) + row)
    }

    /// The vector at which the next chunk starts, of the run at a position of this step.
    fn item_source(&self, position: usize, group: usize, args: &FilterArgs) -> usize {
        let position = self.step.read() * comptime!(self.kernel.tile.positions()) + position;
        8 * (self.chunk.read() * args.block * args.padded
            + line_of(position, group, args, comptime!(self.kernel)))
    }

    /// The planes take turns to hand a whole stage to the copy engine, a run from each unit.
    fn copy_in_bulk(&mut self, rows: &Array<Eight>, items: &Array<Eight>, args: &FilterArgs, stage: usize) {
        let tile = comptime!(self.kernel.tile);
        let (row_vectors, run) = (comptime!(8 * tile.rows()), comptime!(8 * tile.groups()));
        let turn = (stage + comptime!(tile.stages) * self.parity.read() as usize) % comptime!(tile.planes());
        let position = UNIT_POS as usize - 32 * turn;
        if (position < comptime!(tile.positions())) & (self.tile.read() < args.tiles) {
            let base = stage * comptime!(tile.stage_vectors());
            let (row, group) = origin(self.tile.read(), args, comptime!(self.kernel));
            let needs_rows = self.filled.read() < self.rows_stay_after;
            let bytes = 16 * (comptime!(run * tile.positions()) + select(needs_rows, row_vectors, 0usize));
            let (row_source, from) = (self.row_source(row, args), self.item_source(position, group, args));
            let to = base + row_vectors + position * comptime!(tile.position_stride());
            #[unroll]
            for index in 0..tile.stages {
                if index == stage {
                    let barrier = self.barriers.index(index);
                    if position == 0 {
                        barrier.expect_tx(bytes as u32);
                        if needs_rows {
                            let source = rows.slice(row_source, row_source + row_vectors);
                            barrier.memcpy_async_tx(
                                &source,
                                &mut self.shared.slice_mut(base, base + row_vectors),
                            );
                        }
                    }
                    barrier.memcpy_async_tx(
                        &items.slice(from, from + run),
                        &mut self.shared.slice_mut(to, to + run),
                    );
                }
            }
        }
    }

    /// Each unit starts its own 16-byte copies.
    fn copy_by_units(&mut self, rows: &Array<Eight>, items: &Array<Eight>, args: &FilterArgs, stage: usize) {
        let tile = comptime!(self.kernel.tile);
        let (units, run) = (comptime!(32 * tile.planes()), comptime!(8 * tile.groups()));
        let (unit, base) = (UNIT_POS as usize, stage * comptime!(tile.stage_vectors()));
        let (row, group) = origin(self.tile.read(), args, comptime!(self.kernel));
        #[unroll]
        for index in 0..comptime!(run * tile.positions() / units) {
            let position = unit / run + comptime!(index * units / run);
            let from = self.item_source(position, group, args) + unit % run;
            let to =
                base + comptime!(8 * tile.rows()) + position * comptime!(tile.position_stride()) + unit % run;
            copy_async(&items.slice(from, from + 1), &mut self.shared.slice_mut(to, to + 1), 8u32);
        }
        if self.filled.read() < self.rows_stay_after {
            let source = self.row_source(row, args) + unit;
            #[unroll]
            for index in 0..comptime!(8 * tile.rows() / units) {
                let (from, to) = (source + index * units, base + unit + index * units);
                copy_async(&rows.slice(from, from + 1), &mut self.shared.slice_mut(to, to + 1), 8u32);
            }
        }
        #[unroll]
        for index in 0..tile.stages {
            if index == stage {
                self.barriers.index(index).commit_copy_async();
            }
        }
    }
}
