//! A program as a flat list of instructions on registers.

use std::collections::HashMap;
use tilewright_core::encode::program::{Operand, Operation, Program, Statement};

/// Registers are named by their numbers. A mask has 1 in each lane that is still running.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    Compute {
        operation: Operation,
        to: u32,
        from: [u32; 3],
    },
    /// Goes to instruction `target` if the mask is empty.
    Skip {
        mask: u32,
        target: u32,
    },
    Jump {
        target: u32,
    },
}

/// The registers are the inputs, the table, the cells, the constants, and then scratch.
#[derive(Debug, Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    pub constants: Vec<(u32, f64)>,
    pub outputs: Vec<u32>,
    pub registers: usize,
}

/// Flattens with a register for each value; [`share`] then folds them.
struct Flattener {
    code: Code,
    constants: HashMap<u64, u32>,
    /// The first register of the table, of the cells and of the values.
    starts: [usize; 3],
    loops: Vec<(usize, usize)>,
}

impl Flattener {
    fn fresh(&mut self) -> u32 {
        self.code.registers += 1;
        self.code.registers as u32 - 1
    }

    fn register(&mut self, operand: Operand) -> u32 {
        match operand {
            Operand::Input(at) => at as u32,
            Operand::Table(at) => (self.starts[0] + at) as u32,
            Operand::Value(at) => (self.starts[2] + at) as u32,
            Operand::Constant(bits) => self.constants.get(&bits).copied().unwrap_or_else(|| {
                let register = self.fresh();
                self.constants.insert(bits, register);
                register
            }),
        }
    }

    fn compute(&mut self, operation: Operation, to: u32, from: [u32; 3]) {
        self.code.instructions.push(Instruction::Compute { operation, to, from });
    }

    /// Runs `body` under `mask`, which it may narrow, and skips what is left once that is empty.
    fn block(&mut self, body: &[Statement], mask: u32, looping: bool) {
        let (start, zero) = (self.code.instructions.len(), self.register(Operand::Constant(0)));
        let mut skips = Vec::new();
        let mut skip = |code: &mut Code| {
            skips.push(code.instructions.len());
            code.instructions.push(Instruction::Skip { mask, target: 0 });
        };
        skip(&mut self.code);
        for statement in body {
            match statement {
                Statement::Let(value, operation, operands) => {
                    let (to, from) = (
                        self.register(Operand::Value(*value)),
                        operands.map(|operand| self.register(operand)),
                    );
                    self.compute(*operation, to, from);
                }
                Statement::Read(value, cell) => {
                    let to = self.register(Operand::Value(*value));
                    self.compute(Operation::Add, to, [(self.starts[1] + cell) as u32, zero, zero]);
                }
                Statement::Write(cell, operand) => {
                    let (cell, value) = ((self.starts[1] + cell) as u32, self.register(*operand));
                    self.compute(Operation::Select, cell, [mask, value, cell]);
                }
                Statement::When(flag, inner) => {
                    let (narrowed, flag) = (self.fresh(), self.register(*flag));
                    self.compute(Operation::And, narrowed, [mask, flag, zero]);
                    self.block(inner, narrowed, false);
                }
                Statement::Repeat(inner) => {
                    let running = self.fresh();
                    self.compute(Operation::Add, running, [mask, zero, zero]);
                    self.block(inner, running, true);
                }
                Statement::StopIf(flag) => {
                    let flag = self.register(*flag);
                    self.compute(Operation::Select, mask, [flag, zero, mask]);
                    skip(&mut self.code);
                }
            }
        }
        if looping {
            self.loops.push((start, self.code.instructions.len()));
            self.code.instructions.push(Instruction::Jump { target: start as u32 });
        }
        let target = self.code.instructions.len() as u32;
        skips.into_iter().for_each(|at| self.code.instructions[at] = Instruction::Skip { mask, target });
    }
}

impl Instruction {
    /// What it reads, then what it writes.
    fn registers(&mut self) -> impl Iterator<Item = &mut u32> {
        let (read, written) = match self {
            Self::Compute { to, from, .. } => (&mut from[..], Some(to)),
            Self::Skip { mask, .. } => (std::slice::from_mut(mask), None),
            Self::Jump { .. } => (&mut [][..], None),
        };
        read.iter_mut().chain(written)
    }
}

/// Lets the registers from `fixed` on share places where their lives do not overlap, so that the
/// busy ones stay in the cache. `loops` are the first and last instructions of each, inner ones first.
fn share(code: &mut Code, fixed: usize, loops: &[(usize, usize)]) {
    let mut lives = vec![(usize::MAX, 0); code.registers];
    for (at, instruction) in code.instructions.iter_mut().enumerate() {
        instruction
            .registers()
            .for_each(|&mut register| lives[register as usize] = (lives[register as usize].0.min(at), at));
    }
    for (start, end) in loops {
        lives
            .iter_mut()
            .filter(|(first, last)| first < start && last >= start)
            .for_each(|life| life.1 = life.1.max(*end));
    }
    code.outputs.iter().for_each(|&register| lives[register as usize].1 = usize::MAX);

    let mut places: Vec<_> =
        (0..code.registers as u32).map(|register| (register < fixed as u32).then_some(register)).collect();
    code.registers = fixed;
    for (register, _) in &mut code.constants {
        lives[*register as usize].1 = usize::MAX;
        *register = *places[*register as usize].insert(code.registers as u32);
        code.registers += 1;
    }
    let (mut free, mut ending) = (Vec::new(), vec![Vec::new(); code.instructions.len()]);
    for (at, instruction) in code.instructions.iter_mut().enumerate() {
        for register in instruction.registers() {
            let last = lives[*register as usize].1;
            *register = *places[*register as usize].get_or_insert_with(|| {
                let place = free.pop().unwrap_or(code.registers as u32);
                code.registers = code.registers.max(place as usize + 1);
                ending.get_mut(last).into_iter().for_each(|ending| ending.push(place));
                place
            });
        }
        free.append(&mut ending[at]);
    }
    code.outputs.iter_mut().for_each(|register| *register = places[*register as usize].unwrap_or_default());
}

impl Code {
    pub fn new(program: &Program, inputs: usize, table: usize) -> Self {
        let starts = [inputs, inputs + table, inputs + table + program.cells];
        let code = Self { registers: starts[2] + program.values, ..Self::default() };
        let mut flat = Flattener { code, constants: HashMap::new(), starts, loops: Vec::new() };
        let every_lane = flat.register(Operand::Constant(1f64.to_bits()));
        flat.block(&program.body, every_lane, false);
        flat.code.outputs = program.outputs.iter().map(|&operand| flat.register(operand)).collect();
        flat.code.constants =
            flat.constants.iter().map(|(&bits, &register)| (register, f64::from_bits(bits))).collect();
        flat.code.constants.sort_by_key(|(register, _)| *register);
        share(&mut flat.code, starts[2], &flat.loops);
        flat.code
    }
}
