//! The timing of a global or local access: coalesce its lanes into lines, and hand those to L1.

use super::borrows::{Datapath, Ledger, Residents};
use super::lsu_instruction::LsuInstruction;
use crate::engine::{Cycle, SmState};
use crate::exec::{LaneMask, Outcome, Touched, lanes_of};
use crate::memory::{LINE_BYTES, LineAccess, NoSuchWay, Request, RequestKind, Updates};
use crate::program::Caching;
use crate::sm::banks::{lanes_at_busiest_word, phases};
use crate::sm::cost::{AtomicForm, Role};
use crate::sm::load_store::PendingAccess;
use crate::sm::scatter;
use crate::sm::warp::Ready;
use crate::stats::{Counters, Stall};

/// For its addresses, and for its data.
const ATOMIC_PASSES: u32 = 2;

/// An access whose lines are in the scratch's coalescer.
#[derive(Clone, Copy)]
pub struct Coalesced {
    pub lanes: LaneMask,
    /// For each lane.
    pub bytes: u32,
    /// How many of the lines are global. The local ones follow them.
    pub global_lines: usize,
    pub least_passes: u32,
    /// Its number, if it is an ordered access that has yet to take effect.
    pub ordered: Option<u32>,
    pub is_global_load: bool,
    /// That of a hit.
    pub latency: Cycle,
}

pub fn time_l1_access(
    access: &LsuInstruction<'_>,
    least_passes: u32,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let LsuInstruction { slot, cost, launch, .. } = *access;
    let config = &launch.code.config;
    let touched = &datapath.scratch.touched;
    let coalescer = &mut datapath.scratch.coalescer;
    let lanes = touched.global | touched.local;
    coalescer.clear();
    coalescer.add_lanes(touched, touched.global);
    if config.ideal_coalescing && matches!(cost.role, Role::Load(_) | Role::Store | Role::Copy(_)) {
        scatter::pack(coalescer, touched);
    }
    let global_lines = coalescer.lines.len();
    count_request(cost.role, coalescer.sector_count(), ledger);
    if let Some(event) = ledger.log.issued.last_mut() {
        event.excess_sectors = scatter::excess_sectors(&coalescer.lines, touched) as u16;
    }
    if touched.local != 0 {
        // Every slot has its local memory, whether or not this launch fills it.
        let warp = u64::from(residents.sm.number * config.warp_slots()) + slot as u64;
        coalescer.add_local(touched, warp * launch.local_bytes, config.warp_size);
    }
    let least_passes = match cost.role {
        Role::Atomic(_) if !config.ideal_global_atomics => ATOMIC_PASSES,
        Role::Load(_) if touched.bytes > 4 && !config.ideal_memory => {
            phases(touched, lanes, true).count() as u32
        }
        _ => least_passes,
    };
    let lines = Coalesced {
        lanes,
        bytes: touched.bytes,
        global_lines,
        least_passes,
        ordered: touched.ordered,
        is_global_load: global_lines > 0 && matches!(cost.role, Role::Load(_) | Role::Copy(_)),
        latency: config.l1_latency.into(),
    };
    time_lines(access, lines, residents, datapath, ledger)
}

/// Takes the lines through the load/store unit and L1, and tells the scoreboard what to wait for.
#[inline(always)]
pub fn time_lines(
    access: &LsuInstruction<'_>,
    coalesced: Coalesced,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let LsuInstruction { slot, pc, now, cost, launch } = *access;
    let Coalesced { lanes, bytes, least_passes, is_global_load, .. } = coalesced;
    let config = &launch.code.config;
    let blame = |victim: NoSuchWay| victim.blame(config, "l1.replacement");
    let coalescer = &datapath.scratch.coalescer;
    let lines = coalescer.lines.len() as u32;
    let passes = match lines {
        _ if cost.ends_in_l1 => 1,
        _ if lines <= config.l1_tags_per_cycle => coalescer.bank_passes(),
        _ => coalescer.bank_passes().max(lines.div_ceil(config.l1_tags_per_cycle)),
    };
    let looked_up = access.pass_through(passes.max(least_passes), bytes, residents, datapath.lsu);

    let mut replies = 0;
    if !cost.ends_in_l1 {
        let sender = access.sender(looked_up, residents);
        let state = &mut residents.state;
        replies = send_lines(access, sender, coalesced, state, datapath, ledger.counters)
            .map_err(blame)?;
    }

    let ready = looked_up + coalesced.latency;
    let scoreboard = &mut residents.slots.scoreboards[slot];
    scoreboard.drained = scoreboard.drained.max(looked_up);
    if !matches!(cost.role, Role::Load(_)) {
        scoreboard.drained = scoreboard.drained.max(datapath.port.drained());
    }
    scoreboard.has_stored |= matches!(cost.role, Role::Store);
    scoreboard.produce(cost, Ready::new(ready, Stall::LongScoreboard));
    let copy_group = match cost.role {
        Role::Copy(_) => scoreboard.copies.get_or_insert_default().start(ready, replies > 0),
        _ => 0,
    };
    if replies > 0 {
        scoreboard.await_replies(cost, lanes);
        datapath.lsu.await_replies(PendingAccess {
            slot: slot as u16,
            is_global_load,
            pc,
            lanes,
            replies,
            copy_group,
            ordered: coalesced.ordered.filter(|_| !cost.writes.is_empty()),
            issued: now,
            ready,
        });
    } else if is_global_load {
        ledger.counters.global_load_cycles += ready - now;
    }
    if datapath.l1.has_untold_events() {
        tell_cache_events(now, residents, datapath).map_err(blame)?;
    }
    if datapath.mshrs.are_full() {
        datapath.lsu.run_out_of_mshrs(now);
    }
    Ok(())
}

#[inline]
fn count_request(role: Role, sectors: u32, Ledger { counters, log, .. }: &mut Ledger<'_>) {
    let is_request = sectors != 0 && matches!(role, Role::Load(_) | Role::Copy(_) | Role::Store);
    if let Some(event) = log.issued.last_mut() {
        event.sectors = sectors;
        event.global_request = is_request;
    }
    if is_request {
        counters.count_request(matches!(role, Role::Store), sectors);
    }
}

/// Hands L1 the coalesced lines, the global ones first, and says how many replies to wait for.
#[inline(always)]
fn send_lines(
    LsuInstruction { cost, launch, .. }: &LsuInstruction<'_>,
    sender: Request,
    Coalesced { global_lines, ordered, .. }: Coalesced,
    state: &mut SmState<'_>,
    Datapath { lsu, l1, mshrs, port, scratch, .. }: &mut Datapath<'_>,
    counters: &mut Counters,
) -> Result<u32, NoSuchWay> {
    let target = lsu.next_target();
    let only_writes = matches!(cost.role, Role::Store | Role::Atomic(_)) && cost.writes.is_empty();
    let is_awaited = !only_writes || launch.awaits_stores;
    let mut replies = 0;
    for (index, line) in scratch.coalescer.lines.iter().enumerate() {
        let is_local = index >= global_lines;
        let mut request = sender.of_line(line);
        request.ends_ordered_access = ordered.is_some() && index + 1 == global_lines;
        match cost.role {
            Role::Store => request.kind = RequestKind::Write,
            Role::Atomic(form) => {
                request.kind = RequestKind::Atomic;
                request.updates = updates(form, line, &scratch.touched);
                request.wants_data = !cost.writes.is_empty();
            }
            Role::Prefetch(Caching::L2Only) => {}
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
        if is_local && cost.role == Role::Store {
            l1.keep(&request, state)?;
        }
        mshrs.pass(request, is_awaited.then_some(target), port);
        replies += u32::from(is_awaited);
    }
    Ok(replies)
}

fn updates(form: AtomicForm, line: &LineAccess, touched: &Touched) -> Updates {
    let addresses = line.words.count_ones() / touched.bytes.div_ceil(4);
    let rounds = match addresses {
        _ if form.is_combined || addresses == line.lanes => 1,
        1 => line.lanes,
        _ => {
            let is_here = |&lane: &usize| {
                touched.address(lane) / u64::from(LINE_BYTES) == u64::from(line.line)
            };
            lanes_at_busiest_word(touched, lanes_of(touched.global).filter(is_here))
        }
    };
    Updates {
        rounds: rounds as u8,
        has_several_addresses: addresses > 1,
        is_float: form.is_float,
        compares: form.compares,
    }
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
