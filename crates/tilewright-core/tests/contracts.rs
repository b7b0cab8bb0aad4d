//! The five public types with fixed behaviour.

use std::assert_matches;
use tilewright_core::*;

fn tuner(x: u32, y: u32, units: u32) -> WorkgroupTuner {
    let mut limits = Device::profile("webgpu-default").unwrap().limits;
    (limits.max_cube_dim, limits.max_units_per_cube) = ((x, y, 64), units);
    WorkgroupTuner::derive_from_gpu_limits(&limits)
}

#[test]
fn tuner_takes_the_largest_sizes_that_fit() {
    let sizes = |raster_2d, reduction, fft| WorkgroupTuner { raster_2d, reduction, fft };
    assert_eq!(WorkgroupTuner::default(), sizes((16, 16), 256, 64));
    assert_eq!(tuner(1024, 1024, 1024), WorkgroupTuner::unlimited());
    assert_eq!(tuner(256, 256, 255), sizes((8, 8), 255, 64));
    assert_eq!(tuner(192, 192, 192), sizes((8, 8), 192, 64));
    assert_eq!(tuner(256, 7, 256), sizes((4, 4), 256, 64));
    assert_eq!(tuner(32, 32, 1024), sizes((16, 16), 32, 32));
    assert_eq!(tuner(64, 64, 15), sizes((4, 3), 15, 15));
    assert_eq!(tuner(2, 1, 256), sizes((2, 1), 2, 2));
    assert_eq!(tuner(0, 0, 0), sizes((0, 0), 0, 0));
}

#[cfg(feature = "wgpu")]
#[test]
fn tuner_reads_wgpu_limits() {
    use wgpu_types::Limits;
    assert_eq!(WorkgroupTuner::derive_from_limits(&Limits::default()), WorkgroupTuner::unlimited());
    let small = Limits {
        max_compute_invocations_per_workgroup: 128,
        max_compute_workgroup_size_x: 48,
        ..Limits::default()
    };
    assert_eq!(WorkgroupTuner::derive_from_limits(&small), tuner(48, 256, 128));
}

#[test]
fn batch_size_follows_the_bytes_of_a_pair() {
    assert_eq!(BatchSizer::new().max_batch_size(3 << 30, 10), 1_745_606);
    assert_eq!(BatchSizer::default().vram_utilization, 0.75);
    let whole = BatchSizer::new().with_utilization(1.0);
    for fields in [0, 1, 7] {
        let pair = 136 * fields as u64 + 24;
        assert_eq!([0, 5 * pair - 1, 5 * pair].map(|bytes| whole.max_batch_size(bytes, fields)), [1, 4, 5]);
    }
    assert_eq!(whole.max_batch_size(u64::MAX, 0) as u64, u64::MAX / 24);
    assert_eq!(whole.max_batch_size(u64::MAX, usize::MAX), 1);
    assert_eq!(BatchSizer { vram_utilization: f32::NAN }.max_batch_size(1 << 30, 1), 1);
    assert_eq!((BatchSizer::min_batch_for_gpu(), BatchSizer::STRING_STRIDE), (1_000, 64));
}

#[test]
fn utilization_outside_its_range_panics() {
    for fraction in [0.0, -0.5, 1.01, f32::NAN] {
        assert!(std::panic::catch_unwind(|| BatchSizer::new().with_utilization(fraction)).is_err());
    }
}

#[test]
fn score_tiles_follow_their_budget() {
    let figures = |p: DictionaryScoreRoutePlan| {
        (p.tile_items, p.tile_count, p.device_admitted, p.peak_score_bytes, p.dot_flops_lower_bound)
    };
    let default = DictionaryScoreRoutePlan::default_for_shape;
    assert_eq!(figures(default(256, 32768, 64)), (8192, 4, true, 8_388_608, 1_073_741_824));
    assert!(default(1024, 1024, 1).device_admitted && !default(1024, 1023, 1).device_admitted);
    assert_eq!(figures(DictionaryScoreRoutePlan::with_limits(10, 3, 2, 31, 4)), (1, 3, false, 40, 120));
    assert_eq!(
        figures(default(usize::MAX, usize::MAX, usize::MAX)),
        (1, usize::MAX, true, usize::MAX, u128::MAX)
    );
    for plan in [default(0, 5, 5), default(5, 0, 5), default(1 << 20, 5, 0)] {
        assert!(plan.is_degenerate());
        assert_eq!(figures(plan), (0, 0, false, 0, 0));
    }
}

#[test]
fn only_a_measured_gpu_rate_gives_a_verdict() {
    use EncodeDeploymentDecision::*;
    let judge = EncodeDeploymentDecision::from_device_measurement;
    let none = Undetermined { reason: EncodeDecisionBlocked::DeviceNotEngaged };
    assert_eq!(judge(true, 1e5), Met { measured_rows_per_sec: 1e5, target_rows_per_sec: 1e5 });
    assert_eq!(judge(true, 99_999.0), Unmet { measured_rows_per_sec: 99_999.0, target_rows_per_sec: 1e5 });
    assert_eq!([0.0, -1.0, f64::NAN, f64::INFINITY].map(|rate| judge(true, rate)), [none; 4]);
    assert_matches!(EncodeDeploymentDecision::against_target(true, 1e6, 1e7), Unmet { .. });

    let on_cpu = DeviceEncodeThroughput::new(1_000_000_000, 1.0, EncodePath::Cpu);
    assert_eq!((on_cpu.device_engaged(), on_cpu.rows_per_sec, on_cpu.decision), (false, 1e9, none));
    let instant = DeviceEncodeThroughput::new(10, 0.0, EncodePath::Device);
    assert_eq!((instant.device_engaged(), instant.rows_per_sec, instant.decision), (true, 0.0, none));
}
