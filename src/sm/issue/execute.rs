//! One instruction: charge the wait before it, take its pipe, and execute it under the warp's mask.

use std::hint::cold_path;

use super::access::{time_access, time_match, time_shuffle};
use super::borrows::{Datapath, Ledger, Residents};
use super::compact::break_up_meeting;
use super::lsu_instruction::LsuInstruction;
use super::mbarrier::time_mbarrier;
use super::messages::send_outbox;
use super::pick_warp::Pick;
use super::tensor::time_tensor;
use super::texture::time_texture;
use crate::engine::{Cycle, PipeKind, Ticks};
use crate::exec::{Branching, Context, Effect, LaneMask, Outcome, WarpState};
use crate::program::Pc;
use crate::sm::compaction::Duty;
use crate::sm::cost::Role;
use crate::sm::warp::{Ready, Series};
use crate::sm::{KernelLaunch, LoadStoreUnit};
use crate::stats::{IssueEvent, Stall};

/// Where a warp was before an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub pc: Pc,
    pub lanes: LaneMask,
}

/// Most instructions are arithmetic in the middle of a path. They change no mask, so the warp's
/// alarm is set here, and the answer is `None`. The rest go on to [`execute_in_full`].
#[inline(always)]
pub fn execute(
    pick: Pick,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome<Option<Origin>> {
    let is_logged = ledger.log.enabled;
    if is_logged {
        log_issue(pick, now, launch, residents, datapath.lsu, ledger);
    }
    let mut warp = residents.warp_in_seat(pick.slot, pick.scheduler, pick.seat);
    let origin = Origin { pc: warp.values.control.pc(), lanes: warp.values.control.lanes() };
    let cost = &launch.costs[origin.pc as usize];
    let waits = warp.stalls.waits(datapath.lsu.throttle_of(cost), pick.throttled, now);
    ledger.counters.count_issue(waits);
    ledger.lanes_at[origin.pc as usize] += u64::from(origin.lanes.count_ones());
    warp.stalls.restart(now, cost.hold);

    if cost.pipe != PipeKind::LoadStore {
        let turn = datapath.pipes[cost.pipe as usize].occupy(pick.scheduler, now, cost.duration);
        warp.scheduler.close(cost.pipe, now, turn.reopens);
        warp.scoreboard.produce(cost, cost.latency.later_by(turn.starts));
    }
    let is_watched = is_logged | launch.is_watched;
    if !is_watched && warp.scoreboard.copies.is_none() && warp.values.step_arithmetic(&launch.code)
    {
        warp.set_alarm(Ready::default(), now, launch)?;
        return Ok(None);
    }
    cold_path();
    Ok(Some(origin))
}

/// Whether the rest of the instruction must wait until the SM has the device to itself.
#[inline(never)]
pub fn must_pause(
    slot: usize,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
) -> bool {
    let (mut values, cx) = warp_in_context(slot, 0, launch, residents, datapath);
    cx.device.is_shared() && values.needs_whole_device(&cx)
}

#[inline(always)]
pub fn warp_in_context<'a>(
    slot: usize,
    now: Cycle,
    KernelLaunch { code, defers_ordered_accesses, .. }: &'a KernelLaunch,
    residents: &'a mut Residents<'_>,
    datapath: &'a mut Datapath<'_>,
) -> (WarpState<'a>, Context<'a>) {
    let context = Context {
        code,
        device: datapath.device.reborrow(),
        block: &mut residents.blocks[usize::from(residents.slots.warps[slot].block_slot)].state,
        touched: &mut datapath.scratch.touched,
        ordered: defers_ordered_accesses.then_some(&mut datapath.lsu.ordered),
        cycle: now,
    };
    (residents.slots.values(slot), context)
}

/// What the instruction goes on to do is added to the event as it is known.
#[cold]
#[inline(never)]
fn log_issue(
    Pick { slot, throttled, .. }: Pick,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    lsu: &LoadStoreUnit,
    ledger: &mut Ledger<'_>,
) {
    let block = residents.slots.warps[slot].block;
    let pc = residents.slots.divergence[slot].pc();
    let cost = &launch.costs[pc as usize];
    let waits = residents.slots.stalls[slot].waits(lsu.throttle_of(cost), throttled, now);
    let values = residents.slots.values(slot);
    let home = values.control.lanes();
    let guarded_off = home & !values.guarded_lanes(&launch.code);
    let lanes = match residents.sm.duty_of(slot) {
        Duty::Leads(packed) if launch.marks[pc as usize].packs => packed,
        _ => home,
    };
    ledger.log.issued.push(IssueEvent {
        cycle: now - ledger.launched,
        sm: residents.sm.number,
        slot: slot as u32,
        block,
        warp: values.control.number(),
        pc,
        class: cost.class,
        lanes,
        executed: lanes & !guarded_off,
        sectors: 0,
        bank_conflicts: 0,
        diverged: false,
        waits,
        global_request: false,
        excess_sectors: 0,
        constant_replays: 0,
    });
}

#[inline(never)]
pub fn execute_in_full(
    slot: usize,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let code = &launch.code;
    let (mut values, mut context) = warp_in_context(slot, now, launch, residents, datapath);
    let pc = values.control.pc();
    let executed = values.guarded_lanes(code);
    let cost = &launch.costs[pc as usize];
    let effect = values.step(&mut context)?;

    let scoreboard = &mut residents.slots.scoreboards[slot];
    let held = &mut residents.slots.stalls[slot].held;
    if let Some(copies) = &mut scoreboard.copies {
        copies.awaited = None;
    }
    let after = |nanoseconds, stall| {
        Ready::new(now + 1 + code.config.cycles_in(nanoseconds) as Cycle, stall)
    };
    let access = LsuInstruction { slot, pc, now, cost, launch };
    match (effect, cost.role) {
        (Effect::Branch(branch), _) => {
            if let Some(event) = ledger.log.issued.last_mut() {
                event.diverged = branch.diverged();
            }
            count_branch(branch, slot, now, launch, residents, ledger)?;
        }
        (Effect::Sleep { nanoseconds }, _) => *held = after(nanoseconds as f64, Stall::Sleeping),
        (Effect::Printed, _) => *held = after(code.config.printf_latency_ns, Stall::Misc),
        (Effect::UsedHeap, _) => *held = after(code.config.heap_latency_ns, Stall::Misc),
        (_, Role::Tensor(role)) => {
            time_tensor(role, executed, &access, residents, datapath, ledger)
        }
        (Effect::Memory, _) if cost.is_texture => {
            time_texture(&access, residents, datapath, ledger)?
        }
        (_, Role::Fence) if executed == 0 => *held = Ready::new(now + 1, Stall::Wait),
        (_, Role::Fence) if cost.drains => datapath.l1.invalidate(),
        (_, Role::Fence) => *held = held.later_by(scoreboard.drained.saturating_sub(now)),
        (_, Role::Barrier) if executed != 0 => {
            let counting = Ticks::at(code.config.barrier_warp_interval.into());
            residents.sm.barrier_unit.reserve(Ticks::at(now), counting);
            if cost.acquires {
                datapath.l1.invalidate();
            }
        }
        (_, Role::DoubleSlowPath(share)) if executed != 0 => {
            let scheduler = residents.slots.warps[slot].scheduler();
            datapath.pipes[PipeKind::Fp64 as usize].occupy(scheduler, now, share);
        }
        (Effect::Matched { keys }, _) => time_match(keys as u32, &access, residents, datapath.lsu),
        (_, Role::Mbarrier) if executed != 0 => {
            time_mbarrier(effect, executed, &access, residents, datapath.lsu)?
        }
        (_, Role::Mbarrier) => *held = Ready::new(now + 1, Stall::Wait),
        (_, Role::CommitCopies) => {
            scoreboard.copies.get_or_insert_default().of(Series::Copies).commit(now)
        }
        (_, Role::CommitBulk) if executed != 0 => {
            let copies = scoreboard.copies.get_or_insert_default();
            copies.of(Series::BulkReads).commit(now);
            copies.of(Series::BulkWrites).commit(now);
        }
        (_, Role::AwaitCopies { series, pending, commit })
            if executed != 0 || series == Series::Copies =>
        {
            let copies = scoreboard.copies.get_or_insert_default();
            if commit {
                copies.of(series).commit(now);
            }
            copies.awaited = Some((series, pending));
        }
        (Effect::Memory, role) if !matches!(role, Role::Plain) => {
            time_access(&access, residents, datapath, ledger)?
        }
        _ if cost.pipe == PipeKind::LoadStore && executed != 0 => {
            time_shuffle(&access, residents, datapath.lsu)
        }
        _ => {}
    }
    if launch.is_asynchronous { send_outbox(&access, residents, datapath, ledger) } else { Ok(()) }
}

#[inline]
pub fn count_branch(
    branch: Branching,
    slot: usize,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    ledger.counters.branches += u64::from(branch.is_conditional());
    ledger.counters.divergent_branches += u64::from(branch.diverged());
    if branch.is_spinning() { give_way(slot, now, launch, residents) } else { Ok(()) }
}

/// Tells whatever holds warps back that this one spins, and so may be waiting for them.
#[cold]
pub fn give_way(
    slot: usize,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
) -> Outcome {
    let warp = residents.warp(slot);
    warp.scheduler.spinning(warp.seat);
    residents.sm.throttle.iter_mut().for_each(|throttle| throttle.has_spinning_warp = true);
    if launch.compacts {
        break_up_meeting(residents.slots.warps[slot].block_slot.into(), now, launch, residents)?;
    }
    Ok(())
}
