//! Spills are not modelled, so a kernel that has them looks faster for its lack of registers.

use super::job::{Compiled, Job};
use crate::program::plain_name;

/// The estimate of a kernel's registers can be this many times what ptxas manages with.
const SLACK: f64 = 1.5;

/// A line for each kernel of `job` that spills, or must with the registers that its step gives it.
pub fn warnings(job: &Job<'_>, compiled: &Compiled) -> Vec<String> {
    let timed = job.launches.iter().filter(|_| !job.options.functional);
    let mut warnings: Vec<String> = timed
        .filter_map(|(step, variant)| {
            let kernel = compiled.kernels[step.index].as_ref()?;
            let (name, given, need) =
                (&kernel.entry().name, kernel.registers(), kernel.lowered().registers);
            let spill = match variant.usage.get(name) {
                Some(usage) if usage.spilled_bytes > 0 => {
                    format!(
                        "spills {} bytes to fit in {} registers",
                        usage.spilled_bytes, usage.registers
                    )
                }
                _ if step.registers.is_some() && f64::from(need) > SLACK * f64::from(given) => {
                    format!("needs about {need} registers, and would spill with {given}")
                }
                _ => return None,
            };
            Some(format!(
                "`{}` {spill}; spills are not modelled, so its time is too low",
                plain_name(name)
            ))
        })
        .collect();
    warnings.sort();
    warnings.dedup();
    warnings
}
