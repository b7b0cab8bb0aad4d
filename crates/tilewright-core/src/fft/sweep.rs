//! Every job as the same steps along one axis.
//!
//! A frame is read, conjugated for an inverse, weighted, padded with zeros and transformed. If there
//! is a second spectrum, it is multiplied by that, conjugated and transformed again, which leaves the
//! conjugate of a circular convolution. Then it is weighted, scaled and written.

use super::{FftShape, Mode, Operation, factors};
use std::ops::Range;

/// A linear convolution takes blocks of at least this length, and of four times its filter's.
const MIN_BLOCK: usize = 1024;

/// How values lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// As pairs of f32.
    Complex,
    /// As real parts alone.
    Real,
    /// Read from the first half of a real signal's spectrum, which the second mirrors.
    Half,
    /// Written as squared sizes.
    Power,
}

impl Form {
    /// The f32 words of a value.
    pub fn words(self) -> usize {
        if matches!(self, Self::Real | Self::Power) { 1 } else { 2 }
    }
}

/// How a sweep reaches its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// By one transform.
    Direct,
    /// By Bluestein's algorithm: a convolution with a chirp, between two products with it.
    Chirp,
    /// By a convolution with the job's filter.
    Filter,
}

/// Where the frames of a row lie. A row that is transformed whole is one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    /// The frames.
    pub frames: usize,
    /// How far each starts after the last.
    pub hop: usize,
    /// How far the first starts before the row. What lies outside the row is zero.
    pub lead: usize,
    /// The values in a row of the input, and in one of the output.
    pub lens: [usize; 2],
}

/// Equal transforms along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sweep {
    /// The length of the transform that runs.
    pub length: usize,
    /// Whether it runs down the columns of matrices.
    pub down: bool,
    /// The frames that lie side by side: 1 along rows, and a matrix's width down its columns.
    pub columns: usize,
    /// The rows of one signal. Down the columns, a whole matrix counts as one.
    pub rows: usize,
    /// The frames of each.
    pub framing: Framing,
    /// Whether frames may start anywhere, or be cut short by the row's ends.
    pub framed: bool,
    /// How the input lies, and the output.
    pub forms: [Form; 2],
    /// The values that a frame takes in.
    pub taken: usize,
    /// The values that it gives out.
    pub kept: usize,
    /// Whether it is an inverse transform.
    pub inverse: bool,
    /// How it is done.
    pub method: Method,
    /// Whether two real values count as one complex point. A product of each bin with its mirror image
    /// then leads from their spectrum to the signal's, or back.
    pub paired: bool,
}

impl Sweep {
    /// Whether it transforms twice.
    pub fn is_twice(&self) -> bool {
        self.method != Method::Direct
    }

    /// Whether values are weighted as they are read, and as they are written. The second weights are
    /// the conjugates of the first.
    pub fn weighted(&self) -> [bool; 2] {
        let (chirp, power) = (self.method == Method::Chirp, self.forms[1] == Form::Power);
        [chirp || power, chirp && !power]
    }

    /// What the imaginary parts are multiplied by as they are read.
    pub fn sign(&self) -> f32 {
        if self.inverse { -1.0 } else { 1.0 }
    }

    /// What the real and imaginary parts are multiplied by as they are written.
    pub fn scales(&self) -> [f32; 2] {
        let scale = if self.inverse { (1.0 / self.taken as f64) as f32 } else { 1.0 };
        [scale, if self.inverse == self.is_twice() { scale } else { -scale }]
    }

    /// The words in a row of the input, and in one of the output.
    pub fn row_words(&self) -> [usize; 2] {
        [0, 1].map(|end| self.framing.lens[end] * self.forms[end].words())
    }

    /// The values of a row that these `frames` of it read and those that they write, and the zeros before the first.
    pub fn spans(
        &self,
        Framing { hop, lead, lens, .. }: Framing,
        frames: Range<usize>,
    ) -> ([Range<usize>; 2], usize) {
        let reads = (frames.start * hop).saturating_sub(lead)
            ..((frames.end - 1) * hop + self.taken - lead).min(lens[0]);
        let writes = frames.start * self.kept..(frames.end * self.kept).min(lens[1]);
        ([reads, writes], lead.saturating_sub(frames.start * hop))
    }

    /// One transform of each row, of `length` values of which `kept` are written.
    fn plain(length: usize, kept: usize, forms: [Form; 2], lens: [usize; 2]) -> Self {
        Self {
            length,
            down: false,
            columns: 1,
            rows: 1,
            framing: Framing { frames: 1, hop: 0, lead: 0, lens },
            framed: false,
            forms,
            taken: length,
            kept,
            inverse: false,
            method: Method::Direct,
            paired: false,
        }
    }

    /// The same at half the length, if it is a direct real transform whose pairs never straddle a frame or row.
    pub(super) fn in_pairs(self) -> Option<Self> {
        let end = self.forms.iter().position(|&form| form == Form::Real)?;
        let Self { length, mut forms, mut framing, .. } = self;
        let even = [length, framing.hop, framing.lens[end]].iter().all(|len| len.is_multiple_of(2));
        (forms[end], framing.hop, framing.lens[end]) =
            (Form::Complex, framing.hop / 2, framing.lens[end] / 2);
        let (length, kept) = (length / 2, if end == 1 { length / 2 } else { self.kept });
        (even && !self.is_twice()).then_some(Self {
            length,
            taken: length,
            kept,
            forms,
            framing,
            paired: true,
            ..self
        })
    }

    /// The same on a length with small factors. A convolution is whole if it does not wrap onto
    /// the values that are kept.
    fn smoothed(self) -> Self {
        if factors::is_smooth(self.length) {
            return self;
        }
        let method = if self.is_twice() { self.method } else { Method::Chirp };
        Self { length: factors::padded(self.taken + self.kept - 1), method, ..self }
    }
}

impl FftShape {
    /// The taps at each end of the filter that reach no value of the answer.
    pub fn idle_taps(&self) -> usize {
        match self.operation {
            Operation::Convolve { taps, mode: Mode::Same, .. } => {
                (taps + 1).saturating_sub(2 * self.length) / 2
            }
            _ => 0,
        }
    }

    /// Its sweeps in order, for a backend that transforms any length. The shape must be valid.
    pub fn sweeps(&self) -> Vec<Sweep> {
        let (length, [out_rows, out]) = (self.length, self.output_size());
        let signal = if self.real { Form::Real } else { Form::Complex };
        let whole = Sweep::plain(length, out, [signal; 2], [self.input_size()[1], out]);
        match self.operation {
            Operation::Transform { inverse, rows } => {
                let half = if self.real { Form::Half } else { Form::Complex };
                let forms = if inverse { [half, signal] } else { [signal, Form::Complex] };
                let (along, columns) = (Sweep { rows, inverse, forms, ..whole }, self.bins(length));
                let down = Sweep {
                    down: true,
                    columns,
                    inverse,
                    ..Sweep::plain(rows, rows, [Form::Complex; 2], [rows * columns; 2])
                };
                match rows {
                    1 => vec![along],
                    _ if inverse && self.real => vec![down, along],
                    _ => vec![along, down],
                }
            }
            Operation::Convolve { mode: Mode::Circular, .. } => {
                vec![Sweep { method: Method::Filter, ..whole }]
            }
            // Overlap-save: a block gives the values whose taps all lie within it.
            Operation::Convolve { taps, mode, .. } => {
                let taps = taps - 2 * self.idle_taps();
                let block =
                    (4 * taps).next_power_of_two().max(MIN_BLOCK).min(factors::padded(out + taps - 1));
                let hop = block + 1 - taps;
                let lead = match mode {
                    Mode::Full => taps - 1,
                    Mode::Same => taps / 2,
                    _ => 0,
                };
                let framing = Framing { frames: out.div_ceil(hop), hop, lead, ..whole.framing };
                let blocks = Sweep::plain(block, hop, whole.forms, framing.lens);
                vec![Sweep { framing, framed: true, method: Method::Filter, ..blocks }]
            }
            Operation::Spectrogram { window, hop } => {
                let framing = Framing { frames: out_rows, hop, lead: 0, lens: [length, out_rows * out] };
                vec![Sweep {
                    framing,
                    framed: true,
                    ..Sweep::plain(window, out, [signal, Form::Power], framing.lens)
                }]
            }
        }
    }

    /// The same for a GPU, whose butterflies take small factors only.
    pub fn smooth_sweeps(&self) -> Vec<Sweep> {
        self.sweeps().into_iter().map(Sweep::smoothed).collect()
    }
}
