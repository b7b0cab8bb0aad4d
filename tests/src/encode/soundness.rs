//! The hunt for a false certificate: many seeded rows of every family, most of them hostile.

use super::{
    audit::audit,
    scenes::{Scene, usual_families},
};
use crate::conformance::Named;
use anyhow::{Context, Result, ensure};
use tilewright::{
    Backend, Engine, Options,
    encode::{Family, FamilyKind, Status, Tally},
    sae_certified_encode_batch,
};

/// Each scene, with the width of its rows. A width of 0 is the decoder's rows and two more.
pub const SCENES: [(Scene, usize); 20] = [
    (Scene::Usual, 64),
    (Scene::Usual, 0),
    (Scene::Usual, 4),
    (Scene::Noise(0.0), 64),
    (Scene::Noise(3.0), 64),
    (Scene::Folded(0.05), 64),
    (Scene::Folded(1e-4), 64),
    (Scene::Folded(0.0), 64),
    (Scene::NearTies(1e-3), 128),
    (Scene::NearTies(1e-6), 128),
    (Scene::NearTies(1e-9), 128),
    (Scene::Rank(2), 64),
    (Scene::Rank(5), 64),
    (Scene::Offset(1e3), 64),
    (Scene::Uneven(1e4), 64),
    (Scene::Far(100.0), 64),
    (Scene::Scales(1.0), 64),
    (Scene::Scales(1e-20), 64),
    (Scene::Scales(1e20), 64),
    (Scene::Mismatched, 64),
];

/// Those of them whose decoders lack rank.
const DEFICIENT_SCENES: usize = 3;

/// Options of `xtask soundness`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A backend to check
    #[arg(long, default_value = "cpu")]
    backend: Vec<Named>,
    /// The least rows for each family; the 3-D patch, an extra, gets a fifth of them
    #[arg(long, default_value_t = 1_000_000)]
    rows: usize,
    /// Checks only the families and scenes whose names contain this text
    #[arg(long, default_value = "")]
    only: String,
    /// Changes every atom and row
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Prints every scene
    #[arg(long)]
    verbose: bool,
}

/// Encodes and audits up to `rows` rows of a scene, with a new atom for every few thousand. Returns their
/// tally, and how many got a worse point than the reference's.
pub fn hunt(
    engine: &Engine,
    family: Family,
    (scene, width): (Scene, usize),
    rows: usize,
    seed: u64,
) -> Result<(Tally, usize)> {
    let width = if width == 0 { (family.basis_len() + 2).next_multiple_of(4) } else { width };
    // With nothing to bound its lines, the reference is tens to thousands of times slower.
    let deficient = matches!(scene, Scene::Rank(_)) || width < family.basis_len();
    let rows = match family.kind() {
        FamilyKind::Patch | FamilyKind::Cylinder if deficient => {
            rows.div_ceil(if family.dim() > 2 { 100 } else { 5 })
        }
        _ => rows,
    };
    let (mut tally, mut worse, atoms) = (Tally::default(), 0, rows.div_ceil(10_000).max(2));
    for seed in (0..atoms as u64).map(|atom| seed << 8 | atom) {
        let problem = scene.problem(family, width, 1, rows.div_ceil(atoms), seed);
        let encoder = engine.prepare_encode(&problem.atoms()?)?;
        let answer = sae_certified_encode_batch(&*encoder, &problem.rows, problem.amplitudes.as_deref())?;
        worse += audit(&problem, &answer.fits, 1)
            .with_context(|| format!("{scene:?} at width {width}, seed {seed}"))?;
        tally += answer.tally;
    }
    Ok((tally, worse))
}

/// Fails if any claim is false.
pub fn run(arguments: &Arguments) -> Result<()> {
    let print = |label: &str, (tally, worse): (Tally, usize)| {
        let [global, local, uncertified, _] = Status::ALL.map(|status| tally.statuses[status as usize]);
        println!(
            "{label:<52} {:>8} {global:>8} {local:>7} {uncertified:>11} {:>7} {worse:>6}",
            tally.rows(),
            tally.retried
        );
    };
    println!("{:<52}     rows   global   local uncertified retried  worse", "");
    let (mut rows, mut failed) = (0, 0);
    for &backend in &arguments.backend {
        let engine = Engine::open(backend.into(), &Options::default())?;
        println!("{}", engine.adapter());
        for family in usual_families() {
            let mut total = (Tally::default(), 0);
            for scene in SCENES {
                let label = format!("{family}, {scene:?}");
                let found = label.contains(&arguments.only).then(|| {
                    hunt(
                        &engine,
                        family,
                        scene,
                        arguments.rows.div_ceil(SCENES.len() - DEFICIENT_SCENES)
                            / if family.dim() > 2 { 5 } else { 1 },
                        arguments.seed,
                    )
                });
                match found {
                    Some(Ok(found)) => {
                        total.0 += found.0;
                        total.1 += found.1;
                        if arguments.verbose {
                            print(&label, found);
                        }
                    }
                    Some(Err(error)) => {
                        failed += 1;
                        println!("{label}: FAILED: {error:#}");
                    }
                    None => {}
                }
            }
            rows += total.0.rows();
            print(&family.to_string(), total);
        }
    }
    println!("soundness: {rows} rows checked, {failed} scenes failed");
    ensure!(failed == 0 && rows > 0, "soundness failed");
    Ok(())
}
