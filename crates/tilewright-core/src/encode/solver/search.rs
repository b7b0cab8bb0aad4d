//! Branch and bound, depth first. Each level of the stack holds its live cells as the bits of a number.

use super::cells::{Cells, ways};
use crate::encode::{
    Family,
    program::{Cell, Flag, Real, repeat, stop_if, when},
};

/// The cells that one row may open, over all its searches.
pub fn budget(family: Family) -> usize {
    [256, 768, 2048][family.dim() - 1]
}

/// What a search found.
pub struct Findings {
    /// Whether it came to its end. If not, it stopped at the `lower` point.
    pub finished: Flag,
    pub lower: Vec<Real>,
    /// The least bound of any cell that it could not rule out; huge if there is none.
    pub floor: Real,
}

/// Searches until no cell is live or, if it `may_stop`, a centre is clearly lower than the point.
/// Once `opened` passes the budget it still visits the first three levels and the cells that wait.
pub fn search(cells: &Cells, opened: Cell, may_stop: Flag) -> Findings {
    let (local, family, precision) = (cells.local, cells.family(), cells.local.objective.chart.precision);
    let (ways, zeros) = (ways(family) as f64, |count| Cell::each(&vec![Real::ZERO; count]));
    let stack = zeros((precision.either(13.0, 32.0) / ways.log2()) as usize);
    // The cells along each axis at this depth: a whole number, so it does not drift.
    let (index, count, depth) = (zeros(family.dim()), Cell::new(1.0), Cell::new(0.0));
    let (floor, finished, lowest) = (Cell::new(precision.huge()), Cell::new(0.0), Cell::new(0.0));
    // Recorded here, what all cells share is computed once.
    cells.judge(&vec![Real::ZERO; family.dim()], Real::ONE);
    repeat(|| {
        let parts = cells.judge(&Cell::get_each(&index), Real::ONE / count.get());
        lowest.set(parts.lowest.1);
        stop_if(may_stop & parts.lowest.0.below(local.value - local.noise));

        let (level, spent) = (depth.count(), opened.count().above(budget(family) as f64));
        let last = parts.blurred | (spent & level.above(2.0)) | level.above(stack.len() as f64 - 1.0);
        floor.set(floor.get().min(last.choose(parts.floor, precision.huge())));
        Cell::set_each(&stack[1..], &Cell::get_each(&stack));
        stack[0].set(last.choose(0.0, parts.live));
        repeat(|| {
            stop_if(stack[0].get().above(0.0) | depth.get().below(1.0));
            Cell::set_each(&stack, &[Cell::get_each(&stack[1..]), vec![Real::ZERO]].concat());
            index.iter().for_each(|index| index.set(((index.get() + 0.5) * (1.0 / ways)).floor()));
            count.set(count.get().mul_add(1.0 / ways, 0.5).floor());
            depth.set(depth.get() - 1.0);
        });
        let done = depth.get().below(1.0);
        finished.set(done.choose(1.0, 0.0));
        stop_if(done);

        let number = stack[0].get().exponent();
        stack[0].set(stack[0].get() - number.power());
        Cell::set_each(&index, &cells.part(&Cell::get_each(&index), number));
        count.set(count.get() * ways);
    });
    let (finished, lower) = (finished.get().above(0.0), Cell::each(&local.t));
    when(!finished, || {
        let step = cells
            .centre(&cells.part(&Cell::get_each(&index), lowest.get()), Real::ONE / (count.get() * ways));
        Cell::set_each(&lower, &local.objective.chart.moved(&local.t, &step));
    });
    Findings { finished, lower: Cell::get_each(&lower), floor: floor.get() }
}
