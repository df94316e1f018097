//! The timing of a global or local access: coalesce its lanes into lines, and hand those to L1.

use super::borrows::{Datapath, Ledger, Residents};
use super::lsu_instruction::LsuInstruction;
use crate::engine::{Cycle, SmState};
use crate::exec::Outcome;
use crate::memory::{LineAccess, NoSuchWay, Request, RequestKind};
use crate::program::Caching;
use crate::sm::cost::Role;
use crate::sm::load_store::PendingAccess;
use crate::sm::warp::Ready;
use crate::stats::{Counters, Stall};

pub fn time_l1_access(
    access: &LsuInstruction<'_>,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let LsuInstruction { slot, pc, now, cost, launch } = *access;
    let config = &launch.code.config;
    let blame = |victim: NoSuchWay| victim.blame(config, "l1.replacement");
    let touched = &datapath.scratch.touched;
    let coalescer = &mut datapath.scratch.coalescer;
    let lanes = touched.global | touched.local;
    coalescer.clear();
    coalescer.add_lanes(touched, touched.global);
    let global_lines = coalescer.lines.len();
    count_request(cost.role, &coalescer.lines, ledger);
    if touched.local != 0 {
        let slots_per_sm = launch.blocks_per_sm() * launch.warps_per_block();
        let warp = u64::from(residents.sm.number * slots_per_sm) + slot as u64;
        coalescer.add_local(touched, warp * launch.local_bytes, config.warp_size);
    }
    let lines = coalescer.lines.len() as u32;
    let passes = match lines {
        _ if config.ideal_memory => 1,
        _ if lines <= config.l1_tags_per_cycle => coalescer.bank_passes(),
        _ => coalescer.bank_passes().max(lines.div_ceil(config.l1_tags_per_cycle)),
    };
    let looked_up = access.pass_through(passes, touched.bytes, residents, datapath.lsu);

    let mut replies = 0;
    if !config.ideal_memory {
        let sender = Request {
            cycle: looked_up,
            block: residents.slots.warps[slot].block,
            pc,
            sm: residents.sm.number as u16,
            slot: slot as u16,
            ..Request::default()
        };
        let state = &mut residents.state;
        replies = send_lines(access, sender, global_lines, state, datapath, ledger.counters)
            .map_err(blame)?;
    }

    let ready = looked_up + Cycle::from(config.l1_latency);
    let scoreboard = &mut residents.slots.scoreboards[slot];
    scoreboard.drained = scoreboard.drained.max(looked_up);
    if !matches!(cost.role, Role::Load(_)) {
        scoreboard.drained = scoreboard.drained.max(datapath.port.drained());
    }
    scoreboard.has_stored |= cost.role == Role::Store;
    scoreboard.produce(cost, Ready::new(ready, Stall::LongScoreboard));
    let copy_group = match cost.role {
        Role::Copy(_) => scoreboard.copies.get_or_insert_default().start(ready, replies > 0),
        _ => 0,
    };
    if replies > 0 {
        scoreboard.await_replies(cost, lanes);
        let slot = slot as u32;
        datapath.lsu.await_replies(PendingAccess {
            slot,
            pc,
            lanes,
            replies,
            copy_group,
            issued: now,
            ready,
        });
    }
    if datapath.l1.has_untold_events() {
        tell_cache_events(now, residents, datapath).map_err(blame)?;
    }
    if datapath.mshrs.are_full() {
        datapath.lsu.backpressure.set(true, now);
    }
    Ok(())
}

#[inline]
fn count_request(
    role: Role,
    global_lines: &[LineAccess],
    Ledger { counters, log, .. }: &mut Ledger<'_>,
) {
    let sectors: u32 = global_lines.iter().map(LineAccess::sector_count).sum();
    let totals = match role {
        _ if sectors == 0 => None,
        Role::Load(_) | Role::Copy(_) => {
            Some((&mut counters.global_load_requests, &mut counters.global_load_sectors))
        }
        Role::Store => {
            Some((&mut counters.global_store_requests, &mut counters.global_store_sectors))
        }
        _ => None,
    };
    if let Some(event) = log.issued.last_mut() {
        event.sectors = sectors;
        event.global_request = totals.is_some();
    }
    if let Some((requests, total_sectors)) = totals {
        *requests += 1;
        *total_sectors += u64::from(sectors);
    }
}

/// Hands L1 the coalesced lines, the global ones first, and says how many replies to wait for.
#[inline]
fn send_lines(
    LsuInstruction { cost, launch, .. }: &LsuInstruction<'_>,
    sender: Request,
    global_lines: usize,
    state: &mut SmState<'_>,
    Datapath { lsu, l1, mshrs, port, scratch, .. }: &mut Datapath<'_>,
    counters: &mut Counters,
) -> Result<u32, NoSuchWay> {
    let target = lsu.next_target();
    // Even an atomic with no result is awaited, or a kernel would end with its updates queued.
    let is_awaited = cost.role != Role::Store || launch.code.config.dispatch_waits_for_stores;
    let mut replies = 0;
    for (index, line) in scratch.coalescer.lines.iter().enumerate() {
        let is_local = index >= global_lines;
        let mut request = sender.of_line(line);
        match cost.role {
            Role::Store => request.kind = RequestKind::Write,
            Role::Atomic => {
                let lanes = if cost.is_combined { 1 } else { line.lanes };
                let words = lanes * scratch.touched.bytes.div_ceil(4);
                request.kind = RequestKind::Atomic;
                request.updates = words.div_ceil(line.words.count_ones()) as u8;
                request.wants_data = !cost.writes.is_empty();
            }
            role => {
                request.wants_data = true;
                counters.l1_read_sectors += u64::from(request.sector_count());
                let skips_l1 =
                    matches!(role, Role::Load(Caching::L2Only) | Role::Copy(Caching::L2Only));
                if is_local || !skips_l1 {
                    let read = l1.read(&request, target, mshrs, port, state)?;
                    counters.l1_hit_sectors += u64::from(read.hit_sectors);
                    replies += read.replies;
                    continue;
                }
            }
        }
        if is_local {
            l1.keep(&request, state)?;
        }
        mshrs.pass(request, is_awaited.then_some(target), port);
        replies += u32::from(is_awaited);
    }
    Ok(replies)
}

#[cold]
fn tell_cache_events(
    now: Cycle,
    Residents { schedulers, slots, state, .. }: &mut Residents<'_>,
    Datapath { l1, mshrs, port, .. }: &mut Datapath<'_>,
) -> Result<(), NoSuchWay> {
    l1.tell_events(mshrs, port, state, |record, state| {
        let cause = &slots.warps[record.request.slot() as usize];
        for (number, scheduler) in schedulers.iter_mut().enumerate() {
            let seat = (number == cause.scheduler()).then(|| cause.seat());
            scheduler.tell(&mut record.event(state), seat, now);
        }
        schedulers.iter().any(|scheduler| scheduler.hears_cache())
    })
}
