//! Every raster operation from its definition, a cell at a time in f64.

use rayon::prelude::*;
use std::f64::consts::FRAC_PI_2;
use tilewright::raster::*;

/// A value, and how far from it an answer may be. `None` is a missing cell.
pub type Expected = Option<(f64, f64)>;

struct Grid<'a> {
    job: &'a RasterJob,
    cells: &'a [f32],
}

impl Grid<'_> {
    fn present(&self, value: f32) -> Option<f64> {
        (!value.is_nan() && Some(value) != self.job.nodata).then_some(value.into())
    }

    fn at(&self, row: isize, column: isize) -> Option<f64> {
        let [rows, columns] = self.job.size.map(|len| len as isize);
        let inside = (0..rows).contains(&row) && (0..columns).contains(&column);
        inside.then(|| self.present(self.cells[(row * columns + column) as usize])).flatten()
    }

    fn beyond(&self, edge: Edge, place: [isize; 2]) -> Option<f64> {
        let mut place = place;
        for (at, len) in place.iter_mut().zip(self.job.size.map(|len| len as isize)) {
            while !(0..len).contains(at) {
                *at = match (edge, *at < 0) {
                    (Edge::Constant(value), _) => return self.present(value),
                    (Edge::Mirror, _) if len == 1 => 0,
                    (Edge::Nearest, _) => (*at).clamp(0, len - 1),
                    (Edge::Wrap, _) => at.rem_euclid(len),
                    (Edge::Reflect, true) => -1 - *at,
                    (Edge::Reflect, false) => 2 * len - 1 - *at,
                    (Edge::Mirror, true) => -*at,
                    (Edge::Mirror, false) => 2 * len - 2 - *at,
                };
            }
        }
        self.at(place[0], place[1])
    }

    fn neighbour(&self, edges: bool, [row, column]: [isize; 2], [down, across]: [isize; 2]) -> Option<f64> {
        let [rows, columns] = self.job.size.map(|len| len as isize);
        if !edges || rows.min(columns) < 2 {
            return self.at(row + down, column + across);
        }
        let (y, mut x) = (row + down, column + across);
        if row == 0 || row == rows - 1 {
            x = x.clamp(0, columns - 1);
        }
        let onward = |edge: Option<f64>, inner: Option<f64>| Some(2.0 * edge? - inner?);
        match () {
            _ if !(0..rows).contains(&y) => onward(self.at(row, x), self.at(row - down, x)),
            _ if !(0..columns).contains(&x) => onward(self.at(y, column), self.at(y, column - across)),
            _ => self.at(y, x),
        }
        .or(self.at(row, column))
    }

    fn terrain(&self, terrain: &Terrain, measure: Measure, place: [isize; 2]) -> Expected {
        self.at(place[0], place[1])?;
        let window = (0..9).map(|at| self.neighbour(terrain.compute_edges, place, [at / 3 - 1, at % 3 - 1]));
        let window: [f64; 9] = window.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        let [a, b, c, d, e, f, g, h, i] = window;
        let (gx, gy) = match terrain.algorithm {
            Algorithm::Horn => {
                ((c + 2.0 * f + i - a - 2.0 * d - g) / 8.0, (a + 2.0 * b + c - g - 2.0 * h - i) / 8.0)
            }
            Algorithm::ZevenbergenThorne => ((f - d) / 2.0, (b - h) / 2.0),
        };
        let Spacing { east, south, latitudes } = terrain.spacing;
        let cosine =
            latitudes.map_or(1.0, |[first, step]| (first + step * place[0] as f64).to_radians().cos());
        let (p, q) = (gx / (east * cosine), gy / south);
        let differences = window.map(|cell| (cell - e).abs());
        Some(match measure {
            Measure::Slope if terrain.percent => (100.0 * p.hypot(q), 1e-3),
            Measure::Slope => (p.hypot(q).atan().to_degrees(), 1e-3),
            Measure::Aspect if gx == 0.0 && gy == 0.0 => terrain.zero_for_flat.then_some((0.0, 0.0))?,
            Measure::Aspect => {
                let angle = if terrain.trigonometric { (-q).atan2(-p) } else { (-p).atan2(-q) };
                (angle.to_degrees().rem_euclid(360.0), 1e-3)
            }
            Measure::Hillshade => {
                (1.0 + 254.0 * shade(terrain, p * terrain.z_factor, q * terrain.z_factor).max(0.0), 0.55)
            }
            Measure::Tri if terrain.ruggedness == Ruggedness::Wilson => {
                (differences.iter().sum::<f64>() / 8.0, 1e-3)
            }
            Measure::Tri => (differences.iter().map(|each| each * each).sum::<f64>().sqrt(), 1e-3),
            Measure::Tpi => (e - (window.iter().sum::<f64>() - e) / 8.0, 1e-3),
            Measure::Roughness => {
                (window.into_iter().fold(e, f64::max) - window.into_iter().fold(e, f64::min), 0.0)
            }
        })
    }

    fn filter(&self, filter: &Filter, edge: Edge, [row, column]: [isize; 2]) -> Expected {
        self.at(row, column)?;
        let [rows, columns] = filter.size().map(|side| side as isize);
        let offsets = (0..rows * columns).map(|at| [at / columns - rows / 2, at % columns - columns / 2]);
        let cell = |[down, across]: [isize; 2]| self.beyond(edge, [row + down, column + across]);
        let mut sorted = Vec::from_iter(offsets.clone().filter_map(cell));
        sorted.sort_by(f64::total_cmp);
        let weight = |offset: [isize; 2]| match filter {
            Filter::Gaussian { sigma, .. } => {
                let far =
                    |axis: usize| if offset[axis] == 0 { 0.0 } else { offset[axis] as f64 / sigma[axis] };
                (-0.5 * (far(0).powi(2) + far(1).powi(2))).exp()
            }
            _ => 1.0,
        };
        Some(match filter {
            Filter::Convolve(stencil) => {
                let weights = (0..rows * columns)
                    .rev()
                    .map(|at| stencil.over((at / columns) as usize, (at % columns) as usize));
                let taps = offsets.zip(weights).filter(|(_, weight)| *weight != 0.0);
                let terms =
                    taps.map(|([down, across], weight)| Some((f64::from(weight), cell([-down, -across])?)));
                summed(&terms.collect::<Option<Vec<_>>>()?, 1.0)
            }
            Filter::Gaussian { .. } | Filter::Mean(_) => {
                averaged(offsets.filter_map(|offset| Some((weight(offset), cell(offset)?))))?
            }
            Filter::Min(_) => (sorted[0], 0.0),
            Filter::Max(_) => (sorted[sorted.len() - 1], 0.0),
            Filter::Median(_) if rows * columns % 2 == 0 || sorted.len() % 2 == 1 => {
                (sorted[sorted.len() / 2], 0.0)
            }
            Filter::Median(_) => {
                averaged(sorted[sorted.len() / 2 - 1..][..2].iter().map(|&value| (1.0, value)))?
            }
        })
    }

    fn resample(&self, method: Method, size: [usize; 2], place: [isize; 2]) -> Expected {
        let own =
            |axis: usize| ((2 * place[axis] as usize + 1) * self.job.size[axis] / (2 * size[axis])) as isize;
        let centre = self.at(own(0), own(1));
        let taps = |method: Method| {
            let [down, across] =
                [0, 1].map(|axis| weights(method, self.job.size[axis], size[axis], place[axis]));
            let row = |&(y, a): &(isize, f64)| {
                Vec::from_iter(across.iter().map(|&(x, b)| Some((a * b, self.at(y, x)?))))
            };
            Vec::from_iter(down.iter().flat_map(row))
        };
        match method {
            Method::Average => averaged(taps(method).into_iter().flatten()),
            _ if centre.is_none() || method == Method::Nearest => Some((centre?, 0.0)),
            _ if taps(method).contains(&None) => averaged(taps(Method::Bilinear).into_iter().flatten()),
            _ => averaged(taps(method).into_iter().flatten()),
        }
    }
}

fn shade(terrain: &Terrain, p: f64, q: f64) -> f64 {
    let altitude = terrain.altitude.to_radians();
    let from = |azimuth: f64| {
        let rise = p * azimuth.to_radians().sin() + q * azimuth.to_radians().cos();
        (altitude.sin() - altitude.cos() * rise) / (1.0 + p * p + q * q).sqrt()
    };
    let weighted =
        |azimuth: f64| from(azimuth).max(0.0) * ((-p).atan2(-q) - azimuth.to_radians()).cos().powi(2) / 2.0;
    match terrain.shading {
        Shading::Plain => from(terrain.azimuth),
        Shading::Combined => 1.0 - from(terrain.azimuth).acos() * p.hypot(q).atan() / FRAC_PI_2.powi(2),
        Shading::Multidirectional => [225.0, 270.0, 315.0, 360.0].map(weighted).iter().sum(),
    }
}

/// The old cells that have a weight in new cell `at`.
fn weights(method: Method, from: usize, to: usize, at: isize) -> Vec<(isize, f64)> {
    let scale = from as f64 / to as f64;
    let weight = |cell: f64| {
        let x = ((cell + 0.5 - (at as f64 + 0.5) * scale) / scale.max(1.0)).abs();
        match method {
            Method::Average => {
                ((cell + 1.0).min((at + 1) as f64 * scale) - cell.max(at as f64 * scale)).max(0.0)
            }
            Method::Cubic if x < 1.0 => 1.5 * x.powi(3) - 2.5 * x * x + 1.0,
            Method::Cubic if x < 2.0 => -0.5 * x.powi(3) + 2.5 * x * x - 4.0 * x + 2.0,
            _ => (1.0 - x).max(0.0),
        }
    };
    (0..from as isize)
        .map(|cell| (cell, weight(cell as f64)))
        .filter(|(_, weight)| weight.abs() > 1e-11)
        .collect()
}

/// The sum of each weight times its value, over `total`, within the rounding of f32.
fn summed(terms: &[(f64, f64)], total: f64) -> (f64, f64) {
    let products = terms.iter().map(|(weight, value)| weight * value / total);
    (products.clone().sum(), 2e-7 * (4.0 + (terms.len() as f64).sqrt()) * products.map(f64::abs).sum::<f64>())
}

fn averaged(terms: impl Iterator<Item = (f64, f64)>) -> Expected {
    let terms = Vec::from_iter(terms);
    (!terms.is_empty()).then(|| summed(&terms, terms.iter().map(|(weight, _)| weight).sum()))
}

/// Every `step`-th cell of the answer, with its number.
pub fn expected(job: &RasterJob, cells: &[f32], step: usize) -> Vec<(usize, Expected)> {
    let (grid, [rows, columns]) = (Grid { job, cells }, job.answer_size());
    let cell = |at: usize| {
        let place = [at / columns % rows, at % columns].map(|index| index as isize);
        match &job.operation {
            Operation::Terrain(terrain) => {
                grid.terrain(terrain, terrain.measures[at / columns / rows], place)
            }
            Operation::Filter(filter, edge) => grid.filter(filter, *edge, place),
            Operation::Resample(method, size) => grid.resample(*method, *size, place),
        }
    };
    (0..job.layers() * rows * columns).into_par_iter().step_by(step).map(|at| (at, cell(at))).collect()
}
