//! The limits that lie in the memory system.

use super::{CLEAR_GAIN, Facts, Finding, Gain, SATURATED, WORTH_NAMING};
use crate::report::explain::accesses::SECTOR_BYTES;
use crate::report::explain::what_if::WhatIf;
use crate::report::explain::words::{percent, size};
use crate::report::number::{grouped, rounded};
use crate::stats::Unit;

/// Those that all the SMs share.
pub const UNITS: [Unit; 3] = [Unit::Interconnect, Unit::L2, Unit::Dram];
pub const QUEUES: &str = "queues in the memory system";
/// A launch that lasts fewer trips to memory than this is mostly its start and its end.
const FEW_TRIPS: f64 = 4.0;
/// However short the launch, a unit that is needed for less of it is not near its peak.
const LEAST_NEAR_PEAK: f64 = 0.6;

impl Facts<'_> {
    /// The highest load among the units that the SMs share.
    pub(super) fn memory_load(&self) -> f64 {
        self.highest_load(|unit| UNITS.contains(&unit))
    }

    /// What the launches wrote and left in L2.
    fn unwritten_bytes(&self) -> u64 {
        self.kernel.stats.timed.unwritten_bytes.try_into().unwrap_or(0)
    }

    /// The share of the time that a unit needs for the kernel's bytes, those left in L2 included.
    pub(super) fn needed_share(&self, unit: Unit) -> f64 {
        let config = &self.kernel.config;
        let writing_ns = self.unwritten_bytes() as f64 / config.dram_sustained_gbps();
        let owed =
            if unit == Unit::Dram { writing_ns / self.kernel.stats.timed.time_ns } else { 0.0 };
        self.load(unit) + owed
    }

    /// How many times an average launch could wait for a load that misses L1, on an idle GPU.
    fn trips(&self) -> f64 {
        let kernel = self.kernel;
        kernel.cycles() as f64 / kernel.launches as f64 / kernel.miss_latencies().0
    }

    /// No kernel moves anything while its first loads are on their way.
    fn is_near_peak(&self, unit: Unit) -> bool {
        let after_first_trip = 1.0 - 1.0 / self.trips();
        self.needed_share(unit) >= LEAST_NEAR_PEAK.max(SATURATED * after_first_trip)
    }

    /// Ideal memory also moves no bytes, which no hiding of latency can match.
    pub(super) fn ending_memory_waits(&self) -> Gain {
        let moving = self.memory_load();
        Gain::at_most(self.speedup(WhatIf::IdealMemory).min(1.0 / moving), "Hiding all those waits")
    }

    pub(super) fn saturated_memory(&self) -> Option<Unit> {
        let by_need = |a: &Unit, b: &Unit| self.needed_share(*a).total_cmp(&self.needed_share(*b));
        let unit = UNITS.into_iter().max_by(by_need)?;
        let gains_from_dram = self.speedup(WhatIf::TwiceTheDram) >= CLEAR_GAIN;
        let is_held_by_dram = self.busiest.0 == Unit::Dram && gains_from_dram;
        self.is_near_peak(unit).then_some(unit).or(is_held_by_dram.then_some(Unit::Dram))
    }

    /// `is_sound` if no other cause was found.
    pub(super) fn bandwidth(&self, is_sound: bool) -> Option<Finding> {
        let unit = self.saturated_memory()?;
        let halving =
            Gain::at_most(self.speedup(WhatIf::IdealMemory).min(2.0), "Halving that traffic");
        let (cause, gain) = match unit {
            Unit::Dram => ("DRAM bandwidth", self.gain(WhatIf::TwiceTheDram)),
            Unit::L2 => ("L2 bandwidth", halving),
            _ => ("the bandwidth between the SMs and L2", halving),
        };
        let fewer_bytes = match self.products {
            Some(_) => "give each block a larger tile, fuse kernels, or use narrower types",
            None => "reuse data in registers or shared memory, fuse kernels, or use narrower types",
        };
        let evidence = self.traffic(unit);
        if !is_sound || !self.is_near_peak(unit) || unit != Unit::Dram && self.rereads_from_l2() {
            return Some(Finding::new(
                cause,
                &evidence,
                gain,
                &format!("Move fewer bytes: {fewer_bytes}."),
            ));
        }
        let advice = format!(
            "There is little to mend. Only moving fewer bytes would help much: {fewer_bytes}."
        );
        let headline = match self.load(unit) >= SATURATED {
            true => format!("The kernel is near what memory allows: it is bound by {cause}."),
            false => "The kernel is near what memory allows.".into(),
        };
        let mut finding = Finding { headline, ..Finding::new(cause, &evidence, gain, &advice) };
        // The writes that a launch leaves to the next gain nothing within it.
        if gain.speedup < WORTH_NAMING {
            finding.evidence = evidence;
        }
        Some(finding.of_warps(", which is enough to keep memory busy."))
    }

    /// Whether it reads far more from L2 than it fetches from DRAM or writes.
    fn rereads_from_l2(&self) -> bool {
        let counters = &self.kernel.stats.counters;
        let once = counters.dram_read_bytes / SECTOR_BYTES + counters.l2_write_sectors;
        counters.l2_read_sectors > 3 * once
    }

    fn traffic(&self, unit: Unit) -> String {
        let kernel = self.kernel;
        let bytes = match unit {
            Unit::Dram => kernel.dram_bytes(),
            _ => kernel.l2_bytes(),
        };
        let mut text = format!(
            "{}{} is busy {} of the time, and moves {} at {}",
            if unit == Unit::Interconnect { "The " } else { "" },
            unit.name(),
            percent(self.load(unit)),
            size(bytes),
            rounded(bytes as f64 / kernel.stats.timed.time_ns, 3)
        );
        text += &match unit {
            Unit::Dram => {
                format!(" GB/s, of a nominal {} GB/s.", rounded(kernel.config.dram_gbps, 4))
            }
            _ => " GB/s.".into(),
        };
        if unit == Unit::Dram && 10 * self.unwritten_bytes() > bytes {
            text += &format!(
                " Writing the {} that the kernel leaves in L2 would take another {}.",
                size(self.unwritten_bytes()),
                percent(self.needed_share(unit) - self.load(unit))
            );
        }
        if self.needed_share(unit) < SATURATED && self.is_near_peak(unit) {
            let wait = percent(1.0 / self.trips());
            text += &format!(" The wait for the first loads takes {wait} of the time.");
        }
        text + &self.busiest_line()
    }

    /// A sentence, with a space before it.
    fn busiest_line(&self) -> String {
        let sectors = self.accesses.total(|_, it| it.global_sectors + it.other_sectors);
        sectors.map_or(String::new(), |most| format!(" The busiest line is {}.", most.place))
    }

    /// Requests can queue at one bank or slice while the whole is far from its peak.
    pub(super) fn congestion(&self) -> Option<Finding> {
        let (unloaded, loaded) = self.kernel.miss_latencies();
        if loaded < 2.0 * unloaded || self.speedup(WhatIf::IdealMemory) < 2.0 {
            return None;
        }
        Some(self.too_short().unwrap_or_else(|| self.queueing_loads()))
    }

    pub(super) fn queueing_loads(&self) -> Finding {
        let (unloaded, loaded) = self.kernel.miss_latencies();
        let evidence = format!(
            "A load that misses L1 takes {} cycles, against {} on an idle GPU, though {}.{}",
            grouped(loaded as u64),
            grouped(unloaded as u64),
            self.nothing_is_busy(),
            self.busiest_line()
        );
        let advice = "Its requests come in bursts, or crowd into a few of L2's slices or DRAM's banks. \
            Make fewer, and let blocks that run together use different, neighbouring lines.";
        let finding = Finding::new(QUEUES, &evidence, self.ending_memory_waits(), advice);
        finding.of_warps(". More would only lengthen the queues.")
    }

    /// For a kernel that waits for memory.
    pub(super) fn too_short(&self) -> Option<Finding> {
        if self.trips() >= FEW_TRIPS || self.kernel.stats.counters.missed_loads == 0 {
            return None;
        }
        let evidence = format!(
            "A launch lasts only {} times as long as one load that misses L1, so its warps mostly wait for their first loads.",
            rounded(self.trips(), 2)
        );
        let advice = "Give each launch more data, or fuse it with the kernel before or after.";
        let finding = Finding::new(
            "the latency of its first loads",
            &evidence,
            self.ending_memory_waits(),
            advice,
        );
        let headline = "The kernel is too short to keep memory busy.".into();
        Some(Finding { headline, ..finding }.of_warps(", and none lasts long."))
    }
}
