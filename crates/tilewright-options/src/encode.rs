//! The family of encode's atoms.

use tilewright::encode::{Family, FamilyKind, MAX_CANDIDATES};

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would print them")]
pub struct Model {
    /// patch, circle, torus, cylinder or sphere
    #[arg(long)]
    family: FamilyKind,
    /// The coordinates of a patch or torus; encode takes it from the decoder if it can
    #[arg(long, value_name = "N")]
    dim: Option<usize>,
    /// The harmonics, or a patch's degree; encode takes it from the decoder
    #[arg(long, value_name = "N")]
    order: Option<usize>,
    /// The most atoms to try for one row
    #[arg(long, value_name = "N", default_value_t = MAX_CANDIDATES)]
    pub candidates: usize,
}

impl Model {
    /// The family of a decoder with a row for each of `basis` functions.
    pub fn family_of(&self, basis: usize) -> tilewright::Result<Family> {
        Family::of_decoder(self.family, self.dim, self.order, basis)
    }

    /// The family, with the usual size wherever none is given.
    pub fn usual_family(&self) -> tilewright::Result<Family> {
        let (dim, order) = match self.family {
            FamilyKind::Circle => (1, 3),
            FamilyKind::Patch | FamilyKind::Sphere => (2, 2),
            FamilyKind::Torus | FamilyKind::Cylinder => (2, 3),
        };
        Family::new(self.family, self.dim.unwrap_or(dim), self.order.unwrap_or(order))
    }
}
