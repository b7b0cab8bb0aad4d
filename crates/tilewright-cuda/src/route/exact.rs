//! The exact sum of an item with the cube's row.
//!
//! A sum is one chain of multiply-adds, so one unit must compute all of it. A short item is read
//! by that unit itself. For long ones that leaves the loads narrow, so a whole plane fetches
//! slabs of a few items into shared memory, and a few of its units follow one item each.

use cubecl::prelude::*;
use tilewright_core::route::RouteKernel;
use tilewright_kernels::route::score::{Four, extend};

const STAGED: usize = RouteKernel::STAGED;
const AREA: usize = RouteKernel::STAGING_VECTORS;
/// Vectors that a unit has in flight.
const LOADS: usize = STAGED * STAGED / 32;

#[cube]
pub fn direct_sum(
    rows: &Array<Four>,
    items: &Array<Four>,
    item: usize,
    vectors: usize,
    #[comptime] l2: bool,
) -> f32 {
    let (row, item) = (CUBE_POS * vectors, item * vectors);
    let mut sum = 0.0f32;
    let mut vector = 0usize;
    while vector + LOADS <= vectors {
        let mut waiting = Sequence::<Four>::new();
        #[unroll]
        for load in 0..LOADS {
            waiting.push(items[item + vector + load]);
        }
        #[unroll]
        for load in 0..LOADS {
            sum = extend(sum, rows[row + vector + load], *waiting.index(load), l2);
        }
        vector += LOADS;
    }
    while vector < vectors {
        sum = extend(sum, rows[row + vector], items[item + vector], l2);
        vector += 1;
    }
    sum
}

/// The sums of the items of the plane's first [`STAGED`] units. The whole plane must call it.
#[cube]
pub fn staged_sum(
    rows: &Array<Four>,
    items: &Array<Four>,
    item: usize,
    vectors: usize,
    staging: &mut SharedMemory<Four>,
    #[comptime] l2: bool,
) -> f32 {
    let (lane, area) = (UNIT_POS as usize % 32, UNIT_POS as usize / 32 * AREA);
    let (piece, row_area) = (lane % STAGED, area + STAGED * (STAGED + 1));
    let mut sources = Array::<usize>::new(LOADS);
    #[unroll]
    for load in 0..LOADS {
        sources[load] = plane_shuffle(item as u32, ((32 * load + lane) / STAGED) as u32) as usize * vectors;
    }
    // The last holds a vector of the row.
    let mut waiting = Array::<Four>::new(LOADS + 1);
    fetch(rows, items, &sources, &mut waiting, piece, vectors);
    let mut sum = 0.0f32;
    let mut start = 0usize;
    while start < vectors {
        // Zeros past the end of the row add nothing, if they are zeros in the item too.
        if start + piece >= vectors {
            #[unroll]
            for load in 0..LOADS + 1 {
                waiting[load] = Four::new(0.0f32);
            }
        }
        #[unroll]
        for load in 0..LOADS {
            staging[area + (32 * load + lane) / STAGED * (STAGED + 1) + piece] = waiting[load];
        }
        staging[row_area + lane] = waiting[LOADS];
        sync_plane();
        start += STAGED;
        if start < vectors {
            fetch(rows, items, &sources, &mut waiting, start + piece, vectors);
        }
        if lane < STAGED {
            #[unroll]
            for vector in 0..STAGED {
                sum = extend(
                    sum,
                    staging[row_area + vector],
                    staging[area + piece * (STAGED + 1) + vector],
                    l2,
                );
            }
        }
        sync_plane();
    }
    sum
}

#[cube]
fn fetch(
    rows: &Array<Four>,
    items: &Array<Four>,
    sources: &Array<usize>,
    waiting: &mut Array<Four>,
    vector: usize,
    vectors: usize,
) {
    let vector = min(vector, vectors - 1);
    #[unroll]
    for load in 0..LOADS {
        waiting[load] = items[sources[load] + vector];
    }
    waiting[LOADS] = rows[CUBE_POS * vectors + vector];
}
