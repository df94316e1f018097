//! The launches of one point, gathered by kernel.

use std::sync::Arc;

use super::copies::charge_waits_to_their_groups;
use super::products::TENSOR_PIPE;
use super::words::listed;
use crate::config::{BlockNeeds, GpuConfig, Occupancy};
use crate::diagnostic::Diagnostic;
use crate::exec::barriers_used;
use crate::gpu::{Kernel, Launch};
use crate::program::{Callee, Inst, Op, is_called, plain_name};
use crate::stats::{InstructionFigures, Recording, Stall, Stats, Unit};

#[derive(Default)]
pub struct Profile {
    /// In the order of their first launches.
    pub kernels: Vec<KernelProfile>,
}

/// All the launches of one kernel.
pub struct KernelProfile {
    pub(super) kernel: Kernel,
    pub(super) config: GpuConfig,
    pub(super) launches: u64,
    pub(super) stats: Stats,
    /// By index in the lowered program.
    pub(super) figures: Vec<InstructionFigures>,
    pub(super) longest: Longest,
}

/// The launch that took the most cycles.
pub struct Longest {
    /// Counted from 1 among its kernel's launches.
    pub number: u64,
    pub launch: Launch,
    pub cycles: u64,
    pub recording: Arc<Recording>,
}

impl Profile {
    pub fn add(&mut self, config: &GpuConfig, kernel: &Kernel, launch: &Launch, stats: &Stats) {
        let recording = stats.recording.clone().unwrap_or_default();
        let cycles = stats.timed.cycles;
        let longest = |number| Longest {
            number,
            launch: launch.clone(),
            cycles,
            recording: recording.clone(),
        };
        let at = self.kernels.iter().position(|known| known.is_of(kernel)).unwrap_or_else(|| {
            self.kernels.push(KernelProfile {
                kernel: kernel.clone(),
                config: config.clone(),
                launches: 0,
                stats: Stats::default(),
                figures: vec![InstructionFigures::default(); recording.instructions.len()],
                longest: longest(1),
            });
            self.kernels.len() - 1
        });
        let profile = &mut self.kernels[at];
        profile.launches += 1;
        profile.stats.add(stats);
        profile
            .figures
            .iter_mut()
            .zip(&recording.instructions)
            .for_each(|(sum, more)| sum.add(more));
        charge_waits_to_their_groups(&kernel.program().insts, &mut profile.figures);
        if cycles > profile.longest.cycles {
            profile.longest = longest(profile.launches);
        }
    }

    /// The index of the kernel that took longest, among those called `name` if one is given.
    pub fn focus(&self, name: Option<&str>) -> Result<usize, Diagnostic> {
        let is_named = |kernel: &KernelProfile, name| is_called(&kernel.kernel.entry().name, name);
        let named = (0..self.kernels.len())
            .filter(|&at| name.is_none_or(|name| is_named(&self.kernels[at], name)));
        named.rev().max_by_key(|&at| self.kernels[at].cycles()).ok_or_else(|| match name {
            Some(name) => Diagnostic::new(format!("this point launches no kernel `{name}`"))
                .suggest(name, self.kernels.iter().map(KernelProfile::name)),
            None => Diagnostic::new("this point launches no kernel, other than to warm up")
                .help("add a step with `kernel`, or choose another point with --set"),
        })
    }
}

pub fn ratio(count: u64, out_of: u64) -> f64 {
    count as f64 / out_of.max(1) as f64
}

impl KernelProfile {
    /// As the CUDA source has it.
    pub(super) fn name(&self) -> String {
        plain_name(&self.kernel.entry().name)
    }

    /// Each step compiles its kernel apart, and so does each what-if.
    fn is_of(&self, other: &Kernel) -> bool {
        let (own, theirs) = (self.kernel.module(), other.module());
        self.kernel.entry().name == other.entry().name
            && self.kernel.registers() == other.registers()
            && (Arc::ptr_eq(own, theirs) || own.source.text() == theirs.source.text())
    }

    /// How many times as fast this kernel is in another run of the point.
    pub fn speedup_in(&self, other: &Profile) -> Option<f64> {
        let namesakes = other
            .kernels
            .iter()
            .filter(|known| known.kernel.entry().name == self.kernel.entry().name);
        // The estimate of its registers may change when it does not spill.
        let other = namesakes.min_by_key(|known| !known.is_of(&self.kernel))?;
        Some(ratio(self.cycles(), other.cycles()))
    }

    pub fn config(&self) -> &GpuConfig {
        &self.config
    }

    pub fn cycles(&self) -> u64 {
        self.stats.timed.cycles
    }

    /// The instructions that were issued.
    pub(super) fn instructions(&self) -> impl Iterator<Item = (&Inst, &InstructionFigures)> {
        self.kernel
            .program()
            .insts
            .iter()
            .zip(&self.figures)
            .filter(|(_, figures)| figures.issues > 0)
    }

    /// Whether it issued such an instruction.
    pub(super) fn issues(&self, is_wanted: impl Fn(&Op) -> bool) -> bool {
        self.instructions().any(|(inst, _)| is_wanted(&inst.op))
    }

    /// The functions behind [`Stall::Misc`] that it calls, such as "malloc and free".
    pub(super) fn slow_calls(&self) -> String {
        let known =
            [(Callee::Printf, "printf"), (Callee::Malloc, "malloc"), (Callee::Free, "free")];
        let calls =
            |callee| self.issues(|op| matches!(op, Op::Call(call) if call.callee == callee));
        let called = known.into_iter().filter(|&(callee, _)| calls(callee));
        listed(called.map(|(_, name)| name.into()).collect())
    }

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
