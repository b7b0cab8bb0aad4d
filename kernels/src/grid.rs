//! Where a unit stands in a folded grid.

use cubecl::prelude::*;

/// This unit's number in a folded grid of one-dimensional cubes.
#[cube]
pub fn unit_number() -> usize {
    CUBE_POS * CUBE_DIM as usize + UNIT_POS as usize
}
