//! The plan of a kernel that doubles each value. It needs no GPU.

use tilewright_core::{
    Device, Refusal,
    fit::{self, Grid, Split},
};

/// How `len` values pass through a device.
pub struct Plan {
    /// Units in a cube.
    pub units: u32,
    /// The values of each launch.
    pub pieces: Split,
    /// The cubes of the longest piece. A shorter one leaves more of them spare.
    pub grid: Grid,
}

impl Plan {
    /// Plans for `device`, with at most `budget` bytes on it at once.
    pub fn new(len: usize, device: &Device, budget: u64) -> Result<Self, Refusal> {
        let units = fit::choose_cube(256, device)?;
        let by_binding = fit::split_by_binding(len, 4, device)?.piece();
        // A value is held twice, as input and as output.
        let by_budget = fit::split_by_budget(len, 8, 0, budget)?.piece();
        let by_grid = Grid::capacity(&device.limits) as usize * units as usize;
        let pieces = Split::even(len, by_binding.min(by_budget).min(by_grid), 1);
        let grid = Grid::fold(pieces.piece().div_ceil(units as usize) as u64, &device.limits)?;
        Ok(Self { units, pieces, grid })
    }
}
