//! The run-time arguments of the route kernels.
//!
//! A *vector* is four f32 values. Positions in a list count entries, which are two words each.

#![allow(missing_docs, reason = "CubeType derives an undocumented twin of each struct")]

use crate::define::scalars;
use cubecl::prelude::*;

scalars! {
    ScoreArgs {
        rows,
        /// The tile's first item within the shard.
        first,
        /// Items in the tile.
        items,
        /// Vectors in a row.
        vectors,
        /// The vector at which the shard's biases start, one to a vector; 0 if it has none.
        bias_at,
    }
}

scalars! {
    NormArgs {
        /// Norms to compute, over all rows.
        norms,
        block,
    }
}

scalars! {
    /// One cube selects from each segment of each row.
    SelectArgs {
        rows,
        segments,
        /// Entries in a segment.
        segment,
        /// Entries between two rows of the source.
        stride,
        /// Where in a row of the source the entries start.
        offset,
        /// Entries in a row.
        count,
        /// The index of a tile's first candidate.
        first,
        /// Entries between two lists.
        list_stride,
        /// Where in a list the first segment's selection goes.
        out,
        /// Where in a list the spare slot is.
        spare,
        kept,
        /// Slots whose maxima bound the selection.
        slots,
        /// The ranking, as [`key_of`](super::entry::key_of()) takes it.
        order,
    }
}

scalars! {
    SortArgs {
        rows,
        list_stride,
        kept,
        /// Entries in each sorted run.
        run,
        from,
        to,
    }
}

scalars! {
    OutputArgs {
        rows,
        list_stride,
        kept,
        top,
    }
}

scalars! {
    /// Sizes are in words.
    MoveArgs {
        rows,
        width,
        from_stride,
        to_stride,
        /// The first entry of the flagged rows to use.
        first,
        /// The word at which each array's rows start.
        from_at,
        to_at,
    }
}

scalars! {
    RoundArgs {
        /// Rows or candidates that exist.
        count,
        /// The same, padded.
        padded,
        block,
        vectors,
        chunks,
        bias_at,
        /// The bits of the largest magnitude among all the items.
        largest,
        /// 1 if the ranking is by L2.
        l2,
    }
}

scalars! {
    FilterArgs {
        rows,
        row_tiles,
        /// Tiles of rows by groups.
        tiles,
        /// Cubes that share them.
        cubes,
        groups,
        steps,
        chunks,
        /// Candidates in the shard.
        candidates,
        /// The same, padded.
        padded,
        block,
        cell_mask,
        /// The bits of the largest magnitude among all the items.
        largest,
    }
}

scalars! {
    RescoreArgs {
        rows,
        groups,
        /// Candidates in a group.
        rounds,
        cell,
        cell_mask,
        /// Candidates in the shard.
        candidates,
        /// The index of its first.
        first,
        block,
        /// 1 if the ranking is by block norms.
        norms,
        vectors,
        bias_at,
        kept,
        slots,
        order,
        whole_groups,
        /// 1 to tighten the threshold in a second pass.
        tightens,
        /// 1 to write the answer as well as the list.
        last,
    }
}
