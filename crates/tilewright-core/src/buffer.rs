//! Arrays in a backend's memory.

use crate::{Adapter, Backend, Error, Result};
use bytemuck::Pod;
use std::{any::Any, fmt, marker::PhantomData, sync::Arc};

/// Where a call's input comes from and its answer goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// Host slices, which are streamed.
    Host,
    /// Device buffers.
    Device,
}

/// Memory that belongs to one open backend.
pub trait Storage: Any + Send + Sync {
    /// Copies its first `bytes.len()` bytes to the host.
    fn read(&self, bytes: &mut [u8]) -> Result<()>;

    /// Where it lies, if that is on a CUDA device. [`Buffer::expose`] says more.
    fn expose(&self) -> Option<CudaMemory> {
        None
    }
}

/// Memory on a CUDA device, as other libraries name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CudaMemory {
    /// The number of the device.
    pub device: usize,
    /// Where it starts: a multiple of [`ALIGNMENT`](Self::ALIGNMENT).
    pub address: u64,
    /// Its size.
    pub bytes: u64,
}

impl CudaMemory {
    /// The alignment of CUDA's own allocations.
    pub const ALIGNMENT: u64 = 256;

    /// The error of an `adapter` that cannot use such memory. For backends.
    pub fn out_of_reach(adapter: &Adapter) -> Error {
        Error::Input(format!("{adapter} cannot read that CUDA device's memory; pass host arrays"))
    }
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

    /// The same memory as values of another type, which must fill it.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        let (bytes, each) = (self.len * size_of::<T>(), size_of::<U>());
        match bytes.checked_rem(each) {
            Some(0) => Ok(Buffer::from_storage(self.storage.clone(), bytes / each)),
            _ => Err(Error::Input(format!("a buffer of {bytes} bytes does not hold whole values of {each}"))),
        }
    }

    /// Where it lies, if that is on a CUDA device, for another library to use while the buffer lives.
    /// Afterwards the memory serves nothing else until the work that was queued on the device is finished.
    pub fn expose(&self) -> Option<CudaMemory> {
        self.storage.expose()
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
        let mut values = crate::host::zeroed_vec(self.len)?;
        self.storage.read(bytemuck::cast_slice_mut(&mut values))?;
        Ok(values)
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>[{}]", std::any::type_name::<T>(), self.len)
    }
}
