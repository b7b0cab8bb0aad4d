//! The linear readout, which says roughly where every good point lies.
//!
//! If the decoder's rows are independent, a matrix W has W·y(t) = ℓ(t) for every t, with ℓ the
//! telltale functions. A point that is no worse than t̂ leaves no more of x within the rows' span,
//! so its ℓ is close to Wx/z.

use super::{local::Local, place::Chart};
use crate::encode::{
    precision::UP,
    program::{Flag, Real},
    table::Layout,
};
use std::f64::consts::FRAC_PI_2;

pub struct Readout {
    /// sign(z)·Wx, off by at most `error`.
    pub readings: Vec<Real>,
    error: Real,
    /// At least ‖W‖, or 0 if there is no W.
    gain: Real,
    /// At least the norm of x projected on the rows' span.
    pub span: Real,
}

impl Readout {
    /// `dots` is sign(z)·c, and `norm` is at least ‖x‖.
    pub fn new(chart: Chart, layout: &Layout, dots: &[Real], norm: Real) -> Self {
        let (basis, entry) = (chart.family.basis(), |i, j| Real::table(layout.whitening(i, j)));
        let whitened: Vec<_> =
            (0..dots.len()).map(|i| Real::dot((0..=i).map(|j| (entry(i, j), dots[j])))).collect();
        let rows = chart
            .family
            .telltales()
            .into_iter()
            .filter_map(|index| basis.iter().position(|&row| row == index));
        let readings = rows.map(|j| Real::dot((j..dots.len()).map(|i| (entry(i, j), whitened[i])))).collect();
        let error = Real::table(layout.span_error).mul_add(norm, chart.precision.tiny().sqrt());
        Self {
            readings,
            error,
            gain: Real::table(layout.gain),
            span: (Real::norm(whitened) + error).min(norm),
        }
    }

    /// Whether every point that is no worse than `local` is known to lie within some distance of
    /// it, and that distance. `weight` is |z|.
    pub fn reach(&self, local: &Local, weight: Real) -> (Flag, Real) {
        let (objective, chart) = (local.objective, local.objective.chart);
        let (tiny, place) = (chart.precision.tiny(), chart.at(&local.t));
        let highest = (local.value + objective.constant) + (local.noise + objective.constant_error);
        let unexplained = (self.span.mul_add(self.span, highest * weight * 2.0).max(0.0) + tiny).sqrt();
        let misses = chart.family.telltales().into_iter().zip(&self.readings);
        let miss = Real::norm(misses.map(|(index, &reading)| place.value(index) * weight - reading));
        let rounding = (chart.extent(&local.t) + 1.0) * weight * (32.0 * chart.precision.roundoff());
        let chord = self.gain.mul_add(self.error.mul_add(3.0, unexplained), miss + rounding + tiny) * UP;

        let known = self.gain.above(0.0) & chord.below(weight * (chart.limit() / 2.0));
        let chord = known.choose(chord, 0.0) / known.choose(weight, 1.0);
        // An arc is asin(x)/x times its chord 2x, which is at most 1 + (π/2 − 1)x² times.
        let curved = if chart.family.kind() == crate::encode::FamilyKind::Patch {
            0.0
        } else {
            (FRAC_PI_2 - 1.0) / 4.0
        };
        let distance = chord * (chord.min(2.0) * chord.min(2.0)).mul_add(curved * UP, UP);
        (if chart.family.is_compact() { Flag::SET } else { known }, known.choose(distance, chart.limit()))
    }
}
