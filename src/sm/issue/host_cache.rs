//! Asks the host's cache for what an SM will touch, a level of pointers at a time. Nothing here
//! changes a result. Slots from 64 on are left out, as few GPUs have them.

use super::borrows::{Datapath, Ledger, Residents, WarpInSeat};
use crate::engine::{Cycle, warm_host_cache};
use crate::exec::{Registers, Status, lanes_of};
use crate::sm::KernelLaunch;
use crate::sm::cost::{Cost, Role};

/// Of more registers or shared memory than this, a window is unlikely to use most.
const FEW_BYTES: usize = 4096;

#[inline(always)]
fn bit_of(slot: usize) -> u64 {
    1u64.unbounded_shl(slot as u32)
}

pub fn warm_components(residents: &Residents<'_>, datapath: &Datapath<'_>, ledger: &Ledger<'_>) {
    warm_host_cache(residents.sm);
    warm_host_cache(datapath.port);
    warm_host_cache(datapath.lsu);
    warm_host_cache(datapath.l1);
    warm_host_cache(datapath.mshrs);
    warm_host_cache(residents.schedulers);
    warm_host_cache(datapath.pipes);
    warm_host_cache(ledger.counters);
}

/// For the warps that may run before `end`.
pub fn warm_window(
    end: Cycle,
    launch: &KernelLaunch,
    residents: &Residents<'_>,
    datapath: &Datapath<'_>,
) {
    let Residents { sm, blocks, slots, schedulers, .. } = residents;
    let Datapath { lsu, l1, mshrs, port, .. } = datapath;
    schedulers.iter().for_each(|scheduler| scheduler.warm_host_cache());
    lsu.warm_host_cache();
    mshrs.warm_host_cache(port);
    l1.warm_host_cache(port);
    let answered = || mshrs.targets_due(port).filter_map(|target| lsu.pending(target));
    answered().for_each(warm_host_cache);

    let mut lively = answered().fold(0, |lively, access| lively | bit_of(access.slot as usize));
    for (number, scheduler) in schedulers.iter().enumerate() {
        lanes_of(scheduler.lively())
            .for_each(|seat| lively |= bit_of(seat * schedulers.len() + number));
    }
    for arrival in sm.arrivals.iter().take_while(|arrival| arrival.cycle < end) {
        launch.warp_slots_of(arrival.slot).for_each(|slot| lively |= bit_of(slot));
    }
    for slot in lanes_of(lively) {
        warm_host_cache(&slots.warps[slot]);
        warm_host_cache(&slots.registers[slot]);
        warm_host_cache(&slots.divergence[slot]);
        warm_host_cache(&slots.scoreboards[slot]);
        warm_host_cache(&slots.stalls[slot]);
    }
    let is_lively = |block| lively & bit_of(launch.warp_slots_of(block).start) != 0;
    for block in blocks.iter() {
        let shared = block.state.shared_memory();
        if shared.len() <= FEW_BYTES && is_lively(block.slot()) {
            warm_host_cache(shared);
        }
    }
    for slot in lanes_of(lively) {
        let registers = &slots.registers[slot].0;
        warm_host_cache(&blocks[usize::from(slots.warps[slot].block_slot)].state.released);
        slots.scoreboards[slot].warm_host_cache();
        warm_host_cache(&*registers.preds);
        warm_host_cache(slots.divergence[slot].0.paths());
        if slots.warps[slot].is_resident {
            let next = launch.costs.get(slots.divergence[slot].pc() as usize);
            next.iter().for_each(|cost| warm_rows(cost, registers));
        } else if size_of_val(&*registers.rows) <= FEW_BYTES {
            // The warp that arrives clears them all.
            warm_host_cache(&*registers.rows);
        }
    }
}

/// For the instruction that a warp has been woken for.
#[inline(always)]
pub fn warm_operands(cost: &Cost, warp: &mut WarpInSeat<'_>) {
    let Some(accesses) = &mut warp.cold_accesses else { return };
    if cost.leaves_sm {
        **accesses |= bit_of(warp.slot);
    }
    warm_rows(cost, warp.values.registers);
}

#[inline(always)]
fn warm_rows(cost: &Cost, registers: &Registers) {
    cost.rows.iter().for_each(|&row| warm_host_cache(&registers.rows[row as usize]));
}

/// For the data and tags of the accesses that warps have been woken for.
#[inline(never)]
pub fn warm_accesses(
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
) {
    for slot in lanes_of(std::mem::take(&mut residents.cold_accesses)) {
        let warp = residents.slots.values(slot);
        if warp.control.status() == Status::Running
            && let Some((bytes, address)) = warp.likely_span(&launch.code, &datapath.device)
        {
            warm_host_cache(bytes);
            if matches!(launch.costs[warp.control.pc() as usize].role, Role::Load(_)) {
                datapath.l1.warm_sets(address..address + bytes.len() as u64);
            }
        }
    }
}
