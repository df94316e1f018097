//! How long a launch may run, and when to suspect a deadlock, timed or not.

use bevy_ecs::resource::Resource;

use super::dispatch::Dispatcher;
use super::{Failure, FailureKind};
use crate::engine::{Clock, Cycle, LONGEST_LAUNCH};
use crate::exec::{Code, Control, Status};
use crate::program::plain_name;
use crate::sm::Progress;

/// Without `max_cycles`, a launch may take this many cycles,
const DEFAULT_MAX_CYCLES: Cycle = 1_000_000_000;
/// and issue this many instructions without finishing a block, which a full GPU reaches first. Each
/// lane of an ordered access counts as one more, since it takes the host as long.
const DEFAULT_MAX_INSTRUCTIONS: u64 = 500_000_000;

/// A deadlock is first looked for after either of these has passed without a finished block.
const SUSPICIOUS_INSTRUCTIONS: u64 = 2_000_000;
const SUSPICIOUS_CYCLES: Cycle = 20_000_000;
/// A search may run this many instructions of each block, a small share of those simulated.
pub const FIRST_BUDGET: u64 = 40_000;

/// What a launch has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Elapsed {
    pub cycles: Cycle,
    pub instructions: u64,
    /// Of the atomics, and the volatile or scoped accesses, to global memory.
    pub ordered_lanes: u64,
    pub finished_blocks: u64,
}

impl Elapsed {
    /// Of a timed launch, at the start of the clock's window.
    pub fn timed(clock: &Clock, progress: &Progress, dispatcher: &Dispatcher) -> Self {
        Self {
            cycles: clock.cycles().start,
            instructions: progress.instructions,
            ordered_lanes: progress.ordered_lanes,
            finished_blocks: dispatcher.finished,
        }
    }
}

/// What the limits call for.
#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    CarryOn,
    /// Look for a deadlock, with this budget of instructions.
    Search(u64),
    TimeOut,
}

#[derive(Resource)]
pub struct Limits {
    max_cycles: Option<Cycle>,
    /// When a block last finished.
    progress: Elapsed,
    /// Grows with each search that finds nothing.
    patience: u64,
}

impl Limits {
    pub fn new(max_cycles: Option<Cycle>) -> Self {
        Self { max_cycles, progress: Elapsed::default(), patience: 1 }
    }

    pub fn most_cycles(&self) -> Cycle {
        self.max_cycles.unwrap_or(DEFAULT_MAX_CYCLES).min(LONGEST_LAUNCH)
    }

    pub fn judge(&mut self, now: Elapsed) -> Verdict {
        if now.finished_blocks > self.progress.finished_blocks {
            self.progress = now;
        }
        let instructions = now.instructions - self.progress.instructions;
        let ordered_lanes = now.ordered_lanes - self.progress.ordered_lanes;
        if now.cycles > self.most_cycles()
            || self.max_cycles.is_none() && instructions + ordered_lanes > DEFAULT_MAX_INSTRUCTIONS
        {
            return Verdict::TimeOut;
        }
        let cycles = now.cycles.saturating_sub(self.progress.cycles);
        if instructions < SUSPICIOUS_INSTRUCTIONS * self.patience
            && cycles < SUSPICIOUS_CYCLES * self.patience
        {
            return Verdict::CarryOn;
        }
        self.patience *= 4;
        Verdict::Search(FIRST_BUDGET * self.patience / 4)
    }

    /// The failure of a launch that took too long; `warps` are those still resident.
    pub fn timeout<'a>(
        &self,
        code: &Code,
        cycles: Cycle,
        mut warps: impl Iterator<Item = &'a Control>,
    ) -> Failure {
        let running = warps.find(|warp| warp.status() == Status::Running);
        let place = running.map_or_else(String::new, |warp| {
            format!(", with a warp at {}", code.kernel.place(warp.pc()))
        });
        let reason = if cycles > self.most_cycles() {
            format!("ran past its limit of {} cycles", self.most_cycles())
        } else {
            format!(
                "finished no block in {DEFAULT_MAX_INSTRUCTIONS} instructions and lanes of atomics"
            )
        };
        let remedy =
            "if it is meant to run that long, raise `max_cycles` at the top of the scenario";
        Failure::new(
            FailureKind::Timeout,
            format!("`{}` {reason}{place}; {remedy}", plain_name(&code.kernel.entry.name)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_of_atomics_count_towards_the_default_limit_until_a_block_ends() {
        let times_out = |max_cycles, finished_blocks| {
            let ordered_lanes = DEFAULT_MAX_INSTRUCTIONS;
            let now = Elapsed { cycles: 9, instructions: 9, ordered_lanes, finished_blocks };
            matches!(Limits::new(max_cycles).judge(now), Verdict::TimeOut)
        };
        assert!(times_out(None, 0));
        assert!(!times_out(None, 1) && !times_out(Some(10), 0));
    }
}
