//! Cube sizes for the portable kernels.

use crate::GpuLimits;

/// The cube size of each class of portable kernel.
///
/// A tuned variant may use another size, and then its plan says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkgroupTuner {
    /// Width and height of a cube that walks a 2-D grid.
    pub raster_2d: (u32, u32),
    /// Units in a reduction. Not always a power of two.
    pub reduction: u32,
    /// Units in a Fourier transform.
    pub fft: u32,
}

impl WorkgroupTuner {
    /// The sizes for a device that restricts none of them.
    pub const fn unlimited() -> Self {
        Self { raster_2d: (16, 16), reduction: 256, fft: 64 }
    }

    /// The sizes that fit wgpu's limits.
    #[cfg(feature = "wgpu")]
    pub fn derive_from_limits(limits: &wgpu_types::Limits) -> Self {
        Self::derive(
            limits.max_compute_workgroup_size_x,
            limits.max_compute_workgroup_size_y,
            limits.max_compute_invocations_per_workgroup,
        )
    }

    /// The sizes that fit `limits`. They are all zero on a device without compute.
    pub fn derive_from_gpu_limits(limits: &GpuLimits) -> Self {
        Self::derive(limits.max_cube_dim.0, limits.max_cube_dim.1, limits.max_units_per_cube)
    }

    fn derive(max_x: u32, max_y: u32, max_units: u32) -> Self {
        let fits = |&(x, y): &(u32, u32)| x <= max_x && y <= max_y && x * y <= max_units;
        // Below 4×4: the most units, then the squarest, then the widest.
        let largest_small = || {
            (1..=4)
                .flat_map(|x| (1..=4).map(move |y| (x, y)))
                .filter(fits)
                .max_by_key(|&(x, y)| (x * y, x.min(y), x))
        };
        let square = [(16, 16), (8, 8), (4, 4)].into_iter().find(fits);
        let line = max_x.min(max_units);
        let preferred = Self::unlimited();
        Self {
            raster_2d: square.or_else(largest_small).unwrap_or((0, 0)),
            reduction: preferred.reduction.min(line),
            fft: preferred.fft.min(line),
        }
    }
}

impl Default for WorkgroupTuner {
    fn default() -> Self {
        Self::unlimited()
    }
}
