//! The issue system. It borrows each awake SM once, and runs it to the end of the window, going
//! from event to event. Most values change at issue; timing is timestamps.

mod access;
mod alarm;
mod apply_masks;
mod borrows;
mod bulk;
mod compact;
mod complete_loads;
mod desk;
mod execute;
mod host_cache;
mod l1_access;
mod lsu_instruction;
mod mbarrier;
mod messages;
mod pick_warp;
mod regroup;
mod retire;
mod start_blocks;
mod system;
mod tensor;
mod texture;
mod throttle_blocks;
mod turn;

use std::hint::cold_path;

use multiversion::multiversion;

use apply_masks::{apply_masks, go_straight_on};
use borrows::{Datapath, Ledger, Residents};
use compact::run_followers;
use complete_loads::complete_loads;
pub use desk::Desks;
use execute::{Origin, execute, execute_in_full, must_pause};
use messages::run_asynchronous;
use pick_warp::{Pick, due_schedulers, next_pick, pick_warp};
use start_blocks::start_blocks;
pub(super) use system::add_system;
use throttle_blocks::throttle_blocks;

use super::KernelLaunch;
use super::cost::Role;
use crate::engine::Cycle;
use crate::exec::Outcome;

/// An instruction that has issued, and has yet to execute.
#[derive(Clone, Copy)]
struct Issued {
    pick: Pick,
    origin: Origin,
    now: Cycle,
    /// The schedulers that have yet to issue in its cycle.
    due: u64,
}

/// Why an SM's loop has ended.
enum Stop {
    /// It next has something to do in this cycle, which is beyond the window.
    Until(Cycle),
    /// This cannot execute while SMs share the device.
    Paused(Issued),
}

/// Runs one SM up to `end`, from where it `paused` if it did.
// The schedulers work on masks, and baseline x86-64 lacks the instructions for that.
#[multiversion(targets("x86_64+bmi1+bmi2+lzcnt+popcnt"))]
fn run_until(
    end: Cycle,
    paused: Option<Issued>,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome<Stop> {
    let mut now = 0;
    let mut due = 0;
    if let Some(paused) = paused {
        now = paused.now;
        due = finish(paused, launch, residents, datapath, ledger)?;
    }
    let mut next_reply = datapath.port.next_reply();
    let mut next_event = residents.sm.next_event();
    loop {
        while due != 0 {
            let scheduler = due.trailing_zeros() as usize;
            due &= due - 1;
            if let Some(pick) = pick_warp(scheduler, now, launch, residents, datapath.lsu)?
                && let Some(origin) = execute(pick, now, launch, residents, datapath, ledger)?
            {
                let issued = Issued { pick, origin, now, due };
                if launch.may_pause && must_pause(pick.slot, launch, residents, datapath) {
                    return Ok(Stop::Paused(issued));
                }
                due = finish(issued, launch, residents, datapath, ledger)?;
                if launch.makes_events {
                    next_event = residents.sm.next_event();
                }
            }
        }
        if residents.cold_accesses != 0 {
            host_cache::warm_accesses(launch, residents, datapath);
        }

        now = next_pick(residents.schedulers).min(next_reply.min(next_event));
        if now >= end {
            return Ok(Stop::Until(now));
        }
        if next_reply <= now {
            cold_path();
            next_reply = complete_loads(now, launch, residents, datapath, ledger)?;
            next_event = residents.sm.next_event();
        }
        if next_event <= now {
            cold_path();
            if residents.sm.next_change_of_blocks() <= now {
                start_blocks(now, launch, residents)?;
                throttle_blocks(now, launch, residents, datapath.lsu, ledger);
            }
            if launch.is_asynchronous {
                run_asynchronous(now, launch, residents, datapath, ledger)?;
            }
            run_followers(now, launch, residents, datapath, ledger)?;
            next_event = residents.sm.next_event();
        }
        due = due_schedulers(residents.schedulers, now);
    }
}

/// Does the rest of an instruction, and gives the schedulers that are still due in its cycle.
#[inline(always)]
fn finish(
    Issued { pick, origin, now, due }: Issued,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome<u64> {
    execute_in_full(pick.slot, now, launch, residents, datapath, ledger)?;
    let is_access = matches!(launch.costs[origin.pc as usize].role, Role::Load(_) | Role::Store);
    if is_access
        && !launch.makes_events
        && !launch.is_watched
        && go_straight_on(pick, origin, now, launch, residents)?
    {
        return Ok(due);
    }
    apply_masks(pick.slot, origin, now, launch, residents, datapath, ledger)?;
    // A barrier's release may have woken the schedulers that follow.
    Ok(due_schedulers(residents.schedulers, now) & !1 << pick.scheduler)
}
