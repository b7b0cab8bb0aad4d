//! The launches of a comparison on a GPU. None is long enough to trip a watchdog.

use super::{
    CompareKernel, GpuComparePlan, Pairing, Pairs, Role, Tile,
    layout::{self, SCREEN_LEFTS, SWEEP_LEFTS, TURNS},
};
use crate::{
    Kernel, Launch, Result,
    fit::{Grid, Split},
};
use std::ops::Range;

/// Rough operations to screen one field of a pair.
const SCREEN_OPERATIONS: u64 = 20;
/// The most pairs in a tile, so that its counters fit 32 bits.
const MAX_TILE_PAIRS: u64 = 1 << 31;

/// The work of one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Step {
    /// Compares some pairs of a batch, or some of the screen's candidates.
    Pairs(Range<usize>),
    /// Fills the part of a level table that these cubes take.
    Tabulate(Range<usize>),
    /// Sweeps or screens a tile. A cube takes a `group` of left records and a `span` of right ones.
    Tile { group: usize, span: usize },
}

impl GpuComparePlan {
    fn units(&self) -> Result<usize> {
        Ok(CompareKernel::on(&self.device, Role::Indexed)?.units() as usize)
    }

    fn launch(&self, role: Role, cubes: usize, step: Step) -> Result<Launch<Step>> {
        let kernel = CompareKernel::on(&self.device, role)?;
        Ok(Launch { kernel, grid: self.device.grid_for(&kernel, cubes as u64)?, step })
    }

    /// The most cubes in a launch, if each does this many `operations`.
    fn most_cubes(&self, operations: u64) -> usize {
        (self.device.max_launch_flops() / operations).min(Grid::capacity(&self.device.limits)).max(1) as usize
    }

    /// Rough operations to compare the costliest pair.
    pub fn pair_operations(&self) -> u64 {
        self.shape
            .fields
            .iter()
            .map(|field| layout::operations(field.measure, field.longest.min(self.share.longest), false))
            .sum()
    }

    /// The launches that compare a batch of `pairs` pairs, or that many candidates.
    pub fn pair_launches(&self, pairs: usize) -> Result<Vec<Launch<Step>>> {
        let role = match self.shape.pairs {
            Pairs::Streamed(_) => Role::Streamed,
            Pairs::Indexed(_) => Role::Indexed,
            Pairs::All { .. } => Role::Sift(self.shape.key_words()),
        };
        let units = self.units()?;
        let pieces =
            Split::even(pairs, self.most_cubes(units as u64 * self.pair_operations()) * units, units);
        pieces
            .ranges()
            .map(|pairs| self.launch(role, pairs.len().div_ceil(units), Step::Pairs(pairs)))
            .collect()
    }

    /// The launches that fill the level table of `field`.
    pub fn table_launches(&self, field: usize) -> Result<Vec<Launch<Step>>> {
        let (field, units) = (self.shape.fields[field], self.units()?);
        let cubes = field.distinct.div_ceil(SWEEP_LEFTS) * field.distinct.div_ceil(units);
        let operations =
            (SWEEP_LEFTS * units) as u64 * layout::operations(field.measure, field.longest, false);
        let pieces = Split::even(cubes, self.most_cubes(operations), 1);
        pieces.ranges().map(|cubes| self.launch(Role::Tabulate, cubes.len(), Step::Tabulate(cubes))).collect()
    }

    /// Whether the records of `tile` fit a sheet.
    pub fn fits_sheet(&self, tile: &Tile) -> bool {
        self.whole_sheet || tile.lefts.len() + tile.rights.len() <= self.sheet_records
    }

    /// The kernel that sweeps or screens, and the left and right records of one cube.
    fn tile_cube(&self, screen: bool) -> Result<(Role, usize, usize)> {
        Ok(match screen {
            true => (Role::Screen, SCREEN_LEFTS, TURNS * self.units()?),
            false => {
                (Role::Sweep(self.shape.key_words()), self.share.lefts, self.share.turns * self.units()?)
            }
        })
    }

    /// The launch that sweeps or screens `tile`, or `None` if the tile must be halved first.
    pub fn tile_launch(&self, pairing: &Pairing, tile: &Tile, screen: bool) -> Result<Option<Launch<Step>>> {
        if tile.lefts.len() > self.lefts {
            return Ok(None);
        }
        let (role, group, span) = self.tile_cube(screen)?;
        let operations = if screen {
            SCREEN_OPERATIONS * self.shape.fields.len() as u64
        } else {
            pairing.operations(tile)
        };
        let width = pairing.width(tile, group).max(1);
        let (cubes, pairs) =
            (tile.lefts.len().div_ceil(group) * width.div_ceil(span), (tile.lefts.len() * width) as u64);
        let fits = pairs <= MAX_TILE_PAIRS
            && pairs * operations <= self.device.max_launch_flops()
            && cubes as u64 <= Grid::capacity(&self.device.limits);
        fits.then(|| self.launch(role, cubes, Step::Tile { group, span })).transpose()
    }

    /// Each kernel that the job may launch, with a grid that no launch of it exceeds.
    pub fn largest_launches(&self) -> Result<Vec<(Kernel, Grid)>> {
        let mut launches = Vec::new();
        for &(field, _) in &self.tables {
            launches.extend(self.table_launches(field)?);
        }
        match self.shape.pairs {
            _ if self.shape.pairs.count() == 0 => {}
            Pairs::Streamed(_) | Pairs::Indexed(_) => launches = self.pair_launches(self.batches.piece())?,
            Pairs::All { histogram, .. } => {
                let tile = |screen| {
                    let (role, group, span) = self.tile_cube(screen)?;
                    let cubes = self.lefts.div_ceil(group) * self.sheet_records.div_ceil(span);
                    self.launch(role, cubes.min(self.most_cubes(1)), Step::Tile { group, span })
                };
                if !histogram {
                    launches.push(tile(true)?);
                    launches.extend(self.pair_launches(self.scratch_words / 2)?);
                }
                launches.push(tile(false)?);
            }
        }
        Ok(launches.into_iter().map(|launch| (launch.kernel, launch.grid)).collect())
    }
}
