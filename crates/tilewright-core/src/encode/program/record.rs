//! Symbolic numbers, whose arithmetic records a program.
//!
//! Constants are folded, and an expression that was already computed is reused, so the solver can
//! state each formula in full.

use super::{Operand, Operation, Program, Statement};
use foldhash::HashMap;
use std::{cell::RefCell, ops};

#[derive(Default)]
struct Block {
    statements: Vec<Statement>,
    known: HashMap<(Operation, [Operand; 3]), usize>,
}

#[derive(Default)]
struct Recording {
    /// The open blocks, the outermost first.
    blocks: Vec<Block>,
    values: usize,
    cells: usize,
}

thread_local! {
    /// Holds something only while [`record`] runs.
    static RECORDING: RefCell<Recording> = RefCell::default();
}

impl Recording {
    fn block(&mut self) -> &mut Block {
        self.blocks.last_mut().expect("symbolic numbers are only used while recording")
    }

    fn define(&mut self, statement: impl FnOnce(usize) -> Statement) -> usize {
        let value = self.values;
        self.values += 1;
        self.block().statements.push(statement(value));
        value
    }
}

fn push(statement: Statement) {
    RECORDING.with_borrow_mut(|recording| recording.block().statements.push(statement));
}

fn block<T>(body: impl FnOnce() -> T) -> (Vec<Statement>, T) {
    RECORDING.with_borrow_mut(|recording| recording.blocks.push(Block::default()));
    let result = body();
    (RECORDING.with_borrow_mut(|recording| recording.blocks.pop()).unwrap_or_default().statements, result)
}

/// The program that computes what `body` returns.
pub fn record(body: impl FnOnce() -> Vec<Real>) -> Program {
    let (body, outputs) = block(body);
    let Recording { values, cells, .. } = RECORDING.take();
    Program { body, outputs: outputs.into_iter().map(|real| real.0).collect(), values, cells }.pruned()
}

/// Runs `body` for the rows where `flag` is set. Its results leave it through cells.
pub fn when(flag: Flag, body: impl FnOnce()) {
    push(Statement::When(flag.0, block(body).0));
}

/// Runs `body` until it calls [`stop_if`]. Its results leave it through cells.
pub fn repeat(body: impl FnOnce()) {
    push(Statement::Repeat(block(body).0));
}

/// Leaves the loop in whose own block it stands.
pub fn stop_if(flag: Flag) {
    push(Statement::StopIf(flag.0));
}

const ZERO: Operand = Operand::Constant(0);
const ONE: Operand = Operand::Constant(1f64.to_bits());

fn operate(operation: Operation, operands: [Operand; 3]) -> Operand {
    use {Operand::Constant, Operation::*};
    match (operation, operands) {
        (_, [Constant(a), Constant(b), Constant(c)]) => {
            Real::from(operation.apply(f64::from_bits(a), f64::from_bits(b), f64::from_bits(c))).0
        }
        (Mul | And, [ZERO, ..] | [_, ZERO, _]) => ZERO,
        (Or, [ONE, ..] | [_, ONE, _]) => ONE,
        (Mul | And, [ONE, other, _] | [other, ONE, _])
        | (Add | Or, [ZERO, other, _] | [other, ZERO, _])
        | (Sub, [other, ZERO, _])
        | (MulAdd, [ZERO, _, other] | [_, ZERO, other])
        | (Select, [ONE, other, _] | [ZERO, _, other]) => other,
        (Select, [_, yes, no]) if yes == no => yes,
        (MulAdd, [a, b, ZERO]) => operate(Mul, [a, b, ZERO]),
        (MulAdd, [ONE, a, b] | [a, ONE, b]) => operate(Add, [a, b, ZERO]),
        _ => Operand::Value(RECORDING.with_borrow_mut(|recording| {
            let key = (operation, operands);
            let known = recording.blocks.iter().find_map(|block| block.known.get(&key).copied());
            known.unwrap_or_else(|| {
                let value = recording.define(|value| Statement::Let(value, operation, operands));
                recording.block().known.insert(key, value);
                value
            })
        })),
    }
}

/// A float of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Real(Operand);

/// A condition of one row.
#[derive(Clone, Copy, Debug)]
pub struct Flag(Operand);

impl From<f64> for Real {
    fn from(value: f64) -> Self {
        // Adding zero turns −0 into 0.
        Self(Operand::Constant((value + 0.0).to_bits()))
    }
}

macro_rules! functions {
    ($($name:ident($($other:ident),*) -> $result:ident = $operation:ident;)*) => {
        $(pub fn $name(self, $($other: impl Into<Real>),*) -> $result {
            let operands = [self.0, $($other.into().0,)* ZERO, ZERO];
            $result(operate(Operation::$operation, [operands[0], operands[1], operands[2]]))
        })*
    };
}

impl Real {
    pub const ZERO: Self = Self(ZERO);
    pub const ONE: Self = Self(ONE);

    pub fn input(number: usize) -> Self {
        Self(Operand::Input(number))
    }

    pub fn table(entry: usize) -> Self {
        Self(Operand::Table(entry))
    }

    functions! {
        mul_add(factor, addend) -> Real = MulAdd;
        min(other) -> Real = Min;
        max(other) -> Real = Max;
        abs() -> Real = Abs;
        sqrt() -> Real = Sqrt;
        floor() -> Real = Floor;
        exponent() -> Real = Exponent;
        power() -> Real = Power;
        below(other) -> Flag = Less;
        at_most(other) -> Flag = LessOrEqual;
    }

    pub fn above(self, other: impl Into<Self>) -> Flag {
        other.into().below(self)
    }

    /// The sum of the products.
    pub fn dot(pairs: impl IntoIterator<Item = (Self, Self)>) -> Self {
        pairs.into_iter().fold(Self::ZERO, |sum, (a, b)| a.mul_add(b, sum))
    }

    /// The Euclidean norm.
    pub fn norm(values: impl IntoIterator<Item = Self>) -> Self {
        match values.into_iter().filter(|value| *value != Self::ZERO).collect::<Vec<_>>()[..] {
            [only] => only.abs(),
            ref values => Self::dot(values.iter().map(|&value| (value, value))).sqrt(),
        }
    }

    /// The value here of the polynomial with these coefficients, the constant first.
    pub fn polynomial(
        self,
        coefficients: impl IntoIterator<Item = Self, IntoIter: DoubleEndedIterator>,
    ) -> Self {
        coefficients.into_iter().rfold(Self::ZERO, |sum, coefficient| sum.mul_add(self, coefficient))
    }
}

impl Flag {
    pub const SET: Self = Self(ONE);
    pub const CLEAR: Self = Self(ZERO);

    pub fn choose(self, yes: impl Into<Real>, no: impl Into<Real>) -> Real {
        Real(operate(Operation::Select, [self.0, yes.into().0, no.into().0]))
    }

    pub fn choose_each(self, yes: &[Real], no: &[Real]) -> Vec<Real> {
        yes.iter().zip(no).map(|(&yes, &no)| self.choose(yes, no)).collect()
    }
}

macro_rules! operators {
    ($type:ident: $($trait:ident $method:ident $operation:ident),*) => {
        $(impl<T: Into<$type>> ops::$trait<T> for $type {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                Self(operate(Operation::$operation, [self.0, other.into().0, ZERO]))
            }
        })*
    };
}
operators!(Real: Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);
operators!(Flag: BitAnd bitand And, BitOr bitor Or);

impl ops::Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

impl ops::Not for Flag {
    type Output = Self;

    fn not(self) -> Self {
        Self(operate(Operation::Not, [self.0, ZERO, ZERO]))
    }
}

/// A variable of one row.
#[derive(Clone, Copy, Debug)]
pub struct Cell(usize);

impl Cell {
    pub fn new(value: impl Into<Real>) -> Self {
        let cell = Self(RECORDING.with_borrow_mut(|recording| {
            recording.cells += 1;
            recording.cells - 1
        }));
        cell.set(value);
        cell
    }

    pub fn get(self) -> Real {
        let read = |value| Statement::Read(value, self.0);
        Real(Operand::Value(RECORDING.with_borrow_mut(|recording| recording.define(read))))
    }

    pub fn set(self, value: impl Into<Real>) {
        push(Statement::Write(self.0, value.into().0));
    }

    /// Adds 1, and returns the new value.
    pub fn count(self) -> Real {
        let count = self.get() + 1.0;
        self.set(count);
        count
    }

    pub fn each(values: &[Real]) -> Vec<Self> {
        values.iter().map(|&value| Self::new(value)).collect()
    }

    pub fn get_each(cells: &[Self]) -> Vec<Real> {
        cells.iter().map(|cell| cell.get()).collect()
    }

    pub fn set_each(cells: &[Self], values: &[Real]) {
        cells.iter().zip(values).for_each(|(cell, &value)| cell.set(value));
    }
}
