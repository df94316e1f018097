//! `ideal.divergence`. An issue pays for a whole warp's lanes, and those that it leaves idle run the
//! warp's next instructions in no time. So a path of a quarter of the lanes issues one in four.

use super::borrows::{Datapath, Ledger, Residents};
use super::execute::{Origin, count_branch, warp_in_context};
use crate::engine::Cycle;
use crate::exec::{Effect, Outcome, Status};
use crate::sm::KernelLaunch;

/// Goes on from the instruction at `origin`, which has just issued.
#[cold]
#[inline(never)]
pub fn fill_idle_lanes(
    slot: usize,
    origin: Origin,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let code = &launch.code;
    let earlier_threads = residents.slots.divergence[slot].0.number() * code.config.warp_size;
    // The lanes that a block's last warp never had are not divergence's doing.
    let width = (code.geometry.threads_per_block() - earlier_threads).min(code.config.warp_size);
    let mut spare = u32::from(residents.slots.stalls[slot].spare_lanes);
    if launch.marks[origin.pc as usize].packs {
        spare = (spare + width - origin.lanes.count_ones()).min(2 * width);
    }
    while residents.slots.divergence[slot].0.status() == Status::Running {
        let control = &residents.slots.divergence[slot].0;
        let pc = control.pc() as usize;
        let lanes = control.lanes().count_ones();
        let cost = &launch.costs[pc];
        let scoreboard = &mut residents.slots.scoreboards[slot];
        let fits = (1..=spare).contains(&lanes) && lanes < width;
        if !fits || !launch.marks[pc].packs || scoreboard.blocked_lanes(cost) != 0 {
            break;
        }
        // What follows a wait for copies must not pass it.
        if scoreboard.copies.as_ref().is_some_and(|copies| copies.awaited.is_some()) {
            break;
        }
        spare -= lanes;
        scoreboard.pass_on(cost);
        ledger.lanes_at[pc] += u64::from(lanes);
        let (mut values, mut context) = warp_in_context(slot, now, launch, residents, datapath);
        if let Effect::Branch(branch) = values.step(&mut context)? {
            count_branch(branch, slot, now, launch, residents, ledger)?;
        }
    }
    residents.slots.stalls[slot].spare_lanes = spare as u8;
    Ok(())
}
