//! The stages of a kernel, and how points lie in shared memory between them.
//!
//! This is Stockham's order. After stages whose radices multiply to `done`, a line is groups of `done`
//! points, each a finished transform. Butterfly `t` of the next reads points `t + q·butterflies`, and
//! writes points `t % done + q·done` of the new group `t / done`.

use super::{FftKernel, Roots, kernel::RUN};

/// The points that shared memory serves at once.
const BANKS: usize = 16;

/// One round of butterflies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stage {
    /// The points of a butterfly. With 1 the stage only moves points, in the order that memory prefers.
    pub radix: usize,
    /// The product of the radices before it in its transform.
    pub done: usize,
    /// The butterflies of a line; or its bins, in the stage that makes a real spectrum from that of pairs.
    pub butterflies: usize,
    /// Those of a unit.
    pub turns: usize,
    /// Whether neighbouring units take neighbouring lines, and not neighbouring butterflies.
    pub across: bool,
    /// Where its twiddles start among the kernel's.
    pub first_root: usize,
    /// How it hands its points on. Without one they stay in registers, or are written out.
    pub exchange: Option<Exchange>,
}

/// How a cube's points lie in shared memory, padded so that neighbouring units meet different banks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exchange {
    /// The points of a group.
    pub group: usize,
    /// How far each group starts after the last.
    pub spacing: usize,
    /// How far each line does.
    pub pitch: usize,
}

impl Stage {
    /// The twiddles that join a butterfly of `radix` to groups of `done` points: a row for each power of
    /// two below it. The others are their products. `apart` is how far its points lie from each other.
    pub(super) fn powers(radix: usize, done: usize, apart: usize) -> impl Iterator<Item = Roots> {
        let bits = if done > 1 { radix.next_power_of_two().ilog2() } else { 0 };
        (0..bits).map(move |bit| Roots { count: done, step: apart << bit, order: done * radix * apart })
    }

    /// Its twiddles.
    pub(super) fn roots(&self) -> impl Iterator<Item = Roots> + use<> {
        Self::powers(self.radix, self.done, 1)
    }

    fn exchange_with(&self, next: &Self, lines: usize) -> Exchange {
        let (group, length) = (self.done * self.radix, self.radix * self.butterflies);
        let padding = match self.done {
            _ if group == length => 0,
            1 => 1 - group % 2,
            2..BANKS => {
                Some((BANKS * group + self.done - group) % BANKS).filter(|pad| 8 * pad <= group).unwrap_or(0)
            }
            _ => 0,
        };
        // The units on one line fill this many banks, and the next line should start after them.
        let filled = match self.across || next.across {
            true => BANKS / lines.next_power_of_two().min(BANKS),
            false => self.butterflies.min(next.butterflies).next_power_of_two(),
        };
        let (spacing, len) = (group + padding, length / group * (group + padding));
        let pitch = if lines > 1 && filled < BANKS { (len.div_ceil(filled) | 1) * filled } else { len };
        Exchange { group, spacing, pitch }
    }
}

impl FftKernel {
    /// Its stages in order. A second transform takes the radices backwards, so that it starts on the
    /// points that each unit already holds.
    pub fn stages(&self) -> Vec<Stage> {
        let (length, lines, [from, to]) = (self.length(), self.lines as usize, self.sides);
        let again = self.radices().rev().filter(|_| self.twice);
        let mut radices = Vec::from_iter(self.radices().chain(again));
        if radices.is_empty() {
            radices.resize(1 + usize::from(self.twice), 1);
        }
        let scattered = |radix: usize| length > 1 && length / radix < RUN;
        let mut middle = self.twice.then_some(radices.len() / 2);
        if !from.across && scattered(radices[0]) {
            radices.insert(0, 1);
            middle = middle.map(|middle| middle + 1);
        }
        if self.unpairs() || !to.across && scattered(radices[radices.len() - 1]) {
            radices.push(1);
        }
        let (mut stages, mut done, mut first_root) = (Vec::<Stage>::new(), 1, 0);
        for (index, &radix) in radices.iter().enumerate() {
            let (last, restart) = (index + 1 == radices.len(), middle == Some(index));
            let butterflies = length / radix + usize::from(last && self.unpairs());
            let across = if last { to.across } else { from.across };
            let turns = (lines * butterflies).div_ceil(self.units as usize);
            done = if restart { 1 } else { done };
            let stage = Stage { radix, done, butterflies, turns, across, first_root, exchange: None };
            if let Some(last) = stages.last_mut().filter(|_| !restart) {
                last.exchange = Some(last.exchange_with(&stage, lines));
            }
            first_root += stage.roots().map(|roots| roots.count).sum::<usize>();
            done *= radix;
            stages.push(stage);
        }
        stages
    }
}
