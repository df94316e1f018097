//! Combines a warp's integer atomics on one global address: the lanes add up among themselves, and
//! memory sees a single update.

use super::recipes;
use crate::arith::AtomicKind::{Add, And, Max, Min, Or, Xor};
use crate::program::analysis::uniformity;
use crate::program::{Function, Op, Operand, Space};

pub fn combine(function: &mut Function, is_kernel: bool) {
    if !function.insts().any(|inst| matches!(inst.op, Op::Atomic(..))) {
        return;
    }
    let uniformity = uniformity(function, is_kernel);
    let is_uniform = |source: Operand| source.reg().is_none_or(|reg| uniformity.is_uniform(reg));
    for block in &mut function.blocks {
        // The atomics of a block share the choice of the lane that updates memory.
        let mut election = Some("S2R VOTE FLO ISETP");
        for mut inst in std::mem::take(&mut block.insts) {
            if let (Op::Atomic(kind, access), &[address, value]) = (&mut inst.op, &inst.sources[..])
                && access.space == Space::Global
                && !access.ty.is_float()
                && is_uniform(address)
            {
                let steps = match (*kind, inst.results.is_empty(), is_uniform(value)) {
                    (Add, true, true) => "POPC",
                    (Add, false, true) => "POPC S2R LOP3 POPC SHFL IADD3",
                    (Add | Min | Max | And | Or | Xor, true, _) if access.ty.bits() == 32 => {
                        "REDUX MOV"
                    }
                    _ => "",
                };
                access.combined = !steps.is_empty();
                let election = election.take_if(|_| access.combined).unwrap_or_default();
                let steps = recipes::steps(election).chain(recipes::steps(steps));
                block.insts.extend(steps.map(|step| step.inst(inst.origin)));
            }
            block.insts.push(inst);
        }
    }
}
