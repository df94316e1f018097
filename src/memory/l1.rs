//! An SM's sectored, write-through L1, and its table of accesses in flight.

use bevy_ecs::prelude::*;
use smallvec::SmallVec;

use super::interconnect::Kind;
use super::{LINE_BYTES, LineAccess, Lookup, Port, Replacement, Tags};
use crate::config::GpuConfig;
use crate::engine::Cycle;

#[derive(Clone, Copy, Debug, Default)]
struct Line {
    /// The sectors that it holds or has asked for.
    claimed: u8,
    /// For each sector on its way, the entry that brings it, plus one.
    pending: [u16; 4],
}

#[derive(Debug, Default)]
struct Entry {
    /// The line that it fills.
    slot: Option<u32>,
    /// The caller's tickets that wait for it.
    waiters: SmallVec<[u32; 4]>,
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
}

impl L1 {
    pub fn new(config: &GpuConfig, bytes: u32, policy: Box<dyn Replacement>) -> Self {
        let tags = Tags::new(bytes / LINE_BYTES, config.l1_ways, policy);
        let entry_limit = config.l1_miss_entries as usize;
        Self { tags, lines: Vec::new(), entries: Vec::new(), unused: Vec::new(), entry_limit }
    }

    /// Whether further instructions must wait for replies. One that has started always finishes.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.entries.len() - self.unused.len() >= self.entry_limit
    }

    #[inline]
    fn claim(&mut self, line: u32) -> usize {
        match self.tags.claim(line, line) {
            Lookup::Hit(slot) => slot,
            Lookup::Filled(slot, _) => {
                if self.lines.is_empty() {
                    self.lines = vec![Line::default(); self.tags.slots()];
                }
                self.lines[slot] = Line::default();
                slot
            }
        }
    }

    #[inline]
    fn open_entry(&mut self, slot: Option<u32>, ticket: Option<u32>) -> u16 {
        let id = self.unused.pop().unwrap_or_else(|| {
            self.entries.push(Entry::default());
            self.entries.len() as u16 - 1
        });
        let entry = &mut self.entries[usize::from(id)];
        entry.slot = slot;
        entry.waiters.clear();
        if let Some(ticket) = ticket {
            entry.waiters.push(ticket);
        }
        id
    }

    /// Looks a line up at cycle `at`, and asks L2 for the sectors that nobody has asked for yet.
    #[inline]
    pub fn read(&mut self, access: &LineAccess, ticket: u32, at: Cycle, port: &mut Port) -> Read {
        let (slot, sectors) = (self.claim(access.line), access.sectors());
        let Line { claimed, mut pending } = self.lines[slot];
        let mut read = Read { hit_sectors: (sectors & claimed).count_ones(), replies: 0 };
        if pending != [0; 4] {
            for sector in
                (0..4).filter(|&sector| sectors >> sector & 1 != 0 && pending[sector] != 0)
            {
                let waiters = &mut self.entries[usize::from(pending[sector] - 1)].waiters;
                if waiters.last() != Some(&ticket) {
                    waiters.push(ticket);
                    read.replies += 1;
                }
            }
        }
        let missing = sectors & !claimed;
        if missing != 0 {
            let entry = self.open_entry(Some(slot as u32), Some(ticket));
            port.send(at, access, missing, Kind::Read, entry);
            (0..4)
                .filter(|sector| missing >> sector & 1 != 0)
                .for_each(|sector| pending[sector] = entry + 1);
            self.lines[slot] = Line { claimed: claimed | missing, pending };
            read.replies += 1;
        }
        read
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
        let entry = self.open_entry(None, ticket);
        port.send(at, access, access.sectors(), kind, entry);
    }

    /// Keeps a copy of what a write to local memory touches, as its thread will read it back.
    pub fn keep(&mut self, access: &LineAccess) {
        let slot = self.claim(access.line);
        self.lines[slot].claimed |= access.sectors();
    }

    /// Takes the port's next reply, and gives the tickets that waited for it.
    #[inline]
    pub fn receive(&mut self, port: &mut Port) -> SmallVec<[u32; 4]> {
        let Some(id) = port.receive() else { return SmallVec::new() };
        self.unused.push(id);
        let entry = &mut self.entries[usize::from(id)];
        if let Some(slot) = entry.slot {
            // If the line was evicted meanwhile, nothing in its slot names this entry.
            let pending = &mut self.lines[slot as usize].pending;
            *pending = pending.map(|entry| if entry == id + 1 { 0 } else { entry });
        }
        std::mem::take(&mut entry.waiters)
    }
}
