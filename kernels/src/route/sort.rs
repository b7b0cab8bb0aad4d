//! One pass of a merge sort, with a unit for each entry: its place is its place in its own run,
//! plus the entries that precede it in the three runs beside it.

use super::{
    args::SortArgs,
    entry::{beats, read_entry, write_entry},
};
use crate::grid::unit_number;
use cubecl::prelude::*;

const WAYS: usize = 4;

#[cube]
pub(super) fn merge_runs(lists: &mut Array<u32>, args: SortArgs) {
    let (row, at) = (unit_number() / args.kept, unit_number() % args.kept);
    if row < args.rows {
        let from = row * args.list_stride + args.from;
        let mine = read_entry(lists, from + at);
        let my_run = at / args.run;
        let first_run = my_run - my_run % WAYS;
        let mut place = first_run * args.run + at % args.run;
        for run in first_run..(first_run + WAYS).min(args.kept.div_ceil(args.run)) {
            let start = run * args.run;
            let mut low = start;
            let mut high = select(run == my_run, start, (start + args.run).min(args.kept));
            while low < high {
                let middle = (low + high) / 2;
                let other = read_entry(lists, from + middle);
                // Among equal entries, which are empty ones, the earlier run goes first.
                if beats(other, mine) | ((run < my_run) & !beats(mine, other)) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            place += low - start;
        }
        write_entry(lists, row * args.list_stride + args.to + place, mine);
    }
}
