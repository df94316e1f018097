//! What follows from the keys, and the checks that involve several of them.

use super::GpuConfig;
use crate::diagnostic::Diagnostic;

/// A scheduler keeps its warps in one 64-bit mask.
const MAX_WARPS_PER_SCHEDULER: u32 = 64;

/// The sizes of shared memory that CUDA carves out of L1 (CUDA Programming Guide).
const CARVE_OUTS_KIB: [u32; 10] = [0, 8, 16, 32, 64, 100, 132, 164, 196, 228];

impl GpuConfig {
    /// The schedulers of an SM at the chosen warp size.
    pub(crate) fn schedulers(&self) -> u32 {
        (self.sm_schedulers * self.sm_native_warp_size / self.warp_size).max(1)
    }

    pub(crate) fn max_warps(&self) -> u32 {
        self.sm_max_threads / self.warp_size
    }

    /// The warps that an SM has room for, which `ideal.occupancy_factor` multiplies.
    pub(crate) fn warp_slots(&self) -> u32 {
        self.max_warps() * self.ideal_occupancy_factor
    }

    pub(crate) fn compacts(&self) -> bool {
        self.compaction != "none"
    }

    /// The compute capability as nvcc writes it, such as 86.
    pub(crate) fn architecture(&self) -> u32 {
        (self.compute_capability * 10.0).round() as u32
    }

    pub(crate) fn dram_bytes(&self) -> u64 {
        (self.dram_gib * f64::from(1 << 30)) as u64
    }

    /// The most that DRAM sustains, in bytes a nanosecond.
    pub(crate) fn dram_sustained_gbps(&self) -> f64 {
        self.dram_gbps * self.dram_efficiency
    }

    /// The most shared memory that a block can ask for.
    pub(crate) fn max_block_shared_bytes(&self) -> u64 {
        (self.shared_max_kib * 1024).saturating_sub(self.shared_reserved_bytes).into()
    }

    pub(crate) fn cycles_in(&self, nanoseconds: f64) -> f64 {
        nanoseconds * self.clock_mhz / 1000.0
    }

    pub(crate) fn nanoseconds_in(&self, cycles: u64) -> f64 {
        cycles as f64 * 1000.0 / self.clock_mhz
    }

    /// The policy that `key` chooses, as a message names it.
    pub(crate) fn name_policy(&self, key: &str) -> String {
        let name = self.get(key).map(|name| name.to_string()).unwrap_or_default();
        format!("the policy `{name}` of `gpu.{key}`")
    }

    /// From a request leaving an SM to the earliest that its answer can arrive.
    pub(crate) fn l2_round_trip(&self) -> u32 {
        2 * self.noc_latency + self.l2_latency
    }

    /// How far an SM can run ahead without missing anything that the rest of the GPU tells it.
    pub(crate) fn window(&self) -> u32 {
        self.engine_window.min(self.l2_round_trip()).min(self.dispatch_turnaround)
    }

    /// The L1 that is left for data when an SM's blocks hold `shared_bytes` in all.
    pub(crate) fn l1_bytes(&self, shared_bytes: u64) -> u32 {
        let fits = |kib: &u32| u64::from(*kib) * 1024 >= shared_bytes;
        let step = CARVE_OUTS_KIB.into_iter().find(fits).unwrap_or(u32::MAX);
        let carve_out = if self.l1_carve_out { step.min(self.shared_max_kib) } else { 0 };
        let left = self.l1_kib.saturating_sub(carve_out).max(1);
        (left - self.l1_reserved_kib.min(left / 4)) * 1024
    }

    /// Refuses keys that contradict each other.
    pub(crate) fn validate(&self) -> Result<(), Diagnostic> {
        let warps = self.max_warps().div_ceil(self.schedulers()) * self.ideal_occupancy_factor;
        let rules = [
            (self.max_warps() >= 1, "`gpu.sm.max_threads` is less than one warp", "raise it"),
            (
                warps <= MAX_WARPS_PER_SCHEDULER,
                "`gpu.sm.max_threads` gives each scheduler more than the limit of 64 warps",
                "lower it or `gpu.ideal.occupancy_factor`, or raise `gpu.sm.schedulers` or \
                 `gpu.sm.native_warp_size`",
            ),
            (
                self.l2_slices.is_multiple_of(self.l2_halves),
                "`gpu.l2.slices` cannot be split between two halves",
                "make it even, or set `gpu.l2.halves = 1`",
            ),
            (
                self.l2_kib * 8 >= self.l2_slices,
                "`gpu.l2.kib` leaves less than a line for each of `gpu.l2.slices`",
                "raise the one or lower the other",
            ),
            (
                self.dram_refresh_ns < self.dram_refresh_interval_ns,
                "`gpu.dram.refresh_ns` fills all of `gpu.dram.refresh_interval_ns`",
                "make the refresh shorter than its interval",
            ),
            (
                !(self.compacts() && self.independent_switch_on_stall),
                "`gpu.compaction` cannot be combined with `gpu.independent.switch_on_stall`",
                "turn one off: packed warps must stay on their path",
            ),
        ];
        match rules.into_iter().find(|(holds, ..)| !holds) {
            Some((_, problem, remedy)) => Err(Diagnostic::new(problem).help(remedy)),
            None => Ok(()),
        }
    }
}
