//! Convolution. A missing cell is NaN, which spreads by itself.

use super::{wide::weighted, window::Window};
use pulp::Simd;
use tilewright_core::raster::Stencil;

#[inline(always)]
pub fn tile<S: Simd>(simd: S, stencil: &Stencil, window: &Window<'_>, rows: &mut [&mut [f32]]) {
    let places = (0..window.size[0]).flat_map(|row| (0..window.size[1]).map(move |column| (row, column)));
    let taps = places.map(|(row, column)| (row * window.pitch + column, stencil.over(row, column)));
    let taps = Vec::from_iter(taps.filter(|&(_, weight)| weight != 0.0));
    for (row, out) in rows.iter_mut().enumerate() {
        weighted(simd, &window.cells[row * window.pitch..], taps.iter().copied(), out);
    }
}
