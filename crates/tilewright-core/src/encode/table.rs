//! What the solver needs to know of an atom, worked out once in f64.

use super::{
    Family, Precision,
    precision::UP,
    program::Number,
    span::{Span, dot, norm},
    terms::Terms,
};

/// Where each entry lies in an atom's table. B is the decoder, scaled so that its longest row has a
/// norm from 1 to 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The decoder is B times 2 to this.
    pub exponent: usize,
    /// The relative error of ‖x‖².
    pub sum_error: usize,
    /// The error of ‖Tc‖ as the norm of x within the span, over ‖x‖. It is 1 if T is of no use.
    pub span_error: usize,
    /// At least ‖W‖, or 0 if this precision has no readout.
    pub gain: usize,
    /// 1 if f64 has one.
    pub readable: usize,
    /// The error of a route score as the norm of x within any atom's span, over ‖x‖.
    pub rival_error: usize,
    /// How far any atom strays from its span, for each unit of z.
    pub rival_leak: usize,
    /// The first coefficient of ½φᵀGφ.
    pub squares: usize,
    /// The first group's error from those coefficients, over |z|.
    pub square_errors: usize,
    /// The first group's error from c, over ‖x‖.
    pub dot_errors: usize,
    /// The first entry of the lower triangle T, which makes B's rows orthonormal.
    pub whitening: usize,
    /// The entries in all, padded to a multiple of four.
    pub len: usize,
}

impl Layout {
    /// The layout of a family's tables.
    pub fn new(family: Family) -> Self {
        Self::of(&Terms::of(family))
    }

    pub(super) fn of(terms: &Terms) -> Self {
        let (rows, groups, mut end) = (terms.family.basis_len(), terms.groups.len(), 0);
        let mut take = |len: usize| {
            end += len;
            end - len
        };
        Self {
            exponent: take(1),
            sum_error: take(1),
            span_error: take(1),
            gain: take(1),
            readable: take(1),
            rival_error: take(1),
            rival_leak: take(1),
            squares: take(terms.terms.len()),
            square_errors: take(groups),
            dot_errors: take(groups),
            whitening: take(rows * (rows + 1) / 2),
            len: take(0).next_multiple_of(4),
        }
    }

    /// An entry of T.
    pub(super) fn whitening(&self, row: usize, column: usize) -> usize {
        self.whitening + row * (row + 1) / 2 + column
    }
}

/// One atom, analysed.
pub(super) struct Atom {
    pub exponent: i32,
    /// B, exactly.
    pub rows: Vec<Vec<f64>>,
    norms: Vec<f64>,
    pub span: Span,
}

impl Atom {
    /// The exponent of a decoder of zeros: too low to weigh against any row.
    const ZERO_EXPONENT: i32 = -320;

    pub fn new(decoder: &[f32], width: usize) -> Self {
        let rows = |scale: f64| {
            decoder.chunks(width).map(move |row| row.iter().map(move |&value| f64::from(value) * scale))
        };
        let longest = rows(1.0).map(norm).fold(0.0, f64::max);
        let exponent = if longest > 0.0 { longest.exponent() as i32 } else { Self::ZERO_EXPONENT };
        let rows: Vec<Vec<_>> = rows(f64::from(-exponent).power()).map(Iterator::collect).collect();
        let norms: Vec<_> = rows.iter().map(|row| dot(row, row).sqrt()).collect();
        Self { exponent, span: Span::of(&rows, &norms), rows, norms }
    }

    /// The error of each c, over ‖x‖, if `roundings` more are made with it.
    fn dot_errors(&self, precision: Precision, roundings: usize) -> impl Fn(usize) -> f64 {
        let width = self.rows[0].len();
        let (relative, underflow) =
            (precision.error_of(width + roundings + 4), width as f64 * precision.either(1e-24, 1e-44));
        move |row| if self.norms[row] > 0.0 { relative * self.norms[row] + underflow } else { 0.0 }
    }

    /// The span's error and the readout's gain.
    fn readout(&self, family: Family, precision: Precision) -> (f64, f64) {
        let (Span { whitening, defect, .. }, basis) = (&self.span, family.basis());
        let dot_error = self.dot_errors(precision, basis.len());
        let from_dots = norm(
            whitening.iter().map(|row| row.iter().enumerate().map(|(j, t)| t.abs() * dot_error(j)).sum()),
        );
        let error = UP * (from_dots + 2.0 * defect + precision.error_of(2 * basis.len() + 8));
        if !self.span.is_whole() || error > 0.25 || !self.fits(precision) {
            return (1.0, 0.0);
        }
        let telltales =
            family.telltales().into_iter().filter_map(|index| basis.iter().position(|&row| row == index));
        let telltales: Vec<_> = telltales.collect();
        let readable = telltales.iter().all(|&row| self.norms[row] > 0.0);
        (error, if readable { UP * self.span.column_norm(&telltales) } else { 0.0 })
    }

    /// Whether T is small enough to multiply by twice without overflow.
    fn fits(&self, precision: Precision) -> bool {
        self.span.whitening.iter().flatten().all(|entry| entry.abs() < precision.either(1e7, 1e60))
    }

    /// Its table in each precision, but for the entries about its rivals.
    pub fn tables(&self, terms: &Terms, layout: &Layout) -> [Vec<f64>; 2] {
        let (width, family) = (self.rows[0].len(), terms.family);
        let gram: Vec<Vec<_>> = (0..self.rows.len())
            .map(|i| (0..=i).map(|j| dot(&self.rows[i], &self.rows[j])).collect())
            .collect();
        [Precision::Single, Precision::Double].map(|precision| {
            let mut table = vec![0.0; layout.len];
            table[layout.exponent] = self.exponent.into();
            table[layout.sum_error] = UP * precision.error_of(width + 16);
            (table[layout.span_error], table[layout.gain]) = self.readout(family, precision);
            table[layout.readable] = f64::from(self.readout(family, Precision::Double).1 > 0.0);
            for (at, term) in terms.terms.iter().enumerate() {
                let sum = |entry: &dyn Fn(usize, usize, f64) -> f64| {
                    term.products.iter().map(|&(i, j, weight)| entry(i, j, 0.5 * weight)).sum::<f64>()
                };
                let coefficient = sum(&|i, j, weight| weight * gram[i][j]);
                let offline = Precision::Double.error_of(width + term.products.len() + 2)
                    * sum(&|i, j, weight| weight.abs() * self.norms[i] * self.norms[j]);
                table[layout.squares + at] = coefficient;
                table[layout.square_errors + term.group] +=
                    UP * (precision.error_of(term.roundings + 4) * coefficient.abs() + offline);
                table[layout.dot_errors + term.group] +=
                    UP * term.row.map_or(0.0, self.dot_errors(precision, term.roundings));
            }
            for (i, row) in self.span.whitening.iter().enumerate().filter(|_| self.fits(precision)) {
                table[layout.whitening(i, 0)..][..=i].copy_from_slice(&row[..=i]);
            }
            table
        })
    }
}
