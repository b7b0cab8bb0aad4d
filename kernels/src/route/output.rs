//! From sorted lists to the caller's arrays.

use super::{
    args::OutputArgs,
    entry::{INVALID, read_entry, write_answer},
};
use crate::grid::unit_number;
use cubecl::prelude::*;
use tilewright_core::route::EMPTY_INDEX;

const NAN: u32 = f32::NAN.to_bits();

#[cube]
fn filled(lists: &Array<u32>, row: usize, args: &OutputArgs) -> usize {
    select(read_entry(lists, row * args.list_stride)[0] == INVALID, 0usize, args.kept)
}

/// One unit for each slot of the answer.
#[cube]
pub(super) fn emit(lists: &Array<u32>, indices: &mut Array<u32>, scores: &mut Array<u32>, args: OutputArgs) {
    let at = unit_number();
    let (row, rank) = (at / args.top, at % args.top);
    if row < args.rows {
        if rank < filled(lists, row, &args) {
            write_answer(indices, scores, at, read_entry(lists, row * args.list_stride + rank));
        } else {
            indices[at] = EMPTY_INDEX;
            scores[at] = NAN;
        }
    }
}

/// One unit for each row. The second word of `tally` counts the invalid ones.
#[cube]
pub(super) fn count(
    lists: &Array<u32>,
    counts: &mut Array<u32>,
    tally: &mut Array<Atomic<u32>>,
    args: OutputArgs,
) {
    let row = unit_number();
    if row < args.rows {
        let count = filled(lists, row, &args);
        counts[row] = count as u32;
        if count == 0 {
            tally[1].fetch_add(1);
        }
    }
}
