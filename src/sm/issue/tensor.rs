//! The timing of the tensor cores' instructions, beyond their pipe and their results.

use super::access::{time_matrix_rows, time_shuffle};
use super::borrows::{Datapath, Ledger, Residents};
use super::lsu_instruction::LsuInstruction;
use crate::engine::{Cycle, PipeKind, Ticks};
use crate::exec::LaneMask;
use crate::sm::tensor::{LANES, TensorRole};
use crate::sm::warp::Ready;
use crate::stats::Stall;

pub fn time_tensor(
    role: TensorRole,
    executed: LaneMask,
    instruction: &LsuInstruction<'_>,
    residents: &mut Residents<'_>,
    datapath: &mut Datapath<'_>,
    ledger: &mut Ledger<'_>,
) {
    let LsuInstruction { slot, now, cost, launch, .. } = *instruction;
    let config = &launch.code.config;
    let groups = datapath.scratch.touched.met.count_ones().div_ceil(LANES);
    if executed == 0 || groups == 0 {
        return;
    }
    let scheduler = residents.slots.warps[slot].scheduler();
    let products = &mut residents.slots.scoreboards[slot].products;
    let held = &mut residents.slots.stalls[slot].held;
    match role {
        TensorRole::Multiply { turn, latency, fmas } => {
            let taken = datapath.pipes[cost.pipe as usize].occupy(scheduler, now, turn * groups);
            residents.schedulers[scheduler].close(cost.pipe, now, taken.reopens);
            let ready = taken.starts + (turn * (groups - 1)).cycle() + Cycle::from(latency);
            instruction.produce(Ready::new(ready, Stall::Wait), residents);
            ledger.counters.tensor_fmas += u64::from(fmas * groups);
        }
        TensorRole::MultiplyLater { turn, reading, fmas } => {
            let pipe = &mut datapath.pipes[PipeKind::Tensor as usize];
            let multiplied = pipe.occupy(scheduler, now, turn * groups).reopens;
            let read = datapath.lsu.lend_banks(Ticks::at(now), reading * groups).cycle();
            let room = products.get_or_insert_default().start(multiplied.max(read), config);
            *held = Ready::new(room, Stall::MathPipeThrottle).max(*held);
            ledger.counters.tensor_fmas += u64::from(fmas * groups);
            ledger.counters.shared_passes += (reading * groups).cycle();
        }
        TensorRole::Commit => products.get_or_insert_default().commit(now),
        TensorRole::Wait { pending } => {
            let done = products.as_ref().map_or(0, |products| products.done(pending));
            *held = Ready::new(done, Stall::Gmma).max(*held);
        }
        TensorRole::Rows => time_matrix_rows(instruction, residents, datapath, ledger),
        TensorRole::Transpose => time_shuffle(instruction, residents, datapath.lsu),
        TensorRole::Nothing => {}
    }
}
