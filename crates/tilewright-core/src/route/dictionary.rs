//! How a dictionary lies on a GPU: its shards, and whether they stay there.

use super::{
    DictionaryShape, Location, Motion, Precision, Rank, RoundedLayout, RouteKernel, RouteLaunch, Slot, Step,
    word_bytes,
};
use crate::{
    Allocation, Device, Kernel, Launch, Limit, Refusal, Result,
    fit::{Grid, Split},
};

/// The layout of a dictionary on a device. It does not depend on the rows or on `top`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DictionaryPlan {
    /// The dictionary.
    pub shape: DictionaryShape,
    /// Its items, cut into shards that each fit a binding and hold whole blocks.
    pub shards: Split,
    /// Whether every shard stays on the device. If not, each batch of rows uploads them in turn.
    pub resident: bool,
    /// The f16 copy of each shard, if the tensor-core filter may run.
    pub half: Option<RoundedLayout>,
    /// The copy of each shard in bytes, if the filter may use it for a few rows.
    pub byte: Option<RoundedLayout>,
    /// Whether the f32 shards are parts of the caller's buffer.
    pub in_place: bool,
    /// Whether it serves one route of a few rows, and so has no rounded copy.
    pub fleeting: bool,
}

impl DictionaryPlan {
    /// Streamed shards larger than this overlap no better.
    const STREAMED_SHARD_BYTES: u64 = 1 << 30;

    /// Lays out a dictionary, leaving part of `budget` to the routes that will use it.
    pub fn new(shape: &DictionaryShape, device: &Device, budget: u64) -> Result<Self> {
        shape.validate()?;
        Limit::Units.check("route", 1, device.limits.max_units_1d().into())?;
        let block_bytes = word_bytes([shape.rank.block(), item_words(shape)]);
        let what = if shape.rank.block() == 1 { "one item" } else { "one block of items" };
        Limit::Binding.check(what, block_bytes, device.max_array_bytes())?;

        let plain = plain_candidates(shape, device);
        let layouts = [(true, half_candidates(shape, device).min(plain)), (false, plain)];
        let layouts = layouts.into_iter().filter(|&(_, most)| most > 0);
        let room = budget - (budget / 4).min(1 << 30);
        let resident = layouts.clone().map(|(half, most)| Self::cut(shape, most, true, half));
        // Two streamed shards and an f16 copy take about half of the budget.
        let streamed_most = (budget / 6).min(Self::STREAMED_SHARD_BYTES) / block_bytes;
        let streamed = layouts.map(|(half, most)| Self::cut(shape, most.min(streamed_most), false, half));
        let mut plans = resident.chain(streamed);
        let smallest = || Self::cut(shape, 1, shape.candidates() <= 2, false);
        let plan = plans.find(|plan| plan.bytes() <= room).unwrap_or_else(smallest);
        Limit::Memory.check("the smallest shard of the dictionary", plan.bytes(), budget)?;
        Ok(plan.with_bytes(room))
    }

    fn cut(shape: &DictionaryShape, most_candidates: u64, resident: bool, half: bool) -> Self {
        let most = usize::try_from(most_candidates).unwrap_or(usize::MAX);
        let candidates = Split::even(shape.candidates(), most, 1).piece();
        let half = half && candidates >= super::filter::MIN_CANDIDATES;
        let half = half.then(|| RoundedLayout::new(Precision::Half, shape.dim, candidates));
        let shards = Split::new(shape.items, candidates * shape.rank.block());
        Self { shape: *shape, shards, resident, half, byte: None, in_place: false, fleeting: false }
    }

    /// The same for items at this `location`, which may be `fleeting`.
    #[must_use]
    pub fn of_items(self, location: Location, fleeting: bool, device: &Device) -> Self {
        let bindable = self.shards.count() <= 1
            || self.shard_bytes(self.shards.piece()).is_multiple_of(device.alignment);
        let as_they_are = self.resident && item_words(&self.shape) == self.shape.dim && bindable;
        let (half, byte) = if fleeting { (None, None) } else { (self.half, self.byte) };
        Self { half, byte, in_place: location == Location::Device && as_they_are, fleeting, ..self }
    }

    /// Layouts with no rounded copy: resident, then streamed in ever smaller shards.
    pub(super) fn leaner(&self, device: &Device) -> impl Iterator<Item = Self> + use<> {
        let (shape, most) = (self.shape, plain_candidates(&self.shape, device));
        let largest = most.min(shape.candidates() as u64 / 2);
        let sizes = std::iter::successors(Some(largest), |size| Some(size / 2)).take_while(|&size| size > 0);
        [Self::cut(&shape, most, true, false)]
            .into_iter()
            .chain(sizes.map(move |size| Self::cut(&shape, size, false, false)))
    }

    /// Adds a copy in bytes, if a search with one row would gain from it and it fits in `room`.
    fn with_bytes(self, room: u64) -> Self {
        const USUAL_TOP: usize = 10;
        let pays = |half: &RoundedLayout| {
            self.resident && Precision::bytes_pay(&self.shape, half.candidates, USUAL_TOP)
        };
        let byte = self
            .half
            .filter(pays)
            .map(|half| RoundedLayout::new(Precision::Byte, self.shape.dim, half.candidates));
        Some(Self { byte, ..self }).filter(|plan| plan.bytes() <= room).unwrap_or(self)
    }

    /// The rounded copies of each shard.
    pub fn rounded(&self) -> impl Iterator<Item = RoundedLayout> + use<> {
        self.half.into_iter().chain(self.byte)
    }

    /// Values between two items or two padded rows: `dim`, rounded up to a multiple of four.
    pub fn pitch(&self) -> usize {
        self.shape.dim.next_multiple_of(4)
    }

    /// Bytes that `items` items fill in a shard: their values, then four words for each bias.
    pub fn shard_bytes(&self, items: usize) -> u64 {
        word_bytes([items, item_words(&self.shape)])
    }

    /// Whether the filter adds an offset to each item's score.
    pub fn has_offsets(&self) -> bool {
        self.shape.bias || self.shape.rank == Rank::L2
    }

    /// The buffers of one of the [`Slot::DICTIONARY`] slots.
    pub fn allocation(&self, slot: Slot) -> Allocation {
        let copies =
            |streamed: usize| self.shards.count().min(if self.resident { usize::MAX } else { streamed });
        let block = self.shape.rank.block();
        let rounded = self.rounded().find(|layout| layout.precision.slots().contains(&slot));
        match (slot, rounded, self.half) {
            (Slot::Items, ..) if self.in_place => slot.of(0, 0),
            (Slot::Items, ..) => slot.of(self.shard_bytes(self.shards.piece()), copies(2)),
            (Slot::HalfItems | Slot::ByteItems, Some(layout), _) => {
                slot.of(layout.bytes(block * layout.candidates), copies(1))
            }
            (Slot::HalfBounds | Slot::ByteBounds, Some(_), _) => slot.of(16, copies(1)),
            (Slot::Offsets, _, Some(half)) => {
                slot.of(word_bytes([if self.has_offsets() { block * half.candidates } else { 4 }]), copies(1))
            }
            _ => slot.of(0, 0),
        }
    }

    /// The memory that it holds during a route.
    pub fn bytes(&self) -> u64 {
        Allocation::sum(Slot::DICTIONARY.map(|slot| self.allocation(slot)))
    }

    /// The values or the biases of `items` items on the device, cut into as many as one launch can pad to
    /// `pitch` words each.
    pub fn pad_pieces(items: usize, pitch: usize, device: &Device) -> Split {
        let words = Grid::capacity(&device.limits).saturating_mul(super::scan::units(device).into());
        Split::new(items, usize::try_from(words / pitch as u64).unwrap_or(usize::MAX))
    }

    /// The launch that pads one such piece.
    pub fn pad(items: usize, pitch: usize, device: &Device) -> Result<RouteLaunch, Refusal> {
        let units = super::scan::units(device);
        let kernel = Kernel::Route(RouteKernel::Move { units, motion: Motion::Pad });
        let grid = device.grid_for(&kernel, (word_bytes([items, pitch]) / 4).div_ceil(units.into()))?;
        Ok(Launch { kernel, grid, step: Step::Pad { rows: items } })
    }

    /// The launch that makes one of a shard's [`rounded`](Self::rounded) copies.
    pub fn round(&self, layout: RoundedLayout, device: &Device) -> Result<RouteLaunch, Refusal> {
        let kernel =
            Kernel::Route(RouteKernel::RoundItems { precision: layout.precision, lanes: layout.lanes() });
        let grid = device.grid_for(&kernel, layout.cubes(layout.candidates * self.shape.rank.block()))?;
        Ok(Launch { kernel, grid, step: Step::RoundItems(layout) })
    }
}

/// The most candidates whose f32 values fit a binding.
fn plain_candidates(shape: &DictionaryShape, device: &Device) -> u64 {
    device.max_array_bytes() / word_bytes([shape.rank.block(), item_words(shape)])
}

fn item_words(shape: &DictionaryShape) -> usize {
    shape.dim.next_multiple_of(4) + if shape.bias { 4 } else { 0 }
}

/// The most candidates whose f16 copy fits a binding and a launch; 0 if the filter cannot run.
fn half_candidates(shape: &DictionaryShape, device: &Device) -> u64 {
    if super::filter::obstacle(shape, device).is_some() {
        return 0;
    }
    let block = shape.rank.block();
    let by_binding =
        device.max_array_bytes() / RoundedLayout::new(Precision::Half, shape.dim, 0).bytes(block);
    let most = by_binding.min(Grid::capacity(&device.limits) / block as u64);
    most - most % RoundedLayout::PADDING as u64
}
