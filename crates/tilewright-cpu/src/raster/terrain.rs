//! The terrain measures. Sums are taken in gdaldem's order, so that the same cells are flat.

use super::{wide::Wide, window::Window};
use pulp::Simd;
use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, PI};
use tilewright_core::raster::{
    ARCTANGENT, Algorithm, Light, Measure, Measures, Ruggedness, Shading, Terrain, Tile,
};

const DEGREES: f32 = 180.0 / PI;

/// The angle of (x, y) from the x axis in degrees, if neither is negative. It is 0 at the origin.
#[inline(always)]
fn acute<S: Simd>(x: Wide<S>, y: Wide<S>) -> Wide<S> {
    let ratio = x.min(y) / x.max(y).max(x.all(1e-37));
    let mut sum = x.all(ARCTANGENT[7]);
    for term in (0..7).rev() {
        sum = sum.mul_add(ratio * ratio, x.all(ARCTANGENT[term]));
    }
    let angle = sum * ratio * DEGREES;
    x.if_below(y, -angle + 90.0, angle)
}

/// The same for any (x, y), from 0 up to 360.
#[inline(always)]
fn bearing<S: Simd>(x: Wide<S>, y: Wide<S>) -> Wide<S> {
    let (zero, angle) = (x.all(0.0), acute(x.abs(), y.abs()));
    let angle = x.if_below(zero, -angle + 180.0, angle);
    let angle = y.if_below(zero, -angle + 360.0, angle);
    angle.if_below(x.all(360.0), angle, zero)
}

/// The brightness from 1 to 255 of ground that rises by `p` eastward and `q` northward.
#[inline(always)]
fn hillshade<S: Simd>(p: Wide<S>, q: Wide<S>, light: &Light, shading: Shading) -> Wide<S> {
    let ([east, north, up], square, zero) = (light.toward, p.mul_add(p, q * q), p.all(0.0));
    let mut facing = p.all(up) - (p * east + q * north);
    if shading == Shading::Multidirectional {
        let mut lit = zero;
        for rise in [(p + q) * -FRAC_1_SQRT_2, -p, (q - p) * FRAC_1_SQRT_2, q] {
            lit = lit + rise * rise * (p.all(up) - rise * light.level).max(zero);
        }
        facing = p.all(1e-30).if_below(square, lit * 0.5 / square, p.all(up));
    }
    let mut shade = facing / (square + 1.0).sqrt();
    if shading == Shading::Combined {
        let angle = bearing(shade, (p.all(1.0) - shade * shade).max(zero).sqrt());
        shade = p.all(1.0) - angle * acute(p.all(1.0), square.sqrt()) / (90.0 * DEGREES * FRAC_PI_2);
    }
    // Adding 2^23 rounds to a whole number.
    zero.if_below(shade, shade * 254.0, zero) + (8_388_608.0 + 1.0) - 8_388_608.0
}

#[inline(always)]
fn side<S: Simd>(first: Wide<S>, middle: Wide<S>, last: Wide<S>, algorithm: Algorithm) -> Wide<S> {
    if algorithm == Algorithm::Horn { first + middle + middle + last } else { middle }
}

/// A measure of the window `w`, row by row.
#[inline(always)]
fn measured<S: Simd>(w: &[Wide<S>; 9], measure: Measure, code: &Measures, light: &Light) -> Wide<S> {
    let (zero, how) = (w[0].all(0.0), code.algorithm);
    let p = (side(w[2], w[5], w[8], how) - side(w[0], w[3], w[6], how)) * light.eastward;
    let q = (side(w[0], w[1], w[2], how) - side(w[6], w[7], w[8], how)) * light.northward;
    match measure {
        Measure::Slope if code.percent => p.mul_add(p, q * q).sqrt() * 100.0,
        Measure::Slope => acute(p.all(1.0), p.mul_add(p, q * q).sqrt()),
        Measure::Aspect => {
            let angle = if code.trigonometric { bearing(-p, -q) } else { bearing(-q, -p) };
            if code.zero_for_flat { angle } else { zero.if_below(p.abs() + q.abs(), angle, p.all(f32::NAN)) }
        }
        Measure::Hillshade => hillshade(p * light.z_factor, q * light.z_factor, light, code.shading),
        Measure::Roughness => {
            let (mut lowest, mut highest) = (w[0], w[0]);
            for &cell in &w[1..] {
                (lowest, highest) = (lowest.min(cell), highest.max(cell));
            }
            highest - lowest
        }
        Measure::Tri | Measure::Tpi => {
            let (mut sum, riley) = (zero, measure == Measure::Tri && code.ruggedness == Ruggedness::Riley);
            for at in [0, 1, 2, 3, 5, 6, 7, 8] {
                let rise = w[4] - w[at];
                sum = match measure {
                    _ if riley => rise.mul_add(rise, sum),
                    Measure::Tri => sum + rise.abs(),
                    _ => sum + rise,
                };
            }
            if riley { sum.sqrt() } else { sum * 0.125 }
        }
    }
}

/// One row of a measure, from three rows of `cells`.
#[inline(always)]
fn row<S: Simd>(
    simd: S,
    cells: [&[f32]; 3],
    gaps: bool,
    (measure, code, light): (Measure, &Measures, &Light),
    out: &mut [f32],
) {
    for at in (0..out.len()).step_by(S::F32_LANES) {
        let mut w = [Wide::splat(simd, 0.0); 9];
        for (cell, value) in w.iter_mut().enumerate() {
            *value = Wide::load(simd, cells[cell / 3], at + cell % 3);
        }
        // This is NaN just where the answer is missing.
        let (centre, mut gap) = (w[4], w[4]);
        if gaps && code.compute_edges {
            for cell in &mut w {
                *cell = cell.if_nan(centre, *cell);
            }
        } else if gaps {
            for cell in w {
                gap = gap.abs() + cell.abs();
            }
        }
        gap.if_nan(gap, measured(&w, measure, code, light)).store_some(out, at);
    }
}

/// Sets the cells before and after the grid's row in `line`, where the tile has them: by going on
/// from the last two, or by repeating the last.
fn extend_sides(line: &mut [f32], sides: [Option<usize>; 2], repeat: bool) {
    let places = [sides[0].map(|at| [at, at + 1, at + 2]), sides[1].map(|at| [at, at - 1, at - 2])];
    for [outer, edge, inner] in places.into_iter().flatten() {
        line[outer] = if repeat { line[edge] } else { 2.0 * line[edge] - line[inner] };
    }
}

#[inline(always)]
pub fn tile<S: Simd>(
    simd: S,
    terrain: &Terrain,
    [height, width]: [usize; 2],
    tile: &Tile,
    window: Window<'_>,
    scratch: &mut [f32],
    rows: &mut [&mut [f32]],
) {
    let (code, light, pitch) = (terrain.code(height, width), terrain.light(), window.pitch);
    let [down, across] = tile.0.each_ref().map(|span| &span.outputs);
    let sides = [(across.start == 0).then_some(0), (across.end == width).then_some(across.len() + 1)];
    if code.compute_edges {
        window.cells.chunks_mut(pitch).for_each(|line| extend_sides(line, sides, false));
    }
    for (index, number) in down.clone().enumerate() {
        let mut cells = &window.cells[index * pitch..][..3 * pitch];
        if code.compute_edges && (number == 0 || number + 1 == height) {
            let (own, [outer, inner]) =
                (&mut scratch[..3 * pitch], if number == 0 { [0, 2] } else { [2, 0] });
            own.copy_from_slice(cells);
            own.chunks_mut(pitch).for_each(|line| extend_sides(line, sides, true));
            (0..pitch)
                .for_each(|at| own[outer * pitch + at] = 2.0 * own[pitch + at] - own[inner * pitch + at]);
            cells = own;
        }
        let narrowing = terrain.spacing.polar(height).map_or(1.0, |[first, last, step]| {
            (first + step * number as f64)
                .min(last + step * (height - 1 - number) as f64)
                .max(step / 4.0)
                .sin()
        });
        let light = Light { eastward: light.eastward / narrowing as f32, ..light };
        let (cells, gaps) = ([cells, &cells[pitch..], &cells[2 * pitch..]], window.gaps);
        for (layer, measure) in terrain.measures.iter().enumerate() {
            let out = &mut *rows[layer * down.len() + index];
            // Each arm is compiled for its own measure.
            match measure {
                Measure::Slope => row(simd, cells, gaps, (Measure::Slope, &code, &light), out),
                Measure::Aspect => row(simd, cells, gaps, (Measure::Aspect, &code, &light), out),
                Measure::Hillshade => row(simd, cells, gaps, (Measure::Hillshade, &code, &light), out),
                Measure::Tri => row(simd, cells, gaps, (Measure::Tri, &code, &light), out),
                Measure::Tpi => row(simd, cells, gaps, (Measure::Tpi, &code, &light), out),
                Measure::Roughness => row(simd, cells, gaps, (Measure::Roughness, &code, &light), out),
            }
        }
    }
}
