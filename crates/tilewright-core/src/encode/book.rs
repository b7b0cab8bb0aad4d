//! How atoms lie on a GPU: for each, its f32 table and then its decoder's padded rows.

use super::{AtomsShape, Layout, Precision, SolveKernel};
use crate::{Allocation, Device, Limit, Result, fit::Split};

/// The layout of atoms on a device. It does not depend on the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BookPlan {
    /// The atoms.
    pub shape: AtomsShape,
    /// The solver of every row.
    pub single: SolveKernel,
    /// The solver of the rows that it leaves, if the device has f64. If not, the host takes them.
    pub double: Option<SolveKernel>,
    /// The atoms, cut into shards that each fit a binding. All stay on the device.
    pub shards: Split,
    /// Entries in an atom's table.
    pub table_len: usize,
    /// Values between two rows of a decoder.
    pub pitch: usize,
}

impl BookPlan {
    /// Lays out the atoms.
    pub fn new(shape: &AtomsShape, device: &Device) -> Result<Self> {
        shape.validate()?;
        let single = SolveKernel::on(device, shape, Precision::Single)?;
        let doubles = device.capabilities.doubles && device.max_arrays > 3;
        let mut plan = Self {
            shape: *shape,
            single,
            double: doubles.then(|| SolveKernel::on(device, shape, Precision::Double)).transpose()?,
            shards: Split::new(shape.atoms, 1),
            table_len: Layout::new(shape.family).len,
            // Whole turns of the lanes, and so at least eight values.
            pitch: shape.width.next_multiple_of(4 * single.lanes * SolveKernel::depth(single.lanes)),
        };
        let atom_bytes = plan.allocations().map(|allocation| allocation.bytes).into_iter().max().unwrap_or(1);
        Limit::Binding.check("one atom", atom_bytes, device.max_array_bytes())?;
        plan.shards = Split::even(shape.atoms, (device.max_array_bytes() / atom_bytes) as usize, 1);
        Ok(plan)
    }

    /// The words of one atom.
    pub fn atom_words(&self) -> usize {
        self.table_len + self.shape.family.basis_len() * self.pitch
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> u64 {
        Allocation::sum(self.allocations())
    }

    /// The shards of the atoms, then those of their f64 tables.
    pub fn allocations(&self) -> [Allocation; 2] {
        let (atoms, copies) = (self.shards.piece() as u64, self.shards.count());
        [
            Allocation { name: "atoms", bytes: 4 * atoms * self.atom_words() as u64, copies },
            Allocation {
                name: "their f64 tables",
                bytes: 8 * atoms * self.table_len as u64,
                copies: if self.double.is_some() { copies } else { 0 },
            },
        ]
    }
}
