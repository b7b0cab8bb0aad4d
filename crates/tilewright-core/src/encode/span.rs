//! The span of a decoder's rows, by Gram-Schmidt in f64, with its errors measured afterwards.

use super::{Precision, precision::UP};

/// The dot product, in sums that vectorise.
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let sums = a.iter().zip(b).fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|i| sums[i] + a[i] * b[i]));
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

pub(super) fn norm(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// `from` less each of `rows` times its weight.
fn less(from: &[f64], rows: &[Vec<f64>], weights: &[f64]) -> Vec<f64> {
    let mut rest = from.to_vec();
    for (row, weight) in rows.iter().zip(weights) {
        rest.iter_mut().zip(row).for_each(|(rest, value)| *rest -= weight * value);
    }
    rest
}

/// An orthonormal basis U and a lower triangle T with U ≈ TB. A row of B that adds nothing to those
/// before it has zeros in both.
pub(super) struct Span {
    pub basis: Vec<Vec<f64>>,
    pub whitening: Vec<Vec<f64>>,
    /// The singular values of U's other rows are within this of 1.
    pub skew: f64,
    /// The same for the exact TB. It is infinite unless the rows that are not zero are independent.
    pub defect: f64,
    /// At least the norm of the part of B outside U's span.
    pub leak: f64,
}

impl Span {
    pub fn of(decoder: &[Vec<f64>], norms: &[f64]) -> Self {
        let (rows, width) = (decoder.len(), decoder[0].len());
        let (mut basis, mut whitening, mut independent) = (Vec::<Vec<f64>>::new(), Vec::new(), true);
        let shares =
            |basis: &[Vec<f64>], row: &[f64]| basis.iter().map(|unit| dot(unit, row)).collect::<Vec<_>>();
        for (at, row) in decoder.iter().enumerate() {
            let (mut rest, mut recipe) =
                (row.clone(), (0..rows).map(|j| f64::from(j == at)).collect::<Vec<_>>());
            // The second pass removes what the first one's rounding left.
            for _ in 0..2 {
                let shares = shares(&basis, &rest);
                (rest, recipe) = (less(&rest, &basis, &shares), less(&recipe, &whitening, &shares));
            }
            let length = dot(&rest, &rest).sqrt();
            let scale = if length > 1e-10 * norms[at] { 1.0 / length } else { 0.0 };
            independent &= scale > 0.0 || norms[at] == 0.0;
            basis.push(rest.into_iter().map(|value| value * scale).collect());
            whitening.push(recipe.into_iter().map(|value| value * scale).collect());
        }

        let rounding = Precision::Double.error_of(width + rows + 2);
        let expected = |i: usize, j: usize| f64::from(i == j && whitening[i][i] != 0.0);
        let gram = (0..rows * rows)
            .map(|at| dot(&basis[at / rows], &basis[at % rows]) - expected(at / rows, at % rows));
        let skew = UP * (norm(gram) + rounding * rows as f64);
        let drift = norm(basis.iter().zip(&whitening).flat_map(|(unit, recipe)| less(unit, decoder, recipe)));
        let magnified = norm(
            whitening.iter().map(|recipe| recipe.iter().zip(norms).map(|(t, n)| 1.0 + t.abs() * n).sum()),
        );
        let defect = skew + UP * (drift + Precision::Double.error_of(rows + 2) * magnified);
        let outside = norm(decoder.iter().flat_map(|row| less(row, &basis, &shares(&basis, row))));
        let leak = UP * (outside + rounding * rows as f64 * norm(norms.iter().copied()));
        Self { basis, whitening, skew, defect: if independent { defect } else { f64::INFINITY }, leak }
    }

    /// Whether T can stand in for the inverse of B.
    pub fn is_whole(&self) -> bool {
        self.defect < 1e-4
    }

    /// At least the spectral norm of these columns of T.
    pub fn column_norm(&self, columns: &[usize]) -> f64 {
        let square = |rows: &[Vec<f64>]| {
            rows.iter().map(|a| rows.iter().map(|b| dot(a, b)).collect()).collect::<Vec<Vec<_>>>()
        };
        let frobenius = norm(columns.iter().flat_map(|&j| self.whitening.iter().map(move |row| row[j])));
        let scaled: Vec<Vec<_>> =
            columns.iter().map(|&j| self.whitening.iter().map(|row| row[j] / frobenius).collect()).collect();
        // The Frobenius norm of a high power is close above the spectral norm of that power.
        let power = (0..4).fold(scaled, |matrix, _| square(&matrix));
        UP * frobenius * norm(power.into_iter().flatten()).powf(1.0 / 16.0)
    }
}
