//! The verdict on a kernel that saturates nothing.

use super::{CLEAR_GAIN, Facts, Finding, memory};
use crate::engine::PipeKind;
use crate::program::Op;
use crate::report::explain::products::TENSOR_PIPE;
use crate::report::explain::what_if::WhatIf;
use crate::report::explain::words::percent;
use crate::stats::{Stall, Unit};

const TMA: Unit = Unit::Pipe(PipeKind::Tma);

impl Facts<'_> {
    /// The largest stall names the cause.
    pub(super) fn waiting(&self) -> Option<Finding> {
        let kernel = self.kernel;
        let waits = |(stall, _): &(Stall, f64)| {
            !matches!(stall, Stall::Selected | Stall::NotSelected | Stall::Barrier)
        };
        let (stall, _) = kernel.stalls().into_iter().find(waits).unwrap_or((Stall::Wait, 0.0));
        let evidence = |awaited| self.wait_evidence(stall, awaited);
        // A throttle is a unit that is busy, if only in bursts, and more warps would not help it.
        match stall {
            Stall::MathPipeThrottle => {
                let is_pipe =
                    |&(unit, _): &(Unit, f64)| matches!(unit, Unit::Pipe(_)) && unit != TMA;
                match kernel.units().into_iter().find(is_pipe)? {
                    (TENSOR_PIPE, _) => self.bursts_of_products(&evidence("a busy pipe")),
                    (pipe, _) => self.unit_finding(pipe, &evidence("a busy pipe")),
                }
            }
            Stall::TmaThrottle => self.unit_finding(TMA, &evidence("bulk copies to start")),
            Stall::Gmma => Some(self.wait(
                stall,
                "the latency of wgmma",
                "their warpgroup's products",
                "Start the next products before waiting for the last (wgmma.wait_group 1), or let a second warpgroup multiply meanwhile.",
            )),
            // Had copies been the cause, the pipeline would have been found shallow.
            Stall::Mbarrier => Some(self.wait(
                stall,
                "mbarriers",
                "an mbarrier or a group of bulk copies",
                "Arrive early and wait late, with other work between, and even out the work of the warps that meet.",
            )),
            Stall::MioThrottle => self.unit_finding(Unit::LoadStore, &evidence("room in its queue")),
            Stall::LgThrottle => self.too_short().or_else(|| {
                let advice = match self.products {
                    Some(_) => {
                        "Give each block a larger tile, and store results through shared memory, in whole lines."
                    }
                    None => self.fewer_accesses(),
                };
                let awaited = "room in the queue of global and local accesses";
                Some(self.wait(stall, memory::QUEUES, awaited, advice))
            }),
            // With warps enough to hide the latency of an idle GPU, what is left is queueing.
            Stall::LongScoreboard => self.too_short().or_else(|| {
                let (unloaded, loaded) = kernel.miss_latencies();
                let is_queueing = self.has_warps_enough() && loaded > unloaded;
                Some(if is_queueing { self.queueing_loads() } else { self.latency(stall) })
            }),
            _ => Some(self.latency(stall)),
        }
    }

    fn wait_evidence(&self, stall: Stall, awaited: &str) -> String {
        let place = self.accesses.stalled(stall).map(|most| format!(", most at {}", most.place));
        format!(
            "Warps spend {} of their time waiting for {awaited} ({}){}, and {}.",
            percent(self.kernel.stall_share(stall)),
            stall.name(),
            place.unwrap_or_default(),
            self.nothing_is_busy()
        )
    }

    fn wait(&self, stall: Stall, cause: &str, awaited: &str, advice: &str) -> Finding {
        let gain = match stall {
            Stall::LongScoreboard | Stall::LgThrottle => self.ending_memory_waits(),
            _ => self.ending_wait(self.kernel.stall_share(stall), "Ending those waits"),
        };
        Finding::new(cause, &self.wait_evidence(stall, awaited), gain, advice)
    }

    fn has_warps_enough(&self) -> bool {
        self.kernel.resident_warps() >= self.kernel.warps_needed().round()
    }

    fn latency(&self, stall: Stall) -> Finding {
        let kernel = self.kernel;
        let calls = kernel.slow_calls();
        let counters = &kernel.stats.counters;
        let mostly_fetches = kernel.issues(|op| matches!(op, Op::Texture(_)))
            && counters.l1_read_sectors > 2 * counters.global_load_sectors;
        let (cause, awaited, remedy) = match stall {
            Stall::LongScoreboard if mostly_fetches => {
                ("memory latency", "textures", "more independent fetches in each thread")
            }
            Stall::LongScoreboard => {
                ("memory latency", "global memory", "more independent loads in each thread")
            }
            Stall::Drain => ("memory latency", "their last stores", "more work in each thread"),
            Stall::ShortScoreboard => (
                "instruction latency",
                "shared memory, shuffles or special functions",
                "more independent work in each thread",
            ),
            Stall::BranchResolving => ("branch latency", "branches", "unrolled loops"),
            Stall::ImcMiss => ("constant-cache latency", "constants", "less constant data"),
            Stall::NoInstruction => ("instruction-cache latency", "instructions", "less unrolling"),
            Stall::Membar => ("fence latency", "fences", "fewer or narrower fences"),
            Stall::Sleeping => ("the latency of nanosleep", "nanosleep", "shorter sleeps"),
            Stall::Misc if calls == "printf" => {
                ("the latency of printf", "printf", "fewer calls of it")
            }
            Stall::Misc => {
                let advice = "Make fewer calls: allocate buffers before the launch, or once for a whole block.";
                return self.wait(stall, &format!("the latency of {calls}"), &calls, advice);
            }
            _ => (
                "instruction latency",
                "the results of earlier instructions",
                "more independent work in each thread",
            ),
        };
        let most_warps = kernel.config.max_warps();
        let allowed_warps = kernel.allowed_warps();
        let more_warps = self.gain(WhatIf::TwiceTheWarps);
        let advice = match kernel.fits_at_once() {
            _ if self.has_warps_enough() || self.feeds_tensor_cores() => format!("Use {remedy}."),
            true if kernel.resident_warps() < 0.7 * f64::from(most_warps) => {
                format!("Launch more threads, or use {remedy}.")
            }
            false if more_warps.speedup >= CLEAR_GAIN && allowed_warps < most_warps => {
                format!("Raise the occupancy, or use {remedy}. {}", more_warps.sentence())
            }
            _ => format!("Use {remedy}."),
        };
        self.wait(stall, cause, awaited, &advice)
    }
}
