//! The log of what issued in the current step, for systems in `Stage::Observe`.

use std::ops::Range;

use bevy_ecs::prelude::*;

use super::{Stall, Waits};
use crate::engine::Cycle;
use crate::program::Class;

/// One warp instruction, and the wait that came before it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct IssueEvent {
    /// When it issued, counted from the start of the kernel.
    pub cycle: Cycle,
    /// The SM's number.
    pub sm: u32,
    /// The warp's slot in its SM, which later blocks reuse.
    pub slot: u32,
    /// The block's number in the grid, x fastest.
    pub block: u64,
    /// The warp's number in its block.
    pub warp: u32,
    /// The instruction's index in the lowered program.
    pub pc: u32,
    /// The hardware that ran it.
    pub class: Class,
    /// The active lanes, lane 0 lowest.
    pub lanes: u64,
    /// Those whose guard held.
    pub executed: u64,
    /// The sectors of global memory that it touched.
    pub sectors: u32,
    /// Its shared-memory passes beyond the fewest.
    pub bank_conflicts: u32,
    /// Whether it was a branch that split the warp.
    pub diverged: bool,
    /// The cycles since the warp last issued, in order of time.
    pub(crate) waits: Waits,
    /// The sectors are of one global load or store, and count in the totals.
    pub(crate) global_request: bool,
    /// If that is scattered, its sectors beyond those that its bytes would fill.
    pub(crate) excess_sectors: u16,
    /// The addresses of a constant load, beyond the first.
    pub(crate) constant_replays: u8,
}

impl IssueEvent {
    /// The cycles since the warp last issued, by reason and in order of time.
    pub fn waits(&self) -> impl Iterator<Item = (Stall, Cycle)> + '_ {
        self.waits.iter().copied().filter(|&(_, cycles)| cycles > 0)
    }

    /// Those of the waits and of the issue itself.
    pub(crate) fn cycles(&self) -> Range<Cycle> {
        let waited: Cycle = self.waits().map(|(_, cycles)| cycles).sum();
        self.cycle - waited..self.cycle + 1
    }
}

/// A warp leaving its SM.
#[derive(Clone, Debug)]
pub struct RetireEvent {
    pub sm: u32,
    pub slot: u32,
    pub block: u64,
    pub warp: u32,
    /// Its last instruction.
    pub pc: u32,
    /// From its exit until it left, counted from the start of the kernel.
    pub drain: Range<Cycle>,
}

/// What issued in the current step: SM by SM, and in order of time within each. It stays empty,
/// and costs nothing, unless a plugin has asked for it.
#[derive(Resource, Debug, Default)]
pub struct IssueLog {
    pub(crate) enabled: bool,
    pub(crate) issued: Vec<IssueEvent>,
    pub(crate) retired: Vec<RetireEvent>,
}

impl IssueLog {
    /// The instructions issued in this step.
    pub fn events(&self) -> &[IssueEvent] {
        &self.issued
    }
}
