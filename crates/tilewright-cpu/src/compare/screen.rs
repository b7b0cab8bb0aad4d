//! Finds the pairs of a tile whose [`Ceiling`]s reach the threshold, a SIMD vector at a time.

use std::hint::select_unpredictable;
use tilewright_core::compare::{Ceiling, Column, Field, FixedWeights, Measure, Records};

/// What a screen reads of one value.
#[derive(Clone, Copy)]
struct Sketch {
    code: u32,
    signature: u32,
    /// A text's length, or the number.
    size: f32,
    first: u32,
}

impl Sketch {
    #[inline(always)]
    fn of(field: &Field, column: &Column, record: u32) -> Self {
        let (code, value) = (column.codes()[record as usize], column.value_of(record));
        let size = if field.measure().is_number() { value.number as f32 } else { value.len.into() };
        let first = if field.measure() == Measure::JaroWinkler { column.text(value).first() } else { None };
        Self { code, signature: value.signature, size, first: first.copied().unwrap_or(0) }
    }
}

/// One field of a tile's right records.
struct Rights {
    codes: Vec<u32>,
    signatures: Vec<u32>,
    sizes: Vec<f32>,
    inverses: Vec<f32>,
    firsts: Vec<u32>,
    ceiling: Ceiling,
}

pub struct Screen<'a> {
    records: &'a Records,
    weights: &'a FixedWeights,
    rights: Vec<Rights>,
    totals: Vec<i32>,
}

impl<'a> Screen<'a> {
    /// Gathers the right records, by their numbers.
    pub fn new(records: &'a Records, weights: &'a FixedWeights, numbers: &[u32]) -> Self {
        let gather = |((field, column), weights)| {
            let sketches: Vec<_> = numbers.iter().map(|&record| Sketch::of(field, column, record)).collect();
            Rights {
                codes: sketches.iter().map(|sketch| sketch.code).collect(),
                signatures: sketches.iter().map(|sketch| sketch.signature).collect(),
                sizes: sketches.iter().map(|sketch| sketch.size).collect(),
                inverses: sketches.iter().map(|sketch| sketch.size.recip()).collect(),
                firsts: sketches.iter().map(|sketch| sketch.first).collect(),
                ceiling: Ceiling::new(field, weights),
            }
        };
        let rights =
            records.fields().iter().zip(records.columns()).zip(&weights.levels).map(gather).collect();
        Self { records, weights, rights, totals: vec![0; numbers.len()] }
    }

    /// The most that record `left` can weigh with each right record in `run`.
    #[inline(always)]
    pub fn totals(&mut self, left: u32, run: std::ops::Range<usize>) -> &[i32] {
        let totals = &mut self.totals[run.clone()];
        totals.fill(0);
        for (index, rights) in self.rights.iter().enumerate() {
            let (field, column) = (&self.records.fields()[index], &self.records.columns()[index]);
            let a = Sketch::of(field, column, left);
            if a.code == 0 {
                continue;
            }
            let equal = self.weights.levels[index][field.level(0, column.value_of(left).band) as usize];
            match field.measure() {
                Measure::Equality => rights.add(totals, run.start, a, equal, Measure::Equality),
                Measure::Numeric | Measure::Date => rights.add(totals, run.start, a, equal, Measure::Numeric),
                Measure::Levenshtein | Measure::Osa => rights.add(totals, run.start, a, equal, Measure::Osa),
                Measure::Jaro => rights.add(totals, run.start, a, equal, Measure::Jaro),
                Measure::JaroWinkler => rights.add(totals, run.start, a, equal, Measure::JaroWinkler),
            }
        }
        totals
    }
}

impl Rights {
    /// Adds the ceilings of `a` against the records from `first` on. With a constant `measure`,
    /// the loop has no branch, and becomes SIMD.
    #[inline(always)]
    fn add(&self, totals: &mut [i32], first: usize, a: Sketch, equal: i32, measure: Measure) {
        let (len, inverse, Ceiling { reaches, weights }) = (totals.len(), a.size.recip(), self.ceiling);
        let (codes, sizes) = (&self.codes[first..][..len], &self.sizes[first..][..len]);
        let (signatures, inverses) = (&self.signatures[first..][..len], &self.inverses[first..][..len]);
        let firsts = &self.firsts[first..][..len];
        for at in 0..len {
            let (apart, differing) =
                ((a.size - sizes[at]).abs(), (a.signature ^ signatures[at]).count_ones() as i32 as f32);
            let unmatched = if differing > apart { differing } else { apart };
            let jaro = (unmatched - a.size - sizes[at]) * (inverse + inverses[at]);
            let boosted = Ceiling::BOOST[0] * jaro + Ceiling::BOOST[1];
            let reach = match measure {
                Measure::Equality => f32::INFINITY,
                Measure::Numeric | Measure::Date => {
                    apart - Ceiling::ROUNDING * (a.size.abs() + sizes[at].abs())
                }
                Measure::Levenshtein | Measure::Osa => unmatched + apart,
                Measure::Jaro => jaro,
                Measure::JaroWinkler => select_unpredictable(firsts[at] == a.first, boosted, jaro),
            };
            let mut most = weights[Ceiling::STEPS];
            for step in (0..Ceiling::STEPS).rev().filter(|_| measure != Measure::Equality) {
                most = select_unpredictable(reach <= reaches[step], weights[step], most);
            }
            most = select_unpredictable(codes[at] == a.code, equal, most);
            totals[at] += select_unpredictable(codes[at] == 0, 0, most);
        }
    }
}
