//! Kernels as plain values, so that a plan can name what it launches.

use crate::{
    Device, compare::CompareKernel, encode::EncodeKernel, fft::FftKernel, fit::Grid, raster::RasterKernel,
    reduce::ReduceKernel, route::RouteKernel,
};
use std::fmt;

/// One compiled variant of a kernel. Each distinct value is another compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// A kernel of the route job.
    Route(RouteKernel),
    /// A kernel of the compare job.
    Compare(CompareKernel),
    /// A kernel of the encode job.
    Encode(EncodeKernel),
    /// A kernel of the raster job.
    Raster(RasterKernel),
    /// A kernel of the reduce job.
    Reduce(ReduceKernel),
    /// A kernel of the fft job.
    Fft(FftKernel),
}

impl Kernel {
    /// Every variant that a plan for `device` can name, with a few of those that are unrolled for each size.
    pub fn catalogue(device: &Device) -> Vec<Self> {
        let jobs = [
            RouteKernel::catalogue,
            CompareKernel::catalogue,
            EncodeKernel::catalogue,
            RasterKernel::catalogue,
            ReduceKernel::catalogue,
            FftKernel::catalogue,
        ];
        jobs.iter().flat_map(|catalogue| catalogue(device)).collect()
    }

    /// The name of its entry point, which all its variants share.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Route(kernel) => kernel.name(),
            Self::Compare(kernel) => kernel.name(),
            Self::Encode(kernel) => kernel.name(),
            Self::Raster(kernel) => kernel.name(),
            Self::Reduce(kernel) => kernel.name(),
            Self::Fft(_) => "fft",
        }
    }

    /// Units in its one-dimensional cube.
    pub fn units(&self) -> u32 {
        match self {
            Self::Route(kernel) => kernel.units(),
            Self::Compare(kernel) => kernel.units,
            Self::Encode(kernel) => kernel.units(),
            Self::Raster(kernel) => kernel.cube.units() as u32,
            Self::Reduce(kernel) => kernel.units,
            Self::Fft(kernel) => kernel.units,
        }
    }

    /// The most shared memory it may use.
    pub fn shared_bytes(&self) -> usize {
        match self {
            Self::Route(kernel) => kernel.shared_bytes(),
            Self::Compare(kernel) => kernel.shared_bytes(),
            Self::Encode(kernel) => kernel.shared_bytes(),
            Self::Raster(kernel) => kernel.shared_bytes(),
            Self::Reduce(kernel) => kernel.shared_bytes(),
            Self::Fft(kernel) => 8 * kernel.shared_points(),
        }
    }

    /// Arrays it binds.
    pub fn arrays(&self) -> u32 {
        match self {
            Self::Route(kernel) => kernel.arrays(),
            Self::Compare(kernel) => kernel.arrays(),
            Self::Encode(kernel) => kernel.arrays(),
            Self::Raster(_) | Self::Fft(_) => 3,
            Self::Reduce(kernel) => kernel.arrays(),
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Route(kernel) => kernel.fmt(f),
            Self::Compare(kernel) => kernel.fmt(f),
            Self::Encode(kernel) => kernel.fmt(f),
            Self::Raster(kernel) => kernel.fmt(f),
            Self::Reduce(kernel) => kernel.fmt(f),
            Self::Fft(kernel) => kernel.fmt(f),
        }
    }
}

/// One launch of a plan: a kernel, its grid, and the job's own account of the work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch<Step> {
    /// What runs.
    pub kernel: Kernel,
    /// On how many cubes.
    pub grid: Grid,
    /// Over which part of the job.
    pub step: Step,
}
