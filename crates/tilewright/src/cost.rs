//! Rough times of a job on host data, by which `auto` chooses.
//!
//! The rates are those of the wide sweep on an H200 with 16 host threads. A GPU's own work is mostly left out,
//! since it is small beside the transfers wherever the choice is close.

use tilewright_core::{
    compare::{CompareShape, FieldShape, Measure, Pairs},
    encode::{AtomsShape, EncodeShape, Fit},
    fft::{FftShape, Form},
    raster::{Filter, Operation, RasterJob},
    reduce::Reduction,
    route::RouteShape,
};

/// Opening a GPU, with its kernels on disk.
pub(crate) const START_SECONDS: f64 = 0.33;
const CALL_SECONDS: f64 = 1e-4;
/// The rate at which one thread sends bytes, and the most that several reach.
const BYTES_PER_SECOND: [f64; 2] = [5e9, 2.5e10];
/// Work or a transfer up to this long gains nothing from threads.
const SERIAL_SECONDS: f64 = 4e-4;

/// Why a job is not worth a GPU, or else the seconds that an open one would save.
pub(crate) type Saving = Result<f64, String>;

/// For `nanoseconds` of one thread, in at most `tasks` parts, against sending `words` to and fro.
fn saving(nanoseconds: f64, tasks: f64, words: f64) -> Saving {
    let shared = |alone: f64, most: f64| {
        alone.min(SERIAL_SECONDS + alone / most.clamp(1.0, rayon::current_num_threads() as f64))
    };
    let [one, all] = BYTES_PER_SECOND;
    Some(shared(1e-9 * nanoseconds, tasks) - CALL_SECONDS - shared(4.0 * words / one, all / one))
        .filter(|&seconds| seconds > 0.0)
        .ok_or_else(|| "the CPU finishes this before a GPU has its input".into())
}

pub(crate) fn route(shape: &RouteShape) -> Saving {
    let [rows, items, dim, top] =
        [shape.rows, shape.dictionary.items, shape.dictionary.dim, shape.kept()].map(|n| n as f64);
    // A few rows wait for the items to be read.
    let scores = items * (0.028 * rows).max(0.5 * rows.min(1.0)) * dim + 1.2 * rows * items;
    saving(scores + 200.0 * rows * top, f64::INFINITY, rows * (dim + 2.0 * top))
}

pub(crate) fn compare(shape: &CompareShape) -> Saving {
    let (pairs, fields, least) =
        (shape.pairs.count(), shape.fields.len() as f64, tilewright_core::BatchSizer::min_batch_for_gpu());
    if pairs < least as u64 {
        return Err(format!("fewer than {least} pairs are too few for a GPU"));
    }
    // Four letters fill a word.
    let letters = |field: &FieldShape| {
        (4.0 * field.words as f64 / shape.records.max(1) as f64).min(field.longest as f64)
    };
    // Texts of over 64 are compared one pair at a time. Among all pairs the CPU first sifts them for edits,
    // and a GPU's own work on them counts: it is that of sending a word for each 2 letters.
    let all = matches!(shape.pairs, Pairs::All { .. });
    let each = |short: f64| {
        let one = |field: &FieldShape| match (letters(field), field.measure) {
            (..=64.0, _) => short,
            (_, Measure::Levenshtein | Measure::Osa) if all => 0.5,
            _ => 4.0,
        };
        shape.fields.iter().map(|field| letters(field) * one(field)).sum::<f64>()
    };
    let long: f64 = shape.fields.iter().map(letters).filter(|&letters| letters > 64.0).sum();
    let (nanoseconds, words) = match shape.pairs {
        Pairs::Streamed(_) => (50.0 * fields, 35.0 * fields + 8.0),
        Pairs::Indexed(_) => (20.0 * fields + each(4.0), fields + 4.0),
        Pairs::All { histogram, .. } => (4.0 + each(if histogram { 0.4 } else { 0.1 }), long / 2.0),
    };
    saving(pairs as f64 * nanoseconds, f64::INFINITY, pairs as f64 * words)
}

pub(crate) fn encode(shape: &EncodeShape) -> Saving {
    let AtomsShape { family, atoms, width, .. } = shape.atoms;
    let [rows, others, width, basis, dim] =
        [shape.rows, atoms.saturating_sub(1), width, family.basis_len(), family.dim()].map(|n| n as f64);
    // A row is projected on its atom and solved, after a route over any others.
    let each = basis * (0.08 * width + 20.0 * dim + others * (0.01 * width + 0.8));
    saving(rows * each, f64::INFINITY, rows * (width + (size_of::<Fit>() / 4) as f64))
}

/// It depends on the whole job, so that all its bands go to one backend.
pub(crate) fn raster(job: &RasterJob) -> Saving {
    let [[rows, columns], [down, across], [made_rows, made_columns]] =
        [job.size, job.window(), job.answer_size()].map(|size| size.map(|n| n as f64));
    let operations = match &job.operation {
        Operation::Terrain(terrain) => 20.0 * terrain.measures.len() as f64,
        Operation::Resample(..) => 20.0 * down * across,
        Operation::Filter(Filter::Convolve(_), _) => down * across,
        Operation::Filter(Filter::Median(_), _) => 24.0 * down * across,
        Operation::Filter(..) => 2.0 * (down + across),
    };
    // The CPU computes at least 64 columns.
    let nanoseconds = made_rows * made_columns.max(64.0) * (3.0 + 0.08 * operations);
    saving(nanoseconds, f64::INFINITY, rows * columns + made_rows * made_columns * job.layers() as f64)
}

pub(crate) fn reduce(job: &Reduction, bins: Option<usize>) -> Saving {
    let [lines, len] = job.by_line(job.matrix()).map(|n| n as f64);
    let nanoseconds = match bins {
        Some(_) => 5.0 * lines * len,
        // The CPU takes at least 16 columns side by side.
        None if job.is_down() => 4.0 * lines.max(16.0) * len,
        None => 2.0 * lines * len,
    };
    // The host fetches and joins what a GPU leaves for each line.
    saving(nanoseconds, f64::INFINITY, lines * (len + bins.unwrap_or(50) as f64))
}

/// The `shape` must be valid.
pub(crate) fn fft(shape: &FftShape, batch: usize) -> Saving {
    let (mut nanoseconds, mut tasks) = (0.0, f64::INFINITY);
    for sweep in shape.smooth_sweeps() {
        let lines: f64 =
            [batch, sweep.rows, sweep.framing.frames, sweep.columns].map(|n| n as f64).iter().product();
        let (length, times) = (sweep.length as f64, if sweep.is_twice() { 2.0 } else { 1.0 });
        // A long line leaves the cache, and no line is shared between threads.
        let each =
            if length > 1e5 { 1.0 } else { 0.2 } * if sweep.forms.contains(&Form::Real) { 0.6 } else { 1.0 };
        nanoseconds += lines * times * length * length.log2() * each;
        tasks = tasks.min(lines);
    }
    saving(nanoseconds, tasks, batch as f64 * shape.words().iter().sum::<usize>() as f64)
}
