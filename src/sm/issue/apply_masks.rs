//! Follows a warp to where its divergence model has sent it: on along its path, to another path, to a
//! barrier, or out of the kernel.

use super::borrows::{Datapath, Ledger, Residents};
use super::compact::{go_on_or_meet, hold_meeting};
use super::execute::Origin;
use super::pick_warp::Pick;
use super::regroup::fill_idle_lanes;
use crate::engine::Cycle;
use crate::exec::{Outcome, Status};
use crate::sm::KernelLaunch;
use crate::sm::compaction::Duty;
use crate::sm::icache::InstructionCache;
use crate::sm::warp::{Awaiting, Ready};
use crate::stats::Stall;

/// Does all that [`apply_masks`] would after a load or a store in the middle of a path, or else
/// returns false.
#[inline(never)]
pub fn go_straight_on(
    pick: Pick,
    origin: Origin,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
) -> Outcome<bool> {
    let warp = residents.warp_in_seat(pick.slot, pick.scheduler, pick.seat);
    let control = &warp.values.control;
    let is_straight = (control.pc(), control.lanes()) == (origin.pc + 1, origin.lanes)
        && control.status() == Status::Running;
    if is_straight {
        warp.set_alarm(Ready::default(), now, launch)?;
    }
    Ok(is_straight)
}

#[inline(never)]
pub fn apply_masks(
    slot: usize,
    origin: Origin,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let code = &launch.code;
    let fetched = fetch(slot, origin, now, launch, residents);
    let warp = residents.warp(slot);
    let control = &warp.values.control;
    if control.pc() != origin.pc + 1 {
        warp.stalls.hold_longer(code.config.branch_taken_latency, Stall::BranchResolving);
    }
    if control.lanes() & origin.lanes == 0 && code.kernel.paths.pays_for_switches() {
        warp.stalls.hold_longer(code.config.branch_switch_latency, Stall::BranchResolving);
    }
    if launch.regroups {
        fill_idle_lanes(slot, origin, now, launch, residents, datapath, ledger)?;
    }
    let warp = residents.warp(slot);
    match warp.values.control.status() {
        Status::Running if launch.compacts => {
            go_on_or_meet(slot, origin, fetched, now, launch, residents)?
        }
        Status::Running => warp.set_alarm(fetched, now, launch)?,
        Status::AtBarrier => {
            warp.stalls.awaiting = Awaiting::Barrier;
            warp.scheduler.set_at_barrier(warp.seat, true);
            residents.sm.assign(slot, Duty::Own);
        }
        Status::Exited => {
            warp.stalls.awaiting = Awaiting::Drain;
            residents.sm.assign(slot, Duty::Own);
            let (scheduler, mut event) = residents.event_of(slot, now);
            scheduler.exit(&mut event);
            residents.retire_if_drained(slot, now + 1, launch, ledger);
        }
    }
    let block_slot = residents.slots.warps[slot].block_slot;
    if !residents.blocks[usize::from(block_slot)].state.released.is_empty() {
        release_barrier(block_slot.into(), now, launch, residents)?;
    }
    if launch.compacts {
        hold_meeting(block_slot.into(), now, launch, residents)?;
    }
    Ok(())
}

/// When the warp has its next instruction.
#[inline]
fn fetch(
    slot: usize,
    origin: Origin,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
) -> Ready {
    let line = InstructionCache::line_of(residents.slots.divergence[slot].pc());
    if !launch.outgrows_icache || line == InstructionCache::line_of(origin.pc) {
        return Ready::default();
    }
    let make = || Box::new(InstructionCache::new(&launch.code.config));
    Ready::new(residents.sm.icache.get_or_insert_with(make).fetch(line, now), Stall::NoInstruction)
}

#[inline(never)]
pub fn release_barrier(
    block_slot: u32,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
) -> Outcome {
    let code = &launch.code;
    let mut released = std::mem::take(&mut residents.blocks[block_slot as usize].state.released);
    let counted = now.max(residents.sm.barrier_unit.free.cycle());
    let leaves = counted + Cycle::from(code.config.barrier_latency);
    for release in released.drain(..) {
        let slot = launch.warp_slot(block_slot, release.warp);
        let mut warp = residents.warp(slot);
        if !warp.values.leave_barrier(code, release)? {
            continue;
        }
        let stall = if release.is_for_products { Stall::Gmma } else { Stall::Barrier };
        warp.stalls.held = Ready::new(leaves, stall);
        warp.scheduler.set_at_barrier(warp.seat, false);
        residents.set_alarm(slot, Ready::default(), now, launch)?;
    }
    residents.blocks[block_slot as usize].state.released = released;
    Ok(())
}
