//! The load/store unit: a short queue for each scheduler in front of one pipeline, the constant
//! cache, and the accesses that wait for L2.

use bevy_ecs::prelude::*;
use slab::Slab;

use super::cost::Cost;
use crate::config::GpuConfig;
use crate::engine::{Cycle, Server, Ticks, warm_host_cache};
use crate::exec::{LaneMask, OrderedAccesses};
use crate::memory::{Lookup, Lru, Remade, Tags};
use crate::program::Pc;
use crate::stats::Stall;

/// The shape of the constant cache (Jia et al., arXiv 1903.07486).
const CONSTANT_LINE_BYTES: u32 = 64;
const CONSTANT_WAYS: u32 = 4;

/// An instruction that waits for replies.
#[derive(Clone, Copy, Debug)]
pub(super) struct PendingAccess {
    pub slot: u16,
    pub is_global_load: bool,
    pub pc: Pc,
    pub lanes: LaneMask,
    pub replies: u32,
    /// The group that it belongs to, if it is a `cp.async`; its job, if it is a bulk copy.
    pub copy_group: u32,
    /// Its number among the ordered accesses, if it is one with results.
    pub ordered: Option<u32>,
    pub issued: Cycle,
    /// When the part of it that needed no reply is done.
    pub ready: Cycle,
}

/// An instruction's way through the pipeline.
pub(super) struct Passage {
    pub last_pass: Cycle,
    /// The first cycle in which its scheduler's queue has room for another.
    pub reopens: Cycle,
}

/// While L1 has no MSHR free, no scheduler issues an access that may need one.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Backpressure {
    on_since: Option<Cycle>,
    earlier_cycles: Cycle,
}

impl Backpressure {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.on_since.is_some()
    }

    /// How long it has been on in all.
    #[inline]
    pub fn cycles_before(&self, now: Cycle) -> Cycle {
        self.earlier_cycles + self.on_since.map_or(0, |since| now - since)
    }

    #[inline]
    pub fn set(&mut self, is_on: bool, now: Cycle) {
        self.earlier_cycles = self.cycles_before(now);
        self.on_since = is_on.then_some(now);
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Queue {
    next_exit: Cycle,
    oldest: usize,
}

#[derive(Component)]
pub struct LoadStoreUnit {
    /// Takes each instruction's addresses.
    intake: Server,
    /// Makes its passes through the banks.
    pipeline: Server,
    queues: Vec<Queue>,
    /// For each queue, a ring of the cycles at which its last instructions start.
    starts: Vec<Cycle>,
    depth: usize,
    constants: Tags,
    /// By the numbers that MSHRs have as their targets.
    pending: Slab<PendingAccess>,
    pub(crate) ordered: OrderedAccesses,
    pub(super) backpressure: Backpressure,
    /// The stall of a global access that finds its queue full: that of what last clogged the unit.
    throttle: Stall,
    intake_busy: Ticks,
    pipeline_busy: Ticks,
}

impl LoadStoreUnit {
    pub(super) fn new(config: &GpuConfig) -> Self {
        let queues = config.schedulers() as usize;
        let depth = config.lsu_queue as usize;
        let mut constants = Tags::new(Remade::by(Lru::default));
        constants.empty(config.constant_cache_bytes / CONSTANT_LINE_BYTES, CONSTANT_WAYS);
        Self {
            intake: Server::default(),
            pipeline: Server::default(),
            queues: vec![Queue::default(); queues],
            starts: vec![0; queues * depth],
            depth,
            constants,
            pending: Slab::new(),
            ordered: OrderedAccesses::default(),
            backpressure: Backpressure::default(),
            throttle: Stall::LgThrottle,
            intake_busy: Ticks::ZERO,
            pipeline_busy: Ticks::ZERO,
        }
    }

    /// How long its busier stage has worked.
    pub fn busy(&self) -> Ticks {
        self.intake_busy.max(self.pipeline_busy)
    }

    /// Queues an instruction that takes `duration`.
    #[inline]
    pub(super) fn enter(
        &mut self,
        cost: &Cost,
        scheduler: usize,
        now: Cycle,
        duration: Ticks,
    ) -> Passage {
        self.intake_busy += cost.duration;
        self.pipeline_busy += duration;
        if duration > Ticks::at(cost.queue_interval.into()) {
            self.throttle = cost.throttle;
        }
        let queue = &mut self.queues[scheduler];
        let exit = now.max(queue.next_exit);
        queue.next_exit = exit + Cycle::from(cost.queue_interval);
        let taken = self.intake.reserve(Ticks::at(now), cost.duration);
        let first_pass = self.pipeline.reserve(Ticks::at(now), duration);
        let start = exit.max(taken.max(first_pass).cycle());
        let ring = &mut self.starts[scheduler * self.depth..][..self.depth];
        ring[queue.oldest] = start;
        queue.oldest = if queue.oldest + 1 == self.depth { 0 } else { queue.oldest + 1 };
        Passage {
            last_pass: start + duration.saturating_sub(Ticks::ONE).cycle(),
            reopens: ring[queue.oldest],
        }
    }

    /// Gives the banks to another unit for `duration`, and says when that is over.
    pub(super) fn lend_banks(&mut self, now: Ticks, duration: Ticks) -> Ticks {
        self.pipeline_busy += duration;
        self.pipeline.reserve(now, duration) + duration
    }

    #[inline]
    pub(super) fn run_out_of_mshrs(&mut self, now: Cycle) {
        self.backpressure.set(true, now);
        self.throttle = Stall::LgThrottle;
    }

    /// What a warp is charged while it cannot send this instruction on its way.
    #[inline(always)]
    pub(super) fn throttle_of(&self, cost: &Cost) -> Stall {
        if cost.leaves_sm { self.throttle } else { cost.throttle }
    }

    #[inline]
    pub(super) fn warm_host_cache(&self) {
        warm_host_cache(&*self.queues);
        warm_host_cache(&*self.starts);
    }

    pub(super) fn constant_hits(&mut self, address: u64) -> bool {
        let line = (address / u64::from(CONSTANT_LINE_BYTES)) as u32 % (1 << 31);
        matches!(self.constants.touch(line), Ok(Lookup::Hit { .. }))
    }

    /// The warp slot and the number of each ordered access that has had no reply.
    pub(crate) fn awaited_ordered_accesses(&self) -> impl Iterator<Item = (usize, u32)> {
        self.pending.iter().filter_map(|(_, access)| Some((access.slot as usize, access.ordered?)))
    }

    /// The number of the next access to wait for replies.
    #[inline]
    pub(super) fn next_target(&self) -> u32 {
        self.pending.vacant_key() as u32
    }

    #[inline]
    pub(super) fn await_replies(&mut self, access: PendingAccess) {
        self.pending.insert(access);
    }

    #[inline]
    pub(super) fn pending(&self, target: u32) -> Option<&PendingAccess> {
        self.pending.get(target as usize)
    }

    /// Counts one reply, and gives the access if that was its last.
    #[inline]
    pub(super) fn answer(&mut self, target: u32) -> Option<PendingAccess> {
        let access = &mut self.pending[target as usize];
        access.replies -= 1;
        (access.replies == 0).then(|| self.pending.remove(target as usize))
    }
}
