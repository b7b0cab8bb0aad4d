//! A raster operation, from its name and options.

use crate::Pair;
use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use std::{
    ffi::{OsStr, OsString},
    str::FromStr,
};
use tilewright::raster::*;

/// What the options do not tell of a job: where its grid lies, and the array that `--kernel` names.
pub trait Surroundings {
    /// A cell's size east and south in the map's units, and the map's northern edge, if they are known.
    fn steps(&self) -> Result<Option<[f64; 3]>> {
        Ok(None)
    }

    /// The same in the heights' unit.
    fn spacing(&self, [east, south, _]: [f64; 3]) -> Result<Spacing> {
        Ok(Spacing::new(east, south))
    }

    /// The weights with this `name`.
    fn stencil(&self, name: &OsStr) -> Result<Stencil>;
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Name {
    Slope,
    Aspect,
    Hillshade,
    Tri,
    Tpi,
    Roughness,
    Convolve,
    Gaussian,
    Mean,
    Min,
    Max,
    Median,
    Resample,
}

impl Name {
    /// The terrain measures that need a cell size.
    const GRADIENTS: &[Self] = &[Self::Slope, Self::Aspect, Self::Hillshade];
    const MEASURES: &[Self] =
        &[Self::Slope, Self::Aspect, Self::Hillshade, Self::Tri, Self::Tpi, Self::Roughness];
    const FILTERS: &[Self] =
        &[Self::Convolve, Self::Gaussian, Self::Mean, Self::Min, Self::Max, Self::Median];

    fn measure(&self) -> Option<Measure> {
        Measure::ALL.into_iter().find(|measure| Self::from_str(measure.name(), false) == Ok(*self))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Formula {
    Horn,
    #[value(alias = "zevenbergenthorne", alias = "zt")]
    ZevenbergenThorne,
    Riley,
    Wilson,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Mode {
    Reflect,
    Mirror,
    Nearest,
    Wrap,
    Constant,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    #[value(alias = "near")]
    Nearest,
    Bilinear,
    Cubic,
    Average,
}

/// One operation, or several terrain measures.
#[derive(Clone)]
struct Names(Vec<Name>);

impl FromStr for Names {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unknown = |name: &str| {
            let known = Name::value_variants().iter().filter_map(Name::to_possible_value);
            format!(
                "there is no {name}; choose {}",
                Vec::from_iter(known.map(|each| each.get_name().to_owned())).join(", ")
            )
        };
        text.split(',')
            .map(|name| Name::from_str(name.trim(), true).map_err(|_| unknown(name)))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would print them")]
pub struct Choice {
    /// slope, aspect, hillshade, tri, tpi or roughness, or several of those with commas between;
    /// convolve, gaussian, mean, min, max or median; or resample
    operation: Names,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Terrain")]
struct TerrainOptions {
    /// The size of a cell in the heights' unit, in place of the file's. A negative Y is south-up
    #[arg(long, value_name = "X[,Y]", allow_hyphen_values = true, conflicts_with = "scale")]
    cell_size: Option<Pair<f64>>,
    /// Units of height in a unit of the map; without it, degrees are scaled by each row's latitude
    #[arg(long, short, value_name = "X[,Y]")]
    scale: Option<Pair<f64>>,
    /// horn or zevenbergen-thorne for the gradient, and riley or wilson for tri [default: horn,riley]
    #[arg(
        long,
        alias = "alg",
        value_enum,
        ignore_case = true,
        value_delimiter = ',',
        hide_possible_values = true
    )]
    algorithm: Vec<Formula>,
    /// Fills in neighbours that are missing or outside, so that their cells get a value
    #[arg(long)]
    compute_edges: bool,
    /// Slope in percent, not degrees
    #[arg(long, short)]
    percent: bool,
    /// Aspect anticlockwise from east
    #[arg(long)]
    trigonometric: bool,
    /// An aspect of 0 on flat ground
    #[arg(long)]
    zero_for_flat: bool,
    /// Where the light comes from, clockwise from north [default: 315]
    #[arg(long, alias = "az", value_name = "DEGREES", allow_negative_numbers = true)]
    azimuth: Option<f64>,
    /// Its height above the horizon [default: 45]
    #[arg(long, alias = "alt", value_name = "DEGREES")]
    altitude: Option<f64>,
    /// What a hillshade multiplies heights by [default: 1]
    #[arg(long, short, value_name = "Z", allow_negative_numbers = true)]
    z_factor: Option<f64>,
    /// Shades by slope as well as by direction
    #[arg(long)]
    combined: bool,
    /// Lights from 225°, 270°, 315° and 360°
    #[arg(long, conflicts_with_all = ["combined", "azimuth"])]
    multidirectional: bool,
}

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would print them")]
pub struct Options {
    #[command(flatten)]
    terrain: TerrainOptions,
    /// The weights of convolve, as an array
    #[arg(long, value_name = "ARRAY", help_heading = "Filters")]
    pub kernel: Option<OsString>,
    /// The Gaussian's standard deviation, in cells [default: 1]
    #[arg(long, value_name = "ROWS[,COLUMNS]", help_heading = "Filters")]
    sigma: Option<Pair<f64>>,
    /// Its radius, in standard deviations [default: 4]
    #[arg(long, help_heading = "Filters")]
    truncate: Option<f64>,
    /// The window of mean, min, max or median [default: 3], or the new size for resample
    #[arg(long, value_name = "ROWS[,COLUMNS]", group = "target", help_heading = "Filters")]
    size: Option<Pair<usize>>,
    /// What lies beyond the edge, as in SciPy [default: reflect]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Filters")]
    mode: Option<Mode>,
    /// The value there, with --mode constant [default: 0]
    #[arg(long, allow_hyphen_values = true, help_heading = "Filters")]
    cval: Option<f32>,
    /// How a new cell is made [default: nearest]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Resampling")]
    method: Option<Kind>,
    /// The new size over the old
    #[arg(long, value_name = "ROWS[,COLUMNS]", group = "target", help_heading = "Resampling")]
    factor: Option<Pair<f64>>,
    /// The new size of a cell in the map's units, as nearly as the extent allows
    #[arg(long, value_name = "X[,Y]", group = "target", help_heading = "Resampling")]
    resolution: Option<Pair<f64>>,
}

impl Choice {
    /// The layers that it makes.
    pub fn layers(&self) -> usize {
        self.operation.0.len()
    }

    fn has(&self, names: &[Name]) -> bool {
        self.operation.0.iter().any(|name| names.contains(name))
    }

    /// Refuses an option that the operation would ignore.
    pub fn check(&self, options: &Options) -> Result<()> {
        use Name::*;
        let (terrain, gradients, measures, filters) =
            (&options.terrain, Name::GRADIENTS, Name::MEASURES, Name::FILTERS);
        ensure!(
            self.layers() == 1 || self.operation.0.iter().all(|name| measures.contains(name)),
            "only terrain measures can share a pass"
        );
        let formula = |these: [Formula; 2]| terrain.algorithm.iter().any(|formula| these.contains(formula));
        let uses: [(_, _, &[Name]); 22] = [
            ("cell-size", terrain.cell_size.is_some(), measures),
            ("scale", terrain.scale.is_some(), measures),
            ("algorithm", formula([Formula::Horn, Formula::ZevenbergenThorne]), gradients),
            ("algorithm", formula([Formula::Riley, Formula::Wilson]), &[Tri]),
            ("compute-edges", terrain.compute_edges, measures),
            ("percent", terrain.percent, &[Slope]),
            ("trigonometric", terrain.trigonometric, &[Aspect]),
            ("zero-for-flat", terrain.zero_for_flat, &[Aspect]),
            ("azimuth", terrain.azimuth.is_some(), &[Hillshade]),
            ("altitude", terrain.altitude.is_some(), &[Hillshade]),
            ("z-factor", terrain.z_factor.is_some(), &[Hillshade]),
            ("combined", terrain.combined, &[Hillshade]),
            ("multidirectional", terrain.multidirectional, &[Hillshade]),
            ("kernel", options.kernel.is_some(), &[Convolve]),
            ("sigma", options.sigma.is_some(), &[Gaussian]),
            ("truncate", options.truncate.is_some(), &[Gaussian]),
            ("size", options.size.is_some(), &[Mean, Min, Max, Median, Resample]),
            ("mode", options.mode.is_some(), filters),
            ("cval", options.cval.is_some(), filters),
            ("method", options.method.is_some(), &[Resample]),
            ("factor", options.factor.is_some(), &[Resample]),
            ("resolution", options.resolution.is_some(), &[Resample]),
        ];
        if let Some((option, ..)) = uses.iter().find(|(_, given, names)| *given && !self.has(names)) {
            bail!("this --{option} does not apply to that operation");
        }
        ensure!(
            options.cval.is_none() || options.mode == Some(Mode::Constant),
            "--cval needs --mode constant"
        );
        Ok(())
    }

    /// Whether it needs a cell size that neither the `options` nor the file give.
    pub fn assumes_cell_size(&self, options: &Options, geo: &dyn Surroundings) -> bool {
        self.has(Name::GRADIENTS) && options.terrain.cell_size.is_none() && matches!(geo.steps(), Ok(None))
    }

    fn terrain(&self, options: &TerrainOptions, geo: &dyn Surroundings) -> Result<Terrain> {
        let spacing = match (options.cell_size, options.scale) {
            (Some(Pair([east, south])), _) => Spacing::new(east, south),
            _ if !self.has(Name::GRADIENTS) => Spacing::new(1.0, 1.0),
            (None, Some(Pair([x, y]))) => {
                geo.steps()?.map_or(Spacing::new(x, y), |[east, south, _]| Spacing::new(east * x, south * y))
            }
            (None, None) => geo.steps()?.map_or(Ok(Spacing::new(1.0, 1.0)), |steps| geo.spacing(steps))?,
        };
        let usual = Terrain::new(Vec::from_iter(self.operation.0.iter().filter_map(Name::measure)), spacing);
        let chosen = |formula| options.algorithm.contains(&formula);
        Ok(Terrain {
            algorithm: if chosen(Formula::ZevenbergenThorne) {
                Algorithm::ZevenbergenThorne
            } else {
                Algorithm::Horn
            },
            ruggedness: if chosen(Formula::Wilson) { Ruggedness::Wilson } else { Ruggedness::Riley },
            compute_edges: options.compute_edges,
            percent: options.percent,
            trigonometric: options.trigonometric,
            zero_for_flat: options.zero_for_flat,
            shading: match (options.combined, options.multidirectional) {
                (true, _) => Shading::Combined,
                (_, true) => Shading::Multidirectional,
                _ => Shading::Plain,
            },
            azimuth: options.azimuth.unwrap_or(usual.azimuth),
            altitude: options.altitude.unwrap_or(usual.altitude),
            z_factor: options.z_factor.unwrap_or(usual.z_factor),
            ..usual
        })
    }

    /// The job on a grid of this `shape`. A 1-D array is one row, and is filtered or resampled only along it. A fault of the grid's is named for the `file`.
    pub fn job(
        &self,
        options: &Options,
        shape: &[usize],
        geo: &dyn Surroundings,
        file: &str,
    ) -> Result<RasterJob> {
        let (mut window, mut sigma) =
            (options.size.map_or([3; 2], |size| size.0), options.sigma.map_or([1.0; 2], |sigma| sigma.0));
        let size = <[usize; 2]>::try_from(shape).unwrap_or_else(|_| {
            (window[0], sigma[0]) = (1, 0.0);
            [1, shape.iter().product()]
        });
        let edge = match options.mode {
            None | Some(Mode::Reflect) => Edge::Reflect,
            Some(Mode::Mirror) => Edge::Mirror,
            Some(Mode::Nearest) => Edge::Nearest,
            Some(Mode::Wrap) => Edge::Wrap,
            Some(Mode::Constant) => Edge::Constant(options.cval.unwrap_or(0.0)),
        };
        let filter = |filter| Operation::Filter(filter, edge);
        let operation = match self.operation.0[0] {
            Name::Convolve => filter(Filter::Convolve(
                geo.stencil(options.kernel.as_ref().context("convolve needs --kernel")?)?,
            )),
            Name::Gaussian => filter(Filter::Gaussian { sigma, truncate: options.truncate.unwrap_or(4.0) }),
            Name::Mean => filter(Filter::Mean(window)),
            Name::Min => filter(Filter::Min(window)),
            Name::Max => filter(Filter::Max(window)),
            Name::Median => filter(Filter::Median(window)),
            Name::Resample => {
                options.resampling(size, shape.len() == 1, geo).with_context(|| file.to_owned())?
            }
            _ => Operation::Terrain(self.terrain(&options.terrain, geo).with_context(|| file.to_owned())?),
        };
        let job = RasterJob::new(operation, size[0], size[1]);
        job.validate().with_context(|| file.to_owned())?;
        Ok(job)
    }
}

impl Options {
    fn resampling(&self, size: [usize; 2], one_row: bool, geo: &dyn Surroundings) -> Result<Operation> {
        let scaled = |factors: [f64; 2]| {
            ensure!(
                factors.iter().all(|factor| factor.is_finite() && *factor > 0.0),
                "the new size must be above 0 and finite"
            );
            Ok([0, 1].map(|axis| ((size[axis] as f64 * factors[axis]).round() as usize).max(1)))
        };
        let to = match (self.size, self.factor, self.resolution) {
            (Some(Pair(to)), ..) => to,
            (_, Some(Pair(factors)), _) => scaled(factors)?,
            (_, _, Some(Pair([x, y]))) => {
                let [east, south, _] =
                    geo.steps().ok().flatten().context("it has no cell size; give --size or --factor")?;
                scaled([south.abs() / y, east.abs() / x])?
            }
            _ => bail!("resample needs --size, --factor or --resolution"),
        };
        ensure!(!to.contains(&0), "the new size must be above 0");
        let lone =
            self.size.map_or_else(|| self.factor.is_some_and(|Pair([a, b])| a == b), |Pair([a, b])| a == b);
        ensure!(!one_row || lone || to[0] == 1, "a 1-D array is resampled only along its length");
        let to = if one_row { [1, to[1]] } else { to };
        let method = match self.method {
            None | Some(Kind::Nearest) => Method::Nearest,
            Some(Kind::Bilinear) => Method::Bilinear,
            Some(Kind::Cubic) => Method::Cubic,
            Some(Kind::Average) => Method::Average,
        };
        Ok(Operation::Resample(method, to))
    }
}
