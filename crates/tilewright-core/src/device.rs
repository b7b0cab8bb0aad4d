//! A GPU as the planner sees it.

use crate::{GpuLimits, Kernel, Limit, Refusal, fit::Grid};
use serde::{Deserialize, Serialize};

/// Everything a plan may depend on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// The adapter's or profile's name.
    pub name: String,
    /// How fast it may be assumed to be.
    pub class: DeviceClass,
    /// The limits of one launch.
    pub limits: GpuLimits,
    /// A binding starts at a multiple of this many bytes. A power of two.
    pub alignment: u64,
    /// Arrays that a kernel may bind, its scalars aside.
    pub max_arrays: u32,
    /// Size of one allocation.
    pub max_buffer_bytes: u64,
    /// The device's memory, where it is known.
    pub memory_bytes: Option<u64>,
    /// Multiprocessors, where their number is known.
    pub processors: Option<u32>,
    /// Optional features that kernels branch on.
    #[serde(default)]
    pub capabilities: Capabilities,
}

/// A rough class of speed, which bounds the work in one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceClass {
    /// Shares the host's memory: phones, laptops, software adapters, and anything unknown.
    Integrated,
    /// A card with its own memory.
    Discrete,
}

/// Optional features of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    /// Shuffles and reductions within a plane.
    pub planes: bool,
    /// 16×8×16 f16 matrix instructions and asynchronous copies (CUDA, compute capability 8.0).
    pub tensor_cores: bool,
    /// A copy engine that fills shared memory in bulk (CUDA, compute capability 9.0).
    pub bulk_copy: bool,
    /// Arithmetic in f64 (CUDA).
    pub doubles: bool,
}

impl Device {
    /// The memory assumed of a device that does not state its own.
    pub const ASSUMED_MEMORY_BYTES: u64 = 2 << 30;

    /// This device standing in for `profile`: the tighter of each limit, and the capabilities
    /// that both have. A profile with another plane width gets no plane operations.
    pub fn under(&self, profile: &Device) -> Device {
        let widths = |d: &Device| (d.limits.plane_size_min, d.limits.plane_size_max);
        let (ours, theirs) = (self.capabilities, profile.capabilities);
        let planes = ours.planes && theirs.planes && widths(self) == widths(profile);
        let tensor_cores = planes && ours.tensor_cores && theirs.tensor_cores;
        Device {
            name: format!("{} as {}", self.name, profile.name),
            class: self.class.min(profile.class),
            limits: self.limits.tightened(&profile.limits),
            alignment: self.alignment.max(profile.alignment),
            max_arrays: self.max_arrays.min(profile.max_arrays),
            max_buffer_bytes: self.max_buffer_bytes.min(profile.max_buffer_bytes),
            memory_bytes: self.memory_bytes.into_iter().chain(profile.memory_bytes).min(),
            processors: self.processors,
            capabilities: Capabilities {
                planes,
                tensor_cores,
                bulk_copy: tensor_cores && ours.bulk_copy && theirs.bulk_copy,
                doubles: ours.doubles && theirs.doubles,
            },
        }
    }

    /// The memory budget: what the caller `asked` for, as far as the device has it. By default it
    /// is four fifths of a card's memory, or half of memory that the host shares.
    pub fn budget(&self, asked: Option<u64>) -> u64 {
        let memory = self.memory_bytes.unwrap_or(Self::ASSUMED_MEMORY_BYTES);
        match (asked, self.class) {
            (Some(asked), _) => asked.min(self.memory_bytes.unwrap_or(u64::MAX)),
            (None, DeviceClass::Integrated) => memory / 2,
            (None, DeviceClass::Discrete) => memory / 5 * 4,
        }
    }

    /// The largest array a plan may bind. Kernels index 4-byte words with 32 bits.
    pub fn max_array_bytes(&self) -> u64 {
        self.limits.max_binding_bytes.min(self.max_buffer_bytes).min(8 << 30)
    }

    /// The most f32 operations in one launch. Desktop drivers reset a GPU after 2 s; this takes
    /// under half a second at 10 GFLOP/s (integrated) or 300 GFLOP/s (discrete).
    pub fn max_launch_flops(&self) -> u64 {
        match self.class {
            DeviceClass::Integrated => 1 << 32,
            DeviceClass::Discrete => 1 << 37,
        }
    }

    /// The most turns of one unit's loops. A software adapter silently ends them at 65,535.
    pub fn max_turns(&self) -> u64 {
        match self.class {
            DeviceClass::Integrated => 60_000,
            DeviceClass::Discrete => 1 << 20,
        }
    }

    /// The plane width for kernels that use plane operations, or `None` if they cannot run.
    pub fn plane_width(&self) -> Option<u32> {
        self.limits.fixed_plane_size().filter(|w| self.capabilities.planes && w.is_power_of_two())
    }

    /// Checks a kernel's cube, shared memory and bindings against the limits.
    pub fn admit(&self, kernel: &Kernel) -> Result<(), Refusal> {
        let (name, limits) = (kernel.name(), &self.limits);
        Limit::Units.check(name, kernel.units().into(), limits.max_units_1d().into())?;
        Limit::Shared.check(name, kernel.shared_bytes() as u64, limits.max_shared_bytes as u64)?;
        Limit::Arrays.check(name, kernel.arrays().into(), self.max_arrays.into())
    }

    /// Checks a kernel with [`admit`](Self::admit), and folds `cubes` cubes of it into a grid.
    pub fn grid_for(&self, kernel: &Kernel, cubes: u64) -> Result<Grid, Refusal> {
        self.admit(kernel)?;
        Grid::fold(cubes, &self.limits).map_err(|refusal| Refusal { what: kernel.name(), ..refusal })
    }
}
