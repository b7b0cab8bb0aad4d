//! Seeded generators for the property tests.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use tilewright_core::{Capabilities, Device, DeviceClass, GpuLimits, Profile};

pub fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A number from `2^low` to `2^high`, as likely small as large.
pub fn sized(low: u32, high: u32) -> impl Strategy<Value = u64> + Clone {
    (low..high).prop_flat_map(|bits| 1u64 << bits..=2 << bits)
}

/// A built-in profile, or a device with limits that nobody has built.
pub fn device() -> impl Strategy<Value = Device> {
    let built_in = prop::sample::select(Profile::all()).prop_map(|profile| profile.device);
    let count = || sized(1, 17).prop_map(|count| count as u32);
    let limits = (sized(13, 18), (count(), count(), count()), sized(5, 10), sized(8, 34), 0..8u32);
    let rest = (2..10u32, 2..12u32, any::<[bool; 4]>(), prop::option::of(1..200u32));
    let invented = (limits, rest).prop_map(
        |((shared, cubes, units, binding, plane), (alignment, arrays, flags, processors))| {
            let (units, plane) = (units as u32, if flags[1] { 32 } else { 1 << plane });
            Device {
                name: "invented".into(),
                class: if flags[3] { DeviceClass::Discrete } else { DeviceClass::Integrated },
                limits: GpuLimits {
                    max_shared_bytes: shared as usize,
                    max_cube_count: cubes,
                    max_units_per_cube: units,
                    max_cube_dim: (units, units, 64),
                    max_binding_bytes: binding,
                    plane_size_min: plane,
                    plane_size_max: plane,
                },
                alignment: 1 << alignment,
                max_arrays: arrays,
                max_buffer_bytes: 2 * binding,
                memory_bytes: None,
                processors,
                capabilities: Capabilities {
                    planes: flags[0] || flags[1],
                    tensor_cores: flags[1],
                    bulk_copy: flags[2],
                    doubles: flags[0],
                },
            }
        },
    );
    prop_oneof![built_in, invented]
}
