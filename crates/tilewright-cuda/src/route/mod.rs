//! The route kernels that only CUDA runs: an f16 filter on tensor cores, and f32 rescoring.

mod exact;
mod filter;
mod halve;
mod margin;
mod podium;
mod rescore;
mod stages;
mod survivors;

use cubecl::prelude::*;
use half::f16;
use tilewright_core::{Kernel, route::RouteKernel};
use tilewright_kernels::{
    Signature,
    route::args::{FilterArgs, HalveArgs, RescoreArgs},
};

/// Eight consecutive f16 values: the 16 bytes that one unit moves at a time.
type Eight = Vector<f16, Const<8>>;

/// Lower than any approximate score. It stands for an item that does not exist.
const ABSENT: f32 = -3e38;

pub fn define(kernel: &Kernel) -> Option<KernelDefinition> {
    let Kernel::Route(route) = *kernel;
    let mut s = Signature::new(kernel);
    s.target(cubecl_cuda::CudaRuntime::target_properties());
    Some(match route {
        RouteKernel::HalveItems { lanes } => {
            let (items, half, offsets, bounds) = (s.input(), s.output(), s.output(), s.output());
            s.body::<HalveArgs>(|k, args| {
                halve::halve_items::expand(k, items, half, offsets, bounds, args, lanes as usize)
            })
        }
        RouteKernel::HalveRows { lanes } => {
            let (rows, bounds, half, margins, tally) =
                (s.input(), s.input(), s.output(), s.output(), s.output());
            s.body::<HalveArgs>(|k, args| {
                halve::halve_rows::expand(k, rows, bounds, half, margins, tally, args, lanes as usize)
            })
        }
        RouteKernel::Filter(variant) => {
            let (rows, margins, items, offsets, keys) =
                (s.input(), s.input(), s.input(), s.input(), s.output());
            s.body::<FilterArgs>(|k, args| {
                filter::filter::expand(k, rows, margins, items, offsets, keys, args, variant)
            })
        }
        RouteKernel::Rescore { pool, staged, l2 } => {
            let (rows, items, keys, margins) = (s.input(), s.input(), s.input(), s.input());
            let (lists, flagged, tally) = (s.output(), s.output(), s.output());
            let (indices, scores, counts) = (s.output(), s.output(), s.output());
            s.body::<RescoreArgs>(|k, args| {
                rescore::rescore::expand(
                    k, rows, items, keys, margins, lists, flagged, tally, indices, scores, counts, args,
                    pool, staged, l2,
                );
            })
        }
        _ => return None,
    })
}
