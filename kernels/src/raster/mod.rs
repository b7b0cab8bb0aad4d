//! raster on a GPU: the kernels, and the host code that walks the plan.
//!
//! Each kernel binds a window, a table of weights and a tile. Cells pass as bits, in i32.

mod args;
mod bind;
mod convolve;
mod median;
mod resample;
mod run;
mod separable;
mod sheet;
mod terrain;

pub(crate) use run::{on_buffer, on_host};

use crate::Signature;
use args::RasterArgs;
use cubecl::prelude::*;
use tilewright_core::raster::{Body, RasterKernel};

pub(crate) fn define(&kernel: &RasterKernel, mut s: Signature) -> KernelDefinition {
    let window = s.input();
    let table = if let Body::Separable { .. } = kernel.body { s.output() } else { s.input() };
    let tile = s.output();
    s.body::<RasterArgs>(|k, args| match kernel.body {
        Body::Terrain(code) => terrain::terrain::expand(k, window, tile, args, kernel, code),
        Body::Convolve { piece } => convolve::convolve::expand(k, window, table, tile, args, kernel, piece),
        Body::Separable { fold, stage, piece } => {
            let pass = separable::Pass { fold, stage, piece, run: kernel.cube.run };
            separable::separable::expand(k, window, table, tile, args, kernel, pass)
        }
        Body::Sort(size) => median::sort::expand(k, window, tile, args, kernel, size),
        Body::Bisect { piece } => median::bisect::expand(k, window, tile, args, kernel, piece),
        Body::Resample { method, piece } => {
            resample::resample::expand(k, window, table, tile, args, kernel.cube, method, piece)
        }
    })
}
