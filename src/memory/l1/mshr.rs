//! Miss status holding registers: one for each request in flight. An MSHR's targets are the
//! instructions that wait for its reply, known by the numbers that the load/store unit gives them.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use slab::Slab;

use crate::config::GpuConfig;
use crate::engine::{Cycle, warm_host_cache};
use crate::memory::{Port, Request, RequestKind};

/// No target, or the end of a list.
const NONE: u32 = u32::MAX;

/// A list of targets: the first, and the link that holds the rest.
#[derive(Clone, Copy, Debug)]
pub struct Targets {
    first: u32,
    rest: u32,
}

#[derive(Clone, Copy, Debug)]
struct Mshr {
    line: u32,
    /// What it brings into the cache: nothing, if it passes the cache by.
    sectors: u8,
    kind: RequestKind,
    targets: Targets,
}

/// How many more requests may be in flight.
#[derive(Clone, Copy, Debug)]
struct Credits {
    any: u32,
    writes: u32,
    /// A line on its way holds its place in the cache.
    fills: u32,
}

impl Mshr {
    fn is_write(&self) -> bool {
        self.kind == RequestKind::Write
    }
}

impl Credits {
    #[inline]
    fn cover(self, mshr: &Mshr) -> bool {
        self.any > 0
            && (self.writes > 0 || !mshr.is_write())
            && (self.fills > 0 || mshr.sectors == 0)
    }

    #[inline]
    fn take(&mut self, mshr: &Mshr) {
        self.any -= 1;
        self.writes -= u32::from(mshr.is_write());
        self.fills -= u32::from(mshr.sectors != 0);
    }

    #[inline]
    fn give_back(&mut self, mshr: &Mshr) {
        self.any += 1;
        self.writes += u32::from(mshr.is_write());
        self.fills += u32::from(mshr.sectors != 0);
    }
}

#[derive(Component)]
pub struct Mshrs {
    /// Those in flight, and those that `waiting` is to have.
    in_use: Slab<Mshr>,
    credits: Credits,
    /// The lines of the last instruction for which there was no room, in order.
    waiting: VecDeque<Request>,
    links: Slab<Targets>,
    /// When an atomic was last answered, or a line that had to wait was sent.
    pub busy_until: Cycle,
}

impl Mshrs {
    /// For a cache of `frames` lines.
    pub fn new(config: &GpuConfig, frames: u32) -> Self {
        Self {
            in_use: Slab::new(),
            credits: Credits {
                any: config.l1_miss_entries,
                writes: config.l1_write_entries,
                fills: frames,
            },
            waiting: VecDeque::new(),
            links: Slab::new(),
            busy_until: 0,
        }
    }

    /// Whether further instructions must wait for replies.
    #[inline]
    pub fn are_full(&self) -> bool {
        let Credits { any, writes, fills } = self.credits;
        any.min(writes).min(fills) == 0
    }

    /// The lines of L1 that are not being filled.
    pub(super) fn spare_lines(&self) -> u32 {
        self.credits.fills
    }

    pub fn are_all_free(&self) -> bool {
        self.in_use.is_empty()
    }

    /// Sends a request to L2 whose reply brings `sectors` into the cache, and gives its MSHR.
    #[inline(always)]
    pub(super) fn send(
        &mut self,
        request: Request,
        sectors: u8,
        target: Option<u32>,
        port: &mut Port,
    ) -> u16 {
        let targets = Targets { first: target.unwrap_or(NONE), rest: NONE };
        let mshr = Mshr { line: request.line, sectors, kind: request.kind, targets };
        let number = self.in_use.insert(mshr) as u16;
        let request = Request { mshr: number, ..request };
        if self.waiting.is_empty() && self.credits.cover(&mshr) {
            self.credits.take(&mshr);
            port.send(request);
        } else {
            self.waiting.push_back(request);
        }
        number
    }

    /// Sends the waiting lines for which there is now room.
    #[inline]
    pub fn send_waiting(&mut self, now: Cycle, port: &mut Port) {
        while let Some(request) = self
            .waiting
            .pop_front_if(|request| self.credits.cover(&self.in_use[request.mshr.into()]))
        {
            self.credits.take(&self.in_use[request.mshr.into()]);
            self.busy_until = now;
            port.send(Request { cycle: request.cycle.max(now), ..request });
        }
    }

    /// Sends a request past the cache.
    #[inline]
    pub fn pass(&mut self, request: Request, target: Option<u32>, port: &mut Port) {
        self.send(request, 0, target, port);
    }

    /// Whether a sector is on its way under `mshr`.
    #[inline]
    pub(super) fn brings(&self, mshr: u16, line: u32, sector: usize) -> bool {
        let mshr = self.in_use.get(mshr.into());
        mshr.is_some_and(|mshr| mshr.line == line && mshr.sectors >> sector & 1 != 0)
    }

    /// Makes `target` wait for `mshr` too, and says whether it did not already.
    pub(super) fn merge(&mut self, mshr: u16, target: u32) -> bool {
        let targets = &mut self.in_use[mshr.into()].targets;
        if targets.first == target {
            return false;
        }
        let rest = if targets.first == NONE { NONE } else { self.links.insert(*targets) as u32 };
        *targets = Targets { first: target, rest };
        true
    }

    /// Frees an MSHR whose reply has come.
    #[inline]
    pub fn free(&mut self, mshr: u16, now: Cycle) -> Targets {
        let mshr = self.in_use.remove(mshr.into());
        self.credits.give_back(&mshr);
        if mshr.kind == RequestKind::Atomic {
            self.busy_until = now;
        }
        mshr.targets
    }

    #[inline]
    pub fn next_target(&mut self, targets: &mut Targets) -> Option<u32> {
        let first = std::mem::replace(&mut targets.first, NONE);
        if targets.rest != NONE {
            *targets = self.links.remove(targets.rest as usize);
        }
        (first != NONE).then_some(first)
    }

    /// Asks the host's cache for those whose replies are due.
    pub fn warm_host_cache(&self, port: &Port) {
        port.mshrs_due().filter_map(|mshr| self.in_use.get(mshr.into())).for_each(warm_host_cache);
    }

    /// The first target of each reply that is due.
    pub fn targets_due<'a>(&'a self, port: &'a Port) -> impl Iterator<Item = u32> + 'a {
        port.mshrs_due().map(|mshr| self.in_use[mshr.into()].targets.first)
    }
}
