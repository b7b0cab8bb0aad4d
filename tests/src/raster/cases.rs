//! The raster cases.

use super::{NODATA, check, check_accounts, every_way, hills, same_bits, verify};
use crate::{
    conformance::{Case, Outcome, Target},
    data::{integers, matrix, normal},
};
use anyhow::{Context, Result, ensure};
use tilewright::{Backend, Error, Kernel, raster::*};

const NAN: f32 = f32::NAN;
const EDGES: [Edge; 6] =
    [Edge::Reflect, Edge::Mirror, Edge::Nearest, Edge::Wrap, Edge::Constant(7.5), Edge::Constant(NAN)];
/// One grid with cubes clear of every edge, one too wide for a cramped binding, and some smaller than a window.
const SIZES: [[usize; 2]; 6] = [[150, 277], [7, 4100], [1, 1], [2, 2], [1, 9], [13, 1]];

fn job(operation: Operation, size: [usize; 2]) -> RasterJob {
    RasterJob { operation, size, nodata: Some(NODATA) }
}

fn all_measures() -> Terrain {
    Terrain::new(Measure::ALL, Spacing::new(10.0, 12.5))
}

fn optioned() -> Terrain {
    Terrain {
        measures: Measure::ALL.into_iter().rev().collect(),
        spacing: Spacing::geographic(2e-4, -1e-4, -61.0),
        compute_edges: true,
        percent: true,
        trigonometric: true,
        zero_for_flat: true,
        shading: Shading::Multidirectional,
        ruggedness: Ruggedness::Wilson,
        altitude: 20.0,
        ..all_measures()
    }
}

/// Whole weights, of which some are 0.
fn convolve([rows, columns]: [usize; 2]) -> Filter {
    Filter::Convolve(Stencil::new(&integers(rows * columns, 2, 5), columns).expect("the weights are finite"))
}

/// Each of `operations` on each of `sizes`, with holes and without in turn.
fn on_hills(name: String, operations: Vec<Operation>, sizes: &'static [[usize; 2]]) -> Case {
    Case::new(name, move |target| {
        let mut first = None;
        for (turn, operation) in operations.iter().enumerate() {
            for (index, &size) in sizes.iter().enumerate() {
                let (job, cells) = (job(operation.clone(), size), hills(size, (turn + index) % 3 != 2));
                let outcome =
                    check(target, &job, &cells).with_context(|| format!("{job}, {:?}", job.edge()))?;
                first.get_or_insert(outcome);
            }
        }
        first.context("there is no operation")
    })
}

/// A small job whose answer is known. `None` is a cell that is not compared.
fn known(name: &str, job: RasterJob, cells: Vec<f32>, expected: Vec<Option<f32>>) -> Case {
    Case::new(name.into(), move |target| {
        let answer = every_way(&target.engine, &job, &cells)?;
        let near = |(&found, wanted): (&f32, &Option<f32>)| {
            wanted.is_none_or(|wanted| (found - wanted).abs() < 1e-3 || found.is_nan() && wanted.is_nan())
        };
        ensure!(
            answer.values.len() == expected.len() && answer.values.iter().zip(&expected).all(near),
            "it gave {:?}",
            answer.values
        );
        ensure!(!expected.is_empty() || answer.report.launches == 0, "it launched for no cells");
        Ok(Outcome::Passed(answer.report.variant.into()))
    })
}

/// The centre of each layer of a 3 × 3 grid.
fn centres(name: &str, terrain: Terrain, cells: &[f32], values: &[f32]) -> Case {
    let expected = values.iter().flat_map(|&value| (0..9).map(move |at| (at == 4).then_some(value)));
    known(name, job(Operation::Terrain(terrain), [3, 3]), cells.into(), expected.collect())
}

fn worked_examples() -> Vec<Case> {
    let (window, flipped) =
        ([10., 12., 17., 11., 15., 20., 9., 18., 26.], [9., 18., 26., 11., 15., 20., 10., 12., 17.]);
    let plain = Terrain::new(Measure::ALL, Spacing::new(10.0, 10.0));
    let spaced = |spacing| Terrain { spacing, ..plain.clone() };
    let other = Terrain { spacing: plain.spacing, altitude: 45.0, ..optioned() };
    let usual = [30.177_366, 295.463_35, 241.0, 15.652_476, -0.375, 17.0];
    let holed = |hole| matrix(3, 3, |row, column| if (row, column) == (1, 1) { hole } else { 7.0 });
    let filter = |filter, size| job(Operation::Filter(filter, Edge::Reflect), size);
    let some = |values: &[f32]| values.iter().copied().map(Some).collect();
    let shift = Stencil::new(&[1.0, 0.0, 0.0, 10.0], 4).expect("the weights are finite");
    vec![
        centres("a worked window", plain.clone(), &window, &usual),
        centres(
            "the same with options",
            other,
            &window,
            &[17.0, -0.375, 4.875, 233.0, 154.536_65, 58.148_518],
        ),
        centres("the same, south up", spaced(Spacing::new(10.0, -10.0)), &flipped, &usual),
        centres("a NaN centre", plain.clone(), &holed(NAN), &[NAN; 6]),
        centres("a nodata centre", plain.clone(), &holed(NODATA), &[NAN; 6]),
        centres("nearly nodata", plain.clone(), &holed(NODATA.next_up()), &[NAN; 6]),
        centres("flat ground", plain.clone(), &[7.0; 9], &[0.0, NAN, 181.0, 0.0, 0.0, 0.0]),
        centres(
            "cells in degrees at 60° N",
            Terrain::new([Measure::Slope], Spacing::geographic(1e-3, 1e-3, 60.0015)),
            &matrix(3, 3, |_, column| 5.566 * column as f32),
            &[5.7106],
        ),
        known(
            "a mean skips NaN",
            filter(Filter::Mean([1, 3]), [1, 6]),
            vec![1.0, NAN, 3.0, 5.0, 7.0, 9.0],
            some(&[1.0, NAN, 4.0, 5.0, 7.0, 8.333]),
        ),
        known(
            "an even kernel is turned",
            filter(Filter::Convolve(shift), [1, 5]),
            vec![1., 2., 3., 4., 5.],
            some(&[13., 14., 25., 35., 44.]),
        ),
        known(
            "nodata of 0 has two signs",
            RasterJob { nodata: Some(0.0), ..filter(Filter::Min([1, 3]), [1, 4]) },
            vec![0.0, 2.0, -0.0, 3.0],
            some(&[NAN, 2.0, NAN, 3.0]),
        ),
        known("no rows", job(Operation::Terrain(plain.clone()), [0, 5]), Vec::new(), Vec::new()),
        known("no columns", filter(Filter::Median([3, 3]), [5, 0]), Vec::new(), Vec::new()),
    ]
}

fn one_of_each() -> Vec<Operation> {
    let filters = [
        convolve([3, 3]),
        Filter::gaussian(0.7),
        Filter::Max([3, 301]),
        Filter::Median([3, 3]),
        Filter::Median([1, 17]),
    ];
    let filters = filters.map(|filter| Operation::Filter(filter, Edge::Mirror));
    [Operation::Terrain(optioned()), Operation::Resample(Method::Cubic, [30, 101])]
        .into_iter()
        .chain(filters)
        .collect()
}

/// Every kernel in the cubes that the tuner picks when `units` are the most.
fn in_cubes(target: &Target, units: u32, side: u32) -> Result<Outcome> {
    let Some(device) = target.engine.device().filter(|device| device.limits.max_units_1d() >= units) else {
        return Ok(Outcome::NotRun("it has no cubes of that size".into()));
    };
    let own = (device.limits.max_units_1d() == units).then(|| Ok(target.engine.clone()));
    let engine =
        own.unwrap_or_else(|| target.restricted(None, |device| device.limits.max_units_per_cube = units))?;
    for job in one_of_each().into_iter().map(|operation| job(operation, [71, 90])) {
        let cells = hills(job.size, true);
        let answer = engine.raster(&job, &cells)?;
        verify(&job, &cells, &answer.values, usize::MAX).with_context(|| job.to_string())?;
        let sized = |kernel: Kernel| kernel.units() == side * side;
        ensure!(answer.report.trace.iter().all(|launch| sized(launch.kernel)), "{job} ran in other cubes");
    }
    Ok(Outcome::Passed(format!("{} units", side * side)))
}

/// Tiles of a few cells, or a memory budget far below the grid.
fn in_pieces(target: &Target, size: [usize; 2], memory: u64) -> Result<Outcome> {
    let (job, cells) = (
        job(Operation::Terrain(all_measures()), size),
        matrix(size[0], size[1], |_, x| (x * x % 997) as f32),
    );
    let tiled = target.restricted(Some(memory), |_| ())?.raster(&job, &cells)?;
    let tiles = check_accounts(&tiled)?;
    ensure!(
        tiles >= 2 && same_bits(&tiled.values, &target.engine.raster(&job, &cells)?.values),
        "{tiles} tiles differ"
    );
    Ok(Outcome::Passed(format!("{tiles} tiles")))
}

fn extreme_values(target: &Target) -> Result<Outcome> {
    let scaled =
        |scale: f32| Vec::from_iter(normal(40 * 50, 3).iter().map(|value| value.clamp(-3.0, 3.0) * scale));
    let mut infinite = scaled(1.0);
    (infinite[333], infinite[1777]) = (f32::INFINITY, f32::NEG_INFINITY);
    for cells in [scaled(1e38), scaled(1e-25), infinite] {
        for filter in
            [Filter::Mean([3, 3]), Filter::gaussian(0.7), Filter::Min([3, 3]), Filter::Median([3, 3])]
        {
            let job = job(Operation::Filter(filter, Edge::Reflect), [40, 50]);
            verify(&job, &cells, &target.engine.raster(&job, &cells)?.values, usize::MAX)
                .with_context(|| job.to_string())?;
        }
    }
    Ok(Outcome::Passed("12 jobs".into()))
}

/// On ground that varies in its last bits, the order of gdaldem's sums decides which cells are flat.
fn nearly_flat(target: &Target) -> Result<Outcome> {
    let bits =
        integers(60 * 70, 1, 9).into_iter().map(|step| 180.3f32.to_bits().wrapping_add_signed(step as i32));
    let cells = Vec::from_iter(bits.map(f32::from_bits));
    let aspect = Operation::Terrain(Terrain::new([Measure::Aspect], Spacing::new(1.0, 1.0)));
    let answer = target.engine.raster(&job(aspect, [60, 70]), &cells)?.values;
    let side = |middle: usize, step: usize| {
        cells[middle - step] + cells[middle] + cells[middle] + cells[middle + step]
    };
    let mut flat = 0;
    for at in (70..59 * 70).filter(|at| (1..69).contains(&(at % 70))) {
        let level = side(at - 1, 70) == side(at + 1, 70) && side(at - 70, 1) == side(at + 70, 1);
        ensure!(answer[at].is_nan() == level, "cell {at} is {}", answer[at]);
        flat += usize::from(level);
    }
    Ok(Outcome::Passed(format!("{flat} flat cells")))
}

fn bad_input(target: &Target) -> Result<Outcome> {
    let spaced = |east| Operation::Terrain(Terrain::new([Measure::Slope], Spacing::new(east, 1.0)));
    let filter = |filter| Operation::Filter(filter, Edge::Reflect);
    let jobs = [
        (spaced(0.0), 9, "cell size is 0"),
        (spaced(f64::NAN), 9, "cell size is NaN"),
        (spaced(1.0), 8, "8 values"),
        (
            Operation::Terrain(Terrain::new([Measure::Tpi], Spacing::geographic(1.0, 1.0, 4e6))),
            9,
            "past a pole",
        ),
        (filter(Filter::Mean([0, 3])), 9, "0 × 3"),
        (filter(Filter::Median([2000, 2000])), 9, "cells"),
        (filter(Filter::gaussian(f64::NAN)), 9, "sigma"),
        (filter(Filter::gaussian(1e300)), 9, "each side"),
        (Operation::Resample(Method::Cubic, [usize::MAX, 2]), 9, "limit"),
    ];
    for (operation, len, wanted) in jobs {
        let refusal = target.engine.raster(&job(operation, [3, 3]), &vec![0.0; len]).err();
        ensure!(
            matches!(&refusal, Some(Error::Input(text)) if text.contains(wanted)),
            "{wanted}: {refusal:?}"
        );
    }
    Ok(Outcome::Passed("9 errors".into()))
}

/// Every case.
pub fn cases() -> Vec<Case> {
    let mut cases = worked_examples();
    let terrains = [
        ("terrain", all_measures()),
        ("terrain with options", optioned()),
        (
            "terrain by four neighbours",
            Terrain {
                algorithm: Algorithm::ZevenbergenThorne,
                shading: Shading::Combined,
                azimuth: 100.0,
                z_factor: 3.0,
                ..Terrain::new([Measure::Hillshade, Measure::Slope], Spacing::new(-7.0, 5.0))
            },
        ),
    ];
    cases.extend(
        terrains.map(|(name, terrain)| on_hills(name.into(), vec![Operation::Terrain(terrain)], &SIZES)),
    );

    let uneven = Filter::Gaussian { sigma: [0.0, 9.0], truncate: 4.0 };
    let filters = [
        convolve([3, 3]),
        convolve([4, 7]),
        convolve([19, 18]),
        Filter::gaussian(0.7),
        Filter::gaussian(3.0),
        uneven,
    ]
    .into_iter()
    .chain([
        Filter::Mean([15, 14]),
        Filter::Mean([2, 130]),
        Filter::Min([3, 3]),
        Filter::Max([40, 6]),
        Filter::Max([3, 301]),
    ])
    .chain([[1, 1], [3, 3], [5, 5], [4, 7], [1, 17], [18, 3]].map(Filter::Median));
    for filter in filters {
        let edged = EDGES.map(|edge| Operation::Filter(filter.clone(), edge));
        cases.push(on_hills(
            format!("{filter} with each edge"),
            edged.into(),
            &[[37, 45], [1, 1], [2, 3], [13, 1]],
        ));
        let edged = [Edge::Wrap, Edge::Reflect].map(|edge| Operation::Filter(filter.clone(), edge));
        cases.push(on_hills(format!("{filter} in tiles"), edged.into(), &SIZES[..2]));
    }
    for method in [Method::Nearest, Method::Bilinear, Method::Cubic, Method::Average] {
        let sizes = [[150, 277], [50, 100], [201, 70], [11, 600], [9, 13]]
            .map(|size| Operation::Resample(method, size));
        cases.push(on_hills(
            format!("resample, {}", method.name()),
            sizes.into(),
            &[[150, 277], [3, 900], [1, 1], [2, 2]],
        ));
    }
    for (units, side) in [(256, 16), (128, 8), (32, 4)] {
        cases
            .push(Case::new(format!("cubes of {side}×{side}"), move |target| in_cubes(target, units, side)));
    }
    cases.extend([
        Case::new("tiles of a few cells".into(), |target| {
            in_pieces(target, [8, 8], if target.engine.device().is_some() { 1200 } else { 5300 })
        }),
        Case::new("a grid past the memory".into(), |target| in_pieces(target, [700, 900], 200_000)),
        Case::new("extreme values".into(), extreme_values),
        Case::new("nearly flat ground".into(), nearly_flat),
        Case::new("bad input".into(), bad_input),
    ]);
    cases
}
