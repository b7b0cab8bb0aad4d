//! The CUDA queue: one stream for launches, and one for transfers through pinned memory.

use crate::{Machine, device::Displaced, failed};
use cudarc::{
    driver::{CudaContext, CudaEvent, CudaFunction, CudaStream, DriverError, result as raw, sys},
    nvrtc::Ptx,
};
use std::{
    ffi::c_void,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering},
    },
};
use tilewright_core::{BackendKind, CudaMemory, Error, Kernel, Result, fit::Grid};
use tilewright_kernels::{Driver, MAILBOX, Order, Region, STAGE_BYTES};

/// The driver of an open CUDA device.
pub struct Cuda {
    context: Arc<CudaContext>,
    architecture: u32,
    launches: Arc<CudaStream>,
    transfers: Arc<CudaStream>,
    stages: Vec<Stage>,
    alarm: Arc<Memory>,
    /// The context that the calling thread had.
    displaced: Option<Displaced>,
}

/// An allocation of exactly the size asked for.
pub struct Memory {
    /// Host and device share one address space, so this also serves for pinned host memory.
    address: sys::CUdeviceptr,
    owner: Owner,
    /// Whether another library may have queued work on it.
    exposed: AtomicBool,
    context: Arc<CudaContext>,
}

/// Whose memory it is, and so how it is freed.
enum Owner {
    Device,
    Host,
    Foreign,
}

impl Memory {
    fn new(address: sys::CUdeviceptr, owner: Owner, context: &Arc<CudaContext>) -> Self {
        Self { address, owner, exposed: AtomicBool::new(false), context: context.clone() }
    }

    /// Waits for what other libraries do with it. Their streams are not known, so that is all of them.
    fn reclaim(&self) -> Result<(), DriverError> {
        if self.exposed.swap(false, Ordering::SeqCst) { self.context.synchronize() } else { Ok(()) }
    }
}

pub struct Program {
    function: CudaFunction,
    units: u32,
    shared_bytes: u32,
}

/// Pinned host memory, and the end of the last transfer through it.
struct Stage {
    host: *mut u8,
    capacity: usize,
    done: CudaEvent,
}

// SAFETY: a stage owns its pinned memory, which belongs to no thread.
unsafe impl Send for Stage {}

/// What the driver says of an error.
pub(crate) fn explain(error: &DriverError) -> String {
    error.error_string().map_or_else(|_| format!("{:?}", error.0), |text| text.to_string_lossy().into_owned())
}

fn check<T>(result: Result<T, DriverError>) -> Result<T> {
    use sys::CUresult::*;
    result.map_err(|error| match error.0 {
        // After these, every call on the context fails.
        CUDA_ERROR_ILLEGAL_ADDRESS
        | CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUDA_ERROR_MISALIGNED_ADDRESS
        | CUDA_ERROR_INVALID_ADDRESS_SPACE
        | CUDA_ERROR_INVALID_PC
        | CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUDA_ERROR_ASSERT
        | CUDA_ERROR_LAUNCH_FAILED
        | CUDA_ERROR_LAUNCH_TIMEOUT
        | CUDA_ERROR_ECC_UNCORRECTABLE => Error::Lost {
            backend: BackendKind::Cuda,
            reason: explain(&error) + "; this process must restart to use CUDA again",
        },
        _ => failed(explain(&error)),
    })
}

fn address(region: Region<'_, Memory>) -> sys::CUdeviceptr {
    region.memory.address + region.offset
}

impl Cuda {
    pub(crate) fn new(context: Arc<CudaContext>, architecture: u32) -> Result<Self> {
        let stage = |_| Ok(Stage { host: std::ptr::null_mut(), capacity: 0, done: context.new_event(None)? });
        let stages = check((0..tilewright_kernels::STAGES).map(stage).collect())?;
        let (launches, transfers) = (check(context.new_stream())?, check(context.new_stream())?);
        // SAFETY: the new memory is written before anything reads it.
        let address = unsafe {
            let start = check(raw::malloc_host(MAILBOX.end, sys::CU_MEMHOSTALLOC_DEVICEMAP))?.cast::<u8>();
            start.write_bytes(0, MAILBOX.end);
            start.expose_provenance() as u64
        };
        let alarm = Arc::new(Memory::new(address, Owner::Host, &context));
        Ok(Self { context, architecture, launches, transfers, stages, alarm, displaced: None })
    }
}

impl Stage {
    /// Waits for the last transfer, and returns the first `bytes` bytes. Pinning is slow, so a
    /// stage grows only as far as it is used.
    fn claim(&mut self, bytes: usize) -> Result<&mut [u8]> {
        check(self.done.synchronize())?;
        if self.capacity < bytes.max(1) {
            self.release();
            let capacity = if bytes > STAGE_BYTES / 16 { STAGE_BYTES } else { STAGE_BYTES / 16 };
            // SAFETY: the new memory has `capacity` bytes, and is zeroed before it is lent out.
            unsafe {
                self.host = check(raw::malloc_host(capacity, 0))?.cast();
                self.host.write_bytes(0, capacity);
            }
            self.capacity = capacity;
        }
        assert!(bytes <= self.capacity, "a transfer fits one stage");
        // SAFETY: the memory is initialised and large enough, and the device is done with it.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.host, bytes) })
    }

    fn release(&mut self) {
        if std::mem::take(&mut self.capacity) > 0 && self.done.synchronize().is_ok() {
            // SAFETY: it came from `malloc_host`, and no transfer uses it any more.
            unsafe { raw::free_host(self.host.cast()) }.ok();
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.release();
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: it came from the matching allocator. Freeing waits for the work that uses it.
        let free = |()| unsafe {
            match self.owner {
                Owner::Device => raw::free_sync(self.address),
                Owner::Host => raw::free_host(self.address as *mut c_void),
                Owner::Foreign => Ok(()),
            }
        };
        let displaced = Displaced::current();
        self.context.bind_to_thread().and_then(|()| self.reclaim()).and_then(free).ok();
        displaced.restore();
    }
}

impl Driver for Cuda {
    type Memory = Memory;
    type Program = Program;

    fn enter(&mut self) -> Result<()> {
        self.displaced = Some(Displaced::current());
        check(self.context.bind_to_thread())
    }

    fn leave(&mut self) {
        self.displaced.take().into_iter().for_each(Displaced::restore);
    }

    fn allocate(&mut self, bytes: u64) -> Result<Option<Memory>> {
        // SAFETY: the memory is only ever read by the device.
        match unsafe { raw::malloc_sync(bytes as usize) } {
            Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            address => Ok(Some(Memory::new(check(address)?, Owner::Device, &self.context))),
        }
    }

    fn reuse(&mut self, memory: &Memory) -> Result<()> {
        check(memory.reclaim())
    }

    unsafe fn borrow(&mut self, CudaMemory { device, address, .. }: CudaMemory) -> Result<Option<Memory>> {
        if !address.is_multiple_of(CudaMemory::ALIGNMENT) {
            let alignment = CudaMemory::ALIGNMENT;
            return Err(Error::Input(format!("device memory must start at a multiple of {alignment} bytes")));
        }
        // PyTorch, CuPy and JAX all queue their work in the primary context, which this is.
        check(self.context.synchronize())?;
        Ok((device == self.context.ordinal()).then(|| Memory::new(address, Owner::Foreign, &self.context)))
    }

    fn expose(region: Region<'_, Memory>) -> Option<CudaMemory> {
        region.memory.exposed.store(true, Ordering::SeqCst);
        Some(CudaMemory {
            device: region.memory.context.ordinal(),
            address: address(region),
            bytes: region.bytes,
        })
    }

    fn reserved_bytes(&mut self) -> Option<u64> {
        self.context.mem_get_info().ok().map(|(free, total)| (total - free) as u64)
    }

    fn alarm(&self) -> Option<Arc<Memory>> {
        Some(self.alarm.clone())
    }

    fn take_alarm(&mut self) -> bool {
        let word = std::ptr::with_exposed_provenance_mut::<u32>(self.alarm.address as usize);
        // SAFETY: it is a live word of host memory, and no kernel is running.
        unsafe { AtomicU32::from_ptr(word) }.swap(0, Ordering::SeqCst) != 0
    }

    fn mail(&mut self) -> &[u8] {
        let start = std::ptr::with_exposed_provenance::<u8>(self.alarm.address as usize);
        // SAFETY: it is live, initialised host memory of this size, and no kernel is running.
        unsafe { std::slice::from_raw_parts(start.add(MAILBOX.start), MAILBOX.len()) }
    }

    fn compile(&mut self, kernel: &Kernel) -> Result<Program> {
        let Machine { cubin, shared_bytes } = crate::compile_cached(kernel, self.architecture)?;
        let module = check(self.context.load_module(Ptx::from_binary(cubin)))?;
        let function = check(module.load_function(kernel.name()))?;
        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        check(function.set_attribute(attribute, shared_bytes as i32))?;
        Ok(Program { function, units: kernel.units(), shared_bytes })
    }

    unsafe fn launch(
        &mut self,
        program: &Program,
        grid: Grid,
        arrays: &[Region<'_, Memory>],
        arguments: &[u32],
    ) -> Result<()> {
        let addresses: Vec<_> = arrays.iter().copied().map(address).collect();
        let pointers = addresses.iter().map(|address| std::ptr::from_ref(address).cast::<c_void>());
        let mut parameters: Vec<_> =
            pointers.chain([arguments.as_ptr().cast()]).map(<*const c_void>::cast_mut).collect();
        let (function, stream) = (program.function.cu_function(), self.launches.cu_stream());
        // SAFETY: the kernel takes one pointer for each array and then the argument block by
        // value, and the driver copies them before it returns. The caller vouches for the bounds.
        check(unsafe {
            raw::launch_kernel(
                function,
                (grid.x, grid.y, grid.z),
                (program.units, 1, 1),
                program.shared_bytes,
                stream,
                &mut parameters,
            )
        })
    }

    fn copy(&mut self, from: Region<'_, Memory>, to: Region<'_, Memory>) -> Result<()> {
        // SAFETY: both regions lie in live allocations.
        check(unsafe {
            raw::memcpy_dtod_async(address(to), address(from), to.bytes as usize, self.launches.cu_stream())
        })
    }

    fn clear(&mut self, region: Region<'_, Memory>) -> Result<()> {
        // SAFETY: the region lies in a live allocation.
        check(unsafe {
            raw::memset_d8_async(address(region), 0, region.bytes as usize, self.launches.cu_stream())
        })
    }

    fn send(&mut self, stage: usize, to: Region<'_, Memory>, fill: &dyn Fn(&mut [u8])) -> Result<()> {
        let stage = &mut self.stages[stage];
        let bytes = stage.claim(to.bytes as usize)?;
        fill(bytes);
        // SAFETY: the region lies in a live allocation, and `claim` waits for `done` before the
        // stage is touched again.
        check(unsafe { raw::memcpy_htod_async(address(to), bytes, self.transfers.cu_stream()) })?;
        check(stage.done.record(&self.transfers))?;
        check(self.launches.wait(&stage.done))
    }

    fn request(&mut self, stage: usize, from: Region<'_, Memory>, order: Order) -> Result<()> {
        let stream = if order == Order::AfterLaunches { &self.launches } else { &self.transfers };
        let stage = &mut self.stages[stage];
        let bytes = stage.claim(from.bytes as usize)?;
        // SAFETY: as in `send`.
        check(unsafe { raw::memcpy_dtoh_async(bytes, address(from), stream.cu_stream()) })?;
        check(stage.done.record(stream))
    }

    fn receive(&mut self, stage: usize, bytes: usize, drain: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.stages[stage].claim(bytes).map(|bytes| drain(bytes))
    }

    fn submit(&mut self) -> Result<()> {
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        check(self.launches.synchronize())
    }
}
