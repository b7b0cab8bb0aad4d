//! route on a GPU: the portable kernels, and the host code that walks the plan.
//!
//! The public modules are the pieces that the CUDA backend's own kernels build on.

pub mod args;
mod bind;
mod dictionary;
pub mod entry;
mod moves;
mod origin;
mod output;
pub mod pool;
mod radix;
mod router;
mod run;
pub mod score;
mod select;
mod sort;

use dictionary::Dictionary;
pub(crate) use origin::Origin;
pub(crate) use router::GpuRouter;

use crate::Signature;
use args::{MoveArgs, NormArgs, OutputArgs, ScoreArgs, SelectArgs, SortArgs};
use cubecl::prelude::*;
use tilewright_core::route::{Motion, RouteKernel, Source};

pub(crate) fn define(kernel: &RouteKernel, mut s: Signature) -> Option<KernelDefinition> {
    // A selection from the lists reads and writes one array.
    let selection = |s: &mut Signature, source| {
        let scores = (source == Source::Scores).then(|| s.input::<u32>());
        let lists = s.output::<u32>();
        (scores.unwrap_or(lists.clone()), lists)
    };
    Some(match *kernel {
        RouteKernel::Score { tile, l2 } => {
            let (rows, items, scores) = (s.input(), s.input(), s.output());
            s.body::<ScoreArgs>(|k, args| score::score::expand(k, rows, items, scores, args, tile, l2))
        }
        RouteKernel::Norms { .. } => {
            let (scores, norms) = (s.input(), s.output());
            s.body::<NormArgs>(|k, args| score::norms::expand(k, scores, norms, args))
        }
        RouteKernel::Select { pool, source } => {
            let (from, lists) = selection(&mut s, source);
            s.body::<SelectArgs>(|k, args| select::select_few::expand(k, from, lists, args, pool, source))
        }
        RouteKernel::Radix { source, .. } => {
            let (from, lists) = selection(&mut s, source);
            s.body::<SelectArgs>(|k, args| radix::select_many::expand(k, from, lists, args, source))
        }
        RouteKernel::Sort { .. } => {
            let lists = s.output();
            s.body::<SortArgs>(|k, args| sort::merge_runs::expand(k, lists, args))
        }
        RouteKernel::Emit { .. } => {
            let (lists, indices, scores) = (s.input(), s.output(), s.output());
            s.body::<OutputArgs>(|k, args| output::emit::expand(k, lists, indices, scores, args))
        }
        RouteKernel::Count { .. } => {
            let (lists, counts, tally) = (s.input(), s.output(), s.output());
            s.body::<OutputArgs>(|k, args| output::count::expand(k, lists, counts, tally, args))
        }
        RouteKernel::Move { motion, .. } => {
            let (from, to) = (s.input(), s.output());
            let flagged = if motion == Motion::Pad { from.clone() } else { s.input() };
            s.body::<MoveArgs>(|k, args| moves::move_rows::expand(k, from, to, flagged, args, motion))
        }
        RouteKernel::RoundItems { .. }
        | RouteKernel::RoundRows { .. }
        | RouteKernel::Filter(_)
        | RouteKernel::Rescore { .. } => return None,
    })
}
