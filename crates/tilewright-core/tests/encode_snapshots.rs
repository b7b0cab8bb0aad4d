//! Encode plans, a file for each shape and a table in it for each profile.

use tilewright_core::{
    Profile,
    encode::{FamilyKind::*, *},
};

/// The profiles whose whole plans are shown. The others get one line each.
const IN_FULL: [&str; 2] = ["webgpu-compat", "nvidia-h100-cuda"];

fn plans(shape: &EncodeShape, memory: Option<u64>) -> String {
    let (mut lines, mut tables) = (Vec::new(), Vec::new());
    for Profile { device, .. } in Profile::all() {
        let line = match GpuEncodePlan::for_shape(shape, device, device.budget(memory)) {
            Ok(plan) => {
                tables.extend(IN_FULL.contains(&device.name.as_str()).then(|| plan.summary().to_string()));
                let retries = if plan.book.double.is_some() { "device" } else { "host" };
                format!(
                    "batches {}, {} pairs, shards {}, retries on the {retries}",
                    plan.batches, plan.pairs, plan.book.shards
                )
            }
            Err(refusal) => format!("refused: {refusal}"),
        };
        lines.push(format!("{:<28} {line}", device.name));
    }
    tables.push(CpuEncodePlan::new(shape, 8, memory.unwrap_or(u64::MAX)).unwrap().summary().to_string());
    format!("{}\n\n{}", lines.join("\n"), tables.join("\n\n"))
}

#[test]
fn encode_plans() {
    let shapes = [
        ("a_billion_circles", (Circle, 1, 3), 1_000_000_000, 64, 1, None),
        ("wide_tori_in_little_memory", (Torus, 2, 3), 1_000_000, 4099, 1, Some(16 << 20)),
        ("a_dictionary", (Circle, 1, 3), 1_000_000, 768, 4096, None),
        ("a_dictionary_in_shards", (Patch, 3, 3), 100_000, 768, 4096, None),
    ];
    for (name, (kind, dim, order), rows, width, atoms, memory) in shapes {
        let atoms = AtomsShape::new(Family::new(kind, dim, order).unwrap(), atoms, width);
        insta::assert_snapshot!(name, plans(&EncodeShape { rows, atoms }, memory));
    }
}
