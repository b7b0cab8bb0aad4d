//! All pairs on the host. Each task takes a tile, and screens it or sweeps it.

use super::{
    cross::Cross,
    judge::{Cell, Rule},
    screen::Screen,
    texts::Texts,
    widely,
};
use crate::{Cpu, tasks::share};
use rayon::prelude::*;
use std::{
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicU8, Ordering::Relaxed},
    },
    time::Instant,
};
use tilewright_core::{
    Progress, Result,
    compare::{
        AllPairs, CpuComparePlan, Findings, FixedWeights, Matches, Pairing, Records, Tile,
        layout::LEVELS_PER_WORD,
    },
    watch::Stage,
};

/// A pair compared alone costs about this many that are swept together.
const ALONE: u64 = 8;
/// Patterns that a task counts before it tells the findings.
const CACHE: usize = 4096;

struct Job<'a> {
    simd: pulp::Arch,
    records: &'a Records,
    rules: Vec<Rule<'a>>,
    pairing: Pairing,
    histogram: bool,
    weights: FixedWeights,
    threshold: i32,
    /// For some fields, how far above level 1 each two values are.
    tables: Vec<Option<Vec<AtomicU8>>>,
    findings: Mutex<Findings<'a>>,
}

pub fn run(cpu: &Cpu, records: &Records, request: &AllPairs<'_>, progress: Progress<'_>) -> Result<Matches> {
    let start = Instant::now();
    let (findings, pairing) = (Findings::new(records, request)?, Pairing::new(records, request.blocks)?);
    let plan = cpu.compare_plan(&records.shape(request.pairs(&pairing)))?;
    let mut job = Job {
        simd: cpu.simd,
        records,
        rules: Rule::all(records.fields()),
        pairing,
        histogram: request.histogram,
        weights: findings.weights.clone(),
        threshold: findings.threshold,
        tables: records.fields().iter().map(|_| None).collect(),
        findings: Mutex::new(findings),
    };
    for &(field, _) in &plan.tables {
        job.tables[field] = Some(job.tabulate(field));
    }
    match plan.shape.key_words() {
        1 => job.run::<1>(plan.threads, progress),
        2 => job.run::<2>(plan.threads, progress),
        _ => job.run::<8>(plan.threads, progress),
    }?;
    let findings = job.findings.into_inner().unwrap_or_else(PoisonError::into_inner);
    let (compared, (plan, report)) = (plan.shape.pairs.count(), cpu.compare_report(plan));
    let mut matches = findings.finish(compared, plan, report);
    matches.report.seconds = start.elapsed().as_secs_f64();
    Ok(matches)
}

/// Less work than this is not shared between threads.
const LEAST_OPERATIONS: f64 = 1e7;

impl Job<'_> {
    fn tabulate(&self, field: usize) -> Vec<AtomicU8> {
        let (rule, column) = (&self.rules[field], &self.records.columns()[field]);
        let codes: Vec<u32> = (0..column.values().len() as u32).collect();
        let table: Vec<_> = (0..codes.len().pow(2)).map(|_| AtomicU8::new(0)).collect();
        // Every measure is symmetric, so each strip takes the values from its own on.
        codes.par_chunks(CpuComparePlan::STRIP_LEFTS).with_max_len(1).for_each(|lefts| {
            let (first, mut texts) = (lefts[0] as usize, Texts::new(column.alphabet()));
            let cross = Cross { rule, column, lefts, rights: &codes[first..] };
            widely(
                self.simd,
                #[inline(always)]
                || {
                    cross.run(&mut texts, |left, right, level| {
                        for (row, at) in [(left, right), (right, left)] {
                            table[(first + row) * codes.len() + first + at].store(level as u8 - 1, Relaxed);
                        }
                    })
                },
            );
        });
        table
    }

    fn run<const K: usize>(&self, threads: usize, progress: Progress<'_>) -> Result<()> {
        let Some(whole) = self.pairing.whole() else { return Ok(()) };
        // A small job is cut finer, so that every thread gets a few tiles.
        let work = |tile: &Tile| {
            (tile.lefts.len() * tile.rights.len()) as f64 * self.pairing.operations(tile) as f64
        };
        let most = (work(&whole) / (4 * threads) as f64).max(LEAST_OPERATIONS);
        let fits = |tile: &Tile| {
            tile.lefts.len().max(tile.rights.len()) <= CpuComparePlan::TILE_RECORDS && work(tile) <= most
        };
        let threads = threads.min((work(&whole) / LEAST_OPERATIONS).ceil().max(1.0) as usize);
        let pairs = Stage::begin(self.pairing.count());
        share(self.pairing.cut(whole, fits), threads, &Stage::begin(0), |tiles| {
            let mut task = Task::<K>::new(self);
            for tile in tiles {
                widely(
                    self.simd,
                    #[inline(always)]
                    || task.take(&tile),
                );
                task.hand_in()?;
                let done = self.pairing.pairs(&tile);
                progress(done as usize);
                pairs.advance(done)?;
            }
            task.counts
                .extend(task.cache.iter().filter(|slot| slot.count > 0).map(|slot| (slot.key, slot.count)));
            task.hand_in()
        })
        .map(drop)
    }
}

#[derive(Clone, Copy)]
struct Slot<const K: usize> {
    key: [u32; K],
    passes: bool,
    count: u64,
}

/// One thread's share of the job, with keys of `K` words.
struct Task<'a, 'records, const K: usize> {
    job: &'a Job<'records>,
    texts: Texts,
    cache: Box<[Slot<K>; CACHE]>,
    keys: Vec<[u32; K]>,
    examined: u64,
    counts: Vec<([u32; K], u64)>,
    passed: Vec<([u32; 2], [u32; K])>,
}

/// The word and the shift of a field's level in a key.
#[inline(always)]
fn place(field: usize) -> (usize, usize) {
    (field / LEVELS_PER_WORD, 4 * (field % LEVELS_PER_WORD))
}

impl<'a, 'records, const K: usize> Task<'a, 'records, K> {
    fn new(job: &'a Job<'records>) -> Self {
        let cache = Box::new([Slot { key: [u32::MAX; K], passes: false, count: 0 }; CACHE]);
        let (keys, counts, passed) = Default::default();
        Self {
            job,
            texts: Texts::for_columns(job.records.columns()),
            cache,
            keys,
            examined: 0,
            counts,
            passed,
        }
    }

    fn hand_in(&mut self) -> Result<()> {
        let mut findings = self.job.findings.lock().unwrap_or_else(PoisonError::into_inner);
        findings.examined += std::mem::take(&mut self.examined);
        self.passed.drain(..).try_for_each(|(pair, key)| findings.offer(pair, &key))?;
        self.counts
            .drain(..)
            .filter(|_| self.job.histogram)
            .try_for_each(|(key, count)| findings.tally(&key, count))
    }

    #[inline(always)]
    fn take(&mut self, tile: &Tile) {
        let Job { records, pairing, weights, threshold, histogram, .. } = self.job;
        let (order, base) = (pairing.order(), tile.rights.start);
        let mut screen = (!histogram).then(|| Screen::new(records, weights, &order[tile.rights.clone()]));
        let mut pairs = Vec::new();
        for first in tile.lefts.clone().step_by(CpuComparePlan::STRIP_LEFTS) {
            let lefts = first..tile.lefts.end.min(first + CpuComparePlan::STRIP_LEFTS);
            let rights = pairing.run(first, tile).start..pairing.run(lefts.end - 1, tile).end;
            let strip = Tile { lefts, rights };
            let (most, mut left) = ((strip.lefts.len() * strip.rights.len()) as u64 / ALONE, first);
            // The pairs to compare alone, until they are so many that a sweep is quicker.
            pairs.clear();
            while left < strip.lefts.end && pairs.len() as u64 <= most {
                let run = pairing.run(left, &strip);
                let Some(screen) = &mut screen else {
                    pairs.extend(run.map(|right| [order[left], order[right]]));
                    left += 1;
                    continue;
                };
                let totals = screen.totals(order[left], run.start - base..run.end - base);
                for (totals, rights) in totals.chunks(32).zip(order[run].chunks(32)) {
                    if totals.iter().fold(false, |any, total| any | (total >= threshold)) {
                        let reached = totals.iter().zip(rights).filter(|(total, _)| *total >= threshold);
                        pairs.extend(reached.map(|(_, &right)| [order[left], right]));
                    }
                }
                left += 1;
            }
            if left < strip.lefts.end {
                self.sweep(&strip);
                continue;
            }
            self.examined += pairs.len() as u64;
            let (mut keys, given) = (vec![[0; K]; pairs.len()], pairs.iter().copied());
            self.texts.judge_records(
                &self.job.rules,
                records.columns(),
                given,
                false,
                |pair, field, level| {
                    keys[pair][place(field).0] |= level << place(field).1;
                },
            );
            pairs.iter().zip(keys).for_each(|(&pair, key)| self.note(pair, key));
        }
    }

    /// Works out every level of every pair of `strip`, a field at a time.
    #[inline(always)]
    fn sweep(&mut self, strip: &Tile) {
        let Job { records, pairing, rules, tables, .. } = self.job;
        let (order, width) = (pairing.order(), strip.rights.len());
        let mut keys = std::mem::take(&mut self.keys);
        keys.clear();
        keys.resize(strip.lefts.len() * width, [0; K]);
        for (field, (rule, column)) in rules.iter().zip(records.columns()).enumerate() {
            let [lefts, rights] = [&strip.lefts, &strip.rights].map(|positions| -> Vec<u32> {
                order[positions.clone()].iter().map(|&record| column.codes()[record as usize]).collect()
            });
            let ((word, shift), measure) = (place(field), rule.field.measure());
            let word = word % K;
            for (keys, &code) in keys.chunks_mut(width).zip(&lefts).filter(|(_, code)| **code != 0) {
                let (row, a) = (keys.iter_mut().zip(&rights), Cell::of(column, code));
                if let Some(table) = &tables[field] {
                    let above = &table[code as usize * column.values().len()..][..column.values().len()];
                    let level =
                        |right: u32| u32::from(right != 0) + u32::from(above[right as usize].load(Relaxed));
                    row.for_each(|(key, &right)| key[word] |= level(right) << shift);
                } else if measure.is_number() {
                    for (key, &right) in row {
                        key[word] |= self.texts.judge(rule, a, Cell::of(column, right), false) << shift;
                    }
                } else {
                    let equal = if measure.is_fuzzy() { 1 } else { rule.field.level(0, a.value.band) };
                    let level = |right: u32| if right == code { equal } else { u32::from(right != 0) };
                    row.for_each(|(key, &right)| key[word] |= level(right) << shift);
                }
            }
            if measure.is_fuzzy() && tables[field].is_none() {
                let cross = Cross { rule, column, lefts: &lefts, rights: &rights };
                cross.run(&mut self.texts, |left, right, level| {
                    keys[left * width + right][word] += (level - 1) << shift
                });
            }
        }
        let mut different = [0; K];
        (0..rules.len()).map(place).for_each(|(word, shift)| different[word] |= 1 << shift);
        let all_pass = self.slot(different).passes;
        for (keys, left) in keys.chunks(width).zip(strip.lefts.clone()) {
            let run = pairing.run(left, strip);
            self.examined += run.len() as u64;
            // Most pairs differ in every field, and those are counted in bulk.
            let (row, mut differing) = (&keys[run.start - strip.rights.start..][..run.len()], 0);
            for (keys, rights) in row.chunks(16).zip(order[run].chunks(16)) {
                if !all_pass && keys.iter().fold(true, |all, key| all & (*key == different)) {
                    differing += keys.len() as u64;
                } else {
                    for (&key, &right) in keys.iter().zip(rights) {
                        self.note([order[left], right], key);
                    }
                }
            }
            self.slot(different).count += differing;
        }
        self.keys = keys;
    }

    /// The slot that counts `key`, taken from another key if need be.
    #[inline(always)]
    fn slot(&mut self, key: [u32; K]) -> &mut Slot<K> {
        let hash =
            key.iter().fold(0u32, |hash, word| (hash.rotate_left(15) ^ word).wrapping_mul(0x9E37_79B1));
        let slot = &mut self.cache[(hash >> (32 - CACHE.ilog2())) as usize];
        if slot.key != key {
            self.counts.extend((slot.count > 0).then_some((slot.key, slot.count)));
            let weight = self.job.weights.sum(Findings::levels(&key, self.job.rules.len()));
            *slot = Slot { key, passes: weight >= self.job.threshold, count: 0 };
        }
        slot
    }

    /// Counts a pair, and keeps it if it reaches the threshold.
    #[inline(always)]
    fn note(&mut self, pair: [u32; 2], key: [u32; K]) {
        let slot = self.slot(key);
        slot.count += 1;
        if slot.passes {
            self.passed.push((pair, key));
        }
    }
}
