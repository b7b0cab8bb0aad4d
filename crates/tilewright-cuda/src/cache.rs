//! Compiled kernels on disk, so that NVRTC runs once for each.
//!
//! An entry is named by a hash of the kernel's whole definition and of all that builds it, so a
//! changed kernel never finds an old one. Entries appear whole and carry a checksum. The cache is
//! only ever a saving: if it cannot be read or written, the kernel is compiled.

use crate::compile::{Machine, fingerprint};
use std::{io::Write, path::PathBuf};
use tilewright_core::{Kernel, Result};
use xxhash_rust::xxh3::xxh3_128;

/// The machine code of `kernel` for `sm_{architecture}`, from the cache or else into it.
///
/// The cache is the folder `TILEWRIGHT_CACHE`, or `tilewright` in the user's cache folder.
pub fn compile_cached(kernel: &Kernel, architecture: u32) -> Result<Machine> {
    let folder = std::env::var_os("TILEWRIGHT_CACHE").map(PathBuf::from);
    let folder = folder.or_else(|| Some(dirs::cache_dir()?.join("tilewright")));
    let name = format!("{}-{:032x}", kernel.name(), fingerprint(kernel, architecture)?);
    let path = folder.map(|folder| folder.join(name));
    if let Some(machine) = path.as_ref().and_then(|path| decode(&std::fs::read(path).ok()?)) {
        return Ok(machine);
    }
    let machine = crate::compile(kernel, architecture)?.machine;
    path.and_then(|path| {
        let folder = path.parent()?;
        std::fs::create_dir_all(folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        file.write_all(&encode(&machine)).ok()?;
        file.persist(&path).ok()
    });
    Ok(machine)
}

fn encode(machine: &Machine) -> Vec<u8> {
    let body = [&machine.shared_bytes.to_le_bytes()[..], &machine.cubin].concat();
    [&xxh3_128(&body).to_le_bytes()[..], &body].concat()
}

fn decode(bytes: &[u8]) -> Option<Machine> {
    let (checksum, body) = bytes.split_first_chunk()?;
    let (shared_bytes, cubin) = body.split_first_chunk()?;
    let intact = u128::from_le_bytes(*checksum) == xxh3_128(body);
    intact.then(|| Machine { cubin: cubin.to_vec(), shared_bytes: u32::from_le_bytes(*shared_bytes) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_intact_entry_is_read() {
        let machine = Machine { cubin: (0..100).collect(), shared_bytes: 4096 };
        let bytes = encode(&machine);
        assert_eq!(decode(&bytes), Some(machine));
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert_eq!((decode(&changed), decode(&bytes[..at])), (None, None));
        }
    }
}
