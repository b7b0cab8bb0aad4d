//! A sweep's transforms by RustFFT, or by realfft where its signals are real.

use super::{
    Factors, choice,
    frame::{complex, frames, place, realise},
    walk::{Worker, through_lines},
};
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::Fft;
use std::sync::Arc;
use tilewright_core::{
    Result,
    fft::{Complex32, Form, Piece, Sweep},
};

const SIZED: &str = "the buffers are as long as realfft asks, and the real bins are real";

/// The plans of one sweep.
pub enum Lines {
    Complex(Arc<dyn Fft<f32>>),
    Real { forward: Option<Arc<dyn RealToComplex<f32>>>, back: Option<Arc<dyn ComplexToReal<f32>>> },
}

pub struct Thread<'a> {
    plans: &'a Lines,
    factors: &'a Factors,
    lines: Vec<Complex32>,
    reals: Vec<f32>,
    scratch: Vec<Complex32>,
}

impl Lines {
    pub fn new(&Sweep { length, forms, .. }: &Sweep) -> Self {
        if forms[0] == Form::Complex {
            return Self::Complex(choice::forward(length));
        }
        let mut planner = RealFftPlanner::new();
        Self::Real {
            forward: (forms[0] == Form::Real).then(|| planner.plan_fft_forward(length)),
            back: (forms[1] == Form::Real).then(|| planner.plan_fft_inverse(length)),
        }
    }

    pub fn worker<'a>(&'a self, factors: &'a Factors) -> Thread<'a> {
        Thread { plans: self, factors, lines: Vec::new(), reals: Vec::new(), scratch: Vec::new() }
    }
}

/// The first `len` values of a buffer that only grows.
fn first<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    buffer.resize(len.max(buffer.len()), T::default());
    &mut buffer[..len]
}

impl Worker for Thread<'_> {
    fn parts(&mut self) -> (&Factors, &mut Vec<Complex32>) {
        (self.factors, &mut self.lines)
    }

    fn apply(&mut self, lines: &mut [Complex32]) -> Result<()> {
        let Lines::Complex(fft) = self.plans else {
            unreachable!("real frames do not pass as complex lines")
        };
        let scratch = first(&mut self.scratch, fft.get_inplace_scratch_len());
        self.factors.apply(lines, |lines| {
            fft.process_with_scratch(lines, scratch);
            Ok(())
        })
    }

    fn along(&mut self, piece: &Piece, input: &[f32], output: &mut [f32]) -> Result<()> {
        let Factors { sweep, weights, spectrum } = self.factors;
        let (forward, back) = match self.plans {
            Lines::Real { forward, back } => (forward, back),
            Lines::Complex(_) if sweep.framed => return through_lines(self, piece, input, output),
            Lines::Complex(_) => {
                output.copy_from_slice(input);
                return self.apply(bytemuck::cast_slice_mut(output));
            }
        };
        let (reals, bins) =
            (first(&mut self.reals, sweep.length), first(&mut self.lines, sweep.length / 2 + 1));
        let [scale, _] = sweep.scales();
        for frame in frames(sweep, piece, input) {
            if let Some(forward) = forward {
                place(reals, frame.lead, frame.input.iter().copied());
                reals.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight.re);
                forward
                    .process_with_scratch(reals, bins, first(&mut self.scratch, forward.get_scratch_len()))
                    .expect(SIZED);
            } else {
                bins.copy_from_slice(complex(frame.input));
            }
            let Some(back) = back else {
                self.factors.write(bins, &mut output[frame.output]);
                continue;
            };
            bins.iter_mut().zip(spectrum).for_each(|(bin, factor)| *bin *= factor);
            realise(bins, sweep.length);
            back.process_with_scratch(bins, reals, first(&mut self.scratch, back.get_scratch_len()))
                .expect(SIZED);
            output[frame.output].iter_mut().zip(&*reals).for_each(|(to, value)| *to = value * scale);
        }
        Ok(())
    }
}
