//! fft on a GPU: the kernel, and the host code that walks the plan.

mod butterfly;
mod complex;
mod line;
mod prepared;
mod run;
mod stages;
mod table;

pub(crate) use prepared::GpuTransformer;

use crate::Signature;
use complex::Pair;
use cubecl::prelude::*;
use line::FftArgs;
use tilewright_core::fft::FftKernel;

fn typed<I: CubePrimitive, O: CubePrimitive>(kernel: FftKernel, mut s: Signature) -> KernelDefinition {
    let (input, table, output) = (s.input(), s.input(), s.output());
    s.body::<FftArgs>(|k, args| stages::fft::expand::<I, O>(k, input, table, output, args, kernel))
}

pub(crate) fn define(&kernel: &FftKernel, s: Signature) -> KernelDefinition {
    match kernel.sides.map(|side| side.form.words()) {
        [1, 1] => typed::<f32, f32>(kernel, s),
        [1, _] => typed::<f32, Pair>(kernel, s),
        [_, 1] => typed::<Pair, f32>(kernel, s),
        _ => typed::<Pair, Pair>(kernel, s),
    }
}
