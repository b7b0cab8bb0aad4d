//! An independent search in f64 for an atom's nearest point, which checks what encode claims.

mod basis;
mod search;

use basis::{Basis, Vector, add, dot, norm};
use search::{NOISE, Search, Shape};

/// A family of atoms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Monomials up to a total degree.
    Patch,
    /// Harmonics of one angle, in turns.
    Circle,
    /// Products of the harmonics of each angle.
    Torus,
    /// Harmonics of an angle times 1, s and s².
    Cylinder,
    /// 1, X, Y, Z, XY, YZ and XZ, at a latitude and longitude in radians.
    Sphere,
}

/// What encode says of a row.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    /// The point; unused axes are ignored.
    pub t: [f64; 3],
    /// A strict local minimum lies within `radius` of t.
    pub certified: bool,
    /// No point is lower than that minimum.
    pub global: bool,
    /// Euclidean, with periodic differences wrapped; an arc on the sphere.
    pub radius: f64,
    /// An estimate of ‖x − z·y(t)‖.
    pub distance: f64,
    /// A lower bound on the distance at every point.
    pub floor: f64,
    /// An upper bound on the distance at t.
    pub ceiling: f64,
}

/// What the search saw of a claim that stands.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    /// Whether its squared residual is within 1e-4·(‖x‖² + z²‖y‖²) of the least found.
    pub best: bool,
}

/// A curve or surface y(t) = Bᵀφ(t).
pub struct Atom {
    shape: Shape,
    decoder: Vec<Vec<f64>>,
    norms: Vec<f64>,
}

fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn coordinates(basis: &Basis, t: &[f64]) -> Vector {
    std::array::from_fn(|axis| if axis < basis.dim { t[axis] } else { 0.0 })
}

/// Fails when `holds` is false, as a comparison with NaN is.
fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message()) }
}

impl Atom {
    /// `decoder` is m × `width`, and `order` is the harmonics or the patch's degree.
    /// Grids are built when a row first needs them.
    pub fn new(kind: Kind, dim: usize, order: usize, decoder: &[f32], width: usize) -> Self {
        let basis = Basis::new(kind, dim, order);
        assert_eq!(decoder.len(), basis.terms.len() * width, "the decoder is not m × width");
        let decoder: Vec<_> = decoder.chunks(width).map(widen).collect();
        let norms = decoder.iter().map(|row| norm(row)).collect();
        Self { shape: Shape::new(basis, &decoder), decoder, norms }
    }

    /// φ(t), in the order of the decoder's rows.
    pub fn basis(kind: Kind, dim: usize, order: usize, t: &[f64]) -> Vec<f64> {
        let basis = Basis::new(kind, dim, order);
        basis.values(coordinates(&basis, t))
    }

    /// y(t).
    pub fn point(&self, t: &[f64]) -> Vec<f64> {
        let (basis, mut y) = (&self.shape.basis, vec![0.0; self.decoder[0].len()]);
        let phi = basis.values(coordinates(basis, t));
        phi.iter().zip(&self.decoder).for_each(|(&phi, row)| add(&mut y, phi, row));
        y
    }

    /// ‖x − z·y(t)‖ formed directly, a bound on its rounding error, and z²‖y(t)‖².
    fn measure(&self, x: &[f64], z: f64, t: Vector) -> (f64, f64, f64) {
        let (y, mut residual) = (self.point(&t), x.to_vec());
        assert_eq!(x.len(), y.len(), "the row and the decoder differ in width");
        add(&mut residual, -z, &y);
        let terms: f64 = self.shape.basis.envelope(t).zip(&self.norms).map(|(phi, norm)| phi * norm).sum();
        (norm(&residual), NOISE * (norm(x) + z.abs() * terms), z * z * dot(&y, &y))
    }

    /// The least ‖x − z·y(t)‖ that the search finds.
    pub fn nearest(&self, x: &[f32], z: f32) -> f64 {
        let (x, z) = (widen(x), z.into());
        let search = Search::new(&self.shape, &x, z);
        self.measure(&x, z, search.lowest(search.descend([0.0; 3], None)).t).0
    }

    /// Fails if any part of the claim is false. The message starts with "distance" when only that is.
    pub fn check(&self, x: &[f32], z: f32, claim: &Claim) -> Result<Found, String> {
        let Claim { radius, distance, floor, ceiling, .. } = *claim;
        let (x, z, basis) = (widen(x), f64::from(z), &self.shape.basis);
        let t = coordinates(basis, &claim.t);
        require(t.iter().all(|t| t.is_finite()), || format!("t = {t:?} is not finite"))?;

        let search = Search::new(&self.shape, &x, z);
        let mut own = search.descend(t, None);
        if claim.certified || claim.global {
            let missing = || format!("no strict minimum near t = {t:?}: descent ends at {:?}", own.t);
            let (root, error) = search.strict_minimum(own).ok_or_else(missing)?;
            let apart = basis.apart(t, root.t);
            require(apart <= radius + error, || {
                format!("the minimum at {:?} is {apart:e} from t = {t:?}, past the radius {radius:e}", root.t)
            })?;
            own = root;
        }
        let best = search.lowest(own);
        require(!(claim.global && best.below(&own)), || {
            let by = own.jet.value - best.jet.value;
            format!("t = {t:?} is not global: f is lower by {by:e} at {:?}", best.t)
        })?;

        let (exact, noise, square) = self.measure(&x, z, t);
        let (least, least_noise, _) = self.measure(&x, z, best.t);
        require(exact - noise <= ceiling, || format!("ceiling {ceiling:e} is below {exact:e} at t = {t:?}"))?;
        require(floor <= (least + least_noise).min(exact + noise), || {
            format!("floor {floor:e} is above {least:e} at {:?}", best.t)
        })?;
        let phi: Vec<_> = basis.values(t).iter().map(|phi| phi.abs()).collect();
        let size = norm(&x) + z.abs() * dot(&phi, &self.norms);
        let allowed = 1e-3 * exact * exact + 1e-11 * size * size + noise * (2.0 * exact + noise);
        require(distance >= 0.0 && (distance * distance - exact * exact).abs() <= allowed, || {
            format!("distance {distance:e} should be {exact:e} at t = {t:?}, where the terms reach {size:e}")
        })?;
        Ok(Found { best: exact * exact - least * least <= 1e-4 * (dot(&x, &x) + square) })
    }
}
