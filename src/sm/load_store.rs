//! The load/store unit: a short queue for each scheduler in front of one pipeline, the constant
//! cache, and a ticket for each instruction that waits for L2.

use bevy_ecs::prelude::*;

use super::pipe::Gate;
use crate::config::GpuConfig;
use crate::engine::{Cycle, Server, Ticks, cycle_of, prefetch, ticks_at, ticks_in};
use crate::exec::LaneMask;
use crate::memory::{Lookup, Lru, Tags};
use crate::program::Pc;

/// The shape of the constant cache (Jia et al., arXiv 1903.07486).
const CONSTANT_LINE_BYTES: u32 = 64;
const CONSTANT_WAYS: u32 = 4;

/// An instruction that waits for replies.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ticket {
    pub warp: u32,
    pub pc: Pc,
    pub lanes: LaneMask,
    pub replies: u32,
    /// The group that it belongs to, if it is a copy.
    pub copy_group: u32,
    pub issued: Cycle,
    /// When the part of it that needed no reply is done.
    pub ready: Cycle,
}

#[derive(Clone, Copy, Debug, Default)]
struct Queue {
    next_exit: Cycle,
    oldest: usize,
}

#[derive(Component)]
pub struct LoadStoreUnit {
    pipeline: Server,
    queues: Vec<Queue>,
    /// For each queue, a ring of the cycles at which its last instructions start.
    starts: Vec<Cycle>,
    depth: usize,
    queue_interval: Cycle,
    /// The least time that an instruction takes, for its addresses.
    shortest: Ticks,
    constants: Tags,
    pub(super) tickets: Vec<Ticket>,
    unused_tickets: Vec<u32>,
    /// Closed while L1 has no miss entry free.
    pub(super) gate: Gate,
    pub busy: Ticks,
}

impl LoadStoreUnit {
    pub(super) fn new(config: &GpuConfig) -> Self {
        let (queues, depth) = (config.schedulers() as usize, config.lsu_queue as usize);
        Self {
            pipeline: Server::default(),
            queues: vec![Queue::default(); queues],
            starts: vec![0; queues * depth],
            depth,
            queue_interval: config.lsu_queue_interval.into(),
            shortest: ticks_in(f64::from(config.warp_size) / f64::from(config.lsu_lanes)),
            constants: Tags::new(
                config.constant_cache_bytes / CONSTANT_LINE_BYTES,
                CONSTANT_WAYS,
                Box::<Lru>::default(),
            ),
            tickets: Vec::new(),
            unused_tickets: Vec::new(),
            gate: Gate::default(),
            busy: 0,
        }
    }

    /// Queues an instruction that takes `duration`. Gives the cycle of its last pass, and the first in
    /// which the scheduler's queue has room for another.
    #[inline]
    pub(super) fn enter(
        &mut self,
        scheduler: usize,
        now: Cycle,
        duration: Ticks,
    ) -> (Cycle, Cycle) {
        let occupied = duration.max(self.shortest);
        self.busy += occupied;
        let queue = &mut self.queues[scheduler];
        let exit = now.max(queue.next_exit);
        queue.next_exit = exit + self.queue_interval;
        let start = exit.max(cycle_of(self.pipeline.reserve(ticks_at(now), occupied)));
        let ring = &mut self.starts[scheduler * self.depth..][..self.depth];
        ring[queue.oldest] = start;
        queue.oldest = if queue.oldest + 1 == self.depth { 0 } else { queue.oldest + 1 };
        (start + cycle_of(duration.saturating_sub(1)), ring[queue.oldest])
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        prefetch(&*self.queues);
        prefetch(&*self.starts);
        prefetch(&*self.unused_tickets);
    }

    pub(super) fn constant_hits(&mut self, address: u64) -> bool {
        let line = (address / u64::from(CONSTANT_LINE_BYTES)) as u32 % (1 << 31);
        matches!(self.constants.claim(line), Lookup::Hit(_))
    }

    /// The number that the next ticket will have.
    #[inline]
    pub(super) fn next_ticket(&self) -> u32 {
        self.unused_tickets.last().copied().unwrap_or(self.tickets.len() as u32)
    }

    #[inline]
    pub(super) fn open_ticket(&mut self, ticket: Ticket) {
        match self.unused_tickets.pop() {
            Some(number) => self.tickets[number as usize] = ticket,
            None => self.tickets.push(ticket),
        }
    }

    /// Counts one reply, and gives the ticket if that was its last.
    #[inline]
    pub(super) fn answer(&mut self, number: u32) -> Option<Ticket> {
        let ticket = &mut self.tickets[number as usize];
        ticket.replies -= 1;
        (ticket.replies == 0).then(|| {
            self.unused_tickets.push(number);
            *ticket
        })
    }
}
