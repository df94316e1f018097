//! The causes that leave SMs or warps with nothing to do. Each has a bound on its gain.

use super::{Facts, Finding, Gain, WORTH_NAMING};
use crate::report::explain::profile::ratio;
use crate::report::explain::what_if::WhatIf;
use crate::report::explain::words::{counted, percent};
use crate::stats::Stall;

impl Facts<'_> {
    pub(super) fn idling(&self) -> Vec<Finding> {
        if self.is_saturated() {
            return Vec::new();
        }
        let of_sms = self.block_turnaround().or_else(|| self.uneven_work());
        self.barriers().into_iter().chain(of_sms).collect()
    }

    /// The most that filling the SMs can gain, if they are `filled` now. They all share the memory.
    fn filling_sms(&self, filled: f64, remedy: &'static str) -> Gain {
        let memory = self.memory_load();
        Gain::at_most(1.0 / filled.max(memory).max(self.busiest.1), remedy)
    }

    pub(super) fn too_few_blocks(&self) -> Option<Finding> {
        let (blocks, sms) = (self.kernel.blocks(), u64::from(self.kernel.config.sms));
        let mut gain = self.filling_sms(ratio(blocks, sms), "Using them all");
        // More SMs would not shorten the time that L2 takes over atomics.
        let of_atomics = 1.0 - 1.0 / self.speedup(WhatIf::FreeGlobalAtomics);
        if of_atomics > 0.0 {
            gain.speedup = gain.speedup.min(1.0 / of_atomics);
        }
        if self.is_saturated() || gain.speedup < WORTH_NAMING {
            return None;
        }
        let idle = format!("no work for {} of the {sms} SMs", sms - blocks);
        let evidence = format!("A grid of {} has {idle}.", counted(blocks, "block"));
        let advice =
            format!("Launch at least {sms} blocks: use smaller ones, or give each less work.");
        Some(Finding::new("too few blocks", &evidence, gain, &advice))
    }

    fn barriers(&self) -> Option<Finding> {
        let share = self.kernel.stall_share(Stall::Barrier);
        // Warps at a barrier may only be waiting for another's loads.
        if share < 0.3 || self.speedup(WhatIf::IdealMemory) * (1.0 - share).max(0.5) > 1.0 {
            return None;
        }
        let evidence = format!(
            "Warps spend {} of their time at barriers, most at {}.",
            percent(share),
            self.accesses.stalled(Stall::Barrier)?.place
        );
        let advice = "Even out the work between barriers, use fewer of them, or use smaller blocks so that others can run meanwhile.";
        Some(Finding::new(
            "barriers",
            &evidence,
            self.ending_wait(share, "Ending those waits"),
            advice,
        ))
    }

    fn uneven_work(&self) -> Option<Finding> {
        let kernel = self.kernel;
        let used = ratio(kernel.blocks(), kernel.config.sms.into()).min(1.0);
        let filled = kernel.active_share() / used;
        if filled > 0.7 || kernel.launches > 1 {
            return None;
        }
        let evidence =
            format!("The SMs that get blocks are empty for {} of the time.", percent(1.0 - filled));
        let gain = self.filling_sms(filled, "Keeping them busy");
        let advice = "Split the work into more blocks, shorter and of more even length, so that the SMs end together.";
        Some(Finding::new("uneven work among the SMs", &evidence, gain, advice))
    }

    fn block_turnaround(&self) -> Option<Finding> {
        let kernel = self.kernel;
        let allowed = f64::from(kernel.allowed_warps());
        let filled = kernel.resident_warps() * kernel.active_share() / allowed;
        let lifetime = ratio(kernel.warp_cycles(), kernel.stats.counters.warps_launched);
        let room = f64::from(kernel.config.sms * kernel.blocks_per_sm());
        let refill = f64::from(kernel.config.dispatch_turnaround)
            .max(room * kernel.config.dispatch_interval / 2.0);
        if kernel.fits_at_once() || filled > 0.5 || lifetime > refill {
            return None;
        }
        let evidence = format!(
            "A warp lasts only {}, so the SMs wait for new blocks and hold {} of the warps that fit.",
            counted(lifetime as u64, "cycle"),
            percent(filled)
        );
        let gain = self.filling_sms(filled, "Keeping them full");
        let advice = "Use larger blocks, or give each thread more elements.";
        Some(Finding::new("the rate at which blocks start", &evidence, gain, advice))
    }
}
