//! Times the ways of giving pairs, beside RapidFuzz, the upload path and Splink.

use super::{Chart, Contestant, Job, link, median_ms, print_kernels};
use crate::{
    compare::{
        people::{People, words},
        reference::Problem,
    },
    peer::Peer,
};
use anyhow::{Result, ensure};
use clap::ValueEnum;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use serde::Deserialize;
use serde_json::{Value, json};
use tilewright::{
    Backend, Engine,
    compare::{AllPairs, Blocks, Compared, Field, Measure, Records, Want},
};

/// Pairs of each answer that are checked against the reference.
const CHECKED: usize = 20_000;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Strings,
    Indexed,
    Streamed,
    People,
    Splink,
    Link,
}

#[derive(clap::Args)]
#[group(id = "compare")]
#[command(next_help_heading = "compare")]
pub struct Arguments {
    /// A part to time; without any, all
    #[arg(long)]
    part: Vec<Part>,
}

#[derive(Deserialize)]
struct PeerTiming {
    name: String,
    seconds: f64,
    /// The pairs that meet each threshold.
    met: Vec<u64>,
}

struct Bench<'a> {
    contestants: &'a [Contestant],
    arguments: &'a super::Arguments,
    /// Whether the inputs are sized for a GPU.
    large: bool,
    figures: Vec<Value>,
    chart: &'a mut Chart,
}

pub fn run(contestants: &[Contestant], arguments: &super::Arguments, chart: &mut Chart) -> Result<Value> {
    let large = contestants.iter().all(|contestant| contestant.engine.adapter().hardware);
    let mut bench = Bench { contestants, arguments, large, figures: Vec::new(), chart };
    let people = People::new(if large { 1_000_000 } else { 100_000 }, 1);
    let problem = Problem::new(People::fields(), people.columns.clone(), None);
    let parts = &arguments.compare.part;
    for part in if parts.is_empty() { Part::value_variants() } else { parts } {
        match part {
            Part::Strings => bench.strings()?,
            Part::Indexed => bench.indexed(&problem, &people)?,
            Part::Streamed => bench.streamed(&problem)?,
            Part::People => bench.people(&problem)?,
            Part::Splink if large || arguments.no_peers => {}
            Part::Splink => bench.splink(&problem, &people)?,
            Part::Link => bench.figures.extend(link::time(contestants, &people)?),
        }
    }
    Ok(bench.figures.into())
}

fn random_pairs(count: usize, records: usize) -> Vec<[u32; 2]> {
    let mut rng = SmallRng::seed_from_u64(2);
    (0..count).map(|_| [(); 2].map(|()| rng.random_range(0..records as u32))).collect()
}

fn check(problem: &Problem, pairs: &[[u32; 2]], answer: &Compared) -> Result<()> {
    let places = (0..pairs.len()).step_by(pairs.len().div_ceil(CHECKED));
    problem.check_scores(
        &problem.truths(&places.clone().map(|at| pairs[at]).collect::<Vec<_>>()),
        answer,
        places,
    )
}

impl Bench<'_> {
    /// Prints and keeps a rate, and its ratio to that of a `rival` that took so many ms.
    fn note(&mut self, what: &str, engine: &Engine, pairs: u64, ms: f64, rival: Option<(&str, f64)>) {
        let (backend, rate) = (engine.adapter().backend, pairs as f64 / ms / 1e3);
        let ratio = rival.map_or_default(|(name, theirs)| {
            format!("  {:.2}× {name} ({:.2} M/s)", theirs / ms, pairs as f64 / theirs / 1e3)
        });
        println!("  {backend:<4} {what:<52} {ms:>10.3} ms {rate:>12.2} M pairs/s{ratio}");
        self.figures
            .push(json!({ "what": what, "backend": backend, "pairs": pairs, "ms": ms, "rival": rival }));
    }

    fn strings(&mut self) -> Result<()> {
        let count = if self.large { 65_536 } else { 8192 };
        println!("\n{count} × {count} distinct strings, from host text to the histogram of levels");
        // The last ladder needs the whole distance of every pair.
        let ladders = [
            (Measure::JaroWinkler, [0.92, 0.88, 0.7]),
            (Measure::Levenshtein, [1.0, 2.0, 3.0]),
            (Measure::Levenshtein, [3.0, 8.0, 31.0]),
        ];
        for ((measure, thresholds), lengths) in
            ladders.into_iter().flat_map(|ladder| [(ladder, 4..=12), (ladder, 16..=32)])
        {
            let (fields, mut left) =
                ([Field::new("text", measure, &thresholds)?], words(2 * count, lengths.clone(), 1));
            let right = left.split_off(count);
            let peer = Peer::compare(&self.arguments.python)?;
            peer.write("left.txt", left.join("\n").as_bytes())?;
            peer.write("right.txt", right.join("\n").as_bytes())?;
            let [name, a, b, c] = [
                measure.to_string(),
                thresholds[0].to_string(),
                thresholds[1].to_string(),
                thresholds[2].to_string(),
            ];
            let theirs = (!self.arguments.no_peers)
                .then(|| peer.run::<PeerTiming>(&["cdist", &name, &a, &b, &c]))
                .transpose()?;
            let encode = || Records::of_two(&fields, &[&left], &[&right]);
            let records = encode()?;
            for Contestant { engine, traced } in self.contestants {
                let answer = engine.compare_all(&records, &AllPairs::histogram())?;
                let met = |level: u8| {
                    answer
                        .histogram
                        .iter()
                        .filter(|each| each.levels[0] >= level)
                        .map(|each| each.count)
                        .sum()
                };
                let met: [u64; 3] = [4, 3, 2].map(met);
                ensure!(
                    theirs.as_ref().is_none_or(|theirs| theirs.met == met),
                    "RapidFuzz counts other levels than {met:?}"
                );
                let rival = theirs.as_ref().map(|theirs| (theirs.name.as_str(), 1e3 * theirs.seconds));
                let what = format!("{measure} to {c}, {} to {} letters", lengths.start(), lengths.end());
                let ms = median_ms(|| engine.compare_all(&encode()?, &AllPairs::histogram()))?;
                self.note(&what, engine, answer.compared, ms, rival);
                if let Some((_, theirs)) = rival {
                    self.chart.add(Job::Compare, engine, &what, ms, ("RapidFuzz", theirs));
                }
                let ms = median_ms(|| engine.compare_all(&records, &AllPairs::histogram()))?;
                self.note(&format!("{what}, once encoded"), engine, answer.compared, ms, rival);
                if self.arguments.kernels {
                    print_kernels(&traced.engine.compare_all(&records, &AllPairs::histogram())?.report);
                }
            }
        }
        Ok(())
    }

    fn indexed(&mut self, problem: &Problem, people: &People) -> Result<()> {
        let (records, weights) = (problem.records()?, problem.weights()?);
        let count = if self.large { 1 << 24 } else { 1 << 22 };
        println!("\n{count} index pairs into {} people of 8 fields", records.len());
        let matching = people.true_pairs().into_iter().cycle().take(count).collect();
        for (kind, pairs) in [("random", random_pairs(count, records.len())), ("matching", matching)] {
            for Contestant { engine, traced } in self.contestants {
                let (prepared, want) = (engine.prepare_compare(&records)?, Want::Scores(&weights));
                let resident = engine.upload(pairs.as_flattened())?;
                check(problem, &pairs, &prepared.compare_resident(&resident, want)?.to_host()?)?;
                if engine.adapter().hardware {
                    let ms = median_ms(|| prepared.compare_resident(&resident, want))?;
                    self.note(&format!("{kind} pairs, resident"), engine, count as u64, ms, None);
                    if self.arguments.kernels {
                        print_kernels(
                            &traced.engine.prepare_compare(&records)?.compare(&pairs, want)?.report,
                        );
                    }
                }
                let ms = median_ms(|| prepared.compare(&pairs, want))?;
                self.note(&format!("{kind} pairs, from and to the host"), engine, count as u64, ms, None);
            }
        }
        Ok(())
    }

    fn streamed(&mut self, problem: &Problem) -> Result<()> {
        let (weights, pairs) = (
            problem.weights()?,
            random_pairs(if self.large { 1 << 20 } else { 1 << 18 }, problem.left[0].len()),
        );
        println!("\n{} streamed pairs of 8 fields", pairs.len());
        let batch = problem.batch(&pairs)?;
        // As many bytes as the batch sends.
        let bytes = size_of_val(batch.strings()) + size_of_val(batch.lengths()) + size_of_val(batch.ids());
        let words: Vec<u32> = (0..bytes as u32 / 4).collect();
        for Contestant { engine, .. } in self.contestants {
            check(problem, &pairs, &engine.compare_streamed(&batch, Want::Scores(&weights))?)?;
            let upload =
                engine.adapter().hardware.then(|| median_ms(|| engine.upload(&words))).transpose()?;
            let ms = median_ms(|| engine.compare_streamed(&batch, Want::Scores(&weights)))?;
            self.note("streamed", engine, pairs.len() as u64, ms, upload.map(|ms| ("the upload alone", ms)));
        }
        Ok(())
    }

    /// The screen must find what the sweep does.
    fn people(&mut self, problem: &Problem) -> Result<()> {
        let (all, weights) = (problem.records()?, problem.weights()?);
        let records = all.select(|record| record < all.len() / 8);
        println!("\nall pairs of {} people of 8 fields", records.len());
        for Contestant { engine, traced } in self.contestants {
            let requests =
                [true, false].map(|histogram| AllPairs { histogram, ..AllPairs::above(&weights, 0.5) });
            let [sweep, screen] = [0, 1].map(|which| engine.compare_all(&records, &requests[which]));
            let (sweep, screen) = (sweep?, screen?);
            ensure!(
                (&sweep.pairs, &sweep.levels) == (&screen.pairs, &screen.levels),
                "the screen lost pairs"
            );
            for (request, what) in requests.iter().zip(["with the histogram", "above a threshold"]) {
                self.note(
                    what,
                    engine,
                    sweep.compared,
                    median_ms(|| engine.compare_all(&records, request))?,
                    None,
                );
                if self.arguments.kernels {
                    print_kernels(&traced.engine.compare_all(&records, request)?.report);
                }
            }
        }
        Ok(())
    }

    fn splink(&mut self, problem: &Problem, people: &People) -> Result<()> {
        const BLOCK: usize = 1;
        let peer = Peer::compare(&self.arguments.python)?;
        peer.write("people.csv", link::csv(people).as_bytes())?;
        let fields: Vec<_> = problem
            .fields
            .iter()
            .map(|field| json!([field.name(), field.measure(), field.thresholds()]))
            .collect();
        let theirs: PeerTiming = peer.run(&["predict", &json!(fields).to_string(), People::NAMES[BLOCK]])?;
        let (pairs, levels) = (peer.read::<[u32; 2]>("pairs.u32")?, peer.read::<u32>("levels.u32")?);
        println!("\nthe {} pairs of {} people that share a surname", pairs.len(), people.persons.len());
        let (weights, rival) = (problem.weights()?, Some((theirs.name.as_str(), 1e3 * theirs.seconds)));
        for Contestant { engine, .. } in self.contestants {
            let indexed =
                || engine.prepare_compare(&problem.records()?)?.compare(&pairs, Want::Scores(&weights));
            let answer = indexed()?;
            check(problem, &pairs, &answer)?;
            let differing = answer.levels.iter().zip(&levels).filter(|(ours, theirs)| ours != theirs).count();
            println!("  {differing} of {} levels differ from Splink's, which rounds", levels.len());
            ensure!(differing < levels.len() / 1000, "too many levels differ");
            self.note(
                "from text and Splink's pairs to scores",
                engine,
                pairs.len() as u64,
                median_ms(indexed)?,
                rival,
            );
            let blocked = || {
                let blocks =
                    Blocks::new(problem.left[BLOCK].iter().map(|key| (!key.is_empty()).then_some(key)));
                engine.compare_all(
                    &problem.records()?,
                    &AllPairs { blocks: Some(&blocks), ..AllPairs::above(&weights, 0.0) },
                )
            };
            ensure!(blocked()?.pairs.len() == pairs.len(), "Splink's blocks hold other pairs");
            self.note(
                "from text to the same pairs, sorted and scored",
                engine,
                pairs.len() as u64,
                median_ms(blocked)?,
                rival,
            );
        }
        Ok(())
    }
}
