//! reduce on a GPU: the kernels, and the host code that walks the plan.

mod histogram;
mod moments;
mod run;
mod share;
mod stats;

pub(crate) use run::{histogram, stats};

use crate::Signature;
use cubecl::prelude::*;
use share::ReduceArgs;
use tilewright_core::reduce::ReduceKernel;

pub(crate) fn define(kernel: &ReduceKernel, mut s: Signature) -> KernelDefinition {
    let (cells, units) = (s.input(), kernel.units as usize);
    match kernel.counters {
        None => {
            let partials = s.output();
            s.body::<ReduceArgs>(|k, args| stats::stats::expand(k, cells, partials, args, units))
        }
        Some(counters) => {
            let (counts, edges) = (s.output(), s.input());
            s.body::<ReduceArgs>(|k, args| {
                histogram::histogram::expand(k, cells, counts, edges, args, units, counters)
            })
        }
    }
}
