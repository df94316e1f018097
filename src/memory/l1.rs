//! An SM's sectored, write-through L1, and its table of accesses in flight.

use std::ops::Range;

use bevy_ecs::prelude::*;

use super::interconnect::Kind;
use super::tags::count_sectors;
use super::{LINE_BYTES, LineAccess, Lookup, Port, Replacement, Tags};
use crate::config::GpuConfig;
use crate::engine::{Cycle, prefetch};

/// For each sector: `ABSENT`, `PRESENT`, or the entry that was last asked to bring it. A reply does
/// not come back here to say so; the entry tells whether it is still on its way.
type Line = [u16; 4];
const ABSENT: u16 = u16::MAX;
const PRESENT: u16 = u16::MAX - 1;

/// No ticket, or the end of a list.
const NONE: u32 = u32::MAX;

/// A list of the caller's tickets: the first, and the link that holds the rest.
#[derive(Clone, Copy, Debug)]
pub struct Waiters {
    ticket: u32,
    rest: u32,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// What it brings into the cache; no sectors once it has, or if it passes the cache by.
    line: u32,
    sectors: u8,
    is_write: bool,
    waiters: Waiters,
}

/// How a read of one line went.
#[derive(Clone, Copy, Debug, Default)]
pub struct Read {
    pub hit_sectors: u32,
    /// How many replies its ticket must wait for.
    pub replies: u32,
}

#[derive(Component)]
pub struct L1 {
    tags: Tags,
    lines: Vec<Line>,
    entries: Vec<Entry>,
    unused: Vec<u16>,
    entry_limit: usize,
    /// How many more writes may be in flight; below 0 after an instruction of many lines.
    write_credits: i32,
    links: Vec<Waiters>,
    unused_links: Vec<u32>,
}

impl L1 {
    pub fn new(config: &GpuConfig, bytes: u32, policy: Box<dyn Replacement>) -> Self {
        let tags = Tags::new(bytes / LINE_BYTES, config.l1_ways, policy);
        let entry_limit = config.l1_miss_entries as usize;
        Self {
            tags,
            lines: Vec::new(),
            entries: Vec::new(),
            unused: Vec::new(),
            entry_limit,
            write_credits: config.l1_write_entries as i32,
            links: Vec::new(),
            unused_links: Vec::new(),
        }
    }

    /// Whether further instructions must wait for replies. One that has started always finishes.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.entries.len() - self.unused.len() >= self.entry_limit || self.write_credits <= 0
    }

    /// The line's slot, and what it holds.
    #[inline(always)]
    fn claim(&mut self, line: u32) -> (usize, Line) {
        match self.tags.claim(line) {
            Lookup::Hit(slot) => (slot, self.lines[slot]),
            Lookup::Filled(slot, _) => {
                if self.lines.is_empty() {
                    self.lines = vec![[0; 4]; self.tags.slots()];
                }
                (slot, [ABSENT; 4])
            }
        }
    }

    #[inline(always)]
    fn open_entry(&mut self, line: u32, sectors: u8, ticket: u32) -> u16 {
        let entry =
            Entry { line, sectors, is_write: false, waiters: Waiters { ticket, rest: NONE } };
        let Some(id) = self.unused.pop() else {
            self.entries.push(entry);
            return self.entries.len() as u16 - 1;
        };
        self.entries[usize::from(id)] = entry;
        id
    }

    /// Looks a line up at cycle `at`, and asks L2 for the sectors that nobody has asked for yet.
    #[inline]
    pub fn read(&mut self, access: &LineAccess, ticket: u32, at: Cycle, port: &mut Port) -> Read {
        let ((slot, mut line), sectors) = (self.claim(access.line), access.sectors());
        let (mut missing, mut replies) = (0, 0);
        if line == [ABSENT; 4] {
            missing = sectors;
        } else if line != [PRESENT; 4] {
            for sector in (0..4).filter(|sector| sectors >> sector & 1 != 0) {
                match self.entries.get(usize::from(line[sector])) {
                    _ if line[sector] == ABSENT => missing |= 1 << sector,
                    Some(entry)
                        if entry.line == access.line && entry.sectors >> sector & 1 != 0 =>
                    {
                        replies += u32::from(self.join(line[sector], ticket));
                    }
                    _ => line[sector] = PRESENT,
                }
            }
        }
        if missing != 0 {
            let entry = self.open_entry(access.line, missing, ticket);
            port.send(at, access, missing, Kind::Read, entry);
            line =
                std::array::from_fn(
                    |sector| if missing >> sector & 1 != 0 { entry } else { line[sector] },
                );
            replies += 1;
        }
        self.lines[slot] = line;
        Read { hit_sectors: count_sectors(sectors & !missing), replies }
    }

    /// Makes `ticket` wait for an entry too, and says whether it did not already.
    fn join(&mut self, entry: u16, ticket: u32) -> bool {
        let waiters = &mut self.entries[usize::from(entry)].waiters;
        if waiters.ticket == ticket {
            return false;
        }
        let rest = self.unused_links.pop().unwrap_or_else(|| {
            self.links.push(*waiters);
            self.links.len() as u32 - 1
        });
        self.links[rest as usize] = std::mem::replace(waiters, Waiters { ticket, rest });
        true
    }

    /// Sends an access straight to L2. Its one reply goes to `ticket`.
    #[inline]
    pub fn pass(
        &mut self,
        access: &LineAccess,
        kind: Kind,
        ticket: Option<u32>,
        at: Cycle,
        port: &mut Port,
    ) {
        let entry = self.open_entry(access.line, 0, ticket.unwrap_or(NONE));
        if kind == Kind::Write {
            self.entries[usize::from(entry)].is_write = true;
            self.write_credits -= 1;
        }
        port.send(at, access, access.sectors(), kind, entry);
    }

    /// Keeps a copy of what a write to local memory touches, as its thread will read it back.
    pub fn keep(&mut self, access: &LineAccess) {
        let ((slot, line), sectors) = (self.claim(access.line), access.sectors());
        self.lines[slot] =
            std::array::from_fn(
                |sector| if sectors >> sector & 1 != 0 { PRESENT } else { line[sector] },
            );
    }

    /// Takes the port's next reply, and gives the tickets that waited for it.
    #[inline]
    pub fn receive(&mut self, port: &mut Port) -> Waiters {
        let Some(id) = port.receive() else { return Waiters { ticket: NONE, rest: NONE } };
        self.unused.push(id);
        let entry = &mut self.entries[usize::from(id)];
        entry.sectors = 0;
        self.write_credits += i32::from(entry.is_write);
        entry.waiters
    }

    #[inline]
    pub fn next_waiter(&mut self, waiters: &mut Waiters) -> Option<u32> {
        let ticket = std::mem::replace(&mut waiters.ticket, NONE);
        if waiters.rest != NONE {
            self.unused_links.push(waiters.rest);
            *waiters = self.links[waiters.rest as usize];
        }
        (ticket != NONE).then_some(ticket)
    }

    /// Asks the host's cache for what the replies that are due will touch, and the accesses after them.
    pub fn prefetch(&self, port: &Port) {
        /// With fewer replies than this, few sets are likely to be looked up.
        const BUSY: usize = 12;
        port.entries_due().for_each(|id| prefetch(&self.entries[usize::from(id)]));
        prefetch(&*self.unused);
        if port.entries_due().len() >= BUSY {
            self.tags.prefetch_all();
        }
    }

    /// Asks the host's cache for what a read of `addresses` will look up.
    #[inline]
    pub fn prefetch_sets(&self, addresses: Range<u64>) {
        for address in addresses.step_by(LINE_BYTES as usize) {
            self.tags.prefetch(self.tags.set_of((address / u64::from(LINE_BYTES)) as u32));
        }
    }

    /// The first ticket of each reply that is due.
    pub fn tickets_due<'a>(&'a self, port: &'a Port) -> impl Iterator<Item = u32> + 'a {
        port.entries_due().map(|id| self.entries[usize::from(id)].waiters.ticket)
    }
}
