//! An SM's sectored, write-through L1.

mod mshr;
mod policy;
mod prefetch;

use std::collections::VecDeque;
use std::ops::Range;

use bevy_ecs::prelude::*;

pub use mshr::Mshrs;
pub(super) use policy::register;
pub use policy::{CacheEvent, CacheOutcome, CacheRecord, L1Bypass, Prefetcher};
use prefetch::Prefetching;

use super::line::count_sectors;
use super::{
    CacheAccess, LINE_BYTES, LOCAL_LINES, Lookup, NoSuchWay, Port, ReplacementPolicy, Request, Tags,
};
use crate::engine::{PolicyContext, Registry, SmState, warm_host_cache};

/// For each sector: `ABSENT`, `PRESENT`, or the MSHR that was last asked to bring it. A reply does
/// not come back here to say so; the MSHR tells whether it is still on its way.
type Sectors = [u16; 4];
const ABSENT: u16 = u16::MAX;
const PRESENT: u16 = u16::MAX - 1;

/// `held`, with the sectors of `mask` in the state `to`.
#[inline]
fn with_sectors(held: Sectors, mask: u8, to: u16) -> Sectors {
    std::array::from_fn(|sector| if mask >> sector & 1 != 0 { to } else { held[sector] })
}

/// How a read of one line went.
#[derive(Clone, Copy, Debug, Default)]
pub struct Read {
    pub hit_sectors: u32,
    /// How many replies its instruction must wait for.
    pub replies: u32,
}

/// An SM's L1 data cache, a component of the SM's entity. It is empty when a launch starts.
#[derive(Component)]
pub struct L1 {
    tags: Tags,
    /// By frame.
    sectors: Vec<Sectors>,
    bypass: Option<Box<dyn L1Bypass>>,
    /// Whether any policy wants cache events. Until each has been told of one, it may.
    is_heard: bool,
    untold: VecDeque<CacheRecord>,
    prefetching: Option<Box<Prefetching>>,
}

impl L1 {
    /// Its size in this launch, which is what shared memory leaves.
    pub fn bytes(&self) -> u64 {
        self.tags.frames() as u64 * u64::from(LINE_BYTES)
    }

    /// The lines that it holds, or has asked for.
    pub fn lines(&self) -> impl Iterator<Item = u64> + '_ {
        self.tags.lines()
    }

    pub(crate) fn new(world: &World, context: &PolicyContext<'_>) -> Self {
        let config = context.config;
        let replacements = world.resource::<Registry<dyn ReplacementPolicy>>();
        let prefetcher =
            world.resource::<Registry<_>>().make_if_chosen(&config.prefetcher, context);
        Self {
            tags: Tags::new(replacements.make(&config.l1_replacement, context)),
            sectors: Vec::new(),
            bypass: world.resource::<Registry<_>>().make_if_chosen(&config.l1_bypass, context),
            is_heard: true,
            untold: VecDeque::new(),
            prefetching: prefetcher.map(|policy| Box::new(Prefetching::new(policy))),
        }
    }

    pub(crate) fn start_launch(&mut self, bytes: u32, ways: u32) {
        self.tags.empty(bytes / LINE_BYTES, ways);
        self.sectors.clear();
        self.untold.clear();
        self.bypass.iter_mut().for_each(|bypass| bypass.launch_started());
        self.prefetching.iter_mut().for_each(|prefetching| prefetching.start_launch());
    }

    #[inline(always)]
    fn record(&mut self, outcome: CacheOutcome, line: u32, request: &Request) {
        if self.is_heard {
            self.untold.push_back(CacheRecord {
                outcome,
                line,
                is_unused_prefetch: false,
                request: *request,
            });
        }
    }

    /// The frame of the request's line, and what it holds.
    #[inline(always)]
    fn claim(
        &mut self,
        request: &Request,
        state: &mut SmState<'_>,
    ) -> Result<(usize, Sectors), NoSuchWay> {
        match self.tags.claim(request, self.tags.set_of(request.line), state.reborrow())? {
            Lookup::Hit { frame } => Ok((frame, self.sectors[frame])),
            Lookup::Filled { frame, evicted } => {
                if self.sectors.is_empty() {
                    self.sectors = vec![[0; 4]; self.tags.frames()];
                }
                if let Some(line) = evicted {
                    self.record(CacheOutcome::Eviction, line, request);
                }
                Ok((frame, [ABSENT; 4]))
            }
        }
    }

    #[inline(always)]
    fn bypasses(&mut self, request: &Request, mshrs: &Mshrs, state: &mut SmState<'_>) -> bool {
        let Some(policy) = &mut self.bypass else { return false };
        let set = self.tags.set_of(request.line);
        let would_stall = mshrs.spare_lines() <= 1;
        let mut load =
            CacheAccess { request, set: set as usize, would_stall, state: state.reborrow() };
        self.tags.find(request.line, set).is_none() && policy.bypasses(&mut load)
    }

    /// Looks a line up for the instruction `target`, and asks L2 for the sectors that nobody has
    /// asked for yet.
    #[inline]
    pub(crate) fn read(
        &mut self,
        request: &Request,
        target: u32,
        mshrs: &mut Mshrs,
        port: &mut Port,
        state: &mut SmState<'_>,
    ) -> Result<Read, NoSuchWay> {
        if self.bypasses(request, mshrs, state) {
            self.record(CacheOutcome::Bypass, request.line, request);
            mshrs.pass(*request, Some(target), port);
            return Ok(Read { hit_sectors: 0, replies: 1 });
        }
        let (frame, mut held) = self.claim(request, state)?;
        let mut missing = 0;
        let mut replies = 0;
        if held == [ABSENT; 4] {
            missing = request.sectors;
        } else if held != [PRESENT; 4] {
            for sector in (0..4).filter(|sector| request.sectors >> sector & 1 != 0) {
                match held[sector] {
                    ABSENT => missing |= 1 << sector,
                    mshr if mshrs.brings(mshr, request.line, sector) => {
                        replies += u32::from(mshrs.merge(mshr, target));
                    }
                    _ => held[sector] = PRESENT,
                }
            }
        }
        if missing != 0 {
            let mshr =
                mshrs.send(Request { sectors: missing, ..*request }, missing, Some(target), port);
            held = with_sectors(held, missing, mshr);
            replies += 1;
        }
        self.sectors[frame] = held;
        let outcome = if missing == 0 { CacheOutcome::Hit } else { CacheOutcome::Miss };
        self.record(outcome, request.line, request);
        Ok(Read { hit_sectors: count_sectors(request.sectors & !missing), replies })
    }

    /// Keeps a copy of what a write to local memory touches, as its thread will read it back.
    pub(crate) fn keep(
        &mut self,
        request: &Request,
        state: &mut SmState<'_>,
    ) -> Result<(), NoSuchWay> {
        let (frame, held) = self.claim(request, state)?;
        self.sectors[frame] = with_sectors(held, request.sectors, PRESENT);
        Ok(())
    }

    /// Forgets the data of every global line, as a thread that acquires must not read stale ones.
    pub(crate) fn invalidate(&mut self) {
        for (held, line) in self.sectors.iter_mut().zip(self.tags.by_frame()) {
            if line.is_some_and(|line| !LOCAL_LINES.contains(&line)) {
                *held = [ABSENT; 4];
            }
        }
    }

    #[inline]
    pub(crate) fn has_untold_events(&self) -> bool {
        !self.untold.is_empty()
    }

    /// Tells its own policies what has happened, and then `others`, which says whether any of those
    /// wants to hear more.
    #[cold]
    pub(crate) fn tell_events(
        &mut self,
        mshrs: &mut Mshrs,
        port: &mut Port,
        state: &mut SmState<'_>,
        mut others: impl FnMut(&CacheRecord, &mut SmState<'_>) -> bool,
    ) -> Result<(), NoSuchWay> {
        while let Some(mut record) = self.untold.pop_front() {
            let hear = |prefetching: &mut Box<Prefetching>| prefetching.hear(&mut record, state);
            let wanted = self.prefetching.as_mut().map(hear).unwrap_or_default();
            if let Some(bypass) = &mut self.bypass {
                bypass.cache_event(&mut record.event(state));
            }
            let others_hear = others(&record, state);
            self.is_heard = others_hear || self.bypass.is_some() || self.prefetching.is_some();
            for line in wanted.into_iter().filter(|&line| line < LOCAL_LINES.end.into()) {
                self.prefetch(line as u32, &record.request, mshrs, port, state)?;
            }
        }
        Ok(())
    }

    /// Asks the host's cache for what the accesses after this window's replies will look up.
    pub(crate) fn warm_host_cache(&self, port: &Port) {
        /// With fewer replies than this, few sets are likely to be looked up.
        const BUSY: usize = 12;
        if port.mshrs_due().len() >= BUSY {
            self.tags.warm_all_sets();
        }
    }

    /// Asks the host's cache for what a read of `addresses` will look up.
    #[inline]
    pub(crate) fn warm_sets(&self, addresses: Range<u64>) {
        let first = addresses.start / u64::from(LINE_BYTES);
        for line in first..first + (addresses.end - addresses.start).div_ceil(LINE_BYTES.into()) {
            let set = self.tags.set_of(line as u32);
            warm_host_cache(self.sectors.get(self.tags.warm_set(set)).unwrap_or_default());
        }
    }
}
