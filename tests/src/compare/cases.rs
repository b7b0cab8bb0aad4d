//! The cases of compare.

use super::{
    Case,
    people::{People, alphabets, related, words},
    reference::Problem,
};
use crate::conformance::{self, Outcome, Target};
use anyhow::{Result, bail};
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use std::ops::RangeInclusive;
use tilewright::{
    Backend, Error,
    compare::{AllPairs, Field, Measure, Measure::*, Want},
};

const FUZZY: [Measure; 4] = [Jaro, JaroWinkler, Levenshtein, Osa];

fn field(measure: Measure, thresholds: &[f64]) -> Field {
    Field::new(measure.to_string(), measure, thresholds).expect("the thresholds are in order")
}

/// The measure with a ladder that suits it.
fn usual(measure: Measure) -> Field {
    match measure {
        Equality => field(measure, &[]),
        Jaro | JaroWinkler => field(measure, &[1.0, 0.95, 0.9, 0.8, 0.7, 0.55]),
        Levenshtein | Osa => field(measure, &[0.0, 1.0, 2.0, 4.0, 9.0]),
        Numeric => field(measure, &[0.0, 0.000_001, 0.29, 10.0, 5000.0, 9e9]),
        Date => field(measure, &[0.0, 1.0, 31.0, 366.0]),
    }
}

/// One pair of values under each of `fields`.
fn one_pair(fields: Vec<Field>, left: &str, right: &str) -> Problem {
    let [left, right] = [left, right].map(|text| vec![vec![text.to_owned()]; fields.len()]);
    Problem::new(fields, left, Some(right))
}

/// A pair whose measure is known to six places.
fn known(measure: Measure, left: &str, right: &str, raw: f64) -> Case {
    let short = |text: &str| text.chars().take(20).collect::<String>();
    let (name, left, right) =
        (format!("{measure} of {} / {}", short(left), short(right)), left.to_owned(), right.to_owned());
    Case::new(name, move || one_pair(vec![usual(measure)], &left, &right))
        .truth("the measure is the known one", move |truths| (truths[0].raw[0] - raw).abs() < 6e-7)
}

fn known_pairs() -> Vec<Case> {
    let [long, longer] = ["a", "b"].map(|end| "x".repeat(64) + end);
    let (moscow, kazan) =
        ("улица Тверская, дом 7, Москва, Центральный округ", "проспект Победы, 141, Казань, Татарстан");
    vec![
        known(Levenshtein, "müller", "muller", 1.0),
        known(JaroWinkler, "müller", "muller", 0.9),
        known(Levenshtein, "mu\u{308}ller", "muller", 1.0),
        known(JaroWinkler, "mu\u{308}ller", "muller", 0.9),
        known(Equality, "mu\u{308}ller", "müller", 1.0),
        known(JaroWinkler, "christopherson", "christophersen", 0.971_429),
        known(JaroWinkler, "arnold", "rnaold", 0.944_444),
        known(JaroWinkler, "maud", "mark", 0.666_667),
        known(JaroWinkler, "q", "q", 1.0),
        known(JaroWinkler, "dorian", "droina", 0.9).truth("0.9 is met", |truths| truths[0].levels == [5]),
        known(JaroWinkler, "marta", "marvin", 0.7)
            .truth("0.7 is met, and no more", |truths| truths[0].levels == [3]),
        known(Levenshtein, "to", "out", 3.0),
        known(Osa, "to", "out", 3.0),
        known(Osa, "from", "form", 1.0),
        known(Equality, &long, &longer, 0.0),
        known(Levenshtein, &long, &longer, 1.0),
        known(Date, "19560409", "19871130", 11_557.0)
            .truth("they disagree", |truths| truths[0].levels == [1]),
        known(Date, "2024-02-28", "20240301", 2.0),
        known(Numeric, "0.1", "0.39", 0.29).truth("0.29 is met", |truths| truths[0].levels == [5]),
        Case::new("two Cyrillic addresses", move || {
            one_pair(vec![usual(Equality), field(JaroWinkler, &[0.8]), usual(Levenshtein)], moscow, kazan)
        })
        .truth("they disagree", |truths| truths[0].levels == [1, 1, 1]),
        Case::new("blanks", || {
            let column = vec![String::new(), " \t".into(), "smith".into()];
            Problem::new(FUZZY.into_iter().chain([Equality]).map(usual).collect(), vec![column; 5], None)
        })
        .truth("each is null and weighs 0", |truths| {
            truths.iter().all(|t| t.levels == [0; 5] && t.weight == 0.0)
        }),
        Case::new("40 fields at m/u = 1e-9", || Problem {
            m: vec![vec![5e-10, 0.5]; 40],
            u: vec![vec![0.5, 0.5]; 40],
            ..one_pair(vec![usual(Equality); 40], "a", "b")
        })
        .truth("it weighs -1195.9", |truths| (truths[0].weight + 1195.9).abs() < 0.05),
        Case::new("levels that m or u never reaches", || Problem {
            m: vec![vec![0.0, 1.0], vec![0.5, 0.5], vec![0.0, 1.0]],
            u: vec![vec![1.0, 0.0], vec![0.0, 1.0], vec![0.0, 0.5]],
            ..Problem::new(vec![usual(Equality); 3], vec![["a", "a", "b"].map(String::from).into(); 3], None)
        })
        .truth("the weights are finite", |truths| truths.iter().all(|truth| truth.weight.is_finite())),
    ]
}

/// Related texts of many scripts under each fuzzy measure.
fn texts(count: usize, lengths: RangeInclusive<usize>, scripts: RangeInclusive<usize>) -> Problem {
    let (mut rng, alphabets) = (SmallRng::seed_from_u64(*lengths.end() as u64), alphabets());
    let column: Vec<_> = (0..count / 2)
        .flat_map(|_| related(&mut rng, &alphabets[scripts.clone()], lengths.clone()))
        .collect();
    Problem::new(FUZZY.into_iter().chain([Equality]).map(usual).collect(), vec![column; 5], None)
}

fn numbers() -> Problem {
    let mut rng = SmallRng::seed_from_u64(5);
    let mut number = || {
        let size = [0, 4294, 2147, 3_999_999_990_000, -3_999_999_990_000, -4295][rng.random_range(0..6)];
        match rng.random_range(0..10) {
            0 => String::new(),
            _ => format!(
                "{}.{:06}",
                size + rng.random_range(-2..3i64),
                [0, 1, 290_000, 290_001, 967_296][rng.random_range(0..5)]
            ),
        }
    };
    let numbers = (0..150).map(|_| number()).collect();
    let date = |at: usize| {
        format!("{}-{:02}-{:02}", [1900, 1999, 2000, 2001][at % 4], 1 + at / 4 % 3, 25 + at / 12 % 4)
    };
    Problem::new(vec![usual(Numeric), usual(Date)], vec![numbers, (0..150).map(date).collect()], None)
}

fn people(count: usize) -> Problem {
    Problem::new(People::fields(), People::new(count, 7).columns, None)
}

fn two_tables(left: usize, right: usize) -> Problem {
    let mut problem = people(left + right);
    problem.right = Some(problem.left.iter_mut().map(|column| column.split_off(left)).collect());
    problem
}

fn many_fields(fields: usize) -> Problem {
    let (mut rng, values) = (SmallRng::seed_from_u64(3), ["", "anna", "anne", "hannah", "bo"]);
    let columns =
        (0..fields).map(|_| (0..70).map(|_| values[rng.random_range(0..5)].to_owned()).collect()).collect();
    Problem::new((0..fields).map(|at| usual([Equality, JaroWinkler, Osa][at % 3])).collect(), columns, None)
}

fn with_bands(mut problem: Problem) -> Problem {
    let banded = |field: &Field| field.clone().with_bands(&[0.3, 0.02, 0.008]).expect("the bands descend");
    problem.fields = problem.fields.iter().map(banded).collect();
    Problem::new(problem.fields, problem.left, problem.right)
}

fn shapes() -> Vec<Case> {
    let repeated = || {
        let values =
            texts(60, 0..=40, 0..=3).left.remove(0).into_iter().chain(["y".repeat(300), "y".repeat(299)]);
        let column: Vec<_> = values.cycle().take(200).collect();
        with_bands(Problem::new(FUZZY.map(usual).into(), vec![column; 4], None))
    };
    let odd_weights = || Problem {
        m: vec![vec![0.3, 0.001, 0.4, 0.002, 0.2, 0.001, 0.001]],
        u: vec![vec![0.5, 0.2, 0.001, 0.2, 0.001, 0.3, 0.3]],
        ..Problem::new(vec![usual(JaroWinkler)], vec![texts(300, 3..=9, 1..=1).left.remove(0)], None)
    };
    let blocks = |record: usize| (record % 11 != 5).then_some(if record % 3 == 1 { 0 } else { record % 97 });
    let sparse = |runs: &super::Runs| runs.screen.examined < runs.screen.compared / 16;
    vec![
        Case::new("texts of 0 to 12 letters", || texts(240, 0..=12, 0..=1)),
        Case::new("texts of 12 to 36 letters", || texts(160, 12..=36, 0..=1)),
        Case::new("texts of 0 to 20 in seven scripts", || texts(240, 0..=20, 0..=6)),
        Case::new("texts of 30 to 70 in seven scripts", || texts(80, 30..=70, 0..=6)),
        Case::new("texts of 60 to 200 in seven scripts", || texts(40, 60..=200, 0..=6)),
        Case::new("texts of 250 to 260 letters", || texts(20, 250..=260, 0..=1)),
        Case::new("texts of up to 1,500 letters", || texts(8, 0..=1500, 0..=3))
            .ran("the host finishes some", |runs| {
                runs.sweep.report.notes.iter().any(|note| note.contains("host"))
            }),
        Case::new("long texts in 64 fields", || {
            let column = texts(6, 200..=256, 5..=5)
                .left
                .remove(0)
                .into_iter()
                .chain(texts(6, 50..=64, 0..=0).left.remove(0));
            Problem::new(
                FUZZY.into_iter().cycle().take(64).map(usual).collect(),
                vec![column.collect(); 64],
                None,
            )
        }),
        Case::new("numbers and dates", numbers),
        Case::new("fields with no threshold, or one that all meet", || {
            let fields = vec![
                field(Jaro, &[]),
                field(JaroWinkler, &[0.0]),
                field(Osa, &[]),
                field(Levenshtein, &[1e12]),
            ];
            Problem::new(fields, vec![words(60, 1..=40, 1); 4], None)
        }),
        Case::new("values that repeat, in bands", repeated)
            .ran("each is compared once", |runs| runs.plan.tables.len() == 4),
        Case::new("weights that do not rise with the level", odd_weights),
        Case::new("no records", || people(0)),
        Case::new("one record", || people(1)),
        Case::new("an empty right table", || two_tables(5, 0)),
        Case::new("people", || people(700)).ran("the screen drops most", sparse),
        Case::new("people in bands", || with_bands(people(300))),
        Case::new("people in two tables", || two_tables(33, 1100)),
        Case { blocks: Some(blocks), ..Case::new("people in blocks", || people(1300)) },
        Case { blocks: Some(blocks), ..Case::new("people in blocks of two tables", || two_tables(500, 301)) },
        Case { blocks: Some(|record| Some(record / 2)), ..Case::new("blocks of two", || people(2500)) },
        Case { blocks: Some(Some), ..Case::new("blocks of one", || people(40)) },
        Case { probability: 0.0, ..Case::new("a threshold that all pairs reach", || people(420)) },
        Case { probability: 1.0, ..Case::new("a threshold that none reaches", || people(50)) },
        Case::new("9 fields", || many_fields(9)),
        Case::new("64 fields", || many_fields(64))
            .ran("the histogram grows", |runs| runs.sweep.histogram.len() > 2000),
    ]
}

fn tight() -> Vec<Case> {
    let small_binding: fn(&mut tilewright::Device) = |device| device.limits.max_binding_bytes = 4096;
    vec![
        Case {
            probability: 1e-9,
            memory: Some(160 << 10),
            ..Case::new("a list that overflows", || people(150))
        }
        .ran("more pairs are found than it holds", |runs| runs.sweep.pairs.len() > runs.plan.listed),
        Case { tighten: Some(small_binding), ..Case::new("a 4,096-byte binding", || people(90)) }
            .ran("the records come in parts", |runs| !runs.plan.whole_sheet),
        Case {
            tighten: Some(small_binding),
            ..Case::new("two tables under a 4,096-byte binding", || two_tables(40, 70))
        },
        Case {
            tighten: Some(|device| device.limits.max_binding_bytes = 1 << 15),
            ..Case::new("a histogram that overflows", || many_fields(12))
        }
        .ran("it has more patterns than slots", |runs| {
            runs.sweep.histogram.len() > runs.plan.scratch_words / 3
        }),
        Case {
            tighten: Some(|device| device.limits.max_cube_count = (2, 2, 2)),
            ..Case::new("a grid limit of 2", || with_bands(people(200)))
        },
        Case {
            tighten: Some(|device| device.limits.max_units_per_cube = 24),
            ..Case::new("cubes of 24 units", || people(230))
        },
    ]
}

/// Each bad request is refused with its cause, and the next call works.
fn bad_input(target: &Target) -> Result<Outcome> {
    let (engine, problem) = (&target.engine, people(30));
    let (records, weights, other) = (problem.records()?, problem.weights()?, numbers().weights()?);
    let (prepared, scores) = (engine.prepare_compare(&records)?, Want::Scores(&weights));
    let errors = [
        (prepared.compare(&[[0, 1], [2, 30]], scores).err(), "pair 1 is [2, 30]"),
        (
            prepared.compare_resident(&engine.upload(&[0, 1, u32::MAX, 2])?, scores).err(),
            "pair 1 is [4294967295, 2]",
        ),
        (prepared.compare_resident(&engine.upload(&[0, 1, 2])?, scores).err(), "3 indices"),
        (prepared.compare(&[[0, 1]], Want::Scores(&other)).err(), "8 fields and weights for 2"),
        (engine.compare_all(&records, &AllPairs::above(&weights, 1.5)).err(), "from 0 to 1"),
        (
            engine
                .compare_all(&records, &AllPairs { max_matches: 9, ..AllPairs::above(&weights, 0.0) })
                .err(),
            "more than 9",
        ),
    ];
    for (error, cause) in errors {
        match error {
            Some(Error::Input(message)) if message.contains(cause) => {}
            other => bail!("expected an error about `{cause}`, and got {other:?}"),
        }
    }
    let answer = prepared.compare_resident(&engine.upload(&[0, 1])?, scores)?.to_host()?;
    problem.check_scores(&problem.truths(&[[0, 1]]), &answer, 0..1)?;
    Ok(Outcome::Passed("rejected".into()))
}

/// Every case.
pub fn cases() -> Vec<conformance::Case> {
    let cases = [known_pairs(), shapes(), tight()].into_iter().flatten().map(Into::into);
    cases.chain([conformance::Case::new("bad input".into(), bad_input)]).collect()
}
