//! The scalars of the encode kernels.

use crate::define::scalars;
use cubecl::prelude::*;

/// The words that open the lists: the rows of each status but global, then the length of each list.
pub const WIDER: usize = 4;
pub const FINER: usize = 5;

scalars! {
    /// One piece of a round. Places in `work` are in words.
    PieceArgs {
        rows,
        /// Whether `work` opens with the rows' numbers in the batch. If not, they count from `first`.
        listed,
        first,
        width,
        candidates,
        /// Whether the candidates and the rival are in `work`. If not, they are all the atoms.
        routed,
        /// 0 if every amplitude is 1.
        amplitudes_at,
        atoms_at,
        scores_at,
        fits_at,
        /// Words between two columns of the fits.
        column,
        /// The atoms of the shard that is bound.
        first_atom,
        end_atom,
        /// Fours of values between two atoms, two tables, and two rows of a decoder; and in a table.
        atom_fours,
        table_stride,
        pitch_fours,
        table_fours,
        /// Where the rows that need more candidates are listed; 0 if there are no more.
        wider_at,
        /// Where the rows that need f64 are listed; 0 if this is f64.
        finer_at,
        /// Whether gathered rows are shifted, as the solver shifts them.
        shifted,
    }
}

/// The number in the batch of the row at this `place` in the piece.
#[cube]
pub fn row_at(work: &Slice<u32>, place: usize, args: PieceArgs) -> usize {
    let mut row = args.first + place;
    if args.listed != 0 {
        row = work[place] as usize;
    }
    row
}
