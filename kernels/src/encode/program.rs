//! Expands the solver's program into a kernel.

use cubecl::{
    frontend::{assign, branch},
    intrinsic,
    ir::{ConstantValue, ManagedVariable},
    prelude::*,
};
use tilewright_core::encode::{
    Output, Precision, SolveKernel,
    program::{Operand, Operation, Statement},
    solver,
};

pub type Entries<F> = Vector<F, Const<4>>;

#[cube]
fn exponent<F: Float>(value: F, #[comptime] precision: Precision) -> F {
    if comptime!(precision == Precision::Single) {
        F::cast_from(((u32::reinterpret(f32::cast_from(value)) >> 23) & 255) as i32 - 127)
    } else {
        F::cast_from(((u64::reinterpret(f64::cast_from(value)) >> 52) & 2047) as i32 - 1023)
    }
}

#[cube]
fn power<F: Float>(exponent: F, #[comptime] precision: Precision) -> F {
    if comptime!(precision == Precision::Single) {
        F::cast_from(f32::reinterpret(((i32::cast_from(exponent).clamp(-127, 127) + 127) as u32) << 23))
    } else {
        F::cast_from(f64::reinterpret(((i32::cast_from(exponent).clamp(-1023, 1023) + 1023) as u64) << 52))
    }
}

#[cube]
fn arithmetic<F: Float>(
    a: F,
    b: F,
    c: F,
    #[comptime] operation: Operation,
    #[comptime] precision: Precision,
) -> F {
    match comptime!(operation) {
        Operation::Add => a + b,
        Operation::Sub => a - b,
        Operation::Mul => a * b,
        Operation::Div => a / b,
        Operation::Min => a.min(b),
        Operation::Max => a.max(b),
        Operation::Abs => a.abs(),
        Operation::Sqrt => a.sqrt(),
        Operation::Floor => a.floor(),
        Operation::Exponent => exponent::<F>(a, precision),
        Operation::Power => power::<F>(a, precision),
        _ => fma(a, b, c),
    }
}

#[cube]
fn comparison<F: Float>(a: F, b: F, #[comptime] operation: Operation) -> bool {
    if comptime!(operation == Operation::Less) { a < b } else { a <= b }
}

#[cube]
fn logic(a: bool, b: bool, #[comptime] operation: Operation) -> bool {
    match comptime!(operation) {
        Operation::And => a & b,
        Operation::Or => a | b,
        _ => !a,
    }
}

#[cube]
fn input<F: Float>(inputs: &Array<F>, #[comptime] at: usize) -> F {
    inputs[at]
}

#[cube]
fn entry<F: Float>(table: &Slice<Entries<F>>, #[comptime] at: usize) -> F {
    table[comptime!(at / 4)][comptime!(at % 4)]
}

#[cube]
fn put<F: Float>(outputs: &mut Array<F>, value: F, #[comptime] at: usize) {
    outputs[at] = value;
}

/// What the operands of a program stand for in a kernel.
struct Expansion<F: Float> {
    precision: Precision,
    inputs: NativeExpand<Array<F>>,
    table: <Slice<Entries<F>> as CubeType>::ExpandType,
    values: Vec<Option<ManagedVariable>>,
    cells: Vec<ManagedVariable>,
}

impl<F: Float> Expansion<F> {
    fn get<T: CubePrimitive>(&self, scope: &mut Scope, operand: Operand) -> NativeExpand<T> {
        match operand {
            Operand::Constant(bits) => {
                ManagedVariable::Plain(T::as_type(scope).constant(ConstantValue::Float(f64::from_bits(bits))))
            }
            Operand::Input(at) => input::expand(scope, self.inputs.clone(), at).expand,
            Operand::Table(at) => entry::expand::<F>(scope, self.table.clone(), at).expand,
            Operand::Value(at) => self.values[at].clone().expect("a value is defined before it is used"),
        }
        .into()
    }

    fn operate(&self, scope: &mut Scope, operation: Operation, [a, b, c]: [Operand; 3]) -> ManagedVariable {
        if let Operation::And | Operation::Or | Operation::Not = operation {
            let (a, b) = (self.get(scope, a), self.get(scope, b));
            return logic::expand(scope, a, b, operation).expand;
        }
        let (b, c) = (self.get::<F>(scope, b), self.get::<F>(scope, c));
        if operation == Operation::Select {
            let flag = self.get(scope, a);
            return select::expand(scope, flag, b, c).expand;
        }
        let a = self.get(scope, a);
        match operation {
            Operation::Less | Operation::LessOrEqual => {
                comparison::expand::<F>(scope, a, b, operation).expand
            }
            _ => arithmetic::expand::<F>(scope, a, b, c, operation, self.precision).expand,
        }
    }

    fn block(&mut self, scope: &mut Scope, body: &[Statement]) {
        for statement in body {
            match statement {
                Statement::Let(value, operation, operands) => {
                    self.values[*value] = Some(self.operate(scope, *operation, *operands))
                }
                Statement::Read(value, cell) => {
                    let copy = scope.create_local(F::as_type(scope));
                    assign::expand_no_check::<F>(
                        scope,
                        self.cells[*cell].clone().into(),
                        copy.clone().into(),
                    );
                    self.values[*value] = Some(copy);
                }
                Statement::Write(cell, operand) => {
                    let value = self.get::<F>(scope, *operand);
                    assign::expand(scope, value, self.cells[*cell].clone().into());
                }
                Statement::When(flag, inner) => {
                    let flag = self.get(scope, *flag);
                    branch::if_expand(scope, flag, |scope| self.block(scope, inner));
                }
                Statement::Repeat(inner) => branch::loop_expand(scope, |scope| self.block(scope, inner)),
                Statement::StopIf(flag) => {
                    let flag = self.get(scope, *flag);
                    branch::if_expand(scope, flag, branch::break_expand);
                }
            }
        }
    }
}

/// Runs the solver on one pair, and returns its outputs.
#[cube]
pub fn run_solver<F: Float>(
    inputs: &Array<F>,
    table: &Slice<Entries<F>>,
    #[comptime] kernel: SolveKernel,
) -> Array<F> {
    let mut outputs = Array::<F>::new(comptime!(Output::Weights as usize + kernel.family.basis_len()));
    fill::<F>(&mut outputs, inputs, table, kernel);
    outputs
}

#[cube]
#[allow(unused_variables, reason = "only the expansion uses them")]
fn fill<F: Float>(
    outputs: &mut Array<F>,
    inputs: &Array<F>,
    table: &Slice<Entries<F>>,
    #[comptime] kernel: SolveKernel,
) {
    intrinsic!(|scope| {
        let program = solver(kernel.family, kernel.precision);
        let cells = (0..program.cells).map(|_| scope.create_local_mut(F::as_type(scope))).collect();
        let mut expansion = Expansion::<F> {
            precision: kernel.precision,
            inputs,
            table,
            values: vec![None; program.values],
            cells,
        };
        expansion.block(scope, &program.body);
        for (at, &operand) in program.outputs.iter().enumerate() {
            let value = expansion.get(scope, operand);
            put::expand::<F>(scope, outputs.clone(), value, at);
        }
    })
}
