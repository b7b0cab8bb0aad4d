//! The transform of a few points in one unit's registers, unrolled with its factors as constants.

use super::complex::{Complex, Pair, root};
use cubecl::prelude::*;

/// The factor that a composite `radix` is cut by. Fours need the fewest products.
fn first_factor(radix: usize) -> Option<usize> {
    [4, 2, 3, 5].into_iter().find(|&factor| factor < radix && radix.is_multiple_of(factor))
}

/// The transform of `radix` points.
#[cube]
pub fn butterfly(points: &Sequence<Complex>, #[comptime] radix: usize) -> Sequence<Complex> {
    let (mut bins, factor) = (Sequence::<Complex>::new(), comptime!(first_factor(radix).unwrap_or(0)));
    if comptime!(radix == 1) {
        bins.push(*points.index(0usize));
    } else if comptime!(radix == 2) {
        bins.push(points.index(0usize).plus(*points.index(1usize)));
        bins.push(points.index(0usize).minus(*points.index(1usize)));
    } else if comptime!(factor == 0) {
        odd_prime(points, &mut bins, radix);
    } else {
        composite(points, &mut bins, factor, comptime!(radix / factor));
    }
    bins
}

/// Cooley and Tukey's step: `wide` transforms of `tall` points each, then `tall` across them.
#[cube]
fn composite(
    points: &Sequence<Complex>,
    bins: &mut Sequence<Complex>,
    #[comptime] wide: usize,
    #[comptime] tall: usize,
) {
    let mut columns = Sequence::<Sequence<Complex>>::new();
    #[unroll]
    for column in 0..wide {
        let mut down = Sequence::<Complex>::new();
        #[unroll]
        for row in 0..tall {
            down.push(*points.index(comptime!(row * wide + column)));
        }
        columns.push(butterfly(&down, tall));
    }
    let mut rows = Sequence::<Sequence<Complex>>::new();
    #[unroll]
    for row in 0..tall {
        let mut along = Sequence::<Complex>::new();
        #[unroll]
        for column in 0..wide {
            along.push(
                columns.index(column).index(row).turned(comptime!(row * column), comptime!(wide * tall)),
            );
        }
        rows.push(butterfly(&along, wide));
    }
    #[unroll]
    for bin in 0..comptime!(wide * tall) {
        bins.push(*rows.index(comptime!(bin % tall)).index(comptime!(bin / tall)));
    }
}

/// The definition, folded in half: bins `k` and `radix − k` share their cosine and sine sums.
#[cube]
fn odd_prime(points: &Sequence<Complex>, bins: &mut Sequence<Complex>, #[comptime] radix: usize) {
    let (half, first) = (comptime!(radix / 2), *points.index(0usize));
    let (mut sums, mut differences) = (Sequence::<Complex>::new(), Sequence::<Complex>::new());
    #[unroll]
    for at in 0..half {
        let (low, high) = (*points.index(comptime!(at + 1)), *points.index(comptime!(radix - 1 - at)));
        sums.push(low.plus(high));
        differences.push(high.minus(low));
    }
    bins.push(first.plus(weighted_sum(&sums, 0usize, radix, false)));
    let mut mirrored = Sequence::<Complex>::new();
    #[unroll]
    for bin in 1..comptime!(half + 1) {
        let even = first.plus(weighted_sum(&sums, bin, radix, false));
        let odd = weighted_sum(&differences, bin, radix, true).quartered();
        bins.push(even.plus(odd));
        mirrored.push(even.minus(odd));
    }
    #[unroll]
    for at in 0..half {
        bins.push(*mirrored.index(comptime!(half - 1 - at)));
    }
}

/// The sum over `j` from 1 of `terms` times the real or `imaginary` part of root `j·bin`.
#[cube]
fn weighted_sum(
    terms: &Sequence<Complex>,
    #[comptime] bin: usize,
    #[comptime] radix: usize,
    #[comptime] imaginary: bool,
) -> Complex {
    let mut sums = Sequence::<Complex>::new();
    #[unroll]
    for at in 0..comptime!(radix / 2) {
        let parts = comptime!(root((at + 1) * bin, radix));
        let (term, weight) =
            (*terms.index(at), f32::new(comptime!(if imaginary { parts.1 } else { parts.0 })));
        if comptime!(at == 0) {
            sums.push(Complex { re: term.re * weight, im: term.im * weight });
        } else {
            let sum = *sums.index(comptime!(at - 1));
            sums.push(Complex { re: fma(term.re, weight, sum.re), im: fma(term.im, weight, sum.im) });
        }
    }
    *sums.index(comptime!(radix / 2 - 1))
}

/// Point `q` times the `q`-th power of a root, and times `start` if the points are `shifted`.
///
/// The table holds the root's powers of two, `apart` from each other from `first` on. Products of up to
/// five of them cost less than reading the rest.
#[cube]
pub fn twiddled(
    points: &Sequence<Complex>,
    table: &Array<Pair>,
    first: usize,
    apart: usize,
    start: Complex,
    #[comptime] shifted: bool,
    #[comptime] radix: usize,
) -> Sequence<Complex> {
    let (mut twiddles, mut turned) = (Sequence::<Complex>::new(), Sequence::<Complex>::new());
    let mut powers = Sequence::<Complex>::new();
    twiddles.push(start);
    turned.push(if comptime!(shifted) { points.index(0usize).times(start) } else { *points.index(0usize) });
    #[unroll]
    for q in 1..radix {
        let (bit, rest) = comptime!((q.ilog2() as usize, q - (1 << q.ilog2())));
        if comptime!(rest == 0) {
            powers.push(Complex::at::<Pair>(table, first + bit * apart));
        }
        let power = *powers.index(bit);
        twiddles.push(if comptime!(rest == 0 && !shifted) {
            power
        } else {
            power.times(*twiddles.index(rest))
        });
        turned.push(points.index(q).times(*twiddles.index(q)));
    }
    turned
}
