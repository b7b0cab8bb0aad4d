//! The terms of the objective.
//!
//! With c = Bx and G = BBᵀ, ‖x − zBᵀφ‖² = ‖x‖² + z²·φᵀGφ − 2z·cᵀφ. Products of basis functions lie
//! in the same family at twice the order, so this is one polynomial in t, whatever the width of x.

use super::family::{Axis, Family, Index};
use std::collections::BTreeMap;

/// One function ψ of the doubled basis.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub index: Index,
    /// Its row in the decoder, if it is in the basis itself.
    pub row: Option<usize>,
    /// The entries of G, with their weights, whose sum is its coefficient in φᵀGφ.
    pub products: Vec<(usize, usize, f64)>,
    pub group: usize,
    /// The weight of its squared coefficient in the norm of its group.
    pub weight: f64,
    /// The most roundings between its coefficient and any derivative of the objective.
    pub roundings: usize,
}

/// Terms with the same harmonics and the same degree in the lines. Where the norm of their
/// coefficients is 1, their sum grows no faster than e^(frequency·s)·(τ + s)^degree does with s,
/// in any direction from a point whose lines have norm τ.
#[derive(Clone, Copy, Debug)]
pub(super) struct Group {
    pub frequency: f64,
    pub degree: usize,
}

/// The terms in the order of their indices. The first term, and the first group, is the constant.
#[derive(Clone, Debug)]
pub(super) struct Terms {
    pub family: Family,
    pub terms: Vec<Term>,
    pub groups: Vec<Group>,
}

pub(super) fn factorial(n: usize) -> f64 {
    (1..=n).map(|k| k as f64).product()
}

/// The weight of a monomial in the Bombieri norm, which bounds a form on the unit sphere.
pub(super) fn bombieri(exponents: impl Iterator<Item = usize> + Clone) -> f64 {
    exponents.clone().map(factorial).product::<f64>() / factorial(exponents.sum())
}

/// The product of two functions of one axis, as a sum of functions with weights.
fn product(axis: Axis, a: usize, b: usize) -> Vec<(usize, f64)> {
    if axis == Axis::Line || a == 0 || b == 0 {
        return vec![(a + b, 1.0)];
    }
    let (first, second) = (a.div_ceil(2), b.div_ceil(2));
    let (sum, difference) = (2 * (first + second), 2 * first.abs_diff(second));
    match (a % 2 == 1, b % 2 == 1) {
        (false, false) => vec![(sum, 0.5), (difference, 0.5)],
        (true, true) => vec![(sum, -0.5), (difference, 0.5)],
        _ if first == second => vec![(sum - 1, 0.5)],
        (sine_first, _) => {
            vec![(sum - 1, 0.5), (difference - 1, if sine_first == (first > second) { 0.5 } else { -0.5 })]
        }
    }
}

impl Terms {
    pub fn of(family: Family) -> Self {
        let (basis, factors) = (family.basis(), family.factors());
        let mut products: BTreeMap<Index, Vec<_>> = BTreeMap::new();
        for (i, a) in basis.iter().enumerate() {
            for (j, b) in basis[..=i].iter().enumerate() {
                let mut sum = vec![(Index::default(), if i == j { 1.0 } else { 2.0 })];
                for (at, &axis) in factors.iter().enumerate() {
                    let extend = |(mut index, weight): (Index, f64)| {
                        product(axis, a[at], b[at]).into_iter().map(move |(function, share)| {
                            index[at] = function;
                            (index, weight * share)
                        })
                    };
                    sum = sum.into_iter().flat_map(extend).collect();
                }
                sum.into_iter()
                    .for_each(|(index, weight)| products.entry(index).or_default().push((i, j, weight)));
            }
        }

        let (count, mut groups) = (products.len(), indexmap::IndexMap::new());
        let term = |(index, products): (Index, _)| {
            let on = |wanted| {
                factors
                    .iter()
                    .zip(index)
                    .filter(move |(axis, _)| **axis == wanted)
                    .map(|(_, function)| function)
            };
            let harmonics: Vec<_> = on(Axis::Periodic).map(|function| function.div_ceil(2)).collect();
            let degree: usize = on(Axis::Line).sum();
            let (group, roundings) = if family.is_sphere() {
                // Along a great circle a form of degree k is a wave of at most k harmonics. Each of
                // its factors is a component of a vector that is off by under 56 roundings.
                (Group { frequency: degree as f64, degree: 0 }, 56 * degree + 2 * (count + 16))
            } else {
                // Harmonic h is off by under 12h roundings.
                let frequency = (harmonics.iter().map(|h| h * h).sum::<usize>() as f64).sqrt();
                (Group { frequency, degree }, 12 * harmonics.iter().sum::<usize>() + degree + count + 24)
            };
            let (group, _) = groups.insert_full((harmonics, degree), group);
            let row = basis.iter().position(|&function| function == index);
            Term { index, row, products, group, weight: bombieri(on(Axis::Line)), roundings }
        };
        let terms = products.into_iter().map(term).collect();
        Self { family, terms, groups: groups.into_values().collect() }
    }
}
