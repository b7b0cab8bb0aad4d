//! The plan of an fft job on a GPU: a chain of passes, run on each piece of the batch.

use super::{Chain, Cut, Piece, Sweep};
use crate::{Allocation, Device, Kernel, Launch, Limit, Location, Refusal, Result, fit::Grid};
use std::sync::Arc;

/// Host pieces that are larger than this overlap no better.
const HOST_PIECE_BYTES: u64 = 32 << 20;
/// Nor does more scratch than this make the passes faster.
const SCRATCH_BYTES: u64 = 256 << 20;

/// A buffer of an fft job, by its purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// A piece of a host input.
    Input,
    /// Its answer.
    Output,
    /// What one pass leaves for the next.
    Scratch,
    /// The whole answer, when it stays on the device.
    Answer,
}

/// How an fft job runs on a GPU.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuFftPlan {
    /// The passes.
    pub chain: Arc<Chain>,
    /// Where the signals are.
    pub location: Location,
    /// The device.
    pub device: Device,
    /// The memory that it may use, the table's included.
    pub budget: u64,
    /// The pieces. A whole signal counts as one row.
    pub cut: Cut,
    /// Whether there is room for a second host piece, whose transfers overlap the launches.
    pub overlapped: bool,
}

impl GpuFftPlan {
    /// Plans for `batch` signals.
    pub fn new(
        chain: &Arc<Chain>,
        batch: usize,
        location: Location,
        device: &Device,
        budget: u64,
    ) -> Result<Self> {
        let words = chain.shape.words();
        chain.shape.check_batch(batch)?;
        let cut = Cut::whole(chain.sweeps[0], batch, words);
        let mut plan =
            Self { chain: chain.clone(), location, device: device.clone(), budget, cut, overlapped: true };
        if location == Location::Device {
            Limit::Buffer.check("the answer", 4 * (batch * words[1]) as u64, device.max_buffer_bytes)?;
        }
        while plan.is_needlessly_large() {
            let Some(cut) = plan.cut.halved() else { break };
            plan.cut = cut;
        }
        while let Err(refusal) = plan.check() {
            match plan.cut.halved() {
                Some(cut) => plan.cut = cut,
                None if plan.overlapped => plan.overlapped = false,
                None => return Err(refusal.into()),
            }
        }
        Ok(plan)
    }

    fn is_needlessly_large(&self) -> bool {
        let staged = self.location == Location::Host && self.piece_bytes() > HOST_PIECE_BYTES;
        staged || self.scratch_bytes() > SCRATCH_BYTES
    }

    fn check(&self) -> Result<(), Refusal> {
        let device = &self.device;
        // A piece of a buffer is bound from the aligned place before it.
        let before =
            if self.location == Location::Device && self.cut.count() > 1 { device.alignment } else { 0 };
        Limit::Binding.check("the table", self.chain.table_bytes(), device.max_array_bytes())?;
        let largest = (self.piece_bytes() + before).max(self.scratch_bytes());
        Limit::Binding.check("one signal", largest, device.max_array_bytes())?;
        if let Some(piece) = self.largest() {
            for index in 0..self.chain.passes.len() {
                Limit::Grid.check("one signal", self.cubes(index, &piece), Grid::capacity(&device.limits))?;
                Limit::Turns.check("one signal", self.flops(index, &piece), device.max_launch_flops())?;
            }
        }
        Limit::Memory.check("one signal", self.peak_bytes(), self.budget)
    }

    /// A piece with the most frames, if there is any.
    pub(super) fn largest(&self) -> Option<Piece> {
        (self.cut.count() > 0).then(|| self.cut.piece(0))
    }

    fn piece_bytes(&self) -> u64 {
        let [input, output] = self.cut.most_words();
        4 * input.max(output) as u64
    }

    /// The points that `sweep` transforms in `piece`.
    fn points(sweep: &Sweep, piece: &Piece) -> usize {
        (piece.rows * sweep.rows * piece.framing.frames * sweep.columns).saturating_mul(sweep.length)
    }

    fn scratch_bytes(&self) -> u64 {
        let (Chain { sweeps, passes, .. }, Some(piece)) = (&*self.chain, self.largest()) else { return 0 };
        let words = passes[..passes.len() - 1].iter().map(|pass| match &sweeps[pass.sweep] {
            sweep if pass.ends[1] => piece.rows * sweep.rows * sweep.row_words()[1],
            sweep => Self::points(sweep, &piece).saturating_mul(2),
        });
        (words.max().unwrap_or(0) as u64).saturating_mul(4)
    }

    /// The lines that pass number `index` transforms in `piece`.
    pub fn lines(&self, index: usize, piece: &Piece) -> usize {
        let pass = &self.chain.passes[index];
        Self::points(&self.chain.sweeps[pass.sweep], piece) / pass.kernel.length()
    }

    fn cubes(&self, index: usize, piece: &Piece) -> u64 {
        self.lines(index, piece).div_ceil(self.chain.passes[index].kernel.lines as usize) as u64
    }

    /// About how many operations that takes.
    pub fn flops(&self, index: usize, piece: &Piece) -> u64 {
        let kernel = self.chain.passes[index].kernel;
        let each = (8 + 2 * kernel.radices().sum::<usize>()) << u8::from(kernel.twice);
        (self.lines(index, piece) as u64).saturating_mul((each * kernel.length()) as u64)
    }

    /// The launches of a piece, each with the number of its pass.
    pub fn launches(&self, piece: &Piece) -> Result<Vec<Launch<usize>>, Refusal> {
        let launch = |step: usize| {
            let grid = Grid::fold(self.cubes(step, piece), &self.device.limits)?;
            Ok(Launch { kernel: Kernel::Fft(self.chain.passes[step].kernel), grid, step })
        };
        (0..self.chain.passes.len()).map(launch).collect()
    }

    /// Every allocation of one call. The table is made beforehand.
    pub fn allocations(&self) -> impl Iterator<Item = (Slot, Allocation)> + use<> {
        let ([input, output], any) =
            (self.cut.most_words().map(|words| 4 * words as u64), self.cut.count().min(1));
        let [staged, kept] = if self.location == Location::Host {
            [self.cut.count().min(1 + usize::from(self.overlapped)), 0]
        } else {
            [0, any]
        };
        let answer = 4 * (self.cut.splits[0].total() * self.chain.shape.words()[1]) as u64;
        let slots = [
            (Slot::Input, "a piece of the input", input, staged),
            (Slot::Output, "its answer", output, staged),
            (
                Slot::Scratch,
                "points between passes",
                self.scratch_bytes(),
                any * (self.chain.passes.len() - 1).min(2),
            ),
            (Slot::Answer, "the answer", answer, kept),
        ];
        let used = slots.into_iter().filter(|slot| slot.3 > 0);
        used.map(|(slot, name, bytes, copies)| (slot, Allocation { name, bytes, copies }))
    }

    /// The most memory that the job holds at once.
    pub fn peak_bytes(&self) -> u64 {
        Allocation::sum(self.allocations().map(|(_, allocation)| allocation))
            .saturating_add(self.chain.table_bytes())
    }
}
