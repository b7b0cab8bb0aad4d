//! The scalars of the reduce kernels, and each unit's share of the cells.

use crate::{
    cells::{MISSING, Nodata},
    define::scalars,
};
use cubecl::prelude::*;
use tilewright_core::reduce::ReduceKernel;

pub const BLOCK: usize = ReduceKernel::BLOCK;

scalars! {
    /// One piece.
    ReduceArgs {
        /// Where it starts in the binding.
        start,
        lines,
        len,
        /// The cells from one line to the next, and from one place to the next.
        line_step,
        step,
        segments,
        /// The [`Teams`](tilewright_core::reduce::Teams).
        teams,
        members,
        turns,
        /// The units from one team to the next, and from one member to the next.
        team_step,
        member_step,
        factor,
        first,
        span,
        bins,
        /// The bits of the first and last edges, and of the [`Guess`](tilewright_core::reduce::Guess).
        low,
        high,
        scale,
        offset,
        error,
    }
}

#[cube]
pub fn nodata(args: ReduceArgs) -> Nodata {
    Nodata { factor: args.factor, first: args.first, span: args.span }
}

/// A unit's place in its team, and the team's segment.
#[derive(CubeType, Clone, Copy)]
pub struct Share {
    /// The cube's first line.
    pub base: usize,
    pub team: usize,
    pub member: usize,
    pub segment: usize,
    /// Whether it has a line at all.
    pub working: bool,
}

#[cube]
impl Share {
    /// Ends the spare cubes of a folded grid.
    pub fn of_unit(args: ReduceArgs) -> Share {
        let (groups, unit) = (args.lines.div_ceil(args.teams), UNIT_POS as usize);
        let (base, segment) = (CUBE_POS % groups * args.teams, CUBE_POS / groups);
        if segment >= args.segments {
            terminate!();
        }
        let (team, member) = (unit / args.team_step % args.teams, unit / args.member_step % args.members);
        Share {
            base,
            team,
            member,
            segment,
            working: (unit < args.teams * args.members) & (base + team < args.lines),
        }
    }

    /// The place along the line of the first cell of this turn's block. The others are `members` apart.
    pub fn place(&self, turn: usize, args: ReduceArgs) -> usize {
        (self.segment * args.turns + turn) * BLOCK * args.members + self.member
    }

    /// The bits of that block. Cells past the line's end are missing.
    pub fn block(&self, cells: &Array<i32>, turn: usize, args: ReduceArgs) -> Array<i32> {
        let place = self.place(turn, args);
        let (first, step) = (
            args.start + (self.base + self.team) * args.line_step + place * args.step,
            args.members * args.step,
        );
        let mut block = Array::<i32>::new(BLOCK);
        if self.working & (place + comptime!(BLOCK - 1) * args.members < args.len) {
            #[unroll]
            for at in 0..BLOCK {
                block[at] = cells[first + at * step];
            }
        } else {
            #[unroll]
            for at in 0..BLOCK {
                block[at] = MISSING;
                if self.working & (place + at * args.members < args.len) {
                    block[at] = cells[first + at * step];
                }
            }
        }
        block
    }
}
