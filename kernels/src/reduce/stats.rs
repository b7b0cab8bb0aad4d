//! Every statistic in one pass. A unit notes only the turn in which it met each extreme, and the
//! few units that hold the team's read that block again for the place.

use super::{
    moments::{Moments, WORDS},
    share::{BLOCK, ReduceArgs, Share, nodata},
};
use cubecl::prelude::*;
use tilewright_core::reduce::{Partial, ReduceKernel};

const NOWHERE: u32 = u32::MAX;

/// The first place in this turn's block that holds `value`, from the start of the piece.
#[cube]
fn find(cells: &Array<i32>, share: Share, turn: usize, value: f32, args: ReduceArgs) -> u32 {
    let block = share.block(cells, turn, args);
    let mut found = 0usize.runtime();
    #[unroll]
    for back in 0..BLOCK {
        let at = comptime!(BLOCK - 1 - back);
        found = select(!nodata(args).holds(block[at]) & (f32::reinterpret(block[at]) == value), at, found);
    }
    (share.place(turn, args) + found * args.members) as u32
}

/// Leaves a [`Partial`] for each segment of each line.
#[cube]
pub fn stats(cells: &Array<i32>, partials: &mut Array<u32>, args: ReduceArgs, #[comptime] units: usize) {
    let (share, unit) = (Share::of_unit(args), UNIT_POS as usize);
    let mut own = Moments::none();
    let mut least_turn = 0usize.runtime();
    let mut greatest_turn = 0usize.runtime();
    let mut least = 0.0f32.runtime();
    let mut greatest = 0.0f32.runtime();
    for turn in 0..args.turns {
        let first = own.count == 0;
        own.take(&share.block(cells, turn, args), nodata(args));
        least_turn = select(first | (own.least < least), turn, least_turn);
        greatest_turn = select(first | (own.greatest > greatest), turn, greatest_turn);
        if (turn + 1) % ReduceKernel::STRETCH == 0 {
            own.carry();
        }
        least = own.least;
        greatest = own.greatest;
    }
    let any = own.count != 0;

    let mut shared = SharedMemory::<u32>::new(comptime!(WORDS * units));
    let places = SharedMemory::<Atomic<u32>>::new(comptime!(2 * units));
    places[unit].store(NOWHERE);
    places[unit + units].store(NOWHERE);
    let mut left = args.members;
    own.write(&mut shared.slice_mut(WORDS * unit, WORDS * (unit + 1)));
    sync_cube();
    while left > 1 {
        let half = left.div_ceil(2);
        if share.working & (share.member + half < left) {
            let other = WORDS * (unit + half * args.member_step);
            let mut theirs = Moments::read(&shared.slice(other, other + WORDS));
            own.merge(&mut theirs);
            own.write(&mut shared.slice_mut(WORDS * unit, WORDS * (unit + 1)));
        }
        left = half;
        sync_cube();
    }

    let leader = share.team * args.team_step;
    let team = Moments::read(&shared.slice(WORDS * leader, WORDS * (leader + 1)));
    if any & (least == team.least) {
        places[leader].fetch_min(find(cells, share, least_turn, least, args));
    }
    if any & (greatest == team.greatest) {
        places[leader + units].fetch_min(find(cells, share, greatest_turn, greatest, args));
    }
    sync_cube();
    if share.working & (share.member == 0) {
        let at = ((share.base + share.team) * args.segments + share.segment) * Partial::WORDS;
        partials[at] = places[unit].load();
        partials[at + 1] = places[unit + units].load();
        own.write(&mut partials.slice_mut(at + 2, at + Partial::WORDS));
    }
}
