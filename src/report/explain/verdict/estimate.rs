//! What a what-if that was not run might gain, from the counters of the one run.

use super::{Facts, SATURATED, memory};
use crate::report::explain::accesses::{SECTOR_BYTES, is_local, is_shared_atomic};
use crate::report::explain::profile::ratio;
use crate::report::explain::what_if::WhatIf;
use crate::stats::{InstructionFigures, Stall, Unit};

/// No estimate leaves less of the time than this.
const LEAST_LEFT: f64 = 0.02;

impl Facts<'_> {
    pub(super) fn estimate(&self, what_if: WhatIf) -> f64 {
        let (kernel, counters) = (self.kernel, &self.kernel.stats.counters);
        let sum =
            |count: fn(&InstructionFigures) -> u64| kernel.figures.iter().map(count).sum::<u64>();
        let left = match what_if {
            WhatIf::IdealMemory => {
                let waits =
                    [Stall::LongScoreboard, Stall::LgThrottle, Stall::Drain, Stall::Mbarrier];
                let waiting: f64 = waits.map(|stall| kernel.stall_share(stall)).iter().sum();
                (1.0 - waiting)
                    .max(self.highest_load(|unit| matches!(unit, Unit::Issue | Unit::Pipe(_))))
            }
            WhatIf::Coalescing => {
                let wasted = ratio(sum(|it| it.excess_sectors), sum(|it| it.global_sectors));
                self.left_without_traffic(wasted, sum(|it| it.excess_sectors))
            }
            WhatIf::NoBankConflicts => self.left_without_passes(counters.shared_bank_conflicts),
            WhatIf::ConstantBroadcast => self.left_without_passes(
                sum(|it| it.constant_replays) * u64::from(kernel.config.constant_passes),
            ),
            WhatIf::FreeSharedAtomics => {
                let atomics =
                    kernel.instructions().filter(|(inst, it)| is_shared_atomic(&inst.op, it));
                let turns: u64 = atomics.map(|(_, it)| it.bank_conflicts).sum();
                self.left_without_passes(turns * u64::from(kernel.config.shared_atomic_passes))
            }
            WhatIf::NoSpills | WhatIf::ArraysInRegisters => {
                let local = self.accesses.local_bytes().map_or(0, |total| total.amount);
                let global = SECTOR_BYTES * sum(|it| it.global_sectors);
                let passes = self.accesses.issues(|inst, _| is_local(&inst.op));
                let passes = passes.map_or(0, |total| total.amount);
                self.left_without_traffic(ratio(local, local + global), passes)
            }
            WhatIf::NoDivergence => self.left_with(|unit, load| match unit {
                Unit::Issue | Unit::Pipe(_) => load * kernel.lane_share(),
                _ => load,
            }),
            WhatIf::FreeGlobalAtomics => self.left_without_global_atomics(),
            WhatIf::TwiceTheWarps => self.highest_load(|_| true).max(0.5),
            WhatIf::TwiceTheAlus => self.left_with_doubled(|unit| matches!(unit, Unit::Pipe(_))),
            WhatIf::TwiceTheDram => self.left_with_doubled(|unit| unit == Unit::Dram),
        };
        1.0 / left.clamp(LEAST_LEFT, 1.0)
    }

    /// The share of the time that is left if the units' loads change: it falls as the highest does.
    fn left_with(&self, changed: impl Fn(Unit, f64) -> f64) -> f64 {
        let after = Unit::all().map(|unit| changed(unit, self.load(unit))).fold(0.0, f64::max);
        1.0 - (self.highest_load(|_| true) - after)
    }

    fn left_with_doubled(&self, is_doubled: impl Fn(Unit) -> bool) -> f64 {
        self.left_with(|unit, load| if is_doubled(unit) { load / 2.0 } else { load })
    }

    fn left_without_passes(&self, passes: u64) -> f64 {
        self.left_without_traffic(0.0, passes)
    }

    /// Without a `share` of what goes beyond the SMs, and some `passes` of their load/store units.
    fn left_without_traffic(&self, share: f64, passes: u64) -> f64 {
        let spared = ratio(passes, self.kernel.stats.counters.active_sm_cycles);
        let by_load = self.left_with(|unit, load| match unit {
            Unit::LoadStore if share > 0.0 => (load - spared).max(load * (1.0 - share)),
            Unit::LoadStore => load - spared,
            _ if memory::UNITS.contains(&unit) => load * (1.0 - share),
            _ => load,
        });
        // The queue to memory can be full while no unit is.
        by_load.min(1.0 - share * self.kernel.stall_share(Stall::LgThrottle))
    }

    /// No counter tells which addresses were updated, so this rules the other causes out.
    fn left_without_global_atomics(&self) -> f64 {
        let (kernel, config) = (self.kernel, &self.kernel.config);
        let updates = self.accesses.global_updates().map_or(0, |total| total.amount);
        // The share of the time that the updates would take at one address, if they were the slowest kind.
        let turn = config.l2_atomic_interval * config.l2_float_atomic_factor;
        let in_turn = turn * ratio(updates, kernel.cycles());
        // The share that the loads would take if they queued for nothing.
        let loading = ratio(kernel.stats.counters.missed_loads, kernel.warp_cycles())
            * kernel.miss_latencies().0
            * kernel.active_share();
        let others = kernel.units().into_iter().filter(|&(unit, _)| unit != Unit::L2);
        let rest = others.map(|(_, share)| share).fold(loading, f64::max);
        if in_turn < 0.5 || rest >= SATURATED { 1.0 } else { rest.max(1.0 - in_turn) }
    }
}
