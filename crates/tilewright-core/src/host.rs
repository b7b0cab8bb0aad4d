//! Host memory for answers.

use crate::{Error, Result};

/// `len` zeros, or an error if the host cannot hold them.
pub(crate) fn zeroed_vec<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let mut values: Vec<T> = bytemuck::try_zeroed_vec(len).map_err(|()| {
        Error::Input(format!("the host has no memory for a result of {len} values; make the job smaller"))
    })?;
    ask_for_huge_pages(&mut values);
    Ok(values)
}

/// Touching fresh memory 4 KiB at a time takes longer than most jobs on it.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(values: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = values.as_mut_ptr().cast::<u8>();
    let before = start.align_offset(HUGE_PAGE);
    let whole = size_of_val(values).saturating_sub(before) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies within `values`, and this advice never changes what memory holds.
        unsafe { libc::madvise(start.add(before).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages<T>(_: &mut [T]) {}
