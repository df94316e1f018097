//! What goes on in an SM apart from its warps: messages on their way to its blocks, bulk copies, and
//! warps that sleep at mbarriers.

mod tma;

use std::collections::BTreeMap;

pub(super) use tma::{BulkJob, StoreGroups, Tma};

use crate::engine::{Cycle, NEVER, Server};
use crate::exec::{LaneMask, Message};
use crate::program::Pc;

/// Where a block of a cluster runs.
#[derive(Clone, Copy, Debug)]
pub struct Home {
    /// Its number in the grid.
    pub block: u64,
    pub sm: u32,
    pub slot: u32,
}

/// Messages are taken in this order, which no window changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Postmark {
    pub arrival: Cycle,
    sender: u32,
    serial: u64,
}

#[derive(Clone, Debug)]
pub struct Envelope {
    pub postmark: Postmark,
    pub to: Home,
    pub message: Message,
}

/// A warp in a `try_wait`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sleeper {
    pub slot: usize,
    pub pc: Pc,
    pub lanes: LaneMask,
    pub until: Cycle,
}

#[derive(Default)]
pub struct Asynchronous {
    inbox: BTreeMap<Postmark, Envelope>,
    sent: u64,
    /// The way to the other SMs.
    pub(super) link: Server,
    pub(super) tma: Tma,
    pub(super) sleepers: Vec<Sleeper>,
}

impl Asynchronous {
    /// Marks a message of the SM numbered `sender`.
    pub(super) fn stamp(&mut self, sender: u32, arrival: Cycle) -> Postmark {
        self.sent += 1;
        Postmark { arrival, sender, serial: self.sent }
    }

    pub(super) fn accept(&mut self, envelope: Envelope) {
        self.inbox.insert(envelope.postmark, envelope);
    }

    pub(super) fn take_arrived(&mut self, now: Cycle) -> Option<Envelope> {
        Some(self.inbox.first_entry().filter(|first| first.key().arrival <= now)?.remove())
    }

    /// In order of arrival.
    pub fn envelopes(&self) -> impl Iterator<Item = &Envelope> {
        self.inbox.values()
    }

    pub(super) fn next_event(&self) -> Cycle {
        let arrival = self.inbox.keys().next().map_or(NEVER, |first| first.arrival);
        self.sleepers.iter().fold(arrival.min(self.tma.next_event()), |next, it| next.min(it.until))
    }
}
