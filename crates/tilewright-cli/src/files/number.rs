//! The number types of array files, and their conversion to f32.

use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    F16,
    Bf16,
    F32,
    F64,
    /// An integer of this many bytes.
    Signed(usize),
    Unsigned(usize),
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
            Self::Signed(bytes) | Self::Unsigned(bytes) => bytes,
        }
    }

    pub fn is_float(self) -> bool {
        !matches!(self, Self::Signed(_) | Self::Unsigned(_))
    }

    /// Whether it has values that f32 lacks.
    pub fn is_wider_than_f32(self) -> bool {
        self.bytes() > 2 && self != Self::F32
    }
}

/// A number type and its byte order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Encoding {
    pub number: Number,
    pub big_endian: bool,
    /// In a type wider than f32, this is read as NaN, before rounding can confuse it with other values.
    pub nodata: Option<f64>,
}

impl Encoding {
    pub const NATIVE_F32: Self =
        Self { number: Number::F32, big_endian: cfg!(target_endian = "big"), nodata: None };

    pub fn bytes(self) -> usize {
        self.number.bytes()
    }

    /// Fills `out` with every `step`-th number of `bytes`, rounded to f32.
    pub fn decode(self, bytes: &[u8], step: usize, out: &mut [f32]) {
        let nodata = self.nodata.unwrap_or(f64::NAN);
        let slack = if self.number.is_float() && nodata.is_finite() {
            nodata.abs() / f64::from(1 << 21)
        } else {
            0.0
        };
        let wide = |value: f64| {
            if value == nodata || (value - nodata).abs() <= slack { f32::NAN } else { value as f32 }
        };
        match self.number {
            Number::F16 => self.each(bytes, step, out, |raw| f16::from_le_bytes(raw).to_f32_const()),
            Number::Bf16 => self.each(bytes, step, out, |raw| bf16::from_le_bytes(raw).to_f32()),
            Number::F32 => self.each(bytes, step, out, f32::from_le_bytes),
            Number::F64 => self.each(bytes, step, out, |raw| wide(f64::from_le_bytes(raw))),
            Number::Signed(1) => self.each(bytes, step, out, |raw| i8::from_le_bytes(raw).into()),
            Number::Signed(2) => self.each(bytes, step, out, |raw| i16::from_le_bytes(raw).into()),
            Number::Signed(4) => self.each(bytes, step, out, |raw| wide(i32::from_le_bytes(raw).into())),
            Number::Signed(_) => self.each(bytes, step, out, |raw| wide(i64::from_le_bytes(raw) as f64)),
            Number::Unsigned(1) => self.each(bytes, step, out, |raw| u8::from_le_bytes(raw).into()),
            Number::Unsigned(2) => self.each(bytes, step, out, |raw| u16::from_le_bytes(raw).into()),
            Number::Unsigned(4) => self.each(bytes, step, out, |raw| wide(u32::from_le_bytes(raw).into())),
            Number::Unsigned(_) => self.each(bytes, step, out, |raw| wide(u64::from_le_bytes(raw) as f64)),
        }
    }

    fn each<const N: usize>(
        self,
        bytes: &[u8],
        step: usize,
        out: &mut [f32],
        little: impl Fn([u8; N]) -> f32,
    ) {
        if step == 1 && !self.big_endian {
            // The usual case, in a loop that can be vectorised.
            return out.iter_mut().zip(bytes.as_chunks().0).for_each(|(out, &raw)| *out = little(raw));
        }
        for (out, mut raw) in out.iter_mut().zip(bytes.as_chunks::<N>().0.iter().copied().step_by(step)) {
            if self.big_endian {
                raw.reverse();
            }
            *out = little(raw);
        }
    }
}
