//! The demo of encode.

use super::wrong;
use crate::commands::{Printed, encode, joined};
use anyhow::Result;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use serde_json::json;
use tilewright::{
    Backend, Engine,
    encode::{Atoms, Family, FamilyKind, Fit, Status},
    sae_certified_encode_batch,
};

/// The curve lies in the first columns and the noise in the others, so each row's nearest point is known.
pub fn run(engine: &Engine) -> Result<Printed> {
    const ROWS: usize = 50_000;
    const WIDTH: usize = 64;
    const CURVED: usize = 48;
    let (family, mut rng) = (Family::new(FamilyKind::Circle, 1, 3)?, SmallRng::seed_from_u64(1));
    let mut random = || rng.random_range(-1.0..1.0);
    let decoder: Vec<f32> =
        (0..family.basis_len() * WIDTH).map(|at| if at % WIDTH < CURVED { random() } else { 0.0 }).collect();
    let planted = |row: usize| (row as f64 + 0.5) / ROWS as f64 - 0.5;
    let mut rows = Vec::with_capacity(ROWS * WIDTH);
    for basis in (0..ROWS).map(|row| family.basis_at(&[planted(row)])) {
        let on_curve = |column| {
            (0..basis.len()).map(|at| basis[at] * f64::from(decoder[at * WIDTH + column])).sum::<f64>()
        };
        rows.extend(
            (0..WIDTH).map(|column| if column < CURVED { on_curve(column) as f32 } else { random() }),
        );
    }

    let encoder = engine.prepare_encode(&Atoms::new(family, &decoder, WIDTH)?)?;
    // The first call compiles the kernels.
    sae_certified_encode_batch(&*encoder, &rows, None)?;
    let answer = sae_certified_encode_batch(&*encoder, &rows, None)?;
    let right = |(row, fit): (usize, &Fit)| {
        fit.status() == Status::Global && (f64::from(fit.t[0]) - planted(row)).abs() < 1e-6
    };
    if !answer.fits.iter().enumerate().all(right) {
        return Err(wrong("encode", &answer.report));
    }
    let Printed { text, json } = encode::describe(&encoder.shape().encode(rows.len(), None)?, &answer);
    Ok(Printed {
        text: format!(
            "{}\n{text}\nchecked  all {ROWS} rows found their planted points",
            answer.plan.summary()
        ),
        json: joined(json, json!({ "checked": true })),
    })
}
