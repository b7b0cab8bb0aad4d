//! Keeps the nearest of each row's candidates, a unit for each row. It is global only if no other
//! atom can be as near. Distances are not negative, so they are compared by their bits.

use super::{
    args::{FINER, PieceArgs, WIDER, row_at},
    solve::{CEILING, DISTANCE, FLOOR, STATE},
};
use crate::grid::unit_number;
use cubecl::prelude::*;
use tilewright_core::encode::{Fit, Status};

const GLOBAL: u32 = Status::Global as u32;
const LOCAL: u32 = Status::Local as u32;
const INVALID: u32 = Status::Invalid as u32;

#[cube]
fn list(lists: &mut Array<Atomic<u32>>, counter: usize, start: usize, row: usize) {
    let place = lists[counter].fetch_add(1) as usize;
    lists[start + place].store(row as u32);
}

#[cube]
pub fn pick(
    work: &Array<u32>,
    fits: &mut Array<Vector<u32, Const<4>>>,
    lists: &mut Array<Atomic<u32>>,
    args: PieceArgs,
) {
    let place = unit_number();
    if place < args.rows {
        let (row, first) = (row_at(&work.to_slice(), place, args), args.fits_at + place * args.candidates);
        let mut best = first;
        let mut others = u32::MAX.runtime();
        // Two in a turn, to keep the loop short.
        for turn in 0..args.candidates / 2 {
            #[unroll]
            for half in 1..3usize {
                if 2 * turn + half < args.candidates {
                    let next = first + 2 * turn + half;
                    let nearer = work[next + DISTANCE * args.column] < work[best + DISTANCE * args.column];
                    others = others.min(work[select(nearer, best, next) + FLOOR * args.column]);
                    best = select(nearer, next, best);
                }
            }
        }
        let mut words = Array::<u32>::new(Fit::WORDS);
        #[unroll]
        for word in 0..Fit::WORDS {
            words[word] = work[best + word * args.column];
        }

        let mut open = false;
        if words[STATE] & Fit::STATUS != INVALID {
            let (beats_rival, apart) = (words[STATE] & Fit::BEATS_RIVAL != 0, words[CEILING] < others);
            words[FLOOR] = select(beats_rival, words[FLOOR].min(others), 0u32);
            if (words[STATE] & Fit::STATUS == GLOBAL) & !(beats_rival & apart) {
                words[STATE] |= LOCAL;
            }
            if args.finer_at == 0 {
                words[STATE] |= Fit::RETRIED;
            } else if (args.wider_at != 0) & !beats_rival {
                list(lists, WIDER, args.wider_at, row);
                open = true;
            } else if (words[STATE] & Fit::SETTLED == 0) | !apart {
                list(lists, FINER, args.finer_at, row);
                open = true;
            }
        }
        let status = words[STATE] & Fit::STATUS;
        if !open & (status != GLOBAL) {
            lists[status as usize].fetch_add(1);
        }
        #[unroll]
        for four in 0..comptime!(Fit::WORDS / 4) {
            let mut values = Vector::<u32, Const<4>>::new(0u32);
            #[unroll]
            for i in 0..4usize {
                values[i] = words[comptime!(4 * four + i)];
            }
            fits[row * comptime!(Fit::WORDS / 4) + four] = values;
        }
    }
}
