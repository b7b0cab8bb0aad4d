//! raster.

use crate::{
    arrays::{Given, Input, Output},
    call::{Ran, exception},
    engine::Engine,
    options::parse,
};
use anyhow::{Context, ensure};
use pyo3::prelude::*;
use std::ffi::OsStr;
use tilewright::{
    Backend,
    raster::{self, Operation, Rastered, Spacing, Stencil},
};
use tilewright_options::raster::{Choice, Options, Surroundings};

/// The weights of a convolution and the length of their rows, if there are any.
#[derive(FromPyObject)]
pub struct Kernel(Option<(Input, usize)>);

impl Surroundings for Kernel {
    fn stencil(&self, _: &OsStr) -> anyhow::Result<Stencil> {
        let (weights, columns) = self.0.as_ref().context("the kernel must be an array")?;
        Ok(Stencil::new(weights.host()?, *columns)?)
    }
}

#[derive(clap::Args)]
struct Arguments {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    options: Options,
    #[arg(long)]
    nodata: Option<f64>,
    #[arg(long, requires = "cell_size")]
    latitude: Option<f64>,
}

impl Arguments {
    fn job(&self, shape: &[usize], kernel: &Kernel) -> anyhow::Result<raster::RasterJob> {
        self.choice.check(&self.options)?;
        let mut job = self.choice.job(&self.options, shape, kernel, "the grid")?;
        if let (Operation::Terrain(terrain), Some(top)) = (&mut job.operation, self.latitude) {
            terrain.spacing = Spacing::geographic(terrain.spacing.east, terrain.spacing.south, top);
        }
        job.nodata = self.nodata.map(|nodata| nodata as f32);
        Ok(job.validate().map(|()| job)?)
    }
}

#[pyclass(frozen)]
pub struct RasterJob(raster::RasterJob);

fn answer<V>(rastered: Rastered<V>, output: impl FnOnce(V) -> Output<f32>) -> (Output<f32>, Ran) {
    let Rastered { values, plan, report } = rastered;
    (output(values), Ran::new(report, move || plan.summary()))
}

#[pymethods]
impl RasterJob {
    #[new]
    fn new(shape: Vec<usize>, words: Vec<String>, kernel: Kernel) -> PyResult<Self> {
        parse::<Arguments>(&words)?.job(&shape, &kernel).map(Self).map_err(exception)
    }

    /// The layers, rows and columns of the answer.
    #[getter]
    fn shape(&self) -> (usize, usize, usize) {
        let [rows, columns] = self.0.answer_size();
        (self.0.layers(), rows, columns)
    }

    /// The runs of the grid's rows that these rows of the answer need.
    fn span(&self, start: usize, end: usize) -> Vec<(usize, usize)> {
        self.0.span(0, start..end).ranges().map(|rows| (rows.start, rows.end)).collect()
    }

    fn run(&self, py: Python<'_>, engine: &Engine, cells: Input) -> PyResult<(Output<f32>, Ran)> {
        engine.run(py, "raster", |engine| {
            Ok(match cells.on(engine)? {
                Given::Host(cells) => answer(engine.raster(&self.0, cells)?, Output::Host),
                Given::Device(cells) => answer(engine.raster_resident(&self.0, &cells)?, Output::Device),
            })
        })
    }

    /// Makes some rows of the answer, from the cells of their span.
    fn band(
        &self,
        py: Python<'_>,
        engine: &Engine,
        cells: Input,
        start: usize,
        end: usize,
    ) -> PyResult<(Output<f32>, Ran)> {
        engine.run(py, "raster", |engine| {
            let (layers, rows, columns) = self.shape();
            ensure!(start <= end && end <= rows, "the answer has no rows {start} to {end}");
            let values = bytemuck::try_zeroed_vec(layers * (end - start) * columns).ok();
            let mut values = values.context("there is no memory for a chunk of the answer")?;
            let rastered = engine.raster_into(&self.0, start..end, cells.host()?, &mut values)?;
            Ok(answer(rastered, |()| Output::Host(values)))
        })
    }
}
