//! The most that a field can add to a pair's weight, from a cheap lower bound on its gap.
//!
//! Texts of lengths `a` and `b` whose signatures differ in `x` bits have at least
//! `d = max(x, |a − b|)` symbols with no counterpart. So their edit distance is at least
//! `(d + |a − b|) / 2`, and they have at most `(a + b − d) / 2` Jaro matches, which bounds
//! `6 J − 2` by `(a + b − d)(1/a + 1/b)`. Winkler's boost needs equal first symbols.
//!
//! A screen computes the bound in f32, and adds up each field's ceiling for it. A pair whose
//! total stays under the threshold cannot reach it.

use super::{Field, MILLION, Measure};

/// The ceiling of two different values, as a falling staircase over their *reach*: `2 − 6 J` at
/// best for a similarity, twice the least edit distance, or the least gap between numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ceiling {
    /// The reach at which each step ends, ascending.
    pub reaches: [f32; Self::STEPS],
    /// The ceiling on each step, then past the last.
    pub weights: [i32; Self::STEPS + 1],
}

impl Ceiling {
    /// Thresholds that a screen tells apart. Stricter ones share the first step.
    pub const STEPS: usize = 3;
    /// With equal first symbols, Jaro-Winkler's reach is `BOOST[0] × reach + BOOST[1]`.
    pub const BOOST: [f32; 2] = [0.6, -1.6];
    /// Numbers in f32 differ by at most this share of their magnitudes more than they truly do.
    pub const ROUNDING: f32 = 1e-6;

    /// The staircase for `field`, whose levels have these `weights`.
    pub fn new(field: &Field, weights: &[i32; 16]) -> Self {
        // Different values never meet a gap of 0.
        let gaps = &field.gaps()[usize::from(field.gaps().first() == Some(&0))..];
        let mut ceiling = Self { reaches: [f32::MIN; Self::STEPS], weights: [weights[1]; Self::STEPS + 1] };
        for (looser, &gap) in gaps.iter().rev().enumerate() {
            let step = (Self::STEPS - 1).saturating_sub(looser);
            if looser < Self::STEPS {
                ceiling.reaches[step] = match field.measure() {
                    // The allowance covers f32 rounding, and reciprocals that lend their last byte.
                    Measure::Jaro | Measure::JaroWinkler => 6.0 * gap as f32 / MILLION as f32 - 4.0 + 1e-3,
                    Measure::Levenshtein | Measure::Osa => 2.0 * gap as f32 + 0.5,
                    _ => gap as f32 * (1.0 + Self::ROUNDING),
                };
            }
            ceiling.weights[..=step].iter_mut().for_each(|most| *most = weights[2 + looser].max(*most));
        }
        ceiling
    }
}
