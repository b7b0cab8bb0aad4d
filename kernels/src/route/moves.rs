//! Copies of rows, one unit for each word.

use super::args::MoveArgs;
use crate::grid::unit_number;
use cubecl::prelude::*;
use tilewright_core::route::Motion;

#[cube]
pub(super) fn move_rows(
    from: &Array<u32>,
    to: &mut Array<u32>,
    flagged: &Array<u32>,
    args: MoveArgs,
    #[comptime] motion: Motion,
) {
    let (row, column) = (unit_number() / args.width, unit_number() % args.width);
    if row < args.rows {
        let mut from_row = row;
        let mut to_row = row;
        if comptime!(motion == Motion::Gather) {
            from_row = flagged[args.first + row] as usize;
        }
        if comptime!(motion == Motion::Scatter) {
            to_row = flagged[args.first + row] as usize;
        }
        let mut word = 0u32;
        if column < args.from_stride {
            word = from[args.from_at + from_row * args.from_stride + column];
        }
        to[args.to_at + to_row * args.to_stride + column] = word;
    }
}
