//! What a raster job returns.

use super::RasterPlan;
use crate::Report;

/// The answer to a raster job.
#[derive(Clone, Debug)]
pub struct Rastered<Values = Vec<f32>> {
    /// Each layer in turn, row by row. A missing cell is NaN.
    pub values: Values,
    /// What was to run.
    pub plan: RasterPlan,
    /// What ran.
    pub report: Report,
}
