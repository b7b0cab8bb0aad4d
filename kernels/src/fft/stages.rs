//! The fft kernel: a cube takes a few lines through their stages.
//!
//! The first stage reads from memory and the last writes to it. Between stages the points cross shared
//! memory. Each stage deals the butterflies of all the lines out to the units, in turns.

use super::{
    butterfly::{butterfly, twiddled},
    complex::{Complex, Pair},
    line::{FftArgs, Line},
};
use cubecl::prelude::*;
use tilewright_core::fft::{Exchange, FftKernel, Stage};

/// A unit's butterfly in one turn.
#[derive(CubeType, Clone, Copy)]
struct Turn {
    line: usize,
    butterfly: usize,
    /// A unit with nothing left to do repeats another's butterfly, and writes nothing.
    live: bool,
}

#[cube]
impl Turn {
    fn new(#[comptime] turn: usize, #[comptime] stage: Stage, #[comptime] kernel: FftKernel) -> Turn {
        let (units, lines) = comptime!((kernel.units as usize, kernel.lines as usize));
        let (count, before) = comptime!((lines * stage.butterflies, turn * units));
        let side = comptime!(if stage.across { lines } else { stage.butterflies });
        let unit = UNIT_POS as usize % units;
        // Where the division is even, turns differ by constants, which fold into the addresses.
        let (slow, fast, live) = if comptime!(before + units > count) {
            let number = min(unit + before, comptime!(count - 1));
            (number / side, number % side, unit + before < count)
        } else if comptime!(units.is_multiple_of(side)) {
            (unit / side + comptime!(before / side), unit % side, true.runtime())
        } else if comptime!(side.is_multiple_of(units)) {
            (comptime!(before / side).runtime(), unit + comptime!(before % side), true.runtime())
        } else {
            ((unit + before) / side, (unit + before) % side, true.runtime())
        };
        if comptime!(stage.across) {
            Turn { line: fast, butterfly: slow, live }
        } else {
            Turn { line: slow, butterfly: fast, live }
        }
    }

    fn fetch(
        self,
        shared: &SharedMemory<Pair>,
        #[comptime] stage: Stage,
        #[comptime] exchange: Exchange,
    ) -> Sequence<Complex> {
        let padding = comptime!(exchange.spacing - exchange.group);
        let start = self.line * exchange.pitch + self.butterfly + self.butterfly / exchange.group * padding;
        let mut points = Sequence::<Complex>::new();
        #[unroll]
        for q in 0..stage.radix {
            points.push(Complex::of(
                shared[start + comptime!(q * stage.butterflies / exchange.group * exchange.spacing)],
            ));
        }
        points
    }

    /// Its bin of a real signal, from the finished transform of the signal's pairs.
    fn unpaired(
        self,
        shared: &SharedMemory<Pair>,
        table: &Array<Pair>,
        args: FftArgs,
        #[comptime] exchange: Exchange,
    ) -> Sequence<Complex> {
        let (start, bin, mut bins) = (self.line * exchange.pitch, self.butterfly, Sequence::<Complex>::new());
        let own = Complex::of(shared[start + select(bin == exchange.group, 0usize, bin)]);
        let image = Complex::of(shared[start + select(bin == 0, 0usize, exchange.group - bin)]);
        bins.push(own.mirrored(image.conjugate(), Complex::at::<Pair>(table, args.spectrum + bin)));
        bins
    }

    fn share(
        self,
        shared: &mut SharedMemory<Pair>,
        bins: &Sequence<Complex>,
        #[comptime] stage: Stage,
        #[comptime] exchange: Exchange,
    ) {
        let start = self.line * exchange.pitch
            + self.butterfly / stage.done * exchange.spacing
            + self.butterfly % stage.done;
        if self.live {
            #[unroll]
            for q in 0..stage.radix {
                shared[start + comptime!(q * stage.done)] = bins.index(q).pair();
            }
        }
    }

    /// Its points from the input, joined to the earlier passes.
    fn load<I: CubePrimitive>(
        self,
        input: &Array<I>,
        table: &Array<Pair>,
        args: FftArgs,
        #[comptime] stage: Stage,
        #[comptime] kernel: FftKernel,
    ) -> Sequence<Complex> {
        let line = Line::new(self.line, args, kernel);
        let points = line.read::<I>(
            input,
            table,
            self.butterfly,
            args,
            comptime!((stage.radix, stage.butterflies)),
            kernel,
        );
        if comptime!(kernel.twist) {
            let column = args.twists + line.first % args.done;
            let start = Complex::at::<Pair>(table, column + self.butterfly * args.done);
            twiddled(
                &points,
                table,
                column + stage.butterflies * args.done,
                args.done,
                start,
                true,
                stage.radix,
            )
        } else {
            points
        }
    }

    /// The conjugates of its finished `bins` times the spectrum.
    fn filtered(
        self,
        bins: &Sequence<Complex>,
        table: &Array<Pair>,
        args: FftArgs,
        #[comptime] stage: Stage,
        #[comptime] kernel: FftKernel,
    ) -> Sequence<Complex> {
        let (line, mut points) = (Line::new(self.line, args, kernel), Sequence::<Complex>::new());
        #[unroll]
        for q in 0..stage.radix {
            let place = line.place(self.butterfly + comptime!(q * stage.butterflies));
            points.push(bins.index(q).times(Complex::at::<Pair>(table, args.spectrum + place)).conjugate());
        }
        points
    }

    fn transformed(
        self,
        points: &Sequence<Complex>,
        table: &Array<Pair>,
        args: FftArgs,
        #[comptime] stage: Stage,
    ) -> Sequence<Complex> {
        if comptime!(stage.done == 1) {
            butterfly(points, stage.radix)
        } else {
            let (first, one) = (
                args.roots + stage.first_root + self.butterfly % stage.done,
                Complex { re: 1.0f32, im: 0.0f32 },
            );
            butterfly(
                &twiddled(points, table, first, stage.done.runtime(), one, false, stage.radix),
                stage.radix,
            )
        }
    }
}

#[cube]
pub fn fft<I: CubePrimitive, O: CubePrimitive>(
    input: &Array<I>,
    table: &Array<Pair>,
    output: &mut Array<O>,
    args: FftArgs,
    #[comptime] kernel: FftKernel,
) {
    let mut shared = SharedMemory::<Pair>::new(comptime!(kernel.shared_points()));
    let stages = comptime!(kernel.stages());
    // The bins of each turn of each stage.
    let mut made = Sequence::<Sequence<Sequence<Complex>>>::new();
    #[unroll]
    for index in 0..comptime!(stages.len()) {
        let (stage, before) =
            comptime!((stages[index], stages[..index].last().and_then(|last| last.exchange)));
        let mut bins = Sequence::<Sequence<Complex>>::new();
        #[unroll]
        for number in 0..stage.turns {
            let turn = Turn::new(number, stage, kernel);
            let points = if comptime!(index == 0) {
                turn.load::<I>(input, table, args, stage, kernel)
            } else if comptime!(kernel.unpairs() && index + 1 == stages.len()) {
                turn.unpaired(&shared, table, args, comptime!(before.unwrap()))
            } else if comptime!(before.is_some()) {
                turn.fetch(&shared, stage, comptime!(before.unwrap()))
            } else {
                turn.filtered(made.index(comptime!(index - 1)).index(number), table, args, stage, kernel)
            };
            bins.push(turn.transformed(&points, table, args, stage));
        }
        if comptime!(stage.exchange.is_some()) {
            if comptime!(stages[..index].iter().any(|earlier| earlier.exchange.is_some())) {
                sync_cube();
            }
            #[unroll]
            for number in 0..stage.turns {
                Turn::new(number, stage, kernel).share(
                    &mut shared,
                    bins.index(number),
                    stage,
                    comptime!(stage.exchange.unwrap()),
                );
            }
            sync_cube();
        } else if comptime!(index + 1 == stages.len()) {
            #[unroll]
            for number in 0..stage.turns {
                let (turn, run) =
                    (Turn::new(number, stage, kernel), comptime!((stage.radix, stage.butterflies)));
                Line::new(turn.line, args, kernel).write::<O>(
                    output,
                    table,
                    bins.index(number),
                    turn.butterfly,
                    turn.live,
                    args,
                    run,
                    kernel,
                );
            }
        }
        made.push(bins);
    }
}
