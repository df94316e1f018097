//! Under `--sample skip`, warns of the first step that may need values that were left out.

use super::format::Step;
use crate::stats::Stats;

#[derive(Default)]
pub struct Skipped {
    /// The label of the first step that left any out.
    first: Option<String>,
    has_warned: bool,
}

impl Skipped {
    pub fn note(&mut self, step: &Step, stats: &Stats) {
        if stats.lacks_values && self.first.is_none() {
            self.first = Some(step.label.clone());
        }
    }

    /// For a step that is about to read buffers.
    pub fn warning_for(&mut self, step: &Step) -> Option<String> {
        let first = self.first.as_ref()?;
        (!std::mem::replace(&mut self.has_warned, true)).then(|| {
            format!(
                "step {} may need the values that `--sample skip` left out of step {first}; if its \
                 branches or addresses depend on them, use `--sample values`",
                step.label
            )
        })
    }
}
