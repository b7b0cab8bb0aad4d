//! The reduce cases.

use super::check;
use crate::{
    conformance::{Case, Outcome, Target},
    data::{integers, normal},
    raster::{NODATA, hills},
};
use anyhow::{Result, ensure};
use tilewright::{
    Backend, Cells, Device, Error,
    reduce::{Bins, Reduction},
};

fn passed(pieces: usize) -> Outcome {
    Outcome::Passed(format!("{pieces} pieces"))
}

/// The statistics and a histogram from end to end, of all the values and along each axis of 5 columns.
fn values(name: &str, make: impl Fn() -> Vec<f32> + 'static) -> Case {
    Case::new(name.into(), move |target| {
        let (cells, engine) = (make(), &target.engine);
        let (whole, rows) = (Reduction::whole(cells.len()), cells.len() / 5);
        let bins = Vec::from_iter(Bins::spanning(50, &engine.stats(&whole, Cells::Host(&cells))?.values));
        check(engine, &Reduction::along(0, rows, 5), &cells[..5 * rows], &bins, false)?;
        check(engine, &Reduction::along(1, 5, rows), &cells[..5 * rows], &bins, false)?;
        check(engine, &whole, &cells, &bins, true).map(passed)
    })
}

fn mapped(len: usize, change: fn(usize, f32) -> f32) -> impl Fn() -> Vec<f32> {
    move || normal(len, 4).into_iter().enumerate().map(|(at, value)| change(at, value)).collect()
}

/// A matrix with holes along each axis, whole and in the pieces of a cramped device.
fn matrix(target: &Target, size: [usize; 2]) -> Result<Outcome> {
    let (cells, mut pieces) = (hills(size, true), 0);
    for axis in [None, Some(0), Some(1)] {
        let job = Reduction { size, axis, nodata: Some(NODATA) };
        let counts = [7, 300, 9000].into_iter().filter(|count| count * job.lines() < 1 << 21);
        let bins = counts.map(|count| Bins::new(count, -20.0, 55.0)).collect::<Result<Vec<_>, _>>()?;
        check(&target.engine, &job, &cells, &bins, true)?;
        pieces += check(target.cramped()?, &job, &cells, &bins[..1], true)?;
    }
    Ok(passed(pieces))
}

/// Whole numbers from 1 on a device with tighter limits. Their sum is exact.
fn limited(name: &str, len: usize, memory: Option<u64>, tighten: impl Fn(&mut Device) + 'static) -> Case {
    Case::new(name.into(), move |target| {
        let (engine, cells) =
            (target.restricted(memory, &tighten)?, Vec::from_iter((0..len).map(|at| (at % 1025 + 1) as f32)));
        let sum = engine.stats(&Reduction::whole(len), Cells::Host(&cells))?.values[0].sum;
        ensure!(sum == cells.iter().copied().map(f64::from).sum::<f64>(), "the sum is {sum}");
        let bins = [Bins::new(10, 0.0, 1000.0)?];
        check(&engine, &Reduction::along(0, len / 25, 25), &cells, &bins, false)?;
        check(&engine, &Reduction::whole(len), &cells, &bins, memory.is_none()).map(passed)
    })
}

fn bad_input(target: &Target) -> Result<Outcome> {
    let stats = |job: Reduction| {
        target.engine.stats(&job, Cells::Host(&[1.0, 2.0])).map(|answer| answer.values[0].sum)
    };
    let errors = [
        stats(Reduction::whole(3)).err(),
        stats(Reduction::along(2, 1, 2)).err(),
        stats(Reduction::along(0, usize::MAX, 2)).err(),
    ];
    let bins = [(0, 0.0, 1.0), (usize::MAX, 0.0, 1.0), (4, 1.0, 1.0), (4, 0.0, f64::NAN), (4, 0.0, 1e300)];
    let mut errors =
        errors.into_iter().chain(bins.map(|(count, low, high)| Bins::new(count, low, high).err()));
    ensure!(errors.all(|error| matches!(error, Some(Error::Input(_)))), "bad input was taken");
    ensure!(stats(Reduction::whole(2))? == 3.0, "the next call failed");
    Ok(Outcome::Passed("8 errors".into()))
}

/// Every case.
pub fn cases() -> Vec<Case> {
    let mut cases = vec![
        values("no values", Vec::new),
        values("only NaN", || vec![f32::NAN; 70]),
        values("200 ones", || vec![1.0; 200]),
        values("2^24 and then ones", || [vec![16_777_216.0], vec![1.0; 1000]].concat()),
        values("10000 + [0, 1, 2]", || vec![10_000.0, 10_001.0, 10_002.0]),
        values("millions of tenths", || vec![0.1; 5_000_000]),
        values("a mean of 10^4 spreads", mapped(3_000_000, |_, value| 1e4 + value)),
        values("a few with such a mean", mapped(333, |_, value| 1e4 + value)),
        values("an outlier first", mapped(300_000, |at, value| if at == 0 { -1e7 } else { 1e3 + value })),
        values("a ramp", mapped(300_000, |at, _| 1e6 - at as f32)),
        values("ties", || integers(300_000, 25, 6)),
        values("values near 1e38", mapped(20_000, |_, value| value.clamp(-3.0, 3.0) * 1e38)),
        values("values near 1e-30", mapped(20_000, |_, value| value * 1e-30)),
        values("values at every scale", mapped(20_000, |at, value| value * 2f32.powi(at as i32 / 100 - 100))),
        values(
            "values a few bits apart",
            mapped(20_000, |at, _| f32::from_bits(1f32.to_bits() + at as u32 % 7)),
        ),
        values("an infinity", mapped(20_000, |at, value| if at % 9999 == 0 { f32::INFINITY } else { value })),
        values("mostly NaN", mapped(300_000, |_, value| if value > 3.0 { value } else { f32::NAN })),
        limited("a binding of 4,096 bytes", 1025, None, |device| device.limits.max_binding_bytes = 4096),
        limited("a grid's side of 4", 40_000, None, |device| device.limits.max_cube_count = (4, 4, 4)),
        limited("values past the memory", 1_000_000, Some(100_000), |_| ()),
        Case::new("a mean that equals nodata".into(), |target| {
            let cells = Vec::from_iter(integers(1 << 20, 1, 5).into_iter().map(|step| 7.0 + step));
            check(
                &target.engine,
                &Reduction { nodata: Some(7.0), ..Reduction::whole(cells.len()) },
                &cells,
                &[],
                false,
            )
            .map(passed)
        }),
        Case::new("bad input".into(), bad_input),
    ];
    for units in [1, 100, 128, 192, 384] {
        let tighten = move |device: &mut Device| {
            device.limits.max_units_per_cube = device.limits.max_units_per_cube.min(units)
        };
        cases.push(limited(
            &format!("at most {units} units"),
            if units == 100 { 10_000 } else { 1000 },
            None,
            tighten,
        ));
    }
    for size in [[65_536, 2], [3, 70_001], [301, 517], [9000, 33], [1, 1], [0, 5]] {
        cases.push(Case::new(format!("a matrix of {} × {}", size[0], size[1]), move |target| {
            matrix(target, size)
        }));
    }
    cases
}
