//! What a route returns, and the prepared dictionary that returns it.

use super::{RoutePlan, RouteShape};
use crate::{Buffer, Progress, Report, Result, host::zeroed_vec};

/// The index in a slot that no item fills. Its score is NaN.
pub const EMPTY_INDEX: u32 = u32::MAX;

/// The answer to a route.
#[derive(Clone, Debug)]
pub struct Routed<Words = Vec<u32>, Floats = Vec<f32>> {
    /// `rows × top` item or block indices, best first, the lower index first among equals.
    pub indices: Words,
    /// Their scores.
    pub scores: Floats,
    /// The filled slots of each row.
    pub counts: Words,
    /// Rows with a score that is NaN or infinite in f32. Their count is 0.
    pub invalid_rows: usize,
    /// Rows that the tensor-core filter handed to the plain scan, counted once for each shard.
    pub rescanned_rows: usize,
    /// What was to run.
    pub plan: RoutePlan,
    /// What ran.
    pub report: Report,
}

/// The answer to a route, left in the backend's memory.
pub type ResidentRouted = Routed<Buffer<u32>, Buffer<f32>>;

impl Routed {
    /// Indices, scores and counts for a backend to fill. With nothing to score, they are the answer.
    pub fn allocate(shape: &RouteShape) -> Result<(Vec<u32>, Vec<f32>, Vec<u32>)> {
        let slots = shape.rows * shape.top;
        let (mut indices, mut scores) = (zeroed_vec(slots)?, zeroed_vec(slots)?);
        if shape.is_empty() {
            indices.fill(EMPTY_INDEX);
            scores.fill(f32::NAN);
        }
        Ok((indices, scores, zeroed_vec(shape.rows)?))
    }
}

impl<Words, Floats> Routed<Words, Floats> {
    /// The same answer in other arrays. For backends.
    pub fn holding<W, F>(self, indices: W, scores: F, counts: W) -> Routed<W, F> {
        let Self { invalid_rows, rescanned_rows, plan, report, .. } = self;
        Routed { indices, scores, counts, invalid_rows, rescanned_rows, plan, report }
    }

    /// Notes in the report the rows that were invalid or rescanned. For backends.
    #[must_use]
    pub fn noted(mut self) -> Self {
        let notes = [
            (self.invalid_rows, "rows with a NaN or infinite score, given count 0"),
            (self.rescanned_rows, "rows that the filter could not settle, scanned in f32"),
        ];
        let notes = notes.into_iter().filter(|(rows, _)| *rows > 0);
        self.report.notes.extend(notes.map(|(rows, what)| format!("{what}: {rows}")));
        self
    }
}

impl ResidentRouted {
    /// Copies the answer to the host.
    pub fn to_host(&self) -> Result<Routed> {
        Ok(self.clone().holding(self.indices.to_vec()?, self.scores.to_vec()?, self.counts.to_vec()?))
    }
}

/// A dictionary prepared on one backend.
pub trait Router: Send + Sync {
    /// Routes row-major host `rows`, telling `progress` as they finish. A GPU is held
    /// meanwhile, so `progress` must not call on it.
    fn route_with_progress(&self, rows: &[f32], top: usize, progress: Progress<'_>) -> Result<Routed>;

    /// Routes row-major host `rows`.
    fn route(&self, rows: &[f32], top: usize) -> Result<Routed> {
        self.route_with_progress(rows, top, &|_| ())
    }

    /// Routes rows that are in the backend's memory, and leaves the answer there.
    fn route_resident(&self, rows: &Buffer<f32>, top: usize) -> Result<ResidentRouted>;
}
