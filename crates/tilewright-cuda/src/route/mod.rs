//! The route kernels that only CUDA runs: a filter on tensor cores, and f32 rescoring.

mod exact;
mod filter;
mod margin;
mod podium;
mod rescore;
mod round;
mod stages;
mod survivors;

use cubecl::prelude::*;
use half::f16;
use tilewright_core::{Kernel, route::RouteKernel};
use tilewright_kernels::{
    Signature,
    route::args::{FilterArgs, RescoreArgs, RoundArgs},
};

/// The 16 bytes that one unit moves at a time: eight f16 values, or the bits of 16 bytes.
type Eight = Vector<f16, Const<8>>;

/// Lower than any approximate score. It stands for an item that does not exist.
const ABSENT: f32 = -3e38;

pub fn define(kernel: &Kernel) -> Option<KernelDefinition> {
    let Kernel::Route(route) = *kernel else { return None };
    let mut s = Signature::new(kernel);
    s.target(cubecl_cuda::CudaRuntime::target_properties());
    Some(match route {
        RouteKernel::RoundItems { precision, lanes } => {
            let (items, half, offsets, bounds) = (s.input(), s.output(), s.output(), s.output());
            s.body::<RoundArgs>(|k, args| {
                round::round_items::expand(k, items, half, offsets, bounds, args, precision, lanes as usize)
            })
        }
        RouteKernel::RoundRows { precision, lanes } => {
            let (rows, bounds, half, margins, tally) =
                (s.input(), s.input(), s.output(), s.output(), s.output());
            s.body::<RoundArgs>(|k, args| {
                round::round_rows::expand(
                    k,
                    rows,
                    bounds,
                    half,
                    margins,
                    tally,
                    args,
                    precision,
                    lanes as usize,
                )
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
            let (lists, flagged, tally, alarm) = (s.output(), s.output(), s.output(), s.output());
            let (indices, scores, counts) = (s.output(), s.output(), s.output());
            s.body::<RescoreArgs>(|k, args| {
                rescore::rescore::expand(
                    k, rows, items, keys, margins, lists, flagged, tally, alarm, indices, scores, counts,
                    args, pool, staged, l2,
                );
            })
        }
        _ => return None,
    })
}
