//! Statistics in lanes side by side. Columns take a lane each, and a row is dealt across them all.

use super::Part;
use pulp::{Simd, WithSimd};
use tilewright_core::{Missing, reduce::Stats};

const LANES: usize = 16;
/// The rows that lanes of columns take before they leave the registers.
const STRETCH: usize = 32;
/// Turns are taken in blocks, so that a lane's squares stay near its first cell in the block.
const MAX_TURNS: usize = 1 << 14;

#[derive(Clone, Copy)]
struct Lanes<const N: usize> {
    count: [u32; N],
    least: [f32; N],
    greatest: [f32; N],
    least_turn: [u32; N],
    greatest_turn: [u32; N],
    centre: [f32; N],
    sum: [f64; N],
    offset: [f64; N],
    squares: [f64; N],
}

impl<const N: usize> Lanes<N> {
    const NONE: Self = Self {
        count: [0; N],
        least: [0.0; N],
        greatest: [0.0; N],
        least_turn: [0; N],
        greatest_turn: [0; N],
        centre: [0.0; N],
        sum: [0.0; N],
        offset: [0.0; N],
        squares: [0.0; N],
    };

    #[inline(always)]
    fn take(&mut self, cells: &[f32; N], turn: u32, missing: Missing) {
        for (lane, &cell) in cells.iter().enumerate() {
            let present = !missing.holds(cell);
            let opens = present & (self.count[lane] == 0);
            let lower = opens | (present & (cell < self.least[lane]));
            let higher = opens | (present & (cell > self.greatest[lane]));
            self.count[lane] += u32::from(present);
            self.centre[lane] = pick(opens, cell, self.centre[lane]);
            self.least[lane] = pick(lower, cell, self.least[lane]);
            self.greatest[lane] = pick(higher, cell, self.greatest[lane]);
            self.least_turn[lane] = pick(lower, turn, self.least_turn[lane]);
            self.greatest_turn[lane] = pick(higher, turn, self.greatest_turn[lane]);
            let apart = f64::from(pick(present, cell, self.centre[lane])) - f64::from(self.centre[lane]);
            self.sum[lane] += f64::from(pick(present, cell, 0.0));
            self.offset[lane] += apart;
            self.squares[lane] += apart * apart;
        }
    }

    /// These lanes after more `turns`, which count from `first`.
    #[inline(always)]
    fn after(mut self, turns: &[[f32; N]], first: usize, missing: Missing) -> Self {
        for (turn, cells) in turns.iter().enumerate() {
            self.take(cells, (first + turn) as u32, missing);
        }
        self
    }

    /// One lane's statistics after `turns` turns, whose cells lie `step` apart.
    #[inline(always)]
    fn stats(&self, lane: usize, turns: usize, step: usize) -> Stats {
        let count = u64::from(self.count[lane]);
        Stats::new(
            [count, turns as u64 - count],
            [self.least[lane], self.greatest[lane]],
            [self.least_turn[lane], self.greatest_turn[lane]].map(|turn| u64::from(turn) * step as u64),
            self.sum[lane],
            [self.centre[lane].into(), self.offset[lane], self.squares[lane]],
        )
    }
}

#[inline(always)]
fn pick<T>(which: bool, yes: T, no: T) -> T {
    std::hint::select_unpredictable(which, yes, no)
}

/// Adds to `line` the `cells` from place `first` on, dealt across `N` lanes. Returns those left over.
#[inline(always)]
fn dealt<'a, const N: usize>(cells: &'a [f32], first: u64, missing: Missing, line: &mut Stats) -> &'a [f32] {
    let (turns, rest) = cells.as_chunks::<N>();
    for (block, turns) in turns.chunks(MAX_TURNS).enumerate() {
        let lanes = Lanes::NONE.after(turns, 0, missing);
        for lane in 0..N {
            line.merge(&lanes.stats(lane, turns.len(), N), first + (block * MAX_TURNS * N + lane) as u64);
        }
    }
    rest
}

/// Adds a part, whose places count from `first`, to the statistics of its lines.
pub struct Take<'a> {
    pub part: &'a Part<'a>,
    pub first: u64,
    pub lines: &'a mut [Stats],
}

impl WithSimd for Take<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { part, first, lines } = self;
        if !part.down {
            for (row, line) in part.rows().zip(lines) {
                let rest =
                    if row.len() < 4 * LANES { row } else { dealt::<LANES>(row, first, part.missing, line) };
                dealt::<1>(rest, first + (row.len() - rest.len()) as u64, part.missing, line);
            }
            return;
        }
        for top in (0..part.size[0]).step_by(MAX_TURNS) {
            let mut groups = vec![Lanes::<LANES>::NONE; lines.len().div_ceil(LANES)];
            let rows = Vec::from_iter(part.rows().skip(top).take(MAX_TURNS));
            // A few rows at a time are laid out as one row's turns would be.
            for (stretch, rows) in rows.chunks(STRETCH).enumerate() {
                for (group, lanes) in groups.iter_mut().enumerate() {
                    let mut turns = [[0.0; LANES]; STRETCH];
                    for (cells, row) in turns.iter_mut().zip(rows) {
                        match row[group * LANES..].first_chunk() {
                            Some(whole) => *cells = *whole,
                            None => cells[..row.len() % LANES].copy_from_slice(&row[group * LANES..]),
                        }
                    }
                    *lanes = lanes.after(&turns[..rows.len()], stretch * STRETCH, part.missing);
                }
            }
            for (column, line) in lines.iter_mut().enumerate() {
                let stats =
                    groups[column / LANES].stats(column % LANES, MAX_TURNS.min(part.size[0] - top), 1);
                line.merge(&stats, first + top as u64);
            }
        }
    }
}
