//! Fits rows to atoms: projects each on its decoder, then runs the solver on a group of them.

use super::{
    code::Code,
    machine::{LANES, Machine},
};
use crate::simd::widely;
use tilewright_core::encode::{
    Atoms, Fit, Input, Output, PLAIN_EXPONENTS, Precision, SHIFTS, Status, program::Number,
};

/// A row and one of its candidates.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub row: &'a [f32],
    pub amplitude: f32,
    pub atom: usize,
    /// See [`Input::Rival`].
    pub rival: f32,
}

/// The row is to be scaled by 2^−shift. `None` if it is not finite.
#[inline(always)]
pub fn shift_of(row: &[f32]) -> Option<i32> {
    match row.iter().fold(0, |most, value| most.max(value.abs().to_bits())) >> 23 {
        255 => None,
        exponent if exponent < PLAIN_EXPONENTS[0] => Some(SHIFTS[0]),
        exponent if exponent > PLAIN_EXPONENTS[1] => Some(SHIFTS[1]),
        _ => Some(0),
    }
}

/// The dot product, in sums that vectorise.
#[inline(always)]
fn dot<F: Number, T: Copy + Into<F>>(a: &[F], b: &[T]) -> F {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [F::zero(); 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            sums[lane] = sums[lane] + a[lane] * b[lane].into();
        }
    }
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            sums[lane] = sums[lane] + sums[lane + half];
        }
    }
    a_rest.iter().zip(b_rest).fold(sums[0], |sum, (&a, &b)| sum + a * b.into())
}

pub struct Solver<'a, F> {
    simd: pulp::Arch,
    atoms: &'a Atoms,
    precision: Precision,
    machine: Machine<'a, F>,
    /// The atom whose table each lane holds.
    loaded: [usize; LANES],
    /// The row in hand, shifted.
    row: Vec<F>,
}

impl<'a, F: Number> Solver<'a, F> {
    pub fn new(simd: pulp::Arch, atoms: &'a Atoms, precision: Precision, code: &'a Code) -> Self {
        let row = vec![F::zero(); atoms.shape().width];
        Self { simd, atoms, precision, machine: Machine::new(code), loaded: [usize::MAX; LANES], row }
    }

    /// Takes `row` in hand, and returns its shift.
    #[inline(always)]
    fn take(&mut self, row: &[f32]) -> Option<F> {
        let shift = F::nearest(shift_of(row)?.into());
        let scale = (-shift).power();
        self.row.iter_mut().zip(row).for_each(|(to, &value)| *to = scale * value.into());
        Some(shift)
    }

    /// Fills a lane, unless the pair is invalid.
    #[inline(always)]
    fn load(&mut self, lane: usize, pair: &Pair<'_>) -> Option<()> {
        let shift = self.take(pair.row).filter(|_| pair.amplitude.is_finite() && pair.amplitude != 0.0)?;
        let (registers, shape) = (&mut self.machine.registers, self.atoms.shape());
        let (dots, table) = registers[Input::Dots as usize..].split_at_mut(shape.family.basis_len());
        for (register, decoder) in
            dots.iter_mut().zip(self.atoms.decoder(pair.atom).chunks_exact(shape.width))
        {
            register.0[lane] = dot(&self.row, decoder);
        }
        if std::mem::replace(&mut self.loaded[lane], pair.atom) != pair.atom {
            let entries = self.atoms.table(pair.atom, self.precision);
            table.iter_mut().zip(entries).for_each(|(register, &entry)| register.0[lane] = F::nearest(entry));
        }
        registers[Input::Squares as usize].0[lane] = dot(&self.row, &self.row);
        registers[Input::Shift as usize].0[lane] = shift;
        registers[Input::Amplitude as usize].0[lane] = pair.amplitude.into();
        registers[Input::Rival as usize].0[lane] = pair.rival.into();
        Some(())
    }

    /// The distance from the differences themselves.
    fn distance(&mut self, lane: usize, pair: &Pair<'_>) -> f32 {
        let [unit, scale] =
            [Output::Unit, Output::Scale].map(|output| self.machine.output(output as usize, lane));
        let mut squares = F::zero();
        widely(
            self.simd,
            #[inline(always)]
            || {
                self.take(pair.row);
                self.row.iter_mut().for_each(|value| *value = *value * scale);
                for (at, decoder) in self.atoms.decoder(pair.atom).chunks_exact(pair.row.len()).enumerate() {
                    let weight = self.machine.output(Output::Weights as usize + at, lane);
                    self.row
                        .iter_mut()
                        .zip(decoder)
                        .for_each(|(value, &part)| *value = *value - weight * part.into());
                }
                squares = dot(&self.row, &self.row);
            },
        );
        (squares.sqrt() * unit).narrow()
    }

    fn fit(&mut self, lane: usize, pair: &Pair<'_>) -> Fit {
        let output = |output: usize| self.machine.output(output, lane);
        let mut words = [0.0; Fit::WORDS];
        (0..Fit::FLOATS).for_each(|at| words[at] = output(at).narrow());
        let mut fit: Fit = bytemuck::cast(words);
        (fit.atom, fit.state) = (pair.atom as u32, output(Output::State as usize).narrow() as u32);
        if fit.status() == Status::Uncertified {
            (fit.radius, fit.eta, fit.h) = (f32::INFINITY, f32::INFINITY, f32::INFINITY);
        }
        if !output(Output::Unit as usize).is_zero() {
            fit.distance = self.distance(lane, pair);
        }
        fit
    }

    /// Fills `fits`, of which number i is for `pair(i)`.
    pub fn solve<'r>(&mut self, fits: &mut [Fit], pair: impl Fn(usize) -> Pair<'r>) {
        let (mut next, mut group) = (0, Vec::with_capacity(LANES));
        while next < fits.len() {
            group.clear();
            widely(
                self.simd,
                #[inline(always)]
                || {
                    while group.len() < LANES && next < fits.len() {
                        let pair = pair(next);
                        match self.load(group.len(), &pair) {
                            Some(()) => group.push((next, pair)),
                            None => fits[next] = Fit::INVALID,
                        }
                        next += 1;
                    }
                },
            );
            let Some(&(_, first)) = group.first() else { return };
            // Spare lanes repeat the first row, so they take no longer than it does.
            if group.len() < LANES {
                let held = Input::Dots as usize
                    + self.atoms.shape().family.basis_len()
                    + self.atoms.table(0, self.precision).len();
                for register in &mut self.machine.registers[..held] {
                    let value = register.0[0];
                    register.0[group.len()..].fill(value);
                }
                self.loaded[group.len()..].fill(first.atom);
            }
            self.machine.run(self.simd);
            for (lane, (at, pair)) in group.iter().enumerate() {
                fits[*at] = self.fit(lane, pair);
            }
        }
    }
}
