//! The demo of compare, through link.

use super::{printed, wrong};
use crate::commands::Printed;
use anyhow::Result;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use tilewright::{
    Engine,
    link::{Linker, Settings, Table},
};

const PEOPLE: u32 = 5000;
const TWICE: u32 = 1000;

/// The first people are recorded again with a slip in one column, so the matches are known.
pub fn run(engine: &Engine) -> Result<Printed> {
    let mut rng = SmallRng::seed_from_u64(1);
    let columns =
        [("first_name", 'a'..='z'), ("surname", 'a'..='z'), ("town", 'a'..='z'), ("phone", '0'..='9')];
    let columns = columns.into_iter().zip(0..).map(|((name, letters), column)| {
        let mut text = |len| (0..len).map(|_| rng.random_range(letters.clone())).collect::<String>();
        let mut values: Vec<_> = (0..PEOPLE).map(|person| text(7 + person % 3)).collect();
        for person in 0..TWICE {
            let mut value = values[person as usize].clone();
            if person % 4 == column {
                value.replace_range(5..6, &text(1));
            }
            values.push(value);
        }
        (name, values)
    });
    let mut linker = Linker::new(Table::new(columns)?, None, &Settings::default())?;
    linker.train(engine)?;
    // The first run compiles the kernels.
    linker.run(engine, 0.5, &|_| ())?;
    let matches = linker.run(engine, 0.5, &|_| ())?;
    if !matches.pairs.iter().copied().eq((0..TWICE).map(|person| [person, PEOPLE + person])) {
        return Err(wrong("compare", &matches.report));
    }
    let checked = format!("with no labels, link found the {TWICE} planted pairs and no other");
    Ok(printed(&matches.plan.summary(), &matches.report, (matches.compared as usize, "pairs"), &checked))
}
