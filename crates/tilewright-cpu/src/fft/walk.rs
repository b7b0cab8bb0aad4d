//! Sharing a batch's sweeps out in tasks, whatever does the transforms.

use super::{Factors, frame::frames};
use crate::tasks::share;
use ndarray::{ArrayViewMut2, ArrayViewMut3, Axis};
use tilewright_core::{
    Result,
    fft::{Complex32, CpuFftPlan, Cut, FftShape, Piece, Sweep},
    watch::Stage,
};

/// The rows that are turned into lines together, so that both are touched a cache line at a time.
const BAND: usize = 8;

/// What one thread does with the tasks of one sweep.
pub trait Worker {
    /// The sweep's factors, and a buffer for its lines.
    fn parts(&mut self) -> (&Factors, &mut Vec<Complex32>);

    /// Takes whole `lines` through the sweep.
    fn apply(&mut self, lines: &mut [Complex32]) -> Result<()>;

    /// Makes the `output` of a piece from its `input`.
    fn along(&mut self, piece: &Piece, input: &[f32], output: &mut [f32]) -> Result<()> {
        through_lines(self, piece, input, output)
    }
}

/// A piece's frames as complex lines, whatever their forms.
pub fn through_lines(
    worker: &mut (impl Worker + ?Sized),
    piece: &Piece,
    input: &[f32],
    output: &mut [f32],
) -> Result<()> {
    let (factors, buffer) = worker.parts();
    let (sweep, mut lines) = (factors.sweep, std::mem::take(buffer));
    lines.resize(piece.rows * piece.framing.frames * sweep.length, Complex32::ZERO);
    frames(&sweep, piece, input)
        .zip(lines.chunks_exact_mut(sweep.length))
        .for_each(|(frame, line)| factors.read(&frame, line));
    worker.apply(&mut lines)?;
    let (factors, buffer) = worker.parts();
    let finished = frames(&sweep, piece, input).zip(lines.chunks_exact(sweep.length));
    finished.for_each(|(frame, line)| factors.write(line, &mut output[frame.output]));
    *buffer = lines;
    Ok(())
}

/// Transforms in place some `columns` of a matrix.
fn down(worker: &mut impl Worker, mut columns: ArrayViewMut2<'_, Complex32>) -> Result<()> {
    let ((factors, buffer), (rows, count)) = (worker.parts(), columns.dim());
    let (length, mut lines) = (factors.sweep.length, std::mem::take(buffer));
    lines.resize(count * length, Complex32::ZERO);
    for (band, rows) in columns.axis_chunks_iter(Axis(0), BAND).enumerate() {
        for (line, column) in lines.chunks_exact_mut(length).zip(rows.columns()) {
            line[BAND * band..].iter_mut().zip(0..column.len()).for_each(|(point, row)| *point = column[row]);
        }
    }
    lines.chunks_exact_mut(length).for_each(|line| line[rows..].fill(Complex32::ZERO));
    worker.apply(&mut lines)?;
    for (band, mut rows) in columns.axis_chunks_iter_mut(Axis(0), BAND).enumerate() {
        for (line, mut column) in lines.chunks_exact(length).zip(rows.columns_mut()) {
            line[BAND * band..].iter().zip(0..column.len()).for_each(|(point, row)| column[row] = *point);
        }
    }
    *worker.parts().1 = lines;
    Ok(())
}

/// Runs `work` on each of `count` tasks, with a worker for each thread.
fn run<T, W>(
    tasks: impl Iterator<Item = T> + Send,
    (count, threads): (usize, usize),
    worker: impl Fn() -> W + Sync,
    work: impl Fn(&mut W, T) -> Result<()> + Sync,
) -> Result<()> {
    let each = |mut tasks: &mut dyn Iterator<Item = T>| {
        let mut worker = worker();
        (&mut tasks).try_for_each(|task| work(&mut worker, task))
    };
    share(tasks, threads, &Stage::begin(count as u64), each).map(drop)
}

fn sweep_rows<W: Worker>(
    &(sweep, frames): &(Sweep, usize),
    threads: usize,
    worker: impl Fn() -> W + Sync,
    input: &[f32],
    mut output: &mut [f32],
) -> Result<()> {
    let cut = Cut::new(sweep, input.len() / sweep.row_words()[0], frames);
    let tasks = (0..cut.count()).map(|index| cut.piece(index));
    let tasks = tasks.map_while(|piece| Some((output.split_off_mut(..piece.words[1].len())?, piece)));
    run(tasks, (cut.count(), threads), worker, |worker, (output, piece)| {
        worker.along(&piece, &input[piece.words[0].clone()], output)
    })
}

fn sweep_columns<W: Worker>(
    &(sweep, columns): &(Sweep, usize),
    threads: usize,
    worker: impl Fn() -> W + Sync,
    matrices: &mut [f32],
) -> Result<()> {
    let matrices: &mut [Complex32] = bytemuck::cast_slice_mut(matrices);
    let size = (matrices.len() / sweep.framing.lens[0], sweep.taken, sweep.columns);
    let matrices = ArrayViewMut3::from_shape(size, matrices).expect("the words are whole matrices");
    let tasks =
        matrices.into_outer_iter_mut().flat_map(|matrix| matrix.into_axis_chunks_iter_mut(Axis(1), columns));
    run(tasks, (size.0 * size.2.div_ceil(columns), threads), worker, down)
}

/// Runs the `sweeps` of a shape, each with the frames of its tasks. `worker` takes a sweep's number.
pub fn sweeps<W: Worker>(
    shape: &FftShape,
    sweeps: &[(Sweep, usize)],
    threads: usize,
    worker: &(impl Fn(usize) -> W + Sync),
    input: &[f32],
    output: &mut [f32],
) -> Result<()> {
    let [first, second] = sweeps else { return sweep_rows(&sweeps[0], threads, || worker(0), input, output) };
    let ([each, each_out], mut copy) =
        (shape.words().map(|words| words * CpuFftPlan::group(shape)), Vec::new());
    let stage = Stage::begin(input.len().div_ceil(each) as u64);
    for (input, output) in input.chunks(each).zip(output.chunks_mut(each_out)) {
        if shape.reals()[1] {
            input.clone_into(&mut copy);
            sweep_columns(first, threads, || worker(0), &mut copy)?;
            sweep_rows(second, threads, || worker(1), &copy, output)?;
        } else {
            sweep_rows(first, threads, || worker(0), input, output)?;
            sweep_columns(second, threads, || worker(1), output)?;
        }
        stage.advance(1)?;
    }
    Ok(())
}
