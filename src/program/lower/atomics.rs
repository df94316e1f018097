//! Combines a warp's integer atomics on one address: the lanes add up among themselves, and memory
//! sees a single update.

use super::{Architecture, recipes};
use crate::arith::AtomicKind::{self, Add, And, Max, Min, Or, Xor};
use crate::arith::Type;
use crate::program::analysis::uniformity;
use crate::program::{Access, Function, Inst, Op, Operand, Space};

/// Picks the lane that updates memory.
const ELECTION: &str = "S2R VOTE FLO ISETP";
/// Five rounds of shuffles give each lane the sum of those below it.
const SCAN: &str = "SHFL IADD3 SHFL IADD3 SHFL IADD3 SHFL IADD3 SHFL IADD3";
/// Gives each lane its own result, from that of the elected one.
const RANKED_RESULTS: &str = "S2R LOP3 POPC SHFL IADD3";
const SCANNED_RESULTS: &str = "SHFL SHFL IADD3";

pub fn combine(function: &mut Function, is_kernel: bool, architecture: Architecture) {
    if !function.insts().any(|inst| matches!(inst.op, Op::Atomic(..))) {
        return;
    }
    let uniformity = uniformity(function, is_kernel);
    let is_uniform = |source: Operand| source.reg().is_none_or(|reg| uniformity.is_uniform(reg));
    for block in &mut function.blocks {
        // The atomics of a block share the election, and neighbours with one value share its sum.
        let mut election = Some(ELECTION);
        let mut summed = None;
        for mut inst in std::mem::take(&mut block.insts) {
            let counts_lanes = architecture.counts_shared_increments() && is_increment(&inst);
            if let (Op::Atomic(kind, access), &[address, value]) = (&mut inst.op, &inst.sources[..])
            {
                let update =
                    Update { kind: *kind, access: *access, is_read: !inst.results.is_empty() };
                if counts_lanes {
                    access.combined = true;
                } else if is_uniform(address)
                    && let Some([sum, results]) = update.steps(is_uniform(value), architecture)
                {
                    access.combined = true;
                    let is_summed =
                        summed.replace((*kind, value, sum)) == Some((*kind, value, sum));
                    let lists = election.take().into_iter().chain((!is_summed).then_some(sum));
                    let steps = lists.chain([results]).flat_map(recipes::steps);
                    block.insts.extend(steps.map(|step| step.inst(inst.origin)));
                }
            }
            summed.take_if(|(_, value, _)| {
                value.reg().is_some_and(|reg| inst.results.contains(&reg))
            });
            block.insts.push(inst);
        }
    }
}

/// Whether it adds 1 to a shared `u32`, and nothing reads the result.
pub fn is_increment(inst: &Inst) -> bool {
    matches!(inst.op, Op::Atomic(Add, Access { space: Space::Shared, ty: Type::U32, .. }))
        && matches!(inst.sources[..], [_, Operand::Imm(1)])
        && inst.results.is_empty()
}

struct Update {
    kind: AtomicKind,
    access: Access,
    is_read: bool,
}

impl Update {
    /// What adds up the lanes' values, and what hands out the results; `None` if ptxas does neither.
    fn steps(&self, is_uniform: bool, architecture: Architecture) -> Option<[&'static str; 2]> {
        let is_word = self.access.ty.bits() == 32;
        Some(match (self.kind, self.is_read) {
            _ if self.access.ty.is_float() => return None,
            (Add, false) if is_uniform => ["POPC", ""],
            (Add, true) if is_uniform => ["POPC", RANKED_RESULTS],
            (Add | Min | Max | And | Or | Xor, false)
                if is_word && architecture.reduces_warps() =>
            {
                ["REDUX MOV", ""]
            }
            (Add | Min | Max | And | Or | Xor, false) if is_word => [SCAN, ""],
            (Add, true) if is_word => [SCAN, SCANNED_RESULTS],
            _ => return None,
        })
    }
}
