//! What holds of every fft plan.

mod common;

use common::{config, device, sized};
use proptest::prelude::*;
use std::collections::HashSet;
use tilewright_core::{Device, Error, Kernel, Limit, Location, Profile, Refusal, WorkgroupTuner, fft::*};

fn len(bits: u32) -> impl Strategy<Value = usize> {
    let smooth =
        prop::collection::vec(prop::sample::select(vec![2, 2, 2, 3, 4, 5, 7, 13, 31]), 0..=bits as usize / 3);
    prop_oneof![
        sized(0, bits).prop_map(|len| len as usize),
        smooth.prop_map(|factors| factors.iter().product())
    ]
}

fn shape() -> impl Strategy<Value = FftShape> {
    let mode = prop::sample::select(vec![Mode::Circular, Mode::Full, Mode::Same, Mode::Valid]);
    let operation = prop_oneof![
        (any::<bool>(), prop_oneof![Just(1), len(10)])
            .prop_map(|(inverse, rows)| Operation::Transform { inverse, rows }),
        (len(14), mode).prop_map(|(taps, mode)| Operation::Convolve { taps, mode, correlate: false }),
        (len(14), len(14)).prop_map(|(window, hop)| Operation::Spectrogram { window, hop }),
    ];
    let shape = (len(22), any::<bool>(), operation).prop_map(|(length, real, operation)| FftShape {
        length,
        real,
        operation,
    });
    shape.prop_filter("a valid shape", |shape| shape.validate().is_ok())
}

/// A few of `count` steps, with the first and the last.
fn some(count: usize) -> impl Iterator<Item = usize> {
    (0..count).step_by(count / 20 + 1).chain(count.checked_sub(1))
}

fn check_pieces(plan: &GpuFftPlan) -> Result<(), TestCaseError> {
    let ends = plan.chain.shape.words().map(|words| words * plan.cut.splits[0].total());
    for index in some(plan.cut.count()) {
        let piece = plan.cut.piece(index);
        let next =
            if index + 1 < plan.cut.count() { plan.cut.piece(index + 1).words[1].start } else { ends[1] };
        prop_assert_eq!(piece.words[1].end, next);
        for ((words, most), end) in piece.words.iter().zip(plan.cut.most_words()).zip(ends) {
            prop_assert!(!words.is_empty() && words.len() <= most && words.end <= end);
            prop_assert!(4 * most as u64 <= plan.device.max_array_bytes());
        }
        for launch in plan.launches(&piece).unwrap() {
            prop_assert!(plan.device.admit(&launch.kernel).is_ok());
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn pieces_fit_and_cover(shape in shape(), batch in sized(0, 12), resident in any::<bool>(), device in device(), budget in sized(14, 32)) {
        let location = if resident { Location::Device } else { Location::Host };
        let plan = match Recipe::new(&shape, &device, budget).and_then(|recipe| recipe.plan(batch as usize, location, &device, budget)) {
            Err(Error::Refused(_)) => return Ok(()),
            plan => plan.unwrap(),
        };
        prop_assert!(plan.summary().peak_bytes <= budget);
        match plan {
            FftPlan::Gpu(plan) => check_pieces(&plan)?,
            FftPlan::Streamed(plan) => plan.legs.iter().try_for_each(|(_, leg)| check_pieces(leg))?,
            FftPlan::Cpu(_) => prop_assert!(false, "a GPU's plan is for the CPU"),
        }
    }

    #[test]
    fn a_refusal_names_enough_memory(shape in shape(), device in device(), budget in sized(6, 16)) {
        if let Err(Error::Refused(Refusal { limit: Limit::Memory, needed, available, .. })) = FftPlan::for_shape(&shape, 3, &device, budget) {
            prop_assert_eq!(available, budget);
            let again = FftPlan::for_shape(&shape, 3, &device, needed).err();
            prop_assert!(!matches!(again, Some(Error::Refused(Refusal { limit: Limit::Memory, .. }))), "{:?}", again);
        }
    }

    #[test]
    fn points_have_places_of_their_own(shape in shape(), device in device()) {
        let Ok(chain) = Chain::new(&shape, &device) else { return Ok(()) };
        for Pass { kernel, .. } in chain.passes {
            prop_assert_eq!(kernel.units % WorkgroupTuner::derive_from_gpu_limits(&device.limits).fft, 0);
            for Exchange { group, spacing, pitch } in kernel.stages().iter().filter_map(|stage| stage.exchange) {
                let last = kernel.length() - 1;
                prop_assert!(spacing >= group && last / group * spacing + last % group < pitch);
                prop_assert!(pitch * kernel.lines as usize <= kernel.shared_points());
            }
        }
    }

    #[test]
    fn huge_shapes_fail_cleanly(shape in shape(), length in any::<usize>(), shift in 0..64u32, batch in any::<usize>(), less in 0..64u32) {
        let (shape, device) = (FftShape { length: length >> shift, ..shape }, Device::profile("nvidia-h100-cuda").unwrap());
        let cpu = CpuFftPlan::new(&shape, batch >> less, 8, u64::MAX).map(FftPlan::Cpu);
        for plan in [FftPlan::for_shape(&shape, batch >> less, &device, 1 << 36), cpu] {
            let fails_or_fits = plan.map_or(true, |plan| plan.summary().peak_bytes <= plan.summary().budget_bytes);
            prop_assert!(fails_or_fits);
        }
    }
}

#[test]
fn every_profile_with_compute_takes_any_length_in_few_kernels() {
    for Profile { device, .. } in Profile::all().iter().filter(|profile| profile.device.max_arrays > 0) {
        for length in (1..=512).chain([1009, 65_537, 29_791, 16_777_213, 1 << 24, MAX_LENGTH - 57]) {
            let recipe = Recipe::new(&FftShape::forward(length), device, device.budget(None)).unwrap();
            let passes = recipe.chains.iter().flat_map(|(_, chain)| &chain.passes);
            let kernels: HashSet<_> = passes.map(|pass| Kernel::Fft(pass.kernel)).collect();
            assert!(kernels.len() <= if length <= 512 { 1 } else { 7 }, "{length} on {}", device.name);
        }
    }
}
