//! The run-time arguments of the compare kernels. Positions count words.

#![allow(missing_docs, reason = "CubeType derives an undocumented twin of each struct")]

use crate::define::scalars;
use cubecl::prelude::*;

scalars! {
    /// One unit compares each pair from `first` to `end`.
    PairArgs {
        first,
        end,
        /// Pairs in the batch.
        pairs,
        fields,
        /// 1 for raw measures, 0 for levels and scores.
        raw,
        /// The bits of the prior's log2 odds, an f32.
        prior,
        /// The sheet's first right record.
        right_start,
        /// Records that a left and a right index can name.
        lefts,
        rights,
    }
}

scalars! {
    /// A sheet of all the distinct values of a field, and the cubes that compare them.
    TableArgs {
        first_cube,
        cubes,
        field,
        values,
        table_at,
        /// Words in a row of the table.
        stride,
    }
}

scalars! {
    /// A tile. A cube takes a group of its left records against a chunk of their runs.
    TileArgs {
        /// Records in the sheet.
        records,
        fields,
        /// The first left record, and how many there are.
        left,
        lefts,
        /// The left and right records of a cube.
        group,
        span,
        /// Where in the book the runs are.
        runs_at,
        /// The bits of the least weight to list, an i32.
        threshold,
        /// Slots of the histogram, or 0 for none; for a screen, room for candidates.
        slots,
        /// Where in the findings the list is, and its room.
        list_at,
        listed,
        /// The candidates to sift.
        first,
        end,
    }
}
