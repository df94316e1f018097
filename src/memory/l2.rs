//! The sliced, write-back L2. When it is split, each line has a home half, next to its DRAM
//! channel, where writes and atomics go; the other half keeps copies of what its SMs read.

use bevy_ecs::prelude::*;
use bytemuck::Zeroable;

use super::dram::{DramChannel, DramMap};
use super::interconnect::{Kind, Reply, Request, Traffic};
use super::spread::spread;
use super::tags::{SECTOR_BYTES, sectors_where};
use super::{LINE_BYTES, Lookup, Replacement, Tags};
use crate::config::GpuConfig;
use crate::engine::{Cycle, Server, Ticks, cycle_of, ticks_at, ticks_in};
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
    pub slices: Vec<Entity>,
    pub channels: Vec<Entity>,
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
            slices: Vec::new(),
            channels: Vec::new(),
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
    slices: Query<&'static mut L2Slice>,
    channels: Query<&'static mut DramChannel>,
) {
    let Traffic { requests, replies, .. } = &mut *traffic;
    let mut l2 = L2 { map: &mut map, counters: &mut counters, slices, channels };
    for request in requests.drain(..) {
        let served = cycle_of(l2.serve(&request));
        replies.push((request.sm, Reply::new(&request, served + l2.map.round_trip)));
    }
}

struct L2<'a, 'w, 's, 'c, 'd> {
    map: &'a mut MemoryMap,
    counters: &'a mut Counters,
    slices: Query<'w, 's, &'static mut L2Slice>,
    channels: Query<'c, 'd, &'static mut DramChannel>,
}

impl L2<'_, '_, '_, '_, '_> {
    /// When the request is served, leaving out the fixed latency of an L2 hit.
    fn serve(&mut self, request: &Request) -> Ticks {
        let now = ticks_at(request.departure);
        let near = u32::from(request.sm) & self.map.half_mask;
        let home =
            if self.map.half_mask == 0 { 0 } else { self.map.dram.channel(request.line) & 1 };
        let sectors = u64::from(request.sectors.count_ones());
        if request.kind == Kind::Write {
            self.counters.l2_write_sectors += sectors;
        } else {
            self.counters.l2_read_sectors += sectors;
            self.counters.l2_hit_sectors += sectors;
        }
        if request.kind != Kind::Read {
            self.drop_copy(request.line, home);
            let served = self.serve_at_home(request, request.sectors, home);
            return if near == home {
                served
            } else {
                self.cross(now, home, request.sectors, served)
            };
        }
        if near == home {
            return self.serve_at_home(request, request.sectors, home);
        }
        let (slice, slot, served) =
            self.claim(request.line, near, now, sectors * self.map.slice_sector);
        let mut line = self.slice(slice).lines[slot];
        let missing = request.sectors & !line.valid;
        if missing != 0 {
            let fetched = self.serve_at_home(request, missing, home);
            line.ready = line.ready.max(self.cross(now, near, missing, fetched));
            line.valid |= missing;
            self.slice(slice).lines[slot] = line;
        }
        served.max(line.ready)
    }

    fn serve_at_home(&mut self, request: &Request, sectors: u8, home: u32) -> Ticks {
        let now = ticks_at(request.departure);
        let mut duration = u64::from(sectors.count_ones()) * self.map.slice_sector;
        if let Kind::Atomic { updates, .. } = request.kind {
            // An atomic reads its sectors and writes them again.
            duration = (2 * duration).max(u64::from(updates) * self.map.atomic_interval);
        }
        let (slice, slot, served) = self.claim(request.line, home, now, duration);
        let line = &mut self.slice(slice).lines[slot];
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
        self.counters.l2_hit_sectors -= u64::from(missing.count_ones());
        let (fetched, room) = self.read_dram(request.line, missing, now);
        let slice = self.slice(slice);
        slice.server.free = slice.server.free.max(room);
        let line = &mut slice.lines[slot];
        (line.valid, line.ready) = (line.valid | missing, line.ready.max(fetched));
        served.max(line.ready)
    }

    /// Takes a turn at the line's slice in `half`, and a slot there, writing back what it held.
    #[inline]
    fn claim(
        &mut self,
        line: u32,
        half: u32,
        now: Ticks,
        duration: Ticks,
    ) -> (Entity, usize, Ticks) {
        let (entity, index) = self.locate(line, half);
        let slice = self.slice(entity);
        slice.busy += duration;
        let served = slice.server.reserve(now, duration);
        let (slot, evicted) = match slice.tags.claim(line, index) {
            Lookup::Hit(slot) => return (entity, slot, served),
            Lookup::Filled(slot, evicted) => (slot, evicted),
        };
        if slice.lines.is_empty() {
            slice.lines = bytemuck::zeroed_vec(slice.tags.slots());
        }
        let old = std::mem::replace(&mut slice.lines[slot], Line::zeroed());
        let Some(evicted) = evicted.filter(|_| old.dirty != 0) else {
            return (entity, slot, served);
        };
        if old.dirty & !old.valid != 0 {
            self.read_dram(evicted, old.dirty & !old.valid, now);
        }
        self.counters.dram_write_bytes += u64::from(old.dirty.count_ones() * SECTOR_BYTES);
        let (channel, place) = self.map.dram.locate(evicted);
        let room = self.channel(channel).write(now, place, old.dirty.count_ones());
        let server = &mut self.slice(entity).server;
        server.free = server.free.max(room);
        (entity, slot, served.max(room))
    }

    /// When the data arrive, and when the channel's queue had room for the request.
    fn read_dram(&mut self, line: u32, sectors: u8, now: Ticks) -> (Ticks, Ticks) {
        self.counters.dram_read_bytes += u64::from(sectors.count_ones() * SECTOR_BYTES);
        let (channel, place) = self.map.dram.locate(line);
        let channel = self.channel(channel);
        (channel.read(now, place, sectors.count_ones()), channel.room())
    }

    /// Carries `sectors` into a half, for a request that the other end serves at `served`.
    fn cross(&mut self, now: Ticks, into: u32, sectors: u8, served: Ticks) -> Ticks {
        let duration = u64::from(sectors.count_ones()) * self.map.link_sector;
        served.max(self.map.links[into as usize].reserve(now, duration)) + self.map.far_latency
    }

    fn drop_copy(&mut self, line: u32, home: u32) {
        if self.map.half_mask != 0 {
            let (slice, index) = self.locate(line, home ^ 1);
            let slice = self.slice(slice);
            if let Some(slot) = slice.tags.find(line, index) {
                slice.lines[slot].valid = 0;
            }
        }
    }

    #[inline]
    fn locate(&self, line: u32, half: u32) -> (Entity, u32) {
        let (slice, index) = spread(line, self.map.slices_per_half);
        (self.map.slices[(half * self.map.slices_per_half + slice) as usize], index)
    }

    #[inline]
    fn slice(&mut self, entity: Entity) -> &mut L2Slice {
        self.slices.get_mut(entity).expect("the map names every slice").into_inner()
    }

    #[inline]
    fn channel(&mut self, number: u32) -> &mut DramChannel {
        let entity = self.map.channels[number as usize];
        self.channels.get_mut(entity).expect("the map names every channel").into_inner()
    }
}
