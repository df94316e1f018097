//! Code that is not optimised never spills, so a cap on its registers would only make it faster.

use super::job::{Compiled, Job};
use crate::program::plain_name;

/// The estimate of a kernel's registers can be this many times what ptxas manages with.
const SLACK: f64 = 1.5;

/// A line for each kernel of `job` that its step gives too few registers, yet does not spill.
pub fn warnings(job: &Job<'_>, compiled: &Compiled) -> Vec<String> {
    let timed = job.launches.iter().filter(|_| !job.options.functional);
    let capped = timed.filter(|(step, _)| step.registers.is_some());
    let kernels = capped.filter_map(|(step, _)| compiled.kernels[step.index].as_ref());
    let mut warnings: Vec<String> = kernels
        .filter(|kernel| {
            let lowered = kernel.lowered();
            !lowered.may_spill
                && f64::from(lowered.registers) > SLACK * f64::from(kernel.registers())
        })
        .map(|kernel| {
            format!(
                "`{}` would spill with {} registers, but code that is not optimised does not, so \
                 its time is too low",
                plain_name(&kernel.entry().name),
                kernel.registers()
            )
        })
        .collect();
    warnings.sort();
    warnings.dedup();
    warnings
}
