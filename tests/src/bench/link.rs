//! Times the `link` command from CSV to CSV, and scores its pairs against the truth.

use super::Contestant;
use crate::compare::people::People;
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::{process::Command, time::Instant};
use tilewright::Backend;

/// The people as a file, with each record's number as its id. No value needs quotes.
pub fn csv(people: &People) -> String {
    let row = |record: usize| {
        people.columns.iter().fold(record.to_string(), |row, column| row + "," + &column[record]) + "\n"
    };
    format!("id,{}\n", People::NAMES.join(",")) + &(0..people.persons.len()).map(row).collect::<String>()
}

pub fn time(contestants: &[Contestant], people: &People) -> Result<Vec<Value>> {
    println!("\ntilewright link on {} people of 8 fields, in 4 GB", people.persons.len());
    let (folder, truth) = (tempfile::tempdir()?, people.true_pairs());
    std::fs::write(folder.path().join("people.csv"), csv(people))?;
    let command = std::env::current_exe()?.with_file_name("tilewright");
    let time = |contestant: &Contestant| {
        let (backend, start) = (contestant.engine.adapter().backend.to_string(), Instant::now());
        let output = Command::new(&command)
            .args([
                "link",
                "people.csv",
                "--id",
                "id",
                "-o",
                "pairs.csv",
                "--memory",
                "4GB",
                "--json",
                "--backend",
                &backend,
            ])
            .current_dir(folder.path())
            .output()
            .with_context(|| format!("starting {}", command.display()))?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let printed: Value = serde_json::from_slice(&output.stdout)?;
        let written = std::fs::read_to_string(folder.path().join("pairs.csv"))?;
        let is_true = |line: &&str| {
            let mut ids = line.split(',').map_while(|id| id.parse().ok());
            ids.next().zip(ids.next()).is_some_and(|pair| truth.binary_search(&pair.into()).is_ok())
        };
        let (found, right) = (written.lines().count() - 1, written.lines().filter(is_true).count());
        let f1 = 2.0 * right as f64 / (found + truth.len()) as f64;
        ensure!(f1 > 0.9, "only {right} of {found} pairs are among the {} true ones", truth.len());
        let keys = ["compared", "examined", "peak_bytes", "stages"];
        let about = keys.map(|key| format!("{key} {}", printed[key])).join(", ");
        println!("  {backend:<4} {seconds:.2} s, {found} pairs, F1 {f1:.4}; {about}");
        Ok(json!({ "what": "link", "backend": backend, "ms": 1e3 * seconds, "f1": f1 }))
    };
    contestants.iter().map(time).collect()
}
