//! Where a line's points lie in memory, and how each is read and written.

use super::complex::{Complex, Pair};
use crate::{cells::real, define::scalars};
use cubecl::prelude::*;
use tilewright_core::fft::{Bounds, FftKernel, Form};

scalars! {
    /// The scalars of a pass. Places count values, each real or complex as its array is.
    FftArgs {
        lines,
        /// The frames that lie side by side.
        columns,
        /// How far apart a line's points lie in their frame.
        apart,
        done,
        stride,
        /// Where the input starts in its array, and how far each row starts after the last.
        input_start,
        input_pitch,
        output_start,
        output_pitch,
        frames,
        hop,
        lead,
        taken,
        kept,
        /// Three f32.
        sign,
        scale_re,
        scale_im,
        roots,
        twists,
        weights,
        spectrum,
    }
}

/// One line of a launch.
#[derive(CubeType, Clone, Copy)]
pub struct Line {
    /// Its frame among all, or its matrix.
    sheet: usize,
    /// Its number among the lines of that.
    within: usize,
    /// The place of its first point in its frame, and how far apart its points lie there.
    pub first: usize,
    apart: usize,
    /// How far apart they lie in the input.
    width: usize,
    /// Whether it exists. A spare line repeats the last, and is not written.
    exists: bool,
}

/// Where a frame starts, in its array and in its row. Before the row, both wrap around.
#[derive(CubeType, Clone, Copy)]
pub struct Origin {
    address: usize,
    in_row: usize,
}

#[cube]
impl Line {
    /// Line number `line` of this cube.
    pub fn new(line: usize, args: FftArgs, #[comptime] kernel: FftKernel) -> Line {
        let wanted = CUBE_POS * comptime!(kernel.lines as usize) + line;
        let (number, exists) = (min(wanted, args.lines - 1), wanted < args.lines);
        if comptime!(kernel.sides[0].across) {
            let width = args.apart * args.columns;
            let sheet = number / width;
            let within = number - sheet * width;
            Line { sheet, within, first: within / args.columns, apart: args.apart, width, exists }
        } else {
            Line { sheet: number, within: 0usize, first: 0usize, apart: 1usize, width: 1usize, exists }
        }
    }

    /// The place of one of its points in its frame.
    pub fn place(self, point: usize) -> usize {
        self.first + point * self.apart
    }

    fn origin(
        self,
        pitch: usize,
        hop: usize,
        lead: usize,
        args: FftArgs,
        #[comptime] bounds: Bounds,
    ) -> Origin {
        if comptime!(matches!(bounds, Bounds::Hopped | Bounds::Framed)) {
            let row = self.sheet / args.frames;
            let in_row = (self.sheet - row * args.frames) * hop - lead;
            Origin { address: row * pitch + in_row, in_row }
        } else {
            Origin { address: self.sheet * pitch, in_row: 0usize }
        }
    }

    /// Reads `count` of its points, `step` apart from `start` on.
    pub fn read<I: CubePrimitive>(
        self,
        input: &Array<I>,
        table: &Array<Pair>,
        start: usize,
        args: FftArgs,
        #[comptime] run: (usize, usize),
        #[comptime] kernel: FftKernel,
    ) -> Sequence<Complex> {
        let (side, count, step) = comptime!((kernel.sides[0], run.0, run.1));
        let origin = self.origin(args.input_pitch, args.hop, args.lead, args, side.bounds);
        let frame = args.input_start + origin.address;
        let (address, place) = (frame + self.within + start * self.width, self.place(start));
        let mut points = Sequence::<Complex>::new();
        #[unroll]
        for at in 0..count {
            let offset = comptime!(at * step);
            let place = place + offset * self.apart;
            // A branch around a read would keep some drivers from starting the next.
            let held = origin.holds(place, args.taken, args.input_pitch, side.bounds);
            let place = select(held, place, 0usize);
            let Complex { re, im } = if comptime!(side.form == Form::Half) {
                from_half::<I>(input, table, frame, place, args, kernel.paired)
            } else {
                let value =
                    Complex::at::<I>(input, select(held, address + offset * self.width, args.input_start));
                Complex { re: value.re, im: value.im * real(args.sign) }
            };
            let (re, im) = (select(held, re, 0.0f32), select(held, im, 0.0f32));
            points.push(if comptime!(side.weighted) {
                let weight = Complex::at::<Pair>(table, args.weights + place);
                if comptime!(kernel.paired) {
                    Complex { re: re * weight.re, im: im * weight.im }
                } else if comptime!(side.form == Form::Real) {
                    Complex { re: re * weight.re, im: re * weight.im }
                } else {
                    Complex { re, im }.times(weight)
                }
            } else {
                Complex { re, im: if comptime!(side.form == Form::Real) { f32::new(0.0_f32) } else { im } }
            });
        }
        points
    }

    /// Writes those points, if the unit's turn is `live`.
    #[allow(clippy::too_many_arguments, reason = "a kernel's arrays cannot be gathered in a struct")]
    pub fn write<O: CubePrimitive>(
        self,
        output: &mut Array<O>,
        table: &Array<Pair>,
        points: &Sequence<Complex>,
        start: usize,
        live: bool,
        args: FftArgs,
        #[comptime] run: (usize, usize),
        #[comptime] kernel: FftKernel,
    ) {
        let (side, count, step, length) = comptime!((kernel.sides[1], run.0, run.1, kernel.length()));
        let origin = self.origin(args.output_pitch, args.kept, 0usize, args, side.bounds);
        let stride = if comptime!(side.across) { args.stride } else { 1usize.runtime() };
        let beside = self.within % stride;
        let address =
            args.output_start + origin.address + (self.within - beside) * length + beside + start * stride;
        let place = self.place(start);
        let mut values = Sequence::<O>::new();
        #[unroll]
        for at in 0..count {
            let Complex { re, im } = if comptime!(side.weighted) {
                let place = min(place + comptime!(at * step) * self.apart, args.kept - 1);
                points.index(at).times(Complex::at::<Pair>(table, args.weights + place).conjugate())
            } else {
                *points.index(at)
            };
            values.push(if comptime!(side.form == Form::Power) {
                O::cast_from(fma(re, re, im * im))
            } else if comptime!(side.form == Form::Real) {
                O::cast_from(re * real(args.scale_re))
            } else {
                O::cast_from(Complex { re: re * real(args.scale_re), im: im * real(args.scale_im) }.pair())
            });
        }
        if live & self.exists {
            #[unroll]
            for at in 0..count {
                let offset = comptime!(at * step);
                if origin.holds(place + offset * self.apart, args.kept, args.output_pitch, side.bounds) {
                    output[address + offset * stride] = *values.index(at);
                }
            }
        }
    }
}

/// The conjugate of one bin of a real signal's whole spectrum, or of the spectrum of its `pairs`, from the
/// half that starts at `frame`. The first bin and the middle one are taken as real.
#[cube]
fn from_half<I: CubePrimitive>(
    input: &Array<I>,
    table: &Array<Pair>,
    frame: usize,
    bin: usize,
    args: FftArgs,
    #[comptime] pairs: bool,
) -> Complex {
    let mirror = args.taken - bin;
    if comptime!(pairs) {
        let (own, image) = (Complex::at::<I>(input, frame + bin), Complex::at::<I>(input, frame + mirror));
        let image = Complex { re: image.re, im: select(bin == 0, 0.0f32, image.im) };
        let own = Complex { re: own.re, im: select(bin == 0, 0.0f32, -own.im) };
        own.mirrored(image, Complex::at::<Pair>(table, args.spectrum + bin))
    } else {
        let Complex { re, im } = Complex::at::<I>(input, frame + min(bin, mirror));
        Complex { re, im: select((bin == 0) | (bin == mirror), 0.0f32, select(bin < mirror, -im, im)) }
    }
}

#[cube]
impl Origin {
    /// Whether memory holds this `place` of a frame of `count` values, in a row of `len`.
    fn holds(self, place: usize, count: usize, len: usize, #[comptime] bounds: Bounds) -> bool {
        match bounds {
            Bounds::Whole | Bounds::Hopped => true.runtime(),
            Bounds::Clipped => place < count,
            Bounds::Framed => (place < count) & (self.in_row + place < len),
        }
    }
}
