//! The weights of resampling along one axis.
//!
//! Both grids cover the same extent. Places are worked out in whole numbers, so a cell's weights
//! do not depend on its tile.

use std::ops::Range;

/// How a new cell is made from the old ones. A grid that shrinks widens the filter with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    /// The cell under its centre.
    Nearest,
    /// A triangle filter.
    Bilinear,
    /// Keys's cubic with a = −½, or the triangle wherever the cubic would meet a missing cell.
    Cubic,
    /// The mean of the cells that it covers, by area. It is missing only if they all are.
    Average,
}

impl Method {
    /// Its name.
    pub fn name(self) -> &'static str {
        ["nearest", "bilinear", "cubic", "average"][self as usize]
    }
}

/// One axis of a resampling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Taps {
    /// The method.
    pub method: Method,
    /// The old length.
    pub from: usize,
    /// The new one.
    pub to: usize,
}

impl Taps {
    /// Half of the filter's width. Like every length here, it is in 1/(2·to) of an old cell.
    fn radius(self) -> i128 {
        let (from, to) = (self.from as i128, self.to as i128);
        match self.method {
            Method::Nearest => 0,
            Method::Bilinear => 2 * from.max(to),
            Method::Cubic => 4 * from.max(to),
            Method::Average => from + to,
        }
    }

    /// The most old cells that one new cell reads.
    pub fn count(self) -> usize {
        ((self.radius() as u128).div_ceil(self.to.max(1) as u128) as usize).clamp(1, self.from.max(1))
    }

    /// The old cell under the centre of new cell `at`.
    pub fn centre(self, at: usize) -> usize {
        ((2 * at as u128 + 1) * self.from as u128 / (2 * self.to as u128)) as usize
    }

    /// The [`count`](Self::count) old cells that new cell `at` reads. Some may have no weight.
    pub fn cells(self, at: usize) -> Range<usize> {
        let (count, to) = (self.count(), self.to as i128);
        let first = match self.method {
            Method::Nearest => self.centre(at),
            _ => {
                let before = (2 * at as i128 + 1) * self.from as i128 - self.radius() - to;
                (before.div_euclid(2 * to) + 1).clamp(0, (self.from - count) as i128) as usize
            }
        };
        first..first + count
    }

    /// The weight of each of those cells, before they are made to add up to 1. Second comes the
    /// cubic's; any other method repeats its own.
    fn raw(self, at: usize) -> impl Iterator<Item = [f64; 2]> + Clone {
        let first = (2 * self.cells(at).start as i128 + 1) * self.to as i128
            - (2 * at as i128 + 1) * self.from as i128;
        let (first, from, to) = (first as i64 as f64, self.from as f64, self.to as f64);
        (0..self.count()).map(move |tap| {
            let apart = (first + 2.0 * to * tap as f64).abs();
            let x = apart / (2.0 * from.max(to));
            let plain = match self.method {
                Method::Nearest => 1.0,
                Method::Bilinear | Method::Cubic => (1.0 - x).max(0.0),
                Method::Average => (from + to - apart).clamp(0.0, 2.0 * from.min(to)),
            };
            match self.method {
                Method::Cubic if x < 1.0 => [plain, (1.5 * x - 2.5) * x * x + 1.0],
                Method::Cubic => [plain, -0.5 * (x - 1.0) * (2.0 - x).max(0.0).powi(2)],
                _ => [plain; 2],
            }
        })
    }

    /// For each of the [`cells`](Self::cells), its weight and then its weight in a cubic.
    pub fn weights(self, at: usize) -> impl Iterator<Item = [f32; 2]> {
        let raw = self.raw(at);
        let totals = raw.clone().fold([0.0; 2], |sums, pair| [sums[0] + pair[0], sums[1] + pair[1]]);
        raw.map(move |pair| [0, 1].map(|which| (pair[which] / totals[which]) as f32))
    }
}
