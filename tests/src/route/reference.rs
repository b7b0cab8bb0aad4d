//! An independent route in f64, and the check of an answer against it.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use tilewright::route::{EMPTY_INDEX, Items, Rank, Routed};

/// The inputs of a route.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct Problem {
    pub rows: Vec<f32>,
    pub items: Vec<f32>,
    pub dim: usize,
    pub top: usize,
    pub rank: Rank,
    pub bias: Option<Vec<f32>>,
}

/// A score in f64, and how far f32 arithmetic may stray from it.
#[derive(Clone, Copy)]
struct Score {
    value: f64,
    tolerance: f64,
}

impl Problem {
    /// A route by dot product with no bias.
    pub fn new(rows: Vec<f32>, items: Vec<f32>, dim: usize, top: usize) -> Self {
        Self { rows, items, dim, top, rank: Rank::Dot, bias: None }
    }

    /// The dictionary, as the library takes it.
    pub fn dictionary(&self) -> tilewright::Result<Items<'_>> {
        let items = Items::new(&self.items[..], self.dim, self.rank)?;
        self.bias.iter().try_fold(items, |items, bias| items.with_bias(&bias[..]))
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.rows.len() / self.dim
    }

    fn item_score(&self, row: &[f32], index: usize) -> Score {
        let pairs =
            row.iter().zip(&self.items[index * self.dim..]).map(|(&x, &d)| (f64::from(x), f64::from(d)));
        let terms = pairs.map(|(x, d)| if self.rank == Rank::L2 { (x - d) * (x - d) } else { x * d });
        let terms = terms.chain(self.bias.as_ref().map(|bias| f64::from(bias[index])));
        // Each addition rounds its running sum, and each term is rounded at most three times.
        let (value, roundings) = terms.fold((0.0, 0.0), |(sum, roundings): (f64, f64), term| {
            (sum + term, roundings + (sum + term).abs() + 3.0 * term.abs())
        });
        let underflow = self.dim as f64 * f64::from(f32::MIN_POSITIVE);
        Score { value, tolerance: 1.01 * roundings * 2f64.powi(-24) + underflow }
    }

    fn scores(&self, row: &[f32]) -> Vec<Score> {
        let scores: Vec<_> =
            (0..self.items.len() / self.dim).map(|index| self.item_score(row, index)).collect();
        let Rank::Block(block) = self.rank else { return scores };
        let norm = |members: &[Score]| {
            let value = members.iter().map(|score| score.value.powi(2)).sum::<f64>().sqrt();
            let carried = members.iter().map(|score| score.tolerance.powi(2)).sum::<f64>().sqrt();
            Score { value, tolerance: carried + (block + 6) as f64 * 2f64.powi(-24) * value }
        };
        scores.chunks(block).map(norm).collect()
    }

    fn merit(&self, score: f64) -> f64 {
        match self.rank {
            Rank::Abs => score.abs(),
            Rank::L2 => -score,
            _ => score,
        }
    }

    /// The best `top` of a row in f64, the lower index first among equals.
    pub fn best(&self, row: usize) -> Vec<u32> {
        let scores = self.scores(&self.rows[row * self.dim..][..self.dim]);
        let mut order: Vec<u32> = (0..scores.len() as u32).collect();
        let merit = |index: u32| self.merit(scores[index as usize].value) + 0.0;
        order.sort_by(|&a, &b| merit(b).total_cmp(&merit(a)));
        order.truncate(self.top);
        order
    }

    /// Checks the given rows of an answer: every score is right to f32 rounding, the order follows
    /// the scores with ties to the lower index, and nothing left out is better beyond rounding.
    pub fn check(&self, answer: &Routed, rows: impl IntoParallelIterator<Item = usize>) -> Result<()> {
        let slots = self.row_count() * self.top;
        let sizes = (answer.indices.len(), answer.scores.len(), answer.counts.len());
        ensure!(sizes == (slots, slots, self.row_count()), "the answer has sizes {sizes:?}");
        rows.into_par_iter().try_for_each(|row| {
            self.check_row(answer, row).map_err(|error| error.context(format!("row {row}")))
        })
    }

    fn check_row(&self, answer: &Routed, row: usize) -> Result<()> {
        let reference = self.scores(&self.rows[row * self.dim..][..self.dim]);
        let (indices, scores) =
            (&answer.indices[row * self.top..][..self.top], &answer.scores[row * self.top..][..self.top]);
        let valid = reference.iter().all(|score| score.value.abs() <= f64::from(f32::MAX));
        let count = if valid { self.top.min(reference.len()) } else { 0 };
        ensure!(answer.counts[row] as usize == count, "the count is {}, not {count}", answer.counts[row]);
        let blank = indices[count..].iter().all(|&index| index == EMPTY_INDEX)
            && scores[count..].iter().all(|score| score.is_nan());
        ensure!(blank, "an empty slot holds something");

        let mut chosen = vec![false; reference.len()];
        let mut previous = None;
        for (&index, &score) in indices.iter().zip(scores).take(count) {
            ensure!(chosen.get(index as usize) == Some(&false), "index {index} is repeated or out of range");
            chosen[index as usize] = true;
            let Score { value, tolerance } = reference[index as usize];
            ensure!(
                (f64::from(score) - value).abs() <= tolerance,
                "index {index} scores {score}, not {value} ± {tolerance:e}"
            );
            let this = (self.merit(score.into()), std::cmp::Reverse(index));
            ensure!(previous.is_none_or(|previous| previous > this), "index {index} is out of order");
            previous = Some(this);
        }
        let Some((worst, _)) = previous else { return Ok(()) };
        for (index, score) in reference.iter().enumerate().filter(|&(index, _)| !chosen[index]) {
            ensure!(
                self.merit(score.value) - score.tolerance <= worst,
                "index {index} scores {} and was left out",
                score.value
            );
        }
        Ok(())
    }
}

/// Checks that two answers have the same bits.
pub fn same_bits(a: &Routed, b: &Routed, top: usize) -> Result<()> {
    let slots = |answer: &'_ Routed| {
        answer
            .indices
            .iter()
            .copied()
            .zip(answer.scores.iter().map(|score| score.to_bits()))
            .collect::<Vec<_>>()
    };
    let differing = slots(a).into_iter().zip(slots(b)).position(|(a, b)| a != b);
    if let Some(at) = differing {
        let (row, rank) = (at / top, at % top);
        anyhow::bail!(
            "row {row}, place {rank}: {} at {} against {} at {}",
            a.scores[at],
            a.indices[at],
            b.scores[at],
            b.indices[at]
        );
    }
    ensure!(a.counts == b.counts && a.invalid_rows == b.invalid_rows, "the counts differ");
    Ok(())
}
