//! f32 and f64 as SIMD lanes.

use bytemuck::Pod;
use pulp::Simd;
use tilewright_core::encode::program::{Number, Operation};

pub trait Lane: Number + Pod {
    type Vector<S: Simd>: Pod;

    /// [`Operation::apply`] on each lane.
    fn apply<S: Simd>(simd: S, operation: Operation, operands: [Self::Vector<S>; 3]) -> Self::Vector<S>;

    fn dot<S: Simd>(simd: S, a: &[Self], b: &[Self]) -> Self;

    /// `values` in this type, by way of `scratch` if they must be converted.
    fn widened<'a>(values: &'a [f32], scratch: &'a mut Vec<Self>) -> &'a [Self] {
        bytemuck::try_cast_slice(values)
            .ok()
            .filter(|_| size_of::<Self>() == size_of::<f32>())
            .unwrap_or_else(|| {
                scratch.clear();
                scratch.extend(values.iter().map(|&value| <Self as From<f32>>::from(value)));
                scratch
            })
    }
}

macro_rules! lane {
    ($float:ty, $vector:ident: $split:ident $splat:ident $add:ident $sub:ident $mul:ident $div:ident $mul_add:ident
     $abs:ident $sqrt:ident $less:ident $at_most:ident $select:ident $sum:ident) => {
        impl Lane for $float {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn apply<S: Simd>(simd: S, operation: Operation, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                let (zero, one) = (simd.$splat(0.0), simd.$splat(1.0));
                match operation {
                    Operation::Add => simd.$add(a, b),
                    Operation::Sub => simd.$sub(a, b),
                    Operation::Mul | Operation::And => simd.$mul(a, b),
                    Operation::Div => simd.$div(a, b),
                    Operation::MulAdd => simd.$mul_add(a, b, c),
                    Operation::Min => simd.$select(simd.$less(a, b), a, b),
                    Operation::Max | Operation::Or => simd.$select(simd.$less(b, a), a, b),
                    Operation::Abs => simd.$abs(a),
                    Operation::Sqrt => simd.$sqrt(a),
                    Operation::Less => simd.$select(simd.$less(a, b), one, zero),
                    Operation::LessOrEqual => simd.$select(simd.$at_most(a, b), one, zero),
                    Operation::Not => simd.$sub(one, a),
                    Operation::Select => simd.$select(simd.$less(zero, a), b, c),
                    Operation::Floor | Operation::Exponent | Operation::Power => {
                        let mut lanes = [a];
                        for lane in bytemuck::cast_slice_mut::<_, Self>(&mut lanes) {
                            *lane = operation.apply(*lane, 0.0, 0.0);
                        }
                        lanes[0]
                    }
                }
            }

            #[inline(always)]
            fn dot<S: Simd>(simd: S, a: &[Self], b: &[Self]) -> Self {
                let ((a, a_rest), (b, b_rest)) = (S::$split(a), S::$split(b));
                let ((a_fours, a), (b_fours, b)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
                let mut sums = [simd.$splat(0.0); 4];
                for (a, b) in a_fours.iter().zip(b_fours) {
                    for at in 0..4 {
                        sums[at] = simd.$mul_add(a[at], b[at], sums[at]);
                    }
                }
                for (&a, &b) in a.iter().zip(b) {
                    sums[0] = simd.$mul_add(a, b, sums[0]);
                }
                let sum = simd.$sum(simd.$add(simd.$add(sums[0], sums[1]), simd.$add(sums[2], sums[3])));
                a_rest.iter().zip(b_rest).fold(sum, |sum, (a, b)| sum + a * b)
            }
        }
    };
}
lane!(f32, f32s: as_simd_f32s splat_f32s add_f32s sub_f32s mul_f32s div_f32s mul_add_e_f32s
      abs_f32s sqrt_f32s less_than_f32s less_than_or_equal_f32s select_f32s reduce_sum_f32s);
lane!(f64, f64s: as_simd_f64s splat_f64s add_f64s sub_f64s mul_f64s div_f64s mul_add_e_f64s
      abs_f64s sqrt_f64s less_than_f64s less_than_or_equal_f64s select_f64s reduce_sum_f64s);
