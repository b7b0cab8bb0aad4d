//! Writes fits as they come, each array to a file of its own, and packs those at the end.

use crate::files::{NpzWriter, Output, npy};
use anyhow::Result;
use tilewright::encode::{EncodeShape, Fit};

/// Lets `produce` hand over the fit of every row, in order. `with_atoms` adds the array `atom`.
pub fn fits(
    output: &Output<'_>,
    shape: &EncodeShape,
    with_atoms: bool,
    produce: impl FnOnce(&mut dyn FnMut(&[Fit]) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let names = &["t", "residual", "radius", "gap", "status", "atom"][..5 + usize::from(with_atoms)];
    let files = names.iter().map(|_| output.scratch()).collect::<Result<Vec<_>>>()?;
    let (rows, dim) = (shape.rows, shape.atoms.family.dim());
    let (mut t, mut residual) = (npy::writer(&files[0], &[rows, dim])?, npy::writer(&files[1], &[rows])?);
    let (mut radius, mut gap) = (npy::writer(&files[2], &[rows])?, npy::writer(&files[3], &[rows])?);
    let mut status = npy::writer(&files[4], &[rows])?;
    let mut atom = files.get(5).map(|file| npy::writer(file, &[rows])).transpose()?;
    produce(&mut |fits| {
        output.attempt(|| {
            t.extend(fits.iter().flat_map(|fit| &fit.t[..dim]).copied())?;
            residual.extend(fits.iter().map(Fit::residual))?;
            radius.extend(fits.iter().map(|fit| fit.radius))?;
            gap.extend(fits.iter().map(Fit::gap))?;
            status.extend(fits.iter().map(|fit| fit.status() as u8))?;
            Ok(atom.iter_mut().try_for_each(|atom| atom.extend(fits.iter().map(|fit| fit.atom)))?)
        })
    })?;
    output.write(|file| {
        let finished = [t.finish(), residual.finish(), radius.finish(), gap.finish(), status.finish()];
        finished.into_iter().chain(atom.map(|atom| atom.finish())).collect::<Result<(), _>>()?;
        let mut npz = NpzWriter::new(file);
        names.iter().zip(&files).try_for_each(|(name, file)| npz.add_file(name, file))?;
        npz.finish()
    })
}
