//! Exact scores. Each is one chain of fused multiply-adds over the values in order, so its bits
//! depend on neither the tile, the batch nor the kernel that computed it.
//!
//! A cube scores a tile of rows by items. Slabs of both pass through shared memory, the next one
//! waiting in registers meanwhile, and each unit keeps a small block of sums.

#![allow(missing_docs, reason = "#[cube] derives an undocumented module for each function")]

use super::args::{NormArgs, ScoreArgs};
use crate::grid::unit_number;
use cubecl::prelude::*;
use tilewright_core::route::ScoreTile;

/// Four consecutive values of a row or item.
pub type Four = Vector<f32, Const<4>>;

/// The one dot routine: takes a score four values further.
#[cube]
pub fn extend(sum: f32, row: Four, item: Four, #[comptime] l2: bool) -> f32 {
    let mut sum = sum;
    #[unroll]
    for i in 0..4usize {
        if l2 {
            let difference = row[i] - item[i];
            sum = fma(difference, difference, sum);
        } else {
            sum = fma(row[i], item[i], sum);
        }
    }
    sum
}

/// The bias of an item of a shard, or 0.
#[cube]
pub fn bias_of(items: &Array<Four>, bias_at: usize, item: usize) -> f32 {
    let mut bias = 0.0f32;
    if bias_at != 0 {
        bias = items[bias_at + item][0];
    }
    bias
}

/// Sums of squares outside this range are computed again at another scale.
const SMALL_SQUARES: f32 = 1.0 / (1u128 << 80) as f32;
const LARGE_SQUARES: u32 = f32::MAX.to_bits();

#[cube]
fn sum_of_squares(scores: &Slice<f32>, first: usize, block: usize, scale: f32) -> f32 {
    let mut squares = 0.0f32;
    for member in 0..block {
        let score = scores[first + member] * scale;
        squares = fma(score, score, squares);
    }
    squares
}

/// The norm of a block's scores, wherever in the range of f32 it lies.
#[cube]
pub fn norm_of(scores: &Slice<f32>, first: usize, block: usize) -> f32 {
    let squares = sum_of_squares(scores, first, block, 1.0f32);
    let mut norm = f32::sqrt(squares);
    let large = u32::reinterpret(squares) > LARGE_SQUARES;
    if large | (squares < SMALL_SQUARES) {
        let scale = select(large, SMALL_SQUARES, comptime!(1.0 / SMALL_SQUARES));
        let back = select(large, comptime!(1.0 / SMALL_SQUARES), SMALL_SQUARES);
        norm = f32::sqrt(sum_of_squares(scores, first, block, scale)) * back;
    }
    norm
}

/// One side of the tile on its way from global to shared memory.
#[derive(CubeType)]
struct Slab {
    shared: SharedMemory<Four>,
    /// Where each vector that this unit moves starts in global memory.
    sources: Array<usize>,
    waiting: Array<Four>,
    #[cube(comptime)]
    lines: usize,
    #[cube(comptime)]
    tile: ScoreTile,
}

#[cube]
impl Slab {
    /// `lines` rows or items from `first` on. Those from `end` on repeat the last.
    fn of(
        first: usize,
        end: usize,
        vectors: usize,
        #[comptime] lines: usize,
        #[comptime] tile: ScoreTile,
    ) -> Slab {
        let loads = comptime!((lines * tile.depth).div_ceil(tile.units()));
        let mut sources = Array::<usize>::new(loads);
        #[unroll]
        for load in 0..loads {
            let line = (UNIT_POS as usize + comptime!(load * tile.units())) / tile.depth;
            sources[load] = (first + line).min(end - 1) * vectors;
        }
        let shared = SharedMemory::new(comptime!(tile.depth * tile.stride(lines)));
        Slab { shared, sources, waiting: Array::new(loads), lines, tile }
    }

    /// Loads the slab that starts at vector `start`, with zeros past the end.
    fn fetch(&mut self, source: &Array<Four>, start: usize, vectors: usize) {
        let vector = start + UNIT_POS as usize % comptime!(self.tile.depth);
        #[unroll]
        for load in 0..comptime!((self.lines * self.tile.depth).div_ceil(self.tile.units())) {
            self.waiting[load] = Four::new(0.0f32);
            if vector < vectors {
                self.waiting[load] = source[self.sources[load] + vector];
            }
        }
    }

    fn share(&mut self) {
        let (lines, depth) = (comptime!(self.lines), comptime!(self.tile.depth));
        #[unroll]
        for load in 0..comptime!((lines * depth).div_ceil(self.tile.units())) {
            let line = (UNIT_POS as usize + comptime!(load * self.tile.units())) / depth;
            if comptime!(lines * depth >= self.tile.units()) || line < lines {
                self.shared[UNIT_POS as usize % depth * comptime!(self.tile.stride(lines)) + line] =
                    self.waiting[load];
            }
        }
    }

    fn get(&self, line: usize, #[comptime] depth: usize) -> Four {
        self.shared[comptime!(depth * self.tile.stride(self.lines)) + line]
    }
}

#[cube]
pub(super) fn score(
    rows: &Array<Four>,
    items: &Array<Four>,
    scores: &mut Array<f32>,
    args: ScoreArgs,
    #[comptime] tile: ScoreTile,
    #[comptime] l2: bool,
) {
    let (tile_rows, tile_items) = (comptime!(tile.rows()), comptime!(tile.items()));
    let row_tiles = args.rows.div_ceil(tile_rows);
    let (top, left) = (CUBE_POS % row_tiles * tile_rows, CUBE_POS / row_tiles * tile_items);
    if left >= args.items {
        terminate!();
    }
    let (down, across) = (UNIT_POS as usize / tile.units_across, UNIT_POS as usize % tile.units_across);
    let mut row_slab = Slab::of(top, args.rows, args.vectors, tile_rows, tile);
    let mut item_slab = Slab::of(args.first + left, args.first + args.items, args.vectors, tile_items, tile);
    let mut sums = Array::<f32>::new(comptime!(tile.unit_rows * tile.unit_items));
    #[unroll]
    for sum in 0..comptime!(tile.unit_rows * tile.unit_items) {
        sums[sum] = 0.0;
    }

    row_slab.fetch(rows, 0usize, args.vectors);
    item_slab.fetch(items, 0usize, args.vectors);
    for start in range_stepped(0usize, args.vectors, tile.depth) {
        row_slab.share();
        item_slab.share();
        sync_cube();
        row_slab.fetch(rows, start + tile.depth, args.vectors);
        item_slab.fetch(items, start + tile.depth, args.vectors);
        #[unroll]
        for depth in 0..tile.depth {
            let mut item = Sequence::<Four>::new();
            #[unroll]
            for j in 0..tile.unit_items {
                item.push(item_slab.get(across + j * tile.units_across, depth));
            }
            #[unroll]
            for i in 0..tile.unit_rows {
                let row = row_slab.get(down + i * tile.units_down, depth);
                #[unroll]
                for j in 0..tile.unit_items {
                    sums[i * tile.unit_items + j] =
                        extend(sums[i * tile.unit_items + j], row, *item.index(j), l2);
                }
            }
        }
        sync_cube();
    }

    #[unroll]
    for j in 0..tile.unit_items {
        let item = left + across + j * tile.units_across;
        if item < args.items {
            let bias = bias_of(items, args.bias_at, args.first + item);
            #[unroll]
            for i in 0..tile.unit_rows {
                let row = top + down + i * tile.units_down;
                if row < args.rows {
                    scores[row * args.items + item] = sums[i * tile.unit_items + j] + bias;
                }
            }
        }
    }
}

/// One unit for each block.
#[cube]
pub(super) fn norms(scores: &Array<f32>, norms: &mut Array<f32>, args: NormArgs) {
    let at = unit_number();
    if at < args.norms {
        norms[at] = norm_of(&scores.slice(0, args.norms * args.block), at * args.block, args.block);
    }
}
