//! When each of a warp's registers is ready, and what it has in flight.

use bevy_ecs::prelude::*;

use super::copies::Copies;
use super::products::Products;
use super::{Ready, Register};
use crate::engine::{Cycle, Part, warm_host_cache};
use crate::exec::LaneMask;
use crate::sm::cost::{Cost, scoreboard_entry};

/// One register.
#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    ready: Ready,
    /// The lanes for which a load has had no reply yet, so that its time is not known.
    pending: LaneMask,
}

/// When each of a warp's registers is ready, and what it has in flight.
#[derive(Component, Debug)]
#[repr(align(64))]
pub struct Scoreboard {
    entries: Box<[Entry]>,
    pub(in crate::sm) copies: Option<Box<Copies>>,
    pub(in crate::sm) products: Option<Box<Products>>,
    /// When all that it has sent will have left the SM.
    pub(in crate::sm) drained: Cycle,
    in_flight: u32,
    /// How many registers there are, by `RegFile`.
    storage: [u32; 3],
    pub(in crate::sm) has_stored: bool,
}

const _: () = assert!(size_of::<Scoreboard>() == 64, "it must fit one line of the host's cache");

impl Scoreboard {
    pub(in crate::sm) fn new(storage: [u32; 3]) -> Self {
        let registers = storage.iter().sum::<u32>() as usize;
        Self {
            entries: vec![Entry::default(); registers + 1].into(),
            storage,
            ..Self::placeholder()
        }
    }

    /// Its instructions that wait for replies from L2.
    #[inline]
    pub fn accesses_in_flight(&self) -> u32 {
        self.in_flight
    }

    /// The lanes of a register whose load has had no reply; `None` if there is no such register.
    pub fn pending_lanes(&self, register: Register) -> Option<LaneMask> {
        Some(self.entry(register)?.pending)
    }

    /// The first cycle in which a register can be read; `None` while some lane of it is pending, or
    /// if there is no such register.
    pub fn ready_at(&self, register: Register) -> Option<Cycle> {
        self.entry(register).filter(|entry| entry.pending == 0).map(|entry| entry.ready.cycle())
    }

    fn entry(&self, register: Register) -> Option<&Entry> {
        self.entries.get(scoreboard_entry(register.within(self.storage)?, self.storage) as usize)
    }

    /// Whether an instruction may have to wait for a reply or a copy.
    #[inline(always)]
    pub(in crate::sm) fn may_hold_up(&self, cost: &Cost) -> bool {
        self.copies.is_some() || self.in_flight > 0 && self.blocked_lanes(cost) != 0
    }

    /// The lanes for which an instruction must wait for a reply.
    #[inline(always)]
    pub(in crate::sm) fn blocked_lanes(&self, cost: &Cost) -> LaneMask {
        let mut lanes = if cost.drains && self.in_flight > 0 { LaneMask::MAX } else { 0 };
        for entries in [&cost.reads[..], &cost.more_reads, &cost.writes] {
            for &entry in entries {
                lanes |= self.entries[entry as usize].pending;
            }
        }
        lanes
    }

    /// When an instruction has the operands whose times are known.
    #[inline(always)]
    pub(in crate::sm) fn operands_ready(&self, cost: &Cost) -> Ready {
        let of = |entry: u32| self.entries[entry as usize].ready;
        let [a, b, c] = cost.reads;
        let guard = of(cost.guard).later_by(cost.guard_latency);
        let first_four = of(a).max(of(b)).max(of(c).max(guard));
        cost.more_reads.iter().fold(first_four, |ready, &entry| ready.max(of(entry)))
    }

    /// An instruction's results are ready no earlier than this.
    #[inline(always)]
    pub(in crate::sm) fn produce(&mut self, cost: &Cost, ready: Ready) {
        let mut write = |entry: u32| {
            let entry = &mut self.entries[entry as usize];
            entry.ready = entry.ready.max(ready);
        };
        match *cost.writes {
            [only] => write(only),
            ref entries => entries.iter().copied().for_each(write),
        }
    }

    /// For an instruction that takes no time: its results are ready when its sources are.
    pub(in crate::sm) fn pass_on(&mut self, cost: &Cost) {
        let sources = cost.reads.iter().chain(&cost.more_reads).chain([&cost.guard]);
        let ready = sources.map(|&entry| self.entries[entry as usize].ready).max();
        self.produce(cost, ready.unwrap_or_default());
    }

    #[inline]
    pub(in crate::sm) fn await_replies(&mut self, cost: &Cost, lanes: LaneMask) {
        self.in_flight += 1;
        cost.writes.iter().for_each(|&entry| self.entries[entry as usize].pending |= lanes);
    }

    #[inline]
    pub(in crate::sm) fn take_replies(&mut self, cost: &Cost, lanes: LaneMask, ready: Ready) {
        self.in_flight -= 1;
        self.produce(cost, ready);
        cost.writes.iter().for_each(|&entry| self.entries[entry as usize].pending &= !lanes);
    }

    #[inline]
    pub(in crate::sm) fn warm_host_cache(&self) {
        warm_host_cache(&*self.entries);
    }
}

impl Part for Scoreboard {
    fn placeholder() -> Self {
        Self {
            entries: Box::default(),
            copies: None,
            products: None,
            drained: 0,
            in_flight: 0,
            storage: [0; 3],
            has_stored: false,
        }
    }
}
