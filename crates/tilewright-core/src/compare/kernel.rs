//! The compare kernels as values, and what they ask of a device.

use super::layout::{CACHE_WORDS, CELL_WORDS, MASK_WORDS, SCREEN_LEFTS, SWEEP_LEFTS};
use crate::{Device, Kernel, Refusal, fit::choose_cube};
use std::fmt;

/// What a compare kernel does. Those that take a number write keys of that many words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Compares pairs that bring their own values.
    Streamed,
    /// Compares pairs of a sheet's records.
    Indexed,
    /// Compares all pairs of a field's distinct values, into a table.
    Tabulate,
    /// Compares all pairs of a tile, counts their patterns, and lists those above the threshold.
    Sweep(usize),
    /// Lists the pairs of a tile that might reach the threshold.
    Screen,
    /// Compares those, and lists the ones that do.
    Sift(usize),
}

/// A compiled variant of one of the compare kernels. None needs plane operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CompareKernel {
    /// What it does.
    pub role: Role,
    /// Units in its cube.
    pub units: u32,
}

impl CompareKernel {
    pub(super) fn on(device: &Device, role: Role) -> Result<Kernel, Refusal> {
        Ok(Kernel::Compare(Self { role, units: choose_cube(128, device)? }))
    }

    pub(crate) fn name(&self) -> &'static str {
        match self.role {
            Role::Streamed => "compare_streamed",
            Role::Indexed => "compare_indexed",
            Role::Tabulate => "compare_tabulate",
            Role::Sweep(_) => "compare_sweep",
            Role::Screen => "compare_screen",
            Role::Sift(_) => "compare_sift",
        }
    }

    pub(crate) fn shared_bytes(&self) -> usize {
        let masks = SWEEP_LEFTS * (MASK_WORDS + 2 * CELL_WORDS);
        4 * match self.role {
            Role::Streamed | Role::Indexed | Role::Sift(_) => 0,
            Role::Tabulate => masks,
            Role::Sweep(_) => masks + CACHE_WORDS,
            Role::Screen => 2 * 4 * SCREEN_LEFTS,
        }
    }

    pub(crate) fn arrays(&self) -> u32 {
        if self.role == Role::Tabulate { 2 } else { 3 }
    }

    /// Every variant that a plan for `device` can name.
    pub fn catalogue(device: &Device) -> Vec<Kernel> {
        let keyed = [1, 2, 8].into_iter().flat_map(|words| [Role::Sweep(words), Role::Sift(words)]);
        let roles = [Role::Streamed, Role::Indexed, Role::Tabulate, Role::Screen].into_iter().chain(keyed);
        let kernels = roles.filter_map(|role| Self::on(device, role).ok());
        kernels.filter(|kernel| device.admit(kernel).is_ok()).collect()
    }
}

impl fmt::Display for CompareKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match self.role {
            Role::Sweep(words) | Role::Sift(words) => write!(f, " up to {} fields", 8 * words),
            _ => Ok(()),
        }
    }
}
