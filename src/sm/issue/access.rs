//! The timing of memory instructions inside the SM, from issue to the last reply.

use super::Core;
use crate::engine::{Cycle, Ticks, ticks_at};
use crate::exec::lanes_of;
use crate::memory::{Kind, LINE_BYTES};
use crate::program::{Caching, Pc};
use crate::sm::cost::{Cost, Role};
use crate::sm::load_store::Ticket;
use crate::sm::pipe::PipeKind;
use crate::sm::warp::{Awaiting, Ready};
use crate::stats::Stall;

impl Core<'_> {
    /// Times the access that `scratch.touched` describes. A generic one may be in several spaces.
    pub(super) fn access(&mut self, place: usize, pc: Pc, now: Cycle) {
        let (cost, touched) = (&self.kernel.costs[pc as usize], &self.scratch.touched);
        let (shared, constant, cached) =
            (touched.shared, touched.constant, touched.global | touched.local);
        if shared != 0 {
            self.access_shared(place, cost, now);
        }
        if constant != 0 {
            self.access_constant(place, cost, now);
        }
        if cached != 0 {
            self.access_l1(place, pc, now);
        }
    }

    pub(super) fn shuffle(&mut self, place: usize, cost: &Cost, now: Cycle) {
        let done = self.pass_through(place, 1, 4, now);
        self.warps[place].produce(cost, cost.latency.later_by(done));
    }

    /// Takes `passes` of the load/store unit for `bytes` a lane, and gives the cycle of the last.
    #[inline]
    fn pass_through(&mut self, place: usize, passes: u32, bytes: u32, now: Cycle) -> Cycle {
        // A narrow warp leaves some of its first pass to others, as the SM keeps its lanes.
        let filled = (self.kernel.code.config.warp_size * bytes.max(4)).min(LINE_BYTES);
        let duration =
            ticks_at((passes - 1).into()) + ticks_at(filled.into()) / Ticks::from(LINE_BYTES);
        let scheduler = usize::from(self.warps[place].scheduler);
        let (last_pass, opens) = self.lsu.enter(scheduler, now, duration);
        self.schedulers[scheduler].close(PipeKind::LoadStore, now, opens);
        last_pass
    }

    fn access_shared(&mut self, place: usize, cost: &Cost, now: Cycle) {
        let (config, touched, coalescer) =
            (&self.kernel.code.config, &self.scratch.touched, &mut self.scratch.coalescer);
        let bytes = touched.bytes;
        let (mut passes, mut conflicts) =
            coalescer.shared_passes(touched, cost.role == Role::Atomic);
        if config.ideal_shared_banks {
            passes -= std::mem::take(&mut conflicts);
        }
        self.counters.shared_requests += 1;
        self.counters.shared_bank_conflicts += u64::from(conflicts);
        if let Some(event) = self.log.issued.last_mut() {
            event.bank_conflicts = conflicts;
        }
        // Even a broadcast returns only 8 bytes a lane in each pass.
        let passes = passes.max(bytes / 8)
            * if cost.role == Role::Atomic { config.shared_atomic_passes } else { 1 };
        let done =
            self.pass_through(place, passes, bytes, now) + Cycle::from(config.shared_latency);
        self.warps[place].produce(cost, Ready::new(done, Stall::ShortScoreboard));
    }

    /// Lanes that read different constants take turns.
    fn access_constant(&mut self, place: usize, cost: &Cost, now: Cycle) {
        let (config, touched) = (&self.kernel.code.config, &self.scratch.touched);
        let (mut unserved, mut passes, mut hit) = (touched.constant, 0, true);
        while unserved != 0 {
            let address = touched.address(unserved.trailing_zeros() as usize);
            let others = lanes_of(unserved).filter(|&lane| touched.address(lane) != address);
            unserved = others.fold(0, |mask, lane| mask | 1 << lane);
            hit &= self.lsu.constant_hits(address);
            passes += 1;
        }
        let is_indexed = cost.pipe == PipeKind::LoadStore;
        let start = if is_indexed { self.pass_through(place, passes, 4, now) } else { now };
        let ready = match (hit, is_indexed) {
            (false, _) => Ready::new(config.constant_miss_latency.into(), Stall::ImcMiss),
            (true, true) => Ready::new(config.constant_latency.into(), Stall::ShortScoreboard),
            (true, false) => cost.latency,
        };
        self.warps[place].produce(cost, ready.later_by(start));
    }

    fn access_l1(&mut self, place: usize, pc: Pc, now: Cycle) {
        let (config, cost) = (&self.kernel.code.config, &self.kernel.costs[pc as usize]);
        let (touched, coalescer) = (&self.scratch.touched, &mut self.scratch.coalescer);
        let (bytes, lanes) = (touched.bytes, touched.global | touched.local);
        coalescer.clear();
        coalescer.add_lanes(touched, touched.global);
        let global_lines = coalescer.lines.len();
        if touched.local != 0 {
            let warp = u64::from(self.sm.number * self.kernel.warp_places) + place as u64;
            coalescer.add_local(touched, warp * self.kernel.local_bytes, config.warp_size);
        }
        let lines = coalescer.lines.len() as u32;
        let passes = match lines {
            _ if config.ideal_memory => 1,
            _ if lines <= config.l1_tags_per_cycle => coalescer.bank_passes(),
            _ => coalescer.bank_passes().max(lines.div_ceil(config.l1_tags_per_cycle)),
        };
        self.count_request(cost.role, global_lines);
        let looked_up = self.pass_through(place, passes, bytes, now);
        let replies =
            if config.ideal_memory { 0 } else { self.send_lines(cost, global_lines, looked_up) };

        let (warp, ready) = (&mut self.warps[place], looked_up + Cycle::from(config.l1_latency));
        warp.drained = warp.drained.max(looked_up);
        if !matches!(cost.role, Role::Load(_)) {
            warp.drained = warp.drained.max(self.port.drained());
        }
        warp.has_stored |= cost.role == Role::Store;
        let mut copy_group = 0;
        if matches!(cost.role, Role::Copy(_)) {
            let copies = warp.copies.get_or_insert_default();
            copy_group = copies.open();
            let group = copies.group(copy_group);
            (group.in_flight, group.ready) =
                (group.in_flight + u32::from(replies > 0), group.ready.max(ready));
        }
        warp.produce(cost, Ready::new(ready, Stall::LongScoreboard));
        if replies > 0 {
            warp.in_flight += 1;
            cost.writes.iter().for_each(|&entry| warp.scoreboard[entry as usize].pending |= lanes);
            self.lsu.open_ticket(Ticket {
                warp: place as u32,
                pc,
                lanes,
                replies,
                copy_group,
                issued: now,
                ready,
            });
        }
        if self.l1.is_full() {
            self.lsu.gate.set(true, now);
        }
    }

    #[inline]
    fn count_request(&mut self, role: Role, global_lines: usize) {
        let global = &self.scratch.coalescer.lines[..global_lines];
        let sectors: u32 = global.iter().map(|line| line.sector_count()).sum();
        let counters = &mut *self.counters;
        let totals = match role {
            _ if sectors == 0 => None,
            Role::Load(_) | Role::Copy(_) => {
                Some((&mut counters.global_load_requests, &mut counters.global_load_sectors))
            }
            Role::Store => {
                Some((&mut counters.global_store_requests, &mut counters.global_store_sectors))
            }
            _ => None,
        };
        if let Some(event) = self.log.issued.last_mut() {
            (event.sectors, event.global_request) = (sectors, totals.is_some());
        }
        if let Some((requests, total_sectors)) = totals {
            *requests += 1;
            *total_sectors += u64::from(sectors);
        }
    }

    /// Hands the coalesced lines to L1, and says how many replies the next ticket must wait for.
    #[inline]
    fn send_lines(&mut self, cost: &Cost, global_lines: usize, at: Cycle) -> u32 {
        let (ticket, mut replies) = (self.lsu.next_ticket(), 0);
        // Even an atomic with no result is awaited, or a kernel would end with its updates queued.
        let is_awaited =
            cost.role != Role::Store || self.kernel.code.config.dispatch_waits_for_stores;
        for (index, access) in self.scratch.coalescer.lines.iter().enumerate() {
            let kind = match cost.role {
                Role::Store => Kind::Write,
                Role::Atomic => {
                    let words_each = self.scratch.touched.bytes.div_ceil(4);
                    let lanes = if cost.is_combined { 1 } else { access.lanes };
                    let updates = (lanes * words_each).div_ceil(access.words.count_ones()) as u8;
                    Kind::Atomic { updates, returns: !cost.writes.is_empty() }
                }
                Role::Load(Caching::L2Only) | Role::Copy(Caching::L2Only)
                    if index < global_lines =>
                {
                    self.counters.l1_read_sectors += u64::from(access.sector_count());
                    Kind::Read
                }
                _ => {
                    let read = self.l1.read(access, ticket, at, self.port);
                    self.counters.l1_read_sectors += u64::from(access.sector_count());
                    self.counters.l1_hit_sectors += u64::from(read.hit_sectors);
                    replies += read.replies;
                    continue;
                }
            };
            if index >= global_lines {
                self.l1.keep(access);
            }
            self.l1.pass(access, kind, is_awaited.then_some(ticket), at, self.port);
            replies += u32::from(is_awaited);
        }
        replies
    }

    pub(super) fn take_reply(&mut self, now: Cycle) {
        let mut waiters = self.l1.receive(self.port);
        while let Some(number) = self.l1.next_waiter(&mut waiters) {
            if let Some(ticket) = self.lsu.answer(number) {
                self.complete(&ticket, now);
            }
        }
        if self.lsu.gate.is_closed() && !self.l1.is_full() {
            self.lsu.gate.set(false, now);
            self.schedulers.iter_mut().for_each(|scheduler| scheduler.gate_opened(now));
        }
    }

    fn complete(&mut self, ticket: &Ticket, now: Cycle) {
        let (place, cost) = (ticket.warp as usize, &self.kernel.costs[ticket.pc as usize]);
        let ready = ticket.ready.max(now + Cycle::from(self.kernel.code.config.l1_latency));
        let warp = &mut self.warps[place];
        warp.in_flight -= 1;
        warp.produce(cost, Ready::new(ready, Stall::LongScoreboard));
        cost.writes
            .iter()
            .for_each(|&entry| warp.scoreboard[entry as usize].pending &= !ticket.lanes);
        if let (Role::Copy(_), Some(copies)) = (cost.role, &mut warp.copies) {
            let group = copies.group(ticket.copy_group);
            (group.in_flight, group.ready) = (group.in_flight - 1, group.ready.max(ready));
        }
        if matches!(cost.role, Role::Load(_)) {
            self.counters.missed_loads += 1;
            self.counters.missed_load_cycles += ready - ticket.issued;
        }
        match warp.awaiting {
            Awaiting::Reply => self.schedule(place, Ready::new(now, Stall::LongScoreboard), now),
            Awaiting::Drain => self.retire_if_drained(place, now),
            Awaiting::Nothing => {}
        }
    }
}
