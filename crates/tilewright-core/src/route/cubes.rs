//! The shapes of the route kernels' cubes: what each holds in registers and shared memory.

use crate::{Device, fit};

/// The work of one cube of the score kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScoreTile {
    /// Units along the rows.
    pub units_down: usize,
    /// Units along the items.
    pub units_across: usize,
    /// Rows whose scores a unit holds in registers.
    pub unit_rows: usize,
    /// Items whose scores a unit holds in registers.
    pub unit_items: usize,
    /// Four-value vectors of each row and item that pass through shared memory at a time.
    pub depth: usize,
}

impl ScoreTile {
    /// Every tile, tallest first.
    pub const ALL: [Self; 6] = [
        Self::new(16, 16, 8, 8, 8),
        Self::new(16, 16, 8, 8, 4),
        Self::new(8, 16, 8, 4, 4),
        Self::new(4, 32, 4, 4, 4),
        Self::new(1, 64, 4, 1, 8),
        Self::new(1, 64, 1, 1, 8),
    ];

    const fn new(
        units_down: usize,
        units_across: usize,
        unit_rows: usize,
        unit_items: usize,
        depth: usize,
    ) -> Self {
        Self { units_down, units_across, unit_rows, unit_items, depth }
    }

    /// Rows in the tile.
    pub fn rows(self) -> usize {
        self.units_down * self.unit_rows
    }

    /// Items in the tile.
    pub fn items(self) -> usize {
        self.units_across * self.unit_items
    }

    /// Units in the cube.
    pub fn units(self) -> usize {
        self.units_down * self.units_across
    }

    /// Vectors between two depths of `lines` rows or items in shared memory, padded so that
    /// neighbouring units write to different banks.
    pub fn stride(self, lines: usize) -> usize {
        lines.next_multiple_of(8) + 8 / self.depth
    }
}

/// A cube that collects and ranks entries in shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PoolShape {
    /// Units in the cube, and the most entries that it keeps.
    pub units: usize,
    /// The plane width, if it ranks with plane shuffles.
    pub plane: Option<usize>,
}

impl PoolShape {
    /// Entries that the pool holds for each unit.
    pub const DEPTH: usize = 4;

    /// A pool of `units` units, using planes if the device has them and they divide the cube.
    pub fn new(units: usize, device: &Device) -> Self {
        let plane = device.plane_width().map(|width| width as usize);
        Self { units, plane: plane.filter(|&width| width >= 8 && units.is_multiple_of(width)) }
    }

    /// Entries that it holds.
    pub fn capacity(self) -> usize {
        Self::DEPTH * self.units
    }

    /// Entries that may be offered to it between two trims.
    pub fn round(self) -> usize {
        self.capacity() - self.units
    }

    /// Slots whose maxima bound the `kept`-th best entry from below: more make a tighter bound.
    pub fn slots(self, kept: usize) -> usize {
        (2 * kept).next_multiple_of(self.units)
    }

    /// Planes that have a staging area for rescoring.
    pub fn staging_planes(self) -> usize {
        (self.units / 32).min(8)
    }

    pub(super) fn shared_bytes(self) -> usize {
        8 * self.capacity() + 256
    }
}

/// The work of one cube of the tensor-core filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FilterTile {
    /// Planes along the rows.
    pub planes_down: usize,
    /// Planes along the items.
    pub planes_across: usize,
    /// 16-row fragments in a plane.
    pub row_fragments: usize,
    /// 8-item fragments in a plane.
    pub item_fragments: usize,
    /// Buffers in the pipeline from global to shared memory.
    pub stages: usize,
}

impl FilterTile {
    /// Every tile, tallest first, with the most stages that it can use.
    pub const ALL: [Self; 4] = [
        Self::new(4, 2, 4, 8, 4),
        Self::new(2, 2, 4, 8, 3),
        Self::new(2, 2, 2, 8, 4),
        Self::new(1, 4, 1, 4, 4),
    ];

    const fn new(
        planes_down: usize,
        planes_across: usize,
        row_fragments: usize,
        item_fragments: usize,
        stages: usize,
    ) -> Self {
        Self { planes_down, planes_across, row_fragments, item_fragments, stages }
    }

    /// This tile with the stages that fit on `device`, if that is at least two.
    pub fn fitted(self, device: &Device) -> Option<Self> {
        let stages = fit::fit_shared(self.stages, 16 * self.stage_vectors(), 256, &device.limits).ok()?;
        (stages >= 2).then_some(Self { stages, ..self })
    }

    /// Rows in the tile.
    pub fn rows(self) -> usize {
        self.planes_down * self.row_fragments * 16
    }

    /// Groups that a cube walks side by side.
    pub fn groups(self) -> usize {
        self.planes_across * 4
    }

    /// Items that it takes from each group in a step.
    pub fn positions(self) -> usize {
        self.item_fragments * 2
    }

    /// Planes in the cube.
    pub fn planes(self) -> usize {
        self.planes_down * self.planes_across
    }

    /// 16-byte vectors between two positions in a stage. The padding avoids bank conflicts.
    pub fn position_stride(self) -> usize {
        self.groups() * 8 + 4
    }

    /// 16-byte vectors in a stage.
    pub fn stage_vectors(self) -> usize {
        self.rows() * 8 + self.positions() * self.position_stride()
    }

    /// Shared memory for the stages and their barriers.
    pub fn shared_bytes(self) -> usize {
        16 * self.stages * self.stage_vectors() + 256
    }
}
