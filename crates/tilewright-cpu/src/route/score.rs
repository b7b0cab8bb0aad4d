//! Exact scores of a batch of rows against a tile of items.
//!
//! Each score is one chain of fused multiply-adds over the values in order, as on the GPU. The
//! rows are packed side by side in *panels*, one row to a SIMD lane. The items are read where they
//! lie, a value at a time, so a dictionary needs no copy. The scores of a few items against one
//! panel stay in registers.

use super::one_row;
use pulp::{Arch, Simd, WithSimd};
use tilewright_core::{fit::Split, route::CpuRoutePlan};

/// Values of each row and item in one pass, so that the batch's share stays in the L2 cache.
const DEPTH: usize = 256;

/// The f32 values in one SIMD vector.
pub fn lanes(simd: Arch) -> usize {
    struct Lanes;
    impl WithSimd for Lanes {
        type Output = usize;
        fn with_simd<S: Simd>(self, _: S) -> usize {
            S::F32_LANES
        }
    }
    simd.dispatch(Lanes)
}

/// Floats that start on a cache line.
struct Aligned(Vec<Line>);

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([f32; 16]);

impl Aligned {
    fn zeroed(len: usize) -> Self {
        Self(bytemuck::zeroed_vec(len.div_ceil(16)))
    }

    fn get(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }

    fn get_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// A batch of rows packed in panels, and room for their scores against one tile.
pub struct Batch<'a> {
    rows: &'a [f32],
    simd: Arch,
    dim: usize,
    /// Vectors across a panel.
    vectors: usize,
    padded_rows: usize,
    panels: Aligned,
    scores: Aligned,
}

impl<'a> Batch<'a> {
    pub fn new(simd: Arch, rows: &'a [f32], dim: usize) -> Self {
        let (lanes, count) = (lanes(simd), rows.len() / dim);
        // AVX2 has 16 vector registers; AVX-512 and NEON have 32.
        let vectors = count.div_ceil(lanes).min(if lanes == 8 { 2 } else { 4 }).next_power_of_two();
        let (width, padded_rows) = (vectors * lanes, count.next_multiple_of(vectors * lanes));
        let mut panels = Aligned::zeroed(padded_rows * dim);
        for (rows, panel) in rows.chunks(width * dim).zip(panels.get_mut().chunks_mut(width * dim)) {
            for (lane, row) in rows.chunks_exact(dim).enumerate() {
                panel.chunks_exact_mut(width).zip(row).for_each(|(line, value)| line[lane] = *value);
            }
        }
        let scores = Aligned::zeroed(padded_rows * CpuRoutePlan::TILE_ITEMS);
        Self { rows, simd, dim, vectors, padded_rows, panels, scores }
    }

    /// Rows in the batch, padded to whole panels.
    pub fn padded_rows(&self) -> usize {
        self.padded_rows
    }

    /// For each of a tile's row-major `items`, its score with each padded row: dot products, or
    /// squared distances.
    pub fn score(&mut self, items: &[f32], l2: bool) -> &mut [f32] {
        let len = items.len() / self.dim * self.padded_rows;
        self.simd.dispatch(Scoring { batch: self, items, l2 });
        &mut self.scores.get_mut()[..len]
    }
}

struct Scoring<'a, 'rows> {
    batch: &'a mut Batch<'rows>,
    items: &'a [f32],
    l2: bool,
}

impl WithSimd for Scoring<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Batch { rows, dim, vectors, padded_rows, ref mut scores, .. } = *self.batch;
        match (vectors, self.l2) {
            (_, false) if rows.len() == dim => {
                one_row::score::<S, false>(simd, rows, self.items, scores.get_mut(), padded_rows)
            }
            (_, true) if rows.len() == dim => {
                one_row::score::<S, true>(simd, rows, self.items, scores.get_mut(), padded_rows)
            }
            (1, false) => self.run::<S, 8, 1, false>(simd),
            (1, true) => self.run::<S, 8, 1, true>(simd),
            (2, false) => self.run::<S, 6, 2, false>(simd),
            (2, true) => self.run::<S, 6, 2, true>(simd),
            (_, false) => self.run::<S, 6, 4, false>(simd),
            (_, true) => self.run::<S, 6, 4, true>(simd),
        }
    }
}

impl Scoring<'_, '_> {
    /// Takes the items in strips of `ITEMS`, which divides a tile. A short strip repeats its last.
    #[inline(always)]
    fn run<S: Simd, const ITEMS: usize, const VECTORS: usize, const L2: bool>(self, simd: S) {
        let Batch { dim, padded_rows, ref panels, ref mut scores, .. } = *self.batch;
        let across = padded_rows / (VECTORS * S::F32_LANES);
        let (panels, _) = S::as_simd_f32s(panels.get()).0.as_chunks::<VECTORS>();
        let (scores, _) = S::as_mut_simd_f32s(scores.get_mut()).0.as_chunks_mut::<VECTORS>();
        // One panel reads each value once, and then a straight run through memory is best.
        for depth in Split::even(dim, if across == 1 { dim } else { DEPTH }, 1).ranges() {
            for (index, scores) in scores.chunks_exact_mut(ITEMS * across).enumerate() {
                let Some(strip) = self.items.get(index * ITEMS * dim..).filter(|strip| !strip.is_empty())
                else {
                    break;
                };
                let items =
                    std::array::from_fn(|item| &strip[(item * dim).min(strip.len() - dim)..][depth.clone()]);
                for (panel, rows) in panels.chunks_exact(dim).take(across).enumerate() {
                    let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ITEMS];
                    if depth.start > 0 {
                        sums = std::array::from_fn(|item| scores[item * across + panel]);
                    }
                    let ahead = strip.as_ptr().wrapping_add((ITEMS + panel % ITEMS) * dim + depth.start);
                    sums = accumulate::<S, ITEMS, VECTORS, L2>(
                        simd,
                        &rows[depth.clone()],
                        items,
                        sums,
                        ahead,
                        if across == 1 { ITEMS } else { 1 },
                    );
                    for (item, sums) in sums.into_iter().enumerate() {
                        scores[item * across + panel] = sums;
                    }
                }
            }
        }
    }
}

/// Takes the sums through `rows` and `items`, and meanwhile prefetches `pace` values from `ahead`
/// on for each step.
#[inline(always)]
fn accumulate<S: Simd, const ITEMS: usize, const VECTORS: usize, const L2: bool>(
    simd: S,
    rows: &[[S::f32s; VECTORS]],
    items: [&[f32]; ITEMS],
    mut sums: [[S::f32s; VECTORS]; ITEMS],
    ahead: *const f32,
    pace: usize,
) -> [[S::f32s; VECTORS]; ITEMS] {
    assert!(items.iter().all(|item| item.len() == rows.len()));
    let (pairs, last) = rows.as_chunks::<2>();
    for (pair, rows) in pairs.iter().enumerate() {
        prefetch(ahead.wrapping_add(2 * pair * pace));
        // SAFETY: each item is as long as `rows`, as asserted above.
        let values = items.map(|item| unsafe { item.get_unchecked(2 * pair..2 * pair + 2) });
        for at in 0..2 {
            step::<S, ITEMS, VECTORS, L2>(simd, &rows[at], |item| values[item][at], &mut sums);
        }
    }
    if let [rows] = last {
        step::<S, ITEMS, VECTORS, L2>(simd, rows, |item| items[item][2 * pairs.len()], &mut sums);
    }
    sums
}

#[inline(always)]
fn step<S: Simd, const ITEMS: usize, const VECTORS: usize, const L2: bool>(
    simd: S,
    rows: &[S::f32s; VECTORS],
    value_of: impl Fn(usize) -> f32,
    sums: &mut [[S::f32s; VECTORS]; ITEMS],
) {
    for (item, sums) in sums.iter_mut().enumerate() {
        let value = simd.splat_f32s(value_of(item));
        for (&rows, sum) in rows.iter().zip(sums) {
            *sum = extend::<S, L2>(simd, *sum, rows, value);
        }
    }
}

/// The one dot routine: takes each lane's score one value further.
#[inline(always)]
pub fn extend<S: Simd, const L2: bool>(simd: S, sum: S::f32s, row: S::f32s, item: S::f32s) -> S::f32s {
    if L2 {
        let difference = simd.sub_f32s(row, item);
        simd.mul_add_e_f32s(difference, difference, sum)
    } else {
        simd.mul_add_e_f32s(row, item, sum)
    }
}

#[inline(always)]
fn prefetch(_address: *const f32) {
    // SAFETY: a prefetch reads nothing and never faults, whatever the address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
    }
}
