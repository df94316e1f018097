//! A request's way through L2. It reserves its time on each slice and link that it needs.

use std::collections::VecDeque;

use bevy_ecs::prelude::*;
use bytemuck::Zeroable;

use super::{Frame, L2Slice, Line, Outstanding};
use crate::engine::{Halt, Machine, PartQuery, SmState, Ticks, warm_host_cache};
use crate::memory::interconnect::{Delivery, Traffic};
use crate::memory::line::{count_sectors, whole_sectors};
use crate::memory::port::Reply;
use crate::memory::{
    DramChannel, DramRequest, Lookup, MemorySystem, NoSuchWay, Request, RequestKind,
};

pub(in crate::memory) fn look_up_l2(
    mut traffic: ResMut<Traffic>,
    memory: Single<(Entity, &mut MemorySystem)>,
    mut slices: PartQuery<L2Slice>,
    mut channels: PartQuery<DramChannel>,
    outstanding: Option<ResMut<Outstanding>>,
    machine: Res<Machine>,
    mut halt: ResMut<Halt>,
) {
    if traffic.requests.is_empty() {
        return;
    }
    let (owner, memory) = memory.into_inner();
    let Some(mut slices) = slices.lend_of(owner) else { return };
    let Some(mut channels) = channels.lend_of(owner) else { return };
    let mut l2 = L2 {
        memory: memory.into_inner(),
        slices: slices.all(),
        channels: channels.all(),
        outstanding: outstanding.map(ResMut::into_inner),
    };
    if let Err(victim) = l2.serve_all(&mut traffic) {
        halt.with(*victim.blame(&machine.config, "l2.replacement"));
    }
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
    memory: &'a mut MemorySystem,
    slices: &'a mut [L2Slice],
    channels: &'a mut [DramChannel],
    /// Unless the channels book each request as it arrives.
    outstanding: Option<&'a mut Outstanding>,
}

impl L2<'_> {
    fn serve_all(&mut self, traffic: &mut Traffic) -> Result<(), NoSuchWay> {
        /// How many requests ahead the host's cache is asked for their sets.
        const LOOK_AHEAD: usize = 7;
        let order = traffic.order.iter().map(|&index| index as usize);
        let mut ahead = order.clone().map(|index| &traffic.requests[index]);
        let mut routes: VecDeque<Route> =
            ahead.by_ref().take(LOOK_AHEAD).map(|request| self.look_ahead(request)).collect();
        for index in order {
            let request = &traffic.requests[index];
            let Some(route) = routes.pop_front() else { break };
            routes.extend(ahead.next().map(|later| self.look_ahead(later)));
            let served = self.serve(request, route)?;
            match &mut self.outstanding {
                Some(outstanding) if outstanding.is_awaited() => outstanding.defer(request, served),
                _ => {
                    let reply = Reply::new(request, served.cycle() + self.memory.round_trip);
                    traffic.deliveries[index] = Some(Delivery { sm: request.sm, reply });
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn slice_in(&self, half: u32, route: Route) -> usize {
        (half * self.memory.slices_per_half + route.slice) as usize
    }

    /// Finds where a request goes, and asks the host's cache for the sets there.
    #[inline]
    fn look_ahead(&self, request: &Request) -> Route {
        let (slice, index) = self.memory.slice_of(request.line);
        let home = self.memory.home_of(request.line);
        let route = Route { slice, set: self.slices[0].tags.set_of(index), home };
        let warm = |half| {
            let slice = &self.slices[self.slice_in(half, route)];
            warm_host_cache(slice.lines.get(slice.tags.warm_set(route.set)).unwrap_or_default());
        };
        warm(home);
        let is_near = request.kind == RequestKind::Read && self.memory.half_near(request) == home;
        if self.memory.half_mask != 0 && !is_near {
            warm(home ^ 1);
        }
        route
    }

    /// When the request is served, leaving out the fixed latency of an L2 hit.
    #[inline]
    fn serve(&mut self, request: &Request, route: Route) -> Result<Ticks, NoSuchWay> {
        let near = self.memory.half_near(request);
        let is_read = request.kind == RequestKind::Read;
        let first_slice = self.slice_in(if is_read { near } else { route.home }, route);
        let counters = &mut self.slices[first_slice].counters;
        match request.kind {
            RequestKind::Write => counters.written_sectors += u64::from(request.sector_count()),
            _ => counters.read_sectors += u64::from(request.sector_count()),
        }
        if is_read && near != route.home {
            return self.serve_from_copy(request, route);
        }
        // A store from the other half passes through the copy there, which stays right.
        if request.kind == RequestKind::Atomic || !is_read && near == route.home {
            self.drop_copy(request.line, route);
        }
        let served = self.serve_at_home(request, request.sectors, route)?;
        if near == route.home {
            return Ok(served);
        }
        if let Some(outstanding) = &mut self.outstanding {
            outstanding.delay_awaited(self.memory.far_latency);
        }
        Ok(self.cross(request, route.home, request.sectors, served))
    }

    #[inline]
    fn serve_from_copy(&mut self, request: &Request, route: Route) -> Result<Ticks, NoSuchWay> {
        let near = route.home ^ 1;
        let duration = self.memory.slice_time(request, request.sectors);
        let (frame, served) = self.claim(request, route, near, duration)?;
        let mut line = self.slices[frame.slice].lines[frame.index];
        let missing = request.sectors & !line.valid;
        if missing != 0 {
            let own = self.outstanding.as_mut().map(|outstanding| outstanding.take_awaited());
            let fetched = self.serve_at_home(request, missing, route)?;
            if let (Some(outstanding), Some(own)) = (&mut self.outstanding, own) {
                outstanding.delay_awaited(self.memory.far_latency);
                outstanding.hand_awaited_to(frame, own);
            }
            let crossed = self.cross(request, near, missing, fetched);
            line.ready = line.ready.max(crossed);
            line.valid |= missing;
            self.slices[frame.slice].lines[frame.index] = line;
        }
        Ok(served.max(self.await_line(frame)))
    }

    fn serve_at_home(
        &mut self,
        request: &Request,
        sectors: u8,
        route: Route,
    ) -> Result<Ticks, NoSuchWay> {
        let duration = self.memory.slice_time(request, sectors);
        let (frame, served) = self.claim(request, route, route.home, duration)?;
        let slice = &mut self.slices[frame.slice];
        let line = &mut slice.lines[frame.index];
        if request.kind != RequestKind::Read {
            slice.dirty_sectors += u64::from(count_sectors(sectors & !line.dirty));
            line.dirty |= sectors;
        }
        if request.kind == RequestKind::Write {
            line.written |= request.whole_words;
            line.valid |= whole_sectors(line.written);
            return Ok(served);
        }
        let missing = sectors & !line.valid;
        if missing != 0 {
            line.valid |= missing;
            self.fill(frame, missing, request);
        }
        Ok(served.max(self.await_line(frame)))
    }

    /// When the sectors that a frame has asked for arrive, as far as that is known.
    #[inline]
    fn await_line(&mut self, frame: Frame) -> Ticks {
        if let Some(outstanding) = &mut self.outstanding {
            outstanding.await_fills_of(frame);
        }
        self.slices[frame.slice].lines[frame.index].ready
    }

    /// Reads the request's `sectors` from DRAM.
    #[inline]
    fn fill(&mut self, frame: Frame, sectors: u8, request: &Request) {
        let (channel, row) = self.memory.locate(request.line);
        let channel = &mut self.channels[channel];
        let slice = &mut self.slices[frame.slice];
        slice.counters.missed_sectors += u64::from(count_sectors(sectors));
        if let Some(outstanding) = &mut self.outstanding {
            let transfer = outstanding.start_fill(frame);
            channel.enqueue(DramRequest::read(row, sectors, request), transfer);
            return;
        }
        let fetched = channel.book_read(Ticks::at(request.cycle), row, count_sectors(sectors));
        let line = &mut slice.lines[frame.index];
        line.ready = line.ready.max(fetched);
    }

    /// Takes a turn at the line's slice in `half`, and a frame there, writing back what it held.
    /// Gives the frame, and when the turn starts.
    #[inline(always)]
    fn claim(
        &mut self,
        request: &Request,
        route: Route,
        half: u32,
        duration: Ticks,
    ) -> Result<(Frame, Ticks), NoSuchWay> {
        let number = self.slice_in(half, route);
        let slice = &mut self.slices[number];
        slice.counters.busy += duration;
        let served = slice.server.reserve(Ticks::at(request.cycle), duration);
        let (index, evicted) = match slice.tags.claim(request, route.set, SmState::default())? {
            Lookup::Hit { frame } => return Ok((Frame { slice: number, index: frame }, served)),
            Lookup::Filled { frame, evicted } => (frame, evicted),
        };
        let frame = Frame { slice: number, index };
        if slice.lines.is_empty() {
            slice.lines = bytemuck::zeroed_vec(slice.tags.frames());
        }
        let old = std::mem::replace(&mut slice.lines[index], Line::zeroed());
        slice.dirty_sectors -= u64::from(count_sectors(old.dirty));
        if let Some(outstanding) = &mut self.outstanding {
            outstanding.forget_fills_of(frame);
        }
        let Some(evicted) = evicted.filter(|_| old.dirty != 0) else { return Ok((frame, served)) };
        let room = self.write_back(evicted, old, request);
        let server = &mut self.slices[number].server;
        server.free = server.free.max(room);
        Ok((frame, served.max(room)))
    }

    /// Sends a dirty line to DRAM, after reading the sectors that were only partly written. Says
    /// when its channel had room for it, as far as that is known.
    fn write_back(&mut self, line: u32, held: Line, cause: &Request) -> Ticks {
        let (channel, row) = self.memory.locate(line);
        let channel = &mut self.channels[channel];
        let partial = held.dirty & !held.valid;
        let now = Ticks::at(cause.cycle);
        let Some(outstanding) = &mut self.outstanding else {
            if partial != 0 {
                channel.book_completing_read(now, row, count_sectors(partial));
            }
            return channel.book_write(now, row, count_sectors(held.dirty));
        };
        if partial != 0 {
            let transfer = outstanding.start_transfer();
            channel.enqueue(DramRequest::read(row, partial, cause), transfer);
        }
        let transfer = outstanding.start_awaited_transfer();
        channel.enqueue(DramRequest::write(row, held.dirty, cause), transfer);
        now
    }

    /// Carries `sectors` into a half, for a request that the other end serves at `served`.
    fn cross(&mut self, request: &Request, into: u32, sectors: u8, served: Ticks) -> Ticks {
        let duration = self.memory.link_sector * count_sectors(sectors);
        let start = self.memory.links[into as usize].reserve(Ticks::at(request.cycle), duration);
        served.max(start) + self.memory.far_latency
    }

    fn drop_copy(&mut self, line: u32, route: Route) {
        if self.memory.half_mask != 0 {
            let slice = &mut self.slices[self.slice_in(route.home ^ 1, route)];
            if let Some(frame) = slice.tags.find(line, route.set) {
                slice.lines[frame].valid = 0;
            }
        }
    }
}
