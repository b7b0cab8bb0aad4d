//! encode on a GPU: the kernels, and the host code that walks the plan.

mod args;
mod encoder;
mod pick;
mod program;
mod project;
mod rounds;
mod rows;
mod solve;

pub(crate) use encoder::GpuEncoder;

use crate::{Signature, route::score::Four};
use args::PieceArgs;
use cubecl::prelude::*;
use rows::Packing;
use tilewright_core::encode::{EncodeKernel, Precision, SolveKernel};

fn define_solve<F: Float, P: Packing>(kernel: SolveKernel, mut s: Signature) -> KernelDefinition {
    let (atoms, rows, work) = (s.input::<Four>(), s.input(), s.output());
    let tables = if kernel.precision == Precision::Single { atoms.expand.clone().into() } else { s.input() };
    s.body::<PieceArgs>(|k, args| solve::solve::expand::<F, P>(k, atoms, rows, work, tables, args, kernel))
}

pub(crate) fn define(kernel: &EncodeKernel, mut s: Signature) -> KernelDefinition {
    match *kernel {
        EncodeKernel::Gather(kernel) => {
            let (rows, work, gathered) = (s.input(), s.input(), s.output());
            s.body::<PieceArgs>(|k, args| rows::gather::expand(k, rows, work, gathered, args, kernel))
        }
        EncodeKernel::Solve(kernel) => match (kernel.precision, kernel.wide) {
            (Precision::Single, true) => define_solve::<f32, Four>(kernel, s),
            (Precision::Single, false) => define_solve::<f32, f32>(kernel, s),
            (Precision::Double, true) => define_solve::<f64, Four>(kernel, s),
            (Precision::Double, false) => define_solve::<f64, f32>(kernel, s),
        },
        EncodeKernel::Pick { .. } => {
            let (work, fits, lists) = (s.input(), s.output(), s.output());
            s.body::<PieceArgs>(|k, args| pick::pick::expand(k, work, fits, lists, args))
        }
    }
}
