//! The statistics of a line, and how those of its parts are joined.

use bytemuck::{Pod, Zeroable};

/// The statistics of the cells that are not missing. Each is `None` if there are no such cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Stats {
    /// The cells that count.
    pub count: u64,
    /// The others.
    pub missing: u64,
    /// The sum; 0 if none count.
    pub sum: f64,
    extremes: [f32; 2],
    places: [u64; 2],
    /// A value near the mean, the sum of the differences from it, and the sum of their squares.
    centre: f64,
    offset: f64,
    squares: f64,
}

impl Stats {
    /// From the least and greatest cells and their places, the sum, and `moments`: any centre
    /// among the cells, the sum of the differences from it, and the sum of their squares. For backends.
    #[inline]
    pub fn new(counts: [u64; 2], extremes: [f32; 2], places: [u64; 2], sum: f64, moments: [f64; 3]) -> Self {
        let ([count, missing], [centre, offset, squares]) = (counts, moments);
        match count {
            0 => Self { missing, ..Self::default() },
            _ => Self { count, missing, sum, extremes, places, centre, offset, squares },
        }
    }

    fn some<T>(&self, value: T) -> Option<T> {
        (self.count > 0).then_some(value)
    }

    /// The least value.
    pub fn min(&self) -> Option<f32> {
        self.some(self.extremes[0])
    }

    /// The greatest.
    pub fn max(&self) -> Option<f32> {
        self.some(self.extremes[1])
    }

    /// The first place of the least value: along its line, or counting row by row through the whole.
    pub fn argmin(&self) -> Option<u64> {
        self.some(self.places[0])
    }

    /// The first place of the greatest.
    pub fn argmax(&self) -> Option<u64> {
        self.some(self.places[1])
    }

    /// The mean.
    #[inline]
    pub fn mean(&self) -> Option<f64> {
        self.some((self.sum / self.count as f64).clamp(self.extremes[0].into(), self.extremes[1].into()))
    }

    /// The variance of the population. It is NaN if a cell is infinite.
    #[inline]
    pub fn variance(&self) -> Option<f64> {
        let count = self.count as f64;
        let variance = ((self.squares - self.offset * self.offset / count) / count).max(0.0);
        self.some(if self.extremes.iter().all(|end| end.is_finite()) { variance } else { f64::NAN })
    }

    fn about(mut self, centre: f64) -> Self {
        let (apart, count) = (self.centre - centre, self.count as f64);
        self.squares += apart * (2.0 * self.offset + count * apart);
        Self { centre, offset: self.offset + count * apart, ..self }
    }

    /// Takes in other cells of the same line, whose places count from `first`.
    #[inline]
    pub fn merge(&mut self, other: &Self, first: u64) {
        let (missing, places) = (self.missing + other.missing, other.places.map(|place| first + place));
        if self.count == 0 || other.count == 0 {
            *self = Self { missing, ..if other.count == 0 { *self } else { Self { places, ..*other } } };
            return;
        }
        for (end, sign) in [(0, 1.0), (1, -1.0)] {
            if (sign * other.extremes[end], places[end]) < (sign * self.extremes[end], self.places[end]) {
                (self.extremes[end], self.places[end]) = (other.extremes[end], places[end]);
            }
        }
        let (before, Self { count, sum, offset, squares, .. }) = (self.count, other.about(self.centre));
        (self.count, self.missing, self.sum) = (before + count, missing, self.sum + sum);
        (self.offset, self.squares) = (self.offset + offset, self.squares + squares);
        // The centre follows the mean each time that the count doubles, which keeps the squares small.
        if self.count.ilog2() > before.ilog2() {
            *self = self.about(self.centre + self.offset / self.count as f64);
        }
    }
}

/// The statistics of part of a line, as a GPU leaves them. For backends.
///
/// The last three are of values multiplied by a power of two that brings the extremes near 1, so
/// that no square overflows.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Partial {
    places: [u32; 2],
    count: u32,
    extremes: [f32; 2],
    centre: f32,
    sum: f32,
    offset: f32,
    squares: f32,
}

impl Partial {
    /// Its size in words.
    pub const WORDS: usize = size_of::<Self>() / 4;
    /// The greatest exponent bits that are scaled away.
    pub const MOST_EXPONENT: u32 = 253;

    /// The statistics of its `cells` cells.
    #[inline]
    pub fn stats(&self, cells: usize) -> Stats {
        let [low, high] = self.extremes.map(|end| end.abs().to_bits() >> 23);
        let unit = f64::from_bits(u64::from(low.max(high).min(Self::MOST_EXPONENT) + 1023 - 127) << 52);
        let [sum, offset, squares] =
            [self.sum, self.offset, self.squares].map(|scaled| f64::from(scaled) * unit);
        let counts = [self.count.into(), cells as u64 - u64::from(self.count)];
        Stats::new(
            counts,
            self.extremes,
            self.places.map(u64::from),
            sum,
            [self.centre.into(), offset, squares * unit],
        )
    }
}
