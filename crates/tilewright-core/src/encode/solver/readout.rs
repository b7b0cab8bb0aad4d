//! The linear readout, which says roughly where every good point lies.
//!
//! If the decoder's rows are independent, a matrix W has W·y(t) = ℓ(t) for every t, with ℓ the
//! telltale functions. A point that is no worse than t̂ leaves no more of x within the rows' span,
//! so its ℓ is close to Wx/z.

use super::{objective::Objective, place::Chart, region::Region};
use crate::encode::{
    FamilyKind,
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

    /// Where the points that are no worse than `t` lie. Φ there is `value`, and `weight` is |z|.
    pub fn region(&self, objective: &Objective, t: &[Real], value: Real, weight: Real) -> Region {
        let (chart, extent) = (objective.chart, objective.chart.extent(t));
        let (tiny, place) = (chart.precision.tiny(), chart.at(t));
        let highest =
            (value + objective.constant) + (objective.errors.at(0, extent) + objective.constant_error);
        let unexplained = (self.span.mul_add(self.span, highest * weight * 2.0).max(0.0) + tiny).sqrt();
        let rounding = (extent + 1.0).mul_add(weight * (32.0 * chart.precision.roundoff()), tiny);
        let spread = self.gain.mul_add(self.error.mul_add(3.0, unexplained), rounding) * UP;
        let telltales = chart.family.telltales().into_iter().zip(&self.readings);
        let misses: Vec<_> =
            telltales.map(|(index, &reading)| reading - place.value(index) * weight).collect();
        let chord = Real::norm(misses.clone()).mul_add(UP, spread);

        let known = self.gain.above(0.0) & chord.below(weight * (chart.limit() / 2.0));
        let inverse = Real::ONE / known.choose(weight, 1.0);
        let chord = known.choose(chord * inverse, 0.0);
        if chart.family.kind() == FamilyKind::Patch {
            let (reach, radius) =
                (known.choose(chord, chart.limit()), known.choose(spread * inverse, chart.limit()));
            let middle = misses.into_iter().map(|miss| known.choose(miss * inverse, 0.0)).collect();
            return Region { bounded: known, reach, middle, radius, sides: vec![radius; t.len()] };
        }
        // An arc is asin(x)/x times its chord 2x, which is at most 1 + (π/2 − 1)x² times.
        let arc = chord * (chord.min(2.0) * chord.min(2.0)).mul_add(UP * (FRAC_PI_2 - 1.0) / 4.0, UP);
        let bounded = if chart.family.is_compact() { Flag::SET } else { known };
        Region::ball(chart, bounded, known.choose(arc, chart.limit()))
    }
}
