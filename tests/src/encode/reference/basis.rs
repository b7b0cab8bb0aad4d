//! The five families: their basis functions, coordinates and grids.

use super::Kind;
use std::{
    array::from_fn,
    f64::consts::{FRAC_PI_2, PI, TAU},
};

/// Coordinates, with zeros on unused axes.
pub type Vector = [f64; 3];
/// A Hessian, with zeros on unused axes.
pub type Matrix = [Vector; 3];

/// A dot product over the shorter of the two, in four sums for speed.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let sums = a.iter().zip(b).fold([0.0; 4], |sums, (a, b)| from_fn(|i| sums[i] + a[i] * b[i]));
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// The Euclidean norm.
pub fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// Adds `weight` times `values` to `sum`.
pub fn add(sum: &mut [f64], weight: f64, values: &[f64]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
}

/// North, east and up at a latitude and longitude; orthonormal at the poles too.
fn frame(t: Vector) -> Matrix {
    let ((sin, cos), (y, x)) = (t[0].sin_cos(), t[1].sin_cos());
    [[-sin * x, -sin * y, cos], [-y, x, 0.0], [cos * x, cos * y, sin]]
}

/// A function's value and derivatives. On the sphere they are taken along arcs to the north and east.
#[derive(Clone, Copy)]
pub struct Jet {
    pub value: f64,
    pub slope: Vector,
    pub curve: Matrix,
}

/// A family at one dimension and order.
pub struct Basis {
    kind: Kind,
    order: usize,
    pub dim: usize,
    /// Each decoder row's power or circle index on each axis; on the sphere, its powers of X, Y and Z.
    pub terms: Vec<[usize; 3]>,
}

impl Basis {
    pub fn new(kind: Kind, dim: usize, order: usize) -> Self {
        let dim = match kind {
            Kind::Circle => 1,
            Kind::Cylinder | Kind::Sphere => 2,
            Kind::Patch | Kind::Torus => dim,
        };
        assert!((1..=3).contains(&dim), "dim is {dim}");
        let mut basis = Self { kind, order, dim, terms: Vec::new() };
        let [a, b, c] = from_fn(|axis| basis.count(axis));
        basis.terms = (0..a * b * c).map(|i| [i / (b * c), i / c % b, i % c]).collect();
        if kind == Kind::Patch {
            basis.terms.retain(|term| term.iter().sum::<usize>() <= order);
            basis.terms.sort_by_key(|&term| (term.iter().sum::<usize>(), std::cmp::Reverse(term)));
        } else if kind == Kind::Sphere {
            basis.terms = vec![[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1]];
        }
        basis
    }

    /// Whether the axis is an unbounded line.
    pub fn line(&self, axis: usize) -> bool {
        axis < self.dim && (self.kind == Kind::Patch || self.kind == Kind::Cylinder && axis == 1)
    }

    fn periodic(&self, axis: usize) -> bool {
        axis < self.dim && self.kind != Kind::Sphere && !self.line(axis)
    }

    /// The number of distinct factors on an axis.
    fn count(&self, axis: usize) -> usize {
        match self.kind {
            Kind::Sphere => 2,
            _ if axis >= self.dim => 1,
            _ if self.periodic(axis) => 2 * self.order + 1,
            Kind::Cylinder => 3,
            _ => self.order + 1,
        }
    }

    /// The factors of an axis, each with two derivatives.
    fn factors(&self, axis: usize, t: f64) -> Vec<Vector> {
        let mut factors = vec![[1.0, 0.0, 0.0]; self.count(axis)];
        if self.periodic(axis) {
            let (y, x) = (TAU * (t - t.round())).sin_cos();
            let (mut sin, mut cos) = (y, x);
            for h in 1..=self.order {
                let rate = TAU * h as f64;
                factors[2 * h - 1] = [sin, rate * cos, -rate * rate * sin];
                factors[2 * h] = [cos, -rate * sin, -rate * rate * cos];
                (sin, cos) = (sin * x + cos * y, cos * x - sin * y);
            }
        } else {
            for k in 1..factors.len() {
                let [value, slope, _] = factors[k - 1];
                factors[k] = [value * t, k as f64 * value, k as f64 * slope];
            }
        }
        factors
    }

    /// φ(t) and its derivatives.
    pub fn jets(&self, t: Vector) -> Vec<Jet> {
        let frame = (self.kind == Kind::Sphere).then(|| frame(t));
        let at = frame.map_or(t, |frame| frame[2]);
        let factors: [_; 3] = from_fn(|axis| self.factors(axis, at[axis]));
        let jet = |term: &[usize; 3]| {
            let [p, q, r] = from_fn(|axis| factors[axis][term[axis]]);
            let d = |i: usize, j: usize, k: usize| p[i] * q[j] * r[k];
            let mut slope = [d(1, 0, 0), d(0, 1, 0), d(0, 0, 1)];
            let (xy, xz, yz) = (d(1, 1, 0), d(1, 0, 1), d(0, 1, 1));
            let mut curve = [[d(2, 0, 0), xy, xz], [xy, d(0, 2, 0), yz], [xz, yz, d(0, 0, 2)]];
            if let Some([north, east, up]) = frame {
                let form = |a: Vector, b: Vector| dot(&a, &curve.map(|row| dot(&row, &b)));
                let (bend, mixed) = (dot(&up, &slope), form(north, east));
                let (first, second) = (form(north, north) - bend, form(east, east) - bend);
                curve = [[first, mixed, 0.0], [mixed, second, 0.0], [0.0; 3]];
                slope = [dot(&north, &slope), dot(&east, &slope), 0.0];
            }
            Jet { value: d(0, 0, 0), slope, curve }
        };
        self.terms.iter().map(jet).collect()
    }

    /// φ(t).
    pub fn values(&self, t: Vector) -> Vec<f64> {
        self.jets(t).iter().map(|jet| jet.value).collect()
    }

    /// Bounds on |φ(t)| that hold at every angle, and so scale with its rounding error.
    pub fn envelope(&self, t: Vector) -> impl Iterator<Item = f64> {
        let lines = (0..3).filter(|&axis| self.line(axis));
        let bound = move |term: &[usize; 3]| lines.clone().map(|a| t[a].abs().powi(term[a] as i32)).product();
        self.terms.iter().map(bound)
    }

    /// The point a step from t, shortened so that no angle moves past a basin.
    pub fn advance(&self, t: Vector, step: Vector) -> Vector {
        if self.kind == Kind::Sphere {
            let ([north, east, mut n], shrink) = (frame(t), (4.0 * norm(&step)).max(1.0));
            add(&mut n, step[0] / shrink, &north);
            add(&mut n, step[1] / shrink, &east);
            return [n[2].atan2(n[0].hypot(n[1])), n[1].atan2(n[0]), 0.0];
        }
        let turns = (0..3).filter(|&axis| self.periodic(axis)).map(|axis| step[axis].abs());
        let shrink = turns.fold(1.0, |most, turn| f64::max(most, 12.0 * self.order as f64 * turn));
        self.wrap(from_fn(|axis| t[axis] + step[axis] / shrink))
    }

    fn wrap(&self, t: Vector) -> Vector {
        from_fn(|axis| if self.periodic(axis) { t[axis] - t[axis].round() } else { t[axis] })
    }

    /// The distance between two points: wrapped on periodic axes, an arc on the sphere.
    pub fn apart(&self, a: Vector, b: Vector) -> f64 {
        if self.kind == Kind::Sphere {
            let n = frame(b)[2];
            let [north, east, up] = frame(a).map(|row| dot(&row, &n));
            return north.hypot(east).atan2(up);
        }
        norm(&self.wrap(from_fn(|axis| a[axis] - b[axis])))
    }

    /// An axis of the grid, with one spare tick at each end. Lines cover ±`reach`, evenly in asinh.
    pub fn ticks(&self, axis: usize, reach: f64) -> Vec<f64> {
        let even = |count: usize, low: f64, length: f64| {
            (0..count + 3).map(move |i| low + length * (i as f64 - 1.0) / count as f64)
        };
        if axis >= self.dim {
            vec![0.0]
        } else if self.kind == Kind::Sphere {
            if axis == 0 { even(28, -FRAC_PI_2, PI) } else { even(56, -PI, TAU) }.collect()
        } else if self.periodic(axis) {
            even([48, 24, 16][self.dim - 1] * self.order.max(2), -0.5, 1.0).collect()
        } else {
            let count = [128, 40, 24][self.dim - 1];
            even(count, -2.0, 4.0).map(|u| reach * u.sinh() / 2f64.sinh()).collect()
        }
    }

    /// The values on one axis of a grid, of which `slot` picks each row's factor.
    pub fn grid_factors(&self, axis: usize, t: f64) -> Vec<f64> {
        if self.kind != Kind::Sphere {
            return self.factors(axis, t).iter().map(|factor| factor[0]).collect();
        }
        let (s, c) = t.sin_cos();
        [[1.0, c, c, s, c * c, s * c, s * c], [1.0, c, s, 1.0, s * c, s, c], [1.0; 7]][axis].to_vec()
    }

    /// Where a row's factors are in `grid_factors`.
    pub fn slot(&self, row: usize) -> [usize; 3] {
        if self.kind == Kind::Sphere { [row; 3] } else { self.terms[row] }
    }
}
