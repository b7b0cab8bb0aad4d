//! The demo of route.

use super::{printed, wrong};
use crate::commands::{Printed, joined, route};
use anyhow::Result;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use tilewright::{
    Backend, Engine,
    route::{Items, Rank},
};

/// Each row is a weighted sum of a few items, so its best items and their order are known.
pub fn run(engine: &Engine) -> Result<Printed> {
    const ROWS: usize = 512;
    const ITEMS: usize = 8192;
    const DIM: usize = 512;
    const WEIGHTS: [f32; 2] = [4.0, 2.5];
    let mut rng = SmallRng::seed_from_u64(1);
    let items: Vec<f32> = (0..ITEMS * DIM).map(|_| if rng.random() { 1.0 } else { -1.0 }).collect();
    let item = |index: usize| &items[index * DIM..][..DIM];
    let planted = |row: usize| [row * 13 % ITEMS, (row * 13 + 4001) % ITEMS];
    let value = |row, column| {
        planted(row).iter().zip(WEIGHTS).map(|(&index, weight)| weight * item(index)[column]).sum()
    };
    let rows: Vec<f32> = (0..ROWS * DIM).map(|at| value(at / DIM, at % DIM)).collect();

    let (items, top) = (Items::new(&items[..], DIM, Rank::Dot)?, WEIGHTS.len());
    let dictionary = engine.prepare_route(&items)?;
    // The first call opens the device and compiles its kernels.
    dictionary.route(&rows, top)?;
    let answer = dictionary.route(&rows, top)?;

    // These sums are small multiples of a half, so f32 holds them exactly.
    let right = |(index, row): (usize, &[f32])| {
        let scores = planted(index).map(|index| row.iter().zip(item(index)).map(|(x, d)| x * d).sum::<f32>());
        answer.indices[index * top..][..top] == planted(index).map(|index| index as u32)
            && answer.scores[index * top..][..top] == scores
    };
    if !rows.chunks(DIM).enumerate().all(right) {
        return Err(wrong("route", &answer.report));
    }
    let checked = format!("all {ROWS} rows found their planted items");
    let Printed { text, json } = printed(&answer.plan.summary(), &answer.report, (ROWS, "rows"), &checked);
    Ok(Printed { text, json: joined(route::describe(&items.shape().route(rows.len(), top)?, &answer), json) })
}
