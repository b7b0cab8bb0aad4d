//! Inputs built to break the tensor-core filter's error margin.
//!
//! In each, a row's true winner has a lower approximate score than several decoys, by nearly as
//! much as one term of the margin allows. The filter must settle every row itself: a rescan would
//! hide a margin that is too narrow.

use super::{
    Case, Expect,
    cases::{by_ranking, ranked},
    reference::Problem,
};
use crate::data::{matrix, normal};
use tilewright::route::Rank;

const ITEMS: usize = 2_048;
const BYTE_ITEMS: usize = 360_012;
const WINNER: usize = 1_001;
const DECOYS: [usize; 3] = [5, 770, 2_040];
/// The gap between f16 values from 1 to 2.
const STEP: f32 = 1.0 / 1024.0;

/// A problem of this many rows and values.
type Contest = fn(usize, usize) -> Problem;

/// `rows` copies of `row` against a winner, decoys and items that score far less; top 1.
fn contest(rows: usize, row: Vec<f32>, winner: Vec<f32>, decoy: Vec<f32>) -> Problem {
    let dim = row.len();
    let items = matrix(ITEMS, dim, |item, column| match item {
        WINNER => winner[column],
        _ if DECOYS.contains(&item) => decoy[column],
        _ => decoy[column] * (item as f32 / ITEMS as f32) * 0.5,
    });
    Problem::new(row.repeat(rows), items, dim, 1)
}

/// Every value of the winner rounds down by almost half a step, and every value of a decoy but
/// a few rounds up by as much.
fn item_rounding(rows: usize, dim: usize) -> Problem {
    let decoy = (0..dim).map(|column| if column < dim / 16 { 1.0 } else { 1.0 + 0.51 * STEP }).collect();
    contest(rows, vec![1.0; dim], vec![1.0 + 0.49 * STEP; dim], decoy)
}

/// The items are exact in f16. The row rounds down where the winner is positive and a decoy
/// negative, and up where it is the other way round.
fn row_rounding(rows: usize, dim: usize) -> Problem {
    let mut row: Vec<_> =
        (0..dim).map(|column| 1.0 + if column % 2 == 0 { 0.49 } else { 0.51 } * STEP).collect();
    let mut winner: Vec<_> = (0..dim).map(|column| if column % 2 == 0 { 1.0 } else { -1.0 }).collect();
    let mut decoy: Vec<_> = winner.iter().map(|value| -value).collect();
    // Two columns lift both above the other items, and the winner just above the decoys.
    let lift = (dim as f32).sqrt().round() / 4.0;
    row[..2].copy_from_slice(&[lift, 1.0]);
    winner[..2].copy_from_slice(&[lift, dim as f32 * 0.04 * STEP]);
    decoy[..2].copy_from_slice(&[lift, 0.0]);
    contest(rows, row, winner, decoy)
}

/// Everything is exact in f16. After one large product the winner adds many of `size` units in
/// the last place. Just over half a unit, the scan rounds each up and a tensor core truncates it.
fn accumulation(rows: usize, dim: usize, size: f32) -> Problem {
    let small = 2f32.powi(-12);
    let lead = |first: f32, second: f32, rest: f32| {
        (0..dim).map(|column| *[first, second].get(column).unwrap_or(&rest)).collect::<Vec<_>>()
    };
    // The scan gives the winner 1 + (dim − 2) units, and a decoy slightly less in one product.
    let nearly = half::f16::from_f32(0.98 * (dim - 2) as f32 * f32::EPSILON / small).to_f32();
    contest(
        rows,
        lead(1.0, small, small),
        lead(1.0, 0.0, size * f32::EPSILON / small),
        lead(1.0, nearly, 0.0),
    )
}

/// Items so near one another that f16 ranks most rows' winners wrongly.
fn crowded(rows: usize, dim: usize) -> Problem {
    let (centres, noise) = (normal(ITEMS * dim, 8), normal(3 * ITEMS * dim, 9));
    let items = matrix(3 * ITEMS, dim, |item, column| {
        centres[item / 12 * dim + column] + 2e-4 * noise[item * dim + column]
    });
    Problem::new(normal(rows * dim, 10), items, dim, 2)
}

/// A few columns hundreds of times larger than the rest, as in a language model's hidden states.
fn outliers(rows: usize, dim: usize) -> Problem {
    let mut problem = Problem::new(normal(rows * dim, 11), normal(6 * ITEMS * dim, 12), dim, 16);
    problem.rows.iter_mut().step_by(dim / 3).for_each(|value| *value *= 300.0);
    problem
}

/// A dictionary large enough to be kept in bytes as well.
fn large(rows: usize, dim: usize) -> Problem {
    Problem::new(normal(rows * dim, 13), normal(BYTE_ITEMS * dim, 14), dim, 5)
}

/// As [`item_rounding`], in steps of 1/127. Each item comes `block` times over, so that the
/// errors of a block's scores all point the same way.
fn byte_rounding(block: usize) -> Problem {
    let quanta = |item: usize, column: usize| match item / block {
        0 => {
            if column.is_multiple_of(2) {
                127.0
            } else {
                -127.0
            }
        }
        WINNER => 100.49,
        decoy if DECOYS.contains(&decoy) => {
            if column < 8 {
                100.0
            } else {
                100.51
            }
        }
        other => ((other * 31 + column * 17) % 161) as f32 - 80.0,
    };
    let items = matrix(BYTE_ITEMS, 128, |item, column| quanta(item, column) / 127.0);
    Problem {
        rank: if block > 1 { Rank::Block(block) } else { Rank::Dot },
        ..Problem::new(vec![1.0; 128], items, 128, 1)
    }
}

fn byte_cases() -> Vec<Case> {
    let mut cases: Vec<_> = by_ranking("bytes", || large(8, 100)).collect();
    cases.push(Case::new("bytes, one long row", || large(1, 300)));
    for block in [1, 4] {
        let case = Case::new(format!("byte rounding, blocks of {block}"), move || byte_rounding(block));
        cases.push(case.expect(Expect::Indices(vec![WINNER as u32])));
    }
    let in_bytes = || Expect::Plan("the byte filter", |plan| plan.variant() == "tensor-core-bytes");
    cases.into_iter().map(|case| case.expect(in_bytes())).collect()
}

pub fn cases() -> Vec<Case> {
    let mut cases = byte_cases();
    for (rows, dim) in [(1, 64), (260, 768), (40, 4_096)] {
        let contests: [(&str, Contest); 4] = [
            ("item rounding", item_rounding),
            ("row rounding", row_rounding),
            ("truncated sums of 0.51", |rows, dim| accumulation(rows, dim, 0.515_625)),
            ("truncated sums of 0.74", |rows, dim| accumulation(rows, dim, 0.742_187_5)),
        ];
        for (name, contest) in contests {
            for rank in [Rank::Dot, Rank::Abs, Rank::Block(1)] {
                let case = Case::new(format!("{name}, dim {dim}, by {rank}"), move || {
                    ranked(contest(rows, dim), (rank, false))
                });
                cases.push(case.expect(Expect::Indices(vec![WINNER as u32; rows])));
            }
        }
    }
    cases.extend(by_ranking("crowded items", || crowded(140, 200)));
    cases.extend(by_ranking("outlier columns", || outliers(70, 96)));
    cases.into_iter().map(|case| case.expect(Expect::Filtered)).collect()
}
