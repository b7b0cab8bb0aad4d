//! The host's share of a streamed job: it holds the frames, and a device transforms their lines.

use super::{
    Factors, root, rounded,
    walk::{Worker, sweeps},
};
use rayon::prelude::*;
use rustfft::num_complex::Complex64;
use tilewright_core::{
    Result,
    fft::{Complex32, StreamedFftPlan},
};

/// Runs the leg with this number on whole lines.
type Visit<'a> = &'a (dyn Fn(usize, &[Complex32], &mut [Complex32]) -> Result<()> + Sync);

/// The columns that one thread turns into rows at a time.
const BAND: usize = 16;

struct Courier<'a> {
    factors: &'a Factors,
    /// The number and length of each leg of the sweep.
    legs: Vec<(usize, usize)>,
    visit: Visit<'a>,
    lines: Vec<Complex32>,
    other: Vec<Complex32>,
}

/// Transposes each matrix of `rows` × `columns`.
fn transpose(from: &[Complex32], to: &mut [Complex32], rows: usize, columns: usize) {
    for (from, to) in from.chunks_exact(rows * columns).zip(to.chunks_exact_mut(rows * columns)) {
        to.par_chunks_mut(BAND * rows).enumerate().for_each(|(band, to)| {
            for (row, values) in from.chunks_exact(columns).enumerate() {
                to.chunks_exact_mut(rows)
                    .zip(&values[BAND * band..])
                    .for_each(|(line, value)| line[row] = *value);
            }
        });
    }
}

impl Worker for Courier<'_> {
    fn parts(&mut self) -> (&Factors, &mut Vec<Complex32>) {
        (self.factors, &mut self.lines)
    }

    fn apply(&mut self, lines: &mut [Complex32]) -> Result<()> {
        let Self { factors, legs, visit, other, .. } = self;
        other.resize(lines.len(), Complex32::ZERO);
        factors.apply(lines, |lines| {
            let [(down, rows), (along, columns)] = legs[..] else {
                other.copy_from_slice(lines);
                return visit(legs[0].0, other, lines);
            };
            transpose(lines, other, rows, columns);
            visit(down, other, lines)?;
            lines.par_chunks_exact_mut(rows).enumerate().for_each(|(column, bins)| {
                // In f64, the product drifts by far less than an f32 shows.
                let (step, mut twiddle) = (root(column % columns, rows * columns), Complex64::ONE);
                for bin in bins {
                    *bin *= rounded(twiddle);
                    twiddle *= step;
                }
            });
            transpose(lines, other, columns, rows);
            visit(along, other, lines)?;
            transpose(lines, other, rows, columns);
            lines.copy_from_slice(other);
            Ok(())
        })
    }
}

/// Runs `plan`, whose sweeps have these `factors`.
pub fn stream(
    plan: &StreamedFftPlan,
    factors: &[Factors],
    input: &[f32],
    output: &mut [f32],
    visit: Visit<'_>,
) -> Result<()> {
    let courier = |sweep: usize| {
        let own = plan.legs.iter().enumerate().filter(|(_, (index, _))| *index == sweep);
        let legs = own.map(|(number, (_, leg))| (number, leg.chain.shape.length)).collect();
        Courier { factors: &factors[sweep], legs, visit, lines: Vec::new(), other: Vec::new() }
    };
    sweeps(&plan.shape, &plan.sweeps, 1, &courier, input, output)
}
