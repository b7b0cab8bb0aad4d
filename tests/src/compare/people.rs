//! Seeded text, and made-up people of whom some are recorded more than once.

use rand::{
    RngExt, SeedableRng,
    rngs::SmallRng,
    seq::{IndexedRandom, SliceRandom},
};
use std::{collections::HashSet, ops::RangeInclusive};
use tilewright::compare::{Field, Measure};

/// `count` different values of `make`.
fn distinct(count: usize, mut make: impl FnMut() -> String) -> Vec<String> {
    let mut seen = HashSet::new();
    std::iter::repeat_with(&mut make).filter(|text| seen.insert(text.clone())).take(count).collect()
}

/// A text of uniform `letters`.
pub fn text(rng: &mut SmallRng, letters: &[char], lengths: RangeInclusive<usize>) -> String {
    (0..rng.random_range(lengths)).filter_map(|_| letters.choose(rng)).collect()
}

/// `count` different words of uniform letters from a to z.
pub fn words(count: usize, lengths: RangeInclusive<usize>, seed: u64) -> Vec<String> {
    let (mut rng, letters) = (SmallRng::seed_from_u64(seed), Vec::from_iter('a'..='z'));
    distinct(count, || text(&mut rng, &letters, lengths.clone()))
}

/// `text` after `slips` random insertions, deletions, substitutions and swaps.
pub fn mistyped(rng: &mut SmallRng, text: &str, letters: &[char], slips: usize) -> String {
    let mut points: Vec<char> = text.chars().collect();
    for _ in 0..slips {
        let (at, letter) = (rng.random_range(0..=points.len()), letters[rng.random_range(0..letters.len())]);
        match rng.random_range(0..4) {
            0 if at < points.len() => drop(points.remove(at)),
            1 if at < points.len() => points[at] = letter,
            2 if at + 1 < points.len() => points.swap(at, at + 1),
            _ => points.insert(at, letter),
        }
    }
    points.into_iter().collect()
}

/// Alphabets: two letters, Latin, accented, Cyrillic, Greek, 300 Han characters, and emoji.
pub fn alphabets() -> Vec<Vec<char>> {
    let ranges =
        ['a'..='b', 'a'..='z', 'à'..='ö', 'а'..='я', 'α'..='ω', '\u{4e00}'..='\u{4f2b}', '😀'..='😏'];
    ranges.map(Vec::from_iter).into()
}

/// Two texts in one alphabet, unrelated or a few slips apart.
pub fn related(rng: &mut SmallRng, alphabets: &[Vec<char>], lengths: RangeInclusive<usize>) -> [String; 2] {
    let letters = &alphabets[rng.random_range(0..alphabets.len())];
    let first = text(rng, letters, lengths.clone());
    let slips = rng.random_range(0..=2 + first.len() / 8);
    let second = if rng.random_bool(0.3) {
        text(rng, letters, lengths.clone())
    } else {
        mistyped(rng, &first, letters, slips)
    };
    [first, second.chars().take(*lengths.end()).collect()]
}

/// A table of people.
pub struct People {
    /// The columns of [`People::NAMES`].
    pub columns: Vec<Vec<String>>,
    /// The person that each record describes.
    pub persons: Vec<u32>,
}

impl People {
    /// The names of the columns.
    pub const NAMES: [&str; 8] =
        ["first_name", "surname", "born", "email", "postcode", "sex", "region", "trade"];

    /// `count` records, of which a fifth repeat a person with slips, blanks and changes. Each name
    /// has `count / 10` distinct values before slips, some of them common.
    pub fn new(count: usize, seed: u64) -> Self {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let (letters, digits) = (Vec::from_iter('a'..='z'), Vec::from_iter('0'..='9'));
        let (consonants, vowels) =
            (Vec::from_iter("bcddfghjkllmmnnnprrrsssttvwz".chars()), Vec::from_iter("aaaeeeiioouy".chars()));
        let name = |rng: &mut SmallRng| -> String {
            let syllable = |rng: &mut SmallRng| {
                text(rng, &consonants, 1..=1) + &text(rng, &vowels, 1..=1) + &text(rng, &consonants, 0..=1)
            };
            (0..rng.random_range(2..=3)).map(|_| syllable(rng)).collect()
        };
        let sizes = [count / 10 + 1, count / 10 + 1, 200, 12, 60];
        let [firsts, surnames, hosts, regions, trades] = sizes.map(|size| distinct(size, || name(rng)));
        let skewed = |rng: &mut SmallRng, values: &[String]| {
            values[((values.len() as f64 + 20.0) / 20.0).powf(rng.random()).mul_add(20.0, -20.0) as usize]
                .clone()
        };
        let person = |rng: &mut SmallRng, number: usize| {
            let every = |rng: &mut SmallRng, values: &[String]| {
                values.get(number).cloned().unwrap_or_else(|| skewed(rng, values))
            };
            let (first, surname) = (every(rng, &firsts), every(rng, &surnames));
            let born = format!(
                "{}-{:02}-{:02}",
                rng.random_range(1930..2010),
                rng.random_range(1..=12),
                rng.random_range(1..=28)
            );
            let user = if rng.random() { &first[..1] } else { &first };
            let email = format!("{user}.{surname}{}@{}.com", text(rng, &digits, 0..=2), skewed(rng, &hosts));
            let outward = text(rng, &consonants, 1..=2) + &text(rng, &digits, 1..=1);
            let postcode = format!("{outward} {}{}", text(rng, &digits, 1..=1), text(rng, &letters, 2..=2));
            let sex = text(rng, &['f', 'm'], 1..=1);
            [first, surname, born, email, postcode, sex, skewed(rng, &regions), skewed(rng, &trades)]
        };
        let originals = count - count / 5;
        let mut records: Vec<_> = (0..originals).map(|number| (number as u32, person(rng, number))).collect();
        for _ in originals..count {
            let ((number, mut values), other) =
                (records[rng.random_range(0..originals)].clone(), person(rng, count));
            for (field, (value, other)) in values.iter_mut().zip(other).enumerate() {
                match (rng.random_range(0..100), field) {
                    (0..6, _) => value.clear(),
                    (6..12, _) => *value = other,
                    (12..24, 2) => value.replace_range(3..4, &text(rng, &digits, 1..=1)),
                    (12..24, 0..5) => *value = mistyped(rng, value, &letters, 1),
                    _ => {}
                }
            }
            records.push((number, values));
        }
        records.shuffle(rng);
        let column = |field: usize| records.iter().map(|(_, values)| values[field].clone()).collect();
        Self {
            columns: (0..Self::NAMES.len()).map(column).collect(),
            persons: records.iter().map(|record| record.0).collect(),
        }
    }

    /// The usual comparisons of these columns, without bands.
    pub fn fields() -> Vec<Field> {
        let field = |(index, name): (usize, &&str)| match index {
            0 | 1 | 3 => Field::new(*name, Measure::JaroWinkler, &[1.0, 0.92, 0.88, 0.7]),
            2 | 4 => Field::new(*name, Measure::Levenshtein, &[0.0, 1.0, 2.0, 3.0]),
            _ => Field::new(*name, Measure::Equality, &[]),
        };
        Self::NAMES
            .iter()
            .enumerate()
            .map(field)
            .collect::<Result<_, _>>()
            .expect("these thresholds are in order")
    }

    /// Every pair of records of one person, ascending.
    pub fn true_pairs(&self) -> Vec<[u32; 2]> {
        let mut records: Vec<(u32, u32)> = self.persons.iter().copied().zip(0..).collect();
        records.sort_unstable();
        let mut pairs = Vec::new();
        for same in records.chunk_by(|a, b| a.0 == b.0) {
            for (at, left) in same.iter().enumerate() {
                pairs.extend(same[at + 1..].iter().map(|right| [left.1, right.1]));
            }
        }
        pairs.sort_unstable();
        pairs
    }
}
