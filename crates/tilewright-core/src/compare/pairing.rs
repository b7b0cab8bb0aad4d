//! Which pairs an all-pairs job has, and how they are cut into tiles.
//!
//! The records are put in order of their block. Each left record then pairs with one run of
//! positions, and those runs only move forward: the pairs form a band.

use super::{Records, layout, pair_count};
use crate::{Error, Result};
use foldhash::HashMap;
use rayon::prelude::*;
use std::{hash::Hash, ops::Range};

/// The block of each record. Only records of one block are paired.
#[derive(Clone, Debug)]
pub struct Blocks(Vec<u32>);

const NO_BLOCK: u32 = u32::MAX;

impl Blocks {
    /// Takes a key for each record, the left table's first. A record with none is in no pair.
    pub fn new<K: Hash + Eq>(keys: impl IntoIterator<Item = Option<K>>) -> Self {
        let mut known = HashMap::default();
        let mut number = |key| {
            let next = known.len() as u32;
            *known.entry(key).or_insert(next)
        };
        Self(keys.into_iter().map(|key| key.map_or(NO_BLOCK, &mut number)).collect())
    }

    fn check(&self, records: &Records) -> Result<()> {
        if self.0.len() == records.len() {
            return Ok(());
        }
        Err(Error::Input(format!("there are {} records and {} block keys", records.len(), self.0.len())))
    }

    /// The pairs of `records` within the blocks, from their sizes alone.
    pub(super) fn pair_count(&self, records: &Records) -> Result<u64> {
        self.check(records)?;
        let ((left, right), mut sizes) = (records.sides(), Vec::<[usize; 2]>::new());
        for (record, &block) in self.0.iter().enumerate().filter(|(_, block)| **block != NO_BLOCK) {
            sizes.resize(sizes.len().max(block as usize + 1), [0; 2]);
            sizes[block as usize][usize::from(record >= left)] += 1;
        }
        Ok(sizes.into_iter().map(|[lefts, rights]| pair_count(lefts, right.map(|_| rights))).sum())
    }

    /// The blocks of the records that [`Records::select`] keeps.
    pub fn select(&self, keep: impl Fn(usize) -> bool) -> Self {
        Self(self.0.iter().enumerate().filter(|(record, _)| keep(*record)).map(|(_, block)| *block).collect())
    }
}

/// The pairs of the band within a rectangle of positions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    /// The positions of its left records.
    pub lefts: Range<usize>,
    /// The positions of its right records.
    pub rights: Range<usize>,
}

/// All pairs of one table, each once, or of two; or those within each block.
#[derive(Clone, Debug)]
pub struct Pairing {
    order: Vec<u32>,
    runs: Vec<[u32; 2]>,
    /// Sums of the operations that the records before each position cost.
    operations: Vec<u64>,
}

impl Pairing {
    /// Orders the records by block, and within it by cost, so that neighbours take equally long.
    pub fn new(records: &Records, blocks: Option<&Blocks>) -> Result<Self> {
        blocks.iter().try_for_each(|blocks| blocks.check(records))?;
        let cost = |record: u32| -> u32 {
            let cells = records.fields().iter().zip(records.columns());
            let costs = cells.map(|(field, column)| (field.measure(), column.value_of(record)));
            costs
                .map(|(measure, value)| layout::operations(measure, value.len.into(), !value.wide) as u32)
                .sum()
        };
        let side = |range: Range<usize>| {
            let place = |record: usize| {
                (blocks.map_or(0, |blocks| blocks.0[record]), cost(record as u32), record as u32)
            };
            let mut placed: Vec<_> = range.into_par_iter().with_min_len(1 << 12).map(place).collect();
            placed.retain(|placed| placed.0 != NO_BLOCK);
            placed.par_sort_unstable_by_key(|&(block, cost, _)| u64::from(block) << 32 | u64::from(cost));
            placed
        };
        let (left_len, right_len) = records.sides();
        let (left, right) = (side(0..left_len), side(left_len..records.len()));
        let (partners, offset) = if right_len.is_some() { (&right, left.len()) } else { (&left, 0) };
        let mut runs = Vec::with_capacity(left.len());
        for block in left.chunk_by(|a, b| a.0 == b.0) {
            let start = offset + partners.partition_point(|partner| partner.0 < block[0].0);
            let end = offset + partners.partition_point(|partner| partner.0 <= block[0].0);
            let later = |member| if right_len.is_some() { start } else { start + member + 1 };
            runs.extend((0..block.len()).map(|member| [later(member) as u32, end as u32]));
        }
        let mut operations = Vec::with_capacity(left.len() + right.len() + 1);
        operations.push(0);
        operations.extend(left.iter().chain(&right).scan(0, |sum, placed| {
            *sum += u64::from(placed.1);
            Some(*sum)
        }));
        Ok(Self { order: left.iter().chain(&right).map(|placed| placed.2).collect(), runs, operations })
    }

    /// The record at each position.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// The tile of all pairs, if there are any.
    pub fn whole(&self) -> Option<Tile> {
        let any = self.runs.iter().any(|[start, end]| start < end);
        self.clip(Tile { lefts: 0..self.runs.len(), rights: 0..self.order.len() }).filter(|_| any)
    }

    /// The number of pairs.
    pub fn count(&self) -> u64 {
        self.whole().map_or(0, |tile| self.pairs(&tile))
    }

    /// The positions in `tile` that the record at position `left` pairs with.
    #[inline]
    pub fn run(&self, left: usize, tile: &Tile) -> Range<usize> {
        let [start, end] = self.runs[left].map(|at| (at as usize).clamp(tile.rights.start, tile.rights.end));
        start..end
    }

    /// The number of pairs in `tile`.
    pub fn pairs(&self, tile: &Tile) -> u64 {
        tile.lefts.clone().map(|left| self.run(left, tile).len() as u64).sum()
    }

    /// The most right positions that any `group` consecutive lefts of `tile` span together.
    pub fn width(&self, tile: &Tile, group: usize) -> usize {
        let span = |first: usize| {
            self.run((first + group).min(tile.lefts.end) - 1, tile).end - self.run(first, tile).start
        };
        tile.lefts.clone().step_by(group).map(span).max().unwrap_or(0)
    }

    /// Rough operations for one pair of `tile`, with every field compared.
    pub fn operations(&self, tile: &Tile) -> u64 {
        let mean =
            |at: &Range<usize>| (self.operations[at.end] - self.operations[at.start]) / at.len() as u64;
        (mean(&tile.lefts) + mean(&tile.rights)) / 2
    }

    /// `tile` without the rows and columns at its edges that the band misses.
    fn clip(&self, tile: Tile) -> Option<Tile> {
        let runs = &self.runs[tile.lefts.clone()];
        let first = tile.lefts.start + runs.partition_point(|run| run[1] as usize <= tile.rights.start);
        let end = tile.lefts.start + runs.partition_point(|run| (run[0] as usize) < tile.rights.end);
        let rights = (first < end).then(|| self.run(first, &tile).start..self.run(end - 1, &tile).end)?;
        (!rights.is_empty()).then_some(Tile { lefts: first..end, rights })
    }

    /// The halves of `tile` along its longer side, as far as the band crosses them.
    pub fn halves(&self, tile: &Tile) -> impl DoubleEndedIterator<Item = Tile> {
        let halve = |side: &Range<usize>| {
            let half = side.len() / 2;
            let middle = side.start + if half > 512 { half.next_multiple_of(512) } else { half };
            [side.start..middle, middle..side.end]
        };
        let halves = if tile.lefts.len() >= tile.rights.len() {
            halve(&tile.lefts).map(|lefts| Tile { lefts, rights: tile.rights.clone() })
        } else {
            halve(&tile.rights).map(|rights| Tile { lefts: tile.lefts.clone(), rights })
        };
        halves.into_iter().filter_map(|half| self.clip(half))
    }

    /// Halves `tile` until each piece `fits`, or is a single pair.
    pub fn cut(&self, tile: Tile, fits: impl Fn(&Tile) -> bool) -> impl Iterator<Item = Tile> {
        let mut waiting = vec![tile];
        std::iter::from_fn(move || {
            loop {
                let tile = waiting.pop()?;
                if (tile.lefts.len(), tile.rights.len()) == (1, 1) || fits(&tile) {
                    return Some(tile);
                }
                waiting.extend(self.halves(&tile).rev());
            }
        })
    }
}
