//! An SM's end of the network to L2, with finite bandwidth each way.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::Request;
use super::line::{SECTOR_BYTES, sector_time};
use crate::config::GpuConfig;
use crate::engine::{Cycle, NEVER, Server, Ticks, warm_host_cache};

/// A reply's arrival, the MSHR that it answers and its sectors of data, packed to sort by time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reply(u64);

impl Reply {
    const MSHR_SHIFT: u32 = 3;
    const ARRIVAL_SHIFT: u32 = Self::MSHR_SHIFT + u16::BITS;

    #[inline]
    pub fn new(request: &Request, arrival: Cycle) -> Self {
        let sectors = if request.wants_data { request.sector_count() } else { 0 };
        let mshr = u64::from(request.mshr);
        Self(arrival << Self::ARRIVAL_SHIFT | mshr << Self::MSHR_SHIFT | u64::from(sectors))
    }

    pub fn arrival(self) -> Cycle {
        self.0 >> Self::ARRIVAL_SHIFT
    }

    /// Later by up to `most` cycles, which depend only on `seed` and on this reply.
    pub fn jittered(self, most: u32, seed: u64) -> Self {
        let delay = Pcg32::seed_from_u64(seed ^ self.0).random_range(0..=most);
        Self(self.0 + (u64::from(delay) << Self::ARRIVAL_SHIFT))
    }

    fn mshr(self) -> u16 {
        (self.0 >> Self::MSHR_SHIFT) as u16
    }

    fn sectors(self) -> u32 {
        self.0 as u32 % (1 << Self::MSHR_SHIFT)
    }
}

/// One way of a port.
struct Link {
    server: Server,
    sector: Ticks,
    sectors: u64,
}

impl Link {
    fn new(bytes_a_cycle: f64) -> Self {
        Self { server: Server::default(), sector: sector_time(bytes_a_cycle), sectors: 0 }
    }

    fn busy_cycles(&self) -> f64 {
        self.sector.as_cycles() * self.sectors as f64
    }

    /// Says when the sectors start to cross.
    #[inline]
    fn carry(&mut self, ready: Cycle, sectors: u32) -> Cycle {
        self.sectors += u64::from(sectors);
        self.server.reserve(Ticks::at(ready), self.sector * sectors).cycle()
    }
}

#[derive(Component)]
pub struct Port {
    /// In order of departure.
    pub(super) outbox: VecDeque<Request>,
    /// Replies in no order, of which the first arrives at `next_arrival`.
    inbox: Vec<Reply>,
    next_arrival: Cycle,
    /// Those that arrive by the end of this window, the last first.
    due: Vec<Reply>,
    outgoing: Link,
    incoming: Link,
}

impl Port {
    pub fn new(config: &GpuConfig) -> Self {
        Self {
            outbox: VecDeque::new(),
            inbox: Vec::new(),
            next_arrival: NEVER,
            due: Vec::new(),
            outgoing: Link::new(config.noc_sm_out_bytes),
            incoming: Link::new(config.noc_sm_in_bytes),
        }
    }

    /// How long its busier way has worked.
    pub fn busy_cycles(&self) -> f64 {
        self.outgoing.busy_cycles().max(self.incoming.busy_cycles())
    }

    /// What it has carried, both ways.
    pub(super) fn bytes(&self) -> u64 {
        (self.outgoing.sectors + self.incoming.sectors) * u64::from(SECTOR_BYTES)
    }

    #[inline]
    pub(super) fn send(&mut self, request: Request) {
        let departure = self.outgoing.carry(request.cycle, request.flits());
        self.outbox.push_back(Request { cycle: departure, ..request });
    }

    /// When all that has been sent will have left the SM.
    pub fn drained(&self) -> Cycle {
        self.outgoing.server.free.cycle()
    }

    #[inline]
    pub(super) fn deliver(&mut self, reply: Reply) {
        self.inbox.push(reply);
        self.next_arrival = self.next_arrival.min(reply.arrival());
    }

    /// Puts in order the replies that arrive before `end`.
    pub fn open_window(&mut self, end: Cycle) {
        if self.next_arrival >= end {
            return;
        }
        warm_host_cache(&*self.inbox);
        let inbox = &mut self.inbox[..];
        let mut kept = 0;
        // Each is moved whether or not it is kept, as a branch would be unpredictable.
        for index in 0..inbox.len() {
            let is_kept = inbox[index].arrival() >= end;
            inbox.swap(index, kept.min(index));
            kept += usize::from(is_kept);
        }
        self.due.extend(self.inbox.drain(kept..));
        self.next_arrival = self.inbox.iter().min().map_or(NEVER, |reply| reply.arrival());
        self.due.sort_unstable_by(|a, b| b.cmp(a));
    }

    pub(super) fn mshrs_due(&self) -> impl ExactSizeIterator<Item = u16> {
        self.due.iter().map(|reply| reply.mshr())
    }

    /// When the next reply can be taken.
    #[inline]
    pub fn next_reply(&self) -> Cycle {
        let arrival = self.due.last().map_or(self.next_arrival, |reply| reply.arrival());
        arrival.max(self.incoming.server.free.cycle())
    }

    /// Takes the next reply, and gives the MSHR that it answers.
    #[inline]
    pub fn receive(&mut self) -> Option<u16> {
        let reply = self.due.pop()?;
        self.incoming.carry(reply.arrival(), reply.sectors());
        Some(reply.mshr())
    }
}
