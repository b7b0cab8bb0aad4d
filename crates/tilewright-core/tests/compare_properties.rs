//! What holds of every compare plan and pairing, and how fields and batches take their input.

mod common;

use common::{config, device, sized};
use proptest::prelude::*;
use tilewright_core::{
    BatchSizer, Device, Error,
    compare::{Measure::*, *},
};

fn shape() -> impl Strategy<Value = CompareShape> {
    let field = (
        prop::sample::select(&[Equality, Jaro, Levenshtein, Numeric][..]),
        0..300usize,
        sized(0, 20),
        any::<bool>(),
    );
    (prop::collection::vec(field, 1..20), sized(1, 24), sized(0, 30), 0..4usize).prop_map(
        |(fields, records, given, way)| {
            let records = if way == 0 { 0 } else { records as usize };
            let field = |(measure, len, distinct, wide): (_, _, u64, _)| FieldShape {
                distinct: records.min(distinct as usize) + 1,
                wide,
                ..FieldShape::new(measure, records, len)
            };
            let all = Pairs::All { count: pair_count(records, None), histogram: way == 2 };
            let pairs = [Pairs::Streamed(given as usize), Pairs::Indexed(given as usize), all, all][way];
            CompareShape { fields: fields.into_iter().map(field).collect(), records, pairs }
        },
    )
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn a_plan_keeps_every_limit(shape in shape(), device in device(), budget in sized(12, 36)) {
        let plan = match GpuComparePlan::new(&shape, &device, budget) {
            Ok(plan) => plan,
            Err(Error::Refused(refusal)) => {
                let roomy = budget > 1 << 18 && device.max_array_bytes() > 1 << 16;
                prop_assert!(!roomy || device.limits.max_shared_bytes < 16_000 || device.max_arrays < 3, "{refusal}");
                return Ok(());
            }
            Err(error) => panic!("{error}"),
        };
        prop_assert!(plan.peak_bytes() <= budget);
        prop_assert!(plan.allocations().all(|(_, allocation)| allocation.bytes <= device.max_array_bytes()));
        for (kernel, grid) in plan.largest_launches().unwrap() {
            let (x, y, z) = device.limits.max_cube_count;
            prop_assert!(device.admit(&kernel).is_ok() && grid.x <= x && grid.y <= y && grid.z <= z);
            prop_assert!(tilewright_core::Kernel::catalogue(&device).contains(&kernel));
        }
        let given = if matches!(shape.pairs, Pairs::All { .. }) { 0 } else { shape.pairs.count() };
        prop_assert_eq!(plan.batches.total() as u64, given);
    }

    #[test]
    fn tiles_hold_each_pair_once(
        keys in prop::collection::vec(prop::option::weighted(0.9, 0..6u8), 0..60),
        split in prop::option::of(0.0..1.0),
        most in 1..200usize,
    ) {
        let texts: Vec<_> = (0..keys.len()).map(|record| "x".repeat(record * 7 % 5)).collect();
        let (fields, left) = ([Field::new("text", Jaro, &[]).unwrap()], split.map(|share| (share * keys.len() as f64) as usize));
        let records = match left {
            Some(left) => Records::of_two(&fields, &[&texts[..left]], &[&texts[left..]]),
            None => Records::new(&fields, &[&texts]),
        };
        let (records, blocks) = (records.unwrap(), Blocks::new(keys.iter().copied()));
        let pairing = Pairing::new(&records, Some(&blocks)).unwrap();
        let mut found = Vec::new();
        for tile in pairing.whole().into_iter().flat_map(|all| pairing.cut(all, |tile| tile.lefts.len() * tile.rights.len() <= most)) {
            for at in tile.lefts.clone() {
                let pair = |right: usize| [pairing.order()[at] as usize, pairing.order()[right] as usize];
                found.extend(pairing.run(at, &tile).map(pair).map(|[a, b]| [a.min(b), a.max(b)]));
            }
        }
        found.sort_unstable();
        let paired = |&[a, b]: &[usize; 2]| keys[a].is_some() && keys[a] == keys[b] && left.is_none_or(|left| a < left && left <= b);
        let expected: Vec<_> = (0..keys.len()).flat_map(|a| (a + 1..keys.len()).map(move |b| [a, b])).filter(paired).collect();
        prop_assert_eq!(pairing.count(), expected.len() as u64);
        let request = AllPairs { blocks: Some(&blocks), ..AllPairs::histogram() };
        prop_assert_eq!(request.count(&records).unwrap(), expected.len() as u64);
        prop_assert_eq!(pairing.whole().is_none(), expected.is_empty());
        prop_assert_eq!(found, expected);
    }
}

fn names(count: usize) -> Vec<Field> {
    vec![Field::new("name", JaroWinkler, &[0.9]).unwrap(); count]
}

#[test]
fn a_streamed_pair_takes_the_bytes_of_the_formula() {
    let device = Device::profile("wgpu-downlevel").unwrap();
    for fields in [1, 3, 10, 64] {
        let mut batch = PairBatch::new(&names(fields)).unwrap();
        (0..7).for_each(|id| batch.push([id, id], &vec!["ann"; fields], &vec!["änne"; fields]).unwrap());
        let plan = GpuComparePlan::new(&batch.shape(), &device, 1 << 30).unwrap();
        let bytes =
            |slot| plan.allocations().find(|(each, _)| *each == slot).unwrap().1.total_bytes() as usize;
        assert_eq!(bytes(Slot::Values) + bytes(Slot::Scores), 7 * (136 * fields + 24));
        assert_eq!(
            bytes(Slot::Values),
            size_of_val(batch.strings()) + size_of_val(batch.lengths()) + size_of_val(batch.ids())
        );
    }
}

#[test]
fn a_batch_is_sized_by_the_sizer_then_cut_to_the_binding() {
    let batch = |profile, pairs, budget: u64| {
        let shape =
            CompareShape { pairs: Pairs::Streamed(pairs), ..PairBatch::new(&names(10)).unwrap().shape() };
        let rules = 4 * 10 * layout::RULE_WORDS as u64;
        GpuComparePlan::new(&shape, &Device::profile(profile).unwrap(), budget + rules)
            .unwrap()
            .batches
            .piece()
    };
    let sized = BatchSizer::new().max_batch_size(3 << 30, 10);
    assert_eq!(batch("nvidia-h100-cuda", sized, 3 << 30), 1_745_606);
    // Two batches are on the device at once.
    assert_eq!(batch("nvidia-h100-cuda", 50 * sized, 6 << 30), 1_745_606);
    let bound = (128 << 20) / (132 * 10 + 16);
    assert_eq!(batch("webgpu-compat", 50 * bound, 6 << 30), bound);
}

#[test]
fn bad_fields_and_values_are_named() {
    let one =
        |measure, value: &str| Records::new(&[Field::new("x", measure, &[]).unwrap()], &[["", value]]).err();
    let errors = [
        (Field::new("x", Jaro, &[0.7, 0.9]).err(), "from the strictest to the loosest"),
        (Field::new("x", Levenshtein, &[1.0, 1.5]).err(), "must differ"),
        (Field::new("x", Jaro, &[f64::NAN]).err(), "NaN is not between 0 and 1"),
        (Field::new("x", Equality, &[1.0]).err(), "takes no thresholds"),
        (Field::new("x", Osa, &(0..14).map(f64::from).collect::<Vec<_>>()).err(), "16 levels"),
        (Field::new("x", Jaro, &[0.9]).unwrap().with_bands(&[0.1]).err(), "only equal values meet"),
        (one(Date, "1987-02-30"), "field `x` of record 1: `1987-02-30` is not a date"),
        (one(Numeric, "1,5"), "`1,5` is not a number"),
        (one(Numeric, "5000000000000"), "between -4e12 and 4e12"),
        (one(Osa, &"é".repeat(65_536)), "at most 65535 code points"),
        (Records::new(&names(2), &[&["a"][..], &[]]).err(), "0 values and the first field has 1"),
        (Records::new(&names(65), &[["a"]; 65]).err(), "1 to 64 fields"),
        (Weights::new(1.0, &[[0.5]], &[[0.5]]).err(), "the prior"),
        (Weights::new(0.5, &[[1.5]], &[[0.5]]).err(), "from 0 to 1"),
    ];
    for (error, cause) in errors {
        assert!(
            error.as_ref().is_some_and(|error| error.to_string().contains(cause)),
            "{error:?} lacks {cause}"
        );
    }
}

#[test]
fn a_bad_pair_leaves_the_batch_as_it_was() {
    let fields = [names(1).remove(0), Field::new("born", Date, &[1.0]).unwrap()];
    let (mut batch, long) = (PairBatch::new(&fields).unwrap(), "x".repeat(65));
    batch.push([1, 2], &[&long, "1990-01-01"], &["x", ""]).unwrap();
    let error = batch.push([3, 4], &[&long, "soon"], &["x", ""]).unwrap_err();
    assert_eq!(error.to_string(), "field `born` of pair 1: `soon` is not a date such as 1987-11-30");
    assert_eq!(
        (batch.ids(), batch.strings().len(), batch.lengths().len(), batch.long().len()),
        (&[[1, 2]][..], 2, 2, 1)
    );
}
