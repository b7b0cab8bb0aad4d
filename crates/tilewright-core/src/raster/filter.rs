//! The filters, and what they read beyond the grid's edge.

use crate::{Error, Result};
use std::{fmt, sync::Arc};

/// The most rows or columns in a filter's window.
pub const MAX_SIDE: usize = 8191;
/// The most cells in the window of a convolution or a median.
pub const MAX_WINDOW: usize = 1 << 20;

/// What lies beyond the edge of a b c d, as in SciPy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Edge {
    /// d c b a | a b c d
    #[default]
    Reflect,
    /// d c b | a b c d
    Mirror,
    /// a a a | a b c d
    Nearest,
    /// b c d | a b c d
    Wrap,
    /// This value. If it is NaN, the cells outside are missing.
    Constant(f32),
}

impl Edge {
    /// The period with which an axis of `len` cells repeats, and the sum of two places in a period
    /// that hold the same cell. `None` if it does not repeat. For backends.
    pub fn folding(self, len: usize) -> Option<[usize; 2]> {
        match self {
            Self::Reflect => Some([2 * len, 2 * len - 1]),
            Self::Mirror => Some([(2 * len - 2).max(1), 2 * len - 2]),
            Self::Wrap => Some([len, 0]),
            Self::Nearest | Self::Constant(_) => None,
        }
    }

    /// The cell at place `at` of an axis of `len` cells; `None` for the constant. For backends.
    pub fn cell(self, at: isize, len: usize) -> Option<usize> {
        match self.folding(len) {
            _ if (0..len as isize).contains(&at) => Some(at as usize),
            Some([period, sum]) => {
                let at = at.rem_euclid(period as isize) as usize;
                Some(if at < len { at } else { sum - at })
            }
            None => (self == Self::Nearest).then_some(if at < 0 { 0 } else { len - 1 }),
        }
    }
}

/// The weights of a convolution. Clones share them.
#[derive(Clone, Debug, PartialEq)]
pub struct Stencil {
    size: [usize; 2],
    /// Turned by a half turn, so that they lie over the cells that they multiply.
    turned: Arc<[f32]>,
}

impl Stencil {
    /// Takes finite row-major weights, with rows of `columns`.
    pub fn new(weights: &[f32], columns: usize) -> Result<Self> {
        let size = [weights.len().checked_div(columns).unwrap_or(0), columns];
        crate::Cells::Host(weights).check(size[0], columns)?;
        check_window(size, MAX_WINDOW)?;
        if let Some(at) = weights.iter().position(|weight| !weight.is_finite()) {
            let (row, column, weight) = (at / columns, at % columns, weights[at]);
            return Err(Error::Input(format!(
                "the kernel holds {weight} in row {row}, column {column}; it must be finite in f32"
            )));
        }
        Ok(Self { size, turned: weights.iter().rev().copied().collect() })
    }

    /// The weight of the cell in this place of the window. For backends.
    pub fn over(&self, row: usize, column: usize) -> f32 {
        self.turned[row * self.size[1] + column]
    }
}

/// A filter, as in `scipy.ndimage`. Pairs are for rows, then columns.
///
/// A missing cell stays missing. Other missing cells in its window are left out, except by a convolution.
#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    /// The convolution. It is missing wherever a weight other than 0 meets a missing cell.
    Convolve(Stencil),
    /// The Gaussian mean.
    Gaussian {
        /// Its standard deviations, in cells.
        sigma: [f64; 2],
        /// Its radius, in standard deviations. SciPy's default is 4.
        truncate: f64,
    },
    /// The mean of a window of this size.
    Mean([usize; 2]),
    /// Its least value.
    Min([usize; 2]),
    /// Its greatest.
    Max([usize; 2]),
    /// Its median. Of two middle values, a window with odd sides gives the mean and any other the greater.
    Median([usize; 2]),
}

fn check_window([rows, columns]: [usize; 2], most: usize) -> Result<()> {
    let window = format_args!("the window is {rows} × {columns}");
    if ![rows, columns].iter().all(|side| (1..=MAX_SIDE).contains(side)) {
        return Err(Error::Input(format!("{window}; each side must be from 1 to {MAX_SIDE}")));
    }
    match rows * columns <= most {
        true => Ok(()),
        false => Err(Error::Input(format!("{window}; it may have {most} cells"))),
    }
}

impl Filter {
    /// The Gaussian of this `sigma` along both axes, cut off as in SciPy.
    pub fn gaussian(sigma: f64) -> Self {
        Self::Gaussian { sigma: [sigma; 2], truncate: 4.0 }
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Convolve(_) => "convolve",
            Self::Gaussian { .. } => "gaussian",
            Self::Mean(_) => "mean",
            Self::Min(_) => "min",
            Self::Max(_) => "max",
            Self::Median(_) => "median",
        }
    }

    /// The rows and columns of its window.
    pub fn size(&self) -> [usize; 2] {
        match *self {
            Self::Convolve(Stencil { size, .. })
            | Self::Mean(size)
            | Self::Min(size)
            | Self::Max(size)
            | Self::Median(size) => size,
            Self::Gaussian { sigma, truncate } => {
                sigma.map(|sigma| ((truncate * sigma + 0.5) as usize).saturating_mul(2).saturating_add(1))
            }
        }
    }

    /// The rows and columns of its window that come before the centre.
    pub fn before(&self) -> [usize; 2] {
        self.size().map(|side| if let Self::Convolve(_) = self { (side - 1) / 2 } else { side / 2 })
    }

    /// The weights of a mean along one axis. They add up to at most 1, so that no sum overflows;
    /// those of a plain mean are a power of two, so that they round nothing. For backends.
    pub fn weights(&self, axis: usize) -> Vec<f32> {
        let side = self.size()[axis];
        let (Self::Gaussian { sigma, .. }, 2..) = (self, side) else {
            return vec![(side.next_power_of_two() as f32).recip(); side];
        };
        let bell = |at: usize| (-0.5 * ((at as f64 - (side / 2) as f64) / sigma[axis]).powi(2)).exp();
        let total: f64 = (0..side).map(bell).sum();
        (0..side).map(|at| (bell(at) / total) as f32).collect()
    }

    pub(super) fn validate(&self) -> Result<()> {
        if let Self::Gaussian { sigma: [down, across], truncate } = *self {
            let named = [("sigma", down), ("sigma", across), ("truncate", truncate)];
            if let Some((name, value)) = named.iter().find(|(_, value)| !(0.0..f64::INFINITY).contains(value))
            {
                return Err(Error::Input(format!("{name} is {value}; it must be finite and not negative")));
            }
        }
        check_window(self.size(), if let Self::Median(_) = self { MAX_WINDOW } else { usize::MAX })
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rows, columns] = self.size();
        write!(f, "{} {rows}×{columns}", self.name())
    }
}
