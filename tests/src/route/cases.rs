//! The route cases.

use super::{Case, Expect, reference::Problem};
use crate::data::{integers, matrix, normal};
use tilewright::route::{EMPTY_INDEX, Rank};

/// Each ranking, and whether it takes a bias.
pub(super) const RANKINGS: [(Rank, bool); 7] = [
    (Rank::Dot, false),
    (Rank::Dot, true),
    (Rank::Abs, false),
    (Rank::Abs, true),
    (Rank::L2, false),
    (Rank::Block(4), false),
    (Rank::Block(3), true),
];

/// Every case.
pub fn cases() -> Vec<Case> {
    let groups = [
        ("known", known_faults()),
        ("input", bad_input()),
        ("shapes", shapes()),
        ("ties", ties()),
        ("extremes", extremes()),
        ("limits", limits()),
        ("margin", super::margin::cases()),
    ];
    let named = |(group, cases): (&'static str, Vec<Case>)| {
        cases.into_iter().map(move |case| Case { name: format!("{group}: {}", case.name), ..case })
    };
    groups.into_iter().flat_map(named).collect()
}

/// One row of 1 against items that are just their scores.
fn scores(scores: &[f32], top: usize) -> Problem {
    Problem::new(vec![1.0], scores.to_vec(), 1, top)
}

fn random(rows: usize, items: usize, dim: usize, top: usize) -> Problem {
    Problem::new(normal(rows * dim, 1), normal(items * dim, 2), dim, top)
}

fn whole_numbers(rows: usize, items: usize, dim: usize, top: usize) -> Problem {
    Problem::new(integers(rows * dim, 2, 3), integers(items * dim, 2, 4), dim, top)
}

/// `problem` under another ranking. The bias is in whole numbers.
pub(super) fn ranked(problem: Problem, (rank, bias): (Rank, bool)) -> Problem {
    let bias = bias.then(|| integers(problem.items.len() / problem.dim, 5, 5));
    Problem { rank, bias, ..problem }
}

/// A case for each ranking.
pub(super) fn by_ranking(
    name: &str,
    problem: impl Fn() -> Problem + Copy + 'static,
) -> impl Iterator<Item = Case> {
    RANKINGS.into_iter().map(move |(rank, bias)| {
        Case::new(format!("{name}, by {rank}{}", if bias { " with bias" } else { "" }), move || {
            ranked(problem(), (rank, bias))
        })
    })
}

fn scaled(mut problem: Problem, rows: f32, items: f32) -> Problem {
    problem.rows.iter_mut().for_each(|value| *value *= rows);
    problem.items.iter_mut().for_each(|value| *value *= items);
    problem
}

/// Small inputs on which other products have gone wrong.
fn known_faults() -> Vec<Case> {
    let rising = |dim: usize| {
        let items = matrix(
            20_000,
            dim,
            |item, column| if column == 0 { 1.0 + item as f32 * f32::EPSILON } else { 0.0 },
        );
        Problem::new(vec![1.0; dim], items, dim, 2)
    };
    let mut cases = vec![
        Case::new("the lower index wins a tie", || scores(&[7.0, 9.0, 9.0, 9.0], 2))
            .expect(Expect::Indices(vec![1, 2])),
        Case::new("scores closer than f16", || scores(&[1.0001, 1.0003], 1)).expect(Expect::Indices(vec![1])),
        Case::new("both winners in the first tile of two", || scores(&[9.0, 8.0, 1.0, 2.0], 2))
            .limits(|device| device.limits.max_binding_bytes = 48)
            .expect(Expect::Indices(vec![0, 1]))
            .expect(Expect::Plan("tiles of two", |plan| plan.scan.tiling.tile_items == 2)),
        Case::new("L2 from differences", || Problem {
            rank: Rank::L2,
            ..Problem::new(vec![4097.0], vec![4096.0, 4097.0], 1, 2)
        })
        .expect(Expect::Indices(vec![1, 0]))
        .expect(Expect::Scores(vec![0.0, 1.0])),
        Case::new("abs keeps the sign", || Problem { rank: Rank::Abs, ..scores(&[2.0, -3.0, 3.0, -1.0], 3) })
            .expect(Expect::Indices(vec![1, 2, 0]))
            .expect(Expect::Scores(vec![-3.0, 3.0, 2.0])),
        Case::new("the bias comes before the norm", || Problem {
            rank: Rank::Block(2),
            bias: Some(vec![-9.0, -9.0, 3.0, 3.0]),
            ..scores(&[9.0, 9.0, 0.0, 1.0], 1)
        })
        .expect(Expect::Indices(vec![1])),
        Case::new("both zeros tie", || scores(&[-0.0, 0.0, -0.0, -1.0], 3))
            .expect(Expect::Indices(vec![0, 1, 2])),
        Case::new("top above the number of items", || scores(&[1.0, 2.0], 3)).expect(Expect::Indices(vec![
            1,
            0,
            EMPTY_INDEX,
        ])),
        Case::new("no items", || random(3, 0, 5, 2)).expect(Expect::Indices(vec![EMPTY_INDEX; 6])),
        Case::new("no rows", || random(0, 300, 16, 2)),
    ];
    for dim in [1, 64] {
        let case = Case::new(format!("20,000 scores one step apart, dim {dim}"), move || rising(dim));
        cases.push(case.expect(Expect::Indices(vec![19_999, 19_998])));
    }
    cases.extend(by_ranking("rows that are not finite", || {
        let mut problem = random(40, 1200, 20, 5);
        problem.rows[20..40].fill(f32::NAN);
        (problem.rows[3 * 20 + 19], problem.rows[39 * 20]) = (f32::INFINITY, f32::NEG_INFINITY);
        problem
    }));
    cases
}

fn bad_input() -> Vec<Case> {
    let with_item = |value: f32| move || Problem::new(vec![1.0; 2], vec![1.0, 2.0, 3.0, value], 2, 1);
    let with_bias = |rank, bias: &'static [f32]| {
        move || Problem { rank, bias: Some(bias.to_vec()), ..scores(&[1.0, 2.0], 1) }
    };
    vec![
        Case::new("NaN in the items", with_item(f32::NAN)).expect(Expect::Rejected("item 1 holds NaN")),
        Case::new("infinity in the items", with_item(f32::NEG_INFINITY))
            .expect(Expect::Rejected("item 1 holds -inf")),
        Case::new("top 0", || scores(&[1.0], 0)).expect(Expect::Rejected("top must be from 1")),
        Case::new("an absurd top", || scores(&[1.0], usize::MAX))
            .expect(Expect::Rejected("top must be from 1")),
        Case::new("ragged rows", || Problem::new(vec![1.0; 3], vec![1.0; 4], 2, 1))
            .expect(Expect::Rejected("whole rows of 2")),
        Case::new("a ragged block", || Problem { rank: Rank::Block(2), ..scores(&[1.0; 3], 1) })
            .expect(Expect::Rejected("blocks of 2")),
        Case::new("a bias with L2", with_bias(Rank::L2, &[0.0, 0.0]))
            .expect(Expect::Rejected("cannot be used with l2")),
        Case::new("a short bias", with_bias(Rank::Dot, &[0.0]))
            .expect(Expect::Rejected("1 values for 2 items")),
        Case::new("NaN in the bias", with_bias(Rank::Dot, &[0.0, f32::NAN]))
            .expect(Expect::Rejected("bias of item 1")),
    ]
}

/// Sizes on either side of every tile, pool and chunk.
fn shapes() -> Vec<Case> {
    let sizes = [
        (1, 1, 1, 1),
        (1, 70_001, 17, 10),
        (2, 255, 63, 16),
        (4, 256, 64, 17),
        (5, 257, 65, 1),
        (16, 9_001, 130, 32),
        (17, 4_097, 3, 33),
        (64, 2_100, 192, 64),
        (65, 2_100, 16, 65),
        (128, 4_200, 33, 128),
        (129, 2_200, 20, 129),
        (3, 4_200, 600, 256),
        (3, 9_000, 24, 257),
        (2, 17_000, 16, 1_024),
        (3, 50_000, 8, 3_000),
        (2, 1_500, 5, 1_500),
        (257, 513, 260, 7),
        (1_100, 300, 18, 3),
        (130, 40_000, 16, 2),
    ];
    let case = |(rows, items, dim, top)| {
        Case::new(format!("{rows} × {items} × {dim}, top {top}"), move || random(rows, items, dim, top))
    };
    let mut cases: Vec<_> = sizes.into_iter().map(case).collect();
    cases.extend(by_ranking("one row", || random(1, 1_212, 23, 9)));
    cases.extend(by_ranking("few rows", || random(3, 12_012, 70, 9)));
    cases.extend(by_ranking("many rows", || random(270, 1_212, 36, 6)));
    cases.extend(by_ranking("a large top", || random(2, 6_000, 6, 700)));
    for block in [1, 7, 16, 100] {
        let problem = move || ranked(random(20, 300 * block, 16, 4), (Rank::Block(block), true));
        cases.push(Case::new(format!("blocks of {block}"), problem));
    }
    cases.push(Case::new("every score negative", || {
        let Problem { rows, items, .. } = random(140, 1_001, 16, 12);
        Problem::new(rows.iter().map(|x| x.abs()).collect(), items.iter().map(|d| -d.abs()).collect(), 16, 12)
    }));
    cases
}

/// Exact arithmetic with many equal scores, where the answer must be the reference's.
fn ties() -> Vec<Case> {
    let mut cases = Vec::new();
    for (rank, bias) in RANKINGS.into_iter().filter(|(rank, _)| rank.block() == 1) {
        for (rows, items, top) in [(70, 3_000, 20), (2, 30_000, 900)] {
            let problem = move || ranked(whole_numbers(rows, items, 16, top), (rank, bias));
            cases.push(
                Case::new(format!("top {top} by {rank}, bias {bias}"), problem).expect(Expect::Reference),
            );
        }
    }
    let padded = || {
        let mut problem = whole_numbers(1_300, 700, 18, 5);
        problem.rows[100 * 18..1_250 * 18].fill(0.0);
        problem
    };
    let repeated = || Problem { items: integers(32, 3, 6).repeat(5_000), ..whole_numbers(9, 0, 32, 40) };
    // Only every 64th run of four items scores, and each more than the last.
    let periodic = || {
        Problem::new(
            vec![1.0],
            matrix(100_000, 1, |item, _| if item % 256 < 4 { item as f32 } else { 0.0 }),
            1,
            16,
        )
    };
    let exact = [
        Case::new("rows of zeros", padded),
        Case::new("one item repeated", repeated),
        Case::new("items of zeros", || scaled(whole_numbers(5, 600, 16, 300), 1.0, 0.0)),
        Case::new("winners all in one slot", periodic),
    ];
    cases.extend(exact.map(|case| case.expect(Expect::Reference)));
    cases
}

/// Values beyond the range of f16, and scores beyond that of f32.
fn extremes() -> Vec<Case> {
    let mut cases = Vec::new();
    for (rows, items) in
        [(1e6, 1e6), (1e-9, 1e-9), (1e-13, 1e-13), (1e14, 1e14), (1e12, 1e-12), (1e-30, 1e-12), (1e25, 1e25)]
    {
        for rank in [Rank::Dot, Rank::L2, Rank::Block(2)] {
            let problem = move || ranked(scaled(random(6, 1_000, 32, 8), rows, items), (rank, false));
            cases.push(Case::new(format!("rows of {rows:e} and items of {items:e}, by {rank}"), problem));
        }
    }
    cases.push(Case::new("a bias far larger than the scores", || Problem {
        bias: Some(normal(900, 7).iter().map(|b| b * 1e30).collect()),
        ..random(5, 900, 16, 4)
    }));
    cases.extend(by_ranking("far from the origin", || {
        let Problem { rows, items, .. } = random(9, 1_200, 24, 6);
        Problem::new(
            rows.iter().map(|x| x + 4096.0).collect(),
            items.iter().map(|d| d + 4096.0).collect(),
            24,
            6,
        )
    }));
    cases
}

/// Work larger than a binding, a grid or the memory.
fn limits() -> Vec<Case> {
    let with_flaws = |rows, items, rank, bias| {
        let mut problem = ranked(random(rows, items, 18, 11), (rank, bias));
        problem.rows[18 * 7..18 * 9].fill(0.0);
        problem.rows[18 * (rows - 1)] = f32::NAN;
        problem
    };
    let mut cases = Vec::new();
    for (rank, bias) in [(Rank::Dot, true), (Rank::L2, false), (Rank::Block(3), false)] {
        cases.push(
            Case::new(format!("shards and batches under a small binding, by {rank}"), move || {
                with_flaws(1_500, 3_000, rank, bias)
            })
            .limits(|device| device.limits.max_binding_bytes = 120_000)
            .expect(Expect::Plan("several shards and batches", |plan| {
                plan.dictionary.shards.count() > 1 && plan.batches.count() > 1
            })),
        );
        cases.push(
            Case::new(format!("a dictionary larger than the memory, by {rank}"), move || {
                with_flaws(100, 12_000, rank, bias)
            })
            .memory(900_000)
            .expect(Expect::Plan("streaming", |plan| !plan.dictionary.resident)),
        );
    }
    cases.extend([
        Case::new("a large top across shards", || random(3, 9_000, 8, 2_500))
            .limits(|device| device.limits.max_binding_bytes = 70_000)
            .expect(Expect::Plan("shards shorter than top", |plan| plan.dictionary.shards.piece() < 2_500)),
        Case::new("batches at offsets that cannot be bound", || random(45, 200, 30, 7))
            .limits(|device| device.limits.max_binding_bytes = 4_096)
            .expect(Expect::Plan("staged batches", |plan| !plan.binds_in_place())),
        Case::new("a top that leaves the dictionary no room", || random(1, 20_000, 1, 6_000))
            .memory(480 << 10)
            .expect(Expect::Plan("a leaner layout", |plan| !plan.dictionary.resident)),
        Case::new("a grid limit of 4", || random(100, 900, 9, 5))
            .limits(|device| device.limits.max_cube_count = (4, 4, 4)),
        Case::new("a grid limit of 4, with more items and biases than it can pad", || {
            ranked(random(9, 5_000, 9, 5), (Rank::Dot, true))
        })
        .limits(|device| device.limits.max_cube_count = (4, 4, 4)),
        Case::new("cubes of 192 units", || random(9, 5_000, 12, 150))
            .limits(|device| device.limits.max_units_per_cube = 192),
        Case::new("cubes of 96 units, a large top", || random(9, 5_000, 12, 150))
            .limits(|device| device.limits.max_units_per_cube = 96),
        Case::new("three arrays and no planes", || ranked(random(70, 2_400, 21, 40), (Rank::Block(2), true)))
            .limits(|device| (device.max_arrays, device.capabilities.planes) = (3, false)),
        Case::new("more rows than one axis of a grid", || random(70_000, 8, 2, 2)),
    ]);
    cases
}
