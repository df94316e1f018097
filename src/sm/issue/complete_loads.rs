//! Takes the replies that have reached the SM, and wakes the warps that waited for them.

use super::borrows::{Datapath, Ledger, Residents};
use super::bulk::land_copy;
use crate::engine::{Cycle, PipeKind};
use crate::exec::Outcome;
use crate::sm::KernelLaunch;
use crate::sm::cost::Role;
use crate::sm::load_store::PendingAccess;
use crate::sm::warp::{Awaiting, Ready};
use crate::stats::Stall;

/// Says when the next reply can be taken.
#[inline(never)]
pub fn complete_loads(
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome<Cycle> {
    let Datapath { lsu, l1, mshrs, port, .. } = datapath;
    while port.next_reply() <= now
        && let Some(mshr) = port.receive()
    {
        let mut targets = mshrs.free(mshr, now);
        while let Some(target) = mshrs.next_target(&mut targets) {
            if let Some(access) = lsu.answer(target) {
                if let Some(number) = access.ordered {
                    let mut warp = residents.slots.values(access.slot as usize);
                    lsu.ordered.land(number, &mut warp, &launch.code);
                }
                let cost = &launch.costs[access.pc as usize];
                if cost.acquires {
                    l1.invalidate();
                }
                if cost.pipe == PipeKind::Tma {
                    land_copy(access.copy_group as usize, now, now, launch, residents, ledger)?;
                    continue;
                }
                complete(&access, now, launch, residents, ledger)?;
            }
        }
        if !lsu.backpressure.is_on() {
            continue;
        }
        mshrs.send_waiting(now, port);
        if !mshrs.are_full() {
            lsu.backpressure.set(false, now);
            residents.sm.asynchronous.iter_mut().for_each(|all| all.tma.lacks_mshr = false);
            residents.schedulers.iter_mut().for_each(|scheduler| scheduler.backpressure_ended(now));
        }
    }
    Ok(port.next_reply())
}

#[inline]
fn complete(
    access: &PendingAccess,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let slot = access.slot as usize;
    let cost = &launch.costs[access.pc as usize];
    let config = &launch.code.config;
    let filtering = if cost.is_texture { config.texture_latency } else { 0 };
    let ready = access.ready.max(now + Cycle::from(config.l1_latency + filtering));
    if access.is_global_load {
        ledger.counters.global_load_cycles += ready - access.issued;
    }
    let scoreboard = &mut residents.slots.scoreboards[slot];
    scoreboard.take_replies(cost, access.lanes, Ready::new(ready, Stall::LongScoreboard));
    match (cost.role, &mut scoreboard.copies) {
        (Role::Copy(_), Some(copies)) => {
            copies.land(access.copy_group, access.issued, ready);
            if copies.has_followers() {
                residents.post_followers(slot, ledger);
            }
        }
        (Role::Load(_), _) => {
            ledger.counters.missed_loads += 1;
            ledger.counters.missed_load_cycles += ready - access.issued;
        }
        _ => {}
    }
    match residents.slots.stalls[slot].awaiting {
        Awaiting::Reply => {
            let next = &launch.costs[residents.slots.divergence[slot].pc() as usize];
            let stall =
                if next.role == Role::Fence { Stall::Membar } else { Stall::LongScoreboard };
            residents.set_alarm(slot, Ready::new(now, stall), now, launch)?
        }
        Awaiting::Drain => residents.retire_if_drained(slot, now, launch, ledger),
        Awaiting::Nothing | Awaiting::Barrier => {}
    }
    Ok(())
}
