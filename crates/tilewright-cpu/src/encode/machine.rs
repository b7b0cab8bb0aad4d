//! Runs the solver's instructions on many rows at once, a row to a SIMD lane.

use super::{
    code::{Code, Instruction},
    lane::Lane,
};
use pulp::Simd;
use tilewright_core::encode::{CpuEncodePlan, program::Operation};

pub const LANES: usize = CpuEncodePlan::LANES;

/// One number of each row.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Register<F>(pub [F; LANES]);

pub struct Machine<'a, F> {
    code: &'a Code,
    registers: Vec<Register<F>>,
}

impl<'a, F: Lane> Machine<'a, F> {
    pub fn new(code: &'a Code) -> Self {
        let mut registers = vec![Register([F::zero(); LANES]); code.registers];
        for &(register, value) in &code.constants {
            registers[register as usize].0.fill(F::nearest(value));
        }
        let named = code.instructions.iter().flat_map(|instruction| match *instruction {
            Instruction::Compute { to, from: [a, b, c], .. } => [to, a, b, c],
            _ => [0; 4],
        });
        assert!(
            named.max().is_none_or(|last| (last as usize) < registers.len()),
            "the code names its own registers"
        );
        Self { code, registers }
    }

    /// The inputs and the table come first.
    pub fn registers(&mut self) -> &mut [Register<F>] {
        &mut self.registers
    }

    #[inline(always)]
    fn compute<S: Simd>(
        simd: S,
        registers: &mut [Register<F>],
        operation: Operation,
        to: u32,
        [a, b, c]: [u32; 3],
    ) {
        let (first, count) = (
            registers.as_mut_ptr().cast::<F::Vector<S>>(),
            size_of::<Register<F>>() / size_of::<F::Vector<S>>(),
        );
        for part in 0..count {
            // SAFETY: `new` checked that each register exists, and a register is `count` aligned vectors.
            unsafe {
                let at = |register: u32| first.add(register as usize * count + part);
                *at(to) = F::apply(simd, operation, [*at(a), *at(b), *at(c)]);
            }
        }
    }

    /// Runs on the inputs and tables in its registers. Every lane must hold a real row.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S) {
        let (instructions, registers, mut next) = (&self.code.instructions[..], &mut self.registers[..], 0);
        while let Some(&instruction) = instructions.get(next) {
            next += 1;
            // With the operation a constant in each arm, each is a few SIMD instructions.
            macro_rules! dispatch {
                ($($name:ident)*) => {
                    match instruction {
                        $(Instruction::Compute { operation: Operation::$name, to, from } => {
                            Self::compute(simd, registers, Operation::$name, to, from)
                        })*
                        Instruction::Skip { mask, target } => {
                            if registers[mask as usize].0.iter().fold(true, |empty, lane| empty & lane.is_zero()) {
                                next = target as usize;
                            }
                        }
                        Instruction::Jump { target } => next = target as usize,
                    }
                };
            }
            dispatch!(Add Sub Mul Div MulAdd Min Max Abs Sqrt Floor Exponent Power Less LessOrEqual And Or Not Select);
        }
    }

    pub fn output(&self, output: usize, lane: usize) -> F {
        self.registers[self.code.outputs[output] as usize].0[lane]
    }
}
