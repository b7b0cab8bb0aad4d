//! The best many entries of a segment, by one cube, unsorted.
//!
//! An entry is a 64-bit number: its key, then its inverted tag. Each pass counts the next byte
//! of the entries that match the bytes found so far, which narrows down the `kept`-th best.

use super::{
    args::SelectArgs,
    entry::{Entry, empty, read_entry, write_entry},
    pool::Counter,
    select::Segment,
};
use cubecl::prelude::*;
use tilewright_core::route::Source;

const BINS: usize = 256;
/// Entries that a unit loads before it needs the first.
const UNROLL: usize = 8;

/// The entries from `at` on, a cube apart. Those past the end repeat the last.
#[cube]
fn load(segment: &Segment, from: &Array<u32>, at: usize) -> Array<Entry> {
    let mut entries = Array::<Entry>::new(UNROLL);
    #[unroll]
    for turn in 0..UNROLL {
        entries[turn] = segment.get(from, (at + turn * CUBE_DIM as usize).min(segment.count - 1));
    }
    entries
}

#[cube]
pub(super) fn select_many(
    from: &Array<u32>,
    lists: &mut Array<u32>,
    args: SelectArgs,
    #[comptime] source: Source,
) {
    if CUBE_POS >= args.rows * args.segments {
        terminate!();
    }
    let (unit, units) = (UNIT_POS as usize, CUBE_DIM as usize);
    let segment = Segment::of_cube(&args, source);
    let bins = SharedMemory::<Atomic<u32>>::new(BINS);
    // The chosen byte, the entries still wanted from its bin, and the size of that bin.
    let mut choice = SharedMemory::<u32>::new(3usize);
    let mut taken = Counter::zeroed();

    let mut high = 0u32;
    let mut low = 0u32;
    let mut high_mask = 0u32;
    let mut low_mask = 0u32;
    let mut wanted = args.kept as u32;
    let mut matching = segment.count as u32;
    let mut pass = 0u32;
    while (pass < 8) & (matching > wanted) {
        let shift = 24 - 8 * (pass % 4);
        for bin in range_stepped(unit, BINS, units) {
            bins[bin].store(0);
        }
        sync_cube();
        for at in range_stepped(unit, segment.count, UNROLL * units) {
            let entries = load(&segment, from, at);
            #[unroll]
            for turn in 0..UNROLL {
                let entry = entries[turn];
                let matches = ((entry[0] & high_mask) == high) & ((!entry[1] & low_mask) == low);
                if matches & (at + turn * units < segment.count) {
                    bins[((select(pass < 4, entry[0], !entry[1]) >> shift) & 255) as usize].fetch_add(1);
                }
            }
        }
        sync_cube();
        if unit == 0 {
            let mut left = wanted;
            let mut bin = BINS.runtime() - 1;
            let mut size = bins[bin].load();
            while size < left {
                left -= size;
                bin -= 1;
                size = bins[bin].load();
            }
            choice[0] = bin as u32;
            choice[1] = left;
            choice[2] = size;
        }
        sync_cube();
        if pass < 4 {
            high |= choice[0] << shift;
            high_mask |= 255u32 << shift;
        } else {
            low |= choice[0] << shift;
            low_mask |= 255u32 << shift;
        }
        wanted = choice[1];
        matching = choice[2];
        pass += 1;
    }

    // A selection from the lists would overwrite its own input, so it goes by the spare slot.
    let out = if comptime!(source == Source::Lists) { segment.list + args.spare } else { segment.out };
    sync_cube();
    for at in range_stepped(unit, segment.count, UNROLL * units) {
        let entries = load(&segment, from, at);
        #[unroll]
        for turn in 0..UNROLL {
            let entry = entries[turn];
            let wins = (entry[0] != 0) & ((entry[0] > high) | ((entry[0] == high) & (!entry[1] >= low)));
            if wins & (at + turn * units < segment.count) {
                write_entry(lists, out + taken.take(), entry);
            }
        }
    }
    for at in range_stepped(taken.total() + unit, args.kept, units) {
        write_entry(lists, out + at, empty());
    }
    if comptime!(source == Source::Lists) {
        sync_storage();
        for at in range_stepped(unit, args.kept, units) {
            write_entry(lists, segment.out + at, read_entry(from, out + at));
        }
    }
}
