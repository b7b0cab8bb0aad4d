//! Reading one frame into a line of points, and writing it out.

use super::Factors;
use std::ops::Range;
use tilewright_core::fft::{Complex32, Form, Piece, Sweep};

/// A frame's share of a piece.
pub struct Frame<'a> {
    /// The words that it reads.
    pub input: &'a [f32],
    /// The zeros before them, where it starts before its row.
    pub lead: usize,
    /// The words that it writes.
    pub output: Range<usize>,
}

/// The frames of `piece`, whose words are `input`.
pub fn frames<'a>(
    sweep: &Sweep,
    piece: &Piece,
    input: &'a [f32],
) -> impl Iterator<Item = Frame<'a>> + use<'a> {
    let (sweep, framing) = (*sweep, piece.framing);
    let all = (0..piece.rows).flat_map(move |row| (0..framing.frames).map(move |frame| (row, frame)));
    all.map(move |(row, frame)| {
        let (values, lead) = sweep.spans(framing, frame..frame + 1);
        let [reads, output] = [0, 1].map(|end| {
            let word = |value: usize| (row * framing.lens[end] + value) * sweep.forms[end].words();
            word(values[end].start)..word(values[end].end)
        });
        Frame { input: &input[reads], lead, output }
    })
}

/// Puts `values` at `lead` in `line`, with zeros around them.
pub fn place<T: Copy + Default>(line: &mut [T], lead: usize, values: impl ExactSizeIterator<Item = T>) {
    let (before, rest) = line.split_at_mut(lead);
    let (own, after) = rest.split_at_mut(values.len());
    before.fill(T::default());
    own.iter_mut().zip(values).for_each(|(to, value)| *to = value);
    after.fill(T::default());
}

pub fn complex(words: &[f32]) -> &[Complex32] {
    bytemuck::cast_slice(words)
}

/// Makes real the bins of `half` a spectrum that are so for any real signal of `length` values.
pub fn realise(half: &mut [Complex32], length: usize) {
    half[0].im = 0.0;
    if length.is_multiple_of(2) {
        half[length / 2].im = 0.0;
    }
}

impl Factors {
    /// Fills a `line` with a frame as it lies in memory.
    pub(super) fn read(&self, Frame { input, lead, .. }: &Frame<'_>, line: &mut [Complex32]) {
        let Sweep { forms: [form, _], taken, .. } = self.sweep;
        match form {
            Form::Real => place(line, *lead, input.iter().map(Complex32::from)),
            _ => place(line, *lead, complex(input).iter().copied()),
        }
        if form == Form::Half {
            realise(line, taken);
            (taken / 2 + 1..taken).for_each(|bin| line[bin] = line[taken - bin].conj());
        }
    }

    /// Takes whole `lines` through the sweep, with `forward` as its transform. Their first values are then
    /// the answer.
    pub(super) fn apply<E>(
        &self,
        lines: &mut [Complex32],
        mut forward: impl FnMut(&mut [Complex32]) -> Result<(), E>,
    ) -> Result<(), E> {
        let (sweep, [re, im]) = (&self.sweep, self.sweep.scales());
        let each =
            |lines: &mut [Complex32], factors: &[Complex32], apply: fn(Complex32, Complex32) -> Complex32| {
                for line in lines.chunks_exact_mut(sweep.length) {
                    line.iter_mut().zip(factors).for_each(|(point, &factor)| *point = apply(*point, factor));
                }
            };
        if sweep.inverse {
            lines.iter_mut().for_each(|point| point.im = -point.im);
        }
        each(lines, &self.weights, |point, weight| point * weight);
        forward(lines)?;
        if sweep.is_twice() {
            each(lines, &self.spectrum, |bin, factor| (bin * factor).conj());
            forward(lines)?;
        }
        if sweep.weighted()[1] {
            each(lines, &self.weights, |point, weight| point * weight.conj());
        }
        if [re, im] != [1.0; 2] {
            lines.iter_mut().for_each(|point| *point = Complex32::new(point.re * re, point.im * im));
        }
        Ok(())
    }

    /// Fills `output` from the start of a finished `line`.
    pub(super) fn write(&self, line: &[Complex32], output: &mut [f32]) {
        match self.sweep.forms[1] {
            Form::Real => output.iter_mut().zip(line).for_each(|(to, point)| *to = point.re),
            Form::Power => output.iter_mut().zip(line).for_each(|(to, bin)| *to = bin.norm_sqr()),
            _ => output.copy_from_slice(bytemuck::cast_slice(&line[..output.len() / 2])),
        }
    }
}
