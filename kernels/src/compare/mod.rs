//! compare on a GPU: the kernels, which every device can run, and the host code that walks the plan.

mod args;
mod bits;
mod book;
mod comparer;
mod cross;
mod findings;
mod given;
mod group;
mod judge;
mod run_all;
mod run_given;
mod screen;
mod sheet;
mod sweep;

pub(crate) use comparer::GpuComparer;
pub(crate) use run_all::compare_all;
pub(crate) use run_given::compare_streamed;

use crate::Signature;
use args::{PairArgs, TableArgs, TileArgs};
use cubecl::prelude::*;
use tilewright_core::compare::{CompareKernel, Role};

pub(crate) fn define(kernel: &CompareKernel, mut s: Signature) -> KernelDefinition {
    match kernel.role {
        Role::Streamed => {
            let (book, values, scores) = (s.input(), s.input(), s.output());
            s.body::<PairArgs>(|k, args| given::streamed::expand(k, book, values, scores, args))
        }
        Role::Indexed => {
            let (book, sheet, scores) = (s.output(), s.input(), s.output());
            s.body::<PairArgs>(|k, args| given::indexed::expand(k, book, sheet, scores, args))
        }
        Role::Tabulate => {
            let (book, sheet) = (s.output(), s.input());
            s.body::<TableArgs>(|k, args| cross::tabulate::expand(k, book, sheet, args))
        }
        Role::Sweep(words) => {
            let (book, sheet, findings) = (s.input(), s.input(), s.output());
            s.body::<TileArgs>(|k, args| sweep::sweep::expand(k, book, sheet, findings, args, words))
        }
        Role::Screen => {
            let (book, sheet, findings) = (s.input(), s.input(), s.output());
            s.body::<TileArgs>(|k, args| screen::screen::expand(k, book, sheet, findings, args))
        }
        Role::Sift(words) => {
            let (book, sheet, findings) = (s.input(), s.input(), s.output());
            s.body::<TileArgs>(|k, args| screen::sift::expand(k, book, sheet, findings, args, words))
        }
    }
}
