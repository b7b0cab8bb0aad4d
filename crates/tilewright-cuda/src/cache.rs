//! Compiled kernels on disk, so that NVRTC runs once for each.
//!
//! An entry is named by a hash of the kernel's whole definition and of all that builds it, so a
//! changed kernel never finds an old one. Entries appear whole and carry a checksum. The cache is
//! only ever a saving: if it cannot be read or written, the kernel is compiled.

use crate::{
    Toolkit,
    compile::{Machine, define, fingerprint},
    failed,
};
use std::{io::Write, path::PathBuf};
use tilewright_core::{Kernel, Result};
use xxhash_rust::xxh3::xxh3_128;

/// The machine code of `kernel` for `sm_{architecture}`, from the cache or else into it.
///
/// The cache is the folder `TILEWRIGHT_CACHE`, or `tilewright` in the user's cache folder.
pub fn compile_cached(kernel: &Kernel, architecture: u32) -> Result<Machine> {
    let hash = fingerprint(kernel, define(kernel)?, architecture, Toolkit::get()?.version);
    let bytes = kept(kernel.name(), hash, || {
        let Machine { cubin, shared_bytes } = crate::compile(kernel, architecture)?.machine;
        Ok([&shared_bytes.to_le_bytes()[..], &cubin].concat())
    })?;
    let (shared_bytes, cubin) =
        bytes.split_first_chunk().ok_or_else(|| failed(format!("{kernel} has no code")))?;
    Ok(Machine { cubin: cubin.to_vec(), shared_bytes: u32::from_le_bytes(*shared_bytes) })
}

/// The entry of this `name` and `hash`, which is built if it is not there.
pub(crate) fn kept(name: &str, hash: u128, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let folder = std::env::var_os("TILEWRIGHT_CACHE").map(PathBuf::from);
    let folder = folder.or_else(|| Some(dirs::cache_dir()?.join("tilewright")));
    read_or_build(folder.map(|folder| folder.join(format!("{name}-{hash:032x}"))), build)
}

fn read_or_build(path: Option<PathBuf>, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    if let Some(body) = path.as_ref().and_then(|path| decode(&std::fs::read(path).ok()?)) {
        return Ok(body);
    }
    let body = build()?;
    path.and_then(|path| {
        let folder = path.parent()?;
        std::fs::create_dir_all(folder).ok()?;
        let mut file = tempfile::NamedTempFile::new_in(folder).ok()?;
        file.write_all(&encode(&body)).ok()?;
        file.persist(&path).ok()
    });
    Ok(body)
}

fn encode(body: &[u8]) -> Vec<u8> {
    [&xxh3_128(body).to_le_bytes()[..], body].concat()
}

fn decode(bytes: &[u8]) -> Option<Vec<u8>> {
    let (checksum, body) = bytes.split_first_chunk()?;
    (u128::from_le_bytes(*checksum) == xxh3_128(body)).then(|| body.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;
    use cubecl::prelude::*;
    use std::collections::HashSet;
    use tilewright_core::Device;

    fn machine() -> Vec<u8> {
        (0..=255).cycle().take(1 << 16).collect()
    }

    #[test]
    fn an_entry_is_built_once_and_read_whole_by_those_who_race_for_it() {
        let folder = tempfile::tempdir().unwrap();
        let get = |entry: usize, build: fn() -> Result<Vec<u8>>| {
            assert_eq!(
                read_or_build(Some(folder.path().join(format!("new/{entry}"))), build).unwrap(),
                machine()
            );
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    for entry in 0..50 {
                        get(entry, || Ok(machine()));
                        get(entry, || panic!("it was built again"));
                    }
                });
            }
        });
        assert_eq!(folder.path().join("new").read_dir().unwrap().count(), 50);
    }

    #[test]
    fn a_damaged_entry_is_replaced_and_a_useless_folder_is_passed_over() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for path in [file.path().join("under a file"), file.path().into()] {
            assert_eq!(read_or_build(Some(path), || Ok(machine())).unwrap(), machine());
        }
        assert_eq!(decode(&std::fs::read(file.path()).unwrap()), Some(machine()));
    }

    #[cube]
    fn edited(#[comptime] edit: usize) {
        let mut cells = SharedMemory::<f32>::new(comptime!(8 + usize::from(edit == 1)));
        let table = Array::<u32>::from_data(comptime!([1u32, 2 + u32::from(edit == 2)]));
        for at in 0..UNIT_POS as usize + comptime!(usize::from(edit == 3)) {
            if table[at] > 1 {
                cells[at] *= f32::reinterpret(comptime!(1.5f32.to_bits() + u32::from(edit == 4)));
                if comptime!(edit == 5) {
                    sync_cube();
                }
            } else if comptime!(edit == 6) {
                cells[at] -= 1.0;
            } else {
                cells[at] += 1.0;
            }
        }
    }

    #[test]
    fn any_change_names_another_entry() {
        let kernels = crate::catalogue(&Device::profile("nvidia-h100-cuda").unwrap());
        let name = |kernel, edit, architecture, nvrtc| {
            let mut builder = KernelBuilder::default();
            AddressType::U32.register(&mut builder.scope);
            edited::expand(&mut builder.scope, edit);
            fingerprint(&kernels[kernel], builder.build(KernelSettings::default()), architecture, nvrtc)
        };
        assert_eq!(name(0, 0, 90, (13, 0)), name(0, 0, 90, (13, 0)));
        let others = [name(1, 0, 90, (13, 0)), name(0, 0, 80, (13, 0)), name(0, 0, 90, (13, 1))];
        let names = HashSet::<_>::from_iter((0..7).map(|edit| name(0, edit, 90, (13, 0))).chain(others));
        assert_eq!(names.len(), 10);
    }

    #[test]
    fn only_an_intact_entry_is_read() {
        let machine = Vec::from_iter(0..100);
        let bytes = encode(&machine);
        assert_eq!(decode(&bytes), Some(machine));
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert_eq!((decode(&changed), decode(&bytes[..at])), (None, None));
        }
    }
}
