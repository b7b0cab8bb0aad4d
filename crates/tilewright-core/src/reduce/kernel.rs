//! The reduce kernels as values, and what they ask of a device.

use super::{GpuReducePlan, Partial, Reduction};
use crate::{Device, Kernel};
use std::fmt;

/// A compiled variant of a reduce kernel. None needs plane operations, or a cube that is a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ReduceKernel {
    /// Units in its cube.
    pub units: u32,
    /// For a histogram, the counters that it keeps in shared memory. With none it counts in global memory.
    pub counters: Option<usize>,
}

impl ReduceKernel {
    /// The cells that a unit reads in one turn.
    pub const BLOCK: usize = 16;
    /// The turns that it adds up before it starts a new sum.
    pub const STRETCH: usize = 8;

    pub(crate) fn name(&self) -> &'static str {
        if self.counters.is_some() { "reduce_histogram" } else { "reduce_stats" }
    }

    pub(crate) fn shared_bytes(&self) -> usize {
        4 * self.counters.unwrap_or(Partial::WORDS * self.units as usize)
    }

    pub(crate) fn arrays(&self) -> u32 {
        if self.counters.is_some() { 3 } else { 2 }
    }

    /// The variants that a plan for `device` can name.
    pub fn catalogue(device: &Device) -> Vec<Kernel> {
        let plan = |bins| GpuReducePlan::for_job(&Reduction::whole(1 << 20), bins, device, u64::MAX).ok();
        let mut all = Vec::from_iter([None, Some(1), Some(4000), Some(1 << 14)].into_iter().filter_map(plan));
        all.dedup_by_key(|plan| plan.kernel);
        all.into_iter().map(|plan| Kernel::Reduce(plan.kernel)).collect()
    }
}

impl fmt::Display for ReduceKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.counters.iter().try_for_each(|counters| write!(f, " {counters}"))
    }
}
