//! For any limits and shape, a route plan breaks no limit and covers the work exactly once, or
//! its refusal is a true one.

mod common;

use common::{config, device, sized};
use proptest::prelude::*;
use tilewright_core::{Device, Error, Kernel, Limit, Refusal, route::*};

fn shape(most_bits: u32) -> impl Strategy<Value = RouteShape> {
    let rank = prop_oneof![
        Just(Rank::Dot),
        Just(Rank::Abs),
        Just(Rank::L2),
        sized(0, 8).prop_map(|block| Rank::Block(block as usize))
    ];
    let count = move || prop_oneof![1 => Just(0), 30 => sized(0, most_bits)];
    (count(), count(), sized(0, 12), sized(0, 12), rank, any::<bool>()).prop_map(
        |(rows, items, dim, top, rank, bias)| {
            let items = (items as usize).next_multiple_of(rank.block());
            RouteShape {
                rows: rows as usize,
                top: top as usize,
                dictionary: DictionaryShape {
                    items,
                    dim: dim as usize,
                    rank,
                    bias: bias && rank != Rank::L2,
                    crest: 1 + (top % 8) as u8,
                },
            }
        },
    )
}

fn plan(shape: &RouteShape, location: Location, device: &Device, budget: u64) -> Result<GpuRoutePlan, Error> {
    let dictionary = DictionaryPlan::new(&shape.dictionary, device, budget)?;
    GpuRoutePlan::new(shape.rows, shape.top, &dictionary, location, device, budget)
}

/// Checks one launch against the device, and that its grid has a cube for all of its work.
fn check_launch(plan: &GpuRoutePlan, step: &Step, catalogue: &[Kernel]) {
    let (limits, launch) = (&plan.device.limits, plan.launch(step.clone()).unwrap());
    let (kernel, grid) = (launch.kernel, launch.grid);
    assert!(catalogue.contains(&kernel), "{kernel} is not in the catalogue");
    assert!(kernel.units() <= limits.max_units_1d() && kernel.shared_bytes() <= limits.max_shared_bytes);
    assert!(
        kernel.arrays()
            <= if plan.filter.is_ok() { plan.device.max_arrays } else { plan.device.max_arrays.min(3) }
    );
    assert!(
        grid.cubes() > 0
            && grid.x <= limits.max_cube_count.0
            && grid.y <= limits.max_cube_count.1
            && grid.z <= limits.max_cube_count.2
    );
    let (cubes, units) = (grid.cubes() as usize, grid.cubes() as usize * kernel.units() as usize);
    let (scan, words) = (&plan.scan, |slot| plan.allocation(slot).bytes as usize / 4);
    match step {
        Step::Score { rows, items } => {
            assert!(cubes >= rows.div_ceil(scan.tile.rows()) * items.len().div_ceil(scan.tile.items()));
            assert!(rows * items.len() <= words(Slot::Scores));
            let flops = 2 * (rows * items.len() * plan.shape.dictionary.dim) as u64;
            assert!(flops <= plan.device.max_launch_flops() || (*rows == 1 && items.len() == scan.block));
        }
        Step::Select { rows, candidates, slot } => {
            let segments = scan.segments_of(candidates.len());
            assert!(
                cubes >= rows * segments && slot + segments + usize::from(scan.pool.is_none()) <= scan.slots
            );
            assert!(
                rows * scan.slots * scan.kept * 2
                    <= words(if plan.filter.is_ok() { Slot::RescanLists } else { Slot::Lists })
            );
        }
        Step::Merge { rows, .. } | Step::Rescore { rows, .. } => assert!(cubes >= *rows),
        Step::Norms { rows, blocks } => assert!(units.min(words(Slot::Norms)) >= rows * blocks),
        Step::Emit { rows } => assert!(units >= rows * plan.shape.top),
        _ => {}
    }
}

/// Follows the steps of a scan, and checks that slot 0 gathers each candidate once, in order.
fn check_scan(plan: &GpuRoutePlan, steps: impl Iterator<Item = Step>, shard: usize, catalogue: &[Kernel]) {
    let (items, block) = (plan.dictionary.shards.range(shard), plan.scan.block);
    let (mut merged, mut scored, mut waiting) = (items.start / block, None, None);
    for step in steps {
        check_launch(plan, &step, catalogue);
        match step {
            Step::Score { items: tile, .. } => {
                scored = Some(items.start + tile.start..items.start + tile.end)
            }
            Step::Select { candidates, slot, .. } => {
                assert_eq!(scored.take(), Some(candidates.start * block..candidates.end * block));
                assert!(candidates.start == merged && waiting.is_none() && (slot == 1 || merged == 0));
                waiting = (slot == 1)
                    .then(|| usize::from(merged == 0)..1 + plan.scan.segments_of(candidates.len()));
                merged = candidates.end;
            }
            Step::Merge { slots, .. } => assert_eq!(waiting.take(), Some(slots)),
            _ => {}
        }
    }
    assert!(merged * block == items.end && waiting.is_none());
}

fn check_plan(plan: &GpuRoutePlan) {
    let (shape, shards) = (&plan.shape, plan.dictionary.shards);
    assert!(plan.peak_bytes() <= plan.budget);
    for slot in Slot::all().filter(|&slot| plan.allocation(slot).copies > 0) {
        let limit = if Slot::OUTPUTS.contains(&slot) {
            plan.device.max_buffer_bytes
        } else {
            plan.device.limits.max_binding_bytes
        };
        assert!(plan.allocation(slot).bytes <= limit);
    }
    assert_eq!((plan.batches.total(), shards.total()), (shape.rows, shape.dictionary.items));
    assert!(shards.piece().is_multiple_of(shape.dictionary.rank.block()));
    if shape.is_empty() {
        return;
    }
    let catalogue = RouteKernel::catalogue(&plan.device);
    // The pieces between the first and the last are like the first.
    for rows in [0, plan.batches.count() - 1].map(|batch| plan.batches.range(batch).len()) {
        for shard in [0, shards.count() / 2, shards.count() - 1] {
            let Some(filter) = plan.filter() else {
                check_scan(plan, plan.steps(rows, shard), shard, &catalogue);
                continue;
            };
            plan.steps(rows, shard)
                .chain(plan.output_steps(rows))
                .for_each(|step| check_launch(plan, &step, &catalogue));
            check_scan(plan, plan.rescan_steps(rows.min(plan.scan.tiling.n_rows), shard), shard, &catalogue);
            let (block, tile) = (plan.scan.block, filter.kernel.tile);
            assert!(
                filter.groups * filter.rounds * block >= shards.piece()
                    && filter.groups.is_multiple_of(tile.groups())
            );
            assert!(filter.rounds * block <= filter.steps * tile.positions() && filter.cell_mask() < 1 << 11);
            assert!(filter.pool.units >= shape.top && filter.whole_groups <= filter.pool.units / 2);
        }
    }
}

/// Checks a refusal against what one row and one candidate need, worked out independently.
fn check_refusal(refusal: Refusal, shape: &RouteShape, location: Location, device: &Device, budget: u64) {
    assert!(refusal.needed > refusal.available, "{refusal}");
    let DictionaryShape { dim, rank, .. } = shape.dictionary;
    let (block, list) = (4 * (rank.block() * (dim + 7)) as u64, 24 * shape.top as u64);
    let outputs = if location == Location::Device { (shape.rows * (8 * shape.top + 4)) as u64 } else { 0 };
    let limits = &device.limits;
    let truly = match refusal.limit {
        Limit::Turns | Limit::Free => false,
        Limit::Units => limits.max_units_1d() < 64,
        Limit::Shared => limits.max_shared_bytes < 9_472,
        Limit::Arrays => device.max_arrays < 3,
        Limit::Grid => {
            tilewright_core::fit::Grid::capacity(limits) * 32
                < shape.top.max(dim + 3).max(rank.block()) as u64
        }
        Limit::Binding => device.max_array_bytes() < block.max(list),
        Limit::Buffer => device.max_buffer_bytes < outputs,
        Limit::Memory => budget < 3 * block + 3 * (4 * dim as u64 + 12) + 2 * list + outputs,
    };
    assert!(truly, "{refusal}");
}

proptest! {
    #![proptest_config(config(12_000))]

    #[test]
    fn a_gpu_plan_is_sound(device in device(), shape in shape(20), budget in sized(12, 36), on_device in any::<bool>()) {
        let location = if on_device { Location::Device } else { Location::Host };
        match plan(&shape, location, &device, budget) {
            Ok(plan) => check_plan(&plan),
            Err(Error::Refused(refusal)) => check_refusal(refusal, &shape, location, &device, budget),
            Err(error) => panic!("{error}"),
        }
    }

    #[test]
    fn the_memory_that_a_refusal_names_is_enough_and_so_is_more(device in device(), shape in shape(17), more in sized(0, 24)) {
        let short_of = |budget| match plan(&shape, Location::Host, &device, budget) {
            Err(Error::Refused(Refusal { limit: Limit::Memory, needed, .. })) => Some(needed),
            _ => None,
        };
        // The first refusal is the dictionary's, which does not know the rows.
        let for_dictionary = short_of(0).unwrap_or(0);
        if let Some(needed) = short_of(for_dictionary) {
            prop_assert_eq!([needed - 1, needed, needed + more].map(short_of), [Some(needed), None, None]);
        }
    }

    #[test]
    fn huge_shapes_overflow_nothing(device in device(), sizes in [sized(0, 63), sized(0, 33), sized(0, 30), sized(0, 33)], budget in sized(0, 63), block in sized(0, 33), blocks in any::<bool>()) {
        let [rows, items, dim, top] = sizes.map(|size| size as usize);
        let rank = if blocks { Rank::Block(block as usize) } else { Rank::Dot };
        let shape = RouteShape::new(rows, items.next_multiple_of(rank.block()), dim, top, rank);
        let peaks = [GpuRoutePlan::for_shape(&shape, &device, budget).map(|plan| plan.summary()), CpuRoutePlan::new(&shape, 16, budget).map(|plan| plan.summary())];
        prop_assert!(peaks.into_iter().flatten().all(|summary| summary.peak_bytes <= budget));
    }

    #[test]
    fn a_cpu_plan_keeps_its_budget(shape in shape(22), threads in 1..64usize, budget in sized(12, 36)) {
        match CpuRoutePlan::new(&shape, threads, budget) {
            Ok(plan) => {
                prop_assert!(plan.peak_bytes() <= budget && plan.threads <= threads);
                prop_assert_eq!((plan.batches.total(), plan.shares.total()), (shape.rows, shape.dictionary.candidates()));
            }
            Err(_) => prop_assert!(budget < (64 * shape.dictionary.dim + 32 * shape.top + 8_192) as u64),
        }
    }
}
