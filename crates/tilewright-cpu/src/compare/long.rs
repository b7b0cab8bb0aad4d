//! Texts that are longer than a word has bits.

use super::{
    bits::{Carry, Edits, FIRST_CARRY, Word, window},
    texts::{Similarity, Symbol, Texts, with_masks},
};

const NOWHERE: u32 = u32::MAX;

/// How far the distance changes along the text at a carry.
#[inline(always)]
fn slope([rose, fell, _]: Carry) -> isize {
    isize::from(rose) - isize::from(fell)
}

impl Texts {
    /// The edit distance if that is at most `most`, and otherwise anything greater.
    #[inline(always)]
    pub fn long_edits<S: Symbol>(&mut self, a: &[S], b: &[S], swaps: bool, most: usize) -> usize {
        let (longer, apart) = (a.len().max(b.len()), a.len().abs_diff(b.len()));
        // A narrow band is quick for texts that are alike, and is soon given up for others.
        let (most, mut bound) = (most.min(longer), apart.max(longer / 4).max(32));
        loop {
            bound = if 2 * bound > most { most } else { bound };
            let distance = self.banded(a, b, swaps, bound);
            if distance <= bound || bound == most {
                return distance;
            }
            bound = most;
        }
    }

    /// The same by Ukkonen's band: each word of the pattern meets only those symbols of the text that a path
    /// of `most` edits can reach. What lies outside is taken for further than it is, which does no harm.
    #[inline(always)]
    fn banded<S: Symbol>(&mut self, a: &[S], b: &[S], swaps: bool, most: usize) -> usize {
        if a.len().abs_diff(b.len()) > most {
            return usize::MAX;
        }
        let (behind, ahead) = ((most + a.len() - b.len()) / 2 + 1, (most + b.len() - a.len()) / 2 + 1);
        self.carries.clear();
        self.carries.resize(b.len(), FIRST_CARRY);
        // The distance between the pattern so far and the text before `start`.
        let (mut start, mut corner) = (0, 0);
        for (block, first) in a.chunks(64).zip((0usize..).step_by(64)) {
            let (from, done) = (first.saturating_sub(behind), first + block.len());
            corner += self.carries[start..from].iter().copied().map(slope).sum::<isize>();
            start = from;
            let (end, last) = (b.len().min(done + ahead), done == a.len());
            let (carries, mut column) = (&mut self.carries[start..end], Edits::new());
            let above = if last { corner + carries.iter().copied().map(slope).sum::<isize>() } else { 0 };
            with_masks(
                &mut self.masks,
                block,
                #[inline(always)]
                |masks| {
                    for (&symbol, carry) in b[start..end].iter().zip(&mut *carries) {
                        *carry = column.advance(&masks[symbol.into() as usize], *carry, swaps);
                    }
                },
            );
            if last {
                return (above + column.change(0, u64::low(block.len())) as isize) as usize;
            }
            corner += 64;
            // No path does better from this row on than to reach the last diagonal, and follow it for nothing.
            let diagonal = (done + b.len()).saturating_sub(a.len()).clamp(start, end);
            if corner + carries[..diagonal - start].iter().copied().map(slope).sum::<isize>() > most as isize
            {
                return usize::MAX;
            }
        }
        b.len()
    }

    /// Equal symbols are matched in their order, so a list of each one's places makes this linear.
    pub fn long_similarity<S: Symbol>(&mut self, a: &[S], b: &[S], winkler: bool) -> Similarity {
        let Self { firsts, nexts, taken, theirs, .. } = self;
        let (reach, slot) = (window(a.len(), b.len()) as u32, |symbol: S| symbol.into() as usize);
        nexts.resize(a.len(), NOWHERE);
        for (at, &symbol) in a.iter().enumerate().rev() {
            nexts[at] = std::mem::replace(&mut firsts[slot(symbol)], at as u32);
        }
        taken.clear();
        taken.resize(a.len(), false);
        theirs.clear();
        for (at, &symbol) in (0u32..).zip(b) {
            let first = &mut firsts[slot(symbol)];
            while *first < at.saturating_sub(reach) {
                *first = nexts[*first as usize];
            }
            if *first <= at + reach {
                taken[*first as usize] = true;
                *first = nexts[*first as usize];
                theirs.push(symbol.into());
            }
        }
        let (mut matched, mut misplaced) = (0, 0);
        theirs.push(0);
        for (&symbol, &taken) in a.iter().zip(&*taken) {
            firsts[slot(symbol)] = NOWHERE;
            misplaced += u32::from(taken & (theirs[matched] != symbol.into()));
            matched += usize::from(taken);
        }
        Similarity::new(a, b, matched as u32, misplaced, winkler)
    }
}
