//! Route plans, a file for each shape and a table in it for each profile.

use tilewright_core::{Device, Profile, route::*};

/// The profiles whose whole plans are shown. The others get one line each.
const IN_FULL: [&str; 4] = ["webgpu-compat", "apple-m-wgpu", "nvidia-t4-cuda", "nvidia-h100-cuda"];

fn plans(shape: RouteShape, memory: Option<u64>) -> String {
    let (mut lines, mut tables) = (Vec::new(), Vec::new());
    for Profile { device, .. } in Profile::all() {
        let line = match GpuRoutePlan::for_shape(&shape, device, device.budget(memory)) {
            Ok(plan) => {
                tables.extend(IN_FULL.contains(&device.name.as_str()).then(|| plan.summary().to_string()));
                let (shards, streamed) =
                    (plan.dictionary.shards, if plan.dictionary.resident { "" } else { ", streamed" });
                let tiles = plan.scan.tiling.tile_items;
                format!(
                    "{:<20} batches {}, shards {shards}{streamed}, tiles of {tiles}",
                    plan.variant(),
                    plan.batches
                )
            }
            Err(refusal) => format!("refused: {refusal}"),
        };
        lines.push(format!("{:<28} {line}", device.name));
    }
    tables.push(CpuRoutePlan::new(&shape, 8, memory.unwrap_or(u64::MAX)).unwrap().summary().to_string());
    format!("{}\n\n{}", lines.join("\n"), tables.join("\n\n"))
}

#[test]
fn route_plans() {
    let mut blocks = RouteShape::new(1_000, 30_000, 77, 16, Rank::Block(3));
    blocks.dictionary.bias = true;
    let shapes = [
        ("sparse_dictionary", RouteShape::new(8_192, 32_768, 768, 32, Rank::Dot), None),
        ("one_query", RouteShape::new(1, 1_000_000, 384, 10, Rank::L2), None),
        ("many_short_rows", RouteShape::new(1_000_000, 4_096, 64, 8, Rank::Abs), None),
        ("large_top", RouteShape::new(500, 100_000, 128, 5_000, Rank::Dot), None),
        ("blocks_with_bias", blocks, None),
        ("larger_than_memory", RouteShape::new(4_096, 1_000_000, 128, 10, Rank::Dot), Some(64 << 20)),
    ];
    for (name, shape, memory) in shapes {
        insta::assert_snapshot!(name, plans(shape, memory));
    }
}

#[test]
fn a_plan_as_json() {
    let shape = RouteShape::new(100, 1_000, 8, 4, Rank::Dot);
    let plan = GpuRoutePlan::for_shape(&shape, &Device::profile("raspberry-pi-4").unwrap(), 1 << 20).unwrap();
    insta::assert_snapshot!(serde_json::to_string_pretty(&plan.summary()).unwrap());
}

#[test]
fn scratch_is_a_tenth_of_a_large_score_matrix() {
    let shapes = [
        (8_192, 32_768, 768, 32),
        (4_096, 131_072, 2_048, 64),
        (4_096, 1_000_000, 128, 10),
        (65_536, 4_096, 64, 8),
    ];
    for Profile { device, .. } in Profile::all().iter().filter(|profile| profile.device.max_arrays > 0) {
        for (rows, items, dim, top) in shapes {
            let plan = GpuRoutePlan::for_shape(
                &RouteShape::new(rows, items, dim, top, Rank::Dot),
                device,
                device.budget(None),
            )
            .unwrap();
            assert!(10 * plan.scratch_bytes() <= 4 * (rows * items) as u64, "{}", plan.summary());
        }
    }
}
