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

/// Runs the examples in the manual as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/route.md")]
#[doc = include_str!("../../docs/compare.md")]
#[doc = include_str!("../../docs/link.md")]
#[doc = include_str!("../../docs/encode.md")]
#[doc = include_str!("../../docs/raster.md")]
#[doc = include_str!("../../docs/reduce.md")]
#[doc = include_str!("../../docs/fft.md")]
#[doc = include_str!("../../docs/kernel-authors.md")]
struct Manual;
