//! Exact scores of a batch of rows against a tile of items.
//!
//! Each score is one chain of fused multiply-adds over the values in order, as on the GPU.
//! Items are packed in panels two vectors wide, and rows in strips, both value by value, so that
//! a strip's scores against a panel stay in registers.

use pulp::{Arch, Simd, WithSimd};
use tilewright_core::{fit::Split, route::CpuRoutePlan};

pub const TILE_ITEMS: usize = CpuRoutePlan::TILE_ITEMS;
/// Values of each row and item in one pass, so that a strip stays in the L1 cache.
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

/// Rows in a strip. AVX2 has 16 vector registers; AVX-512 and NEON have 32.
fn strip_rows(lanes: usize, rows: usize) -> usize {
    match rows {
        ..=1 => 1,
        2..=3 => 3,
        7.. if lanes != 8 => CpuRoutePlan::STRIP_ROWS,
        _ => 6,
    }
}

/// Transposes row-major `vectors` in groups of `width`, and fills the rest of `packed` with zeros.
fn pack(vectors: &[f32], dim: usize, width: usize, packed: &mut [f32]) {
    let mut groups = vectors.chunks(width * dim);
    for out in packed.chunks_exact_mut(width * dim) {
        let group = groups.next().unwrap_or_default();
        if group.len() < out.len() {
            out.fill(0.0);
        }
        for depth in Split::new(dim, DEPTH).ranges() {
            let out = &mut out[depth.start * width..depth.end * width];
            for (column, vector) in group.chunks_exact(dim).enumerate() {
                for (line, value) in out.chunks_exact_mut(width).zip(&vector[depth.clone()]) {
                    line[column] = *value;
                }
            }
        }
    }
}

/// Packs up to [`TILE_ITEMS`] row-major items into `tile`.
pub fn pack_tile(simd: Arch, items: &[f32], dim: usize, tile: &mut [f32]) {
    pack(items, dim, 2 * lanes(simd), tile);
}

/// Floats that start on a cache line.
pub struct Aligned(Vec<Line>);

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([f32; 16]);

impl Aligned {
    /// `len` zeros, where `len` is a multiple of 16; `None` if there is no memory for them.
    pub fn zeroed(len: usize) -> Option<Self> {
        bytemuck::try_zeroed_vec(len / 16).ok().map(Self)
    }

    pub fn get(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
    }

    pub fn get_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// A batch of rows, packed in strips.
pub struct Batch {
    simd: Arch,
    strips: Vec<f32>,
    strip_rows: usize,
    dim: usize,
}

impl Batch {
    pub fn new(simd: Arch, rows: &[f32], dim: usize) -> Self {
        let strip_rows = strip_rows(lanes(simd), rows.len() / dim);
        let mut strips = vec![0.0; rows.len().next_multiple_of(strip_rows * dim)];
        pack(rows, dim, strip_rows, &mut strips);
        Self { simd, strips, strip_rows, dim }
    }

    /// Rows in the batch, padded to whole strips.
    pub fn padded_rows(&self) -> usize {
        self.strips.len() / self.dim
    }

    /// Writes [`TILE_ITEMS`] scores for each padded row: dot products, or squared distances.
    pub fn score(&self, tile: &[f32], l2: bool, scores: &mut [f32]) {
        self.simd.dispatch(Scoring { batch: self, tile, l2, scores });
    }
}

struct Scoring<'a> {
    batch: &'a Batch,
    tile: &'a [f32],
    l2: bool,
    scores: &'a mut [f32],
}

impl WithSimd for Scoring<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match (self.batch.strip_rows, self.l2) {
            (1, false) => self.run::<S, 1, false>(simd),
            (1, true) => self.run::<S, 1, true>(simd),
            (3, false) => self.run::<S, 3, false>(simd),
            (3, true) => self.run::<S, 3, true>(simd),
            (6, false) => self.run::<S, 6, false>(simd),
            (6, true) => self.run::<S, 6, true>(simd),
            (_, false) => self.run::<S, { CpuRoutePlan::STRIP_ROWS }, false>(simd),
            (_, true) => self.run::<S, { CpuRoutePlan::STRIP_ROWS }, true>(simd),
        }
    }
}

impl Scoring<'_> {
    #[inline(always)]
    fn run<S: Simd, const ROWS: usize, const L2: bool>(self, simd: S) {
        let dim = self.batch.dim;
        let panels = TILE_ITEMS / (2 * S::F32_LANES);
        let (strips, _) = self.batch.strips.as_chunks::<ROWS>();
        let (tile, _) = S::as_simd_f32s(self.tile).0.as_chunks::<2>();
        let (scores, _) = S::as_mut_simd_f32s(self.scores).0.as_chunks_mut::<2>();
        // A single strip reads each value once, and then a straight run through memory is best.
        let depth = if strips.len() == dim { dim } else { DEPTH };
        for depth in Split::even(dim, depth, 1).ranges() {
            for (strip, scores) in strips.chunks_exact(dim).zip(scores.chunks_exact_mut(ROWS * panels)) {
                for (panel, items) in tile.chunks_exact(dim).enumerate() {
                    let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
                    if depth.start > 0 {
                        for row in 0..ROWS {
                            sums[row] = scores[row * panels + panel];
                        }
                    }
                    sums =
                        accumulate::<S, ROWS, L2>(simd, &strip[depth.clone()], &items[depth.clone()], sums);
                    for row in 0..ROWS {
                        scores[row * panels + panel] = sums[row];
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn accumulate<S: Simd, const ROWS: usize, const L2: bool>(
    simd: S,
    strip: &[[f32; ROWS]],
    panel: &[[S::f32s; 2]],
    mut sums: [[S::f32s; 2]; ROWS],
) -> [[S::f32s; 2]; ROWS] {
    for (values, items) in strip.iter().zip(panel) {
        for row in 0..ROWS {
            let value = simd.splat_f32s(values[row]);
            for half in 0..2 {
                sums[row][half] = if L2 {
                    let difference = simd.sub_f32s(value, items[half]);
                    simd.mul_add_e_f32s(difference, difference, sums[row][half])
                } else {
                    simd.mul_add_e_f32s(value, items[half], sums[row][half])
                };
            }
        }
    }
    sums
}
