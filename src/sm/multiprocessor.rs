//! An SM's own state: the blocks that it holds, and those on their way.

use std::collections::VecDeque;
use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::asynchronous::{Asynchronous, Home};
use super::compaction::{Compaction, Duty};
use super::icache::InstructionCache;
use super::throttle::Throttle;
use super::{BlockThrottle, Compactor, KernelLaunch};
use crate::engine::{Cycle, NEVER, Server};

/// A block on its way to an SM.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub cycle: Cycle,
    pub slot: u32,
    /// Its number in the grid.
    pub block: u64,
    pub launch: Entity,
    /// By rank, if it is in a cluster of several blocks.
    pub cluster: Option<Arc<[Home]>>,
}

/// A streaming multiprocessor. Its schedulers, pipes, block slots and warp slots are its `Parts`.
#[derive(Component)]
pub struct Sm {
    pub(super) number: u32,
    pub(super) resident_blocks: u32,
    /// In order of time.
    pub(crate) arrivals: VecDeque<Arrival>,
    pub(super) warp_starter: Server,
    /// Counts the warps that come to any of its blocks' barriers.
    pub(super) barrier_unit: Server,
    /// Made when a kernel first needs it.
    pub(super) icache: Option<Box<InstructionCache>>,
    /// The cycles up to here have been counted as active or idle.
    pub(super) counted_until: Cycle,
    pub(super) throttle: Option<Box<Throttle>>,
    pub(super) compaction: Option<Box<Compaction>>,
    /// Made when a kernel first needs it.
    pub(crate) asynchronous: Option<Box<Asynchronous>>,
}

impl Sm {
    /// The cycles up to `now` in which it has held warps, and which its counters do not have yet.
    pub(crate) fn uncounted_cycles(&self, now: Cycle) -> Cycle {
        if self.resident_blocks > 0 { now.saturating_sub(self.counted_until) } else { 0 }
    }

    pub(super) fn new(number: u32, compactor: Option<Box<dyn Compactor>>) -> Self {
        Self {
            number,
            resident_blocks: 0,
            arrivals: VecDeque::new(),
            warp_starter: Server::default(),
            barrier_unit: Server::default(),
            icache: None,
            counted_until: 0,
            throttle: None,
            asynchronous: None,
            compaction: compactor.map(|policy| Box::new(Compaction::new(policy))),
        }
    }

    pub(super) fn start_launch(&mut self, launch: &KernelLaunch) {
        *self = Self { compaction: self.compaction.take(), ..Self::new(self.number, None) };
        self.compaction.iter_mut().for_each(|compaction| compaction.start_launch(launch));
    }

    pub(crate) fn throttle_by(&mut self, policy: Box<dyn BlockThrottle>) {
        self.throttle = Some(Box::new(Throttle::new(policy)));
    }

    /// How many of its blocks may run, if the block scheduler limits that.
    pub fn block_limit(&self) -> Option<u32> {
        self.throttle.as_ref().map(|throttle| throttle.limit)
    }

    /// Its number, which `%smid` reads.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The blocks that have started on it and not yet ended.
    pub fn resident_blocks(&self) -> u32 {
        self.resident_blocks
    }

    /// When a block next arrives, or its throttle is next reviewed.
    #[inline]
    pub(super) fn next_change_of_blocks(&self) -> Cycle {
        let arrival = self.arrivals.front().map_or(NEVER, |arrival| arrival.cycle);
        arrival.min(self.throttle.as_ref().map_or(NEVER, |throttle| throttle.next_review))
    }

    /// That, or when a follower, a message or a bulk copy is next due.
    #[inline]
    pub(super) fn next_event(&self) -> Cycle {
        let follower = self.compaction.as_ref().map_or(NEVER, |all| all.next_follower());
        let asynchronous = self.asynchronous.as_ref().map_or(NEVER, |all| all.next_event());
        self.next_change_of_blocks().min(follower).min(asynchronous)
    }

    pub(super) fn asynchronous(&mut self) -> &mut Asynchronous {
        self.asynchronous.get_or_insert_default()
    }

    /// Its bulk copies that have issued and not landed.
    pub fn bulk_copies_in_flight(&self) -> usize {
        self.asynchronous.as_ref().map_or(0, |all| all.tma.jobs.len())
    }

    pub(super) fn duty_of(&self, slot: usize) -> Duty {
        self.compaction.as_ref().map_or(Duty::Own, |compaction| compaction.duties[slot])
    }

    pub(super) fn assign(&mut self, slot: usize, duty: Duty) {
        if let Some(compaction) = &mut self.compaction {
            compaction.duties[slot] = duty;
        }
    }
}
