//! The cases of encode.

use super::{
    Case,
    audit::audit,
    scenes::{Problem, Scene, family, usual_families},
    soundness::{SCENES, hunt},
};
use crate::{
    conformance::{self, Outcome, Target},
    data,
};
use anyhow::{Result, ensure};
use tilewright::{
    Backend,
    encode::{Encoded, Family, FamilyKind::*, Fit, Layout, Status},
    sae_certified_encode_batch,
};

fn circle() -> Family {
    family(Circle, 1, 3)
}

fn one_row(name: &str, family: Family, decoder: &[f32], x: &[f32], z: f32) -> Case {
    let problem = Problem {
        family,
        width: x.len(),
        decoders: decoder.into(),
        rows: x.into(),
        amplitudes: Some(vec![z]),
    };
    Case::new(format!("reference: {name}"), move || problem.clone())
}

impl Case {
    fn status(self, status: Status) -> Self {
        self.expect("the status", move |answer| answer.fits.iter().all(|fit| fit.status() == status))
    }

    /// The first row's minimum is at ± `t` if `either`, and f is half its squared distance.
    fn at(self, t: f64, either: bool, f: f64) -> Self {
        self.expect("the known point", move |answer| {
            let fit = answer.fits[0];
            let found = f64::from(if either { fit.t[0].abs() } else { fit.t[0] });
            (found - t).abs() < 1e-6 && fit.radius < 1e-4 && (fit.residual() / 2.0 - f).abs() < 1e-5
        })
    }

    /// At least this share of the rows is proved global with no retry.
    fn proves(self, share: f64) -> Self {
        self.expect("the share proved in f32", move |answer| {
            let proved = answer.fits.iter().filter(|fit| fit.status() == Status::Global && !fit.retried());
            proved.count() as f64 >= share * answer.fits.len() as f64
        })
    }
}

fn references() -> Vec<Case> {
    use Status::*;
    let parabola = |name, x: [f32; 2]| one_row(name, family(Patch, 1, 2), &[0., 0., 1., 0., 0., 1.], &x, 1.0);
    let ring = |name, x: [f32; 2], z| one_row(name, family(Circle, 1, 1), &[0., 0., 0., 1., 1., 0.], &x, z);
    let cubic = [0., 0., 0., 1., 0., -2., -1., 2., 2., 0., 3., 3.];
    vec![
        parabola("a parabola", [3.0, 0.0]).status(Global).at(1.0, false, 2.5),
        parabola("no curvature", [0.0, 0.5]).status(Uncertified),
        parabola("a maximum between a tie", [0.0, 1.0])
            .status(Local)
            .at(0.5f64.sqrt(), true, 0.375)
            .expect("a small gap", |answer| answer.fits[0].gap() < 1e-4),
        parabola("two basins", [0.1, 2.0]).status(Global).at(1.241_083_151_6, false, 0.756_703_221_7),
        one_row("a cubic", family(Patch, 1, 3), &cubic, &[-2.0, 0.0, -1.0], 1.0).status(Global).at(
            -1.029_262_705_5,
            false,
            2.484_611_770_4,
        ),
        ring("a ring", [3.0, 4.0], 1.0).status(Global).at(0.147_583_617_7, false, 8.0).expect(
            "β and L",
            |answer| {
                // Here f″ is 5(2π)², and f‴ is 0.
                let (fit, curvature) = (answer.fits[0], 5.0 * std::f64::consts::TAU.powi(2));
                (1.0..1.05).contains(&(fit.beta() * curvature)) && fit.lipschitz() < 0.01 * curvature
            },
        ),
        ring("a negative amplitude", [3.0, 4.0], -2.0).status(Global).at(0.147_583_617_7 - 0.5, false, 4.5),
        ring("the centre", [0.0, 0.0], 1.0).status(Uncertified),
    ]
}

fn shares() -> Vec<Case> {
    let usual = usual_families().into_iter().flat_map(|family| {
        [64, 768].map(|width| {
            Case::new(format!("{family} at width {width}"), move || {
                Scene::Usual.problem(family, width, 1, 600, 1)
            })
            .proves(0.99)
        })
    });
    let folded = [64, 768].map(|width| {
        Case::new(format!("folded circles at width {width}"), move || {
            Scene::Folded(0.05).problem(circle(), width, 1, 2000, 2)
        })
        .proves(0.9)
    });
    let others = [
        (Circle, 1, 16, 101),
        (Patch, 1, 6, 30),
        (Torus, 3, 1, 99),
        (Circle, 1, 3, 9),
        (Circle, 1, 3, 65_536),
    ]
    .map(|(kind, dim, order, width)| {
        let (family, rows) = (family(kind, dim, order), (1 << 20) / width.max(5000));
        Case::new(format!("{family} at width {width}"), move || {
            Scene::Noise(0.1).problem(family, width, 1, rows, 3)
        })
        .status(Status::Global)
    });
    usual.chain(folded).chain(others).collect()
}

/// Rows that are not finite, amplitudes that are not or are 0, and the ends of f32's range.
fn odd_values(atoms: usize) -> Problem {
    let mut problem = Scene::Scales(1.0).problem(circle(), 64, atoms, 70, 4);
    let (rows, amplitudes) = (&mut problem.rows, problem.amplitudes.get_or_insert_default());
    (rows[63], rows[5 * 64], rows[69 * 64 + 17]) = (f32::NAN, f32::INFINITY, f32::NEG_INFINITY);
    amplitudes[10..14].copy_from_slice(&[0.0, -0.0, f32::NAN, f32::INFINITY]);
    for (row, scale) in [(20, 1e-41), (21, 1e-36), (22, 1e-29), (23, 1e29), (24, 1e37)] {
        rows[row * 64..][..64].iter_mut().for_each(|value| *value = *value / amplitudes[row] * scale);
        amplitudes[row] = scale;
    }
    rows[30 * 64..][..64].fill(0.0);
    problem
}

fn edges() -> Vec<Case> {
    let invalid = |answer: &Encoded| answer.tally.statuses[Status::Invalid as usize] == 7;
    let retried = |answer: &Encoded| answer.tally.retried > 1000 && answer.tally.retry_seconds > 0.0;
    let zeros =
        || Problem { decoders: vec![0.0; 7 * 64], ..Scene::Mismatched.problem(circle(), 64, 1, 50, 6) };
    vec![
        Case::new("no rows", || Scene::Usual.problem(circle(), 64, 1, 0, 1)),
        Case::new("odd values", || odd_values(1))
            .expect("7 invalid", invalid)
            .expect("the rest global", |answer| answer.tally.statuses[0] == 63),
        Case::new("odd values in a dictionary", || odd_values(12)).expect("7 invalid", invalid),
        Case::new("a decoder of zeros", zeros).status(Status::Uncertified),
        Case {
            memory: Some(1 << 20),
            ..Case::new("rows past the memory", || Problem {
                amplitudes: Some(data::normal(30_000, 1)),
                ..Scene::Folded(1e-4).problem(circle(), 64, 1, 30_000, 5)
            })
        }
        .expect("many retries", retried)
        .planned("many batches", |plan| plan.batches.count() > 10),
        Case {
            tighten: Some(|device| {
                (device.limits.max_binding_bytes, device.limits.max_cube_count) = (1 << 20, (5, 5, 5))
            }),
            ..Case::new("rows past a binding and a grid's side", || {
                Scene::Folded(1e-5).problem(circle(), 64, 1, 30_000, 5)
            })
        }
        .expect("f64 proves most", |answer| answer.tally.share(Status::Global) > 0.99)
        .expect("many retries", retried)
        .planned("several batches", |plan| plan.batches.count() > 4),
    ]
}

fn dictionaries() -> Vec<Case> {
    let of = |scene: Scene, width, atoms, rows| move || scene.problem(circle(), width, atoms, rows, 7);
    let twins = || {
        let problem = Scene::Usual.problem(circle(), 64, 6, 100, 8);
        Problem { decoders: problem.decoders.repeat(2), ..problem }
    };
    let variant = |name: &'static str| move |answer: &Encoded| answer.report.variant == name;
    vec![
        Case::new("a dictionary", of(Scene::Usual, 64, 600, 500))
            .proves(0.99)
            .expect("routed", variant("routed")),
        Case::new("a dictionary at all scales", of(Scene::Scales(1e20), 64, 30, 300)).status(Status::Global),
        Case::new("a dictionary of exact rows", of(Scene::Noise(0.0), 64, 30, 300)).proves(0.99),
        Case::new("a dictionary of low rank", of(Scene::Rank(4), 64, 30, 300)).proves(0.95),
        Case::new("a dictionary that fits no row", of(Scene::Noise(5.0), 64, 100, 60)).status(Status::Global),
        Case { candidates: Some(3), ..Case::new("too few candidates", of(Scene::Noise(5.0), 64, 100, 60)) }
            .status(Status::Local),
        Case::new("a few atoms", of(Scene::Usual, 64, 3, 200))
            .proves(0.99)
            .expect("unrouted", variant("every-atom")),
        Case::new("atoms that span every row", of(Scene::Usual, 4, 20, 200)).proves(0.95),
        Case::new("a patch with no bound", || Scene::Usual.problem(family(Patch, 2, 2), 4, 1, 20, 9))
            .expect("a note", |answer| {
                answer.report.notes.iter().any(|note| note.contains("atom 0 has dependent rows"))
            })
            .expect("none global", |answer| answer.tally.share(Status::Global) == 0.0),
        Case::new("each atom twice", twins).status(Status::Local),
        Case::new("a dictionary of patches", || Scene::Usual.problem(family(Patch, 2, 2), 64, 40, 200, 9))
            .proves(0.99),
        Case {
            memory: Some(2 << 20),
            tighten: Some(|device| device.limits.max_binding_bytes = 64 << 10),
            ..Case::new("a dictionary in shards", of(Scene::Noise(1.0), 64, 100, 1000))
        }
        .status(Status::Global)
        .planned("shards and batches", |plan| plan.book.shards.count() > 2 && plan.batches.count() > 2),
    ]
}

/// Each of these makes one bound too small, in a scene where that matters.
fn weakened(target: &Target) -> Result<Outcome> {
    type Weaken = fn(&Layout, &mut [f64]);
    let weakenings: [(&str, Scene, Weaken); 3] = [
        ("the readout's gain", Scene::Noise(3.0), |layout, table| table[layout.gain] *= 1e-3),
        ("the rounding errors", Scene::Usual, |layout, table| {
            table[layout.square_errors..layout.whitening].fill(0.0)
        }),
        ("the rivals' spans", Scene::Noise(5.0), |layout, table| table[layout.rival_error] = -0.5),
    ];
    for (bound, scene, weaken) in weakenings {
        let problem = scene.problem(circle(), 64, if scene == Scene::Noise(5.0) { 20 } else { 1 }, 300, 10);
        let audited = |atoms| -> Result<Result<usize>> {
            let fits: Vec<Fit> =
                sae_certified_encode_batch(&*target.engine.prepare_encode(&atoms)?, &problem.rows, None)?
                    .fits;
            Ok(audit(&problem, &fits, 1))
        };
        audited(problem.atoms()?)??;
        ensure!(audited(problem.atoms()?.tampered(weaken))?.is_err(), "weakening {bound} went unnoticed");
    }
    Ok(Outcome::Passed("3 noticed".into()))
}

/// Every case.
pub fn cases() -> Vec<conformance::Case> {
    let hunts = usual_families().map(|family| {
        conformance::Case::new(format!("no false certificate on a {family}"), move |target| {
            SCENES.into_iter().try_for_each(|scene| hunt(&target.engine, family, scene, 32, 0).map(drop))?;
            Ok(Outcome::Passed(format!("{} scenes", SCENES.len())))
        })
    });
    let cases = [references(), shares(), edges(), dictionaries()].into_iter().flatten().map(Into::into);
    cases
        .chain(hunts)
        .chain([conformance::Case::new("weakened bounds are caught".into(), weakened)])
        .collect()
}
