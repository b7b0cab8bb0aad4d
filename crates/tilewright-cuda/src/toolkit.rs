//! Finds NVRTC and the headers that the kernels include.

use cudarc::nvrtc::sys;
use std::{
    env::consts::{DLL_PREFIX, DLL_SUFFIX},
    path::{Path, PathBuf},
    sync::LazyLock,
};
use tilewright_core::Result;

const REMEDY: &str = "install the CUDA toolkit, or the Python packages nvidia-cuda-nvrtc, -runtime, -cccl and -crt, \
    and set CUDA_PATH to the folder that holds include/";

pub struct Toolkit {
    include: PathBuf,
    /// NVRTC's major and minor version.
    pub version: (i32, i32),
}

impl Toolkit {
    /// The toolkit, with NVRTC loaded. The search runs once.
    pub fn get() -> Result<&'static Self> {
        static FOUND: LazyLock<Result<Toolkit, String>> = LazyLock::new(Toolkit::find);
        FOUND.as_ref().map_err(|reason| crate::unavailable(reason.clone()))
    }

    fn find() -> Result<Self, String> {
        let named = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
        let mut roots = named.chain(["/usr/local/cuda", "/opt/cuda", "/usr"].map(PathBuf::from));
        let root = roots.find(|root| root.join("include/cuda_runtime.h").is_file());
        let root = root.ok_or(format!("the CUDA headers were not found; {REMEDY}"))?;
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
        Ok(Self { include: root.join("include"), version: (major, minor) })
    }

    pub fn include_options(&self) -> [String; 2] {
        [self.include.clone(), self.include.join("cccl")]
            .map(|folder| format!("--include-path={}", folder.display()))
    }

    /// Checks that this NVRTC builds code for the device, and that the driver can load it.
    pub fn check(&self, architecture: u32, driver_version: i32) -> Result<(), String> {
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
