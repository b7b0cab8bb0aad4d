//! Kernels as plain values, so that a plan can name what it launches.

use crate::{fit::Grid, route::RouteKernel};
use std::fmt;

/// One compiled variant of a kernel. Each distinct value is another compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// A kernel of the route job.
    Route(RouteKernel),
}

impl Kernel {
    /// The name of its entry point, which all its variants share.
    pub fn name(&self) -> &'static str {
        let Self::Route(kernel) = self;
        kernel.name()
    }

    /// Units in its one-dimensional cube.
    pub fn units(&self) -> u32 {
        let Self::Route(kernel) = self;
        kernel.units()
    }

    /// The most shared memory it may use.
    pub fn shared_bytes(&self) -> usize {
        let Self::Route(kernel) = self;
        kernel.shared_bytes()
    }

    /// Arrays it binds.
    pub fn arrays(&self) -> u32 {
        let Self::Route(kernel) = self;
        kernel.arrays()
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Route(kernel) = self;
        kernel.fmt(f)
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
