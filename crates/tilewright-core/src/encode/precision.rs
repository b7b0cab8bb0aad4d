//! The two arithmetics, and what the proofs assume of them.

use std::fmt;

/// A bound that is computed from non-negative terms is multiplied by this. It covers 8,000 roundings.
pub(super) const UP: f64 = 1.0 + 1.0 / 1024.0;

/// The floats in which a row is solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    /// f32, for every row.
    Single,
    /// f64, for the rows that f32 does not settle.
    Double,
}

impl Precision {
    pub(super) fn either<T>(self, single: T, double: T) -> T {
        if self == Self::Single { single } else { double }
    }

    /// The relative error of one sum or product, whichever way it rounds.
    pub(super) fn roundoff(self) -> f64 {
        self.either(f32::EPSILON.into(), f64::EPSILON)
    }

    /// The relative error of `count` of them in a row.
    pub(super) fn error_of(self, count: usize) -> f64 {
        let first_order = count as f64 * self.roundoff();
        first_order / (1.0 - first_order)
    }

    /// More than underflow can take from any result, once a row is scaled to about 1.
    pub(super) fn tiny(self) -> f64 {
        2f64.powi(self.either(-50, -400))
    }

    /// More than any result, with room to spare below infinity.
    pub(super) fn huge(self) -> f64 {
        2f64.powi(self.either(120, 1000))
    }

    /// The size of one number.
    pub fn bytes(self) -> usize {
        self.either(4, 8)
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.either("f32", "f64"))
    }
}
