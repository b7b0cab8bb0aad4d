//! A sorting network for the medians of two cells, one above the other.
//!
//! Missing cells sort last, so the median of the others is somewhere in the lower half. The rows
//! that the two windows share are merged once, and what does not reach a lower half is left out.

/// The lesser or the greater of two earlier values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// Whether it is the greater.
    pub greater: bool,
    /// The numbers of the two.
    pub of: [usize; 2],
}

/// Values are numbered: first the cells of both windows, row by row, and then the comparisons.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    /// The cells of both windows, which have one more row than either.
    pub cells: usize,
    /// The comparisons, in order.
    pub comparisons: Vec<Comparison>,
    /// For each window, its values from the least to the middle one.
    pub ranks: [Vec<usize>; 2],
}

impl Network {
    /// Whether a window is small enough to be sorted in registers.
    pub fn suits([rows, columns]: [usize; 2]) -> bool {
        rows * columns <= 81 && rows.max(columns) <= 15
    }

    /// The network for windows of this size.
    pub fn new([rows, columns]: [usize; 2]) -> Self {
        let mut network =
            Self { cells: (rows + 1) * columns, comparisons: Vec::new(), ranks: Default::default() };
        let sorted: Vec<_> = (0..=rows)
            .map(|row| network.merge_all(&Vec::from_iter((0..columns).map(|at| vec![row * columns + at]))))
            .collect();
        let shared = network.merge_all(&sorted[1..rows]);
        network.ranks =
            [0, rows].map(|own| network.merge(&shared, &sorted[own])[..=rows * columns / 2].to_vec());
        network.pruned()
    }

    fn merge_all(&mut self, lists: &[Vec<usize>]) -> Vec<usize> {
        if lists.len() <= 1 {
            return lists.concat();
        }
        let (left, right) = lists.split_at(lists.len() / 2);
        let (left, right) = (self.merge_all(left), self.merge_all(right));
        self.merge(&left, &right)
    }

    fn exchange(&mut self, of: [usize; 2]) -> [usize; 2] {
        [false, true].map(|greater| {
            self.comparisons.push(Comparison { greater, of });
            self.cells + self.comparisons.len() - 1
        })
    }

    /// Batcher's odd-even merge of two sorted lists of any lengths.
    fn merge(&mut self, a: &[usize], b: &[usize]) -> Vec<usize> {
        match (a, b) {
            ([], _) | (_, []) => return [a, b].concat(),
            (&[a], &[b]) => return self.exchange([a, b]).into(),
            _ => {}
        }
        let [even, odd] = [0, 1].map(|first| {
            let [a, b] = [a, b].map(|list| Vec::from_iter(list.iter().copied().skip(first).step_by(2)));
            self.merge(&a, &b)
        });
        let pairs = odd.len().min(even.len() - 1);
        let mut merged = vec![even[0]];
        (0..pairs).for_each(|at| merged.extend(self.exchange([odd[at], even[at + 1]])));
        merged.extend(odd[pairs..].iter().chain(&even[pairs + 1..]));
        merged
    }

    fn pruned(mut self) -> Self {
        let mut needed = vec![false; self.cells + self.comparisons.len()];
        (0..self.cells).chain(self.ranks.concat()).for_each(|value| needed[value] = true);
        for (at, comparison) in self.comparisons.iter().enumerate().rev() {
            let used = needed[self.cells + at];
            comparison.of.iter().for_each(|&value| needed[value] |= used);
        }
        let values = Vec::from_iter((0..needed.len()).filter(|&value| needed[value]));
        let number = |old: usize| values.partition_point(|&value| value < old);
        let kept = self.comparisons.iter().zip(&needed[self.cells..]).filter(|(_, kept)| **kept);
        self.comparisons = kept.map(|(old, _)| Comparison { of: old.of.map(number), ..*old }).collect();
        self.ranks.iter_mut().flatten().for_each(|rank| *rank = number(*rank));
        self
    }
}
