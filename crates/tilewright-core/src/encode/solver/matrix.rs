//! Symmetric matrices of up to three rows.

use crate::encode::{
    Precision,
    program::{Flag, Real},
};

/// A symmetric matrix, as its Frobenius norm and the lower triangle of the matrix over that norm.
pub struct Symmetric {
    pub norm: Real,
    unit: Vec<Vec<Real>>,
    precision: Precision,
}

/// LDLᵀ. Where the matrix is not positive definite, the pivots are raised until it is.
struct Factors {
    multipliers: Vec<Vec<Real>>,
    pivots: Vec<Real>,
    /// Whether no pivot was raised.
    positive: Flag,
}

impl Symmetric {
    pub fn new(rows: usize, precision: Precision, entry: impl Fn(usize, usize) -> Real) -> Self {
        let entries =
            (0..rows * rows).map(|at| entry((at / rows).max(at % rows), (at / rows).min(at % rows)));
        let norm = Real::norm(entries).max(precision.tiny());
        let inverse = Real::ONE / norm;
        let unit = (0..rows).map(|i| (0..=i).map(|j| entry(i, j) * inverse).collect()).collect();
        Self { norm, unit, precision }
    }

    /// The factors of the unit matrix less `shift` times the identity.
    fn factors(&self, shift: Real) -> Factors {
        let mut rest = self.unit.clone();
        let (rows, mut pivots, mut positive) = (rest.len(), Vec::new(), Flag::SET);
        for j in 0..rows {
            let column: Vec<_> = (0..rows).map(|i| if i > j { rest[i][j] } else { Real::ZERO }).collect();
            // No positive definite matrix of norm 1 has a pivot below the square of an entry under
            // it. Keeping to half of that keeps every entry small.
            let least =
                Real::dot(column.iter().map(|&entry| (entry, entry))).mul_add(0.5, self.precision.roundoff());
            let pivot = rest[j][j] - shift;
            positive = positive & pivot.above(least);
            pivots.push(pivot.abs().max(least));
            for i in j + 1..rows {
                rest[i][j] = column[i] * (Real::ONE / pivots[j]);
                for k in j + 1..=i {
                    rest[i][k] = rest[i][j].mul_add(-column[k], rest[i][k]);
                }
            }
        }
        Factors { multipliers: rest, pivots, positive }
    }

    /// Solves for `right` with the unit matrix, or with a positive definite one near it.
    pub fn solve(&self, right: &[Real]) -> Vec<Real> {
        let Factors { multipliers, pivots, .. } = self.factors(Real::ZERO);
        let (mut x, rows) = (right.to_vec(), right.len());
        for i in 0..rows {
            x[i] = x[i] - Real::dot((0..i).map(|j| (multipliers[i][j], x[j])));
        }
        for i in (0..rows).rev() {
            x[i] =
                x[i] * (Real::ONE / pivots[i]) - Real::dot((i + 1..rows).map(|j| (multipliers[j][i], x[j])));
        }
        x
    }

    /// A lower bound on the least eigenvalue, if that is positive; otherwise 0 or less.
    ///
    /// One step of Laguerre's method proposes a shift, and positive pivots prove it.
    pub fn least_eigenvalue(&self) -> Real {
        let (a, rows) = (&self.unit, self.unit.len());
        let determinant =
            self.factors(Real::ZERO).pivots.into_iter().fold(Real::ONE, |product, pivot| product * pivot);
        let trace = (0..rows).fold(Real::ZERO, |sum, i| sum + a[i][i]);
        let minor = |i: usize, j: usize| a[i][i] * a[j][j] - a[i][j] * a[i][j];
        // The two lowest coefficients of the characteristic polynomial, after the determinant.
        let (linear, quadratic) = match rows {
            1 => (Real::ONE, Real::ZERO),
            2 => (trace, Real::ONE),
            _ => (minor(1, 0) + minor(2, 0) + minor(2, 1), trace),
        };
        let n = rows as f64;
        let spread =
            ((linear * linear * (n - 1.0) - determinant * quadratic * (2.0 * n)) * (n - 1.0)).max(0.0).sqrt();
        let margin = 32.0 * self.precision.roundoff();
        let step = determinant * n / (linear + spread).max(self.precision.tiny());
        let shift = step.mul_add(0.98, -margin / 4.0).max(0.0).min(1.0);
        self.factors(shift).positive.choose((shift - margin) * self.norm, 0.0)
    }
}
