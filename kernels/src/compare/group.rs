//! The part of a tile that one cube takes.

use super::args::TileArgs;
use cubecl::prelude::*;

/// Some left records, and a chunk of the right records that their runs span. The chunk is empty
/// for a spare cube. Neighbouring cubes share a chunk, which keeps it in the cache.
#[derive(CubeType, Clone, Copy)]
pub struct Group {
    /// The first left record in the sheet, and how many there are.
    pub left: usize,
    pub lefts: usize,
    /// The chunk.
    pub start: usize,
    pub end: usize,
    runs_at: usize,
}

#[cube]
impl Group {
    pub fn of_cube(book: &Array<u32>, args: TileArgs) -> Group {
        let groups = args.lefts.div_ceil(args.group);
        let first = CUBE_POS % groups * args.group;
        let (lefts, runs_at) = ((args.lefts - first).min(args.group), args.runs_at + 2 * first);
        let start = book[runs_at] as usize + CUBE_POS / groups * args.span;
        let end = (book[runs_at + 2 * lefts - 1] as usize).min(start + args.span);
        Group { left: args.left + first, lefts, start, end, runs_at }
    }

    /// A bit for each left record that pairs with `right`.
    pub fn partners(&self, book: &Array<u32>, right: usize) -> u32 {
        let mut partners = 0xFFFF_FFFFu32 >> (32 - self.lefts as u32);
        // Runs only move forward, so a record in both the first and the last is in all.
        if (right < book[self.runs_at + 2 * self.lefts - 2] as usize)
            | (right >= book[self.runs_at + 1] as usize)
        {
            partners = 0;
            for left in 0..self.lefts {
                let (start, end) =
                    (book[self.runs_at + 2 * left] as usize, book[self.runs_at + 2 * left + 1] as usize);
                partners |= u32::cast_from((right >= start) & (right < end)) << left as u32;
            }
        }
        partners
    }
}
