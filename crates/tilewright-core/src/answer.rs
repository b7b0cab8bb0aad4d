//! What a job returns, if its answer is one array.

use crate::Report;

/// An answer, with the plan and the report of its call.
#[derive(Clone, Debug)]
pub struct Answer<Values, Plan> {
    /// The answer itself. Each job's name for this type says how it is laid out.
    pub values: Values,
    /// What was to run.
    pub plan: Plan,
    /// What ran.
    pub report: Report,
}

impl<Values, Plan> Answer<Values, Plan> {
    /// The same with its values converted.
    pub fn map<T>(self, convert: impl FnOnce(Values) -> T) -> Answer<T, Plan> {
        Answer { values: convert(self.values), plan: self.plan, report: self.report }
    }

    /// Counts this call into the `whole` of a job that runs in parts, which keeps the plan of its first.
    pub fn add_to(self, whole: &mut Option<Answer<(), Plan>>) {
        match whole {
            Some(whole) => whole.report.absorb(&self.report),
            None => *whole = Some(self.map(drop)),
        }
    }
}
