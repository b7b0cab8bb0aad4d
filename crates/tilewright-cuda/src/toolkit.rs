//! Finds NVRTC and the headers that the kernels include.

use crate::{cache::kept, unavailable};
use cudarc::nvrtc::sys;
use std::{
    env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX},
    hash::Hash,
    path::{Path, PathBuf},
    sync::{LazyLock, OnceLock},
};
use tilewright_core::Result;
use xxhash_rust::xxh3::Xxh3;

const REMEDY: &str = "install the CUDA toolkit, or the Python packages nvidia-cuda-nvrtc, -runtime, -cccl and -crt, \
    and set CUDA_PATH to the folder that holds include/; for Python, install tilewright[cuda13] or tilewright[cuda12]";

/// A header from each of the runtime, the compiler and CCCL, which are packaged apart.
const HEADERS: [&str; 3] = ["cuda_runtime.h", "crt/host_defines.h", "cuda/barrier"];

/// The ways in which a folder holds a toolkit, each with the oldest CUDA that the driver may run: as a whole,
/// or as the Python package `nvidia` does for CUDA 13 and for CUDA 12.
const LAYOUTS: [(&[&str], i32); 3] =
    [(&[""], 0), (&["cu13"], 13_000), (&["cuda_nvrtc", "cuda_runtime", "cuda_nvcc", "cuda_cccl"], 0)];

static OFFERED: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// NVRTC, and the headers that the kernels include.
pub struct Toolkit {
    /// The folders of the headers.
    pub includes: Vec<PathBuf>,
    /// NVRTC's major and minor version.
    pub version: (i32, i32),
    architectures: Vec<i32>,
    /// The folder that holds its libraries' folder.
    root: PathBuf,
}

fn includes(parts: &[PathBuf]) -> Vec<PathBuf> {
    parts.iter().flat_map(|part| ["include", "include/cccl"].map(|folder| part.join(folder))).collect()
}

impl Toolkit {
    /// Has the search try these `folders` after `CUDA_PATH` and `CUDA_HOME`, and before the usual places.
    /// Only the first call counts, and only before the search.
    pub fn offer(folders: Vec<PathBuf>) {
        OFFERED.get_or_init(|| folders);
    }

    /// The toolkit. The search runs once.
    pub fn get() -> Result<&'static Self> {
        static FOUND: LazyLock<Result<Toolkit>> = LazyLock::new(Toolkit::find);
        FOUND.as_ref().map_err(Clone::clone)
    }

    fn find() -> Result<Self> {
        let named = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
        let offered = OFFERED.get().into_iter().flatten().cloned();
        let roots = named.chain(offered).chain(["/usr/local/cuda", "/opt/cuda", "/usr"].map(PathBuf::from));
        let driver = crate::device::driver_version().unwrap_or(i32::MAX);
        let mut candidates = roots.flat_map(|root| {
            let layouts = LAYOUTS.into_iter().filter(move |&(_, oldest)| driver >= oldest);
            layouts.map(move |(parts, _)| Vec::from_iter(parts.iter().map(|part| root.join(part))))
        });
        let is_whole = |parts: &Vec<PathBuf>| {
            HEADERS.iter().all(|header| includes(parts).iter().any(|folder| folder.join(header).is_file()))
        };
        let parts = candidates.find(is_whole).ok_or_else(|| lacking("the CUDA headers were not found"))?;
        // What NVRTC says of itself is kept on disk, so a run whose kernels are there too never loads it.
        let root = parts[0].clone();
        let facts = match library(&root, "nvrtc").and_then(identity) {
            Some(hash) => kept("nvrtc", hash, || ask(&root)),
            None => ask(&root),
        }?;
        let mut facts = facts.as_chunks().0.iter().copied().map(i32::from_le_bytes);
        let version = facts.next().zip(facts.next()).ok_or_else(|| lacking("NVRTC gave no version"))?;
        Ok(Self { includes: includes(&parts), version, architectures: facts.collect(), root })
    }

    /// Loads NVRTC, which must come before any call to it.
    pub(crate) fn load(&self) -> Result<()> {
        load(&self.root)
    }

    pub(crate) fn include_options(&self) -> impl Iterator<Item = String> {
        self.includes.iter().map(|folder| format!("--include-path={}", folder.display()))
    }

    /// Checks that this NVRTC builds code for the device, and that the driver can load it.
    pub(crate) fn check(&self, architecture: u32, driver_version: i32) -> Result<(), String> {
        let ((major, minor), driver) = (self.version, driver_version / 1000);
        if major > driver {
            Err(format!(
                "NVRTC {major}.{minor} is newer than the driver, which runs CUDA {driver}; update the driver"
            ))
        } else if architecture < 70 || !self.architectures.contains(&(architecture as i32)) {
            Err(format!("the kernels cannot be built for sm_{architecture} with NVRTC {major}.{minor}"))
        } else {
            Ok(())
        }
    }
}

fn lacking(problem: &str) -> tilewright_core::Error {
    unavailable(format!("{problem}; {REMEDY}"))
}

/// The file of a toolkit's library of this name and any version.
fn library(root: &Path, name: &str) -> Option<PathBuf> {
    let stems = [format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"), format!("{name}64_")];
    let matches = |file: &str| stems.iter().any(|stem| file.starts_with(stem)) && !file.contains(".alt");
    let folders =
        ["lib64", "lib", &format!("lib/{ARCH}-linux-gnu"), "bin/x64", "bin"].map(|folder| root.join(folder));
    let mut files = folders.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
    Some(files.find(|file| file.file_name().to_str().is_some_and(matches))?.path())
}

/// A hash that changes when the library in this `file` is replaced, or the loader is sent to another.
fn identity(file: PathBuf) -> Option<u128> {
    let (metadata, mut hasher) = (file.metadata().ok()?, Xxh3::new());
    (file, metadata.len(), metadata.modified().ok()?, std::env::var_os("LD_LIBRARY_PATH")).hash(&mut hasher);
    Some(hasher.digest128())
}

/// Loads NVRTC for the life of the process.
fn load(root: &Path) -> Result<()> {
    // cudarc asks for NVRTC by name, and NVRTC for its builtins: both find a library that is
    // already loaded, even from a folder that the loader does not search.
    for file in ["nvrtc-builtins", "nvrtc"].into_iter().filter_map(|name| library(root, name)) {
        // SAFETY: NVIDIA's libraries do nothing on loading that depends on this program's state.
        unsafe { libloading::Library::new(file) }.map(std::mem::forget).ok();
    }
    // SAFETY: this only loads NVRTC. cudarc panics at any call if that is missing.
    let present = unsafe { sys::is_culib_present() };
    present.then_some(()).ok_or_else(|| lacking(&format!("NVRTC was not found in {}", root.display())))
}

/// NVRTC's major and minor version, then each architecture that it builds for, as the bytes of i32s.
fn ask(root: &Path) -> Result<Vec<u8>> {
    load(root)?;
    let (mut major, mut minor, mut count) = (0, 0, 0);
    // SAFETY: the pointers are to live integers, and the list has the length that NVRTC asked for.
    let architectures = unsafe {
        sys::nvrtcVersion(&mut major, &mut minor);
        if major < 12 {
            return Err(lacking(&format!("NVRTC {major}.{minor} is older than CUDA 12")));
        }
        sys::nvrtcGetNumSupportedArchs(&mut count);
        let mut architectures = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(architectures.as_mut_ptr());
        architectures
    };
    Ok([major, minor].into_iter().chain(architectures).flat_map(i32::to_le_bytes).collect())
}
