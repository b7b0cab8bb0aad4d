//! What holds of every raster and reduce plan.

mod common;

use common::{config, device, sized};
use proptest::prelude::*;
use tilewright_core::{Device, Error, Kernel, Location, Profile, raster::*, reduce::*};

fn size(bits: u32) -> impl Strategy<Value = [usize; 2]> {
    [sized(0, bits), sized(0, bits)].prop_map(|size| size.map(|side| side as usize))
}

fn operation() -> impl Strategy<Value = Operation> {
    let edge = prop::sample::select(vec![Edge::Reflect, Edge::Wrap, Edge::Constant(0.0)]);
    let convolve = |[rows, columns]: [usize; 2]| {
        Filter::Convolve(Stencil::new(&vec![1.0; rows * columns], columns).unwrap())
    };
    let filter = prop_oneof![
        size(8).prop_map(Filter::Mean),
        size(4).prop_map(Filter::Median),
        size(5).prop_map(convolve)
    ];
    let method =
        prop::sample::select(vec![Method::Nearest, Method::Bilinear, Method::Cubic, Method::Average]);
    prop_oneof![
        Just(Operation::Terrain(Terrain::new(Measure::ALL, Spacing::geographic(1e-3, 1e-3, 0.0)))),
        (filter, edge).prop_map(|(filter, edge)| Operation::Filter(filter, edge)),
        (method, size(10)).prop_map(|(method, size)| Operation::Resample(method, size)),
    ]
}

fn location() -> impl Strategy<Value = Location> {
    prop::sample::select(vec![Location::Host, Location::Device])
}

/// A few of `count` steps, with the first and the last.
fn some(count: usize) -> impl Iterator<Item = usize> {
    (0..count).step_by(count / 20 + 1).chain(count.checked_sub(1))
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn raster_tiles_fit(operation in operation(), size in size(11), at in location(), device in device(), budget in sized(10, 30)) {
        let job = RasterJob::new(operation, size[0], size[1]);
        let plan = match GpuRasterPlan::new(&job, 0..job.answer_size()[0], at, &device, budget) {
            Err(Error::Refused(_)) => return Ok(()),
            plan => plan.unwrap(),
        };
        prop_assert!(plan.peak_bytes() <= budget);
        let words = |wanted| plan.allocations().find(|(slot, _)| *slot == wanted).map_or(usize::MAX, |(_, each)| each.bytes as usize / 4);
        for tile in some(plan.tiling.count()).map(|index| plan.tiling.tile(&job, index)) {
            let Tile([down, across]) = &tile;
            prop_assert!(down.len * across.len <= words(tilewright_core::raster::Slot::Window));
            prop_assert!(plan.launches(&tile).is_ok());
            for (axis, span) in [down, across].into_iter().enumerate() {
                let read: Vec<usize> = match (&job.operation, job.taps(axis)) {
                    (_, Some(taps)) => span.outputs.clone().flat_map(|at| [taps.cells(at).start, taps.cells(at).end - 1, taps.centre(at)]).collect(),
                    _ => {
                        let halo = (job.window()[axis] / 2) as isize;
                        (span.outputs.start as isize - halo..span.outputs.end as isize + halo).filter_map(|at| job.edge().cell(at, span.whole)).collect()
                    }
                };
                prop_assert!(read.iter().all(|&cell| span.place(cell) < span.len), "{span:?} lacks a cell");
            }
        }
    }

    #[test]
    fn reduce_pieces_fit_and_follow_on(
        size in size(14),
        axis in prop::option::of(0..2usize),
        bins in prop::option::of(sized(0, 14)),
        at in location(),
        device in device(),
        budget in sized(8, 30),
    ) {
        let job = Reduction { size, axis, nodata: None };
        let plan = match GpuReducePlan::new(&job, bins.map(|bins| bins as usize), at, &device, budget) {
            Err(Error::Refused(_)) => return Ok(()),
            plan => plan.unwrap(),
        };
        prop_assert!(plan.peak_bytes() <= budget && plan.piece(0).cells.start == 0);
        for index in some(plan.count()) {
            let piece = plan.launch(index).unwrap().step;
            let next = if index + 1 < plan.count() { plan.piece(index + 1).cells.start } else { size[0] * size[1] };
            prop_assert_eq!((piece.cells.end, piece.cells.len()), (next, piece.lines.len() * piece.places.len()));
            prop_assert!(4 * piece.cells.len() as u64 <= device.max_array_bytes());
        }
    }

    #[test]
    fn networks_sort(size in [1..10usize, 1..10usize], cells in prop::collection::vec(0..30u8, 90)) {
        let network = Network::new(size);
        let mut values = cells[..network.cells].to_vec();
        for &Comparison { greater, of: [a, b] } in &network.comparisons {
            values.push(if greater { values[a].max(values[b]) } else { values[a].min(values[b]) });
        }
        for (half, ranks) in network.ranks.iter().enumerate() {
            let mut window = cells[half * size[1]..][..size[0] * size[1]].to_vec();
            window.sort_unstable();
            prop_assert_eq!(&Vec::from_iter(ranks.iter().map(|&rank| values[rank])), &window[..=window.len() / 2]);
        }
    }

    #[test]
    fn a_bin_holds_its_values(count in sized(0, 16), low in -1e6..1e6f64, bits in -30..30, place in 0.0..1.0f64) {
        let bins = Bins::new(count as usize, low, low + 2f64.powi(bits)).unwrap();
        let edges = bins.edges();
        let edge = edges[(place * edges.len() as f64) as usize];
        for value in [edge.next_down(), edge, edge.next_up()].map(|value| value.clamp(edges[0], edges[bins.count()])) {
            prop_assert_eq!(bins.of(value), edges[1..bins.count()].partition_point(|&edge| edge <= value));
        }
    }
}

#[test]
fn every_profile_with_compute_plans_both_jobs() {
    for Profile { device, .. } in
        Profile::all().iter().filter(|profile| profile.device.limits.max_units_1d() > 0)
    {
        assert_eq!(RasterKernel::catalogue(device).len(), 9, "{}", device.name);
        assert!(ReduceKernel::catalogue(device).len() >= 3, "{}", device.name);
    }
}

#[test]
fn a_reduction_needs_no_plane_width() {
    let plan = |width| {
        let mut device = Device::profile("nvidia-h100-cuda").unwrap();
        (device.limits.plane_size_min, device.limits.plane_size_max) = (width, width);
        GpuReducePlan::for_job(&Reduction::whole(200), None, &device, u64::MAX)
            .unwrap()
            .launch(0)
            .unwrap()
            .kernel
    };
    assert!(
        (1..=128).all(|width| plan(width) == Kernel::Reduce(ReduceKernel { units: 256, counters: None }))
    );
}
