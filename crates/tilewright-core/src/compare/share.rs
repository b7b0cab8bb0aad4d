//! How much one unit of a kernel takes on.
//!
//! A unit works alone, so its share is bounded apart from the launch's. On lavapipe the bound is
//! a matter of right answers: once a unit's loops have turned 65,535 times in all, each of them
//! ends early, with no error.

use super::{
    CompareKernel, FieldShape, Role,
    layout::{LEVELS_PER_WORD, LONGEST, SHORT, SWEEP_LEFTS, TURNS},
};
use crate::{Device, DeviceClass, Result};

/// A unit's share of the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// The longest text that it compares. The host finishes the pairs that need more.
    pub longest: usize,
    /// Left records that it sweeps.
    pub lefts: usize,
    /// Right records that it sweeps, one after another.
    pub turns: usize,
}

impl Share {
    /// The largest share of these `fields` that `device` allows.
    pub fn new(fields: &[FieldShape], device: &Device) -> Result<Self> {
        let units = CompareKernel::on(device, Role::Indexed)?.units() as usize;
        // A cube's own set-up takes some of lavapipe's turns.
        let most: usize = if device.class == DeviceClass::Integrated { 50_000 } else { 1 << 22 };
        let loops = |longest: usize| {
            let field = |field: &FieldShape| {
                let len = field.longest.min(longest);
                let block = 4 + len * if field.wide { 3 + len.min(SHORT) } else { 2 };
                44 + 4096 / units + len.div_ceil(SHORT) * block + 5 * len
            };
            fields.iter().map(field).sum::<usize>() + 220 * fields.len().div_ceil(LEVELS_PER_WORD)
        };
        let longest =
            [LONGEST, 128, 64, SHORT].into_iter().find(|&longest| loops(longest) <= most).unwrap_or(16);
        let pairs = (most / loops(longest)).max(1);
        Ok(Self { longest, lefts: pairs.min(SWEEP_LEFTS), turns: (pairs / SWEEP_LEFTS).clamp(1, TURNS) })
    }
}
