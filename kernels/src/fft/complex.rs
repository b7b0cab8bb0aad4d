//! Complex numbers in a kernel.

use cubecl::prelude::*;
use tilewright_cpu::fft;

/// One in memory.
pub type Pair = Vector<f32, Const<2>>;

/// One in registers.
#[derive(CubeType, Clone, Copy)]
pub struct Complex {
    pub re: f32,
    pub im: f32,
}

/// The real and imaginary parts of e^(−2πi·k/order).
pub fn root(k: usize, order: usize) -> (f32, f32) {
    let root = fft::rounded(fft::root(k, order));
    (root.re, root.im)
}

#[cube]
impl Complex {
    pub fn of(pair: Pair) -> Complex {
        Complex { re: pair[0], im: pair[1] }
    }

    /// One of an array of them. A real value stands for both parts.
    pub fn at<T: CubePrimitive>(array: &Array<T>, index: usize) -> Complex {
        Complex::of(Pair::cast_from(array[index]))
    }

    pub fn pair(self) -> Pair {
        let mut pair = Vector::new(self.re);
        pair[1] = self.im;
        pair
    }

    pub fn plus(self, other: Complex) -> Complex {
        Complex { re: self.re + other.re, im: self.im + other.im }
    }

    pub fn minus(self, other: Complex) -> Complex {
        Complex { re: self.re - other.re, im: self.im - other.im }
    }

    pub fn times(self, other: Complex) -> Complex {
        Complex {
            re: fma(self.re, other.re, -(self.im * other.im)),
            im: fma(self.re, other.im, self.im * other.re),
        }
    }

    pub fn conjugate(self) -> Complex {
        Complex { re: self.re, im: -self.im }
    }

    /// Times −i.
    pub fn quartered(self) -> Complex {
        Complex { re: self.im, im: -self.re }
    }

    /// A bin of a real signal from that of its pairs and the conjugate of that bin's `image`, or the
    /// conjugate of the way back. `root` is the bin's own.
    pub fn mirrored(self, image: Complex, root: Complex) -> Complex {
        let Complex { re, im } = self.plus(image).plus(self.minus(image).times(root).quartered());
        Complex { re: re * 0.5, im: im * 0.5 }
    }

    /// Times e^(−2πi·k/order).
    pub fn turned(self, #[comptime] k: usize, #[comptime] order: usize) -> Complex {
        if comptime!(k == 0) {
            self
        } else if comptime!(4 * k == order) {
            self.quartered()
        } else {
            let (re, im) = comptime!(root(k, order));
            self.times(Complex { re: f32::new(re), im: f32::new(im) })
        }
    }
}
