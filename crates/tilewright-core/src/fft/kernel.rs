//! The fft kernel as a value, and its fit to a device.

use super::{Chain, FftShape, Form, Mode, Operation, factors};
use crate::{Device, Kernel, WorkgroupTuner};
use std::fmt;

/// The most stages of one transform in a cube.
const MAX_RADICES: usize = 8;
/// The points that a unit holds, which is also the largest radix but for primes.
const UNIT_POINTS: usize = 16;
/// The most points in a cube. More would leave a multiprocessor one cube, idle at each barrier.
const CUBE_POINTS: usize = 8192;
/// Units side by side should move at least this many points side by side, which is 32 bytes.
pub(super) const RUN: usize = 4;

/// Which places of a frame are in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bounds {
    /// All.
    Whole,
    /// The first few.
    Clipped,
    /// All, from wherever the frame starts in its row.
    Hopped,
    /// The first few, as far as they lie in the frame's row.
    Framed,
}

/// How a kernel reads, or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Side {
    /// How values lie.
    pub form: Form,
    /// Which of them are there.
    pub bounds: Bounds,
    /// Whether each is multiplied by the weight of its place.
    pub weighted: bool,
    /// Whether neighbours in memory belong to neighbouring lines, and not to one.
    pub across: bool,
}

/// A compiled variant of the one fft kernel, whose cube transforms a few lines of points. None needs
/// plane operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FftKernel {
    /// Units in its cube.
    pub units: u32,
    /// The lines in a cube.
    pub lines: u32,
    /// How it reads, and writes.
    pub sides: [Side; 2],
    /// Whether it first applies the twiddles that join it to earlier passes.
    pub twist: bool,
    /// Whether it multiplies by a spectrum and transforms again.
    pub twice: bool,
    /// Whether it is the pass of a paired sweep that meets each bin's mirror image.
    pub paired: bool,
    /// The factors of a line's length, and then ones.
    radices: [u8; MAX_RADICES],
}

impl FftKernel {
    /// The kernel for lines of `length` points, if a cube of `device` holds the `least` of them.
    pub(super) fn fitted(
        (length, least): (usize, usize),
        sides: [Side; 2],
        [twist, twice, paired]: [bool; 3],
        device: &Device,
    ) -> Option<Self> {
        let across = sides[0].across;
        let most = if across || length < RUN * RUN { UNIT_POINTS } else { (length / RUN).min(UNIT_POINTS) };
        let (mut radices, factors) = ([1; MAX_RADICES], factors::radices(length, most));
        radices.get_mut(..factors.len())?.iter_mut().zip(factors).for_each(|(to, radix)| *to = radix as u8);
        let tuned = WorkgroupTuner::derive_from_gpu_limits(&device.limits).fft as usize;

        let holding = |lines: usize| {
            let points = Some(lines * length).filter(|&points| points <= CUBE_POINTS)?;
            // The largest cubes do better with half the units, which each hold more.
            let unit_points = if points > CUBE_POINTS / 2 { 2 * UNIT_POINTS } else { UNIT_POINTS };
            let units = points.div_ceil(unit_points).next_multiple_of(tuned);
            let room = (units * unit_points / length).max(lines);
            let kernel = |lines: usize| Self {
                units: units as u32,
                lines: lines as u32,
                sides,
                twist,
                twice,
                paired,
                radices,
            };
            let fits = |kernel: &Self| device.admit(&Kernel::Fft(*kernel)).is_ok();
            let counts = (lines..=room).rev().filter(|lines| !across || lines.is_power_of_two());
            counts.map(kernel).filter(fits).take(8).min_by_key(|kernel| kernel.cost())
        };
        // Longer runs in memory are worth a cube of up to half the largest.
        let longer = (across && 2 * least * length <= CUBE_POINTS / 2).then(|| holding(2 * least));
        longer.flatten().or_else(|| holding(least))
    }

    /// The points that its units work on for every 1024 lines, idle turns included.
    fn cost(&self) -> usize {
        let points: usize = self.stages().iter().map(|stage| stage.turns * stage.radix).sum();
        1024 * points * self.units as usize / self.lines as usize
    }

    /// The factors of a line's length.
    pub fn radices(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.radices.into_iter().map(usize::from).filter(|&radix| radix > 1)
    }

    /// The points in a line.
    pub fn length(&self) -> usize {
        self.radices().product()
    }

    /// Whether it ends by making a real signal's spectrum from that of its pairs.
    pub fn unpairs(&self) -> bool {
        self.paired && self.sides[0].form != Form::Half
    }

    /// The points that its shared memory holds.
    pub fn shared_points(&self) -> usize {
        let pitch =
            self.stages().iter().filter_map(|stage| stage.exchange).map(|exchange| exchange.pitch).max();
        pitch.map_or(1, |pitch| pitch * self.lines as usize)
    }

    /// The variants of a few jobs on `device`. There are others for each length.
    pub fn catalogue(device: &Device) -> Vec<Kernel> {
        let transform = |inverse, rows| Operation::Transform { inverse, rows };
        let jobs = [
            (4096, false, transform(false, 1)),
            (1009, false, transform(false, 1)),
            (1 << 16, false, transform(false, 1)),
            (30, true, transform(true, 31)),
            (1 << 20, true, Operation::Convolve { taps: 100, mode: Mode::Same, correlate: false }),
            (1 << 20, true, Operation::Spectrogram { window: 1000, hop: 250 }),
        ];
        let chain =
            |(length, real, operation)| Chain::new(&FftShape { length, real, operation }, device).ok();
        jobs.into_iter()
            .filter_map(chain)
            .flat_map(|chain| chain.passes)
            .map(|pass| Kernel::Fft(pass.kernel))
            .collect()
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [
            (self.weighted, "weighted "),
            (self.bounds == Bounds::Clipped, "clipped "),
            (self.bounds == Bounds::Hopped, "hopped "),
            (self.bounds == Bounds::Framed, "framed "),
            (self.form == Form::Real, "real "),
            (self.form == Form::Half, "half "),
            (self.form == Form::Power, "power "),
            (true, if self.across { "columns" } else { "rows" }),
        ];
        words.iter().filter(|(holds, _)| *holds).try_for_each(|(_, word)| f.write_str(word))
    }
}

impl fmt::Display for FftKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let radices = Vec::from_iter(self.radices().map(|radix| radix.to_string())).join("×");
        let steps = [(self.twist, " twisted"), (self.twice, " twice"), (self.paired, " paired")];
        let steps = String::from_iter(steps.map(|(taken, word)| if taken { word } else { "" }));
        let (radices, [from, to]) = (if radices.is_empty() { "1" } else { &radices }, self.sides);
        write!(f, "fft {} of {radices}{steps}, {from} to {to}", self.lines)
    }
}
