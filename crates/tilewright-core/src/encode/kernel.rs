//! The encode kernels as values, and what they ask of a device.

use super::{AtomsShape, Family, FamilyKind, Precision};
use crate::{Device, Kernel, Refusal, fit::choose_cube};
use std::fmt;

/// A compiled variant of the solver: it projects rows on decoders, then solves and proves each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SolveKernel {
    /// The family that it is unrolled for.
    pub family: Family,
    /// Its arithmetic.
    pub precision: Precision,
    /// This many units read as many rows together, so that each value of the decoder serves them all.
    pub lanes: usize,
    /// Whether rows are read 16 bytes at a time.
    pub wide: bool,
    /// Units in its cube; a multiple of `lanes`.
    pub units: u32,
}

impl SolveKernel {
    /// Sums that the lanes exchange at a time.
    pub const EXCHANGED: usize = 3;

    /// Fours of each row that a unit reads in one turn, when this many `lanes` share the row.
    pub const fn depth(lanes: usize) -> usize {
        if lanes > 2 { 1 } else { 2 }
    }

    pub(super) fn on(device: &Device, shape: &AtomsShape, precision: Precision) -> Result<Self, Refusal> {
        // Rows take unequal times and a cube lasts as long as its slowest, so cubes are small.
        let units = choose_cube(64, device)?;
        // Reading the decoder bounds the speed, so rows share each read if they can.
        let shared = shape.atoms == 1 && precision == Precision::Single;
        let lanes = if shared { 1 << units.trailing_zeros().min(3) } else { 1 };
        let kernel =
            Self { family: shape.family, precision, lanes, wide: shape.width.is_multiple_of(4), units };
        Ok(if 4 * kernel.shared_words() <= device.limits.max_shared_bytes {
            kernel
        } else {
            Self { lanes: 1, ..kernel }
        })
    }

    /// The rows of the decoder that one pass over the rows takes: as many as their sums have registers.
    pub fn pass_rows(&self) -> usize {
        let basis = self.family.basis_len();
        basis.div_ceil(basis.div_ceil(184 / self.lanes - 2))
    }

    /// Words of shared memory. A word of padding for each lane spreads the reads over the banks.
    pub fn shared_words(&self) -> usize {
        if self.lanes > 1 { Self::EXCHANGED * self.lanes * (self.units as usize + 1) } else { 0 }
    }
}

/// A compiled variant of the gathering of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GatherKernel {
    /// Units in its cube.
    pub units: u32,
}

impl GatherKernel {
    /// The units that copy one row.
    pub fn team(self) -> usize {
        1 << self.units.trailing_zeros().min(4)
    }
}

/// A compiled variant of one of the encode kernels. None needs plane operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EncodeKernel {
    /// Copies listed rows side by side, for route or for the host.
    Gather(GatherKernel),
    /// Fits each row to each of its candidates.
    Solve(SolveKernel),
    /// Keeps each row's best fit, and lists the rows that need another round.
    Pick {
        /// Units in its cube.
        units: u32,
    },
}

impl EncodeKernel {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Gather(_) => "encode_gather",
            Self::Solve(_) => "encode_solve",
            Self::Pick { .. } => "encode_pick",
        }
    }

    pub(crate) fn units(&self) -> u32 {
        match *self {
            Self::Gather(GatherKernel { units })
            | Self::Solve(SolveKernel { units, .. })
            | Self::Pick { units } => units,
        }
    }

    pub(crate) fn shared_bytes(&self) -> usize {
        4 * match self {
            Self::Gather(gather) => gather.units as usize,
            Self::Solve(solve) => solve.shared_words(),
            Self::Pick { .. } => 0,
        }
    }

    pub(crate) fn arrays(&self) -> u32 {
        if let Self::Solve(SolveKernel { precision: Precision::Double, .. }) = self { 4 } else { 3 }
    }

    /// The variants that a plan for `device` can name. The solver is compiled for each family, and
    /// those listed are a small one of each kind, with every way of reading rows among them.
    pub fn catalogue(device: &Device) -> Vec<Kernel> {
        use {FamilyKind::*, Precision::*};
        let usual = [
            (Circle, 1, 3, 1, 64, Single),
            (Circle, 1, 3, 1, 3, Double),
            (Circle, 1, 3, 4096, 64, Single),
            (Patch, 3, 2, 1, 3, Single),
            (Torus, 2, 2, 1, 64, Single),
            (Cylinder, 2, 1, 1, 64, Single),
            (Sphere, 2, 2, 1, 64, Single),
            (Sphere, 2, 2, 1, 64, Double),
        ];
        let usual = usual.into_iter().filter(|variant| variant.5 == Single || device.capabilities.doubles);
        let solvers = usual.filter_map(|(kind, dim, order, atoms, width, precision)| {
            let shape = AtomsShape::new(Family::new(kind, dim, order).ok()?, atoms, width);
            SolveKernel::on(device, &shape, precision).ok().map(Self::Solve)
        });
        let others = choose_cube(128, device)
            .map(|units| [Self::Gather(GatherKernel { units }), Self::Pick { units }]);
        let kernels = solvers.chain(others.into_iter().flatten()).map(Kernel::Encode);
        kernels.filter(|kernel| device.admit(kernel).is_ok()).collect()
    }
}

impl fmt::Display for EncodeKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        let Self::Solve(SolveKernel { family, precision, lanes, wide, .. }) = self else { return Ok(()) };
        write!(f, " {family} {precision} {lanes}×{}", if *wide { 4 } else { 1 })
    }
}
