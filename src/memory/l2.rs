//! The sliced, write-back L2. When it is split, each line has a home half, next to its DRAM
//! channel, where writes and atomics go; the other half keeps copies of what its SMs read.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use bytemuck::Zeroable;

use super::dram::{DramChannel, DramMap};
use super::interconnect::{Kind, Reply, Request, Traffic};
use super::spread::spread;
use super::tags::{SECTOR_BYTES, count_sectors, sectors_where};
use super::{LINE_BYTES, Lookup, Replacement, Tags};
use crate::config::GpuConfig;
use crate::engine::{Cycle, Server, Ticks, column, cycle_of, prefetch, ticks_at, ticks_in};
use crate::stats::Counters;

#[derive(Clone, Copy, Debug, Zeroable)]
struct Line {
    /// When the sectors last asked for arrive.
    ready: Ticks,
    /// A bit for each word written. A sector that is wholly written needs no read from DRAM.
    written: u32,
    valid: u8,
    dirty: u8,
}

#[derive(Component)]
pub(super) struct L2Slice {
    tags: Tags,
    lines: Vec<Line>,
    server: Server,
    pub busy: Ticks,
}

impl L2Slice {
    pub fn new(config: &GpuConfig, policy: Box<dyn Replacement>) -> Self {
        let lines = config.l2_kib * (1024 / LINE_BYTES) / config.l2_slices;
        Self {
            tags: Tags::new(lines, config.l2_ways, policy),
            lines: Vec::new(),
            server: Server::default(),
            busy: 0,
        }
    }
}

/// Which slice and channel an address belongs to, and the link between the halves.
#[derive(Resource)]
pub(super) struct MemoryMap {
    dram: DramMap,
    /// 1 if L2 is split, else 0.
    half_mask: u32,
    slices_per_half: u32,
    /// Into each half.
    links: [Server; 2],
    round_trip: Cycle,
    far_latency: Ticks,
    slice_sector: Ticks,
    link_sector: Ticks,
    atomic_interval: Ticks,
}

impl MemoryMap {
    pub fn new(config: &GpuConfig) -> Self {
        let sector_at = |bytes_a_cycle| ticks_in(f64::from(SECTOR_BYTES) / bytes_a_cycle);
        Self {
            dram: DramMap::new(config),
            half_mask: config.l2_halves - 1,
            slices_per_half: config.l2_slices / config.l2_halves,
            links: Default::default(),
            round_trip: config.l2_round_trip().into(),
            far_latency: ticks_at(config.l2_far_latency.into()),
            slice_sector: sector_at(config.l2_slice_bytes),
            link_sector: sector_at(config.l2_link_bytes),
            atomic_interval: ticks_in(config.l2_atomic_interval),
        }
    }
}

pub(super) fn serve_requests(
    mut traffic: ResMut<Traffic>,
    mut map: ResMut<MemoryMap>,
    mut counters: ResMut<Counters>,
    mut slices: Query<&mut L2Slice>,
    mut channels: Query<&mut DramChannel>,
) {
    /// How many requests ahead the host's cache is asked for their sets.
    const LOOK_AHEAD: usize = 7;
    let Traffic { requests, replies, .. } = &mut *traffic;
    if requests.is_empty() {
        return;
    }
    let (slices, channels) = (column(&mut slices), column(&mut channels));
    let mut l2 = L2 { map: &mut map, counters: &mut counters, slices, channels };
    let mut ahead = requests.iter();
    let mut routes: VecDeque<Route> =
        ahead.by_ref().take(LOOK_AHEAD).map(|request| l2.look_ahead(request)).collect();
    for request in requests.iter() {
        let Some(route) = routes.pop_front() else { break };
        routes.extend(ahead.next().map(|later| l2.look_ahead(later)));
        let served = cycle_of(l2.serve(request, route));
        replies.push((request.sm, Reply::new(request, served + l2.map.round_trip)));
    }
    requests.clear();
}

/// Where a line belongs.
#[derive(Clone, Copy, Debug)]
struct Route {
    /// The slice within either half.
    slice: u32,
    set: u32,
    home: u32,
}

/// The slices and channels, borrowed for a step.
struct L2<'a> {
    map: &'a mut MemoryMap,
    counters: &'a mut Counters,
    slices: &'a mut [L2Slice],
    channels: &'a mut [DramChannel],
}

impl L2<'_> {
    #[inline]
    fn route(&self, line: u32) -> Route {
        let (slice, index) = spread(line, self.map.slices_per_half);
        let home = if self.map.half_mask == 0 { 0 } else { self.map.dram.channel(line) & 1 };
        Route { slice, set: self.slices[0].tags.set_of(index), home }
    }

    #[inline]
    fn slice_in(&self, half: u32, route: Route) -> usize {
        (half * self.map.slices_per_half + route.slice) as usize
    }

    /// Finds where a request goes, and asks the host's cache for the sets there.
    #[inline]
    fn look_ahead(&self, request: &Request) -> Route {
        let route = self.route(request.line);
        let prefetch_in = |half| {
            let slice = &self.slices[self.slice_in(half, route)];
            prefetch(slice.lines.get(slice.tags.prefetch(route.set)).unwrap_or_default());
        };
        prefetch_in(route.home);
        let is_near = request.kind == Kind::Read && u32::from(request.sm) & 1 == route.home;
        if self.map.half_mask != 0 && !is_near {
            prefetch_in(route.home ^ 1);
        }
        route
    }

    /// When the request is served, leaving out the fixed latency of an L2 hit.
    #[inline]
    fn serve(&mut self, request: &Request, route: Route) -> Ticks {
        let now = ticks_at(request.departure);
        let near = u32::from(request.sm) & self.map.half_mask;
        let home = route.home;
        let sectors = u64::from(count_sectors(request.sectors));
        if request.kind == Kind::Write {
            self.counters.l2_write_sectors += sectors;
        } else {
            self.counters.l2_read_sectors += sectors;
            self.counters.l2_hit_sectors += sectors;
        }
        if request.kind != Kind::Read {
            self.drop_copy(request.line, route);
            let served = self.serve_at_home(request, request.sectors, route);
            return if near == home {
                served
            } else {
                self.cross(now, home, request.sectors, served)
            };
        }
        if near == home {
            return self.serve_at_home(request, request.sectors, route);
        }
        let (slice, slot, served) =
            self.claim(request.line, route, near, now, sectors * self.map.slice_sector);
        let mut line = self.slices[slice].lines[slot];
        let missing = request.sectors & !line.valid;
        if missing != 0 {
            let fetched = self.serve_at_home(request, missing, route);
            line.ready = line.ready.max(self.cross(now, near, missing, fetched));
            line.valid |= missing;
            self.slices[slice].lines[slot] = line;
        }
        served.max(line.ready)
    }

    fn serve_at_home(&mut self, request: &Request, sectors: u8, route: Route) -> Ticks {
        let now = ticks_at(request.departure);
        let mut duration = u64::from(count_sectors(sectors)) * self.map.slice_sector;
        if let Kind::Atomic { updates, .. } = request.kind {
            // An atomic reads its sectors and writes them again.
            duration = (2 * duration).max(u64::from(updates) * self.map.atomic_interval);
        }
        let (slice, slot, served) = self.claim(request.line, route, route.home, now, duration);
        let line = &mut self.slices[slice].lines[slot];
        if request.kind != Kind::Read {
            line.dirty |= sectors;
        }
        if request.kind == Kind::Write {
            line.written |= request.whole_words;
            line.valid |= sectors_where(line.written, |words| words == u8::MAX);
            return served;
        }
        let missing = sectors & !line.valid;
        if missing == 0 {
            return served.max(line.ready);
        }
        self.counters.l2_hit_sectors -= u64::from(count_sectors(missing));
        let (fetched, room) = self.read_dram(request.line, missing, now);
        let slice = &mut self.slices[slice];
        slice.server.free = slice.server.free.max(room);
        let line = &mut slice.lines[slot];
        (line.valid, line.ready) = (line.valid | missing, line.ready.max(fetched));
        served.max(line.ready)
    }

    /// Takes a turn at the line's slice in `half`, and a slot there, writing back what it held.
    #[inline(always)]
    fn claim(
        &mut self,
        line: u32,
        route: Route,
        half: u32,
        now: Ticks,
        duration: Ticks,
    ) -> (usize, usize, Ticks) {
        let number = self.slice_in(half, route);
        let slice = &mut self.slices[number];
        slice.busy += duration;
        let served = slice.server.reserve(now, duration);
        let (slot, evicted) = match slice.tags.claim_in(line, route.set) {
            Lookup::Hit(slot) => return (number, slot, served),
            Lookup::Filled(slot, evicted) => (slot, evicted),
        };
        if slice.lines.is_empty() {
            slice.lines = bytemuck::zeroed_vec(slice.tags.slots());
        }
        let old = std::mem::replace(&mut slice.lines[slot], Line::zeroed());
        let Some(evicted) = evicted.filter(|_| old.dirty != 0) else {
            return (number, slot, served);
        };
        if old.dirty & !old.valid != 0 {
            self.read_dram(evicted, old.dirty & !old.valid, now);
        }
        self.counters.dram_write_bytes += u64::from(count_sectors(old.dirty) * SECTOR_BYTES);
        let (channel, place) = self.map.dram.locate(evicted);
        let room = self.channels[channel as usize].write(now, place, count_sectors(old.dirty));
        let server = &mut self.slices[number].server;
        server.free = server.free.max(room);
        (number, slot, served.max(room))
    }

    /// When the data arrive, and when the channel's queue had room for the request.
    fn read_dram(&mut self, line: u32, sectors: u8, now: Ticks) -> (Ticks, Ticks) {
        self.counters.dram_read_bytes += u64::from(count_sectors(sectors) * SECTOR_BYTES);
        let (channel, place) = self.map.dram.locate(line);
        let channel = &mut self.channels[channel as usize];
        (channel.read(now, place, count_sectors(sectors)), channel.room())
    }

    /// Carries `sectors` into a half, for a request that the other end serves at `served`.
    fn cross(&mut self, now: Ticks, into: u32, sectors: u8, served: Ticks) -> Ticks {
        let duration = u64::from(count_sectors(sectors)) * self.map.link_sector;
        served.max(self.map.links[into as usize].reserve(now, duration)) + self.map.far_latency
    }

    fn drop_copy(&mut self, line: u32, route: Route) {
        if self.map.half_mask != 0 {
            let slice = self.slice_in(route.home ^ 1, route);
            if let Some(slot) = self.slices[slice].tags.find(line, route.set) {
                self.slices[slice].lines[slot].valid = 0;
            }
        }
    }
}
