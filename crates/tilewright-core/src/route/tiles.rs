//! Admission of a route to a GPU, and the width of its score tiles.

/// How the scores of some rows against a dictionary are cut into tiles of whole columns.
///
/// A tile is at least one item wide, so it exceeds a budget smaller than `n_rows`. The full
/// route plan therefore splits the rows first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DictionaryScoreRoutePlan {
    /// Rows to score.
    pub n_rows: usize,
    /// Items in the dictionary.
    pub n_items: usize,
    /// Length of a row and of an item.
    pub feature_dim: usize,
    /// The fewest scores that are worth a GPU.
    pub device_min_score_elems: usize,
    /// The most scores to hold at once.
    pub max_tile_score_elems: usize,
    /// Items in a tile; 0 for a degenerate shape.
    pub tile_items: usize,
    /// Tiles that cover the dictionary; 0 for a degenerate shape.
    pub tile_count: usize,
    /// Whether there are enough scores for a GPU.
    pub device_admitted: bool,
    /// Size of one tile of f32 scores, saturating.
    pub peak_score_bytes: usize,
    /// Multiplications and additions in all the dot products, saturating.
    pub dot_flops_lower_bound: u128,
}

impl DictionaryScoreRoutePlan {
    /// The default for `device_min_score_elems`.
    pub const DEFAULT_MIN_SCORE_ELEMS: usize = 1 << 20;
    /// The default for `max_tile_score_elems`.
    pub const DEFAULT_TILE_SCORE_ELEMS: usize = 1 << 21;

    /// Plans under the given budgets. Allocates nothing and never panics.
    pub fn with_limits(
        n_rows: usize,
        n_items: usize,
        feature_dim: usize,
        device_min_score_elems: usize,
        max_tile_score_elems: usize,
    ) -> Self {
        let live = n_rows > 0 && n_items > 0 && feature_dim > 0;
        let tile_items = if live { (max_tile_score_elems / n_rows).clamp(1, n_items) } else { 0 };
        Self {
            n_rows,
            n_items,
            feature_dim,
            device_min_score_elems,
            max_tile_score_elems,
            tile_items,
            tile_count: if live { n_items.div_ceil(tile_items) } else { 0 },
            device_admitted: live && n_rows.saturating_mul(n_items) >= device_min_score_elems,
            peak_score_bytes: n_rows.saturating_mul(tile_items).saturating_mul(size_of::<f32>()),
            dot_flops_lower_bound: [n_rows, n_items, feature_dim]
                .into_iter()
                .fold(2, |flops, n| flops.saturating_mul(n as u128)),
        }
    }

    /// Plans under the default budgets.
    pub fn default_for_shape(n_rows: usize, n_items: usize, feature_dim: usize) -> Self {
        let (min, tile) = (Self::DEFAULT_MIN_SCORE_ELEMS, Self::DEFAULT_TILE_SCORE_ELEMS);
        Self::with_limits(n_rows, n_items, feature_dim, min, tile)
    }

    /// Whether a dimension is 0, so that there is nothing to compute.
    pub const fn is_degenerate(self) -> bool {
        self.n_rows == 0 || self.n_items == 0 || self.feature_dim == 0
    }
}
