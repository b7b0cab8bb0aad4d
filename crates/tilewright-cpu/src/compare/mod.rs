//! compare on the host.

pub mod all;
mod bits;
mod cross;
pub mod given;
mod judge;
mod screen;
mod texts;

use crate::{Cpu, simd::widely};
use tilewright_core::{
    Report, Result,
    compare::{ComparePlan, CompareShape, CpuComparePlan},
};

impl Cpu {
    pub(crate) fn compare_plan(&self, shape: &CompareShape) -> Result<CpuComparePlan> {
        CpuComparePlan::new(shape, rayon::current_num_threads(), self.budget)
    }

    /// The plan as an answer holds it, and its report, whose time is still to be set.
    fn compare_report(&self, plan: CpuComparePlan) -> (ComparePlan, Report) {
        let report = self.report(plan.shape.variant(), plan.peak_bytes());
        (ComparePlan::Cpu(plan), report)
    }
}
