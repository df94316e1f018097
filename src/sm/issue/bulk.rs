//! The timing of bulk copies: into the TMA's queue, out to L2 line by line, and back.

use super::borrows::{Datapath, Ledger, Residents};
use super::lsu_instruction::LsuInstruction;
use crate::engine::{Cycle, PipeKind, Ticks};
use crate::exec::{Outcome, Transfer};
use crate::memory::Request;
use crate::program::Route;
use crate::sm::KernelLaunch;
use crate::sm::asynchronous::{BulkJob, StoreGroups};
use crate::sm::load_store::PendingAccess;
use crate::sm::warp::{Ready, Series};
use crate::stats::Stall;

/// The unit sends this many cycles' worth of lines at once, which spares the SM an event for each.
const BURST_CYCLES: Cycle = 8;

/// Queues the copies of one instruction, whose lanes issue them in turn.
pub fn queue_copies(
    transfers: Vec<Transfer>,
    instruction: &LsuInstruction<'_>,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
) {
    let LsuInstruction { slot, now, launch, .. } = *instruction;
    let config = &launch.code.config;
    let mut sender = instruction.sender(now, residents);
    let copies = residents.slots.scoreboards[slot].copies.get_or_insert_default();
    let tma = &mut residents.sm.asynchronous().tma;
    for transfer in transfers {
        let mut job = BulkJob::new(transfer, sender, config);
        if job.route == Route::Store {
            let reads = copies.of(Series::BulkReads).start(now, true);
            let writes = copies.of(Series::BulkWrites).start(now, true);
            job.groups = Some(StoreGroups { reads, writes });
        }
        copies.bulk_in_flight += 1;
        datapath.pipes[PipeKind::Tma as usize].count(job.duration);
        let number = tma.jobs.insert(job);
        tma.queue.push_back(number);
        sender.cycle += Cycle::from(config.tma_issue_latency);
    }
    if let Some(&last) = tma.queue.back().filter(|_| tma.queue.len() > config.tma_queue as usize) {
        tma.jobs[last].holds_warp = true;
        copies.is_held = true;
    }
    residents.slots.stalls[slot].held = Ready::new(sender.cycle, Stall::TmaThrottle);
}

/// Sends the lines that are due.
pub fn feed_tma(
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    while let tma = &mut residents.sm.asynchronous().tma
        && tma.next_event() <= now
        && let Some(&number) = tma.queue.front()
    {
        let Datapath { lsu, mshrs, port, .. } = datapath;
        let job = &mut tma.jobs[number];
        if tma.free.cycle() < now {
            tma.free = Ticks::at(now);
        }
        if job.target.is_none() {
            tma.job_ends = tma.free + job.duration;
        }
        if job.target.is_none() && !job.lines.is_empty() {
            job.target = Some(lsu.next_target());
            lsu.await_replies(PendingAccess {
                slot: job.request.slot,
                is_global_load: false,
                pc: job.request.pc,
                lanes: 0,
                replies: job.lines.len() as u32,
                copy_group: number as u32,
                ordered: None,
                issued: job.request.cycle,
                ready: now,
            });
        }
        while tma.free.cycle() < now + BURST_CYCLES
            && !mshrs.are_full()
            && let Some(line) = job.lines.pop()
        {
            let request = Request { cycle: tma.free.cycle(), ..job.request.of_line(&line) };
            mshrs.pass(request, job.target, port);
            tma.free += job.pace;
        }
        if mshrs.are_full() {
            lsu.run_out_of_mshrs(now);
            tma.lacks_mshr = !job.lines.is_empty();
        }
        if job.lines.is_empty() {
            tma.free = tma.free.max(tma.job_ends);
            let sent = tma.free.cycle().max(port.drained());
            end_job(number, sent, now, launch, residents, ledger)?;
        }
    }
    Ok(())
}

/// The unit has asked for all of its first job's lines, which have left the SM by `sent`.
fn end_job(
    number: usize,
    sent: Cycle,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let tma = &mut residents.sm.asynchronous().tma;
    tma.queue.pop_front();
    let BulkJob { request, groups, target, .. } = tma.jobs[number];
    let last_in_queue = tma.queue.get(launch.code.config.tma_queue as usize - 1);
    if let Some(job) = last_in_queue.map(|&job| &mut tma.jobs[job]).filter(|job| job.holds_warp) {
        let slot = usize::from(job.request.slot);
        let ready = residents.slots.stalls[slot].held.max(Ready::new(now + 1, Stall::TmaThrottle));
        residents.release_held(slot, ready, now, launch, ledger)?;
    }
    let slot = usize::from(request.slot);
    if let Some(StoreGroups { reads, .. }) = groups {
        let copies = residents.slots.scoreboards[slot].copies.get_or_insert_default();
        copies.of(Series::BulkReads).land(reads, sent);
        residents.stir(slot, Stall::Mbarrier, now, launch, ledger)?;
    }
    match target {
        Some(_) => Ok(()),
        None => land_copy(number, sent, now, launch, residents, ledger),
    }
}

/// All of a job's lines are in the SM, or in L2, at `answered`.
pub fn land_copy(
    number: usize,
    answered: Cycle,
    now: Cycle,
    launch: &KernelLaunch,
    residents: &mut Residents<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let config = &launch.code.config;
    let job = residents.sm.asynchronous().tma.jobs.remove(number);
    let slot = usize::from(job.request.slot);
    let block_slot = residents.slots.warps[slot].block_slot.into();
    let landed = answered + Cycle::from(config.l1_latency);
    for message in job.messages {
        match job.route {
            _ if message.to == message.from => residents.post(block_slot, message, landed, ledger),
            Route::Across => residents.post_by_link(block_slot, message, now, launch, ledger),
            // A multicast comes from L2, and takes nothing of the link.
            _ => {
                let arrival = landed.max(answered + Cycle::from(config.cluster_latency));
                residents.post(block_slot, message, arrival, ledger)
            }
        }
    }
    let copies = residents.slots.scoreboards[slot].copies.get_or_insert_default();
    copies.bulk_in_flight -= 1;
    if let Some(StoreGroups { writes, .. }) = job.groups {
        copies.of(Series::BulkWrites).land(writes, landed);
    }
    residents.stir(slot, Stall::Mbarrier, now, launch, ledger)
}
