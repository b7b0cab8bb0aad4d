//! What every backend offers, and how one is opened.

use crate::{
    Adapter, Device, Error, Result,
    compare::{AllPairs, ComparePlan, CompareShape, Compared, Comparer, Matches, PairBatch, Records, Want},
    encode::{Atoms, EncodePlan, EncodeShape, Encoder},
    route::{Items, RoutePlan, RouteShape, Router},
};
use bytemuck::Pod;
use serde::{Deserialize, Serialize};
use std::{any::Any, fmt, marker::PhantomData, sync::Arc};

/// The three backends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BackendKind {
    /// NVIDIA GPUs.
    Cuda,
    /// Vulkan, Metal and DirectX 12.
    Wgpu,
    /// Threads and SIMD on the host.
    Cpu,
}

impl fmt::Display for BackendKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cuda => "cuda",
            Self::Wgpu => "wgpu",
            Self::Cpu => "cpu",
        })
    }
}

/// How to open a backend.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A device for a GPU to stand in for: the tighter of each limit is planned for and enforced.
    pub profile: Option<Device>,
    /// The most bytes to allocate. [`Device::budget`] gives a GPU's default.
    pub memory: Option<u64>,
    /// Waits for each launch and lists it in the report. For profiling and tests; it is slower.
    pub trace: bool,
}

/// Told how many more rows or pairs are finished, possibly from several threads.
pub type Progress<'a> = &'a (dyn Fn(usize) + Sync);

/// An open processor that runs jobs. It may be shared between threads.
pub trait Backend: Send + Sync {
    /// What it runs on.
    fn adapter(&self) -> &Adapter;

    /// The limits it plans for and enforces; `None` on the CPU.
    fn device(&self) -> Option<&Device>;

    /// Copies 4-byte words into its memory. [`Buffer::upload`] is the typed form.
    fn store(&self, bytes: &[u8]) -> Result<Arc<dyn Storage>>;

    /// The plan it would make now for a route over host rows.
    fn plan_route(&self, shape: &RouteShape) -> Result<RoutePlan>;

    /// Prepares a dictionary for many routes.
    fn prepare_route<'a>(&self, items: &Items<'a>) -> Result<Box<dyn Router + 'a>>;

    /// The plan it would make now for a comparison.
    fn plan_compare(&self, shape: &CompareShape) -> Result<ComparePlan>;

    /// Compares pairs that bring their own values.
    fn compare_streamed(&self, batch: &PairBatch, want: Want<'_>) -> Result<Compared>;

    /// Prepares records for many comparisons of index pairs.
    fn prepare_compare<'a>(&self, records: &'a Records) -> Result<Box<dyn Comparer + 'a>>;

    /// Compares all pairs of `records`, telling `progress` as they finish. A GPU is held
    /// meanwhile, so `progress` must not call on it.
    fn compare_all_with_progress(
        &self,
        records: &Records,
        request: &AllPairs<'_>,
        progress: Progress<'_>,
    ) -> Result<Matches>;

    /// Compares all pairs of `records`.
    fn compare_all(&self, records: &Records, request: &AllPairs<'_>) -> Result<Matches> {
        self.compare_all_with_progress(records, request, &|_| ())
    }

    /// The plan it would make now for an encode of host rows.
    fn plan_encode(&self, shape: &EncodeShape) -> Result<EncodePlan>;

    /// Prepares atoms for many encodes.
    fn prepare_encode(&self, atoms: &Atoms) -> Result<Box<dyn Encoder>>;
}

/// Memory that belongs to one open backend.
pub trait Storage: Any + Send + Sync {
    /// Copies its first `bytes.len()` bytes to the host.
    fn read(&self, bytes: &mut [u8]) -> Result<()>;
}

/// An array of values, each of whole 4-byte words, in a backend's memory. Clones share that memory.
#[derive(Clone)]
pub struct Buffer<T> {
    storage: Arc<dyn Storage>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Copies `values` into the memory of `backend`.
    pub fn upload(backend: &dyn Backend, values: &[T]) -> Result<Self> {
        Ok(Self::from_storage(backend.store(bytemuck::cast_slice(values))?, values.len()))
    }

    /// Views the start of `storage` as `len` values. For backends.
    pub fn from_storage(storage: Arc<dyn Storage>, len: usize) -> Self {
        const { assert!(size_of::<T>().is_multiple_of(4), "buffers hold 4-byte words") };
        Self { storage, len, element: PhantomData }
    }

    /// The storage, if it is of the kind that the calling backend makes.
    pub fn storage<S: Storage>(&self) -> Result<&S> {
        let storage: &dyn Any = &*self.storage;
        storage.downcast_ref().ok_or_else(Error::foreign_buffer)
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Copies the values to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = crate::error::zeroed_vec(self.len)?;
        self.storage.read(bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>[{}]", std::any::type_name::<T>(), self.len)
    }
}
