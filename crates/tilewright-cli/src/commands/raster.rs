//! `tilewright raster`.

use super::{Printed, joined, progress_bar};
use crate::{
    files::{
        Array, ArrayName, Output,
        grid::{Format, Geo, Grid, Input, Packing, Sink, Style, Window, band_rows, sidecars},
    },
    settings::Settings,
};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::json;
use std::{ffi::OsStr, path::PathBuf, sync::mpsc};
use tilewright::{
    Backend, Engine,
    fit::Split,
    raster::{MAX_WINDOW, RasterJob, Rastered, Spacing, Stencil},
};
use tilewright_options::raster::{Choice, Options, Surroundings};

/// The most cells in a row of the answer, which is held whole.
const MAX_COLUMNS: usize = 1 << 30;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    input: Input,
    /// A .tif, .npy or .png file; give one for each operation, in order
    #[arg(short, long, value_name = "OUT", required = true)]
    output: Vec<PathBuf>,
    #[command(flatten)]
    packing: Packing,
    #[command(flatten)]
    options: Options,
}

/// The rows of the answer, in bands that are large beside a filter's halo.
fn bands(job: &RasterJob) -> Split {
    let [rows, columns] = job.answer_size();
    let cells = (job.layers() * columns).max(job.size[1].saturating_mul(job.size[0].div_ceil(rows.max(1))));
    Split::new(rows, band_rows(cells).max(if job.taps(0).is_some() { 1 } else { 2 * job.window()[0] }))
}

/// Makes each band in turn, while another thread has `write` take the one before.
fn stream(
    engine: &Engine,
    job: &RasterJob,
    grid: &Grid,
    mut write: impl FnMut(&[f32]) -> Result<()> + Send,
) -> Result<Rastered<()>> {
    let bands = bands(job);
    let (progress, mut window) = (progress_bar(bands.total() as u64, "rows")?, Window::new(grid));
    let (row_cells, (made, to_write), (written, free)) =
        (job.layers() * job.answer_size()[1], mpsc::channel::<Vec<f32>>(), mpsc::channel());
    for _ in 0..bands.count().min(2) {
        let cells = bytemuck::try_zeroed_vec(bands.piece() * row_cells);
        written.send(
            cells.map_err(|()| anyhow!("there is no memory for {} rows of the answer", bands.piece()))?,
        )?;
    }
    std::thread::scope(|scope| {
        let writer = scope.spawn(move || {
            to_write.into_iter().try_for_each(|cells| write(&cells).map(|()| drop(written.send(cells))))
        });
        let mut whole = None;
        // If the writer fails, no buffer comes back.
        for (rows, mut cells) in bands.ranges().zip(free) {
            cells.truncate(rows.len() * row_cells);
            let answer = engine.raster_into(
                job,
                rows.clone(),
                window.rows(job.span(0, rows.clone()).ranges())?,
                &mut cells,
            )?;
            answer.add_to(&mut whole);
            made.send(cells).ok();
            progress.inc(rows.len() as u64);
        }
        drop(made);
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        Ok(whole.map_or_else(|| engine.raster_into(job, 0..0, &[], &mut []), Ok)?)
    })
}

impl Surroundings for Geo {
    fn steps(&self) -> Result<Option<[f64; 3]>> {
        Geo::steps(self)
    }

    fn spacing(&self, steps: [f64; 3]) -> Result<Spacing> {
        Geo::spacing(self, steps)
    }

    fn stencil(&self, name: &OsStr) -> Result<Stencil> {
        let kernel = Array::open(&name.to_owned().into())?;
        let (rows, columns) = kernel.as_rows()?;
        ensure!(
            rows * columns <= MAX_WINDOW,
            "{kernel}: it has {rows} × {columns} weights; the limit is {MAX_WINDOW}"
        );
        Stencil::new(&kernel.values(false)?, columns).with_context(|| kernel.to_string())
    }
}

pub fn run(arguments: &Arguments, settings: &Settings) -> Result<Printed> {
    let Arguments { choice, input, output: paths, packing, options } = arguments;
    choice.check(options)?;
    ensure!(paths.len() == choice.layers(), "give -o once for each of the {} operations", choice.layers());
    let mut outputs = Vec::<(Output<'_>, Format)>::new();
    let kernel = options.kernel.clone().map(ArrayName::from);
    for path in paths {
        let output = Output::new(path, [&input.name].into_iter().chain(&kernel).map(ArrayName::path))?;
        output.apart_from(outputs.iter().map(|(other, _)| other))?;
        let format = output.attempt(|| Format::of(path))?;
        outputs.push((output, format));
    }
    let grid = Grid::open(input, false)?;
    let job =
        choice.job(options, &grid.size[usize::from(grid.dimensions == 1)..], &grid.geo, &grid.to_string())?;
    ensure!(job.answer_size()[1] <= MAX_COLUMNS, "{grid}: a row of the answer may have {MAX_COLUMNS} cells");
    let assumed = choice.assumes_cell_size(options, &grid.geo);
    let unread = sidecars::world_file(input.name.path()).filter(|_| matches!(grid.geo.steps(), Ok(None)));
    let unread = unread.map(|path| format!("{grid} is placed by {}, which is not read", path.display()));
    if let (Some(unread), true) = (&unread, assumed) {
        bail!("{unread}; give --cell-size");
    }

    let engine = settings.engine()?;
    let drafts = outputs.iter().map(|(output, _)| output.draft()).collect::<Result<Vec<_>>>()?;
    let open = |(layer, (output, format)): (usize, &(Output<'_>, Format))| {
        output.attempt(|| {
            Sink::new(output, *format, drafts[layer].as_file(), &Style::of(&grid, &job, layer), *packing)
        })
    };
    let mut sinks = outputs.iter().enumerate().map(open).collect::<Result<Vec<_>>>()?;
    let Rastered { plan, mut report, .. } = stream(&engine, &job, &grid, |cells| {
        let layers = cells.chunks((cells.len() / job.layers()).max(1));
        sinks
            .iter_mut()
            .zip(&outputs)
            .zip(layers)
            .try_for_each(|((sink, (output, _)), cells)| output.attempt(|| sink.write(cells)))
    })?;
    sinks.into_iter().zip(&outputs).try_for_each(|(sink, (output, _))| output.attempt(|| sink.finish()))?;
    Output::publish(outputs.iter().map(|(output, _)| output).zip(drafts))?;
    paths
        .iter()
        .zip(&outputs)
        .try_for_each(|(path, (output, _))| output.attempt(|| sidecars::remove_stale(path)))?;

    report.notes.extend(grid.note().into_iter().chain(unread));
    report
        .notes
        .extend(assumed.then(|| format!("{grid} has no cell size, so it was taken as 1; see --cell-size")));
    let (paths, [rows, columns]) =
        (Vec::from_iter(paths.iter().map(|path| path.display().to_string())), job.answer_size());
    let more = json!({ "rows": rows, "columns": columns, "output": paths[0], "outputs": paths, "plan": plan.summary() });
    Ok(Printed {
        text: format!("{job}\n{report}\nwrote    {}", paths.join(", ")),
        json: joined(json!(report), more),
    })
}
