//! The terrain measures. Sums are taken in gdaldem's order, so that the same cells are flat.

use super::{
    args::RasterArgs,
    sheet::{Place, Sheet},
};
use crate::cells::{MISSING, real};
use cubecl::prelude::*;
use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, PI};
use tilewright_core::raster::{ARCTANGENT, Algorithm, Measure, Measures, RasterKernel, Ruggedness, Shading};

const DEGREES: f32 = 180.0 / PI;

/// The arctangent of `x`, which is from 0 to 1.
#[cube]
fn arctangent(x: f32) -> f32 {
    let mut sum = f32::new(comptime!(ARCTANGENT[7]));
    #[unroll]
    for term in 0..7usize {
        sum = fma(sum, x * x, comptime!(ARCTANGENT[6 - term]));
    }
    sum * x
}

/// The angle in radians whose tangent is the root of `square`.
#[cube]
fn incline(square: f32) -> f32 {
    let angle = arctangent(min(square, 1.0f32) * max(square, 1e-36f32).inverse_sqrt());
    select(square > 1.0, FRAC_PI_2 - angle, angle)
}

/// The angle of (x, y) from the x axis in degrees, from 0 up to 360. It is 0 at the origin.
#[cube]
fn bearing(x: f32, y: f32) -> f32 {
    let (along, aside) = (x.abs(), y.abs());
    // A quotient takes CUDA many times as long as this root.
    let root = max(max(along, aside), 1e-37f32).inverse_sqrt();
    let mut angle = DEGREES * arctangent(min(along, aside) * root * root);
    angle = select(aside > along, 90.0 - angle, angle);
    angle = select(x < 0.0, 180.0 - angle, angle);
    angle = select(y < 0.0, 360.0 - angle, angle);
    select(angle >= 360.0, 0.0f32, angle)
}

/// The brightness from 1 to 255 of ground that rises by `p` eastward and `q` northward.
#[cube]
fn hillshade(p: f32, q: f32, args: RasterArgs, #[comptime] shading: Shading) -> f32 {
    let square = fma(p, p, q * q);
    let (up, normal) = (real(args.up), (1.0 + square).inverse_sqrt());
    let mut shade = (up - fma(p, real(args.east), q * real(args.north))) * normal;
    if comptime!(shading == Shading::Combined) {
        let angle = bearing(shade, max(fma(-shade, shade, 1.0f32), 0.0f32).sqrt());
        shade = 1.0 - angle * incline(square) * comptime!(1.0 / (90.0 * FRAC_PI_2));
    }
    if comptime!(shading == Shading::Multidirectional) {
        let lit = lit(-FRAC_1_SQRT_2 * (p + q), args)
            + lit(-p, args)
            + lit(FRAC_1_SQRT_2 * (q - p), args)
            + lit(q, args);
        shade = select(square > 1e-30, 0.5 * lit / max(square, 1e-30f32), up) * normal;
    }
    fma(max(shade, 0.0f32), 254.0f32, 1.5f32).floor()
}

/// The light from a direction in which the ground rises by `rise`, weighted by the square of that.
#[cube]
fn lit(rise: f32, args: RasterArgs) -> f32 {
    rise * rise * max(fma(-rise, real(args.level), real(args.up)), 0.0f32)
}

/// A measure of the window `w`, row by row, on which the ground rises by `p` and `q`.
#[cube]
fn measured(
    w: &Array<f32>,
    p: f32,
    q: f32,
    args: RasterArgs,
    #[comptime] measure: Measure,
    #[comptime] code: Measures,
) -> f32 {
    let mut value = f32::new(0.0_f32);
    if comptime!(measure == Measure::Slope) {
        let square = fma(p, p, q * q);
        value = if comptime!(code.percent) { 100.0 * square.sqrt() } else { DEGREES * incline(square) };
    } else if comptime!(measure == Measure::Aspect) {
        value = if comptime!(code.trigonometric) { bearing(-p, -q) } else { bearing(-q, -p) };
    } else if comptime!(measure == Measure::Hillshade) {
        value = hillshade(p * real(args.z_factor), q * real(args.z_factor), args, code.shading);
    } else if comptime!(measure == Measure::Roughness) {
        let highest = max(max(highest_of(w, 0usize), highest_of(w, 3usize)), highest_of(w, 6usize));
        value = highest - min(min(lowest_of(w, 0usize), lowest_of(w, 3usize)), lowest_of(w, 6usize));
    } else {
        let riley = comptime!(measure == Measure::Tri && code.ruggedness == Ruggedness::Riley);
        #[unroll]
        for neighbour in 0..8usize {
            let rise = w[4] - w[comptime!(neighbour + neighbour / 4)];
            if riley {
                value = fma(rise, rise, value);
            } else {
                value += if comptime!(measure == Measure::Tri) { rise.abs() } else { rise };
            }
        }
        value = if riley { value.sqrt() } else { 0.125 * value };
    }
    value
}

#[cube]
fn highest_of(w: &Array<f32>, #[comptime] first: usize) -> f32 {
    max(max(w[first], w[comptime!(first + 1)]), w[comptime!(first + 2)])
}

#[cube]
fn lowest_of(w: &Array<f32>, #[comptime] first: usize) -> f32 {
    min(min(w[first], w[comptime!(first + 1)]), w[comptime!(first + 2)])
}

/// The algorithm's sum over one side of the window, whose cells lie `step` apart.
#[cube]
fn side(
    w: &Array<f32>,
    one: f32,
    #[comptime] first: usize,
    #[comptime] step: usize,
    #[comptime] algorithm: Algorithm,
) -> f32 {
    let middle = w[comptime!(first + step)];
    if comptime!(algorithm == Algorithm::Horn) {
        fma(fma(w[first] + middle, one, middle), one, w[comptime!(first + 2 * step)])
    } else {
        middle
    }
}

/// The sum over the side from cell `high`, less that from `low`. WGSL may reorder a sum, but not
/// across products with ones that it cannot see.
#[cube]
fn difference(
    w: &Array<f32>,
    args: RasterArgs,
    #[comptime] high: usize,
    #[comptime] low: usize,
    #[comptime] step: usize,
    #[comptime] algorithm: Algorithm,
) -> f32 {
    let one = real(args.one);
    fma(side(w, one, high, step, algorithm), one, side(w, one, low, step, algorithm) * real(args.minus_one))
}

/// Replaces the three cells from `first`, `step` apart, by going on from the middle ones, or by repeating those.
#[cube]
fn extend(cells: &mut Array<i32>, repeat: bool, #[comptime] first: usize, #[comptime] step: usize) {
    #[unroll]
    for at in 0..3usize {
        let (outer, middle) = comptime!((first + at * step, 4 - step + at * step));
        let (edge, inner) = (cells[middle], cells[comptime!(2 * middle - outer)]);
        let beyond = i32::reinterpret(2.0 * f32::reinterpret(edge) - f32::reinterpret(inner));
        cells[outer] = select(repeat, edge, select((edge == MISSING) | (inner == MISSING), MISSING, beyond));
    }
}

/// Fills in the neighbours of the window's cell at `row` and `column` that are outside or missing.
#[cube]
fn fill_in(cells: &mut Array<i32>, row: usize, column: usize, args: RasterArgs) {
    let (first, last) = (row == 0, row + 1 == args.height);
    if column == 0 {
        extend(cells, first | last, 0usize, 3usize);
    }
    if column + 1 == args.width {
        extend(cells, first | last, 2usize, 3usize);
    }
    if first {
        extend(cells, false, 0usize, 1usize);
    }
    if last {
        extend(cells, false, 6usize, 1usize);
    }
    #[unroll]
    for at in 0..9usize {
        cells[at] = select(cells[at] == MISSING, cells[4], cells[at]);
    }
}

/// The width of the cells in a `row` of a geographic tile, over that at the equator.
#[cube]
fn narrowing(row: usize, args: RasterArgs) -> f32 {
    let (row, step) = (min(row, args.rows - 1), real(args.polar_step));
    let behind = fma(f32::cast_from(args.rows_before + row), step, real(args.polar_first));
    let angle =
        max(min(behind, fma(f32::cast_from(args.rows_after - row), step, real(args.polar_last))), step / 4.0);
    // Taylor's sine, since WGSL promises little of its own.
    let mut sum = f32::new(1.0_f32);
    #[unroll]
    for term in 0..6usize {
        sum = fma(-angle * angle * comptime!(1.0 / ((13 - 2 * term) * (12 - 2 * term)) as f32), sum, 1.0f32);
    }
    angle * sum
}

#[cube]
pub fn terrain(
    window: &Array<i32>,
    tile: &mut Array<i32>,
    args: RasterArgs,
    #[comptime] kernel: RasterKernel,
    #[comptime] code: Measures,
) {
    let place = Place::of_unit(args, kernel.cube);
    let mut sheet = Sheet::new(kernel, false);
    let mut eastwards =
        SharedMemory::<f32>::new(comptime!(if code.geographic { kernel.cube.rows() } else { 0 }));
    if comptime!(code.geographic) {
        for row in
            range_stepped(UNIT_POS as usize, comptime!(kernel.cube.rows()), comptime!(kernel.cube.units()))
        {
            eastwards[row] = real(args.eastward) / narrowing(place.top + row, args);
        }
    }
    sheet.load(window, place, 0usize, 0usize, args);
    let (top, column) = (place.top + place.row, place.left + place.column);
    let (start, first) = (sheet.start(place, 0usize, 0usize), top * args.columns + column);
    let room = select(column < args.columns, args.rows - min(top, args.rows), 0usize);
    #[unroll]
    for down in 0..kernel.cube.run {
        let mut cells = sheet.block(start + comptime!(down * kernel.sheet()[1]), 3usize, 3usize);
        if comptime!(code.compute_edges) {
            fill_in(&mut cells, args.top + top + down, args.left + column, args);
        }
        let mut w = Array::<f32>::new(9usize);
        let mut missing = cells[4] == MISSING;
        #[unroll]
        for row in 0..3usize {
            let mut gap = false;
            #[unroll]
            for at in comptime!(3 * row)..comptime!(3 * row + 3) {
                w[at] = f32::reinterpret(cells[at]);
                gap |= cells[at] == MISSING;
            }
            if comptime!(!code.compute_edges) {
                missing |= gap;
            }
        }
        let eastward =
            if comptime!(code.geographic) { eastwards[place.row + down] } else { real(args.eastward) };
        let p = difference(&w, args, 2usize, 0usize, 3usize, code.algorithm) * eastward;
        let q = difference(&w, args, 0usize, 6usize, 1usize, code.algorithm) * real(args.northward);
        #[unroll]
        for number in 0..6usize {
            let measure = comptime!(Measure::ALL[number]);
            if comptime!(code.layer(measure).is_some()) {
                let mut none = missing;
                if comptime!(measure == Measure::Aspect && !code.zero_for_flat) {
                    none |= (p == 0.0) & (q == 0.0);
                }
                let bits = select(none, MISSING, i32::reinterpret(measured(&w, p, q, args, measure, code)));
                if room > down {
                    let layer = comptime!(code.layer(measure).unwrap_or(0));
                    tile[first + (layer * args.rows + down) * args.columns] = bits;
                }
            }
        }
    }
}
