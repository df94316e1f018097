//! The network between the SMs and L2: a port on each SM, with finite bandwidth each way.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;

use super::LineAccess;
use super::tags::{SECTOR_BYTES, count_sectors};
use crate::config::GpuConfig;
use crate::engine::{
    Agenda, Clock, Cycle, NEVER, Server, Ticks, cycle_of, prefetch, ticks_at, ticks_in,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    /// With the most updates that any one address of the line gets.
    Atomic {
        updates: u8,
        returns: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub departure: Cycle,
    pub line: u32,
    /// The words that a write covers wholly.
    pub whole_words: u32,
    pub sm: u16,
    /// Comes back with the reply.
    pub entry: u16,
    pub sectors: u8,
    pub kind: Kind,
}

/// A reply's arrival, the entry that it answers and its sectors of data, packed to sort by time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reply(u64);

impl Reply {
    pub fn new(request: &Request, arrival: Cycle) -> Self {
        let has_data = matches!(request.kind, Kind::Read | Kind::Atomic { returns: true, .. });
        let sectors = if has_data { count_sectors(request.sectors) } else { 0 };
        Self(arrival << 19 | u64::from(request.entry) << 3 | u64::from(sectors))
    }

    fn arrival(self) -> Cycle {
        self.0 >> 19
    }

    fn entry(self) -> u16 {
        (self.0 >> 3) as u16
    }
}

/// An SM's end of the network.
#[derive(Component)]
pub struct Port {
    sm: u16,
    outbox: VecDeque<Request>,
    /// Replies in no order, of which the first arrives at `next_arrival`.
    inbox: Vec<Reply>,
    next_arrival: Cycle,
    /// Those that arrive by the end of this window, the last first.
    due: Vec<Reply>,
    outgoing: Server,
    incoming: Server,
    sector_out: Ticks,
    sector_in: Ticks,
    /// Outgoing, then incoming.
    pub busy: [Ticks; 2],
}

impl Port {
    pub fn new(config: &GpuConfig, sm: u32) -> Self {
        Self {
            sm: sm as u16,
            outbox: VecDeque::new(),
            inbox: Vec::new(),
            next_arrival: NEVER,
            due: Vec::new(),
            outgoing: Server::default(),
            incoming: Server::default(),
            sector_out: ticks_in(f64::from(SECTOR_BYTES) / config.noc_sm_out_bytes),
            sector_in: ticks_in(f64::from(SECTOR_BYTES) / config.noc_sm_in_bytes),
            busy: [0; 2],
        }
    }

    #[inline]
    pub(super) fn send(
        &mut self,
        ready: Cycle,
        access: &LineAccess,
        sectors: u8,
        kind: Kind,
        entry: u16,
    ) {
        let duration =
            self.sector_out * if kind == Kind::Read { 1 } else { count_sectors(sectors).into() };
        self.busy[0] += duration;
        let departure = cycle_of(self.outgoing.reserve(ticks_at(ready), duration));
        let LineAccess { line, whole_words, .. } = *access;
        self.outbox.push_back(Request {
            departure,
            line,
            whole_words,
            sm: self.sm,
            entry,
            sectors,
            kind,
        });
    }

    /// When all that has been sent will have left the SM.
    pub fn drained(&self) -> Cycle {
        cycle_of(self.outgoing.free)
    }

    /// Puts in order the replies that arrive before `end`.
    pub fn open_window(&mut self, end: Cycle) {
        if self.next_arrival >= end {
            return;
        }
        prefetch(&*self.inbox);
        let (mut kept, mut due) = (0, self.due.len());
        self.due.resize(due + self.inbox.len(), Reply(0));
        self.next_arrival = NEVER;
        // Each is written to both lists and kept in one, as a branch would be unpredictable.
        for index in 0..self.inbox.len() {
            let reply = self.inbox[index];
            let is_due = reply.arrival() < end;
            (self.inbox[kept], self.due[due]) = (reply, reply);
            (kept, due) = (kept + usize::from(!is_due), due + usize::from(is_due));
            self.next_arrival = self.next_arrival.min(if is_due { NEVER } else { reply.arrival() });
        }
        self.inbox.truncate(kept);
        self.due.truncate(due);
        self.due.sort_unstable_by(|a, b| b.cmp(a));
    }

    pub(super) fn entries_due(&self) -> impl ExactSizeIterator<Item = u16> {
        self.due.iter().map(|reply| reply.entry())
    }

    /// When the next reply can be taken.
    #[inline]
    pub fn next_reply(&self) -> Cycle {
        self.due
            .last()
            .map_or(self.next_arrival, |reply| reply.arrival())
            .max(cycle_of(self.incoming.free))
    }

    /// Takes the next reply, and gives the entry that it answers.
    #[inline]
    pub(super) fn receive(&mut self) -> Option<u16> {
        let reply = self.due.pop()?;
        let duration = self.sector_in * (reply.0 & 7);
        self.busy[1] += duration;
        self.incoming.reserve(ticks_at(reply.arrival()), duration);
        Some(reply.entry())
    }
}

/// What crosses the network in this step.
#[derive(Resource, Default)]
pub(super) struct Traffic {
    /// In order of departure, then SM.
    pub requests: Vec<Request>,
    pub replies: Vec<(u16, Reply)>,
    gathered: Vec<Request>,
    starts: Vec<u32>,
}

pub(super) fn route_requests(
    clock: Res<Clock>,
    mut agenda: ResMut<Agenda>,
    mut traffic: ResMut<Traffic>,
    mut ports: Query<&mut Port>,
) {
    let (Agenda { sms, awake, wake, .. }, traffic) = (&mut *agenda, &mut *traffic);
    for &sm in awake.iter() {
        let Ok(mut port) = ports.get_mut(sms[sm as usize]) else { continue };
        while let Some(request) = port.outbox.pop_front_if(|request| request.departure < clock.end)
        {
            traffic.gathered.push(request);
        }
        if let Some(next) = port.outbox.front() {
            wake[sm as usize] = wake[sm as usize].min(next.departure);
        }
    }
    traffic.sort_by_departure(&clock);
}

impl Traffic {
    fn sort_by_departure(&mut self, clock: &Clock) {
        const WORTH_COUNTING: usize = 32;
        self.requests.clone_from(&self.gathered);
        if self.requests.len() < WORTH_COUNTING {
            self.gathered.clear();
            return self.requests.sort_by_key(|request| request.departure);
        }
        let bucket = |request: &Request| (request.departure - clock.start) as usize;
        self.starts.clear();
        self.starts.resize((clock.end - clock.start) as usize, 0);
        self.gathered.iter().for_each(|request| self.starts[bucket(request)] += 1);
        self.starts.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
        for request in self.gathered.drain(..) {
            let next = &mut self.starts[bucket(&request)];
            self.requests[*next as usize] = request;
            *next += 1;
        }
    }
}

pub(super) fn deliver_replies(
    mut agenda: ResMut<Agenda>,
    mut traffic: ResMut<Traffic>,
    mut ports: Query<&mut Port>,
) {
    let agenda = &mut *agenda;
    for (sm, reply) in traffic.replies.drain(..) {
        if let Ok(mut port) = ports.get_mut(agenda.sms[usize::from(sm)]) {
            port.inbox.push(reply);
            port.next_arrival = port.next_arrival.min(reply.arrival());
            agenda.wake_by(sm.into(), reply.arrival());
        }
    }
}
