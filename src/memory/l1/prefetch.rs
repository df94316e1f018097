//! The lines that a prefetcher asks for, and what becomes of them.

use std::collections::HashSet;

use super::{CacheOutcome, CacheRecord, L1, Mshrs, Prefetcher};
use crate::engine::SmState;
use crate::memory::{Client, NoSuchWay, Port, Request, RequestKind};
use crate::stats::Counters;

pub struct Prefetching {
    policy: Box<dyn Prefetcher>,
    /// The lines in L1 that it fetched, and that no load has asked for.
    unused: HashSet<u32>,
    fetched: u64,
    used: u64,
}

impl Prefetching {
    pub fn new(policy: Box<dyn Prefetcher>) -> Self {
        Self { policy, unused: HashSet::new(), fetched: 0, used: 0 }
    }

    pub fn start_launch(&mut self) {
        self.unused.clear();
        self.fetched = 0;
        self.used = 0;
        self.policy.launch_started();
    }

    /// Notes in `record` whether it settles a prefetch, and gives the lines that the policy wants.
    pub fn hear(&mut self, record: &mut CacheRecord, state: &mut SmState<'_>) -> Vec<u64> {
        record.is_unused_prefetch = self.unused.remove(&record.line);
        self.used += u64::from(record.is_unused_prefetch && record.outcome == CacheOutcome::Hit);
        let mut lines = Vec::new();
        self.policy.cache_event(&mut record.event(state), &mut lines);
        lines
    }
}

impl L1 {
    pub(super) fn prefetch(
        &mut self,
        line: u32,
        cause: &Request,
        mshrs: &mut Mshrs,
        port: &mut Port,
        state: &mut SmState<'_>,
    ) -> Result<(), NoSuchWay> {
        if mshrs.are_full() || self.tags.find(line, self.tags.set_of(line)).is_some() {
            return Ok(());
        }
        let request = Request {
            line,
            sectors: 0b1111,
            wants_data: true,
            ends_ordered_access: false,
            kind: RequestKind::Read,
            client: Client::Prefetcher,
            ..*cause
        };
        let (frame, _) = self.claim(&request, state)?;
        let mshr = mshrs.send(request, request.sectors, None, port);
        self.sectors[frame] = [mshr; 4];
        if let Some(prefetching) = &mut self.prefetching {
            prefetching.unused.insert(line);
            prefetching.fetched += 1;
        }
        Ok(())
    }

    pub(in crate::memory) fn count_prefetches(&self, counters: &mut Counters) {
        if let Some(prefetching) = &self.prefetching {
            counters.prefetches += prefetching.fetched;
            counters.used_prefetches += prefetching.used;
        }
    }
}
