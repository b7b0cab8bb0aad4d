//! What an encode returns, and the prepared atoms that return it.

use super::{Atoms, AtomsShape, EncodePlan, Fit, Status};
use crate::{Buffer, EncodeDecisionBlocked, Report, Result, host::zeroed_vec};
use std::ops::AddAssign;

/// What became of the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// The rows of each [`Status`], by its number.
    pub statuses: [usize; 4],
    /// Rows that were solved again in f64.
    pub retried: usize,
    /// Those of them that a GPU left to the host.
    pub retried_on_host: usize,
    /// The part of the call's time that the retries took.
    pub retry_seconds: f64,
}

impl Tally {
    /// The rows in all.
    pub fn rows(&self) -> usize {
        self.statuses.iter().sum()
    }

    /// The share of them with this status; 0 if there are none.
    pub fn share(&self, status: Status) -> f64 {
        self.statuses[status as usize] as f64 / self.rows().max(1) as f64
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        let notes = [
            (
                self.statuses[Status::Invalid as usize],
                "invalid rows, not finite in f32 or with an amplitude of 0",
            ),
            (self.retried - self.retried_on_host, "rows that f32 did not settle, solved again in f64"),
            (self.retried_on_host, "rows that f32 did not settle, solved again in f64 on the host"),
        ];
        notes.into_iter().filter(|(rows, _)| *rows > 0).map(|(rows, what)| format!("{what}: {rows}"))
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.statuses = std::array::from_fn(|status| self.statuses[status] + other.statuses[status]);
        self.retried += other.retried;
        self.retried_on_host += other.retried_on_host;
        self.retry_seconds += other.retry_seconds;
    }
}

/// The answer to an encode.
#[derive(Clone, Debug)]
pub struct Encoded<Fits = Vec<Fit>> {
    /// A fit for each row.
    pub fits: Fits,
    /// What became of them.
    pub tally: Tally,
    /// Why `auto` used no GPU, if it looked for one.
    pub blocked: Option<EncodeDecisionBlocked>,
    /// What was to run.
    pub plan: EncodePlan,
    /// What ran.
    pub report: Report,
}

impl Encoded<()> {
    /// An answer whose fits lie elsewhere. For backends.
    pub fn new(atoms: &Atoms, tally: Tally, plan: EncodePlan, mut report: Report) -> Self {
        report.notes.extend(atoms.note().into_iter().chain(tally.notes()));
        Self { fits: (), tally, blocked: None, plan, report }
    }

    /// Counts in a `later` call of the same encoder, as if this one had taken its rows too.
    pub fn absorb(&mut self, later: &Self) {
        let (report, outdated) = (&mut self.report, Vec::from_iter(self.tally.notes()));
        self.tally += later.tally;
        report.notes.retain(|note| !outdated.contains(note));
        report.notes.extend(self.tally.notes());
        report.absorb(&later.report);
    }
}

impl<Fits> Encoded<Fits> {
    /// The same answer with its fits in another place.
    pub fn holding<F>(self, fits: F) -> Encoded<F> {
        let Self { tally, blocked, plan, report, .. } = self;
        Encoded { fits, tally, blocked, plan, report }
    }
}

impl Encoded<Buffer<Fit>> {
    /// Copies the answer to the host.
    pub fn to_host(&self) -> Result<Encoded> {
        Ok(self.clone().holding(self.fits.to_vec()?))
    }
}

/// Atoms prepared on one backend. Without `amplitudes`, each row's is 1.
pub trait Encoder: Send + Sync {
    /// The atoms' shape.
    fn shape(&self) -> &AtomsShape;

    /// Encodes row-major host `rows` into `fits`, which has a place for each. After an error they
    /// may hold anything.
    fn encode_into(&self, rows: &[f32], amplitudes: Option<&[f32]>, fits: &mut [Fit]) -> Result<Encoded<()>>;

    /// The same, but `auto` takes a GPU if it has one, even where the CPU would be done sooner.
    fn encode_for_verdict(
        &self,
        rows: &[f32],
        amplitudes: Option<&[f32]>,
        fits: &mut [Fit],
    ) -> Result<Encoded<()>> {
        self.encode_into(rows, amplitudes, fits)
    }

    /// Encodes rows that are in the backend's memory, and leaves the fits there.
    fn encode_resident(
        &self,
        rows: &Buffer<f32>,
        amplitudes: Option<&Buffer<f32>>,
    ) -> Result<Encoded<Buffer<Fit>>>;
}

/// Finds the nearest point of the prepared atoms to each of the row-major host `rows`, with its
/// proof. Without `amplitudes`, each row's is 1.
pub fn sae_certified_encode_batch(
    encoder: &dyn Encoder,
    rows: &[f32],
    amplitudes: Option<&[f32]>,
) -> Result<Encoded> {
    let mut fits = blank_fits(encoder, rows, amplitudes)?;
    Ok(encoder.encode_into(rows, amplitudes, &mut fits)?.holding(fits))
}

pub(super) fn blank_fits(
    encoder: &dyn Encoder,
    rows: &[f32],
    amplitudes: Option<&[f32]>,
) -> Result<Vec<Fit>> {
    zeroed_vec(encoder.shape().encode(rows.len(), amplitudes.map(<[f32]>::len))?.rows)
}
