//! Linking with no labels, on made-up people of whom the truth is known.

use tilewright::{
    compare::Measure,
    link::{Kind, Linker, Settings, Table, link},
    *,
};
use tilewright_tests::compare::people::{People, words};

fn cpu() -> Engine {
    Engine::open(BackendKind::Cpu, &Options::default()).unwrap()
}

fn table(people: &People, records: std::ops::Range<usize>) -> Table {
    Table::new(
        People::NAMES.into_iter().zip(people.columns.iter().map(|column| column[records.clone()].to_vec())),
    )
    .unwrap()
}

fn f1(found: &[[u32; 2]], truth: &[[u32; 2]]) -> f64 {
    let right = found.iter().filter(|pair| truth.binary_search(pair).is_ok()).count();
    2.0 * right as f64 / (found.len() + truth.len()) as f64
}

fn ignoring(columns: &[&str]) -> Settings {
    Settings { ignore: columns.iter().map(|&name| name.into()).collect(), ..Settings::default() }
}

#[test]
fn it_finds_duplicates_at_any_size_and_with_few_columns() {
    let few = ["email", "postcode", "sex", "region", "trade"];
    let names = ["born", "postcode", "sex", "region", "trade"];
    // The largest is trained on samples.
    for (count, ignored, least) in
        [(60, &[][..], 0.95), (2000, &[], 0.98), (20_000, &[], 0.98), (4000, &few, 0.9), (2000, &names, 0.6)]
    {
        let people = People::new(count, 2);
        let (_, matches) = link(&cpu(), table(&people, 0..count), None, &ignoring(ignored)).unwrap();
        let score = f1(&matches.pairs, &people.true_pairs());
        assert!(score >= least, "{count} records without {ignored:?}: F1 {score}");
    }
}

#[test]
fn it_links_two_tables() {
    let people = People::new(12_000, 3);
    for left in [300, 6000] {
        let (_, matches) =
            link(&cpu(), table(&people, 0..left), Some(table(&people, left..12_000)), &Settings::default())
                .unwrap();
        let across =
            people.true_pairs().into_iter().filter_map(|[a, b]| Some([a, b.checked_sub(left as u32)?]));
        let truth: Vec<_> = across.filter(|pair| pair[0] < left as u32).collect();
        assert!(f1(&matches.pairs, &truth) > 0.97, "{left} on the left");
    }
}

#[test]
fn namesakes_with_like_addresses_are_not_taken_for_matches() {
    let mut people = People::new(5000, 4);
    let repeats: Vec<_> = people.true_pairs().iter().map(|pair| pair[1] as usize).collect();
    people.columns.iter_mut().for_each(|column| repeats.iter().for_each(|&record| column[record].clear()));
    let mut linker = Linker::new(table(&people, 0..5000), None, &Settings::default()).unwrap();
    linker.train(&cpu()).unwrap();
    assert_eq!(linker.groups(), [[0, 1, 3]], "an e-mail address is made of the two names");
    assert!(linker.run(&cpu(), 0.5, &|_| ()).unwrap().pairs.len() <= 2);
}

#[test]
fn every_backend_trains_the_same_model_and_finds_the_same_pairs() {
    let (people, wgpu) = (People::new(400, 5), Engine::open(BackendKind::Wgpu, &Options::default()).unwrap());
    let [ours, theirs] = [cpu(), wgpu]
        .map(|engine| link(&engine, table(&people, 0..400), None, &Settings::default()).unwrap());
    assert_eq!((ours.0, ours.1.pairs, ours.1.weights), (theirs.0, theirs.1.pairs, theirs.1.weights));
}

#[test]
fn blocking_keeps_the_pairs_that_agree_under_any_rule() {
    let people = People::new(3000, 6);
    let (spec, all) = link(&cpu(), table(&people, 0..3000), None, &Settings::default()).unwrap();
    let blocks = vec![vec!["surname".into(), "sex".into()], vec!["born".into()]];
    let (_, blocked) = link(
        &cpu(),
        table(&people, 0..3000),
        None,
        &Settings { blocks, spec: Some(spec), ..Settings::default() },
    )
    .unwrap();
    let agree = |column: usize, pair: [u32; 2]| {
        let [a, b] = pair.map(|record| &people.columns[column][record as usize]);
        a == b && !a.is_empty()
    };
    let kept = all
        .pairs
        .iter()
        .zip(&all.weights)
        .filter(|&(&pair, _)| (agree(1, pair) && agree(5, pair)) || agree(2, pair));
    assert!(blocked.pairs.iter().zip(&blocked.weights).eq(kept));
    assert!(blocked.pairs.len() < all.pairs.len() && blocked.compared < all.compared / 50);
}

#[test]
fn each_column_gets_a_comparison_that_suits_it() {
    let people = People::new(2000, 7);
    let made = |value: fn(usize) -> String| (0..2000).map(value).collect();
    let more = [
        ("height", made(|at| format!("{},{}", 150 + at * 7 % 41, at % 10))),
        ("remark", made(|at| format!("a long remark that goes on and on about record number {}", at * at))),
        ("row", made(|at| at.to_string())),
        ("country", made(|_| "Peru".into())),
        ("fax", made(|_| "N/A".into())),
    ];
    let table = Table::new(People::NAMES.into_iter().zip(people.columns).chain(more)).unwrap();
    let linker = Linker::new(table, None, &Settings::default()).unwrap();
    let (text, name, category) = (Kind::Text, Measure::JaroWinkler, Measure::Equality);
    let expected = [
        (text, name),
        (text, name),
        (Kind::Date, Measure::Levenshtein),
        (text, name),
        (text, Measure::Levenshtein),
        (text, category),
        (text, category),
        (text, category),
        (Kind::Number, Measure::Numeric),
        (text, Measure::Levenshtein),
    ];
    assert_eq!(
        linker.spec().fields.iter().map(|field| (field.kind, field.measure)).collect::<Vec<_>>(),
        expected
    );
    assert_eq!(linker.left_out().iter().map(|(name, _)| name).collect::<Vec<_>>(), ["row", "country", "fax"]);
}

#[test]
fn households_are_pointed_out() {
    let mut people = People::new(3000, 8);
    // Nobody is recorded twice, and each two records share a surname, an address and a postcode.
    people.columns[0] = words(3000, 5..=9, 1);
    people.columns[2] = words(3000, 5..=9, 2);
    for column in [1, 3, 4] {
        people.columns[column] =
            words(1500, 6..=9, 2 + column as u64).into_iter().cycle().take(3000).collect();
    }
    let mut linker = Linker::new(table(&people, 0..3000), None, &ignoring(&["region", "trade"])).unwrap();
    linker.train(&cpu()).unwrap();
    let doubts = linker.doubts(&linker.run(&cpu(), 0.5, &|_| ()).unwrap());
    assert!(doubts[0].starts_with("most matches differ in first_name and in born"), "{doubts:?}");
}
