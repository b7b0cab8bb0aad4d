//! compare on the host.

pub mod all;
mod bits;
mod cross;
pub mod given;
mod judge;
mod long;
mod screen;
mod sieve;
mod texts;

use crate::Cpu;
use std::time::Instant;
use tilewright_core::{
    Report, Result,
    compare::{ComparePlan, CompareShape, CpuComparePlan},
};

/// Runs `work` with the widest SIMD that the processor has. Only code that is inlined into it gains.
#[inline(always)]
fn widely(simd: pulp::Arch, work: impl FnMut()) {
    // Called by value, a closure would sit behind a shim that is not inlined.
    struct Work<F>(F);
    impl<F: FnMut()> pulp::WithSimd for Work<F> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: pulp::Simd>(mut self, _: S) {
            self.0();
        }
    }
    simd.dispatch(Work(work));
}

impl Cpu {
    pub(crate) fn compare_plan(&self, shape: &CompareShape) -> Result<CpuComparePlan> {
        CpuComparePlan::new(shape, rayon::current_num_threads(), self.budget)
    }

    /// The plan as an answer holds it, and its report, whose time is still to be set.
    fn compare_report(&self, plan: CpuComparePlan) -> (ComparePlan, Report) {
        let report = self.report(Instant::now(), plan.shape.variant(), plan.peak_bytes());
        (ComparePlan::Cpu(plan), report)
    }
}
