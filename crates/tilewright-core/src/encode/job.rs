//! What an encode is asked to do.

use super::{Family, Fit};
use crate::{
    Error, Result,
    route::{DictionaryShape, Rank},
};
use std::fmt;

/// The longest row.
pub const MAX_WIDTH: usize = 1 << 16;
/// The most atoms in a dictionary.
pub const MAX_ATOMS: usize = 1 << 22;
/// The most atoms that one row is encoded against.
pub const MAX_CANDIDATES: usize = 1 << 16;

/// A row is scaled before it is squared if the exponent bits of its largest value are outside these.
#[doc(hidden)]
pub const PLAIN_EXPONENTS: [u32; 2] = [127 - 40, 127 + 40];
/// The rows below and above them are multiplied by 2 to the minus this.
#[doc(hidden)]
pub const SHIFTS: [i32; 2] = [-70, 84];

/// The shape of a dictionary of atoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AtomsShape {
    /// Their family.
    pub family: Family,
    /// How many there are.
    pub atoms: usize,
    /// The length of a row.
    pub width: usize,
    /// The most of them that one row is encoded against.
    pub candidates: usize,
}

/// One try at the rows whose atom is not yet proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Round {
    /// The atoms that each row is encoded against.
    pub candidates: usize,
    /// Whether route chooses them, with one more as the rival. If not, they are all the atoms.
    pub routed: bool,
    /// Whether no round follows.
    pub last: bool,
}

impl AtomsShape {
    /// A dictionary that tries as many candidates as a row needs.
    pub fn new(family: Family, atoms: usize, width: usize) -> Self {
        Self { family, atoms, width, candidates: MAX_CANDIDATES }
    }

    /// Rejects shapes that describe no job.
    pub fn validate(&self) -> Result<()> {
        let sizes = [
            ("values in a row", self.width, MAX_WIDTH),
            ("atoms", self.atoms, MAX_ATOMS),
            ("candidates", self.candidates, MAX_CANDIDATES),
        ];
        match sizes.into_iter().find(|&(_, size, most)| !(1..=most).contains(&size)) {
            Some((what, size, most)) => {
                Err(Error::Input(format!("there are {size} {what}; there must be from 1 to {most}")))
            }
            None => Ok(()),
        }
    }

    /// The rounds, each with eight times the candidates of the one before. A few atoms, or atoms
    /// whose spans may hold every row whole, are not worth routing.
    pub fn rounds(&self) -> impl Iterator<Item = Round> + use<> {
        let (atoms, most) = (self.atoms, self.candidates.min(self.atoms));
        let first = if atoms <= 4 || self.width <= self.family.basis_len() { most } else { 1 };
        let counts =
            std::iter::successors(Some(first), move |&count| (count < most).then(|| most.min(8 * count)));
        counts.map(move |candidates| Round {
            candidates,
            routed: candidates < atoms,
            last: candidates == most,
        })
    }

    /// The dictionary of spans that route ranks, if any round asks it to.
    pub fn spans(&self) -> Option<DictionaryShape> {
        let basis = self.family.basis_len();
        self.rounds()
            .any(|round| round.routed)
            .then(|| DictionaryShape::new(self.atoms * basis, self.width, Rank::Block(basis)))
    }

    /// The shape of an encode of `values` row-major values, with this many amplitudes if any.
    pub fn encode(&self, values: usize, amplitudes: Option<usize>) -> Result<EncodeShape> {
        let (rows, width) = (values / self.width, self.width);
        match amplitudes {
            _ if rows * width != values => {
                Err(Error::Input(format!("{values} values do not make whole rows of {width}")))
            }
            Some(count) if count != rows => {
                Err(Error::Input(format!("there are {count} amplitudes for {rows} rows")))
            }
            _ => Ok(EncodeShape { rows, atoms: *self }),
        }
    }

    /// The same for host slices, with a place in `fits` for each row.
    pub fn encode_into(&self, rows: &[f32], amplitudes: Option<&[f32]>, fits: &[Fit]) -> Result<EncodeShape> {
        match self.encode(rows.len(), amplitudes.map(<[f32]>::len))? {
            shape if shape.rows == fits.len() => Ok(shape),
            shape => Err(Error::Input(format!("there are {} fits for {} rows", fits.len(), shape.rows))),
        }
    }
}

/// The shape of an encode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EncodeShape {
    /// Rows to encode.
    pub rows: usize,
    /// What they are projected on.
    pub atoms: AtomsShape,
}

impl EncodeShape {
    /// Rejects shapes that describe no job.
    pub fn validate(&self) -> Result<()> {
        self.atoms.validate()?;
        match self.rows.checked_mul(self.atoms.width.max(Fit::WORDS)) {
            Some(values) if values <= isize::MAX as usize / 8 => Ok(()),
            _ => Err(Error::Input(format!("{} rows are more than memory can address", self.rows))),
        }
    }
}

impl fmt::Display for EncodeShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, atoms: AtomsShape { family, atoms, width, .. } } = *self;
        match atoms {
            1 => write!(f, "encode {rows} rows × {width} on a {family}"),
            _ => write!(f, "encode {rows} rows × {width} on {atoms} atoms, each a {family}"),
        }
    }
}
