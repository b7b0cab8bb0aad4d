//! The terrain measures and their options, with gdaldem's defaults.

use crate::{Error, Result};
use std::fmt;

/// Something measured on each 3 × 3 window of elevations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    /// Degrees from the horizontal, or percent.
    Slope,
    /// The downhill direction, in degrees clockwise from north.
    Aspect,
    /// Brightness, as a whole number from 1 to 255.
    Hillshade,
    /// The terrain ruggedness index.
    Tri,
    /// The topographic position index: the centre less the mean of its neighbours.
    Tpi,
    /// The highest cell less the lowest.
    Roughness,
}

impl Measure {
    /// Every measure.
    pub const ALL: [Self; 6] =
        [Self::Slope, Self::Aspect, Self::Hillshade, Self::Tri, Self::Tpi, Self::Roughness];

    /// Its name, as in gdaldem.
    pub fn name(self) -> &'static str {
        ["slope", "aspect", "hillshade", "tri", "tpi", "roughness"][self as usize]
    }
}

/// How the gradient is estimated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Algorithm {
    /// From all eight neighbours.
    #[default]
    Horn,
    /// From the nearest four.
    ZevenbergenThorne,
}

/// How a hillshade is lit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Shading {
    /// From one direction.
    #[default]
    Plain,
    /// From one direction, and darker only as far as the ground is steep.
    Combined,
    /// From 225°, 270°, 315° and 360°, weighted by the aspect.
    Multidirectional,
}

/// Whose ruggedness index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ruggedness {
    /// The root of the summed squares of the differences from the centre.
    #[default]
    Riley,
    /// Their mean magnitude.
    Wilson,
}

/// The size of a cell on the ground, in the elevations' unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spacing {
    /// How far east the next column is.
    pub east: f64,
    /// How far south the next row is. It is negative if the first row is the southernmost.
    pub south: f64,
    /// On a geographic grid, the latitude of the first row's centre and the step to the next, in
    /// degrees. `east` is then as at the equator, and shrinks with each row's cosine.
    pub latitudes: Option<[f64; 2]>,
}

impl Spacing {
    /// A degree of the WGS 84 equator.
    pub const METRES_PER_DEGREE: f64 = 111_319.490_793_273_58;

    /// Cells of a map projection, north up.
    pub fn new(east: f64, south: f64) -> Self {
        Self { east, south, latitudes: None }
    }

    /// Cells of `east` by `south` degrees, below an edge at latitude `top`, with elevations in metres.
    pub fn geographic(east: f64, south: f64, top: f64) -> Self {
        let latitudes = Some([top - south / 2.0, -south]);
        Self { latitudes, ..Self::new(east * Self::METRES_PER_DEGREE, south * Self::METRES_PER_DEGREE) }
    }

    /// On a geographic grid of this many `rows`, in radians: how far the first row is from the pole
    /// behind it, how far the last is from the pole ahead, and the step. For backends.
    ///
    /// A row's width goes as the sine of the lesser distance. It is taken as at least a quarter of a
    /// step, since a row on a pole has none.
    pub fn polar(&self, rows: usize) -> Option<[f64; 3]> {
        let [first, step] = self.latitudes?;
        let onward = first * step.signum();
        Some(
            [90.0 + onward, 90.0 - onward - step.abs() * rows.saturating_sub(1) as f64, step.abs()]
                .map(f64::to_radians),
        )
    }

    fn validate(&self, rows: usize) -> Result<()> {
        let Self { east, south, latitudes } = *self;
        if ![east, south].iter().all(|size| (1e-30..1e30).contains(&size.abs())) {
            return Err(Error::Input(format!(
                "the cell size is {east} by {south}; each must be finite and not 0"
            )));
        }
        let ends = latitudes.into_iter().flat_map(|[first, step]| {
            [first, first + step * rows.saturating_sub(1) as f64].map(|end| (end, step.abs()))
        });
        match ends.into_iter().find(|(end, step)| end.is_nan() || end.abs() > 90.0 + step) {
            Some((end, _)) => Err(Error::Input(format!("a row is at latitude {end}, which is past a pole"))),
            None => Ok(()),
        }
    }
}

/// Terrain measures, all from one pass. [`new`](Self::new) gives gdaldem's defaults.
#[derive(Clone, Debug, PartialEq)]
pub struct Terrain {
    /// A layer of the answer for each.
    pub measures: Vec<Measure>,
    /// The size of a cell.
    pub spacing: Spacing,
    /// How slope, aspect and hillshade estimate the gradient.
    pub algorithm: Algorithm,
    /// Whether to fill in the neighbours that are missing or outside. If not, their cell is missing.
    pub compute_edges: bool,
    /// Slope in percent.
    pub percent: bool,
    /// Aspect anticlockwise from east.
    pub trigonometric: bool,
    /// An aspect of 0 on flat ground. If not, it is missing.
    pub zero_for_flat: bool,
    /// How a hillshade is lit.
    pub shading: Shading,
    /// Where its light comes from, in degrees clockwise from north.
    pub azimuth: f64,
    /// Degrees of that light above the horizon.
    pub altitude: f64,
    /// What a hillshade multiplies elevations by.
    pub z_factor: f64,
    /// Whose TRI.
    pub ruggedness: Ruggedness,
}

/// The choices of a [`Terrain`] that shape its code. Those that no measure uses have their defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Measures {
    /// The layer of each [`Measure`] that is wanted.
    pub layers: [Option<u8>; 6],
    pub geographic: bool,
    pub algorithm: Algorithm,
    pub compute_edges: bool,
    pub percent: bool,
    pub trigonometric: bool,
    pub zero_for_flat: bool,
    pub shading: Shading,
    pub ruggedness: Ruggedness,
}

impl Measures {
    /// The layer of this measure, if it is wanted.
    pub fn layer(&self, measure: Measure) -> Option<usize> {
        self.layers[measure as usize].map(usize::from)
    }
}

/// The numbers of a [`Terrain`], as the formulas use them.
#[derive(Clone, Copy, Debug)]
pub struct Light {
    /// The rise eastward is this times the algorithm's sum along a row.
    pub eastward: f32,
    /// The rise northward is this times its sum up a column.
    pub northward: f32,
    /// The hillshade's exaggeration.
    pub z_factor: f32,
    /// The unit vector toward the light: east, north and up.
    pub toward: [f32; 3],
    /// The cosine of its altitude.
    pub level: f32,
}

/// atan(x)/x as a polynomial in x², lowest power first. From 0 to 1, atan is within 2e-7.
pub const ARCTANGENT: [f32; 8] = [
    1.0,
    -0.333_316_6,
    0.199_627_04,
    -0.139_765_81,
    0.097_942_345,
    -0.057_773_59,
    0.023_040_136,
    -0.004_355_406,
];

impl Terrain {
    /// These `measures` with gdaldem's defaults.
    pub fn new(measures: impl Into<Vec<Measure>>, spacing: Spacing) -> Self {
        Self {
            measures: measures.into(),
            spacing,
            algorithm: Algorithm::default(),
            compute_edges: false,
            percent: false,
            trigonometric: false,
            zero_for_flat: false,
            shading: Shading::default(),
            azimuth: 315.0,
            altitude: 45.0,
            z_factor: 1.0,
            ruggedness: Ruggedness::default(),
        }
    }

    pub(super) fn validate(&self, rows: usize) -> Result<()> {
        let repeated = |(at, measure): (usize, &Measure)| self.measures[..at].contains(measure);
        let Self { azimuth, altitude, z_factor, .. } = *self;
        Err(Error::Input(match () {
            _ if self.measures.is_empty() => "no terrain measure is asked for".into(),
            _ if self.measures.iter().enumerate().any(repeated) => format!("{self} repeats a measure"),
            _ if !azimuth.is_finite() => format!("the azimuth is {azimuth}; it must be finite"),
            _ if !(0.0..=90.0).contains(&altitude) => {
                format!("the altitude is {altitude}; it must be from 0 to 90")
            }
            _ if !(z_factor as f32).is_finite() => format!("the z factor is {z_factor}; it must be finite"),
            _ => return self.spacing.validate(rows),
        }))
    }

    /// What to compute on a grid of this size. A single row or column has nothing to extend its
    /// edges from. For backends.
    pub fn code(&self, rows: usize, columns: usize) -> Measures {
        let layers = Measure::ALL.map(|one| self.measures.iter().position(|&each| each == one));
        let [slope, aspect, hillshade, tri, ..] = layers.map(|layer| layer.is_some());
        let gradient = slope || aspect || hillshade;
        Measures {
            layers: layers.map(|layer| layer.map(|layer| layer as u8)),
            geographic: gradient && self.spacing.latitudes.is_some(),
            algorithm: if gradient { self.algorithm } else { Algorithm::default() },
            compute_edges: self.compute_edges && rows.min(columns) > 1,
            percent: slope && self.percent,
            trigonometric: aspect && self.trigonometric,
            zero_for_flat: aspect && self.zero_for_flat,
            shading: if hillshade { self.shading } else { Shading::default() },
            ruggedness: if tri { self.ruggedness } else { Ruggedness::default() },
        }
    }

    /// Its numbers. For backends.
    pub fn light(&self) -> Light {
        let cells = if self.algorithm == Algorithm::Horn { 8.0 } else { 2.0 };
        let ((east, north), (up, level)) =
            (self.azimuth.to_radians().sin_cos(), self.altitude.to_radians().sin_cos());
        Light {
            eastward: (1.0 / (cells * self.spacing.east)) as f32,
            northward: (1.0 / (cells * self.spacing.south)) as f32,
            z_factor: self.z_factor as f32,
            toward: [level * east, level * north, up].map(|part| part as f32),
            level: level as f32,
        }
    }
}

impl fmt::Display for Terrain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.measures.iter().map(|measure| measure.name())).join(","))
    }
}
