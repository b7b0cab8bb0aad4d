//! Sines and angles from sums and products, since a device's own promise too little.

use crate::encode::{Precision, program::Real, terms::factorial};
use std::f64::consts::TAU;

/// The sine and cosine of `turns`, a number from −2 to 2. As a vector they are off by under 8 roundings.
pub fn sin_cos(turns: Real, precision: Precision) -> (Real, Real) {
    let quarters = turns.mul_add(4.0, 0.5).floor();
    // The difference is exact and within an eighth. The bounds only keep a compiler from
    // multiplying it out.
    let angle = quarters.mul_add(-0.25, turns).max(-0.13).min(0.13) * TAU;
    let series = |first: usize| {
        let coefficient = |k: usize| Real::from((-1f64).powi(k as i32) / factorial(2 * k + first));
        (angle * angle).polynomial((0..precision.either(5, 9)).map(coefficient))
    };
    let (sine, cosine) = (series(1) * angle, series(0));
    // From −2 to 1 quarters, whose sine and cosine are exact.
    let quarters = quarters.mul_add(0.25, 0.5).floor().mul_add(-4.0, quarters);
    let (across, along) = (quarters * (Real::from(2.0) - quarters.abs()), Real::ONE - quarters.abs());
    rotate((sine, cosine), (across, along))
}

/// The sine and cosine of the sum of two angles.
pub fn rotate((sin_a, cos_a): (Real, Real), (sin_b, cos_b): (Real, Real)) -> (Real, Real) {
    (sin_a.mul_add(cos_b, cos_a * sin_b), cos_a.mul_add(cos_b, sin_a * -sin_b))
}

/// The angle of (x, y) in turns, from −½ to ½. No proof rests on its accuracy.
pub fn angle_of(y: Real, x: Real, precision: Precision) -> Real {
    let (small, large) = (x.abs().min(y.abs()), x.abs().max(y.abs()));
    let steep = small.above(large * (TAU / 16.0).tan());
    let tangent =
        steep.choose(small - large, small) / steep.choose(small + large, large).max(precision.tiny().powi(2));
    let coefficient = |k: i32| Real::from((-1f64).powi(k) / f64::from(2 * k + 1) / TAU);
    let series = (tangent * tangent).polynomial((0..precision.either(8, 20)).map(coefficient));
    let octant = series.mul_add(tangent, steep.choose(0.125, 0.0));
    let quadrant = y.abs().above(x.abs()).choose(Real::from(0.25) - octant, octant);
    let half = x.below(0.0).choose(Real::from(0.5) - quadrant, quadrant);
    y.below(0.0).choose(-half, half)
}
