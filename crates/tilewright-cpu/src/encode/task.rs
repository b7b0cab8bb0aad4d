//! One thread's share of an encode: batches of rows, each taken through every round.

use super::{
    Dictionary,
    pick::{Need, pick},
    solve::{Pair, Solve, Solver, shift_of},
};
use std::time::Instant;
use tilewright_core::{
    Result,
    encode::{Fit, Precision, Round, Tally, program::Number},
    route::Router,
    watch::Stage,
};

/// Some rows, and the places of their fits.
pub struct Batch<'a> {
    pub rows: &'a [f32],
    pub amplitudes: Option<&'a [f32]>,
    pub fits: &'a mut [Fit],
}

pub struct Task<'a> {
    dictionary: &'a Dictionary,
    stage: &'a Stage,
    /// The most pairs to hold at once.
    pairs: usize,
    single: Option<Solver<'a, f32>>,
    double: Option<Solver<'a, f64>>,
    fits: Vec<Fit>,
    pub tally: Tally,
    /// The most memory that one of its routes held.
    pub route_bytes: u64,
}

impl<'a> Task<'a> {
    pub fn new(dictionary: &'a Dictionary, stage: &'a Stage, pairs: usize) -> Self {
        Self {
            dictionary,
            stage,
            pairs,
            single: None,
            double: None,
            fits: Vec::new(),
            tally: Tally::default(),
            route_bytes: 0,
        }
    }

    /// The best `top` atoms of each listed row, and their scores.
    fn route(&mut self, rows: &[f32], list: &[usize], top: usize) -> Result<(Vec<u32>, Vec<f32>)> {
        let width = self.dictionary.atoms.shape().width;
        let mut gathered = vec![0.0; list.len() * width];
        for (to, row) in gathered.chunks_mut(width).zip(list.iter().map(|row| &rows[row * width..][..width]))
        {
            if let Some(scale) = shift_of(row).map(|shift| (-shift as f32).power()) {
                to.iter_mut().zip(row).for_each(|(to, value)| *to = value * scale);
            }
        }
        let routed = self.dictionary.spans.route(&gathered, top)?;
        self.route_bytes = self.route_bytes.max(routed.report.peak_bytes);
        Ok((routed.indices, routed.scores))
    }

    /// Fits the listed rows, and returns those that need more candidates and those that need f64.
    fn round(
        &mut self,
        batch: &mut Batch<'_>,
        list: &[usize],
        round: Round,
        precision: Precision,
    ) -> Result<[Vec<usize>; 2]> {
        let (dictionary, count, mut open) = (self.dictionary, round.candidates, [Vec::new(), Vec::new()]);
        let width = dictionary.atoms.shape().width;
        for list in list.chunks((self.pairs / count).max(1)) {
            self.stage.check()?;
            let routed = round.routed.then(|| self.route(batch.rows, list, count + 1)).transpose()?;
            let pair = |number: usize| {
                let (place, candidate) =
                    if count == 1 { (number, 0) } else { (number / count, number % count) };
                let (row, slots) = (list[place], place * (count + 1));
                let (atom, rival) = match &routed {
                    Some((atoms, scores)) => (atoms[slots + candidate] as usize, scores[slots + count]),
                    None => (candidate, -1.0),
                };
                let amplitude = batch.amplitudes.map_or(1.0, |amplitudes| amplitudes[row]);
                Pair { row: &batch.rows[row * width..][..width], amplitude, atom, rival }
            };
            self.fits.resize(list.len() * count, Fit::INVALID);
            let (simd, fits) = (dictionary.cpu.simd, &mut self.fits[..]);
            if precision == Precision::Single {
                let solver = self.single.get_or_insert_with(|| dictionary.solver(precision));
                simd.dispatch(Solve { solver, fits, pair });
            } else {
                let solver = self.double.get_or_insert_with(|| dictionary.solver(precision));
                simd.dispatch(Solve { solver, fits, pair });
            }
            for (&row, fits) in list.iter().zip(self.fits.chunks(count)) {
                let need;
                (batch.fits[row], need) = pick(fits, !round.last);
                match need {
                    Need::Nothing => {}
                    Need::MoreCandidates => open[0].push(row),
                    Need::MorePrecision => open[1].push(row),
                }
            }
        }
        Ok(open)
    }

    /// Fits the listed rows again in f64, against the candidates of `round`.
    pub fn retry(&mut self, batch: &mut Batch<'_>, list: &[usize], round: Round) -> Result<()> {
        let start = Instant::now();
        self.round(batch, list, round, Precision::Double)?;
        list.iter().for_each(|&row| batch.fits[row].state |= Fit::RETRIED);
        self.tally.retried += list.len();
        self.tally.retry_seconds += start.elapsed().as_secs_f64();
        Ok(())
    }

    pub fn encode(&mut self, batch: &mut Batch<'_>) -> Result<()> {
        let mut list: Vec<_> = (0..batch.fits.len()).collect();
        for round in self.dictionary.atoms.shape().rounds() {
            let [wider, finer] = self.round(batch, &list, round, Precision::Single)?;
            if !finer.is_empty() {
                self.retry(batch, &finer, round)?;
            }
            list = wider;
        }
        batch.fits.iter().for_each(|fit| self.tally.statuses[fit.status() as usize] += 1);
        Ok(())
    }
}
