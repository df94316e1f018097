//! A warp leaves its SM and, if it is the last, so does its block.

use super::borrows::{Ledger, Residents};
use crate::engine::Cycle;
use crate::sm::warp::Awaiting;
use crate::sm::{FinishedBlock, KernelLaunch};
use crate::stats::{RetireEvent, Stall};

impl Residents<'_> {
    /// Retires a warp that has exited, at `now` or once its stores have left, unless it still
    /// waits for a reply.
    pub fn retire_if_drained(
        &mut self,
        slot: usize,
        now: Cycle,
        launch: &KernelLaunch,
        ledger: &mut Ledger<'_>,
    ) {
        let scoreboard = &mut self.slots.scoreboards[slot];
        let has_bulk_copies = scoreboard.copies.as_ref().is_some_and(|it| it.bulk_in_flight > 0);
        if scoreboard.accesses_in_flight() > 0 || has_bulk_copies {
            return;
        }
        let stalls = &mut self.slots.stalls[slot];
        stalls.awaiting = Awaiting::Nothing;
        let mut retired = now.max(scoreboard.drained).max(stalls.charged_until);
        if scoreboard.has_stored {
            retired += Cycle::from(launch.code.config.dispatch_store_latency);
            scoreboard.has_stored = false;
        }
        let drain_cycles = retired - stalls.charged_until;
        ledger.counters.stalls[Stall::Drain as usize] += drain_cycles;
        if ledger.log.enabled {
            ledger.log.retired.push(RetireEvent {
                sm: self.sm.number,
                slot: slot as u32,
                block: self.slots.warps[slot].block,
                warp: self.slots.values(slot).control.number(),
                pc: self.slots.divergence[slot].pc(),
                drain: retired - drain_cycles - ledger.launched..retired - ledger.launched,
            });
        }

        let warp = &mut self.slots.warps[slot];
        warp.is_resident = false;
        let block = &mut self.blocks[usize::from(warp.block_slot)];
        block.last_retirement = block.last_retirement.max(retired);
        block.resident_warps -= 1;
        if block.resident_warps == 0 {
            let cycle = block.last_retirement;
            block.launch = None;
            ledger.finished.push(FinishedBlock { cycle, sm: self.sm.number, slot: block.slot() });
            ledger.counters.active_sm_cycles += cycle.saturating_sub(self.sm.counted_until);
            self.sm.counted_until = self.sm.counted_until.max(cycle);
            self.sm.resident_blocks -= 1;
            if self.sm.throttle.is_some() {
                let block_slot = block.slot();
                self.pass_turn_on(block_slot, now, launch);
            }
        }
    }
}
