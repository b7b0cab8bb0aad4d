//! The four string measures beside RapidFuzz, on seeded pairs of many scripts and lengths.

use super::{
    people::{alphabets, related},
    reference::Problem,
};
use crate::{conformance::Named, peer::Peer};
use anyhow::{Result, ensure};
use rand::{SeedableRng, rngs::SmallRng};
use std::path::PathBuf;
use tilewright::{
    Backend, Engine, Options,
    compare::{Field, Measure, Want},
};

/// Options of `xtask agreement`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A backend to check
    #[arg(long, default_value = "cpu")]
    backend: Vec<Named>,
    /// How many pairs
    #[arg(long, default_value_t = 1_000_000)]
    pairs: usize,
    /// The Python that has RapidFuzz and NumPy
    #[arg(long, default_value = "python3")]
    python: PathBuf,
}

/// Fails unless every measure of every pair agrees, by index and streamed.
pub fn run(arguments: &Arguments) -> Result<()> {
    let (mut rng, alphabets) = (SmallRng::seed_from_u64(11), alphabets());
    let pair = |at: usize| related(&mut rng, &alphabets, 0..=[8, 16, 32, 64, 200][at % 5]).into();
    let (left, right): (Vec<_>, Vec<_>) = (0..arguments.pairs).map(pair).unzip();
    let peer = Peer::compare(&arguments.python)?;
    peer.write("left.txt", left.join("\n").as_bytes())?;
    peer.write("right.txt", right.join("\n").as_bytes())?;
    let version: String = peer.run(&["measures"])?;
    let theirs: Vec<f32> = peer.read("measures.f32")?;

    let measures = [Measure::Jaro, Measure::JaroWinkler, Measure::Levenshtein, Measure::Osa];
    let fields = measures
        .iter()
        .map(|&measure| Field::new(measure.to_string(), measure, &[]))
        .collect::<Result<_, _>>()?;
    let problem = Problem::new(fields, vec![left; 4], Some(vec![right; 4]));
    let pairs: Vec<_> = (0..arguments.pairs as u32).map(|at| [at, at]).collect();
    let (records, batch) = (problem.records()?, problem.batch(&pairs)?);
    for &named in &arguments.backend {
        let engine = Engine::open(named.into(), &Options::default())?;
        for answer in [
            engine.prepare_compare(&records)?.compare(&pairs, Want::Raw)?,
            engine.compare_streamed(&batch, Want::Raw)?,
        ] {
            ensure!(answer.raw.len() == theirs.len(), "RapidFuzz measured other pairs");
            let mut rounded = 0;
            for (at, (ours, theirs)) in answer.raw.chunks(4).zip(theirs.chunks(4)).enumerate() {
                let agrees = |measure: usize| (ours[measure] - theirs[measure]).abs() <= 5e-7;
                // At a Jaro similarity of exactly 0.7, RapidFuzz's rounding may grant the boost.
                let at_the_edge = !agrees(1) && (ours[0] - 0.7).abs() < 3e-7 && ours[1] == ours[0];
                let (left, right) = (&problem.left[0][at], problem.right.as_ref().map(|right| &right[0][at]));
                let all = [0, 2, 3].into_iter().all(agrees) && (agrees(1) || at_the_edge);
                ensure!(all, "{left:?} and {right:?} measure {ours:?}, and {theirs:?} by RapidFuzz");
                rounded += usize::from(at_the_edge);
            }
            let (adapter, variant, pairs) = (engine.adapter(), answer.report.variant, pairs.len());
            println!(
                "{adapter}, {variant}: {pairs} pairs agree with {version}, but for {rounded} boosts at exactly 0.7"
            );
        }
    }
    Ok(())
}
