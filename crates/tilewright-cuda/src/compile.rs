//! From a kernel to machine code, with no device.

use crate::{failed, toolkit::Toolkit};
use cubecl::{Compiler, prelude::KernelDefinition};
use cubecl_cuda::{CudaCompiler, CudaComputeKernel};
use cudarc::nvrtc::{result as nvrtc, sys};
use std::{
    ffi::{CStr, CString},
    hash::Hash,
    sync::{Mutex, PoisonError},
};
use tilewright_core::{Kernel, Result};
use tilewright_kernels::Source;
use xxhash_rust::xxh3::Xxh3;

/// CubeCL 0.10 passes `memcpy_async_tx` a plain size, and CUDA only declares it for a size that
/// states its alignment. This adds the missing overload.
const BULK_COPY_OVERLOAD: &str = "#include <cuda/barrier>
namespace cuda::device {
template <class T> __device__ void memcpy_async_tx(T *to, const T *from, size_t size, barrier<thread_scope_block> &done) {
  memcpy_async_tx(to, from, aligned_size_t<alignof(T)>(size), done);
}}
";

/// CubeCL's `commit_copy_async` raises a barrier's count and lowers it when the copies land, and
/// compute-sanitizer loses track of the phase. With `.noinc` it is one plain arrival, which the
/// kernels count in.
const COUNTED_COMMIT: [&str; 2] =
    ["cp.async.mbarrier.arrive.shared", "cp.async.mbarrier.arrive.noinc.shared"];

/// A kernel built for one architecture.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// Its CUDA C++.
    pub source: Source,
    /// Its machine code.
    pub machine: Machine,
    log: String,
}

/// What the driver needs to launch a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    /// The code.
    pub cubin: Vec<u8>,
    /// The shared memory to launch it with.
    pub shared_bytes: u32,
}

impl Compiled {
    /// Registers that each unit uses.
    pub fn registers(&self) -> Option<u32> {
        self.number_before(" registers")
    }

    /// Bytes of registers that each unit spills to memory.
    pub fn spilled_bytes(&self) -> Option<u32> {
        self.number_before(" bytes spill stores")
    }

    fn number_before(&self, unit: &str) -> Option<u32> {
        self.log.split_once(unit)?.0.rsplit(' ').next()?.parse().ok()
    }
}

/// Builds `kernel` for `sm_{architecture}`. It needs NVRTC and no GPU.
pub fn compile(kernel: &Kernel, architecture: u32) -> Result<Compiled> {
    let toolkit = Toolkit::get()?;
    toolkit.load()?;
    let options = nvrtc_options(architecture).into_iter().chain(toolkit.include_options());
    let source = translate(kernel, define(kernel)?).map_err(failed)?;
    let prelude = if source.text.contains("memcpy_async_tx") { BULK_COPY_OVERLOAD } else { "" };
    let text = prelude.to_owned() + &source.text.replace(COUNTED_COMMIT[0], COUNTED_COMMIT[1]);
    let text = CString::new(text).map_err(|error| failed(error.to_string()))?;
    let built = run_nvrtc(&text, &options.collect::<Vec<_>>());
    let (cubin, log) = built.map_err(|error| failed(format!("compiling {kernel}: {error}")))?;
    Ok(Compiled { machine: Machine { cubin, shared_bytes: source.shared_bytes as u32 }, source, log })
}

/// A hash of everything that [`compile`] builds from. The source would not do: CubeCL lays it out
/// differently on each run.
pub(crate) fn fingerprint(
    kernel: &Kernel,
    definition: KernelDefinition,
    architecture: u32,
    nvrtc: (i32, i32),
) -> u128 {
    let KernelDefinition { buffers, scalars, body, .. } = definition;
    let (mut hasher, patches) = (Xxh3::new(), (BULK_COPY_OVERLOAD, COUNTED_COMMIT));
    (kernel, body, format!("{buffers:?} {scalars:?}")).hash(&mut hasher);
    (env!("CARGO_PKG_VERSION"), nvrtc, nvrtc_options(architecture), patches).hash(&mut hasher);
    hasher.digest128()
}

fn nvrtc_options(architecture: u32) -> [String; 3] {
    // The suppressed warnings are of the many variables that CubeCL declares and does not use.
    [
        format!("--gpu-architecture=sm_{architecture}"),
        "--ptxas-options=--verbose".into(),
        "--diag-suppress=177,550".into(),
    ]
}

pub(crate) fn define(kernel: &Kernel) -> Result<KernelDefinition> {
    let definition = crate::route::define(kernel).or_else(|| tilewright_kernels::define(kernel));
    definition.ok_or_else(|| failed(format!("CUDA has no kernel {kernel}")))
}

fn translate(kernel: &Kernel, definition: KernelDefinition) -> Result<Source, String> {
    // CubeCL's compiler numbers its temporaries with one global counter, and resets it when done.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let mut options = <CudaCompiler as Compiler>::CompilationOptions::default();
    options.supports_features.grid_constants = true;
    Source::translate(
        kernel,
        definition,
        CudaCompiler::default(),
        &options,
        CudaComputeKernel::shared_memory_size,
    )
}

/// The machine code and the log.
fn run_nvrtc(source: &CStr, options: &[String]) -> Result<(Vec<u8>, String), String> {
    let program = nvrtc::create_program(source, None).map_err(|error| error.to_string())?;
    // SAFETY: `program` is live until it is destroyed, last. The log ends in a zero byte, and
    // `cubin` has the size that NVRTC asked for.
    unsafe {
        let status = nvrtc::compile_program(program, options);
        let log = nvrtc::get_program_log(program)
            .map(|log| CStr::from_ptr(log.as_ptr()).to_string_lossy().into_owned());
        let cubin = status.and_then(|()| {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result()?;
            let mut cubin = vec![0u8; size];
            sys::nvrtcGetCUBIN(program, cubin.as_mut_ptr().cast()).result().map(|()| cubin)
        });
        nvrtc::destroy_program(program).ok();
        let log = log.unwrap_or_default();
        cubin.map_err(|error| format!("{error}\n{log}")).map(|cubin| (cubin, log))
    }
}
