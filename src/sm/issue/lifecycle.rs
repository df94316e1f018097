//! Blocks starting, meeting at barriers, and ending.

use super::Core;
use crate::engine::{Cycle, cycle_of, ticks_at, ticks_in};
use crate::sm::Finished;
use crate::sm::warp::{Awaiting, Ready};
use crate::stats::{RetireEvent, Stall};

impl Core<'_> {
    pub(super) fn start_block(&mut self, now: Cycle) {
        let Some((_, place, number)) = self.sm.arrivals.pop_front() else { return };
        let code = &self.kernel.code;
        if self.sm.resident_blocks == 0 {
            self.sm.counted_until = self.sm.counted_until.max(now);
        }
        self.sm.resident_blocks += 1;
        let (block, warps) = (&mut self.blocks[place as usize], code.warps_per_block());
        block.state.start(code, number, self.sm.number);
        block.resident_warps = warps;
        let interval = ticks_in(code.config.dispatch_warp_interval);
        for place in (place * warps..(place + 1) * warps).map(|place| place as usize) {
            let start = cycle_of(self.sm.warp_starter.reserve(ticks_at(now), interval));
            let warp = &mut self.warps[place];
            warp.state.start(code);
            (warp.charged_until, warp.held, warp.copies) =
                (start, Ready::new(start, Stall::Wait), None);
            self.schedulers[usize::from(warp.scheduler)].arrive(warp.seat.into());
            self.schedule(place, Ready::default(), now);
        }
    }

    pub(super) fn release_barrier(&mut self, block: usize, now: Cycle) {
        let code = &self.kernel.code;
        let mut released = std::mem::take(&mut self.blocks[block].state.released);
        let mut leaves = now + Cycle::from(code.config.barrier_latency);
        for release in released.drain(..) {
            let place = block * code.warps_per_block() as usize + release.warp as usize;
            let warp = &mut self.warps[place];
            if !warp.state.leave_barrier(code, release) {
                continue;
            }
            warp.held = Ready::new(leaves, Stall::Barrier);
            self.schedulers[usize::from(warp.scheduler)].set_at_barrier(warp.seat.into(), false);
            self.schedule(place, Ready::default(), now);
            leaves += Cycle::from(code.config.barrier_warp_interval);
        }
        self.blocks[block].state.released = released;
    }

    pub(super) fn exit(&mut self, place: usize, now: Cycle) {
        let warp = &mut self.warps[place];
        self.schedulers[usize::from(warp.scheduler)].depart(warp.seat.into());
        warp.awaiting = Awaiting::Drain;
        self.retire_if_drained(place, now + 1);
    }

    /// Retires a warp that has exited, at `now` or once its stores have left, unless it still
    /// waits for a reply.
    pub(super) fn retire_if_drained(&mut self, place: usize, now: Cycle) {
        let warp = &mut self.warps[place];
        if warp.in_flight > 0 {
            return;
        }
        warp.awaiting = Awaiting::Nothing;
        let mut retired = now.max(warp.drained).max(warp.charged_until);
        if std::mem::take(&mut warp.has_stored) {
            retired += Cycle::from(self.kernel.code.config.dispatch_store_latency);
        }
        let drain_cycles = retired - warp.charged_until;
        self.counters.stalls[Stall::Drain as usize] += drain_cycles;
        if self.log.enabled {
            self.log.retired.push(RetireEvent { pc: warp.state.pc(), drain_cycles });
        }
        let block = &mut self.blocks[warp.block as usize];
        block.last_retirement = block.last_retirement.max(retired);
        block.resident_warps -= 1;
        if block.resident_warps == 0 {
            let cycle = block.last_retirement;
            self.progress.finished.push(Finished { cycle, sm: self.sm.number, place: warp.block });
            self.counters.active_sm_cycles += cycle.saturating_sub(self.sm.counted_until);
            self.sm.counted_until = self.sm.counted_until.max(cycle);
            self.sm.resident_blocks -= 1;
        }
    }
}
