//! The timing of mbarriers: their way through the load/store unit, and the warps that sleep at them.

use super::borrows::{Ledger, Residents};
use super::execute::give_way;
use super::lsu_instruction::LsuInstruction;
use crate::engine::Cycle;
use crate::exec::{Effect, LaneMask, Outcome};
use crate::sm::asynchronous::Sleeper;
use crate::sm::warp::Ready;
use crate::sm::{KernelLaunch, LoadStoreUnit};
use crate::stats::Stall;

pub fn time_mbarrier(
    effect: Effect,
    lanes: LaneMask,
    instruction: &LsuInstruction<'_>,
    residents: &mut Residents<'_>,
    lsu: &mut LoadStoreUnit,
) -> Outcome {
    let LsuInstruction { slot, pc, now, cost, launch } = *instruction;
    let done = instruction.pass_through(1, 4, residents, lsu);
    instruction.produce(cost.latency.later_by(done), residents);
    let Effect::Waits(waiting) = effect else { return Ok(()) };
    if waiting.suspension() == 0 {
        return Ok(());
    }
    let until = now + waiting.suspension();
    residents.slots.scoreboards[slot].copies.get_or_insert_default().is_held = true;
    residents.slots.stalls[slot].held = Ready::new(until + 1, Stall::Mbarrier);
    residents.sm.asynchronous().sleepers.push(Sleeper { slot, pc, lanes, until });
    give_way(slot, now, launch, residents)
}

/// Wakes the warps whose time is up and, in the block where a phase has `ended`, those whose test
/// now succeeds.
pub fn wake_sleepers(
    ended: Option<u32>,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let Residents { sm, slots, blocks, .. } = residents;
    let wakes = |&mut Sleeper { slot, pc, lanes, until }: &mut Sleeper| {
        let block_slot = slots.warps[slot].block_slot;
        let state = &blocks[usize::from(block_slot)].state;
        ended == Some(block_slot.into())
            && slots.values(slot).test_again(pc, lanes, &launch.code, state)
            || until <= now
    };
    let woken: Vec<Sleeper> = sm.asynchronous().sleepers.extract_if(.., wakes).collect();
    let goes_on = now + Cycle::from(launch.code.config.mbarrier_release_latency);
    for Sleeper { slot, .. } in woken {
        residents.release_held(slot, Ready::new(goes_on, Stall::Mbarrier), now, launch, ledger)?;
    }
    Ok(())
}

impl Residents<'_> {
    /// Lets a warp that sleeps at an mbarrier, or waits for the TMA, go on at `ready`.
    pub fn release_held(
        &mut self,
        slot: usize,
        ready: Ready,
        now: Cycle,
        launch: &KernelLaunch,
        ledger: &mut Ledger<'_>,
    ) -> Outcome {
        let copies = &mut self.slots.scoreboards[slot].copies;
        copies.iter_mut().for_each(|copies| copies.is_held = false);
        // Without it, the warp's arithmetic takes the quick way again.
        copies.take_if(|copies| copies.is_idle());
        self.slots.stalls[slot].held = ready;
        self.stir(slot, ready.stall(), now, launch, ledger)
    }
}
