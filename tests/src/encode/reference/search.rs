//! Finds the lowest point by damped Newton from every grid cell that could hold it.
//!
//! The constant row is moved into x, and the rest is written in an orthonormal frame of its span:
//! f = constant + ½‖w‖² − v·w, where v is x and w is z·y(t) in that frame.

use super::basis::{Basis, Jet, Matrix, Vector, add, dot, norm};
use std::{array::from_fn, iter::repeat, ops::RangeInclusive, sync::OnceLock};

/// The relative error allowed to a sum in f64.
pub const NOISE: f64 = 2e-14;
/// Lines have a grid for each reach 4^k with |k| up to this, which spans f32.
const LEVELS: f64 = 64.0;
/// How far past its own scale a line is searched, when nothing bounds the minimum.
const FAR: f64 = 4096.0;

/// Takes from `row` its parts along an orthonormal frame, twice for accuracy, and returns them.
fn project(frame: &[Vec<f64>], row: &mut [f64]) -> Vec<f64> {
    let mut parts = vec![0.0; frame.len()];
    for (i, unit) in frame.iter().enumerate().chain(frame.iter().enumerate()) {
        let part = dot(unit, row);
        add(row, -part, unit);
        parts[i] += part;
    }
    parts
}

/// An orthonormal frame of the rows' span, and each row in it without trailing zeros.
fn orthonormalise(rows: impl Iterator<Item = Vec<f64>>) -> (Vec<Vec<f64>>, Vec<Vec<f64>>) {
    let (mut frame, mut written) = (Vec::new(), Vec::new());
    for mut row in rows {
        let (before, mut parts) = (norm(&row), project(&frame, &mut row));
        let left = norm(&row);
        if left > 4.0 * f64::EPSILON * before {
            parts.push(left);
            frame.push(row.iter().map(|value| value / left).collect());
        }
        written.push(parts);
    }
    (frame, written)
}

/// Solves `a`·s = `b` by elimination, or gives none unless `a` is positive definite.
fn solve(dim: usize, mut a: Matrix, mut b: Vector) -> Option<Vector> {
    for i in 0..dim {
        let pivot = Some(a[i]).filter(|row| row[i] > 0.0)?;
        for j in (0..dim).filter(|&j| j != i) {
            let factor = a[j][i] / pivot[i];
            add(&mut a[j], -factor, &pivot);
            b[j] -= factor * b[i];
        }
    }
    Some(from_fn(|i| if i < dim { b[i] / a[i][i] } else { 0.0 }))
}

/// A product grid; the first axis runs fastest.
struct Grid {
    ticks: [Vec<f64>; 3],
    /// By axis, factor and tick.
    factors: [Vec<Vec<f64>>; 3],
    /// ½‖y‖² at each point.
    squares: Vec<f64>,
}

impl Grid {
    fn new(shape: &Shape, reach: f64) -> Self {
        let ticks: [_; 3] = from_fn(|axis| shape.basis.ticks(axis, reach));
        let factors = from_fn(|axis| {
            let all: Vec<_> = ticks[axis].iter().map(|&t| shape.basis.grid_factors(axis, t)).collect();
            (0..all[0].len()).map(|k| all.iter().map(|factors| factors[k]).collect()).collect()
        });
        let mut grid = Self { squares: vec![0.0; ticks.iter().map(Vec::len).product()], ticks, factors };
        for i in 0..shape.frame.len() {
            let column: Vec<_> = shape.rows.iter().map(|row| *row.get(i).unwrap_or(&0.0)).collect();
            let values = grid.expand(&shape.basis, &column);
            grid.squares.iter_mut().zip(values).for_each(|(sum, value)| *sum += 0.5 * value * value);
        }
        grid
    }

    /// `weights`·φ at each point.
    fn expand(&self, basis: &Basis, weights: &[f64]) -> Vec<f64> {
        let (mut values, [first, second, third]) = (vec![0.0; self.squares.len()], &self.factors);
        let mut sums = vec![0.0; first.len()];
        for (index, line) in values.chunks_mut(self.ticks[0].len()).enumerate() {
            let (j, k) = (index % self.ticks[1].len(), index / self.ticks[1].len());
            sums.fill(0.0);
            for (row, weight) in weights.iter().enumerate() {
                let [a, b, c] = basis.slot(row);
                sums[a] += weight * second[b][j] * third[c][k];
            }
            sums.iter().zip(first).for_each(|(&sum, factor)| add(line, sum, factor));
        }
        values
    }

    /// The points whose cells may dip below `level`, lowest first, with a bound on each cell.
    ///
    /// A minimum lies below the nearest point by at most dim/8 of the sum of its second differences,
    /// to second order; half as much again is allowed. Narrow valleys pass this test all along, so after
    /// the lowest points only the grid's own minima and a sample of the rest are kept.
    fn seeds(&self, dim: usize, values: &[f64], level: f64) -> Vec<(Vector, f64)> {
        let [a, b, _] = from_fn(|axis| self.ticks[axis].len());
        let (strides, share) = ([1, a, a * b], 1.5 * dim as f64 / 8.0);
        let mut bounds = values.to_vec();
        for &stride in &strides[..dim] {
            let triples = values.iter().zip(&values[stride..]).zip(&values[2 * stride..]);
            for (bound, ((before, here), after)) in bounds[stride..].iter_mut().zip(triples) {
                *bound -= share * (before + after - 2.0 * here).abs();
            }
        }
        let tick = |i: usize, axis: usize| i / strides[axis] % self.ticks[axis].len();
        let inner = |i| (0..dim).all(|axis| (1..self.ticks[axis].len() - 1).contains(&tick(i, axis)));
        let mut low: Vec<_> = (0..bounds.len()).filter(|&i| bounds[i] < level && inner(i)).collect();
        low.sort_by(|&i, &j| values[i].total_cmp(&values[j]));
        let dips =
            |i: usize| strides[..dim].iter().all(|s| values[i] < values[i - s] && values[i] <= values[i + s]);
        let kept = low.into_iter().enumerate().filter(|&(rank, i)| rank < 32 || rank % 8 == 0 || dips(i));
        kept.map(|(_, i)| (from_fn(|axis| self.ticks[axis][tick(i, axis)]), bounds[i])).collect()
    }
}

/// What the search keeps of an atom.
pub struct Shape {
    pub basis: Basis,
    constant: Vec<f64>,
    frame: Vec<Vec<f64>>,
    /// The decoder in the frame, with its constant row empty.
    rows: Vec<Vec<f64>>,
    norms: Vec<f64>,
    /// For each pure power of a line: its axis, its exponent, and its row's distance from the others' span.
    powers: Vec<(usize, usize, f64)>,
    grids: Vec<OnceLock<Grid>>,
}

impl Shape {
    pub fn new(basis: Basis, decoder: &[Vec<f64>]) -> Self {
        let (frame, mut rows) = orthonormalise(decoder[1..].iter().cloned());
        rows.insert(0, Vec::new());
        let padded = |j: usize| rows[j].iter().copied().chain(repeat(0.0)).take(frame.len());
        let mut powers = Vec::new();
        for (j, term) in basis.terms.iter().enumerate().skip(1) {
            if let Some(axis) = (0..3).find(|&a| basis.line(a) && term[a] == term.iter().sum::<usize>()) {
                let others = (1..rows.len()).filter(|&i| i != j).map(|i| padded(i).collect());
                let mut row: Vec<_> = padded(j).collect();
                project(&orthonormalise(others).0, &mut row);
                powers.push((axis, term[axis], norm(&row)));
            }
        }
        let levels = if powers.is_empty() { 1 } else { 2 * LEVELS as usize + 1 };
        let grids = (0..levels).map(|_| OnceLock::new()).collect();
        let norms = rows.iter().map(|row| norm(row)).collect();
        Self { basis, constant: decoder[0].clone(), frame, rows, norms, powers, grids }
    }
}

/// f at a point, less its constant.
#[derive(Clone, Copy)]
pub struct Sample {
    pub t: Vector,
    pub jet: Jet,
    /// A bound on the rounding error of the value.
    pub noise: f64,
    /// The size of the terms of the residual.
    size: f64,
    /// ‖∂w/∂t‖² on each axis.
    speeds: Vector,
}

impl Sample {
    /// Whether this is lower beyond doubt.
    pub fn below(&self, other: &Self) -> bool {
        self.jet.value + self.noise < other.jet.value - other.noise
    }

    /// The Newton step, with the diagonal raised by `damping` times its own scale.
    fn step(&self, dim: usize, damping: f64) -> Option<Vector> {
        let mut curve = self.jet.curve;
        for (a, row) in curve.iter_mut().enumerate() {
            row[a] += damping * (row[a].abs() + self.speeds[a]).max(1e-290);
        }
        solve(dim, curve, self.jet.slope.map(|slope| -slope))
    }
}

/// One row against one atom.
pub struct Search<'a> {
    shape: &'a Shape,
    z: f64,
    v: Vec<f64>,
    /// ‖x − z·B₀‖.
    length: f64,
}

impl<'a> Search<'a> {
    pub fn new(shape: &'a Shape, x: &[f64], z: f64) -> Self {
        let mut x = x.to_vec();
        add(&mut x, -z, &shape.constant);
        Self { shape, z, v: shape.frame.iter().map(|unit| dot(unit, &x)).collect(), length: norm(&x) }
    }

    fn sample(&self, t: Vector) -> Sample {
        let Shape { basis, rows, norms, .. } = self.shape;
        let jets = basis.jets(t);
        let mut w = vec![[0.0; 4]; self.v.len()];
        for (row, Jet { value, slope: [a, b, c], .. }) in rows.iter().zip(&jets) {
            let phi = [value, a, b, c].map(|part| self.z * part);
            w.iter_mut().zip(row).for_each(|(w, &entry)| *w = from_fn(|i| w[i] + entry * phi[i]));
        }
        let (mut jet, mut square) = (Jet { value: 0.0, slope: [0.0; 3], curve: [[0.0; 3]; 3] }, 0.0);
        for ([w, tangent @ ..], v) in w.iter().zip(&self.v) {
            square += w * w;
            jet.value += w * (0.5 * w - v);
            add(&mut jet.slope, w - v, tangent);
            jet.curve.iter_mut().zip(tangent).for_each(|(row, &part)| add(row, part, tangent));
        }
        let speeds = from_fn(|a| jet.curve[a][a]);
        let residual: Vec<_> = w.iter().zip(&self.v).map(|(w, v)| w[0] - v).collect();
        for (row, phi) in rows.iter().zip(&jets) {
            add(jet.curve.as_flattened_mut(), self.z * dot(row, &residual), phi.curve.as_flattened());
        }
        let terms = self.z.abs() * basis.envelope(t).zip(norms).map(|(phi, norm)| phi * norm).sum::<f64>();
        let noise = NOISE * terms * (self.length + square.sqrt() + NOISE * terms);
        Sample { t, jet, noise, size: self.length + terms, speeds }
    }

    /// Walks downhill from t, and stops early when plainly bound for `known`.
    pub fn descend(&self, t: Vector, known: Option<&Sample>) -> Sample {
        let (basis, mut here, mut damping) = (&self.shape.basis, self.sample(t), 0.0);
        for _ in 0..400 {
            let Some(step) = here.step(basis.dim, damping) else {
                damping = f64::max(4.0 * damping, 1e-12);
                continue;
            };
            let t = basis.advance(here.t, step);
            let arrives = |known: &Sample| 32.0 * basis.apart(t, known.t) < basis.apart(t, here.t);
            if damping == 0.0 && known.is_some_and(|known| arrives(known) && !here.below(known)) {
                break;
            }
            let (next, gain) = (self.sample(t), -dot(&step, &here.jet.slope));
            let last = gain <= here.noise;
            if next.jet.value <= here.jet.value + here.noise {
                (here, damping) = (next, if damping > 1e-12 { damping / 64.0 } else { 0.0 });
            } else {
                damping = f64::max(8.0 * damping, 1e-12);
            }
            if last {
                break;
            }
        }
        here
    }

    /// Polishes to the stationary point, and gives it with a bound on its error in t.
    /// Gives none unless the Hessian is positive definite beyond rounding.
    pub fn strict_minimum(&self, mut here: Sample) -> Option<(Sample, f64)> {
        let (basis, mut last) = (&self.shape.basis, f64::INFINITY);
        for _ in 0..64 {
            here.step(basis.dim, -8.0 * f64::EPSILON)?;
            let step = here.step(basis.dim, 0.0)?;
            if norm(&step) >= last || norm(&step) <= f64::EPSILON * norm(&here.t) {
                let mut error = 0.0;
                for a in 0..basis.dim {
                    let push = from_fn(|b| if a == b { here.size * here.speeds[a].sqrt() } else { 0.0 });
                    error += norm(&solve(basis.dim, here.jet.curve, push)?);
                    error += if basis.line(a) { here.t[a].abs() } else { 1.0 };
                }
                return Some((here, NOISE * error));
            }
            (here, last) = (self.sample(basis.advance(here.t, step)), norm(&step));
        }
        None
    }

    /// The grids to search: from where a term first rivals x, out to where ‖w‖ rules a minimum out.
    /// Reaches are held as base-2 logarithms.
    fn levels(&self, best: &Sample) -> RangeInclusive<usize> {
        let Shape { basis, norms, powers, .. } = self.shape;
        if powers.is_empty() {
            return 0..=0;
        }
        let central: f64 = basis.envelope([0.0; 3]).zip(norms).map(|(phi, norm)| phi * norm).sum();
        let size = norm(&self.v) / self.z.abs() + central;
        let (mut near, mut far) = (f64::INFINITY, 0f64);
        for (term, &norm) in basis.terms.iter().zip(norms) {
            let degree: usize = (0..3).filter(|&axis| basis.line(axis)).map(|axis| term[axis]).sum();
            if degree > 0 && norm > 0.0 {
                let reach = (size / norm).log2() / degree as f64;
                (near, far) = (near.min(reach), far.max(reach));
            }
        }
        // A point no worse than the best has ‖w‖ ≤ ‖v‖ + the best's ‖w − v‖, which bounds each power.
        let residual = (dot(&self.v, &self.v) + 2.0 * (best.jet.value + best.noise)).abs().sqrt();
        let most = (norm(&self.v) + residual) / self.z.abs();
        let bound = |axis| {
            let own = powers.iter().filter(|power| power.0 == axis);
            own.map(|&(_, degree, free)| (most / free).log2() / degree as f64)
                .fold(far + FAR.log2(), f64::min)
        };
        let far = (0..3).filter(|&axis| basis.line(axis)).map(bound).fold(f64::NEG_INFINITY, f64::max);
        let level = |reach: f64| ((0.5 * reach).ceil().clamp(-LEVELS, LEVELS) + LEVELS) as usize;
        level(near.min(far))..=level(far)
    }

    /// The lowest point found, which is `best` unless another is lower.
    pub fn lowest(&self, mut best: Sample) -> Sample {
        let Shape { basis, rows, grids, .. } = self.shape;
        let weights: Vec<_> = rows.iter().map(|row| -self.z * dot(row, &self.v)).collect();
        let perfect = -0.5 * dot(&self.v, &self.v);
        for level in self.levels(&best) {
            let grid = grids[level].get_or_init(|| Grid::new(self.shape, 4f64.powf(level as f64 - LEVELS)));
            let mut values = grid.expand(basis, &weights);
            add(&mut values, self.z * self.z, &grid.squares);
            for (t, bound) in grid.seeds(basis.dim, &values, best.jet.value - best.noise) {
                if bound.max(perfect) < best.jet.value - best.noise {
                    let found = self.descend(t, Some(&best));
                    if found.jet.value + found.noise < best.jet.value + best.noise {
                        best = found;
                    }
                }
            }
        }
        best
    }
}
