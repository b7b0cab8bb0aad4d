//! The host side of every GPU job.

mod call;
mod driver;
mod jobs;
mod memory;
mod runs;
mod stream;
mod threads;
mod transfer;
mod workspace;

pub(crate) use call::{Call, PREPARED_SHORT};
pub use driver::{Driver, MAILBOX, Order, Region, STAGE_BYTES, STAGES};
pub(crate) use memory::Block;
pub(crate) use runs::packed;
pub(crate) use threads::aside;
pub(crate) use transfer::{Pipeline, overlap};
pub(crate) use workspace::Workspace;

use bytemuck::Pod;
use lru::LruCache;
use memory::Ledger;
use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex},
};
use tilewright_core::{Adapter, Buffer, CudaMemory, Device, Error, Kernel, Options, Result, Storage};

/// The compiled kernels that are kept. One call uses far fewer, so none is dropped while it runs.
const MAX_PROGRAMS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// An open GPU. Clones share it, and calls from several threads take turns.
pub struct Gpu<D: Driver>(Arc<Shared<D>>);

struct Shared<D: Driver> {
    adapter: Adapter,
    version: String,
    device: Device,
    trace: bool,
    alarm: Option<Arc<D::Memory>>,
    ledger: Arc<Ledger<D::Memory>>,
    queue: Mutex<Queue<D>>,
}

struct Queue<D: Driver> {
    programs: LruCache<Kernel, D::Program>,
    driver: D,
    /// The stage that the next transfer uses.
    stage: usize,
}

impl<D: Driver> Clone for Gpu<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// A driver, and what it drives.
pub struct Connection<D> {
    /// The driver.
    pub driver: D,
    /// Its name and version.
    pub version: String,
    /// The processor.
    pub adapter: Adapter,
    /// Its limits, which already stand in for any profile.
    pub device: Device,
    /// The most memory to use, whatever the options say.
    pub free_bytes: u64,
}

impl<D: Driver> Connection<D> {
    /// Runs jobs through it, with the budget and the tracing of `options`.
    pub fn open(self, options: &Options) -> Gpu<D> {
        let Self { driver, version, adapter, device, free_bytes } = self;
        let (ledger, alarm) = (Ledger::new(device.budget(options.memory).min(free_bytes)), driver.alarm());
        let queue = Mutex::new(Queue { programs: LruCache::new(MAX_PROGRAMS), driver, stage: 0 });
        Gpu(Arc::new(Shared { adapter, version, device, trace: options.trace, alarm, ledger, queue }))
    }
}

impl<D: Driver> Gpu<D> {
    pub(crate) fn limits(&self) -> &Device {
        &self.0.device
    }

    /// The part of the memory budget that no dictionary or buffer holds.
    pub(crate) fn available_bytes(&self) -> u64 {
        self.0.ledger.available()
    }

    /// Hands `block` to the caller as a buffer of `T`.
    pub(crate) fn lend<T: Pod>(&self, block: Block<D::Memory>) -> Buffer<T> {
        let len = block.region().bytes as usize / size_of::<T>();
        Buffer::from_storage(Arc::new(Stored { block, gpu: self.clone() }), len)
    }

    /// The memory behind one of this GPU's buffers.
    pub(crate) fn region_of<'a, T: Pod>(&self, buffer: &'a Buffer<T>) -> Result<Region<'a, D::Memory>> {
        let stored = buffer.storage::<Stored<D>>()?;
        Arc::ptr_eq(&stored.gpu.0, &self.0).then(|| stored.block.region()).ok_or_else(Error::foreign_buffer)
    }
}

/// A buffer of a GPU backend.
struct Stored<D: Driver> {
    block: Block<D::Memory>,
    gpu: Gpu<D>,
}

impl<D: Driver> Storage for Stored<D> {
    fn read(&self, bytes: &mut [u8]) -> Result<()> {
        Call::begin(&self.gpu)?.download(self.block.region(), bytes, Order::Alongside)
    }

    fn expose(&self) -> Option<CudaMemory> {
        D::expose(self.block.region())
    }
}
