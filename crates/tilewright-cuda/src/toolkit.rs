//! Finds NVRTC and the headers that the kernels include.

use cudarc::nvrtc::sys;
use std::{
    env::consts::{DLL_PREFIX, DLL_SUFFIX},
    path::{Path, PathBuf},
    sync::{LazyLock, OnceLock},
};
use tilewright_core::Result;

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

    /// The toolkit, with NVRTC loaded. The search runs once.
    pub fn get() -> Result<&'static Self> {
        static FOUND: LazyLock<Result<Toolkit, String>> = LazyLock::new(Toolkit::find);
        FOUND.as_ref().map_err(|reason| crate::unavailable(reason.clone()))
    }

    fn find() -> Result<Self, String> {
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
        let parts = candidates.find(is_whole).ok_or(format!("the CUDA headers were not found; {REMEDY}"))?;
        let root = &parts[0];
        // cudarc asks for NVRTC by name, and NVRTC for its builtins: both find a library that is
        // already loaded, even from a folder that the loader does not search.
        for name in ["nvrtc-builtins", "nvrtc"] {
            ["lib64", "lib", "bin/x64", "bin"].iter().find_map(|folder| load(&root.join(folder), name));
        }
        // SAFETY: this only loads NVRTC. cudarc panics at any call if that is missing.
        if !unsafe { sys::is_culib_present() } {
            return Err(format!("NVRTC was not found in {}; {REMEDY}", root.display()));
        }
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the pointers are to live integers.
        unsafe { sys::nvrtcVersion(&mut major, &mut minor) };
        if major < 12 {
            return Err(format!("NVRTC {major}.{minor} is older than CUDA 12; {REMEDY}"));
        }
        Ok(Self { includes: includes(&parts), version: (major, minor) })
    }

    pub(crate) fn include_options(&self) -> impl Iterator<Item = String> {
        self.includes.iter().map(|folder| format!("--include-path={}", folder.display()))
    }

    /// Checks that this NVRTC builds code for the device, and that the driver can load it.
    pub(crate) fn check(&self, architecture: u32, driver_version: i32) -> Result<(), String> {
        let ((major, minor), mut count) = (self.version, 0);
        // SAFETY: the pointer is to a live integer, and the list has the length NVRTC asked for.
        let supported = unsafe {
            sys::nvrtcGetNumSupportedArchs(&mut count);
            let mut supported = vec![0; count as usize];
            sys::nvrtcGetSupportedArchs(supported.as_mut_ptr());
            supported
        };
        let driver = driver_version / 1000;
        if major > driver {
            Err(format!(
                "NVRTC {major}.{minor} is newer than the driver, which runs CUDA {driver}; update the driver"
            ))
        } else if architecture < 70 || !supported.contains(&(architecture as i32)) {
            Err(format!("the kernels cannot be built for sm_{architecture} with NVRTC {major}.{minor}"))
        } else {
            Ok(())
        }
    }
}

/// Loads a library of this name and any version from `folder`, for the life of the process.
fn load(folder: &Path, name: &str) -> Option<()> {
    let stems = [format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"), format!("{name}64_")];
    let matches = |file: &str| stems.iter().any(|stem| file.starts_with(stem)) && !file.contains(".alt");
    let file =
        folder.read_dir().ok()?.flatten().find(|file| file.file_name().to_str().is_some_and(matches))?;
    // SAFETY: NVIDIA's libraries do nothing on loading that depends on this program's state.
    unsafe { libloading::Library::new(file.path()) }.ok().map(std::mem::forget)
}
