//! Arithmetic on figures, for a launch of which only parts were timed.

use std::sync::Arc;

use super::custom::Sum;
use super::{Counters, Stats, Unit};
use crate::config::GpuConfig;

impl Stats {
    /// Adds `factor` times what happened between two moments of a launch.
    pub(crate) fn extend(&mut self, from: &Self, to: &Self, factor: f64) {
        let more = |from: u64, to: u64| (to.saturating_sub(from) as f64 * factor).round() as u64;
        let mut counters = from.counters.combine(&to.counters, more);
        if counters.global_load_requests == 0 {
            // They are of earlier loads.
            counters.global_load_cycles = 0;
        }
        self.counters.add(&counters);
        let timed = &mut self.timed;
        let (from, to) = (&from.timed, &to.timed);
        timed.cycles += more(from.cycles, to.cycles);
        timed.warp_slot_cycles += more(from.warp_slot_cycles, to.warp_slot_cycles);
        timed.unwritten_bytes +=
            ((to.unwritten_bytes - from.unwritten_bytes) as f64 * factor) as i64;
        let busy = from.busy_cycles.iter().zip(&to.busy_cycles).map(|(from, to)| to - from);
        timed.busy_cycles.iter_mut().zip(busy).for_each(|(sum, more)| *sum += more * factor);
    }

    /// As if the launch had had `factor` times the work.
    pub(crate) fn scale(&mut self, factor: f64, config: &GpuConfig) {
        self.counters = self.counters.scaled(factor);
        self.set_cycles((self.timed.cycles as f64 * factor) as u64, config);
        let timed = &mut self.timed;
        timed.warp_slot_cycles = (timed.warp_slot_cycles as f64 * factor) as u64;
        timed.busy_cycles.iter_mut().for_each(|cycles| *cycles *= factor);
    }

    /// How long the busier of L2 and DRAM, which all SMs share, has worked.
    pub(crate) fn memory_cycles(&self) -> f64 {
        self.busy_cycles(Unit::Dram).max(self.busy_cycles(Unit::L2))
    }

    pub(crate) fn use_of_memory(&self) -> f64 {
        (self.memory_cycles() / self.timed.cycles.max(1) as f64).min(1.0)
    }

    pub(crate) fn add_busy_cycles(&mut self, unit: Unit, cycles: f64) {
        let units = Unit::all().zip(&mut self.timed.busy_cycles);
        units.filter(|&(other, _)| other == unit).for_each(|(_, busy)| *busy += cycles);
    }

    /// Sets the cycles, and what follows from them.
    pub(crate) fn set_cycles(&mut self, cycles: u64, config: &GpuConfig) {
        self.timed.cycles = cycles;
        self.timed.time_ns = config.nanoseconds_in(cycles);
        self.timed.sm_cycles = cycles.saturating_mul(config.sms.into());
    }

    /// Takes the plugins' metrics and the recording of `part`, scaled by the instructions.
    pub(crate) fn scale_details_of(&mut self, part: &Self) {
        let factor =
            self.counters.warp_instructions as f64 / part.counters.warp_instructions.max(1) as f64;
        self.custom = part.custom.clone();
        for Sum { amount, out_of } in self.custom.values_mut() {
            *amount *= factor;
            out_of.iter_mut().for_each(|out_of| *out_of *= factor);
        }
        self.recording = part.recording.clone();
        if let Some(recording) = &mut self.recording {
            let instructions = &mut Arc::make_mut(recording).instructions;
            instructions.iter_mut().for_each(|figures| figures.scale(factor));
        }
    }
}

impl Counters {
    pub(crate) fn scaled(&self, factor: f64) -> Self {
        self.combine(self, |count, _| (count as f64 * factor).round() as u64)
    }

    /// The sectors that its global loads and stores touched.
    pub(crate) fn global_sectors(&self) -> u64 {
        self.global_load_sectors + self.global_store_sectors
    }

    /// Takes the counts that need no timing from a run for values.
    pub(crate) fn take_work_of(&mut self, other: &Self) {
        let loads = other.global_load_requests as f64 / self.global_load_requests.max(1) as f64;
        *self = Self {
            warp_instructions: other.warp_instructions,
            thread_instructions: other.thread_instructions,
            branches: other.branches,
            divergent_branches: other.divergent_branches,
            global_load_requests: other.global_load_requests,
            global_load_sectors: other.global_load_sectors,
            global_load_cycles: (self.global_load_cycles as f64 * loads).round() as u64,
            global_store_requests: other.global_store_requests,
            global_store_sectors: other.global_store_sectors,
            register_reads: other.register_reads,
            register_writes: other.register_writes,
            work: other.work,
            ..*self
        };
    }
}
