//! The figures of a step, and their sum over steps.

use std::sync::Arc;

use super::custom::Sums;
use super::{Counters, Recording, Unit};

/// The part of [`Stats`] that needs the timing model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timed {
    pub cycles: u64,
    pub time_ns: f64,
    pub launch_ns: f64,
    pub copy_ns: f64,
    /// `cycles` times the SMs.
    pub sm_cycles: u64,
    /// The warp-cycles that the active SMs had room for.
    pub warp_slot_cycles: u64,
    /// What the launches have added to the dirty data in L2; below 0 if they wrote back more.
    pub unwritten_bytes: i64,
    /// At the end of the last launch; `None` before any.
    pub l2_dirty_bytes: Option<u64>,
    /// In the order of [`Unit::all`], the cycles that all of a unit's instances would need for its
    /// work at their peak.
    pub busy_cycles: Vec<f64>,
    /// The warp instructions whose share of all this is extrapolated.
    pub untimed_instructions: u64,
    /// How far that may have put `cycles` out.
    pub error_cycles: f64,
}

/// What one step did, or several added together.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub(crate) counters: Counters,
    pub(crate) timed: Timed,
    /// Whether any step ran without the timing model.
    pub(crate) functional: bool,
    /// Whether any step left blocks out, so that memory lacks their values.
    pub(crate) lacks_values: bool,
    /// `warp_instructions` times the warp size.
    pub(crate) lane_slots: u64,
    pub(crate) spill_bytes: u64,
    /// The allowed occupancy of each launch times its weight, and the weights.
    pub(crate) occupancy: (f64, f64),
    /// The weight of the heaviest launch, and what limited its occupancy.
    pub(crate) limiter: Option<(f64, String)>,
    /// The plugins' metrics.
    pub(crate) custom: Sums,
    /// Of a single launch, when asked for.
    pub(crate) recording: Option<Arc<Recording>>,
}

impl Stats {
    /// Adds the figures of another step.
    pub fn add(&mut self, other: &Self) {
        self.counters.add(&other.counters);
        let timed = &mut self.timed;
        let more = &other.timed;
        timed.cycles += more.cycles;
        timed.time_ns += more.time_ns;
        timed.launch_ns += more.launch_ns;
        timed.copy_ns += more.copy_ns;
        timed.sm_cycles += more.sm_cycles;
        timed.warp_slot_cycles += more.warp_slot_cycles;
        timed.unwritten_bytes += more.unwritten_bytes;
        timed.untimed_instructions += more.untimed_instructions;
        timed.error_cycles += more.error_cycles;
        timed.l2_dirty_bytes = more.l2_dirty_bytes.or(timed.l2_dirty_bytes);
        timed.busy_cycles.resize(Unit::all().count(), 0.0);
        timed.busy_cycles.iter_mut().zip(&more.busy_cycles).for_each(|(sum, more)| *sum += more);
        self.functional |= other.functional;
        self.lacks_values |= other.lacks_values;
        self.lane_slots += other.lane_slots;
        self.spill_bytes = self.spill_bytes.max(other.spill_bytes);
        self.occupancy.0 += other.occupancy.0;
        self.occupancy.1 += other.occupancy.1;
        if other.limiter > self.limiter {
            self.limiter.clone_from(&other.limiter);
        }
        for (name, &more) in &other.custom {
            self.custom.entry(name.clone()).or_default().add(more);
        }
        self.recording = None;
    }

    /// The share of the instructions that were timed.
    pub(crate) fn timed_share(&self) -> f64 {
        1.0 - self.timed.untimed_instructions as f64 / self.counters.warp_instructions.max(1) as f64
    }

    pub(crate) fn sampling_error(&self) -> f64 {
        self.timed.error_cycles / self.timed.cycles.max(1) as f64
    }

    /// The multiplies and the adds of the tensor cores.
    pub(crate) fn tensor_operations(&self) -> f64 {
        2.0 * self.counters.tensor_fmas as f64
    }

    /// How near `unit` came to its peak over the whole GPU, from 0 to 1.
    pub(crate) fn utilisation(&self, unit: Unit) -> f64 {
        (self.busy_cycles(unit) / self.timed.cycles.max(1) as f64).min(1.0)
    }

    pub(crate) fn busy_cycles(&self, unit: Unit) -> f64 {
        let busy = Unit::all().zip(&self.timed.busy_cycles).find(|&(other, _)| other == unit);
        busy.map_or(0.0, |(_, &cycles)| cycles)
    }
}
