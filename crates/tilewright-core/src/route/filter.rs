//! The tensor-core filter: rounded scores pick candidates, and f32 rescoring ranks them.
//!
//! A shard's candidates are dealt into groups like cards: candidate `c` goes to group
//! `c % groups`, so similar neighbours part. The filter keeps each group's best three scores.
//! A group whose third score is still in the running is rescored whole, so there must be enough
//! groups to make that rare.

use super::{
    DictionaryPlan, DictionaryShape, FilterKernel, FilterTile, Fold, PoolShape, Precision, Rank,
    RoundedLayout, RouteKernel, word_bytes,
};
use crate::{Device, Kernel};

/// Below this many candidates in a shard, the plain scan is as fast.
pub(super) const MIN_CANDIDATES: usize = 256;
/// About the longest group. One cube rescores a whole group while the rest of the device waits,
/// and a kept score gives up its low bits to number its place in the group.
const GROUP_CANDIDATES: usize = 1024;
const POOL_UNITS: [usize; 6] = [32, 64, 128, 256, 512, 1024];

/// The shape of the filter's launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FilterPlan {
    /// The filter's variant.
    pub kernel: FilterKernel,
    /// The copy of the items that it reads.
    pub layout: RoundedLayout,
    /// Groups in a shard.
    pub groups: usize,
    /// Candidates in a group.
    pub rounds: usize,
    /// Steps in which a cube walks its groups.
    pub steps: usize,
    /// Cubes that the device runs at once. Each takes tiles until none are left.
    pub cubes: usize,
    /// The rescoring cube.
    pub pool: PoolShape,
    /// Whether it reads items through shared memory, which pays if they are long.
    pub staged: bool,
    /// Groups of a row that may be rescored whole before the row goes to the plain scan.
    pub whole_groups: usize,
    /// Whether the threshold is tightened in a second pass, which pays if items are long.
    pub tightens: bool,
}

/// Why no route against this dictionary can use the filter.
pub(super) fn obstacle(shape: &DictionaryShape, device: &Device) -> Option<&'static str> {
    let round = Kernel::Route(RouteKernel::RoundItems { precision: Precision::Half, lanes: 32 });
    if !device.capabilities.tensor_cores || device.plane_width() != Some(32) || device.admit(&round).is_err()
    {
        Some("the tensor-core filter needs CUDA and compute capability 8.0")
    } else if !(16..=1 << 16).contains(&shape.dim) {
        Some("the filter takes 16 to 65536 values an item")
    } else if shape.candidates() < MIN_CANDIDATES {
        Some("too few items for the filter to pay")
    } else {
        None
    }
}

impl FilterPlan {
    /// Plans the filter for batches of `rows` rows, or says why the plain scan runs instead.
    pub(super) fn new(
        rows: usize,
        kept: usize,
        dictionary: &DictionaryPlan,
        device: &Device,
    ) -> Result<Self, &'static str> {
        let shape = dictionary.shape;
        if dictionary.fleeting {
            return Err("one route of a few rows does not repay an f16 copy");
        }
        let half =
            dictionary.half.ok_or_else(|| obstacle(&shape, device).unwrap_or("no room for an f16 copy"))?;
        let (block, candidates) = (shape.rank.block(), half.candidates);
        if candidates < 32 * kept {
            return Err("top is too large a share of the items for the filter to pay");
        }
        let processors = device.processors.unwrap_or(128).max(1) as usize;
        let tile = choose_tile(rows, device).ok_or("no filter tile fits the device")?;
        let few = rows <= Precision::BYTE_ROWS && tile.rows() == 16;
        let layout =
            dictionary.byte.filter(|_| few && Precision::bytes_pay(&shape, candidates, kept)).unwrap_or(half);
        let survivors = layout.precision.survivors(&shape, candidates, kept);
        let cell = if matches!(shape.rank, Rank::Block(_)) {
            1
        } else {
            choose_cell(tile, candidates, kept, shape.dim)
        };
        let fold = match shape.rank {
            Rank::Dot | Rank::L2 => Fold::Max(cell),
            Rank::Abs => Fold::MaxAbs(cell),
            Rank::Block(_) => Fold::Squares,
        };
        let kernel = variant(tile, layout.precision, fold, dictionary.has_offsets(), device);
        let resident = (device.limits.max_shared_bytes / tile.shared_bytes()).min(8 / tile.planes()).max(1);
        let cubes = processors * resident;

        // A few rows leave the device idle, so their cubes are large and skip what saves only work.
        let few_rows = rows < 4 * processors;
        let staged = shape.dim > 64;
        let units = if few_rows { 256 } else { kept.saturating_mul(cell * block) / 2 };
        // The pool holds four entries for each unit, which is room for six times the usual survivors.
        let pool = choose_pool(units.min(256).max((1.5 * survivors) as usize), kept, block, staged, device)
            .ok_or("top or the block is too large for a rescoring cube")?;
        let tightens = !few_rows && cell * block * shape.dim > 256;

        // With c survivors in g groups, c³/6g² groups hold three. Rescoring those should add
        // under a twentieth to the work.
        let cells = candidates / cell;
        let sparse = (3.3 * survivors * survivors * cells as f64).cbrt() as usize;
        let fewest_groups = sparse.max(4 * kept).max(candidates.div_ceil(GROUP_CANDIDATES));
        let row_tiles = rows.div_ceil(tile.rows());
        let busy_groups = (cubes / row_tiles) * tile.groups();
        let most_rounds = candidates.div_ceil(fewest_groups.max(busy_groups));
        let most_steps = (most_rounds * block).div_ceil(tile.positions());

        let with_steps = |steps: usize| {
            let rounds = steps * tile.positions() / block;
            let groups = candidates.div_ceil(rounds.max(1)).next_multiple_of(tile.groups());
            (rounds > 0).then_some(Self {
                kernel,
                layout,
                groups,
                rounds,
                steps,
                cubes,
                pool,
                staged,
                whole_groups: (survivors as usize / 3).clamp(8, pool.units / 2),
                tightens,
            })
        };
        // The last wave of tiles should be nearly full. Each tile costs about a stage to close.
        let stages_in_all = |plan: &Self| plan.tiles(rows).div_ceil(cubes) * (plan.steps * layout.chunks + 1);
        let choices = (most_steps.div_ceil(2)..=most_steps).rev().take(32).filter_map(with_steps);
        choices.min_by_key(stages_in_all).ok_or("no filter tile fits the device")
    }

    /// Tiles of rows by groups that cover `rows` rows.
    pub fn tiles(&self, rows: usize) -> usize {
        rows.div_ceil(self.kernel.tile.rows()) * (self.groups / self.kernel.tile.groups())
    }

    /// `rows`, padded to whole tiles.
    pub fn padded_rows(&self, rows: usize) -> usize {
        rows.next_multiple_of(self.kernel.tile.rows())
    }

    /// The low bits of a kept score that number its cell within its group.
    pub fn cell_mask(&self) -> u32 {
        self.rounds.div_ceil(self.kernel.fold.cell()).next_power_of_two() as u32 - 1
    }

    pub(super) fn rounded_row_bytes(&self, rows: usize) -> u64 {
        self.layout.bytes(self.padded_rows(rows))
    }

    pub(super) fn key_bytes(&self, rows: usize) -> u64 {
        word_bytes([rows, 3, self.groups])
    }
}

/// Measured on an H200: the copy engine slows a tile that is bound by memory by a tenth, and
/// slack between the planes of the tallest tile speeds it up by a sixth.
fn variant(
    tile: FilterTile,
    precision: Precision,
    fold: Fold,
    offsets: bool,
    device: &Device,
) -> FilterKernel {
    let bulk = device.capabilities.bulk_copy && tile.rows() > 16;
    FilterKernel {
        tile,
        precision,
        fold,
        offsets,
        bulk,
        slack: usize::from(tile.stages > 3 && tile.planes() > 4),
    }
}

fn tiles(device: &Device) -> impl Iterator<Item = FilterTile> + '_ {
    let fits = |&tile: &FilterTile| {
        device
            .admit(&Kernel::Route(RouteKernel::Filter(variant(
                tile,
                Precision::Half,
                Fold::Squares,
                false,
                device,
            ))))
            .is_ok()
    };
    FilterTile::ALL.into_iter().filter_map(|tile| tile.fitted(device)).filter(fits)
}

/// The shortest tile that holds all the rows, or the tallest.
fn choose_tile(rows: usize, device: &Device) -> Option<FilterTile> {
    tiles(device).filter(|tile| tile.rows() >= rows).last().or_else(|| tiles(device).next())
}

/// The cell size with the least cost in picoseconds a row, as measured on an H200: ranking
/// takes six operations a cell, and rescoring reads every item of each surviving cell.
fn choose_cell(tile: FilterTile, candidates: usize, kept: usize, dim: usize) -> usize {
    let cost =
        |&cell: &usize| candidates / 15 * (5 + cell) / cell + (kept * cell).max(24) * (3 * dim / 2 + 35);
    cells(tile).min_by_key(cost).unwrap_or(1)
}

/// Short tiles are bound by memory, and gain nothing from cells.
fn cells(tile: FilterTile) -> impl Iterator<Item = usize> {
    Fold::CELLS.into_iter().filter(move |&cell| cell == 1 || tile.rows() >= 128)
}

/// The smallest cube of at least `wanted` units, or else the largest that fits.
fn choose_pool(wanted: usize, kept: usize, block: usize, staged: bool, device: &Device) -> Option<PoolShape> {
    let fits = |&pool: &PoolShape| {
        let kernel = Kernel::Route(RouteKernel::Rescore { pool, staged, l2: false });
        pool.units >= kept && pool.round() >= block && device.admit(&kernel).is_ok()
    };
    let pools = POOL_UNITS.into_iter().map(|units| PoolShape::new(units, device)).filter(fits);
    pools.clone().find(|pool| pool.units >= wanted).or_else(|| pools.clone().next_back())
}

/// The variants of the tensor-core kernels.
pub(super) fn variants(device: &Device) -> Vec<RouteKernel> {
    let mut all = Vec::new();
    if !device.capabilities.tensor_cores {
        return all;
    }
    for precision in [Precision::Half, Precision::Byte] {
        all.extend([8, 32].map(|lanes| RouteKernel::RoundItems { precision, lanes }));
        all.extend([8, 32].map(|lanes| RouteKernel::RoundRows { precision, lanes }));
    }
    for flag in [false, true] {
        for tile in tiles(device) {
            let folds =
                cells(tile).flat_map(|cell| [Fold::Max(cell), Fold::MaxAbs(cell)]).chain([Fold::Squares]);
            for fold in folds {
                let precisions =
                    [Precision::Half].into_iter().chain((tile.rows() == 16).then_some(Precision::Byte));
                all.extend(
                    precisions
                        .map(|precision| RouteKernel::Filter(variant(tile, precision, fold, flag, device))),
                );
            }
        }
        for pool in POOL_UNITS.map(|units| PoolShape::new(units, device)) {
            all.extend([false, true].map(|staged| RouteKernel::Rescore { pool, staged, l2: flag }));
        }
    }
    all
}
