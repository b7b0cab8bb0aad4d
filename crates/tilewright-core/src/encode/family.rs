//! The five families of curves and surfaces, and their bases.

use crate::{Error, Result};
use std::{f64::consts::TAU, fmt, str::FromStr};

/// The most coordinates of a point.
pub const MAX_DIM: usize = 3;
/// The most harmonics on a periodic axis.
pub const MAX_HARMONICS: usize = 16;
/// The highest degree of a patch.
pub const MAX_DEGREE: usize = 6;
/// The most functions in a basis.
pub const MAX_BASIS: usize = 128;

/// The kind of an atom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FamilyKind {
    /// Monomials, by total degree and then by descending exponents.
    Patch,
    /// 1, then the sine and cosine of each harmonic. The period is 1.
    Circle,
    /// Every product of one circle function for each axis, the last axis varying fastest.
    Torus,
    /// Each circle function times 1, s and s².
    Cylinder,
    /// 1, X, Y, Z, XY, YZ and XZ of the unit vector at a latitude and longitude, in radians.
    Sphere,
}

impl FamilyKind {
    /// Every kind.
    pub const ALL: [Self; 5] = [Self::Patch, Self::Circle, Self::Torus, Self::Cylinder, Self::Sphere];

    fn name(self) -> &'static str {
        ["patch", "circle", "torus", "cylinder", "sphere"][self as usize]
    }

    /// The numbers of coordinates and the orders that it can have.
    fn ranges(self) -> [std::ops::RangeInclusive<usize>; 2] {
        match self {
            Self::Patch => [1..=MAX_DIM, 1..=MAX_DEGREE],
            Self::Circle => [1..=1, 1..=MAX_HARMONICS],
            Self::Torus => [1..=MAX_DIM, 1..=MAX_HARMONICS],
            Self::Cylinder => [2..=2, 1..=MAX_HARMONICS],
            Self::Sphere => [2..=2, 2..=2],
        }
    }
}

impl FromStr for FamilyKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let kind = Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text));
        kind.ok_or_else(|| Error::Input("the family must be patch, circle, torus, cylinder or sphere".into()))
    }
}

impl fmt::Display for FamilyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a coordinate, or a factor of a basis function, ranges over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Axis {
    /// Function 0 is 1, function 2h − 1 is the sine of harmonic h, and function 2h its cosine.
    Periodic,
    /// Function k is the k-th power.
    Line,
}

/// A product of one function for each factor. Factors that a family lacks have function 0.
pub(super) type Index = [usize; MAX_DIM];

/// Every index whose `factors` functions are each below `bound`, the last varying fastest.
pub(super) fn indices(factors: usize, bound: usize) -> impl DoubleEndedIterator<Item = Index> {
    (0..bound.pow(factors as u32)).map(move |number| {
        let digit = |axis| number / bound.pow((factors - 1 - axis) as u32) % bound;
        std::array::from_fn(|axis| if axis < factors { digit(axis) } else { 0 })
    })
}

/// The exponents of each monomial of this `degree`, descending.
pub(super) fn monomials(factors: usize, degree: usize) -> impl Iterator<Item = Index> {
    indices(factors, degree + 1).rev().filter(move |index| index.iter().sum::<usize>() == degree)
}

/// A kind with its sizes, which fixes the basis φ. An atom with decoder B is the set of points Bᵀφ(t).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Family {
    kind: FamilyKind,
    dim: usize,
    order: usize,
}

impl Family {
    /// `dim` counts coordinates. `order` is the harmonics, or a patch's degree; the sphere's is 2.
    pub fn new(kind: FamilyKind, dim: usize, order: usize) -> Result<Self> {
        for ((name, value), range) in [("dim", dim), ("order", order)].into_iter().zip(kind.ranges()) {
            let (least, most) = range.into_inner();
            if !(least..=most).contains(&value) {
                let allowed =
                    if least == most { format!("{most}") } else { format!("from {least} to {most}") };
                return Err(Error::Input(format!("the {name} of a {kind} is {allowed}, not {value}")));
            }
        }
        let family = Self { kind, dim, order };
        match family.basis_len() {
            ..=MAX_BASIS => Ok(family),
            len => Err(Error::Input(format!(
                "a {family} has {len} basis functions and the limit is {MAX_BASIS}"
            ))),
        }
    }

    /// The family whose decoder has `rows` rows, taking from that whichever size is not given.
    pub fn of_decoder(
        kind: FamilyKind,
        dim: Option<usize>,
        order: Option<usize>,
        rows: usize,
    ) -> Result<Self> {
        let [dims, orders] = kind.ranges();
        // A torus of one coordinate is a circle, so it is only taken when asked for.
        let dims = dim.map_or_else(
            || dims.filter(|&dim| kind != FamilyKind::Torus || dim > 1).collect(),
            |dim| vec![dim],
        );
        let orders = order.map_or(orders, |order| order..=order);
        let sizes: Vec<_> =
            dims.iter().flat_map(|&dim| orders.clone().map(move |order| (dim, order))).collect();
        Self::new(kind, sizes[0].0, sizes[0].1)?;
        let mut families: Vec<_> =
            sizes.iter().filter_map(|&(dim, order)| Self::new(kind, dim, order).ok()).collect();
        families.sort_by_key(|family| family.basis_len().abs_diff(rows));
        match families[..] {
            [first, second, ..] if second.basis_len() == rows => Err(Error::Input(format!(
                "a decoder of {rows} rows may be a {first} or a {second}; give the dim"
            ))),
            [first, ..] if first.basis_len() == rows => Ok(first),
            _ => {
                let nearest =
                    families.iter().take(2).map(|family| format!("a {family} has {}", family.basis_len()));
                let nearest = nearest.collect::<Vec<_>>().join(", and ");
                Err(Error::Input(format!(
                    "the decoder has {rows} rows, one for each basis function; {nearest}"
                )))
            }
        }
    }

    /// Its kind.
    pub fn kind(self) -> FamilyKind {
        self.kind
    }

    /// The coordinates of a point.
    pub fn dim(self) -> usize {
        self.dim
    }

    /// The harmonics, or the degree.
    pub fn order(self) -> usize {
        self.order
    }

    /// The functions in its basis, which are the rows of a decoder.
    pub fn basis_len(self) -> usize {
        let waves = 2 * self.order + 1;
        match self.kind {
            FamilyKind::Patch => (1..=self.dim).fold(1, |count, k| count * (self.order + k) / k),
            FamilyKind::Circle | FamilyKind::Torus => waves.pow(self.dim as u32),
            FamilyKind::Cylinder => 3 * waves,
            FamilyKind::Sphere => 7,
        }
    }

    /// φ(t), for fitting a decoder or rebuilding a point.
    ///
    /// # Panics
    /// If `t` has fewer than [`dim`](Self::dim) coordinates.
    pub fn basis_at(self, t: &[f64]) -> Vec<f64> {
        let point = match self.kind {
            FamilyKind::Sphere => vec![t[0].cos() * t[1].cos(), t[0].cos() * t[1].sin(), t[0].sin()],
            _ => t[..self.dim].to_vec(),
        };
        let factor = |((axis, t), function): ((&Axis, &f64), usize)| match axis {
            Axis::Line => t.powi(function as i32),
            Axis::Periodic if function % 2 == 1 => (TAU * function.div_ceil(2) as f64 * t).sin(),
            Axis::Periodic => (TAU * (function / 2) as f64 * t).cos(),
        };
        let value = |index: Index| self.factors().iter().zip(&point).zip(index).map(factor).product();
        self.basis().into_iter().map(value).collect()
    }

    /// The axis of each coordinate.
    pub(super) fn axes(self) -> &'static [Axis] {
        match self.kind {
            FamilyKind::Patch => &[Axis::Line; MAX_DIM][..self.dim],
            FamilyKind::Cylinder => &[Axis::Periodic, Axis::Line],
            _ => &[Axis::Periodic; MAX_DIM][..self.dim],
        }
    }

    /// The factors of a basis function: the coordinates, or on the sphere X, Y and Z.
    pub(super) fn factors(self) -> &'static [Axis] {
        if self.is_sphere() { &[Axis::Line; 3] } else { self.axes() }
    }

    pub(super) fn is_sphere(self) -> bool {
        self.kind == FamilyKind::Sphere
    }

    /// Whether its coordinates are bounded.
    pub(super) fn is_compact(self) -> bool {
        !self.axes().contains(&Axis::Line)
    }

    /// The basis, in the order of a decoder's rows.
    pub(super) fn basis(self) -> Vec<Index> {
        let waves = 2 * self.order + 1;
        match self.kind {
            FamilyKind::Patch => (0..=self.order).flat_map(|degree| monomials(self.dim, degree)).collect(),
            FamilyKind::Circle | FamilyKind::Torus => indices(self.dim, waves).collect(),
            FamilyKind::Cylinder => (0..3 * waves).map(|row| [row / 3, row % 3, 0]).collect(),
            FamilyKind::Sphere => {
                vec![[0; 3], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1]]
            }
        }
    }

    /// The basis functions ℓ that give a point away: each line, and each first sine and cosine.
    pub(super) fn telltales(self) -> Vec<Index> {
        let of_factor = |(factor, axis): (usize, &Axis)| {
            let functions = if *axis == Axis::Line { 1..=1 } else { 1..=2 };
            functions.map(move |function| std::array::from_fn(|at| if at == factor { function } else { 0 }))
        };
        self.factors().iter().enumerate().flat_map(of_factor).collect()
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, dim, order } = self;
        match kind {
            FamilyKind::Sphere => write!(f, "{kind}"),
            FamilyKind::Circle | FamilyKind::Cylinder => write!(f, "{kind} of order {order}"),
            FamilyKind::Patch | FamilyKind::Torus => write!(f, "{dim}-D {kind} of order {order}"),
        }
    }
}
