//! Finds the schedulers that are due, and asks each for the warp that it issues from.

use std::hint::{cold_path, select_unpredictable};

use super::borrows::Residents;
use crate::engine::{Cycle, NEVER};
use crate::exec::Outcome;
use crate::sm::scheduler::Surroundings;
use crate::sm::{KernelLaunch, LoadStoreUnit, Scheduler};

#[derive(Clone, Copy, Debug)]
pub struct Pick {
    pub scheduler: usize,
    pub seat: usize,
    pub slot: usize,
    /// The cycles since the warp had its operands in which its pipe or queue could not have taken it.
    pub throttled: Cycle,
}

/// Folds over when each scheduler next has something to do, from the last to the first.
#[inline(always)]
fn fold_times(schedulers: &[Scheduler], start: u64, add: impl Fn(u64, Cycle) -> u64) -> u64 {
    let fold = |all: &[Scheduler]| all.iter().rfold(start, |sum, one| add(sum, one.next));
    // Nearly every SM has four, for which this then has no loop and no branch.
    if let Some(four) = schedulers.as_array::<4>() {
        return fold(four);
    }
    cold_path();
    fold(schedulers)
}

#[inline(always)]
pub fn next_pick(schedulers: &[Scheduler]) -> Cycle {
    fold_times(schedulers, NEVER, |first, next| select_unpredictable(next < first, next, first))
}

/// A bit for each scheduler that has something to do `now`.
#[inline(always)]
pub fn due_schedulers(schedulers: &[Scheduler], now: Cycle) -> u64 {
    fold_times(schedulers, 0, |due, next| due << 1 | u64::from(next <= now))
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
    let surroundings =
        Surroundings { slots, costs: &launch.costs, config: &launch.code.config, state };
    let Some(seat) = scheduler.choose(now, &lsu.backpressure, surroundings)? else {
        return Ok(None);
    };
    let throttled = scheduler.issue_from(seat, now, &lsu.backpressure);
    Ok(Some(Pick { scheduler: number, seat, slot: seat * stride + number, throttled }))
}
