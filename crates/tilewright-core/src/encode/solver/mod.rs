//! The nearest point of one atom to one row, with its proof.
//!
//! Newton's method starts from the linear readout. Kantorovich's theorem then certifies a local
//! minimum, and the readout bounds how far off a rival could be. If that is past the clean ball, a
//! search rules out the rest or finds a lower point, from which it all starts again.

mod angles;
mod cells;
mod local;
mod matrix;
mod newton;
mod objective;
mod place;
mod readout;
mod region;
mod report;
mod row;
mod search;
mod start;
mod sweep;

pub(super) use search::budget;

use super::{
    Family, Precision,
    program::{Cell, Program, Real, record, repeat, stop_if},
    table::Layout,
    terms::Terms,
};
use cells::Cells;
use local::Local;
use newton::descend;
use objective::Objective;
use place::Chart;
use readout::Readout;
use row::Row;
use search::search;
use start::start;

/// Descents that one row may make.
const ATTEMPTS: f64 = 16.0;
/// Where nothing bounds a line, the search goes this many times further than the point.
const FARTHEST: f64 = 64.0;

/// The numbers of the solver's inputs. x is the row times 2^−shift, and B the atom's scaled decoder.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    /// ‖x‖².
    Squares,
    /// The shift, which is 0 unless the row is too large or too small to square.
    Shift,
    /// z, finite and not 0.
    Amplitude,
    /// The route score of x for the best atom that is not a candidate; negative if there is none.
    Rival,
    /// The first of Bx.
    Dots,
}

impl Input {
    fn real(self) -> Real {
        Real::input(self as usize)
    }
}

/// The numbers of the solver's outputs, after the floats of a [`Fit`](super::Fit) in their order.
#[derive(Clone, Copy, Debug)]
pub enum Output {
    /// The fit's state.
    State = super::Fit::FLOATS as isize,
    /// 0, unless the distance has cancelled. Then it is this times ‖scale·x − Bᵀ·weights‖.
    Unit,
    /// That scale.
    Scale,
    /// The first of those weights.
    Weights,
}

/// What is known of the last point that a row descended to.
struct Outcome {
    t: Vec<Real>,
    /// Φ there, as computed.
    value: Real,
    slope: Real,
    curvature: Real,
    eta: Real,
    h: Real,
    /// Negative if there is no certificate.
    radius: Real,
    /// At most Φ anywhere.
    floor: Real,
    /// 1 if the certified minimum is the only global one.
    global: Real,
}

fn minimise(objective: &Objective, readout: &Readout, weight: Real) -> Outcome {
    let (chart, huge, start) =
        (objective.chart, objective.chart.precision.huge(), start(objective, readout, weight));
    let (from, t) = (Cell::each(&start.t), Cell::each(&start.t));
    let [value, slope, curvature, eta, h, radius, floor, global, opened, attempts] = [0.0; 10].map(Cell::new);
    let widening = Cell::new(1.0);
    repeat(|| {
        let local = Local::new(objective, descend(objective, &Cell::get_each(&from)));
        let certificate = local.certificate();
        Cell::set_each(&t, &local.t);
        Cell::set_each(&[value, slope, curvature], &[local.value, local.slope, local.curvature]);
        Cell::set_each(&[eta, h], &[certificate.eta, certificate.h]);
        radius.set(certificate.holds.choose(certificate.radius, -1.0));

        let read = readout.region(objective, &local.t, local.value, weight);
        let region = start.sides.iter().fold(read, |region, sides| region.within(&local.t, &start.t, sides));
        let clean = local.clean_radius(&certificate, region.reach);
        let least = local.value - local.slope.mul_add(certificate.radius, local.noise);
        let alone = region.bounded & region.reach.at_most(clean);
        global.set(alone.choose(1.0, 0.0));
        floor.set(alone.choose(least, -huge));
        stop_if(alone);

        // Along a line, nearby cells come first: a wide box would spend the budget far away.
        let (whole, part) = region.up_to(chart, (chart.extent(&local.t) + 1.0) * widening.get());
        let cells = Cells { local: &local, region: part, clean };
        let findings = search(&cells, opened, attempts.count().below(ATTEMPTS));
        let covered = cells.region.bounded & findings.finished;
        global.set((covered & clean.above(0.0) & findings.floor.above(huge / 2.0)).choose(1.0, 0.0));
        floor.set(covered.choose(least.min(findings.floor), -huge));
        Cell::set_each(&from, &findings.lower);
        widening.set(widening.get() * findings.finished.choose(8.0, 1.0));
        let far_enough = whole | (!region.bounded & widening.get().above(FARTHEST));
        stop_if((findings.finished & far_enough) | attempts.get().above(ATTEMPTS));
    });
    let [value, slope, curvature, eta, h, radius, floor, global] =
        [value, slope, curvature, eta, h, radius, floor, global].map(Cell::get);
    Outcome { t: Cell::get_each(&t), value, slope, curvature, eta, h, radius, floor, global }
}

/// The solver of one family, from each [`Input`] and an atom's table to each [`Output`].
pub fn solver(family: Family, precision: Precision) -> Program {
    let (chart, terms) = (Chart { family, precision }, Terms::of(family));
    let layout = Layout::of(&terms);
    record(|| {
        let row = Row::new(&layout, family.basis_len(), precision);
        let readout = Readout::new(chart, &layout, &row.dots, row.norm);
        let objective = Objective::new(chart, &terms, &layout, row.weight, &row.dots, row.norm);
        let outcome = minimise(&objective, &readout, row.weight);
        report::outputs(&objective, &layout, &row, readout.span, &outcome)
    })
}
