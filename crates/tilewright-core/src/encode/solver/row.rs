//! A row's inputs, brought near 1 by powers of two so that no scale overflows.

use super::Input;
use crate::encode::{
    Precision,
    precision::UP,
    program::{Flag, Real},
    table::Layout,
};

/// One row against one atom, in units in which ‖x‖ and |z|·‖B‖ are both below 2.
pub struct Row {
    /// The size of those units.
    pub unit: Real,
    /// Takes x, as it was projected, to those units.
    pub scale: Real,
    /// Whether the exponents involved are in range.
    pub in_range: Flag,
    /// |z|.
    pub weight: Real,
    pub sign: Real,
    /// sign(z)·Bx.
    pub dots: Vec<Real>,
    /// ‖x‖², which is off by at most `squares_error`.
    pub squares: Real,
    pub squares_error: Real,
    /// At least ‖x‖.
    pub norm: Real,
}

impl Row {
    pub fn new(layout: &Layout, basis: usize, precision: Precision) -> Self {
        let [squares, shift, amplitude] = [Input::Squares, Input::Shift, Input::Amplitude].map(Input::real);
        let error = Real::table(layout.sum_error);
        // A device may flush subnormal values of x, as if the norm had been this much larger.
        let flushed = precision.either((-shift - 100.0).power(), Real::ZERO);
        let norm = squares.sqrt().mul_add(error + 1.0, flushed);
        let size = amplitude.exponent() + Real::table(layout.exponent);
        let exponent = size.max(norm.exponent() + shift);
        let in_range = exponent.abs().at_most(90.0) & amplitude.exponent().abs().at_most(120.0);

        // Each bound below changes nothing, but keeps a compiler from multiplying two scales first.
        let scale = (shift - exponent).power();
        let mantissa = (amplitude.abs() * (-amplitude.exponent()).power()).min(2.0);
        let squares = (squares * scale).min(precision.huge()) * scale;
        let (sign, norm) = (amplitude.below(0.0).choose(-1.0, 1.0), norm * scale);
        Self {
            unit: exponent.min(precision.either(90.0, 1000.0)).power(),
            scale,
            in_range: precision.either(in_range, Flag::SET),
            weight: mantissa * (size - exponent).power(),
            sign,
            dots: (0..basis).map(|row| Real::input(Input::Dots as usize + row) * (scale * sign)).collect(),
            squares,
            squares_error: (norm * norm * error).mul_add(UP, precision.tiny()),
            norm,
        }
    }
}
