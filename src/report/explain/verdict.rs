//! Names the bottleneck. Each rule looks for one cause; the first that holds is the verdict.

use serde::Serialize;

use super::profile::{KernelProfile, ratio};
use super::what_if::{Speedups, WhatIf};
use super::words::{counted, grouped, percent, size, unit_name};
use crate::program::Op;
use crate::report::number::rounded;
use crate::stats::{Stall, Unit};

/// A unit this near its peak limits the kernel; ramp-up and the tail keep any from reaching 1.
const SATURATED: f64 = 0.7;
/// A what-if that gains this much has found a cause.
const GAIN: f64 = 1.25;

#[derive(Serialize)]
pub struct Finding {
    /// What the kernel is bound by.
    pub cause: String,
    pub evidence: String,
    pub advice: String,
}

fn finding(cause: &str, evidence: String, advice: &str) -> Option<Finding> {
    Some(Finding { cause: cause.into(), evidence, advice: advice.into() })
}

pub fn findings(kernel: &KernelProfile, speedups: &Speedups) -> Vec<Finding> {
    let busiest = kernel.units().first().copied().unwrap_or((Unit::Issue, 0.0));
    let facts = Facts { kernel, speedups, busiest };
    let rules = [
        Facts::bank_conflicts,
        Facts::bandwidth,
        Facts::congestion,
        Facts::divergence,
        Facts::pipe,
        Facts::barriers,
        Facts::uneven_work,
        Facts::block_turnaround,
    ];
    let mut found: Vec<Finding> = rules.iter().filter_map(|rule| rule(&facts)).collect();
    let few_blocks = facts.too_few_blocks();
    // The few SMs that do work may be saturated, and are then waiting for nothing.
    if found.is_empty() && (few_blocks.is_none() || busiest.1 < SATURATED * kernel.active_share()) {
        found.extend(facts.latency());
    }
    few_blocks.into_iter().chain(found).collect()
}

struct Facts<'a> {
    kernel: &'a KernelProfile,
    speedups: &'a Speedups,
    busiest: (Unit, f64),
}

impl Facts<'_> {
    fn speedup(&self, what_if: WhatIf) -> f64 {
        *self.speedups[what_if as usize].as_ref().unwrap_or(&1.0)
    }

    fn is_saturated(&self) -> bool {
        let (unit, share) = self.busiest;
        // A short kernel spends much of its time filling the DRAM's queues.
        share >= SATURATED || unit == Unit::Dram && self.speedup(WhatIf::TwiceTheDram) >= GAIN
    }

    fn too_few_blocks(&self) -> Option<Finding> {
        let (blocks, sms) = (self.kernel.blocks(), u64::from(self.kernel.config.sms));
        if self.is_saturated() || ratio(blocks, sms) > 0.8 {
            return None;
        }
        let idle = format!("no work for {} of the {sms} SMs", sms - blocks);
        let evidence = format!("A grid of {} has {idle}.", counted(blocks, "block"));
        let advice =
            format!("Launch at least {sms} blocks: use smaller ones, or give each less work.");
        finding("too few blocks", evidence, &advice)
    }

    fn bank_conflicts(&self) -> Option<Finding> {
        let (counters, speedup) =
            (&self.kernel.stats.counters, self.speedup(WhatIf::NoBankConflicts));
        if speedup < GAIN {
            return None;
        }
        let extra = rounded(ratio(counters.shared_bank_conflicts, counters.shared_requests), 2);
        let evidence = format!(
            "Conflicts add {extra} passes to the average shared access, and without them it \
             runs {speedup:.1} times as fast."
        );
        let advice =
            "Pad shared rows by one word, or let neighbouring lanes use neighbouring words.";
        finding("shared-memory bank conflicts", evidence, advice)
    }

    /// Sectors for each global request, if they are far more than a coalesced one needs.
    fn scatter(&self) -> Option<f64> {
        let (mut requests, mut sectors, mut fewest) = (0, 0, 0);
        for (inst, figures) in self.kernel.instructions() {
            let (Op::Load(access) | Op::Store(access)) = &inst.op else { continue };
            if figures.global_requests > 0 {
                requests += figures.global_requests;
                sectors += figures.global_sectors;
                fewest += (figures.executed_lanes * u64::from(access.bytes()) / 32)
                    .max(figures.global_requests);
            }
        }
        (ratio(sectors, fewest) >= 2.0).then(|| ratio(sectors, requests))
    }

    /// `advice`, unless the accesses are scattered, which then comes first.
    fn memory_finding(&self, cause: &str, evidence: String, advice: &str) -> Option<Finding> {
        let Some(sectors) = self.scatter() else { return finding(cause, evidence, advice) };
        let evidence =
            format!("{evidence} Accesses are scattered: {sectors:.1} sectors a request.");
        finding(cause, evidence, "Coalesce: let neighbouring lanes access neighbouring addresses.")
    }

    fn bandwidth(&self) -> Option<Finding> {
        let (unit, share) = self.busiest;
        let cause = match unit {
            _ if !self.is_saturated() => return None,
            Unit::Dram => "DRAM bandwidth",
            Unit::L2 => "L2 bandwidth",
            Unit::Interconnect => "the bandwidth between the SMs and L2",
            _ => return None,
        };
        let counters = &self.kernel.stats.counters;
        let bytes = match unit {
            Unit::Dram => counters.dram_read_bytes + counters.dram_write_bytes,
            _ => 32 * (counters.l2_read_sectors + counters.l2_write_sectors),
        };
        let rate = rounded(bytes as f64 / self.kernel.stats.timed.time_ns, 3);
        let evidence = format!(
            "The {} is at {} of its peak, moving {} at {rate} GB/s.",
            unit_name(unit),
            percent(share),
            size(bytes)
        );
        let advice = "Move fewer bytes: reuse data in registers or shared memory, fuse kernels, or use narrower types.";
        self.memory_finding(cause, evidence, advice)
    }

    /// Requests can queue at one bank, slice or address while the whole is far from its peak.
    fn congestion(&self) -> Option<Finding> {
        let (unloaded, loaded) = self.kernel.miss_latencies();
        if self.is_saturated() || loaded < 2.0 * unloaded || self.speedup(WhatIf::IdealMemory) < 2.0
        {
            return None;
        }
        let evidence = format!(
            "A load that misses L1 takes {} cycles, against {} on an idle GPU, though no unit is above {} of its peak.",
            grouped(loaded as u64),
            grouped(unloaded as u64),
            percent(self.busiest.1)
        );
        let advice =
            "Spread accesses and atomics over more addresses, and keep a warp's close together.";
        self.memory_finding("queues in the memory system", evidence, advice)
    }

    fn divergence(&self) -> Option<Finding> {
        let (counters, warp_size) = (&self.kernel.stats.counters, self.kernel.config.warp_size);
        let lanes = ratio(counters.thread_instructions, counters.warp_instructions);
        // The missing lanes of a partial warp are not divergence's doing.
        let loss = ratio(counters.threads_launched, counters.warps_launched) / lanes;
        if loss < 1.5 || loss < self.speedup(WhatIf::IdealMemory) {
            return None;
        }
        let evidence = format!(
            "Only {lanes:.1} of {warp_size} lanes are active in the average instruction; {} \
             of the branches split their warp.",
            percent(ratio(counters.divergent_branches, counters.branches))
        );
        let advice = "Give a warp's threads the same path and trip count, by sorting or regrouping the work.";
        finding("branch divergence", evidence, advice)
    }

    fn pipe(&self) -> Option<Finding> {
        let (unit, share) = self.busiest;
        let name = unit_name(unit);
        let verb = if unit == Unit::Issue { "are at {} of their" } else { "is at {} of its" };
        let evidence = format!("The {name} {} peak.", verb.replace("{}", &percent(share)));
        let cause = format!("the {name}");
        let advice = match unit {
            _ if !self.is_saturated() => return None,
            Unit::Dram | Unit::L2 | Unit::Interconnect => return None,
            Unit::LoadStore => {
                let advice =
                    "Keep values in registers, and use fewer, wider accesses such as float4.";
                return self.memory_finding(&cause, evidence, advice);
            }
            Unit::Issue => {
                "Issue fewer instructions: unroll loops, and give each thread more elements."
            }
            Unit::Fp64 => "Use float where it will do, and look for constants that lack their f.",
            Unit::Sfu => "Hoist divisions, roots, special functions and conversions out of loops.",
            Unit::Int | Unit::Scalar => {
                "Simplify index arithmetic: 32-bit indices, and no division by a variable."
            }
            Unit::Fp32 | Unit::Half => {
                "Only less arithmetic will help: fuse it into FMAs, or lower the precision."
            }
        };
        finding(&cause, evidence, advice)
    }

    fn barriers(&self) -> Option<Finding> {
        let share = self.kernel.stall_share(Stall::Barrier);
        // Warps at a barrier may only be waiting for another's loads.
        let memory_gain = self.speedup(WhatIf::IdealMemory);
        if self.is_saturated() || share < 0.3 || memory_gain * (1.0 - share).max(0.5) > 1.0 {
            return None;
        }
        let evidence = format!("Warps spend {} of their time at barriers.", percent(share));
        let advice = "Even out the work between barriers, use fewer of them, or use smaller blocks so that others can run meanwhile.";
        finding("barriers", evidence, advice)
    }

    fn uneven_work(&self) -> Option<Finding> {
        let kernel = self.kernel;
        let used = ratio(kernel.blocks(), kernel.config.sms.into()).min(1.0);
        let idle = 1.0 - kernel.active_share() / used;
        if self.is_saturated()
            || idle < 0.4
            || self.block_turnaround().is_some()
            || kernel.launches > 1
        {
            return None;
        }
        let evidence =
            format!("The SMs that get blocks are empty for {} of the time.", percent(idle));
        finding(
            "uneven work among the SMs",
            evidence,
            "Split the work into more blocks of more even length.",
        )
    }

    fn block_turnaround(&self) -> Option<Finding> {
        let kernel = self.kernel;
        let allowed = f64::from(kernel.blocks_per_sm() * kernel.occupancy().warps_per_block);
        let filled = kernel.resident_warps() * kernel.active_share() / allowed;
        let lifetime = ratio(kernel.warp_cycles(), kernel.stats.counters.warps_launched);
        let room = f64::from(kernel.config.sms * kernel.blocks_per_sm());
        let refill = f64::from(kernel.config.dispatch_turnaround)
            .max(room * kernel.config.dispatch_interval / 2.0);
        if self.is_saturated() || kernel.fits_at_once() || filled > 0.5 || lifetime > refill {
            return None;
        }
        let evidence = format!(
            "A warp lasts only {}, so the SMs wait for new blocks and hold {} of the warps that fit.",
            counted(lifetime as u64, "cycle"),
            percent(filled)
        );
        finding(
            "the rate at which blocks start",
            evidence,
            "Use larger blocks, or give each thread more elements.",
        )
    }

    fn latency(&self) -> Option<Finding> {
        let kernel = self.kernel;
        let waits = |(stall, _): &(Stall, f64)| {
            !matches!(stall, Stall::Selected | Stall::NotSelected | Stall::Barrier)
        };
        let (stall, share) = kernel.stalls().into_iter().find(waits).unwrap_or((Stall::Wait, 0.0));
        let (cause, awaited, remedy) = match stall {
            Stall::LongScoreboard | Stall::LgThrottle => {
                ("memory latency", "global memory", "more independent loads in each thread")
            }
            Stall::Drain => ("memory latency", "their last stores", "more work in each thread"),
            Stall::ShortScoreboard | Stall::MioThrottle => (
                "instruction latency",
                "shared memory and special functions",
                "more independent work in each thread",
            ),
            Stall::BranchResolving => ("branch latency", "branches", "unrolled loops"),
            Stall::ImcMiss => ("constant-cache latency", "constants", "less constant data"),
            Stall::Membar => ("fence latency", "fences", "fewer or narrower fences"),
            Stall::Sleeping => ("the latency of nanosleep", "nanosleep", "shorter sleeps"),
            Stall::Misc => ("the latency of printf", "printf", "fewer calls of it"),
            _ => (
                "instruction latency",
                "the results of earlier instructions",
                "more independent work in each thread",
            ),
        };
        let evidence = format!(
            "Warps spend {} of their time waiting for {awaited} ({}), and no unit is above {} of its peak.",
            percent(share),
            stall.name(),
            percent(self.busiest.1)
        );
        let advice = match (self.speedup(WhatIf::TwiceTheWarps) >= GAIN, kernel.fits_at_once()) {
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
            Stall::LongScoreboard | Stall::LgThrottle => {
                self.memory_finding(cause, evidence, &advice)
            }
            _ => finding(cause, evidence, &advice),
        }
    }
}
