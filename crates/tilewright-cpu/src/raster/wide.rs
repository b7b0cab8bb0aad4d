//! A SIMD vector of f32 with the operators of a number.

use pulp::Simd;
use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy)]
pub struct Wide<S: Simd>(S, S::f32s);

macro_rules! operators {
    ($($operator:ident $method:ident $simd:ident),*) => {$(
        impl<S: Simd> $operator for Wide<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$simd(self.1, other.1))
            }
        }

        impl<S: Simd> $operator<f32> for Wide<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(self.all(other))
            }
        }
    )*};
}
operators!(Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s);

impl<S: Simd> Neg for Wide<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(self.0, self.0.neg_f32s(self.1))
    }
}

impl<S: Simd> Wide<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(simd, simd.splat_f32s(value))
    }

    /// `value` in each of as many lanes.
    #[inline(always)]
    pub fn all(self, value: f32) -> Self {
        Self::splat(self.0, value)
    }

    #[inline(always)]
    pub fn load(simd: S, values: &[f32], at: usize) -> Self {
        Self(simd, bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[at..at + S::F32_LANES])))
    }

    #[inline(always)]
    pub fn store(self, values: &mut [f32], at: usize) {
        values[at..at + S::F32_LANES].copy_from_slice(bytemuck::cast_slice(&[self.1]));
    }

    /// Stores as many lanes as there is room for.
    #[inline(always)]
    pub fn store_some(self, values: &mut [f32], at: usize) {
        match values.get_mut(at..) {
            Some(rest) if rest.len() >= S::F32_LANES => self.store(rest, 0),
            Some(rest) => rest.copy_from_slice(&bytemuck::cast_slice(&[self.1])[..rest.len()]),
            None => {}
        }
    }

    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0, self.0.mul_add_e_f32s(self.1, factor.1, term.1))
    }

    /// `yes` where it is less than `other`, and `no` elsewhere, as where either is NaN.
    #[inline(always)]
    pub fn if_below(self, other: Self, yes: Self, no: Self) -> Self {
        Self(self.0, self.0.select_f32s(self.0.less_than_f32s(self.1, other.1), yes.1, no.1))
    }

    #[inline(always)]
    pub fn if_nan(self, yes: Self, no: Self) -> Self {
        Self(self.0, self.0.select_f32s(self.0.equal_f32s(self.1, self.1), no.1, yes.1))
    }

    /// The lesser. Neither may be NaN.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self(self.0, self.0.min_f32s(self.1, other.1))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.0, self.0.max_f32s(self.1, other.1))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.abs_f32s(self.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f32s(self.1))
    }
}

/// Vectors that are summed side by side, so that no sum waits for the one before.
pub const CHAINS: usize = 4;

/// Fills `out` with the sum of each weight times the `cells` from its offset on. `cells` must
/// reach on to a whole block.
#[inline(always)]
pub fn weighted<S: Simd>(
    simd: S,
    cells: &[f32],
    taps: impl Iterator<Item = (usize, f32)> + Clone,
    out: &mut [f32],
) {
    let lanes = S::F32_LANES;
    for at in (0..out.len()).step_by(CHAINS * lanes) {
        let mut sums = [Wide::splat(simd, 0.0); CHAINS];
        for (offset, weight) in taps.clone() {
            let cells = &cells[at + offset..][..CHAINS * lanes];
            for (chain, sum) in sums.iter_mut().enumerate() {
                *sum = Wide::load(simd, cells, chain * lanes).mul_add(sum.all(weight), *sum);
            }
        }
        for (chain, sum) in sums.into_iter().enumerate() {
            sum.store_some(out, at + chain * lanes);
        }
    }
}
