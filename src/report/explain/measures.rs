//! The shares, occupancies and latencies that follow from a kernel's counters.

use super::accesses::SECTOR_BYTES;
use super::products::TENSOR_PIPE;
use super::profile::{KernelProfile, ratio};
use crate::config::{BlockNeeds, Occupancy};
use crate::exec::barriers_used;
use crate::stats::{Stall, Unit};

impl KernelProfile {
    pub(super) fn warp_cycles(&self) -> u64 {
        self.stats.counters.stalls.iter().sum()
    }

    pub(super) fn stall_share(&self, stall: Stall) -> f64 {
        ratio(self.stats.counters.stalls[stall as usize], self.warp_cycles())
    }

    /// The reasons that occurred and their shares, largest first.
    pub(super) fn stalls(&self) -> Vec<(Stall, f64)> {
        descending(Stall::ALL.map(|stall| (stall, self.stall_share(stall))))
    }

    /// The units that were used and how near each came to its peak, nearest first.
    pub(super) fn units(&self) -> Vec<(Unit, f64)> {
        descending(Unit::all().map(|unit| (unit, self.stats.utilisation(unit))))
    }

    /// The share of a warp's threads that are active in the average instruction. The lanes that
    /// a partial warp never had do not count.
    pub(super) fn lane_share(&self) -> f64 {
        let counters = &self.stats.counters;
        let active = ratio(counters.thread_instructions, counters.warp_instructions);
        (active / ratio(counters.threads_launched, counters.warps_launched)).min(1.0)
    }

    /// The share of the SMs' cycles in which they held a warp.
    pub(super) fn active_share(&self) -> f64 {
        ratio(self.stats.counters.active_sm_cycles, self.stats.timed.sm_cycles)
    }

    /// How near a unit of the SMs comes to its peak while they hold a warp.
    pub(super) fn use_while_active(&self, unit: Unit) -> f64 {
        (self.stats.utilisation(unit) / self.active_share()).min(1.0)
    }

    /// On average, in an SM that has any.
    pub(super) fn resident_warps(&self) -> f64 {
        ratio(self.warp_cycles(), self.stats.counters.active_sm_cycles)
    }

    pub(super) fn achieved_occupancy(&self) -> f64 {
        self.resident_warps() / f64::from(self.config.max_warps())
    }

    /// Read and written.
    pub(super) fn dram_bytes(&self) -> u64 {
        self.stats.counters.dram_read_bytes + self.stats.counters.dram_write_bytes
    }

    /// Read and written.
    pub(super) fn l2_bytes(&self) -> u64 {
        SECTOR_BYTES * (self.stats.counters.l2_read_sectors + self.stats.counters.l2_write_sectors)
    }

    pub(super) fn blocks(&self) -> u64 {
        self.longest.launch.grid.iter().product()
    }

    pub(super) fn needs(&self) -> BlockNeeds {
        let launch = &self.longest.launch;
        BlockNeeds {
            threads: launch.block.iter().product::<u64>() as u32,
            registers: self.kernel.registers(),
            shared_bytes: u64::from(self.kernel.entry().shared_bytes) + launch.shared_bytes,
            barriers: barriers_used(self.kernel.program()),
        }
    }

    pub(super) fn occupancy(&self) -> Occupancy {
        Occupancy::of(&self.config, self.needs())
    }

    /// The blocks that an SM may hold, with the step's own limit.
    pub(super) fn blocks_per_sm(&self) -> u32 {
        let limit = self.longest.launch.max_blocks_per_sm.unwrap_or(u32::MAX);
        self.occupancy().blocks_per_sm().min(limit)
    }

    /// The warps of those blocks.
    pub(super) fn allowed_warps(&self) -> u32 {
        self.blocks_per_sm() * self.occupancy().warps_per_block
    }

    /// Whether the whole grid is resident at once, so that more room would add no warps.
    pub(super) fn fits_at_once(&self) -> bool {
        self.blocks() <= u64::from(self.config.sms) * u64::from(self.blocks_per_sm())
    }

    /// The cycles of a load that misses L1: on an idle GPU, and on average in this kernel.
    pub(super) fn miss_latencies(&self) -> (f64, f64) {
        let (config, counters) = (&self.config, &self.stats.counters);
        let l2_misses = 1.0 - ratio(counters.l2_hit_sectors, counters.l2_read_sectors);
        let unloaded = f64::from(config.l1_latency + config.l2_round_trip())
            + f64::from(config.l2_far_latency * (config.l2_halves - 1)) / 2.0
            + l2_misses * config.cycles_in(config.dram_latency_ns + config.dram_activate_ns);
        (unloaded, ratio(counters.missed_load_cycles, counters.missed_loads).max(unloaded))
    }

    /// The resident warps at which the busiest unit would reach its peak. By Little's law that is
    /// its peak rate times the time that an instruction takes when it queues for nothing.
    pub(super) fn warps_needed(&self) -> f64 {
        use Stall::{LgThrottle, LongScoreboard, MathPipeThrottle, MioThrottle, NotSelected};
        let (unloaded, loaded) = self.miss_latencies();
        let throttled = [NotSelected, MathPipeThrottle, LgThrottle, MioThrottle];
        let queueing = throttled.map(|stall| self.stall_share(stall)).iter().sum::<f64>()
            + self.stall_share(LongScoreboard) * (1.0 - unloaded / loaded);
        let busiest = self.units().first().map_or(1.0, |&(_, share)| share);
        let resident = self.resident_warps() * self.active_share();
        // A product holds its pipe for long, and a warp that waits for its own is in no queue.
        let multiplying = (self.stats.utilisation(TENSOR_PIPE)
            * f64::from(self.config.schedulers()))
        .min(resident * self.stall_share(MathPipeThrottle));
        (resident * (1.0 - queueing) + multiplying) / busiest
    }
}

fn descending<T>(shares: impl IntoIterator<Item = (T, f64)>) -> Vec<(T, f64)> {
    let mut shares: Vec<_> = shares.into_iter().filter(|&(_, share)| share > 0.0).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}
