//! Fits rows to atoms: projects each on its decoder, then runs the solver on a group of them.

use super::{
    code::Code,
    lane::Lane,
    machine::{LANES, Machine},
};
use pulp::{Simd, WithSimd};
use tilewright_core::encode::{Atoms, Fit, Input, Output, PLAIN_EXPONENTS, Precision, SHIFTS, Status};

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
    let mut largest = 0;
    for value in row {
        largest = largest.max(value.abs().to_bits());
    }
    match largest >> 23 {
        255 => None,
        exponent if exponent < PLAIN_EXPONENTS[0] => Some(SHIFTS[0]),
        exponent if exponent > PLAIN_EXPONENTS[1] => Some(SHIFTS[1]),
        _ => Some(0),
    }
}

pub struct Solver<'a, F> {
    atoms: &'a Atoms,
    precision: Precision,
    machine: Machine<'a, F>,
    /// The atom whose table each lane holds.
    loaded: [usize; LANES],
    /// The row in hand, shifted.
    row: Vec<F>,
    widened: Vec<F>,
}

impl<'a, F: Lane> Solver<'a, F> {
    pub fn new(atoms: &'a Atoms, precision: Precision, code: &'a Code) -> Self {
        let row = vec![F::zero(); atoms.shape().width];
        Self {
            atoms,
            precision,
            machine: Machine::new(code),
            loaded: [usize::MAX; LANES],
            row,
            widened: Vec::new(),
        }
    }

    /// Takes `row` in hand, and returns its shift.
    #[inline(always)]
    fn take(&mut self, row: &[f32]) -> Option<F> {
        let shift = F::nearest(shift_of(row)?.into());
        let scale = (-shift).power();
        for (to, &value) in self.row.iter_mut().zip(row) {
            *to = scale * value.into();
        }
        Some(shift)
    }

    /// Fills a lane, unless the pair is invalid.
    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, lane: usize, pair: &Pair<'_>) -> Option<()> {
        let shift = self.take(pair.row).filter(|_| pair.amplitude.is_finite() && pair.amplitude != 0.0)?;
        let (inputs, rest) = self.machine.registers().split_at_mut(Input::Dots as usize);
        inputs[Input::Squares as usize].0[lane] = F::dot(simd, &self.row, &self.row);
        inputs[Input::Shift as usize].0[lane] = shift;
        inputs[Input::Amplitude as usize].0[lane] = pair.amplitude.into();
        inputs[Input::Rival as usize].0[lane] = pair.rival.into();
        let (mut decoder, mut registers) =
            (F::widened(self.atoms.decoder(pair.atom), &mut self.widened), rest.iter_mut());
        while let Some((part, more)) = decoder.split_at_checked(self.row.len()) {
            registers.next()?.0[lane] = F::dot(simd, &self.row, part);
            decoder = more;
        }
        if std::mem::replace(&mut self.loaded[lane], pair.atom) != pair.atom {
            for (register, &entry) in registers.zip(self.atoms.table(pair.atom, self.precision)) {
                register.0[lane] = F::nearest(entry);
            }
        }
        Some(())
    }

    /// The distance from the differences themselves.
    #[inline(always)]
    fn distance<S: Simd>(&mut self, simd: S, lane: usize, pair: &Pair<'_>) -> f32 {
        let [unit, scale] =
            [Output::Unit, Output::Scale].map(|output| self.machine.output(output as usize, lane));
        self.take(pair.row);
        for value in &mut self.row {
            *value = *value * scale;
        }
        for (at, decoder) in self.atoms.decoder(pair.atom).chunks_exact(pair.row.len()).enumerate() {
            let weight = self.machine.output(Output::Weights as usize + at, lane);
            for (value, &part) in self.row.iter_mut().zip(decoder) {
                *value = *value - weight * part.into();
            }
        }
        (F::dot(simd, &self.row, &self.row).sqrt() * unit).narrow()
    }

    #[inline(always)]
    fn fit<S: Simd>(&mut self, simd: S, lane: usize, pair: &Pair<'_>) -> Fit {
        let output = |output: usize| self.machine.output(output, lane);
        let mut words = [0.0; Fit::WORDS];
        (0..Fit::FLOATS).for_each(|at| words[at] = output(at).narrow());
        let mut fit: Fit = bytemuck::cast(words);
        (fit.atom, fit.state) = (pair.atom as u32, output(Output::State as usize).narrow() as u32);
        if fit.status() == Status::Uncertified {
            (fit.radius, fit.eta, fit.h) = (f32::INFINITY, f32::INFINITY, f32::INFINITY);
        }
        if !output(Output::Unit as usize).is_zero() {
            fit.distance = self.distance(simd, lane, pair);
        }
        fit
    }

    /// Has the lanes from `used` on repeat the first, so that they take no longer than it does.
    fn pad(&mut self, used: usize) {
        let held = Input::Dots as usize
            + self.atoms.shape().family.basis_len()
            + self.atoms.table(0, self.precision).len();
        for register in &mut self.machine.registers()[..held] {
            let value = register.0[0];
            register.0[used..].fill(value);
        }
        let first = self.loaded[0];
        self.loaded[used..].fill(first);
    }
}

/// Fills `fits`, of which number i is for `pair(i)`.
pub struct Solve<'s, 'a, F, P> {
    pub solver: &'s mut Solver<'a, F>,
    pub fits: &'s mut [Fit],
    pub pair: P,
}

impl<'r, F: Lane, P: Fn(usize) -> Pair<'r>> WithSimd for Solve<'_, '_, F, P> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { solver, fits, pair }, mut group) = (self, Vec::with_capacity(LANES));
        for next in 0..fits.len() {
            let pair = pair(next);
            match solver.load(simd, group.len(), &pair) {
                Some(()) => group.push((next, pair)),
                None => fits[next] = Fit::INVALID,
            }
            if group.len() == LANES || (next + 1 == fits.len() && !group.is_empty()) {
                if group.len() < LANES {
                    solver.pad(group.len());
                }
                solver.machine.run(simd);
                for (lane, (at, pair)) in group.drain(..).enumerate() {
                    fits[at] = solver.fit(simd, lane, &pair);
                }
            }
        }
    }
}
