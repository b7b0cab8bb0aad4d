//! What a GPU backend must supply.

use std::{ops::Range, sync::Arc};
use tilewright_core::{CudaMemory, Kernel, Result, fit::Grid};

/// Host buffers that transfers pass through in turn.
pub const STAGES: usize = 2;
/// The most bytes that pass through one of them at a time.
pub const STAGE_BYTES: usize = 16 << 20;

/// Where the mailbox lies in the memory of [`Driver::alarm`], in bytes.
pub const MAILBOX: Range<usize> = 4096..64 << 10;

/// A range of one allocation.
pub struct Region<'a, M> {
    /// The allocation.
    pub memory: &'a M,
    /// Where the range starts; a multiple of 4.
    pub offset: u64,
    /// Its size; a multiple of 4.
    pub bytes: u64,
}

impl<M> Clone for Region<'_, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for Region<'_, M> {}

impl<M> Region<'_, M> {
    /// `bytes` bytes of it, from `offset` on.
    ///
    /// # Panics
    /// If they do not lie within it.
    #[must_use]
    pub fn part(self, offset: u64, bytes: u64) -> Self {
        assert!(offset + bytes <= self.bytes, "{bytes} bytes at {offset} overrun a region of {}", self.bytes);
        Self { memory: self.memory, offset: self.offset + offset, bytes }
    }

    /// The same for a range of its 4-byte words.
    #[must_use]
    pub fn words(self, range: Range<usize>) -> Self {
        self.part(4 * range.start as u64, 4 * range.len() as u64)
    }

    /// The same from the last multiple of `alignment` bytes, so that it can be bound, with the word of it
    /// where the range starts.
    pub fn bindable(self, range: &Range<usize>, alignment: u64) -> (Self, usize) {
        let before = range.start % (alignment as usize / 4).max(1);
        (self.words(range.start - before..range.end), before)
    }
}

/// Whether a download waits for the launches queued before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// It reads what they write.
    AfterLaunches,
    /// None of them touches its region, so it may overlap them.
    Alongside,
}

/// A device's queue. Work runs in the order in which it was queued, except where a method says
/// otherwise, and errors may surface at any later call.
pub trait Driver: Send + 'static {
    /// An allocation, freed when it is dropped.
    type Memory: Send + Sync + 'static;
    /// A compiled kernel.
    type Program: Send;

    /// Readies the calling thread for a series of calls.
    fn enter(&mut self) -> Result<()>;

    /// Leaves the calling thread as it was before [`enter`](Self::enter).
    fn leave(&mut self) {}

    /// Allocates `bytes` bytes, which may hold anything; `None` if the device has no room for them.
    fn allocate(&mut self, bytes: u64) -> Result<Option<Self::Memory>>;

    /// Hears that an allocation is about to serve another purpose.
    fn reuse(&mut self, _: &Self::Memory) -> Result<()> {
        Ok(())
    }

    /// Another library's `memory` as an allocation that is never freed, once the device is idle; `None` if
    /// this driver cannot reach it.
    ///
    /// # Safety
    /// That of [`Backend::borrow`](tilewright_core::Backend::borrow).
    unsafe fn borrow(&mut self, _memory: CudaMemory) -> Result<Option<Self::Memory>> {
        Ok(None)
    }

    /// Where a region lies, if other libraries can reach it. They may use it until it is reused or freed.
    fn expose(_region: Region<'_, Self::Memory>) -> Option<CudaMemory> {
        None
    }

    /// The memory that the runtime has reserved, if it tells. On CUDA that of all programs counts.
    fn reserved_bytes(&mut self) -> Option<u64>;

    /// Host memory that kernels can write, if the device can reach any. A kernel sets its first
    /// word when the host has something to download, which usually saves that download. Small
    /// results go to the [`MAILBOX`] after it, and need none.
    fn alarm(&self) -> Option<Arc<Self::Memory>> {
        None
    }

    /// Whether the alarm is set, or might be. Resets it. No launch may be running.
    fn take_alarm(&mut self) -> bool {
        true
    }

    /// The mailbox, if there is one. No launch may be running.
    fn mail(&mut self) -> &[u8] {
        &[]
    }

    /// Compiles a kernel.
    fn compile(&mut self, kernel: &Kernel) -> Result<Self::Program>;

    /// Queues a launch.
    ///
    /// # Safety
    /// Kernels do not check bounds. With these arguments, `program` must stay within `arrays`.
    unsafe fn launch(
        &mut self,
        program: &Self::Program,
        grid: Grid,
        arrays: &[Region<'_, Self::Memory>],
        arguments: &[u32],
    ) -> Result<()>;

    /// Queues a copy between regions of equal size in different allocations.
    fn copy(&mut self, from: Region<'_, Self::Memory>, to: Region<'_, Self::Memory>) -> Result<()>;

    /// Queues the zeroing of a region.
    fn clear(&mut self, region: Region<'_, Self::Memory>) -> Result<()>;

    /// Waits until `stage` is free, lets `fill` write it, and starts its upload. The upload may
    /// overlap earlier launches, so none of them may touch `to`; later launches see it.
    fn send(&mut self, stage: usize, to: Region<'_, Self::Memory>, fill: &dyn Fn(&mut [u8])) -> Result<()>;

    /// Starts a download into `stage`.
    fn request(&mut self, stage: usize, from: Region<'_, Self::Memory>, order: Order) -> Result<()>;

    /// Waits for the download into `stage`, and lets `drain` read its `bytes` bytes.
    fn receive(&mut self, stage: usize, bytes: usize, drain: &mut dyn FnMut(&[u8])) -> Result<()>;

    /// Hands the queued work to the device.
    fn submit(&mut self) -> Result<()>;

    /// Waits until the device has finished all launches, copies and uploads.
    fn wait(&mut self) -> Result<()>;
}
