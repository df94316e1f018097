//! Under compaction: holds a block's warps at their meetings, sends them on packed, and runs the
//! instructions of the warps that follow.

use super::apply_masks::apply_masks;
use super::borrows::{Datapath, Ledger, Residents};
use super::execute::{Origin, count_branch};
use crate::engine::Cycle;
use crate::exec::{Context, Effect, Failure, LaneMask, Outcome, Status};
use crate::sm::KernelLaunch;
use crate::sm::compaction::{Duty, MeetingWarp};
use crate::sm::warp::{Awaiting, Ready};
use crate::stats::Stall;

/// Sends a running warp on from the instruction at `origin`, or holds it for a meeting.
#[cold]
pub fn go_on_or_meet(
    slot: usize,
    origin: Origin,
    fetched: Ready,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
) -> Outcome {
    let Some(compaction) = &mut residents.sm.compaction else { return Ok(()) };
    let control = &residents.slots.divergence[slot].0;
    let last = launch.marks[origin.pc as usize];
    let is_at_edge = last.ends_path || launch.marks[control.pc() as usize].starts_path;
    let is_split = compaction.is_split[usize::from(residents.slots.warps[slot].block_slot)];
    let has_other_lanes = control.lanes() != origin.lanes & control.live_lanes();
    if !(last.may_split || has_other_lanes || is_split && is_at_edge) {
        return set_alarm(slot, fetched, now, launch, residents);
    }
    compaction.duties[slot] = Duty::Meets;
    let warp = residents.warp(slot);
    warp.stalls.held = warp.stalls.held.max(fetched);
    warp.stalls.awaiting = Awaiting::Barrier;
    warp.scheduler.set_at_barrier(warp.seat, true);
    Ok(())
}

/// A follower's next instruction needs no scheduler, if a packed warp runs it.
#[cold]
pub fn set_alarm(
    slot: usize,
    floor: Ready,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
) -> Outcome {
    let packs = launch.marks[residents.slots.divergence[slot].pc() as usize].packs;
    if !packs || residents.sm.duty_of(slot) != Duty::Follows {
        return residents.warp(slot).set_alarm(floor, now, launch);
    }
    let ready = residents.warp(slot).await_operands(floor, launch)?;
    if let (Some((cycle, _)), Some(compaction)) = (ready, &mut residents.sm.compaction) {
        compaction.follow_at(cycle, slot);
    }
    Ok(())
}

/// Runs the instructions of the followers that are due.
pub fn run_followers(
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    while let Some(slot) = residents.sm.compaction.as_mut().and_then(|all| all.take_follower(now)) {
        let control = &residents.slots.divergence[slot].0;
        let origin = Origin { pc: control.pc(), lanes: control.lanes() };
        let cost = &launch.costs[origin.pc as usize];
        let stalls = &mut residents.slots.stalls[slot];
        ledger.counters.count_following(stalls.waits(cost.throttle, 0, now));
        ledger.lanes_at[origin.pc as usize] += u64::from(origin.lanes.count_ones());
        stalls.restart(now, cost.hold);
        residents.slots.scoreboards[slot].produce(cost, cost.latency.later_by(now));

        let block_slot = usize::from(residents.slots.warps[slot].block_slot);
        let context = &mut Context {
            code: &launch.code,
            device: datapath.device.reborrow(),
            block: &mut residents.blocks[block_slot].state,
            touched: &mut datapath.scratch.touched,
            ordered: None,
            cycle: now,
        };
        if let Effect::Branch(branch) = residents.slots.values(slot).step(context)? {
            count_branch(branch, slot, now, launch, residents, ledger)?;
        }
        apply_masks(slot, origin, now, launch, residents, datapath, ledger)?;
        // It may have given up its turn under `warp_limit` while its scheduler slept.
        residents.warp(slot).scheduler.look_again(now);
    }
    Ok(())
}

/// The slots of a block's warps that wait at a meeting, by their numbers.
fn meeting_slots(block_slot: u32, launch: &KernelLaunch, residents: &Residents<'_>) -> Vec<usize> {
    let slots = (0..launch.warps_per_block()).map(|number| launch.warp_slot(block_slot, number));
    slots.filter(|&slot| residents.sm.duty_of(slot) == Duty::Meets).collect()
}

/// Once no warp of the block is running, sends on the path that the compactor chooses.
#[cold]
pub fn hold_meeting(
    block_slot: u32,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
) -> Outcome {
    let paths = &*residents.slots.divergence;
    let is_running = |slot: usize| {
        paths[slot].0.status() == Status::Running && residents.sm.duty_of(slot) != Duty::Meets
    };
    if launch.warp_slots_of(block_slot).any(is_running) {
        return Ok(());
    }
    let slots = meeting_slots(block_slot, launch, residents);
    let Some(compaction) = &mut residents.sm.compaction else { return Ok(()) };
    if slots.is_empty() {
        compaction.is_split[block_slot as usize] = false;
        return Ok(());
    }
    let describe = |&slot: &usize| MeetingWarp {
        number: paths[slot].0.number(),
        pc: paths[slot].pc(),
        lanes: paths[slot].active_lanes(),
        parked: paths[slot].parked(),
    };
    let warps: Vec<MeetingWarp> = slots.iter().map(describe).collect();
    let pc = compaction.policy.next_path(&warps);
    let going: Vec<usize> = slots.into_iter().filter(|&slot| paths[slot].pc() == pc).collect();
    if going.is_empty() {
        return Err(blame(&format!("chose instruction {pc}, where no warp waits"), launch));
    }
    let lanes: Vec<LaneMask> = going.iter().map(|&slot| paths[slot].active_lanes()).collect();
    let packed = compaction.policy.pack(&lanes);
    check_packing(&lanes, &packed).map_err(|what| blame(&what, launch))?;

    let is_packed = packed.len() < going.len();
    compaction.is_split[block_slot as usize] =
        is_packed || going.len() < warps.len() || warps.iter().any(|warp| !warp.parked.is_empty());
    let first = now + Cycle::from(launch.code.config.compactor_latency);
    for (rank, &slot) in going.iter().enumerate() {
        let duty = match packed.get(rank) {
            _ if !is_packed => Duty::Own,
            Some(&lanes) => Duty::Leads(lanes),
            None => Duty::Follows,
        };
        // The compactor makes one warp a cycle.
        let leaves = first + rank.min(packed.len() - 1) as Cycle;
        leave_meeting(slot, duty, leaves, now, launch, residents)?;
    }
    Ok(())
}

/// Sends on all the warps that wait, unpacked, since one that spins may be waiting for them.
#[cold]
pub fn break_up_meeting(
    block_slot: u32,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
) -> Outcome {
    for slot in meeting_slots(block_slot, launch, residents) {
        leave_meeting(slot, Duty::Own, now + 1, now, launch, residents)?;
    }
    Ok(())
}

fn leave_meeting(
    slot: usize,
    duty: Duty,
    leaves: Cycle,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
) -> Outcome {
    residents.sm.assign(slot, duty);
    let warp = residents.warp(slot);
    warp.stalls.held = warp.stalls.held.max(Ready::new(leaves, Stall::Barrier));
    warp.scheduler.set_at_barrier(warp.seat, false);
    warp.scheduler.look_again(now);
    set_alarm(slot, Ready::default(), now, launch, residents)
}

fn check_packing(lanes: &[LaneMask], packed: &[LaneMask]) -> Result<(), String> {
    let threads = |warps: &[LaneMask]| warps.iter().map(|lanes| lanes.count_ones()).sum::<u32>();
    if threads(packed) == threads(lanes) && (1..=lanes.len()).contains(&packed.len()) {
        return Ok(());
    }
    Err(format!(
        "packed the {} threads of {} warps as {} threads in {}",
        threads(lanes),
        lanes.len(),
        threads(packed),
        packed.len()
    ))
}

fn blame(what: &str, launch: &KernelLaunch) -> Box<Failure> {
    Failure::bad_answer(&launch.code.config, "compaction", what)
}
