//! What holds of every encode plan, and of the families.

mod common;

use common::{config, device, sized};
use proptest::prelude::*;
use tilewright_core::{
    Error, Location,
    encode::{FamilyKind::*, *},
};

fn families() -> impl Iterator<Item = Family> {
    let sizes =
        |kind| (1..=MAX_DIM).flat_map(move |dim| (1..=MAX_HARMONICS).map(move |order| (kind, dim, order)));
    FamilyKind::ALL
        .into_iter()
        .flat_map(sizes)
        .filter_map(|(kind, dim, order)| Family::new(kind, dim, order).ok())
}

fn shape() -> impl Strategy<Value = EncodeShape> {
    let family =
        prop::sample::select(families().filter(|family| family.basis_len() < 30).collect::<Vec<_>>());
    (family, sized(0, 31), sized(0, 16), prop_oneof![Just(1), sized(0, 14)], sized(0, 16)).prop_map(
        |(family, rows, width, atoms, candidates)| {
            let atoms = AtomsShape {
                family,
                atoms: atoms as usize,
                width: width as usize,
                candidates: candidates as usize,
            };
            EncodeShape { rows: rows as usize - 1, atoms }
        },
    )
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn a_plan_keeps_to_every_limit(shape in shape(), device in device(), budget in sized(16, 36), resident: bool) {
        let location = if resident { Location::Device } else { Location::Host };
        let planned = BookPlan::new(&shape.atoms, &device).and_then(|book| GpuEncodePlan::new(shape.rows, &book, location, &device, budget));
        let plan = match planned {
            Err(Error::Refused(refusal)) => {
                prop_assert!(refusal.needed > refusal.available);
                return Ok(());
            }
            other => other.unwrap(),
        };
        prop_assert!(plan.peak_bytes() <= budget);
        prop_assert_eq!((plan.batches.total(), plan.book.shards.total()), (shape.rows, shape.atoms.atoms));
        let batch = plan.batches.piece() as u64;
        prop_assert!(4 * batch * shape.atoms.width.max(Fit::WORDS) as u64 <= device.max_array_bytes());
        prop_assert!(!resident || plan.batches.count() < 2 || (4 * batch).is_multiple_of(device.alignment));
        for round in shape.atoms.rounds().filter(|_| shape.rows > 0) {
            for precision in [Precision::Single, Precision::Double] {
                let (rows, work) = (plan.piece(round, precision), plan.work());
                prop_assert!(rows > 0 && rows * round.candidates <= plan.pairs);
                prop_assert!(!round.routed || (rows <= plan.gathered && rows * (round.candidates + 1) <= work.scores - work.atoms));
                prop_assert!(plan.launch(Step::Solve(rows * round.candidates, Precision::Single)).is_ok());
            }
        }
    }

    #[test]
    fn rounds_grow_until_they_hold_every_candidate(shape in shape()) {
        let rounds: Vec<_> = shape.atoms.rounds().collect();
        prop_assert!(rounds.windows(2).all(|pair| pair[0].candidates < pair[1].candidates && !pair[0].last));
        let last = rounds[rounds.len() - 1];
        prop_assert!(last.last && last.candidates == shape.atoms.atoms.min(shape.atoms.candidates));
    }
}

#[test]
fn a_decoder_s_rows_give_its_family_back() {
    for family in families() {
        assert_eq!(family.basis_at(&[0.1; 3]).len(), family.basis_len());
        assert_eq!(
            Family::of_decoder(family.kind(), Some(family.dim()), None, family.basis_len()),
            Ok(family)
        );
    }
    assert_eq!(Family::of_decoder(Torus, None, None, 49), Family::new(Torus, 2, 3));
}

#[test]
fn a_patch_lists_its_monomials_by_degree_then_by_descending_exponents() {
    assert_eq!(Family::new(Patch, 2, 2).unwrap().basis_at(&[2.0, 3.0]), [1.0, 2.0, 3.0, 4.0, 6.0, 9.0]);
}
