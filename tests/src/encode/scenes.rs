//! Seeded atoms and rows, from the usual to those built to break a proof.

use super::reference::{self, Kind};
use crate::data;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use rand_distr::StandardNormal;
use rayon::prelude::*;
use std::f64::consts::{FRAC_PI_2, PI};
use tilewright::encode::{Atoms, Family, FamilyKind};

/// A family whose sizes are known to be right.
pub fn family(kind: FamilyKind, dim: usize, order: usize) -> Family {
    Family::new(kind, dim, order).expect("the sizes are in range")
}

/// The usual size of each family, and the largest usual patch.
pub fn usual_families() -> [Family; 6] {
    use FamilyKind::*;
    [(Circle, 1, 3), (Patch, 2, 2), (Patch, 3, 3), (Torus, 2, 3), (Cylinder, 2, 3), (Sphere, 2, 2)]
        .map(|(kind, dim, order)| family(kind, dim, order))
}

/// What is special about a problem. Unless it says otherwise, the decoder is Gaussian, t is uniform
/// and the noise has norm 0.3‖zy‖.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scene {
    /// Nothing.
    Usual,
    /// The noise has this norm instead, relative to ‖zy‖.
    Noise(f64),
    /// The rows of the decoder that a symmetry negates are this much shorter, so the atom almost
    /// covers itself twice.
    Folded(f64),
    /// The atom is symmetric and well spread, and each row is this near to its mirror.
    NearTies(f64),
    /// The decoder's rows are combinations of this many.
    Rank(usize),
    /// Its constant row is this much longer.
    Offset(f64),
    /// Its rows' lengths differ by up to this factor.
    Uneven(f64),
    /// Lines reach this far, and points of the sphere crowd its poles this much.
    Far(f64),
    /// The decoder has this scale, and each row one from 1e-20 to 1e20 that its amplitude matches.
    Scales(f64),
    /// Each row's scale, and its amplitude's, are drawn apart.
    Mismatched,
}

/// Atoms and rows.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Problem {
    pub family: Family,
    pub width: usize,
    pub decoders: Vec<f32>,
    pub rows: Vec<f32>,
    pub amplitudes: Option<Vec<f32>>,
}

fn kind(family: Family) -> Kind {
    [Kind::Patch, Kind::Circle, Kind::Torus, Kind::Cylinder, Kind::Sphere][family.kind() as usize]
}

fn basis(family: Family, t: &[f64]) -> Vec<f64> {
    reference::Atom::basis(kind(family), family.dim(), family.order(), t)
}

/// Which basis functions change sign at the antipode, under t → −t on a patch, or else half a turn on.
fn odd_functions(family: Family) -> Vec<bool> {
    let t = [0.11, 0.23, 0.37];
    let mirrored = match family.kind() {
        FamilyKind::Patch => t.map(|t| -t),
        FamilyKind::Sphere => [-t[0], t[1] + PI, 0.0],
        _ => [t[0] + 0.5, t[1], t[2]],
    };
    basis(family, &t).iter().zip(basis(family, &mirrored)).map(|(here, there)| here * there < 0.0).collect()
}

impl Scene {
    fn decoder(self, family: Family, width: usize, seed: u64) -> Vec<f32> {
        let (rows, odd) = (family.basis_len(), odd_functions(family));
        let values = data::normal((2 * rows + 1) * (width + rows), seed);
        let (gaussian, mix) = values.split_at(rows * width);
        data::matrix(rows, width, |row, column| {
            let value = gaussian[row * width + column];
            match self {
                Self::Folded(scale) if odd[row] => value * scale as f32,
                Self::NearTies(_) if odd[row] != (2 * column < width) => 0.0,
                Self::Rank(rank) => {
                    (0..rank.min(rows)).map(|k| mix[row * rows + k] * gaussian[k * width + column]).sum()
                }
                Self::Offset(scale) if row == 0 => value * scale as f32,
                Self::Uneven(most) => value * (most as f32).powf(0.5 * mix[row].tanh()),
                Self::Scales(scale) => value * scale as f32,
                _ => value,
            }
        })
    }

    fn point(self, family: Family, rng: &mut SmallRng) -> [f64; 3] {
        let [a, b, c] = std::array::from_fn(|_| rng.random_range(-0.5..0.5));
        let far = if let Self::Far(most) = self { most.powf(rng.random()) } else { 1.0 };
        match family.kind() {
            FamilyKind::Patch => [a * far, b * far, c * far],
            FamilyKind::Cylinder => [a, b * far, 0.0],
            FamilyKind::Sphere if far > 1.0 => [(FRAC_PI_2 - far.powi(-4)).copysign(a), 2.0 * PI * b, 0.0],
            FamilyKind::Sphere => [(2.0 * a).asin(), 2.0 * PI * b, 0.0],
            _ => [a, b, c],
        }
    }

    /// Fills a row, and returns its amplitude.
    fn row(self, family: Family, decoder: &[f32], row: &mut [f32], rng: &mut SmallRng) -> f32 {
        let (width, mut y) = (row.len(), vec![0.0; row.len()]);
        for (weight, part) in basis(family, &self.point(family, rng)).into_iter().zip(decoder.chunks(width)) {
            y.iter_mut().zip(part).for_each(|(sum, &value)| *sum += weight * f64::from(value));
        }
        row.fill_with(|| rng.sample(StandardNormal));
        let ratio = y.iter().map(|y| y * y).sum::<f64>()
            / row.iter().map(|&noise| f64::from(noise).powi(2)).sum::<f64>();
        let level = ratio.sqrt()
            * match self {
                Self::Noise(level) => level,
                Self::Offset(scale) => 0.3 / scale,
                Self::Far(_) => 0.3 * 1e-9f64.powf(rng.random()),
                _ => 0.3,
            };
        let sign = if rng.random() { 1.0 } else { -1.0 };
        let mut scale = |least: f64, most: f64| 10f64.powf(rng.random_range(least..most));
        let (amplitude, factor) = match self {
            Self::Scales(decoder) => [sign * scale(-20.0, 20.0) / decoder.clamp(1e-17, 1e17); 2].into(),
            Self::Mismatched => (sign * scale(-20.0, 20.0), scale(-20.0, 20.0)),
            _ => (1.0, 1.0),
        };
        for (column, (value, y)) in row.iter_mut().zip(y).enumerate() {
            let nearness = match self {
                Self::NearTies(nearness) if 2 * column < width => nearness,
                _ => 1.0,
            };
            *value = (factor * nearness * (y + level * f64::from(*value))) as f32;
        }
        amplitude as f32
    }

    /// `rows` rows of `width` values, each from one of `atoms` atoms.
    pub fn problem(self, family: Family, width: usize, atoms: usize, rows: usize, seed: u64) -> Problem {
        const CHUNK: usize = 1024;
        let decoders: Vec<_> =
            (0..atoms as u64).map(|atom| self.decoder(family, width, seed << 16 | atom)).collect();
        let (mut values, mut amplitudes) = (vec![0.0; rows * width], vec![0.0; rows]);
        values.par_chunks_mut(CHUNK * width).zip(amplitudes.par_chunks_mut(CHUNK)).enumerate().for_each(
            |(chunk, (values, amplitudes))| {
                let mut rng = SmallRng::seed_from_u64(!(seed << 32 | chunk as u64));
                for (row, amplitude) in values.chunks_mut(width).zip(amplitudes) {
                    *amplitude = self.row(family, &decoders[rng.random_range(0..atoms)], row, &mut rng);
                }
            },
        );
        let amplitudes = matches!(self, Self::Scales(_) | Self::Mismatched).then_some(amplitudes);
        Problem { family, width, decoders: decoders.concat(), rows: values, amplitudes }
    }
}

impl Problem {
    /// The atoms, as the library takes them.
    pub fn atoms(&self) -> tilewright::Result<Atoms> {
        Atoms::new(self.family, &self.decoders, self.width)
    }

    /// The atoms, as the reference takes them.
    pub fn references(&self) -> Vec<reference::Atom> {
        let Self { family, width, .. } = *self;
        let decoders = self.decoders.par_chunks(family.basis_len() * width);
        decoders
            .map(|decoder| reference::Atom::new(kind(family), family.dim(), family.order(), decoder, width))
            .collect()
    }

    /// One row and its amplitude.
    pub fn row(&self, row: usize) -> (&[f32], f32) {
        (&self.rows[row * self.width..][..self.width], self.amplitudes.as_ref().map_or(1.0, |all| all[row]))
    }
}
