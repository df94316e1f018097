//! What a warp waits for, and the charging of its cycles to stalls.

use bevy_ecs::prelude::*;

use crate::engine::{Cycle, Part};
use crate::stats::{Stall, Waits};

/// A cycle, and the stall of waiting for it. Packed, so that one `max` finds the last of several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ready(u64);

impl Ready {
    const STALL_BITS: u32 = 5;
    /// Padded, so that reading one needs no check.
    const STALLS: [Stall; 1 << Self::STALL_BITS] = {
        let mut stalls = [Stall::Misc; _];
        stalls.split_at_mut(Stall::COUNT).0.copy_from_slice(&Stall::ALL);
        stalls
    };

    #[inline]
    pub fn new(cycle: Cycle, stall: Stall) -> Self {
        Self(cycle << Self::STALL_BITS | stall as u64)
    }

    #[inline]
    pub fn later_by(self, cycles: Cycle) -> Self {
        Self(self.0 + (cycles << Self::STALL_BITS))
    }

    #[inline]
    pub fn cycle(self) -> Cycle {
        self.0 >> Self::STALL_BITS
    }

    #[inline]
    pub fn stall(self) -> Stall {
        Self::STALLS[self.0 as usize % Self::STALLS.len()]
    }
}

/// What a warp that has no wake time is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaiting {
    Nothing,
    Reply,
    Barrier,
    Drain,
}

/// What a warp has waited for since it last issued.
#[derive(Component, Debug)]
#[repr(align(32))]
pub struct Stalls {
    /// Its cycles before this one have been charged to a stall.
    pub(in crate::sm) charged_until: Cycle,
    /// When its last instruction lets it go on.
    pub(in crate::sm) held: Ready,
    /// When its next instruction has its operands, if that is later.
    pub(in crate::sm) operands: Ready,
    pub(in crate::sm) awaiting: Awaiting,
    /// Under `ideal.divergence`, the lanes of its last issue that no instruction has used yet.
    pub(in crate::sm) spare_lanes: u8,
}

impl Stalls {
    pub(in crate::sm) fn starting_at(start: Cycle) -> Self {
        let held = Ready::new(start, Stall::Wait);
        Self {
            charged_until: start,
            held,
            operands: held,
            awaiting: Awaiting::Nothing,
            spare_lanes: 0,
        }
    }

    /// The cycle in which it started, or the one after it last issued.
    pub fn since(&self) -> Cycle {
        self.charged_until
    }

    /// What it waits for in `cycle`, as far as is known. With `None`, it needs only its pipe and
    /// its scheduler.
    pub fn reason_in(&self, cycle: Cycle) -> Option<Stall> {
        match self.awaiting {
            Awaiting::Barrier => Some(Stall::Barrier),
            Awaiting::Drain => Some(Stall::Drain),
            _ if cycle < self.held.cycle() => Some(self.held.stall()),
            Awaiting::Reply => Some(Stall::LongScoreboard),
            Awaiting::Nothing => (cycle < self.operands.cycle()).then(|| self.operands.stall()),
        }
    }

    /// Splits the cycles up to an issue `now`, of which its pipe `throttled` it for some.
    #[inline(always)]
    pub(in crate::sm) fn waits(&self, throttle: Stall, throttled: Cycle, now: Cycle) -> Waits {
        let since = self.charged_until;
        let released = self.held.cycle();
        let woke = self.operands.cycle();
        [
            (self.held.stall(), released - since),
            (self.operands.stall(), woke - released),
            (throttle, throttled),
            (Stall::NotSelected, now - woke - throttled),
        ]
    }

    /// It issues `now`, and is then held.
    #[inline(always)]
    pub(in crate::sm) fn restart(&mut self, now: Cycle, hold: Ready) {
        self.charged_until = now + 1;
        self.held = hold.later_by(now);
    }

    /// Holds it for `cycles` more, and calls the whole hold `stall`.
    #[inline]
    pub(in crate::sm) fn hold_longer(&mut self, cycles: u32, stall: Stall) {
        self.held = Ready::new(self.held.cycle() + Cycle::from(cycles), stall);
    }
}

impl Part for Stalls {
    fn placeholder() -> Self {
        Self::starting_at(0)
    }
}
