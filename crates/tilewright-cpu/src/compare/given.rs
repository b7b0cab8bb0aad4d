//! Streamed and index pairs on the host, one at a time.

use super::{
    judge::{Cell, Rule},
    texts::{Symbol, Texts},
    widely,
};
use crate::{Cpu, tasks::share};
use rayon::prelude::*;
use std::time::Instant;
use tilewright_core::{
    Buffer, Result,
    compare::{
        CompareShape, Compared, Comparer, Field, FixedWeights, LongPair, PairBatch, Pairs, Records,
        ResidentCompared, Value, Want,
    },
    watch::Stage,
};

/// Pairs in a task.
const TASK_PAIRS: usize = 512;

impl Cpu {
    /// Lets `judge` write the words of some pairs, given the number of the first, then adds up the weights.
    fn compare_each(
        &self,
        shape: &CompareShape,
        weights: Option<&FixedWeights>,
        scratch: impl Fn() -> Texts + Sync + Send,
        judge: impl Fn(&mut Texts, usize, &mut [u32]) + Sync,
    ) -> Result<Compared> {
        let (plan, report) = self.compare_report(self.compare_plan(shape)?);
        let fields = shape.fields.len();
        let mut answer =
            Compared::allocate(shape.pairs.count() as usize, fields, weights.is_none(), plan, report)?;
        let (words, sums, probabilities) = answer.outputs();
        let tasks = words.chunks_mut(TASK_PAIRS * fields).enumerate();
        let count = tasks.len();
        share(tasks, count.min(rayon::current_num_threads()), &Stage::begin(count as u64), |tasks| {
            let texts = &mut scratch();
            for (task, words) in tasks {
                widely(
                    self.simd,
                    #[inline(always)]
                    || judge(texts, task * TASK_PAIRS, words),
                );
            }
            Ok(())
        })?;
        if let Some(weights) = weights {
            let scores =
                (words.par_chunks(fields), sums, probabilities).into_par_iter().with_min_len(TASK_PAIRS);
            scores.for_each(|(levels, sum, probability)| {
                (*sum, *probability) = weights.score(weights.sum(levels.iter().copied()));
            });
        }
        Ok(answer)
    }

    pub(crate) fn compare_batch(&self, batch: &PairBatch, want: Want<'_>) -> Result<Compared> {
        let (start, weights, rules) =
            (Instant::now(), want.weights(batch.fields())?, Rule::all(batch.fields()));
        let judge = |texts: &mut Texts, first: usize, words: &mut [u32]| {
            for ((rule, word), at) in rules.iter().cycle().zip(words).zip(first * rules.len()..) {
                let strings =
                    [0, 1].map(|side| &batch.strings()[at][side][..batch.lengths()[at][side].into()]);
                let [mut a, mut b] = cells(strings);
                if rule.field.measure().is_number() {
                    let number = |cell: &Cell<'_, u8>| cell.text.try_into().map_or(0, i64::from_le_bytes);
                    (a.value.number, b.value.number) = (number(&a), number(&b));
                }
                *word = texts.judge(rule, a, b, weights.is_none());
            }
        };
        let mut answer = self.compare_each(&batch.shape(), weights.as_ref(), || Texts::new(256), judge)?;
        finish_long(batch.fields(), batch.long(), weights.as_ref(), &mut answer);
        answer.report.seconds = start.elapsed().as_secs_f64();
        Ok(answer)
    }
}

/// Two values that come with no codes.
#[inline(always)]
fn cells<S: Symbol>([a, b]: [&[S]; 2]) -> [Cell<'_, S>; 2] {
    let cell = |text, code| Cell {
        code: if <[S]>::is_empty(text) { 0 } else { code },
        value: Value::default(),
        text,
    };
    [cell(a, 1), cell(b, if a == b { 1 } else { 2 })]
}

/// Compares the `long` values of a batch, which any backend has taken for blanks, and mends `answer`.
pub fn finish_long(
    fields: &[Field],
    long: &[LongPair],
    weights: Option<&FixedWeights>,
    answer: &mut Compared,
) {
    let rules = Rule::all(fields);
    let alphabet = long.iter().map(|pair| pair.texts[0].len() + 1).max().unwrap_or(0);
    let judge = |texts: &mut Texts, pair: &LongPair| {
        let [a, b] = cells(pair.texts.each_ref().map(Vec::as_slice));
        texts.judge(&rules[pair.at % fields.len()], a, b, weights.is_none())
    };
    let judged: Vec<_> = long.par_iter().map_init(|| Texts::new(alphabet), judge).collect();
    let (words, sums, probabilities) = answer.outputs();
    for (&LongPair { at, .. }, word) in long.iter().zip(judged) {
        words[at] = word;
        if let (Some(weights), pair) = (weights, at / fields.len()) {
            let levels = words[pair * fields.len()..].iter().copied();
            (sums[pair], probabilities[pair]) = weights.score(weights.sum(levels));
        }
    }
}

/// Records on the CPU, which reads them where they lie.
pub struct Prepared<'a> {
    pub cpu: Cpu,
    pub records: &'a Records,
}

impl Comparer for Prepared<'_> {
    fn compare(&self, pairs: &[[u32; 2]], want: Want<'_>) -> Result<Compared> {
        let (start, records) = (Instant::now(), self.records);
        let (weights, rules) = (want.weights(records.fields())?, Rule::all(records.fields()));
        records.check_pairs(pairs)?;
        let mut answer = self.cpu.compare_each(
            &records.shape(Pairs::Indexed(pairs.len())),
            weights.as_ref(),
            || Texts::for_columns(records.columns()),
            #[inline(always)]
            |texts, first, words| {
                let pairs = pairs[first..][..words.len() / rules.len()].iter();
                let numbers = pairs.map(|&[left, right]| [left, right + records.right_start()]);
                texts.judge_records(
                    &rules,
                    records.columns(),
                    numbers,
                    weights.is_none(),
                    |pair, field, word| {
                        words[pair * rules.len() + field] = word;
                    },
                );
            },
        )?;
        answer.report.seconds = start.elapsed().as_secs_f64();
        Ok(answer)
    }

    fn compare_resident(&self, pairs: &Buffer<u32>, want: Want<'_>) -> Result<ResidentCompared> {
        let words = &pairs.storage::<crate::HostWords>()?.0[..2 * pairs.pair_count()?];
        self.compare(words.as_chunks().0, want)?.upload(&self.cpu)
    }
}
