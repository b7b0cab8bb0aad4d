//! Tilewright's portable CubeCL kernels, and the host code that runs a plan on any GPU.
//!
//! A backend supplies a [`Driver`], which allocates, copies, compiles and launches. [`Gpu`] does
//! the rest once for all of them: it enforces the limits, keeps the memory budget, stages and
//! overlaps transfers, and walks the plan. Programs use `tilewright-cuda` or `tilewright-wgpu`
//! and need not name this crate.

mod cells;
mod compare;
mod define;
mod encode;
mod fft;
mod grid;
mod host;
mod raster;
mod reduce;
pub mod route;

pub use define::{Scalars, Signature, Source, define};
pub use host::{Connection, Driver, Gpu, MAILBOX, Order, Region, STAGE_BYTES, STAGES};
