//! The pieces that every job plans with, and the profiles.

mod common;

use common::{config, device, sized};
use proptest::prelude::*;
use tilewright_core::{Device, Limit, Profile, fit::*};

fn assert_covers(split: Split, total: usize) {
    let end = split.ranges().fold(0, |next, range| {
        assert!(range.start == next && (1..=split.piece()).contains(&range.len()));
        range.end
    });
    assert_eq!(end, total);
}

proptest! {
    #![proptest_config(config(2_000))]

    #[test]
    fn a_folded_grid_is_legal_with_few_spare_cubes(device in device(), cubes in sized(0, 34)) {
        let (x, y, z) = device.limits.max_cube_count;
        match Grid::fold(cubes, &device.limits) {
            Ok(grid) => {
                prop_assert!(grid.x <= x && grid.y <= y && grid.z <= z && grid.cubes() <= u32::MAX.into());
                prop_assert!((cubes..cubes + u64::from(grid.y + 1) * u64::from(grid.z)).contains(&grid.cubes()));
            }
            Err(_) => prop_assert!(u128::from(cubes) > (u128::from(x) * u128::from(y) * u128::from(z)).min(1 << 31)),
        }
    }

    #[test]
    fn a_split_by_binding_fits_and_is_aligned(device in device(), total in sized(0, 16), bytes in sized(0, 20)) {
        match split_by_binding(total as usize, bytes, &device) {
            Ok(split) => {
                assert_covers(split, total as usize);
                prop_assert!(split.piece() as u64 * bytes <= device.limits.max_binding_bytes);
                prop_assert!(split.ranges().all(|range| (range.start as u64 * bytes).is_multiple_of(device.alignment)));
            }
            Err(_) => {
                let aligned = (1..).map(|count| count * bytes).find(|size| size.is_multiple_of(device.alignment));
                prop_assert!(aligned.unwrap().min(total * bytes) > device.max_array_bytes());
            }
        }
    }

    #[test]
    fn a_split_by_budget_has_the_fewest_pieces(total in sized(0, 14), bytes in sized(0, 12), fixed in sized(0, 16), budget in sized(0, 24)) {
        match split_by_budget(total as usize, bytes, fixed, budget) {
            Ok(split) => {
                assert_covers(split, total as usize);
                prop_assert!(fixed + split.piece() as u64 * bytes <= budget);
                prop_assert_eq!(split.count() as u64, total.div_ceil((budget - fixed) / bytes));
            }
            Err(_) => prop_assert!(fixed + bytes > budget),
        }
    }

    #[test]
    fn a_device_under_a_profile_is_within_both(a in device(), b in device()) {
        let both = a.under(&b);
        for device in [&a, &b] {
            prop_assert_eq!(both.limits.tightened(&device.limits), both.limits);
            prop_assert!(both.max_arrays <= device.max_arrays && both.alignment.is_multiple_of(device.alignment));
            prop_assert!(both.plane_width().is_none() || both.plane_width() == device.plane_width());
        }
    }
}

#[test]
fn ten_cubes_fold_under_a_limit_of_four() {
    let mut limits = Device::profile("webgpu-default").unwrap().limits;
    assert_eq!(Grid::fold(70_000, &limits), Ok(Grid { x: 35_000, y: 2, z: 1 }));
    limits.max_cube_count = (4, 4, 4);
    assert_eq!(Grid::fold(10, &limits), Ok(Grid { x: 4, y: 3, z: 1 }));
    assert_eq!(Grid::fold(0, &limits).unwrap().cubes(), 0);
    assert_eq!(Grid::fold(65, &limits).unwrap_err().limit, Limit::Grid);
}

#[test]
fn one_value_past_a_binding_splits() {
    let mut device = Device::profile("webgpu-default").unwrap();
    device.limits.max_binding_bytes = 4_096;
    assert_eq!([1_024, 1_025].map(|values| split_by_binding(values, 4, &device).unwrap().count()), [1, 2]);
}

#[test]
fn cubes_and_shared_memory_are_cut_to_the_device() {
    let mut device = Device::profile("amd-rx580-gcn-radv").unwrap();
    assert_eq!(choose_cube(100, &device), Ok(100));
    device.limits.max_units_per_cube = 200;
    assert_eq!(choose_cube(256, &device), Ok(192));
    assert_eq!(choose_cube(256, &Device::profile("wgpu-webgl2").unwrap()).unwrap_err().limit, Limit::Units);

    let limits = Device::profile("wgpu-downlevel").unwrap().limits;
    assert_eq!([100, 4_096].map(|wanted| fit_shared(wanted, 4, 32, &limits)), [Ok(100), Ok(4_080)]);
    assert_eq!(fit_shared(1, 16_384, 0, &limits).unwrap_err().limit, Limit::Shared);
}

#[test]
fn profiles_are_distinct_and_credited() {
    for profile in Profile::all() {
        assert_eq!(Device::profile(&profile.device.name).as_ref(), Ok(&profile.device));
        assert!(
            !profile.source.is_empty()
                && profile.source.contains("gpuinfo") == profile.source.contains("CC BY 4.0")
        );
        assert!(profile.device.alignment.is_power_of_two());
    }
    assert!(Device::profile("h100").unwrap_err().to_string().contains("nvidia-h100-cuda"));
}
