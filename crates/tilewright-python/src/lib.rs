//! `tilewright._core`: the library, for the Python package that wraps it.
//!
//! The package hands over flat f32 arrays and gives the answers their shapes. `_core.pyi` lists all that is here.

mod arrays;
mod call;
mod compare;
mod encode;
mod engine;
mod fft;
mod link;
mod options;
mod raster;
mod reduce;
mod route;
mod tables;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use super::{
        call::{DeviceError, DeviceLostError, Error, Ran, RefusedError, UnavailableError},
        compare::{Comparer, compare_rows},
        encode::Encoder,
        engine::{Engine, devices, offer_toolkit, plan, toolkit},
        fft::Transformer,
        link::Linker,
        raster::RasterJob,
        reduce::{figures, merge_stats, span, stats},
        route::{Router, block_of, merge_routes},
        tables::same_name,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const ALIGNMENT: u64 = tilewright::CudaMemory::ALIGNMENT;
}
