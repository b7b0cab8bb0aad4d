//! The raster kernels as values, and what they ask of a device.

use super::{
    Edge, Filter, Measure, Measures, Method, Network, Operation, RasterJob, Shading, Spacing, Stencil,
    Terrain,
};
use crate::{Device, Kernel, Limit, Refusal, WorkgroupTuner};
use std::fmt;

/// How a cube lies on the grid. Each unit takes a few cells of one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cube {
    /// Units side by side.
    pub across: usize,
    /// Units one above the other.
    pub down: usize,
    /// The cells of each.
    pub run: usize,
}

impl Cube {
    /// The rows of all its units.
    pub fn rows(self) -> usize {
        self.down * self.run
    }

    /// Its units.
    pub fn units(self) -> usize {
        self.across * self.down
    }
}

/// How a separable filter joins two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// A sum with weights from a table, beside the sum of the weights.
    Weighted,
    /// The same with equal weights.
    Mean,
    /// The lesser.
    Min,
    /// The greater.
    Max,
}

impl Fold {
    /// Whether it carries a sum of weights.
    pub fn is_mean(self) -> bool {
        matches!(self, Self::Weighted | Self::Mean)
    }
}

/// The passes of a separable filter that one launch makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Both, through shared memory.
    Both,
    /// Down the columns, into scratch that is transposed.
    Down,
    /// Down the columns of that scratch, which are the rows, and back again.
    Across,
}

/// What a raster kernel computes. A `piece` is the part of a window that is unrolled, and a larger
/// window takes several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Body {
    Terrain(Measures),
    Convolve {
        piece: [usize; 2],
    },
    Separable {
        fold: Fold,
        stage: Stage,
        piece: usize,
    },
    /// The median of a window of this size, by a [`Network`].
    Sort([usize; 2]),
    /// The median of any window, a bit at a time.
    Bisect {
        piece: [usize; 2],
    },
    Resample {
        method: Method,
        piece: usize,
    },
}

/// A compiled variant of a raster kernel. None needs plane operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RasterKernel {
    /// What it computes.
    pub body: Body,
    /// Its cube.
    pub cube: Cube,
}

/// The length of the equal pieces of `side`, rounded up to one of a few that are compiled.
fn piece(side: usize) -> usize {
    [1, 3, 5, 7, 10, 13, 16].into_iter().find(|&piece| piece * side.div_ceil(16) >= side).unwrap_or(16)
}

impl RasterKernel {
    /// The kernels of one tile, in order.
    pub(super) fn of(job: &RasterJob, device: &Device) -> Result<Vec<Self>, Refusal> {
        let (x, y) = WorkgroupTuner::derive_from_gpu_limits(&device.limits).raster_2d;
        let units = (x * y).min(device.limits.max_units_1d()) as usize;
        Limit::Units.check("a kernel", 1, units as u64)?;
        let window = job.window();
        // The tuner's units lie in wide rows, since memory does.
        let fit = |body: Body, run: usize| {
            let down = (y as usize / 8).clamp(1, units);
            let with = |run| Self { body, cube: Cube { across: units / down, down, run } };
            let runs = [16, 8, 4, 2, 1].into_iter().filter(|&each| match body {
                Body::Separable { stage: Stage::Both, .. } => {
                    each <= run && (units / down).is_multiple_of(each)
                }
                Body::Sort(_) => (2..=run).contains(&each),
                _ => each <= run,
            });
            let mut tries = runs.map(|run| device.admit(&Kernel::Raster(with(run))).map(|()| with(run)));
            // Small windows wait on memory, so they leave room for four cubes at once.
            let most = device.limits.max_shared_bytes / if window[0] * window[1] <= 9 { 4 } else { 1 };
            tries
                .clone()
                .find(|tried| tried.is_ok_and(|kernel| kernel.shared_bytes() <= most))
                .or(tries.next_back())
                .expect("some run is tried")
        };
        let separable = |fold| {
            let stage = |stage, side| fit(Body::Separable { fold, stage, piece: piece(side) }, 16);
            let both = stage(Stage::Both, window[0].max(window[1]))?;
            match window[1] <= both.cube.across / 2 {
                true => Ok(vec![both]),
                false => Ok(vec![stage(Stage::Down, window[0])?, stage(Stage::Across, window[1])?]),
            }
        };
        let (body, run) = match &job.operation {
            Operation::Terrain(terrain) => (Body::Terrain(terrain.code(job.size[0], job.size[1])), 16),
            Operation::Resample(method, _) => {
                (Body::Resample { method: *method, piece: window[1].div_ceil(window[1].div_ceil(8)) }, 4)
            }
            Operation::Filter(filter, _) => match filter {
                Filter::Convolve(_) => (Body::Convolve { piece: window.map(piece) }, 16),
                Filter::Gaussian { .. } => return separable(Fold::Weighted),
                Filter::Mean(_) => return separable(Fold::Mean),
                Filter::Min(_) => return separable(Fold::Min),
                Filter::Max(_) => return separable(Fold::Max),
                // A run shares the sorting of its rows, as far as registers go.
                Filter::Median(_) if Network::suits(window) => (
                    Body::Sort(window),
                    [16, 4, 2][[9, 25].partition_point(|&most| most < window[0] * window[1])],
                ),
                Filter::Median(_) => (Body::Bisect { piece: window.map(piece) }, 8),
            },
        };
        Ok(vec![fit(body, run)?])
    }

    /// The rows and columns of the grid that a cube holds in shared memory.
    pub fn sheet(&self) -> [usize; 2] {
        let (rows, columns) = (self.cube.rows(), self.cube.across);
        match self.body {
            Body::Terrain(_) => [rows + 2, columns + 2],
            Body::Convolve { piece: window } | Body::Sort(window) | Body::Bisect { piece: window } => {
                [rows + window[0] - 1, columns + window[1] - 1]
            }
            // An odd pitch spreads a column over the banks. The last row's last run reads on past its end.
            Body::Separable { stage: Stage::Both, piece, .. } => {
                [rows + (self.cube.run + piece).div_ceil(columns), columns | 1]
            }
            Body::Separable { .. } | Body::Resample { .. } => [0, 0],
        }
    }

    /// The columns that a cube writes, with a window of `side` columns.
    pub fn columns(&self, side: usize) -> usize {
        match self.body {
            // Whole sectors of memory, if there is room for them.
            Body::Separable { stage: Stage::Both, .. } => match self.cube.across + 1 - side {
                room @ 32.. => room - room % 8,
                room => room,
            },
            _ => self.cube.across,
        }
    }

    /// The most turns that one unit's loops make, and its operations for each cell, with this `window`.
    pub(super) fn work(&self, window: [usize; 2]) -> [u64; 2] {
        let [rows, columns] = window;
        let loads = self.sheet().iter().product::<usize>().div_ceil(self.cube.units()) + 4;
        let swept =
            |piece: [usize; 2]| rows.div_ceil(piece[0]) * columns.div_ceil(piece[1]) * (piece[1] + loads);
        let work = match self.body {
            Body::Terrain(_) => [loads + self.cube.run, 100],
            Body::Convolve { piece } => [swept(piece), 2 * rows * columns],
            Body::Separable { .. } => [2 * (rows + columns), 4 * (rows + columns)],
            Body::Sort(_) => [loads, 16 * rows * columns],
            Body::Bisect { piece } => [34 * swept(piece), 100 * rows * columns],
            Body::Resample { piece, .. } => {
                [2 * self.cube.run * (rows + 2) * (columns.div_ceil(piece) + 1), 16 * rows * columns]
            }
        };
        work.map(|count| count as u64)
    }

    pub(crate) fn name(&self) -> &'static str {
        match self.body {
            Body::Terrain(_) => "raster_terrain",
            Body::Convolve { .. } => "raster_convolve",
            Body::Separable { .. } => "raster_separable",
            Body::Sort(_) => "raster_sort",
            Body::Bisect { .. } => "raster_bisect",
            Body::Resample { .. } => "raster_resample",
        }
    }

    pub(crate) fn shared_bytes(&self) -> usize {
        let sheet = self.sheet().iter().product::<usize>();
        4 * match self.body {
            Body::Separable { fold, .. } if fold.is_mean() => 2 * sheet,
            Body::Terrain(code) if code.geographic => sheet + self.cube.rows(),
            _ => sheet,
        }
    }

    /// Some of the variants that a plan for `device` can name: each body, with each of its branches.
    pub fn catalogue(device: &Device) -> Vec<Kernel> {
        let plain = Terrain::new(Measure::ALL, Spacing::new(1.0, 1.0));
        let optioned = Terrain {
            spacing: Spacing::geographic(1e-3, 1e-3, 50.0),
            compute_edges: true,
            shading: Shading::Multidirectional,
            ..plain.clone()
        };
        let stencil = Stencil::new(&[1.0; 49], 7).ok().map(Filter::Convolve);
        let filters =
            [Filter::gaussian(3.0), Filter::Max([3, 301]), Filter::Median([5, 5]), Filter::Median([3, 31])];
        let filters =
            filters.into_iter().chain(stencil).map(|filter| Operation::Filter(filter, Edge::Reflect));
        let others = [
            Operation::Terrain(plain),
            Operation::Terrain(optioned),
            Operation::Resample(Method::Cubic, [9, 9]),
        ];
        let kernels =
            filters.chain(others).filter_map(|each| Self::of(&RasterJob::new(each, 99, 99), device).ok());
        kernels.flatten().map(Kernel::Raster).collect()
    }
}

impl fmt::Display for RasterKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.name())?;
        match self.body {
            Body::Terrain(code) => {
                let wanted = Measure::ALL.into_iter().filter(|&measure| code.layer(measure).is_some());
                let edges = if code.compute_edges { " with edges" } else { "" };
                write!(f, "{}{edges}", Vec::from_iter(wanted.map(Measure::name)).join(","))
            }
            Body::Convolve { piece: [rows, columns] }
            | Body::Sort([rows, columns])
            | Body::Bisect { piece: [rows, columns] } => write!(f, "{rows}×{columns}"),
            Body::Separable { fold, stage, piece } => {
                f.write_str(&format!("{fold:?} {stage:?} {piece}").to_lowercase())
            }
            Body::Resample { method, piece } => write!(f, "{} {piece}", method.name()),
        }?;
        let Cube { across, down, run } = self.cube;
        write!(f, " {across}×{down}×{run}")
    }
}
