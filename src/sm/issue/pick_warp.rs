//! Asks one scheduler for the warp that it issues from in this cycle.

use super::borrows::Residents;
use crate::engine::Cycle;
use crate::exec::Outcome;
use crate::sm::scheduler::Surroundings;
use crate::sm::{KernelLaunch, LoadStoreUnit};

#[derive(Clone, Copy, Debug)]
pub struct Pick {
    pub scheduler: usize,
    pub seat: usize,
    pub slot: usize,
    /// The cycles since the warp had its operands in which its pipe or queue could not have taken it.
    pub throttled: Cycle,
}

#[inline(always)]
pub fn pick_warp(
    number: usize,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    lsu: &LoadStoreUnit,
) -> Outcome<Option<Pick>> {
    let Residents { schedulers, slots, state, .. } = residents;
    let stride = schedulers.len();
    let scheduler = &mut schedulers[number];
    if now < scheduler.next {
        return Ok(None);
    }
    let surroundings =
        Surroundings { slots, costs: &launch.costs, config: &launch.code.config, state };
    let Some(seat) = scheduler.choose(now, &lsu.backpressure, surroundings)? else {
        return Ok(None);
    };
    let throttled = scheduler.issue_from(seat, now, &lsu.backpressure);
    Ok(Some(Pick { scheduler: number, seat, slot: seat * stride + number, throttled }))
}
