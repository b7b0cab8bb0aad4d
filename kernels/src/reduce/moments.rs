//! The statistics that a unit holds, as in a [`Partial`] after its places.

use super::share::BLOCK;
use crate::cells::Nodata;
use cubecl::prelude::*;
use tilewright_core::reduce::Partial;

/// Its words.
pub const WORDS: usize = Partial::WORDS - 2;
const MOST_EXPONENT: u32 = Partial::MOST_EXPONENT;

/// With no count, the rest is zero.
#[derive(CubeType, CubeTypeMut)]
pub struct Moments {
    pub count: u32,
    pub least: f32,
    pub greatest: f32,
    /// A value between those, near the mean.
    centre: f32,
    /// The sums of the values, of their differences from the centre and of the squares of those, all scaled.
    sum: f32,
    offset: f32,
    squares: f32,
    /// The part of the sum that is from earlier stretches.
    earlier: f32,
}

#[cube]
fn exponent_of(value: f32) -> u32 {
    (u32::reinterpret(value) >> 23) & 255
}

/// 2 to the `above` less `below`, which is at most 127; 0 if it is too small.
#[cube]
fn power(above: u32, below: u32) -> f32 {
    f32::reinterpret((max(127 + above, below) - below) << 23)
}

#[cube]
impl Moments {
    pub fn none() -> Moments {
        let zero = 0.0f32.runtime();
        Moments {
            count: 0u32.runtime(),
            least: zero,
            greatest: zero,
            centre: zero,
            sum: zero,
            offset: zero,
            squares: zero,
            earlier: zero,
        }
    }

    pub fn read(words: &Slice<u32>) -> Moments {
        Moments {
            count: words[0],
            least: f32::reinterpret(words[1]),
            greatest: f32::reinterpret(words[2]),
            centre: f32::reinterpret(words[3]),
            sum: f32::reinterpret(words[4]),
            offset: f32::reinterpret(words[5]),
            squares: f32::reinterpret(words[6]),
            earlier: 0.0f32.runtime(),
        }
    }

    pub fn write(&self, words: &mut SliceMut<u32>) {
        words[0] = self.count;
        words[1] = u32::reinterpret(self.least);
        words[2] = u32::reinterpret(self.greatest);
        words[3] = u32::reinterpret(self.centre);
        words[4] = u32::reinterpret(self.sum + self.earlier);
        words[5] = u32::reinterpret(self.offset);
        words[6] = u32::reinterpret(self.squares);
    }

    fn exponent(&self) -> u32 {
        min(max(exponent_of(self.least), exponent_of(self.greatest)), MOST_EXPONENT)
    }

    fn scale(&self) -> f32 {
        power(127u32, self.exponent())
    }

    /// A `centre` times the scale. The bound changes nothing, but keeps a compiler from
    /// subtracting first and scaling afterwards, which can overflow.
    fn scaled(&self, centre: f32) -> f32 {
        min(centre * self.scale(), 4.0f32)
    }

    /// Makes `value` the extremes and the centre of statistics that have no count yet.
    fn open(&mut self, value: f32) {
        self.least = value;
        self.greatest = value;
        self.centre = value;
    }

    /// Takes in new extremes, and rescales the sums to them.
    fn widen(&mut self, least: f32, greatest: f32) {
        let before = self.exponent();
        self.least = min(self.least, least);
        self.greatest = max(self.greatest, greatest);
        let ratio = power(before, self.exponent());
        self.sum *= ratio;
        self.earlier *= ratio;
        self.offset *= ratio;
        self.squares *= ratio * ratio;
    }

    /// Moves the centre, unless it would not be finite.
    fn recentre(&mut self, centre: f32) {
        if exponent_of(centre) != 255 {
            let centre = min(max(centre, self.least), self.greatest);
            let (apart, count) = (self.scaled(self.centre) - self.scaled(centre), f32::cast_from(self.count));
            self.squares = fma(apart, fma(count, apart, 2.0 * self.offset), self.squares);
            self.offset = fma(count, apart, self.offset);
            self.centre = centre;
        }
    }

    fn follow_mean(&mut self) {
        let step = self.offset / f32::cast_from(max(self.count, 1u32));
        self.recentre(fma(step, power(self.exponent(), 127u32), self.centre));
    }

    pub fn take(&mut self, block: &Array<i32>, nodata: Nodata) {
        if self.count == 0 {
            #[unroll]
            for at in 0..BLOCK {
                self.open(select(nodata.holds(block[at]), self.centre, f32::reinterpret(block[at])));
            }
        }
        // A missing cell stands at the centre, where it changes neither the extremes nor the squares.
        let mut values = Array::<f32>::new(BLOCK);
        let mut least = self.least;
        let mut greatest = self.greatest;
        #[unroll]
        for at in 0..BLOCK {
            let missing = nodata.holds(block[at]);
            values[at] = select(missing, self.centre, f32::reinterpret(block[at]));
            self.count += u32::cast_from(!missing);
            least = min(least, values[at]);
            greatest = max(greatest, values[at]);
        }
        self.widen(least, greatest);
        let scale = self.scale();
        let middle = self.scaled(self.centre);
        let mut sum = f32::new(0.0_f32);
        let mut offset = f32::new(0.0_f32);
        let mut squares = f32::new(0.0_f32);
        #[unroll]
        for quarter in 0..4usize {
            let mut part = f32::new(0.0_f32);
            #[unroll]
            for at in comptime!(quarter * BLOCK / 4)..comptime!((quarter + 1) * BLOCK / 4) {
                // Choosing after the product keeps a compiler from summing first and scaling afterwards.
                let scaled = values[at] * scale;
                let apart = scaled - middle;
                part += select(nodata.holds(block[at]), 0.0f32, scaled);
                offset += apart;
                squares = fma(apart, apart, squares);
            }
            sum += part;
        }
        self.sum += sum;
        self.offset += offset;
        self.squares += squares;
        self.follow_mean();
    }

    /// Starts a new sum, so that none has many terms.
    pub fn carry(&mut self) {
        self.earlier += self.sum;
        self.sum = 0.0;
    }

    pub fn merge(&mut self, other: &mut Moments) {
        if other.count != 0 {
            if self.count == 0 {
                self.open(other.centre);
            }
            self.widen(other.least, other.greatest);
            other.widen(self.least, self.greatest);
            // The side with fewer cells moves, which adds the least to the squares.
            let centre = select(other.count > self.count, other.centre, self.centre);
            self.recentre(centre);
            other.recentre(centre);
            self.count += other.count;
            self.sum += other.sum;
            self.offset += other.offset;
            self.squares += other.squares;
            self.follow_mean();
        }
    }
}
