//! The pieces that fit any job to a device: fold a grid, choose a cube, fit shared memory, and
//! split work by binding and by memory budget.
//!
//! ```
//! use tilewright_core::{Device, fit};
//!
//! let device = Device::profile("webgpu-compat")?;
//! let units = fit::choose_cube(256, &device)?;
//! let pieces = fit::split_by_binding(100_000_000, 4, &device)?;
//! for piece in pieces.ranges() {
//!     let grid = fit::Grid::fold(piece.len().div_ceil(units as usize) as u64, &device.limits)?;
//!     assert!(grid.x <= 65_535 && grid.cubes() * u64::from(units) >= piece.len() as u64);
//! }
//! assert_eq!((units, pieces.count()), (128, 3));
//! # Ok::<(), tilewright_core::Error>(())
//! ```

use crate::{Device, GpuLimits, Limit, Refusal};
use serde::Serialize;
use std::{fmt, ops::Range};

/// The cubes of a launch along each axis.
///
/// A kernel numbers its cube `x + X·(y + Y·z)`, which is CubeCL's `CUBE_POS`, and returns at
/// once if that is past the work: a folded grid may hold a few spare cubes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Grid {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

impl Grid {
    /// The most cubes that one launch can hold, such that each has a 32-bit number.
    pub fn capacity(limits: &GpuLimits) -> u64 {
        let (x, y, z) = limits.max_cube_count;
        (u64::from(x) * u64::from(y)).saturating_mul(z.into()).min(1 << 31)
    }

    /// Folds `cubes` cubes into a legal grid with fewer than `y·z + z` to spare.
    /// No cubes give an empty grid, which must not be launched.
    pub fn fold(cubes: u64, limits: &GpuLimits) -> Result<Self, Refusal> {
        Limit::Grid.check("the grid", cubes, Self::capacity(limits))?;
        if cubes == 0 {
            return Ok(Self { x: 0, y: 1, z: 1 });
        }
        let (max_x, max_y, _) = limits.max_cube_count;
        let z = cubes.div_ceil(u64::from(max_x) * u64::from(max_y));
        let layer = cubes.div_ceil(z);
        let y = layer.div_ceil(max_x.into());
        Ok(Self { x: layer.div_ceil(y) as u32, y: y as u32, z: z as u32 })
    }

    /// The cubes launched, spare ones included.
    pub fn cubes(self) -> u64 {
        u64::from(self.x) * u64::from(self.y) * u64::from(self.z)
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}×{}×{}", self.x, self.y, self.z)
    }
}

/// The units of a one-dimensional cube: `wanted`, or as many as the device allows. Where the
/// cube is cut short it keeps whole planes if it can.
pub fn choose_cube(wanted: u32, device: &Device) -> Result<u32, Refusal> {
    let most = device.limits.max_units_1d();
    Limit::Units.check("a kernel", 1, most.into())?;
    Ok(match device.plane_width() {
        Some(width) if (width..wanted).contains(&most) => most - most % width,
        _ => wanted.clamp(1, most),
    })
}

/// How many of `wanted` elements fit in shared memory beside `fixed_bytes`. At least one must.
pub fn fit_shared(
    wanted: usize,
    element_bytes: usize,
    fixed_bytes: usize,
    limits: &GpuLimits,
) -> Result<usize, Refusal> {
    let room = limits.max_shared_bytes as u64;
    most_that_fit(Limit::Shared, element_bytes as u64, fixed_bytes as u64, room).map(|most| most.min(wanted))
}

/// Splits `total` elements so that each piece fits one binding and starts at an offset that
/// can be bound, as it must when the pieces are views of one buffer.
pub fn split_by_binding(total: usize, element_bytes: u64, device: &Device) -> Result<Split, Refusal> {
    let room = device.max_array_bytes();
    if (total as u64).saturating_mul(element_bytes) <= room {
        return Ok(Split::even(total, total, 1));
    }
    // The fewest elements whose size is a multiple of the alignment.
    let step = (device.alignment >> element_bytes.trailing_zeros()).max(1);
    let steps = most_that_fit(Limit::Binding, step.saturating_mul(element_bytes), 0, room)?;
    Ok(Split::even(total, steps * step as usize, step as usize))
}

/// Splits `total` elements so that a piece and `fixed_bytes` fit in `budget` bytes together.
pub fn split_by_budget(
    total: usize,
    element_bytes: u64,
    fixed_bytes: u64,
    budget: u64,
) -> Result<Split, Refusal> {
    let most = most_that_fit(Limit::Memory, element_bytes, fixed_bytes, budget)?;
    Ok(Split::even(total, most, 1))
}

fn most_that_fit(limit: Limit, each: u64, fixed: u64, room: u64) -> Result<usize, Refusal> {
    limit.check("the smallest piece", fixed.saturating_add(each), room)?;
    let most = (room - fixed).checked_div(each).unwrap_or(u64::MAX);
    Ok(usize::try_from(most).unwrap_or(usize::MAX))
}

/// `0..total` cut into consecutive pieces of one length; the last may be shorter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Split {
    total: usize,
    piece: usize,
}

impl Split {
    /// Pieces of exactly `piece` elements, or of one if that is 0.
    pub fn new(total: usize, piece: usize) -> Self {
        Self { total, piece: piece.max(1).min(total) }
    }

    /// The fewest pieces of at most `most` elements, as equal as they can be. Their length is a
    /// multiple of `step` whenever `most` has room for one.
    pub fn even(total: usize, most: usize, step: usize) -> Self {
        if total <= most {
            return Self::new(total, total);
        }
        let step = if (1..=most).contains(&step) { step } else { 1 };
        let count = total.div_ceil((most - most % step).max(1));
        Self::new(total, total.div_ceil(count).next_multiple_of(step))
    }

    /// The elements in all.
    pub fn total(self) -> usize {
        self.total
    }

    /// The length of the longest piece.
    pub fn piece(self) -> usize {
        self.piece
    }

    /// The number of pieces.
    pub fn count(self) -> usize {
        self.total.div_ceil(self.piece.max(1))
    }

    /// Piece number `index`, which is below [`count`](Self::count).
    pub fn range(self, index: usize) -> Range<usize> {
        let start = index * self.piece;
        start..start + self.piece.min(self.total - start)
    }

    /// Every piece, in order.
    pub fn ranges(self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        (0..self.count()).map(move |index| self.range(index))
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} × {}", self.count(), self.piece)
    }
}
