//! Miss status holding registers: one for each request in flight. An MSHR's targets are the
//! instructions that wait for its reply, known by the numbers that the load/store unit gives them.

use bevy_ecs::prelude::*;
use slab::Slab;

use crate::config::GpuConfig;
use crate::engine::warm_host_cache;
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
    is_write: bool,
    targets: Targets,
}

#[derive(Component)]
pub struct Mshrs {
    in_use: Slab<Mshr>,
    limit: usize,
    /// How many more writes may be in flight; below 0 after an instruction of many lines.
    write_credits: i32,
    links: Slab<Targets>,
}

impl Mshrs {
    pub fn new(config: &GpuConfig) -> Self {
        Self {
            in_use: Slab::new(),
            limit: config.l1_miss_entries as usize,
            write_credits: config.l1_write_entries as i32,
            links: Slab::new(),
        }
    }

    /// Whether further instructions must wait for replies. One that has started always finishes.
    #[inline]
    pub fn are_full(&self) -> bool {
        self.in_use.len() >= self.limit || self.write_credits <= 0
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
        let is_write = request.kind == RequestKind::Write;
        self.write_credits -= i32::from(is_write);
        let targets = Targets { first: target.unwrap_or(NONE), rest: NONE };
        let mshr =
            self.in_use.insert(Mshr { line: request.line, sectors, is_write, targets }) as u16;
        port.send(Request { mshr, ..request });
        mshr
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
    pub fn free(&mut self, mshr: u16) -> Targets {
        let mshr = self.in_use.remove(mshr.into());
        self.write_credits += i32::from(mshr.is_write);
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
