//! The verdict on a kernel that saturates nothing.

use super::{Facts, Finding, GAIN, MEMORY_QUEUES, finding};
use crate::report::explain::what_if::WhatIf;
use crate::report::explain::words::percent;
use crate::stats::{Stall, Unit};

impl Facts<'_> {
    /// When no unit is saturated, the largest stall names the cause.
    pub(super) fn waiting(&self) -> Option<Finding> {
        let kernel = self.kernel;
        let waits = |(stall, _): &(Stall, f64)| {
            !matches!(stall, Stall::Selected | Stall::NotSelected | Stall::Barrier)
        };
        let (stall, share) = kernel.stalls().into_iter().find(waits).unwrap_or((Stall::Wait, 0.0));
        let evidence = |awaited: &str| {
            format!(
                "Warps spend {} of their time waiting for {awaited} ({}), and no unit averages above {} of its peak.",
                percent(share),
                stall.name(),
                percent(self.busiest.1)
            )
        };
        // A throttle is a unit that is busy, if only in bursts, and more warps would not help it.
        match stall {
            Stall::MathPipeThrottle => {
                let is_pipe = |&(unit, _): &(Unit, f64)| matches!(unit, Unit::Pipe(_));
                let (pipe, _) = kernel.units().into_iter().find(is_pipe)?;
                self.unit_finding(pipe, evidence("a busy pipe"))
            }
            Stall::MioThrottle => self.unit_finding(Unit::LoadStore, evidence("room in its queue")),
            Stall::LgThrottle => {
                let evidence = evidence("room in the queue of global and local accesses");
                self.memory_finding(
                    MEMORY_QUEUES,
                    evidence,
                    "Use fewer, wider accesses such as float4.",
                )
            }
            _ => self.latency(stall, evidence),
        }
    }

    fn latency(&self, stall: Stall, evidence: impl Fn(&str) -> String) -> Option<Finding> {
        let kernel = self.kernel;
        let (cause, awaited, remedy) = match stall {
            Stall::LongScoreboard => {
                ("memory latency", "global memory", "more independent loads in each thread")
            }
            Stall::Drain => ("memory latency", "their last stores", "more work in each thread"),
            Stall::ShortScoreboard => (
                "instruction latency",
                "shared memory and special functions",
                "more independent work in each thread",
            ),
            Stall::BranchResolving => ("branch latency", "branches", "unrolled loops"),
            Stall::ImcMiss => ("constant-cache latency", "constants", "less constant data"),
            Stall::NoInstruction => ("instruction-cache latency", "instructions", "less unrolling"),
            Stall::Membar => ("fence latency", "fences", "fewer or narrower fences"),
            Stall::Sleeping => ("the latency of nanosleep", "nanosleep", "shorter sleeps"),
            Stall::Misc => ("the latency of printf", "printf", "fewer calls of it"),
            _ => (
                "instruction latency",
                "the results of earlier instructions",
                "more independent work in each thread",
            ),
        };
        let advice = match (self.speedup(WhatIf::TwiceTheWarps) >= GAIN, kernel.fits_at_once()) {
            _ if kernel.resident_warps() >= kernel.warps_needed().round() => {
                format!("Use {remedy}.")
            }
            (_, true) if kernel.resident_warps() < 0.7 * f64::from(kernel.config.max_warps()) => {
                format!("Launch more threads, or use {remedy}.")
            }
            (true, _)
                if kernel.blocks_per_sm() * kernel.occupancy().warps_per_block
                    < kernel.config.max_warps() =>
            {
                format!("Raise the occupancy, or use {remedy}.")
            }
            _ => format!("Use {remedy}."),
        };
        match stall {
            Stall::LongScoreboard => self.memory_finding(cause, evidence(awaited), &advice),
            _ => finding(cause, evidence(awaited), &advice),
        }
    }
}
