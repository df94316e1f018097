//! The timing of shuffles, and of accesses to the spaces that lie in the SM.

use super::borrows::{Datapath, Ledger, Residents, Scratch};
use super::l1_access::time_l1_access;
use super::lsu_instruction::LsuInstruction;
use crate::engine::PipeKind;
use crate::exec::{Outcome, Touched, lanes_of};
use crate::sm::LoadStoreUnit;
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
    if scratch.touched.shared != 0 {
        time_shared_access(access, scratch, residents, lsu, ledger);
    }
    if scratch.touched.constant != 0 {
        time_constant_access(access, &scratch.touched, residents, lsu);
    }
    if scratch.touched.global | scratch.touched.local != 0 {
        time_l1_access(access, residents, datapath, ledger)?;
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

fn time_shared_access(
    access: &LsuInstruction<'_>,
    Scratch { touched, coalescer }: &mut Scratch,
    residents: &mut Residents<'_>,
    lsu: &mut LoadStoreUnit,
    ledger: &mut Ledger<'_>,
) {
    let config = &access.launch.code.config;
    let is_atomic = access.cost.role == Role::Atomic;
    let (mut passes, mut conflicts) = coalescer.shared_passes(touched, is_atomic);
    if config.ideal_shared_banks {
        passes -= conflicts;
        conflicts = 0;
    }
    ledger.counters.shared_requests += 1;
    ledger.counters.shared_bank_conflicts += u64::from(conflicts);
    if let Some(event) = ledger.log.issued.last_mut() {
        event.bank_conflicts = conflicts;
    }
    // Even a broadcast returns only 8 bytes a lane in each pass.
    passes = passes.max(touched.bytes / 8);
    if is_atomic {
        passes *= config.shared_atomic_passes;
    }
    let last_pass = access.pass_through(passes, touched.bytes, residents, lsu);
    let latency = Ready::new(config.shared_latency.into(), Stall::ShortScoreboard);
    access.produce(latency.later_by(last_pass), residents);
}

/// Lanes that read different constants take turns.
fn time_constant_access(
    access: &LsuInstruction<'_>,
    touched: &Touched,
    residents: &mut Residents<'_>,
    lsu: &mut LoadStoreUnit,
) {
    let config = &access.launch.code.config;
    let mut unserved = touched.constant;
    let mut passes = 0;
    let mut all_hit = true;
    while unserved != 0 {
        let address = touched.address(unserved.trailing_zeros() as usize);
        let others = lanes_of(unserved).filter(|&lane| touched.address(lane) != address);
        unserved = others.fold(0, |mask, lane| mask | 1 << lane);
        all_hit &= lsu.constant_hits(address);
        passes += 1;
    }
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
