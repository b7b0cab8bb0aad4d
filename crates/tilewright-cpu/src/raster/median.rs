//! Medians: a sorting network run on a block of columns at a time, or selection for any window.

use super::{BLOCK, wide::Wide, window::Window};
use pulp::Simd;
use tilewright_core::raster::{Comparison, Network};

/// The median, from the two middle values of the cells that are present in a window of `cells`.
#[inline(always)]
fn between(lower: f32, upper: f32, cells: usize) -> f32 {
    if lower == upper || cells.is_multiple_of(2) { upper } else { 0.5 * lower + 0.5 * upper }
}

/// A missing cell becomes infinite, so it sorts last.
#[inline(always)]
pub fn sort<S: Simd>(
    simd: S,
    network: &Network,
    window: &Window<'_>,
    scratch: &mut [f32],
    rows: &mut [&mut [f32]],
) {
    let (values, [height, width]) = (scratch.as_chunks_mut::<BLOCK>().0, window.size);
    for (pair, rows) in rows.chunks_mut(2).enumerate() {
        for left in (0..rows[0].len()).step_by(BLOCK) {
            let mut counts = [[(height * width) as u32; BLOCK]; 2];
            for (at, value) in values[..network.cells].iter_mut().enumerate() {
                value.copy_from_slice(
                    &window.cells[(2 * pair + at / width) * window.pitch + left + at % width..][..BLOCK],
                );
                if window.gaps {
                    let inside = [at / width < height, at >= width].map(u32::from);
                    for (lane, value) in value.iter_mut().enumerate() {
                        counts[0][lane] -= inside[0] & u32::from(value.is_nan());
                        counts[1][lane] -= inside[1] & u32::from(value.is_nan());
                        *value = if value.is_nan() { f32::INFINITY } else { *value };
                    }
                }
            }
            for (at, &Comparison { greater, of: [a, b] }) in network.comparisons.iter().enumerate() {
                let (earlier, later) = values.split_at_mut(network.cells + at);
                for lane in (0..BLOCK).step_by(S::F32_LANES) {
                    let (a, b) = (Wide::load(simd, &earlier[a], lane), Wide::load(simd, &earlier[b], lane));
                    if greater { a.max(b) } else { a.min(b) }.store(&mut later[0], lane);
                }
            }
            for ((out, ranks), counts) in rows.iter_mut().zip(&network.ranks).zip(&counts) {
                let len = BLOCK.min(out.len() - left);
                out[left..][..len].copy_from_slice(&values[ranks[ranks.len() - 1]][..len]);
                for (lane, &count) in counts[..len].iter().enumerate().filter(|_| window.gaps) {
                    let count = (count as usize).max(1);
                    if count < height * width {
                        out[left + lane] = between(
                            values[ranks[(count - 1) / 2]][lane],
                            values[ranks[count / 2]][lane],
                            height * width,
                        );
                    }
                }
            }
        }
    }
}

pub fn select(window: &Window<'_>, scratch: &mut [f32], rows: &mut [&mut [f32]]) {
    let ([height, width], keys) = (window.size, bytemuck::cast_slice_mut::<_, i32>(scratch));
    // Integers that sort as their floats do, and back again.
    let key = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let value = |bits: i32| f32::from_bits(key(bits) as u32);
    for (row, out) in rows.iter_mut().enumerate() {
        for (column, out) in out.iter_mut().enumerate() {
            let mut count = 0;
            for line in window.cells[row * window.pitch + column..].chunks(window.pitch).take(height) {
                for cell in &line[..width] {
                    keys[count] = key(cell.to_bits() as i32);
                    count += usize::from(!cell.is_nan());
                }
            }
            let (below, &mut upper, _) = keys[..count.max(1)].select_nth_unstable(count / 2);
            let lower = if count % 2 == 0 { below.iter().copied().max() } else { None };
            *out = between(value(lower.unwrap_or(upper)), value(upper), height * width);
        }
    }
}
