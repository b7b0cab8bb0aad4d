//! Some values of a fuzzy field against others, a *panel* of right values to a few SIMD vectors.

use super::{
    bits::{Edits, FIRST_CARRY, Word, count_misplaced, take_matches, window},
    judge::{Cell, Rule},
    sieve::sift,
    texts::{Similarity, Texts},
};
use std::array::from_fn;
use tilewright_core::compare::{Column, Measure};

/// The longest text that the lanes take.
const LONGEST: usize = 64;

/// Left and right values of one field, by their codes.
pub struct Cross<'a> {
    pub rule: &'a Rule<'a>,
    pub column: &'a Column,
    pub lefts: &'a [u32],
    pub rights: &'a [u32],
}

impl Cross<'_> {
    /// Calls `found` with the left index, right index and level of each pair above level 1.
    #[inline(always)]
    pub fn run(&self, texts: &mut Texts, mut found: impl FnMut(usize, usize, u32)) {
        self.panels::<u16, 32>(1, &mut found);
        self.panels::<u32, 16>(17, &mut found);
        self.panels::<u64, 8>(33, &mut found);
        let [(long_lefts, short_lefts), (long_rights, mut rights)] = [self.lefts, self.rights].map(|codes| {
            let texts =
                codes.iter().map(|&code| self.text(code)).enumerate().filter(|(_, text)| !text.is_empty());
            texts.partition::<Vec<_>, _>(|(_, text)| text.len() > LONGEST)
        });
        rights.extend(&long_rights);
        let mut judge = |left: usize, right: usize| {
            let (a, b) = (Cell::of(self.column, self.lefts[left]), Cell::of(self.column, self.rights[right]));
            let level = texts.judge(self.rule, a, b, false);
            (level > 1).then(|| found(left, right, level));
        };
        for (lefts, rights) in [(long_lefts, rights), (short_lefts, long_rights)] {
            match self.rule.field.measure() {
                Measure::Levenshtein => {
                    sift(&lefts, rights, (self.column.alphabet(), false, self.rule.widest), &mut judge)
                }
                Measure::Osa => {
                    sift(&lefts, rights, (self.column.alphabet(), true, self.rule.widest), &mut judge)
                }
                _ => lefts.iter().for_each(|left| rights.iter().for_each(|right| judge(left.0, right.0))),
            }
        }
    }

    #[inline(always)]
    fn text(&self, code: u32) -> &[u32] {
        self.column.text(&self.column.values()[code as usize])
    }

    /// Takes the right values that have from `shortest` symbols to as many as `W` has bits.
    #[inline(always)]
    fn panels<W: Word, const L: usize>(&self, shortest: usize, found: &mut impl FnMut(usize, usize, u32)) {
        let fits = |&at: &usize| (shortest..=W::BITS).contains(&self.text(self.rights[at]).len());
        let members: Vec<_> = (0..self.rights.len()).filter(fits).collect();
        let mut masks = vec![[W::zero(); L]; if members.is_empty() { 0 } else { self.column.alphabet() }];
        let mut hits = [[W::zero(); L]; LONGEST];
        for panel in members.chunks(L) {
            let patterns: [&[u32]; L] =
                from_fn(|lane| panel.get(lane).map_or(&[][..], |&at| self.text(self.rights[at])));
            for (lane, pattern) in patterns.iter().enumerate() {
                for (at, &symbol) in pattern.iter().enumerate() {
                    masks[symbol as usize][lane] = masks[symbol as usize][lane] | W::one() << at;
                }
            }
            let lanes = Lanes::new(&masks, patterns);
            // A text of any other length is too many edits from every pattern.
            let (lengths, widest) = (
                patterns[..panel.len()].iter().map(|pattern| pattern.len()),
                self.rule.widest.min(LONGEST as u64) as usize,
            );
            let near = lengths.clone().min().unwrap_or(0).saturating_sub(widest)
                ..=lengths.max().unwrap_or(0) + widest;
            for (left, &code) in self.lefts.iter().enumerate() {
                let value = &self.column.values()[code as usize];
                let mut close = |lane: usize, gap: u64| {
                    let level = self.rule.field.level(gap, value.band);
                    (level > 1 && lane < panel.len()).then(|| found(left, panel[lane], level));
                };
                match (self.rule.field.measure(), self.column.text(value)) {
                    (_, text) if !(1..=LONGEST).contains(&text.len()) => {}
                    (Measure::Levenshtein | Measure::Osa, text) if !near.contains(&text.len()) => {}
                    (Measure::Levenshtein, text) => lanes.edits(text, false, self.rule, &mut close),
                    (Measure::Osa, text) => lanes.edits(text, true, self.rule, &mut close),
                    (_, text) => lanes.similarities(text, self.rule, &mut hits, &mut close),
                }
            }
            patterns.iter().copied().flatten().for_each(|&symbol| masks[symbol as usize] = [W::zero(); L]);
        }
    }
}

/// A panel's patterns. Its methods call `close` with each lane that may meet a threshold, and its gap.
struct Lanes<'a, W, const L: usize> {
    masks: &'a [[W; L]],
    patterns: [&'a [u32]; L],
    lengths: [f32; L],
    rows: [W; L],
    /// Jaro's window if the pattern is the longer text, and its bits at the text's first symbol.
    reach: [W; L],
    windows: [W; L],
}

/// Calls `visit` with each lane for which `holds`.
#[inline(always)]
fn each_lane<const L: usize>(holds: impl Fn(usize) -> bool, mut visit: impl FnMut(usize)) {
    let mut lanes = (0..L).fold(0u32, |lanes, lane| lanes | u32::from(holds(lane)) << lane);
    while lanes != 0 {
        visit(lanes.trailing_zeros() as usize);
        lanes &= lanes - 1;
    }
}

impl<'a, W: Word, const L: usize> Lanes<'a, W, L> {
    #[inline(always)]
    fn new(masks: &'a [[W; L]], patterns: [&'a [u32]; L]) -> Self {
        let reach = patterns.map(|pattern| window(pattern.len(), 0));
        Self {
            masks,
            patterns,
            lengths: patterns.map(|pattern| pattern.len() as f32),
            rows: patterns.map(|pattern| W::low(pattern.len())),
            reach: reach.map(|reach| (reach as u16).into()),
            windows: reach.map(|reach| W::low(reach + 1)),
        }
    }

    #[inline(always)]
    fn edits(&self, text: &[u32], swaps: bool, rule: &Rule<'_>, close: &mut impl FnMut(usize, u64)) {
        let mut column = Edits::new();
        for &symbol in text {
            column.advance(&self.masks[symbol as usize], FIRST_CARRY, swaps);
        }
        let mut distances = [0; L];
        for (lane, distance) in distances.iter_mut().enumerate() {
            *distance = (text.len() as i32 + column.change(lane, self.rows[lane])) as i16;
        }
        let widest = rule.widest.min(LONGEST as u64) as i16;
        each_lane::<L>(|lane| distances[lane] <= widest, |lane| close(lane, distances[lane] as u64));
    }

    #[inline(always)]
    fn similarities(
        &self,
        text: &[u32],
        rule: &Rule<'_>,
        hits: &mut [[W; L]],
        close: &mut impl FnMut(usize, u64),
    ) {
        let masks = || text.iter().map(|&symbol| &self.masks[symbol as usize]);
        let own = window(text.len(), 0);
        let (mut reach, mut windows) = (self.reach, self.windows);
        for lane in 0..L {
            reach[lane] = reach[lane].max((own as u16).into());
            windows[lane] = windows[lane] | W::low(own + 1);
        }
        let taken = take_matches(masks(), &reach, windows, hits);
        let misplaced = count_misplaced(masks(), hits, taken);
        let (mut matches, mut swaps) = ([0; L], [0; L]);
        for lane in 0..L {
            matches[lane] = taken[lane].count_ones() as i32;
            swaps[lane] = misplaced[lane].to_u64().unwrap_or(0) as u8;
        }
        // `3 J − 1` against the floor, with the denominators multiplied out. The floor has room for rounding.
        let (a, floor) = (text.len() as f32, rule.floor as f32 / 1024.0 - 1e-4);
        let promising = |lane: usize| {
            let (m, b, t) = (matches[lane] as f32, self.lengths[lane], f32::from(swaps[lane] / 2));
            (m * m * (a + b) - t * a * b > floor * m * a * b) | (rule.floor == 0)
        };
        let winkler = rule.field.measure() == Measure::JaroWinkler;
        each_lane::<L>(promising, |lane| {
            let (matches, misplaced) = (matches[lane] as u32, swaps[lane].into());
            close(lane, Similarity::new(self.patterns[lane], text, matches, misplaced, winkler).gap());
        });
    }
}
