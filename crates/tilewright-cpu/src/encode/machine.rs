//! Runs the solver's instructions on many rows at once, a row to a SIMD lane.

use super::code::{Code, Instruction};
use crate::simd::widely;
use tilewright_core::encode::{
    CpuEncodePlan,
    program::{Number, Operation},
};

pub const LANES: usize = CpuEncodePlan::LANES;

/// One number of each row.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Register<F>(pub [F; LANES]);

pub struct Machine<'a, F> {
    code: &'a Code,
    pub registers: Vec<Register<F>>,
}

#[inline(always)]
fn compute<F: Number>(registers: &mut [Register<F>], operation: Operation, to: u32, from: [u32; 3]) {
    let (a, b, c) =
        (&registers[from[0] as usize].0, &registers[from[1] as usize].0, &registers[from[2] as usize].0);
    let mut result = [F::zero(); LANES];
    // With the operation a constant in each arm, each loop is a few SIMD instructions.
    macro_rules! each {
        ($($name:ident)*) => {
            match operation {
                $(Operation::$name => for lane in 0..LANES {
                    result[lane] = Operation::$name.apply(a[lane], b[lane], c[lane]);
                })*
            }
        };
    }
    each!(Add Sub Mul Div MulAdd Min Max Abs Sqrt Floor Exponent Power Less LessOrEqual And Or Not Select);
    registers[to as usize].0 = result;
}

impl<'a, F: Number> Machine<'a, F> {
    pub fn new(code: &'a Code) -> Self {
        let mut registers = vec![Register([F::zero(); LANES]); code.registers];
        for &(register, value) in &code.constants {
            registers[register as usize].0.fill(F::nearest(value));
        }
        Self { code, registers }
    }

    /// Runs on the inputs and tables in its registers. Every lane must hold a real row.
    pub fn run(&mut self, simd: pulp::Arch) {
        let (instructions, registers) = (&self.code.instructions[..], &mut self.registers[..]);
        widely(
            simd,
            #[inline(always)]
            || {
                let mut next = 0;
                while let Some(&instruction) = instructions.get(next) {
                    next += 1;
                    match instruction {
                        Instruction::Compute { operation, to, from } => {
                            compute(registers, operation, to, from)
                        }
                        Instruction::Skip { mask, target } => {
                            if registers[mask as usize]
                                .0
                                .iter()
                                .fold(true, |empty, lane| empty & lane.is_zero())
                            {
                                next = target as usize;
                            }
                        }
                        Instruction::Jump { target } => next = target as usize,
                    }
                }
            },
        );
    }

    pub fn output(&self, output: usize, lane: usize) -> F {
        self.registers[self.code.outputs[output] as usize].0[lane]
    }
}
