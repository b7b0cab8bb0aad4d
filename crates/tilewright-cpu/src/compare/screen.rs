//! Finds the pairs of a tile whose [`Ceiling`]s reach the threshold, a SIMD vector at a time.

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
            let (from, len) = (run.start, totals.len());
            let (codes, sizes) = (&rights.codes[from..][..len], &rights.sizes[from..][..len]);
            let (signatures, inverses) = (&rights.signatures[from..][..len], &rights.inverses[from..][..len]);
            let (firsts, Ceiling { reaches, weights }) = (&rights.firsts[from..][..len], rights.ceiling);
            let ceiling = |reach: f32| {
                let steps = reaches.into_iter().zip(weights).rev();
                steps.fold(
                    weights[Ceiling::STEPS],
                    |most, (end, weight)| if reach <= end { weight } else { most },
                )
            };
            let apart = |at: usize| (a.size - sizes[at]).abs();
            let unmatched = |at: usize| {
                let differing = (a.signature ^ signatures[at]).count_ones() as i32 as f32;
                if differing > apart(at) { differing } else { apart(at) }
            };
            let inverse = a.size.recip();
            let [scale, shift] =
                if field.measure() == Measure::JaroWinkler { Ceiling::BOOST } else { [1.0, 0.0] };
            match field.measure() {
                Measure::Equality => add(totals, codes, a.code, equal, |_| weights[Ceiling::STEPS]),
                Measure::Numeric | Measure::Date => add(totals, codes, a.code, equal, |at| {
                    ceiling(apart(at) - Ceiling::ROUNDING * (a.size.abs() + sizes[at].abs()))
                }),
                Measure::Levenshtein | Measure::Osa => {
                    add(totals, codes, a.code, equal, |at| ceiling(unmatched(at) + apart(at)))
                }
                Measure::Jaro | Measure::JaroWinkler => add(totals, codes, a.code, equal, |at| {
                    let reach = (unmatched(at) - a.size - sizes[at]) * (inverse + inverses[at]);
                    ceiling(if firsts[at] == a.first { scale * reach + shift } else { reach })
                }),
            }
        }
        totals
    }
}

/// Adds the weight of being `equal` to `code`, nothing for a blank, and `different` for the rest.
#[inline(always)]
fn add(totals: &mut [i32], codes: &[u32], code: u32, equal: i32, different: impl Fn(usize) -> i32) {
    for at in 0..totals.len() {
        let different = different(at);
        let most = if codes[at] == code { equal } else { different };
        totals[at] += if codes[at] == 0 { 0 } else { most };
    }
}
