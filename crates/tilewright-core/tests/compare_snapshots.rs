//! Compare plans, a file for each shape and a table in it for each profile.

use tilewright_core::{
    Profile,
    compare::{Measure::*, *},
};

/// The profiles whose whole plans are shown. The others get one line each.
const IN_FULL: [&str; 2] = ["webgpu-compat", "nvidia-h100-cuda"];

fn plans(shape: &CompareShape, memory: Option<u64>) -> String {
    let (mut lines, mut tables) = (Vec::new(), Vec::new());
    for Profile { device, .. } in Profile::all() {
        let line = match GpuComparePlan::new(shape, device, device.budget(memory)) {
            Ok(plan) => {
                tables.extend(IN_FULL.contains(&device.name.as_str()).then(|| plan.summary().to_string()));
                let (batches, records, tables) = (plan.batches, plan.sheet_records, plan.tables.len());
                format!("batches {batches}, sheets of {records}, {tables} tables, {:?}", plan.share)
            }
            Err(refusal) => format!("refused: {refusal}"),
        };
        lines.push(format!("{:<28} {line}", device.name));
    }
    tables.push(CpuComparePlan::new(shape, 8, memory.unwrap_or(u64::MAX)).unwrap().summary().to_string());
    format!("{}\n\n{}", lines.join("\n"), tables.join("\n\n"))
}

/// Two names, a date, an e-mail address, a postcode and three categories.
fn people(records: usize, pairs: Pairs) -> CompareShape {
    let fuzzy = [
        (JaroWinkler, 10, 12),
        (JaroWinkler, 10, 12),
        (Levenshtein, 40, 10),
        (JaroWinkler, 1, 30),
        (Levenshtein, 4, 8),
    ];
    let field = |(measure, repeats, len)| FieldShape {
        distinct: records / repeats + 1,
        ..FieldShape::new(measure, records, len)
    };
    CompareShape {
        fields: fuzzy.into_iter().chain([(Equality, 1000, 0); 3]).map(field).collect(),
        records,
        pairs,
    }
}

#[test]
fn compare_plans() {
    let all =
        |records, histogram| people(records, Pairs::All { count: pair_count(records, None), histogram });
    let long = CompareShape {
        fields: vec![FieldShape { wide: true, ..FieldShape::new(Osa, 1000, 250) }; 20],
        ..all(1000, true)
    };
    let shapes = [
        ("a_million_screened", all(1_000_000, false), Some(4_000_000_000)),
        ("a_histogram", all(50_000, true), None),
        ("larger_than_memory", all(5_000_000, true), Some(64 << 20)),
        ("index_pairs", people(1_000_000, Pairs::Indexed(100_000_000)), None),
        ("streamed_pairs", people(0, Pairs::Streamed(100_000_000)), None),
        ("long_texts", long, None),
    ];
    for (name, shape, memory) in shapes {
        insta::assert_snapshot!(name, plans(&shape, memory));
    }
}
