//! The conformance suite, the benchmarks and the kernel catalogue check. `cargo xtask` runs them.

pub mod bench;
pub mod compare;
pub mod conformance;
pub mod data;
pub mod encode;
pub mod endurance;
pub mod fft;
pub mod kernels;
pub mod peer;
pub mod promises;
pub mod raster;
pub mod reduce;
pub mod route;
