//! Records as the host lays them out and the kernels read them: the cells, then the texts.

use cubecl::prelude::*;
use rayon::prelude::*;
use tilewright_core::compare::{
    Column, Measure, Records, Value,
    layout::{self, CELL_WORDS},
};

/// Fills the last word of a narrow text with a symbol that matches nothing.
const PADDING: u32 = layout::NO_SYMBOL * 0x0101_0101;
/// Cells that a thread lays out at a time.
const TASK_CELLS: usize = 1 << 13;

/// Lays out `count` cells. `cell` gives the field and the code of each.
fn write(records: &Records, count: usize, cell: impl Fn(usize) -> (usize, u32) + Sync) -> Vec<u32> {
    let lookup = |index: usize| -> (Measure, &Column, u32, &Value) {
        let (field, code) = cell(index);
        let column = &records.columns()[field];
        (records.fields()[field].measure(), column, code, &column.values()[code as usize])
    };
    let words = |value: &Value| layout::text_words(value.len.into(), value.wide);
    let tasks = (0..count).into_par_iter().step_by(TASK_CELLS);
    let sizes: Vec<usize> = tasks
        .map(|first| (first..count.min(first + TASK_CELLS)).map(|index| words(lookup(index).3)).sum())
        .collect();

    let mut sheet = vec![0; count * CELL_WORDS + sizes.iter().sum::<usize>()];
    let (cells, mut rest) = sheet.split_at_mut(count * CELL_WORDS);
    let mut end = cells.len();
    let share = |&size: &usize| {
        end += size;
        (end - size, rest.split_off_mut(..size).unwrap_or_default())
    };
    let shares: Vec<_> = sizes.iter().map(share).collect();
    let cells = cells.as_chunks_mut::<CELL_WORDS>().0.par_chunks_mut(TASK_CELLS);
    cells.zip(shares).enumerate().for_each(|(task, (cells, (start, texts)))| {
        let mut at = 0;
        for (index, cell) in (task * TASK_CELLS..).zip(cells) {
            let (measure, column, code, value) = lookup(index);
            let (text, first) =
                (column.text(value), column.text(value).first().map_or(0, |symbol| symbol & 255));
            let about = u32::from(value.len)
                | first << 16
                | u32::from(value.band) << 24
                | u32::from(value.wide) << 31;
            *cell = match measure.is_number() {
                true => [code, about, value.number as u32, (value.number >> 32) as u32],
                false => [code, about, (start + at) as u32, value.signature],
            };
            let (packed, padding) = if value.wide { (text.chunks(1), 0) } else { (text.chunks(4), PADDING) };
            for (word, symbols) in texts[at..][..words(value)].iter_mut().zip(packed) {
                *word = symbols.iter().rev().fold(padding, |word, symbol| word << 8 | symbol);
            }
            at += words(value);
        }
    });
    sheet
}

/// A sheet for single pairs: the cells of a record lie together. `number` gives each record.
pub fn by_record(records: &Records, count: usize, number: impl Fn(usize) -> u32 + Sync) -> Vec<u32> {
    let fields = records.fields().len();
    write(records, count * fields, |at| {
        (at % fields, records.columns()[at % fields].codes()[number(at / fields) as usize])
    })
}

/// A sheet for tiles: the cells of a field lie together.
pub fn by_field(records: &Records, numbers: &[u32]) -> Vec<u32> {
    let count = numbers.len();
    write(records, count * records.fields().len(), |at| {
        (at / count, records.columns()[at / count].codes()[numbers[at % count] as usize])
    })
}

/// A sheet of the distinct values of one field.
pub fn of_values(records: &Records, field: usize) -> Vec<u32> {
    write(records, records.columns()[field].values().len(), |code| (field, code as u32))
}

/// One field of one record.
#[derive(CubeType, Clone, Copy)]
pub struct Cell {
    /// 0 if it is blank, and the same as another's only if they are equal.
    pub code: u32,
    /// From the lowest bit: the length (16), the first symbol's low byte (8), the band (7), and whether it is wide.
    pub about: u32,
    /// Where a text starts, or a number's low word.
    pub low: u32,
    /// A text's signature, or a number's high word.
    pub high: u32,
}

#[cube]
impl Cell {
    pub fn at(sheet: &Array<u32>, index: usize) -> Cell {
        let at = index * CELL_WORDS;
        Cell { code: sheet[at], about: sheet[at + 1], low: sheet[at + 2], high: sheet[at + 3] }
    }

    pub fn length(&self) -> u32 {
        self.about & 0xFFFF
    }

    pub fn first(&self) -> u32 {
        (self.about >> 16) & 255
    }

    pub fn band(&self) -> u32 {
        (self.about >> 24) & 127
    }

    pub fn is_wide(&self) -> bool {
        (self.about >> 31) != 0
    }

    /// Whether it is a text of 1 to 32 narrow symbols.
    pub fn is_short(&self) -> bool {
        (self.about & 0x8000_FFFFu32) - 1 < 32
    }

    /// The fewest symbols of two texts that have no counterpart, by their signatures and lengths.
    pub fn unmatched(&self, other: Cell) -> u32 {
        u32::count_ones(self.high ^ other.high).max(self.apart(other))
    }

    pub fn least_edits(&self, other: Cell) -> u32 {
        (self.unmatched(other) + self.apart(other) + 1) >> 1
    }

    fn apart(&self, other: Cell) -> u32 {
        self.length().max(other.length()) - self.length().min(other.length())
    }

    pub fn symbol(&self, sheet: &Array<u32>, at: u32) -> u32 {
        let wide = self.is_wide();
        let word = sheet[(self.low + select(wide, at, at / 4)) as usize];
        select(wide, word, (word >> (8 * (at % 4))) & 255)
    }
}
