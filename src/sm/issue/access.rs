//! The timing of shuffles, and of accesses to the spaces that lie in the SM.

use super::borrows::{Datapath, Ledger, Residents, Scratch};
use super::l1_access::time_l1_access;
use super::lsu_instruction::LsuInstruction;
use crate::config::GpuConfig;
use crate::engine::{Cycle, PipeKind};
use crate::exec::{Outcome, Touched, lanes_of};
use crate::sm::LoadStoreUnit;
use crate::sm::banks::{Passes, lanes_at_busiest_word, matrix_passes, shared_passes};
use crate::sm::cost::Role;
use crate::sm::warp::Ready;
use crate::stats::Stall;

/// Times the access that the scratch describes. A generic one may be in several spaces.
pub fn time_access(
    access: &LsuInstruction<'_>,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) -> Outcome {
    let Datapath { lsu, scratch, .. } = datapath;
    let mut least_passes = 1;
    match access.cost.role {
        // A copy reads L1 and writes the banks in the same passes.
        Role::Copy(_) => least_passes = count_shared_passes(access, scratch, ledger),
        _ if scratch.touched.shared != 0 => {
            time_shared_access(access, scratch, residents, lsu, ledger)
        }
        _ => {}
    }
    if scratch.touched.constant != 0 {
        time_constant_access(access, &scratch.touched, residents, lsu, ledger);
    }
    if scratch.touched.global | scratch.touched.local != 0 {
        time_l1_access(access, least_passes, residents, datapath, ledger)?;
    }
    Ok(())
}

pub fn time_shuffle(
    access: &LsuInstruction<'_>,
    residents: &mut Residents<'_>,
    lsu: &mut LoadStoreUnit,
) {
    let done = access.pass_through(1, 4, residents, lsu);
    access.produce(access.cost.latency.later_by(done), residents);
}

/// A match takes a turn for each different value.
pub fn time_match(
    keys: u32,
    access: &LsuInstruction<'_>,
    residents: &mut Residents<'_>,
    lsu: &mut LoadStoreUnit,
) {
    let config = &access.launch.code.config;
    let passes = keys * config.match_key_interval;
    let first_pass = access.pass_through(passes, 4, residents, lsu) - Cycle::from(passes - 1);
    let done = first_pass + Cycle::from(passes.max(keys * config.match_key_latency));
    access.produce(access.cost.latency.later_by(done), residents);
}

/// The passes of the shared side of an access, which are counted.
#[inline]
fn count_shared_passes(
    access: &LsuInstruction<'_>,
    Scratch { touched, coalescer }: &mut Scratch,
    ledger: &mut Ledger<'_>,
) -> u32 {
    count_passes(shared_passes(touched, access.cost.role, coalescer), access, ledger)
}

#[inline]
fn count_passes(passes: Passes, access: &LsuInstruction<'_>, ledger: &mut Ledger<'_>) -> u32 {
    let conflicts = if access.launch.code.config.ideal_shared_banks { 0 } else { passes.conflicts };
    ledger.counters.shared_requests += 1;
    ledger.counters.shared_passes += u64::from(passes.phases + conflicts);
    ledger.counters.shared_bank_conflicts += u64::from(conflicts);
    if let Some(event) = ledger.log.issued.last_mut() {
        event.bank_conflicts = conflicts;
    }
    passes.phases + conflicts
}

/// `ldmatrix` and `stmatrix`. Each register after the first takes a further cycle to fill.
pub fn time_matrix_rows(
    access: &LsuInstruction<'_>,
    residents: &mut Residents<'_>,
    Datapath { lsu, scratch, .. }: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) {
    let passes = count_passes(matrix_passes(&scratch.touched), access, ledger);
    let last_pass = access.pass_through(passes, scratch.touched.bytes, residents, lsu);
    let filling = access.cost.writes.len().saturating_sub(1) as Cycle;
    let latency = Cycle::from(access.launch.code.config.shared_latency) + filling;
    access.produce(Ready::new(last_pass + latency, Stall::ShortScoreboard), residents);
}

fn time_shared_access(
    access: &LsuInstruction<'_>,
    scratch: &mut Scratch,
    residents: &mut Residents<'_>,
    lsu: &mut LoadStoreUnit,
    ledger: &mut Ledger<'_>,
) {
    let config = &access.launch.code.config;
    let mut passes = count_shared_passes(access, scratch, ledger);
    let touched = &scratch.touched;
    let mut laps = 0;
    match access.cost.role {
        Role::Atomic(_) if config.ideal_shared_atomics => passes = 1,
        Role::Atomic(form) if form.retries => {
            laps = lanes_at_busiest_word(touched, lanes_of(touched.shared));
            passes *= laps * (1 + config.shared_atomic_passes);
        }
        Role::Atomic(_) => passes *= config.shared_atomic_passes,
        _ => {}
    }
    let last_pass = access.pass_through(passes, touched.bytes, residents, lsu);
    let latency = Ready::new(config.shared_latency.into(), Stall::ShortScoreboard);
    access.produce(latency.later_by(last_pass), residents);
    if laps > 0 {
        let looping = Cycle::from(laps * retry_lap(config));
        let ends = Ready::new(last_pass + looping, Stall::ShortScoreboard);
        residents.slots.stalls[access.slot].held = ends;
    }
}

/// One lap of the loop behind an atomic that shared memory lacks: load, add, compare-and-swap, test
/// and branch. One of the lanes at each address wins it.
fn retry_lap(config: &GpuConfig) -> u32 {
    2 * config.shared_latency
        + config.alu_fp32_latency
        + config.alu_int_latency
        + config.alu_guard_latency
        + config.branch_latency
        + config.branch_taken_latency
}

/// Lanes that read different constants take turns.
fn time_constant_access(
    access: &LsuInstruction<'_>,
    touched: &Touched,
    residents: &mut Residents<'_>,
    lsu: &mut LoadStoreUnit,
    ledger: &mut Ledger<'_>,
) {
    let config = &access.launch.code.config;
    let mut unserved = touched.constant;
    if config.ideal_constant_broadcast {
        unserved = 1 << unserved.trailing_zeros();
    }
    let mut turns = 0;
    let mut all_hit = true;
    while unserved != 0 {
        let address = touched.address(unserved.trailing_zeros() as usize);
        let others = lanes_of(unserved).filter(|&lane| touched.address(lane) != address);
        unserved = others.fold(0, |mask, lane| mask | 1 << lane);
        all_hit &= lsu.constant_hits(address);
        turns += 1;
    }
    if let Some(event) = ledger.log.issued.last_mut() {
        event.constant_replays = turns - 1;
    }
    let passes = u32::from(turns) * config.constant_passes;
    let is_indexed = access.cost.pipe == PipeKind::LoadStore;
    let start =
        if is_indexed { access.pass_through(passes, 4, residents, lsu) } else { access.now };
    let latency = match (all_hit, is_indexed) {
        (false, _) => Ready::new(config.constant_miss_latency.into(), Stall::ImcMiss),
        (true, true) => Ready::new(config.constant_latency.into(), Stall::ShortScoreboard),
        (true, false) => access.cost.latency,
    };
    access.produce(latency.later_by(start), residents);
}
