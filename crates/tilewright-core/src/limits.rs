//! The limits that decide whether a launch is legal.

use serde::{Deserialize, Serialize};

/// What one launch may ask of a device.
///
/// A *unit* is a thread, a *plane* a warp or subgroup, and a *cube* a block or workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GpuLimits {
    /// Shared memory available to one cube.
    pub max_shared_bytes: usize,
    /// Cubes along each axis of a grid.
    pub max_cube_count: (u32, u32, u32),
    /// Units in one cube.
    pub max_units_per_cube: u32,
    /// Units along each axis of a cube.
    pub max_cube_dim: (u32, u32, u32),
    /// Size of one array bound to a kernel.
    pub max_binding_bytes: u64,
    /// The narrowest plane the device may choose.
    pub plane_size_min: u32,
    /// The widest plane the device may choose. Intel drivers pick the width for each kernel.
    pub plane_size_max: u32,
}

impl GpuLimits {
    /// Reads the limits of the device behind a CubeCL client.
    #[cfg(feature = "cubecl")]
    pub fn from_client<R: cubecl::Runtime>(client: &cubecl::client::ComputeClient<R>) -> Self {
        let properties = client.properties();
        let hardware = &properties.hardware;
        Self {
            max_shared_bytes: hardware.max_shared_memory_size,
            max_cube_count: hardware.max_cube_count,
            max_units_per_cube: hardware.max_units_per_cube,
            max_cube_dim: hardware.max_cube_dim,
            max_binding_bytes: properties.memory.max_page_size,
            plane_size_min: hardware.plane_size_min,
            plane_size_max: hardware.plane_size_max,
        }
    }

    /// The tighter of each limit. Plane width cannot be imitated, so it stays that of `self`.
    pub fn tightened(&self, other: &Self) -> Self {
        let min3 = |a: (u32, u32, u32), b: (u32, u32, u32)| (a.0.min(b.0), a.1.min(b.1), a.2.min(b.2));
        Self {
            max_shared_bytes: self.max_shared_bytes.min(other.max_shared_bytes),
            max_cube_count: min3(self.max_cube_count, other.max_cube_count),
            max_units_per_cube: self.max_units_per_cube.min(other.max_units_per_cube),
            max_cube_dim: min3(self.max_cube_dim, other.max_cube_dim),
            max_binding_bytes: self.max_binding_bytes.min(other.max_binding_bytes),
            ..*self
        }
    }

    /// The most units in a one-dimensional cube.
    pub fn max_units_1d(&self) -> u32 {
        self.max_units_per_cube.min(self.max_cube_dim.0)
    }

    /// The plane width, when it is known before a launch.
    pub fn fixed_plane_size(&self) -> Option<u32> {
        (self.plane_size_min == self.plane_size_max).then_some(self.plane_size_min)
    }
}
