//! A row's computation as plain data.
//!
//! The solver is written once, as ordinary Rust over symbolic numbers. Running it records a
//! [`Program`], unrolled for one family. A GPU backend expands that into a CubeCL kernel and the
//! CPU runs it across SIMD lanes, so every backend and precision makes the same proof.

mod record;

pub(super) use record::{Cell, Flag, Real, record, repeat, stop_if, when};

use num_traits::Float;

/// A number or flag that a statement reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The f64 with these bits. A flag is 0 or 1.
    Constant(u64),
    /// One of the row's inputs.
    Input(usize),
    /// An entry of the atom's table.
    Table(usize),
    /// The result of an earlier statement, in this block or one around it.
    Value(usize),
}

/// A function of up to three operands: `a`, `b` and `c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    /// a·b + c, fused or not.
    MulAdd,
    Min,
    Max,
    Abs,
    Sqrt,
    Floor,
    /// ⌊log₂|a|⌋, or one below the least normal exponent if `a` is not normal.
    Exponent,
    /// 2^a for a whole `a`: 0 below the normal numbers, and no more than the largest power.
    Power,
    Less,
    LessOrEqual,
    And,
    Or,
    Not,
    /// `b` if the flag `a` is set, or else `c`.
    Select,
}

impl Operation {
    /// What it computes, with flags as 0 and 1.
    #[inline(always)]
    pub fn apply<F: Number>(self, a: F, b: F, c: F) -> F {
        let choose = |condition, yes, no| if condition { yes } else { no };
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul | Self::And => a * b,
            Self::Div => a / b,
            Self::MulAdd => a * b + c,
            Self::Min => choose(a < b, a, b),
            Self::Max | Self::Or => choose(a > b, a, b),
            Self::Abs => a.abs(),
            Self::Sqrt => a.sqrt(),
            Self::Floor => a.floor(),
            Self::Exponent => a.exponent(),
            Self::Power => a.power(),
            Self::Less => choose(a < b, F::one(), F::zero()),
            Self::LessOrEqual => choose(a <= b, F::one(), F::zero()),
            Self::Not => F::one() - a,
            Self::Select => choose(a != F::zero(), b, c),
        }
    }
}

/// A float that a program can run in.
pub trait Number: Float + From<f32> + Default + Send + Sync + 'static {
    /// The nearest to `value`.
    fn nearest(value: f64) -> Self;
    /// The nearest f32.
    fn narrow(self) -> f32;
    /// See [`Operation::Exponent`].
    fn exponent(self) -> Self;
    /// See [`Operation::Power`].
    fn power(self) -> Self;
}

macro_rules! number {
    ($float:ident, $bits:ident) => {
        impl Number for $float {
            #[inline(always)]
            fn nearest(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn narrow(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn exponent(self) -> Self {
                ((self.abs().to_bits() >> (Self::MANTISSA_DIGITS - 1)) as i32 + 1 - Self::MAX_EXP) as Self
            }

            #[inline(always)]
            fn power(self) -> Self {
                let bias = Self::MAX_EXP - 1;
                Self::from_bits(
                    (((self as i32).clamp(-bias, bias) + bias) as $bits) << (Self::MANTISSA_DIGITS - 1),
                )
            }
        }
    };
}
number!(f32, u32);
number!(f64, u64);

/// One step of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    /// Gives a value the result of an operation. Operands that it does not take are 0.
    Let(usize, Operation, [Operand; 3]),
    /// Gives a value what a cell holds now.
    Read(usize, usize),
    /// Puts a number in a cell.
    Write(usize, Operand),
    /// Runs a block if a flag is set.
    When(Operand, Vec<Statement>),
    /// Runs a block until one of its own `StopIf` statements ends it.
    Repeat(Vec<Statement>),
    /// Leaves the loop if a flag is set.
    StopIf(Operand),
}

/// What one row computes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// The statements.
    pub body: Vec<Statement>,
    /// The results.
    pub outputs: Vec<Operand>,
    /// Values are numbered below this.
    pub values: usize,
    /// Cells are numbered below this. Each is written before it is read.
    pub cells: usize,
}

impl Program {
    /// Drops the statements whose values nothing needs.
    fn pruned(mut self) -> Self {
        fn need(operands: &[Operand], needed: &mut [bool]) {
            for operand in operands {
                if let Operand::Value(value) = operand {
                    needed[*value] = true;
                }
            }
        }
        fn prune(block: &mut Vec<Statement>, needed: &mut [bool]) {
            block.reverse();
            block.retain_mut(|statement| {
                match statement {
                    Statement::Let(value, ..) | Statement::Read(value, _) if !needed[*value] => return false,
                    Statement::Let(_, _, operands) => need(operands, needed),
                    Statement::Read(..) => {}
                    Statement::Write(_, operand) | Statement::StopIf(operand) => need(&[*operand], needed),
                    Statement::When(flag, inner) => {
                        prune(inner, needed);
                        need(&[*flag], needed);
                    }
                    Statement::Repeat(inner) => prune(inner, needed),
                }
                true
            });
            block.reverse();
        }
        let mut needed = vec![false; self.values];
        need(&self.outputs, &mut needed);
        prune(&mut self.body, &mut needed);
        self
    }
}
