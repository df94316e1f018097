//! Names the bottleneck. Each rule looks for one cause; the first that holds is the verdict.

use serde::Serialize;

use super::accesses::{Accesses, SECTOR_BYTES, Total};
use super::lines::Lines;
use super::profile::{KernelProfile, ratio};
use super::what_if::{Speedups, WhatIf};
use super::words::{counted, grouped, percent, size, unit_name};
use crate::report::number::rounded;
use crate::stats::{Stall, Unit};

/// A unit this near its peak limits the kernel; ramp-up and the tail keep any from reaching 1.
const SATURATED: f64 = 0.7;
/// A what-if that gains this much has found a cause.
const GAIN: f64 = 1.25;

/// The cause for which more warps would only lengthen a queue.
pub const ATOMICS: &str = "global atomics";
const MEMORY_QUEUES: &str = "queues in the memory system";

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

pub fn findings(kernel: &KernelProfile, lines: &Lines, speedups: &Speedups) -> Vec<Finding> {
    let busiest = kernel.units().first().copied().unwrap_or((Unit::Issue, 0.0));
    let facts = Facts { kernel, accesses: Accesses { kernel, lines }, speedups, busiest };
    // The other rules would take the wait for one address for latency, or for idle SMs.
    if let Some(atomics) = facts.atomics() {
        return vec![atomics];
    }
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
        found.extend(facts.waiting());
    }
    few_blocks.into_iter().chain(found).collect()
}

struct Facts<'a> {
    kernel: &'a KernelProfile,
    accesses: Accesses<'a>,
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

    /// No figure tells which addresses were updated, so this rules the other causes out.
    fn atomics(&self) -> Option<Finding> {
        let (kernel, config, counters) =
            (self.kernel, &self.kernel.config, &self.kernel.stats.counters);
        let Total { amount: updates, place } = self.accesses.global_updates()?;
        // The share of the time that the updates would take at one address, each a read and a write.
        let turn = config.l2_atomic_interval.max(2.0 * SECTOR_BYTES as f64 / config.l2_slice_bytes);
        let in_turn = turn * ratio(updates, kernel.cycles());
        // The share that the loads would take if they queued for nothing.
        let loading = ratio(counters.missed_loads, kernel.warp_cycles())
            * kernel.miss_latencies().0
            * kernel.active_share();
        let outnumber_the_rest = updates >= self.accesses.global_sectors();
        let are_to_blame = match (self.is_saturated(), self.busiest.0) {
            (true, Unit::L2 | Unit::Interconnect) => outnumber_the_rest,
            (true, _) => false,
            (false, _) => {
                self.speedup(WhatIf::IdealMemory) >= 2.0
                    && loading < 0.5
                    && (outnumber_the_rest || self.accesses.scatter().is_none())
            }
        };
        if in_turn < 0.5 || !are_to_blame {
            return None;
        }
        let evidence = format!(
            "They make {}, most at {place}, and L2 applies those to one address one at a time.",
            counted(updates, "update")
        );
        let advice = "Combine values within each warp and block before one atomic, or spread the updates over more addresses.";
        finding(ATOMICS, evidence, advice)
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
        let kinds = [
            (
                false,
                "accesses",
                "Pad shared rows by one word, or let neighbouring lanes use neighbouring words.",
            ),
            (
                true,
                "atomics",
                "Lanes that update one word take turns: combine their values with shuffles first, or spread them over more words.",
            ),
        ];
        let kinds = kinds.into_iter().filter_map(|(of_atomics, noun, advice)| {
            Some((self.accesses.conflicts(of_atomics)?, noun, advice))
        });
        let (Total { place, .. }, noun, advice) = kinds.max_by_key(|(total, ..)| total.amount)?;
        let extra = rounded(ratio(counters.shared_bank_conflicts, counters.shared_requests), 2);
        let evidence = format!(
            "Conflicts add {extra} passes to the average shared access, and without them it \
             runs {speedup:.1} times as fast. The {noun} at {place} have the most."
        );
        finding("shared-memory bank conflicts", evidence, advice)
    }

    /// `advice`, unless the accesses are mostly local or are scattered, which then comes first.
    fn memory_finding(&self, cause: &str, evidence: String, advice: &str) -> Option<Finding> {
        if let Some(Total { amount, place }) = self.accesses.heavy_local_bytes() {
            let evidence = format!(
                "{evidence} Most accesses are to local memory: {}, most at {place}.",
                size(amount)
            );
            let advice = "Keep a thread's arrays out of local memory: index them only with constants, so that they stay in registers, or shrink them, or use shared memory.";
            return finding(cause, evidence, advice);
        }
        let Some(sectors) = self.accesses.scatter() else {
            return finding(cause, evidence, advice);
        };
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
            _ => SECTOR_BYTES * (counters.l2_read_sectors + counters.l2_write_sectors),
        };
        let rate = rounded(bytes as f64 / self.kernel.stats.timed.time_ns, 3);
        let overhead = match unit {
            Unit::Dram => format!(
                " Its own overheads keep it below its nominal {} GB/s.",
                self.kernel.config.dram_gbps
            ),
            _ => String::new(),
        };
        let evidence = format!(
            "The {} is busy {} of the time, and moves {} at {rate} GB/s.{overhead}",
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
        self.memory_finding(MEMORY_QUEUES, evidence, advice)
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
        self.unit_finding(unit, evidence).filter(|_| self.is_saturated())
    }

    /// `None` for a unit outside the SMs.
    fn unit_finding(&self, unit: Unit, evidence: String) -> Option<Finding> {
        let cause = format!("the {}", unit_name(unit));
        let advice = match unit {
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

    /// When no unit is saturated, the largest stall names the cause.
    fn waiting(&self) -> Option<Finding> {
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
                use Unit::{Fp32, Fp64, Half, Int, Scalar, Sfu};
                let is_pipe = |&(unit, _): &(Unit, f64)| {
                    matches!(unit, Fp32 | Int | Fp64 | Sfu | Half | Scalar)
                };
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
