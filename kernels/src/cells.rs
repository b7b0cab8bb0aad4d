//! Missing cells, told by their bits.

use cubecl::prelude::*;

/// The bits that stand for a missing cell in a kernel: a NaN, and the greatest i32.
pub const MISSING: i32 = i32::MAX;

/// A [`Missing`](tilewright_core::Missing) in a kernel.
#[derive(CubeType, Clone, Copy)]
pub struct Nodata {
    pub factor: usize,
    pub first: usize,
    pub span: usize,
}

#[cube]
impl Nodata {
    pub fn holds(&self, bits: i32) -> bool {
        let bits = bits as u32;
        (bits << 1 > 0xFF00_0000u32) | (bits * self.factor as u32 - self.first as u32 <= self.span as u32)
    }

    pub fn cleaned(&self, bits: i32) -> i32 {
        select(self.holds(bits), MISSING, bits)
    }
}

/// A scalar that holds the bits of an f32.
#[cube]
pub fn real(scalar: usize) -> f32 {
    f32::reinterpret(scalar as u32)
}

/// An f32 as such a scalar.
pub fn scalar(value: f32) -> usize {
    value.to_bits() as usize
}
