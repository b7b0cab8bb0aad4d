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
        CompareShape, Compared, Comparer, Field, FixedWeights, LongPair, PairBatch, PairedRows, PairedValues,
        Pairs, Records, ResidentCompared, Value, Want,
    },
    watch::Stage,
};

/// Pairs in a task.
const TASK_PAIRS: usize = 512;
/// The same for long texts, by their bytes.
const TASK_BYTES: usize = 32 << 10;

impl Cpu {
    /// Lets `judge` write the words of some pairs, given the number of the first, then adds up the weights.
    fn compare_each(
        &self,
        shape: &CompareShape,
        weights: Option<&FixedWeights>,
        scratch: impl Fn() -> Texts + Sync + Send,
        task_pairs: usize,
        judge: impl Fn(&mut Texts, usize, &mut [u32]) -> Result<()> + Sync,
    ) -> Result<Compared> {
        let (plan, report) = self.compare_report(self.compare_plan(shape)?);
        let fields = shape.fields.len();
        let mut answer =
            Compared::allocate(shape.pairs.count() as usize, fields, weights.is_none(), plan, report)?;
        let (words, sums, probabilities) = answer.outputs();
        let tasks = words.chunks_mut(task_pairs * fields).enumerate();
        let count = tasks.len();
        share(tasks, count.min(rayon::current_num_threads()), &Stage::begin(count as u64), |tasks| {
            let texts = &mut scratch();
            for (task, words) in tasks {
                let mut judged = Ok(());
                widely(
                    self.simd,
                    #[inline(always)]
                    || judged = judge(texts, task * task_pairs, words),
                );
                judged?;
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
                let [a, b] =
                    if rule.field.measure().is_number() { with_numbers(strings) } else { cells(strings) };
                *word = texts.judge(rule, a, b, weights.is_none());
            }
            Ok(())
        };
        let mut answer =
            self.compare_each(&batch.shape(), weights.as_ref(), || Texts::new(256), TASK_PAIRS, judge)?;
        finish_long(batch.fields(), batch.long(), weights.as_ref(), &mut answer);
        answer.report.seconds = start.elapsed().as_secs_f64();
        Ok(answer)
    }

    pub(crate) fn compare_in_place(&self, rows: &PairedRows<'_>, want: Want<'_>) -> Result<Compared> {
        let (start, weights, rules) =
            (Instant::now(), want.weights(rows.fields())?, Rule::all(rows.fields()));
        let (raw, fields) = (weights.is_none(), rules.len());
        let sampled = (0..rows.len()).step_by(rows.len().div_ceil(16).max(1));
        let bytes = |pair| (0..fields).flat_map(|field| rows.texts(pair, field)).map(str::len).sum::<usize>();
        let usual = sampled.clone().map(bytes).sum::<usize>() / sampled.len().max(1);
        let mut answer = self.compare_each(
            &rows.shape(),
            weights.as_ref(),
            || Texts::new(128),
            (TASK_BYTES / usual.max(1)).clamp(1, TASK_PAIRS),
            #[inline(always)]
            |texts, first, words| {
                for (pair, words) in (first..).zip(words.chunks_mut(fields)) {
                    for (field, (rule, word)) in rules.iter().zip(words).enumerate() {
                        *word = match rows.values(pair, field)? {
                            PairedValues::Bytes(bytes) => {
                                let [a, b] = cells(bytes);
                                texts.judge(rule, a, b, raw)
                            }
                            PairedValues::Symbols(symbols) => {
                                let [a, b] = cells(symbols.each_ref().map(Vec::as_slice));
                                texts.widen(a.text.len() + 1);
                                texts.judge(rule, a, b, raw)
                            }
                            PairedValues::Numbers(numbers) => {
                                let bytes = numbers.map(|number| number.map(i64::to_le_bytes));
                                let [a, b] = with_numbers(
                                    bytes.each_ref().map(|bytes| bytes.as_slice().as_flattened()),
                                );
                                texts.judge(rule, a, b, raw)
                            }
                        };
                    }
                }
                Ok(())
            },
        )?;
        answer.report.seconds = start.elapsed().as_secs_f64();
        Ok(answer)
    }
}

/// Two numbers, each as its bytes or blank.
#[inline(always)]
fn with_numbers(bytes: [&[u8]; 2]) -> [Cell<'_, u8>; 2] {
    cells(bytes).map(|mut cell| {
        cell.value.number = cell.text.try_into().map_or(0, i64::from_le_bytes);
        cell
    })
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
            TASK_PAIRS,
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
                Ok(())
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
