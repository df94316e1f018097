//! The unit that makes an SM's bulk copies, one after another, a line at a time.

use std::collections::VecDeque;

use slab::Slab;

use crate::config::GpuConfig;
use crate::engine::{Cycle, NEVER, Ticks};
use crate::exec::{Message, Transfer};
use crate::memory::{Client, LineAccess, Request, RequestKind, Updates};
use crate::program::Route;
use crate::sm::coalesce::lines_of;

/// The numbers of the groups that a bulk store is in.
#[derive(Clone, Copy)]
pub struct StoreGroups {
    pub reads: u32,
    pub writes: u32,
}

/// One thread's copy, from its issue until it has landed.
pub struct BulkJob {
    pub route: Route,
    /// What its requests have in common, which names its warp.
    pub request: Request,
    /// The last first.
    pub lines: Vec<LineAccess>,
    pub messages: Vec<Message>,
    /// When the unit can start on it.
    pub ready: Cycle,
    /// How long it takes the unit.
    pub duration: Ticks,
    /// The same for each line.
    pub pace: Ticks,
    /// Once it has started, what its replies are known by.
    pub target: Option<u32>,
    /// If it is a store.
    pub groups: Option<StoreGroups>,
    /// Whether its warp waits for the queue to have room for it.
    pub holds_warp: bool,
}

impl BulkJob {
    pub fn new(transfer: Transfer, sender: Request, config: &GpuConfig) -> Self {
        let Transfer { route, is_tiled, reduces, rows, bytes, spans, messages, .. } = transfer;
        let is_free = config.ideal_memory;
        let mut lines: Vec<_> = spans.into_iter().filter(|_| !is_free).flat_map(lines_of).collect();
        lines.reverse();
        let cycles = (bytes as f64 / f64::from(config.tma_bytes)).max(rows as f64);
        let kind = match (route, reduces) {
            (Route::Store, Some(_)) => RequestKind::Atomic,
            (Route::Store, None) => RequestKind::Write,
            _ => RequestKind::Read,
        };
        let is_float = reduces.is_some_and(|ty| ty.is_float());
        let updates = Updates { rounds: 1, has_several_addresses: true, is_float, compares: false };
        let latency = config.tma_latency + if is_tiled { config.tma_map_latency } else { 0 };
        let wants_data = route == Route::Load;
        Self {
            route,
            request: Request { kind, updates, wants_data, client: Client::Tma, ..sender },
            ready: sender.cycle + Cycle::from(latency),
            duration: Ticks::in_cycles(cycles.max(config.tma_interval.into())),
            pace: Ticks::in_cycles(cycles / lines.len().max(1) as f64),
            lines,
            messages,
            target: None,
            groups: None,
            holds_warp: false,
        }
    }
}

#[derive(Default)]
pub struct Tma {
    pub jobs: Slab<BulkJob>,
    /// The jobs that have lines to send.
    pub queue: VecDeque<usize>,
    /// When it can send its next line.
    pub free: Ticks,
    /// When the job that it is on has had its time.
    pub job_ends: Ticks,
    pub lacks_mshr: bool,
}

impl Tma {
    /// When it next has a line to send.
    pub fn next_event(&self) -> Cycle {
        let first = self.queue.front().filter(|_| !self.lacks_mshr);
        first.map_or(NEVER, |&job| self.jobs[job].ready.max(self.free.cycle()))
    }
}
