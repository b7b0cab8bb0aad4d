//! Batch sizes for streamed record pairs.

/// Sizes batches of record pairs from a device's free memory.
///
/// A pair takes `136 × fields + 24` bytes. Each field has two strings padded to
/// [`STRING_STRIDE`](Self::STRING_STRIDE), two `u16` lengths and a `u32` level; each pair has two
/// `u64` ids, an `f32` weight and an `f32` probability.
#[derive(Clone, Debug)]
pub struct BatchSizer {
    /// The share of the available memory that a batch may fill.
    pub vram_utilization: f32,
}

impl BatchSizer {
    /// Bytes kept for each string.
    pub const STRING_STRIDE: usize = 64;

    /// A sizer that fills three quarters of the available memory.
    pub fn new() -> Self {
        Self { vram_utilization: 0.75 }
    }

    /// Fills `fraction` of the available memory instead.
    ///
    /// # Panics
    /// If `fraction` is not above 0 and at most 1.
    #[must_use]
    pub fn with_utilization(self, fraction: f32) -> Self {
        assert!(
            fraction > 0.0 && fraction <= 1.0,
            "utilization must be above 0 and at most 1, not {fraction}"
        );
        Self { vram_utilization: fraction }
    }

    /// The most pairs of `num_fields` fields that fit, and at least 1.
    pub fn max_batch_size(&self, available_vram_bytes: u64, num_fields: usize) -> usize {
        let per_field = 2 * (Self::STRING_STRIDE + size_of::<u16>()) + size_of::<u32>();
        let per_pair = 2 * (size_of::<u64>() + size_of::<f32>());
        let bytes = per_field as u128 * num_fields as u128 + per_pair as u128;
        // An f32 of 2^-40 or more is a whole number of 2^-63, so this product is exact.
        let share = (f64::from(self.vram_utilization) * 2f64.powi(63)) as u128;
        let usable = u128::from(available_vram_bytes).saturating_mul(share) >> 63;
        usize::try_from(usable / bytes).unwrap_or(usize::MAX).max(1)
    }

    /// Batches smaller than this run on the CPU.
    pub const fn min_batch_for_gpu() -> usize {
        1_000
    }
}

impl Default for BatchSizer {
    fn default() -> Self {
        Self::new()
    }
}
