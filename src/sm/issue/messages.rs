//! Sends what blocks have left in their outboxes, and hands them what has arrived.

use super::apply_masks::release_barrier;
use super::borrows::{Datapath, Ledger, Residents};
use super::bulk::{feed_tma, queue_copies};
use super::lsu_instruction::LsuInstruction;
use super::mbarrier::wake_sleepers;
use crate::engine::{Cycle, Ticks};
use crate::exec::{DeferredAccess, Message, Outcome, Outgoing};
use crate::sm::warp::{Awaiting, Ready};
use crate::sm::{Envelope, Home, KernelLaunch};
use crate::stats::Stall;

impl Residents<'_> {
    /// Sends a message of the block in `block_slot`, to arrive at `arrival`.
    pub fn post(
        &mut self,
        block_slot: u32,
        message: Message,
        arrival: Cycle,
        ledger: &mut Ledger<'_>,
    ) {
        let block = &self.blocks[block_slot as usize];
        let sm = self.sm.number;
        let alone = Home { block: block.state.number, sm, slot: block_slot };
        let to = block.cluster.as_ref().map_or(alone, |homes| homes[message.to as usize]);
        let postmark = self.sm.asynchronous().stamp(sm, arrival);
        let envelope = Envelope { postmark, to, message };
        if to.sm == sm {
            self.sm.asynchronous().accept(envelope);
        } else {
            ledger.envelopes.push(envelope);
        }
    }

    /// The same, through the link to the other SMs, which it can take from `now`.
    pub fn post_by_link(
        &mut self,
        block_slot: u32,
        message: Message,
        now: Cycle,
        launch: &KernelLaunch,
        ledger: &mut Ledger<'_>,
    ) {
        let config = &launch.code.config;
        let crossing =
            Ticks::in_cycles(f64::from(message.bytes(&launch.code)) / config.cluster_sm_bytes);
        let sent = self.sm.asynchronous().link.reserve(Ticks::at(now), crossing) + crossing;
        self.post(block_slot, message, sent.cycle() + Cycle::from(config.cluster_latency), ledger);
    }

    /// Sends the arrivals of the warp in `slot` whose copies have all been answered.
    pub fn post_followers(&mut self, slot: usize, ledger: &mut Ledger<'_>) {
        let block_slot = self.slots.warps[slot].block_slot.into();
        let copies = self.slots.scoreboards[slot].copies.as_mut();
        for (cycle, arrival) in copies.map(|copies| copies.due_arrivals()).unwrap_or_default() {
            self.post(block_slot, arrival, cycle, ledger);
        }
    }

    /// Something that the warp in `slot` may be waiting for has happened.
    pub fn stir(
        &mut self,
        slot: usize,
        stall: Stall,
        now: Cycle,
        launch: &KernelLaunch,
        ledger: &mut Ledger<'_>,
    ) -> Outcome {
        match self.slots.stalls[slot].awaiting {
            Awaiting::Reply => self.set_alarm(slot, Ready::new(now, stall), now, launch)?,
            Awaiting::Drain => self.retire_if_drained(slot, now, launch, ledger),
            Awaiting::Nothing | Awaiting::Barrier => {}
        }
        Ok(())
    }
}

/// Sees to what an instruction has left for others.
#[inline(never)]
pub fn send_outbox(
    instruction: &LsuInstruction<'_>,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let LsuInstruction { slot, now, cost, launch, .. } = *instruction;
    let block_slot = u32::from(residents.slots.warps[slot].block_slot);
    let state = &mut residents.blocks[block_slot as usize].state;
    let has_ended_phase = std::mem::take(&mut state.has_ended_phase);
    let mut transfers = Vec::new();
    for outgoing in std::mem::take(&mut state.outbox) {
        let scoreboard = &mut residents.slots.scoreboards[slot];
        match outgoing {
            Outgoing::Now(message) => {
                if let Some(lanes) = message.asking_lanes(&launch.code) {
                    scoreboard.await_replies(cost, lanes);
                }
                residents.post_by_link(block_slot, message, now, launch, ledger);
            }
            Outgoing::AfterCopies(arrival) => {
                scoreboard.copies.get_or_insert_default().follow_with(arrival, now)
            }
            Outgoing::Transfer(transfer) => transfers.push(transfer),
        }
    }
    residents.post_followers(slot, ledger);
    if !transfers.is_empty() {
        queue_copies(transfers, instruction, residents, datapath);
    }
    if has_ended_phase {
        wake_sleepers(Some(block_slot), now, launch, residents, ledger)?;
    }
    Ok(())
}

/// Does all that is due apart from the warps.
#[inline(never)]
pub fn run_asynchronous(
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    feed_tma(now, launch, residents, datapath, ledger)?;
    while let Some(envelope) = residents.sm.asynchronous().take_arrived(now) {
        receive(envelope, now, launch, residents, ledger)?;
    }
    wake_sleepers(None, now, launch, residents, ledger)
}

fn receive(
    Envelope { to, message, .. }: Envelope,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let block = &mut residents.blocks[to.slot as usize];
    if block.number() != Some(to.block) {
        return message.miss(&launch.code);
    }
    let warp = message.warp;
    let answer = block.state.receive(&launch.code, message)?;
    let has_ended_phase = std::mem::take(&mut block.state.has_ended_phase);
    let has_released = !block.state.released.is_empty();
    for reply in
        std::mem::take(&mut block.state.outbox).into_iter().flat_map(Outgoing::into_messages)
    {
        residents.post_by_link(to.slot, reply, now, launch, ledger);
    }
    if let Some(answer) = answer {
        land(&answer, launch.warp_slot(to.slot, warp), now, launch, residents, ledger)?;
    }
    if has_released {
        release_barrier(to.slot, now, launch, residents)?;
    }
    if has_ended_phase {
        wake_sleepers(Some(to.slot), now, launch, residents, ledger)?;
    }
    Ok(())
}

/// Gives the warp in `slot` what it has read from another block.
fn land(
    answer: &DeferredAccess,
    slot: usize,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    answer.land(&mut residents.slots.values(slot), &launch.code);
    let ready =
        Ready::new(now + Cycle::from(launch.code.config.shared_latency), Stall::LongScoreboard);
    let cost = &launch.costs[answer.pc as usize];
    residents.slots.scoreboards[slot].take_replies(cost, answer.lanes(), ready);
    residents.stir(slot, Stall::LongScoreboard, now, launch, ledger)
}
