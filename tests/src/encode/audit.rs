//! Holds what an encode claims against the reference's search.

use super::{
    reference::{Atom, Claim},
    scenes::Problem,
};
use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;
use tilewright::encode::{Fit, Status};

/// Whether the fit is about as near as any point found. Fails if any of its claims is false.
fn audit_row(atoms: &[Atom], (x, z): (&[f32], f32), fit: &Fit) -> Result<bool> {
    let valid = x.iter().all(|value| value.is_finite()) && z.is_finite() && z != 0.0;
    ensure!(
        valid == (fit.status() != Status::Invalid),
        "the row is {}valid",
        if valid { "" } else { "not " }
    );
    if !valid {
        return Ok(true);
    }
    let (certified, global) = (fit.status() <= Status::Local, fit.status() == Status::Global);
    ensure!(certified == (fit.radius.is_finite() && fit.h < 0.5), "the certificate does not fit the status");
    let [radius, distance, floor, ceiling] =
        [fit.radius, fit.distance, fit.floor, fit.ceiling].map(f64::from);
    let claim = Claim { t: fit.t.map(f64::from), certified, global, radius, distance, floor, ceiling };
    let own = atoms.get(fit.atom as usize).ok_or_else(|| anyhow!("there is no such atom"))?;
    let mut best = own.check(x, z, &claim).map_err(anyhow::Error::msg)?.best;
    for (number, atom) in atoms.iter().enumerate().filter(|&(number, _)| number != fit.atom as usize) {
        let nearest = atom.nearest(x, z);
        ensure!(nearest >= if global { ceiling } else { floor }, "atom {number} comes within {nearest:e}");
        best &= nearest >= 0.999 * distance;
    }
    Ok(best)
}

/// Checks every `step`-th row. Returns how many of those got a point clearly worse than the
/// reference's best, which a row without a global proof may.
pub fn audit(problem: &Problem, fits: &[Fit], step: usize) -> Result<usize> {
    let atoms = problem.references();
    let worse = fits.par_iter().enumerate().step_by(step).map(|(row, fit)| {
        match audit_row(&atoms, problem.row(row), fit) {
            Ok(best) => Ok(usize::from(!best)),
            Err(error) => Err(error.context(format!("row {row}, {:?}, {fit:?}", fit.status()))),
        }
    });
    worse.try_reduce(|| 0, |a, b| Ok(a + b))
}
