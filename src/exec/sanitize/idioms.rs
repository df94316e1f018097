//! The plain and volatile accesses that CUDA code uses as atomic ones.

use crate::arith::AtomicKind;
use crate::program::{Inst, Op, Operand, Program, Reg};

/// How many instructions on from a load its idiom may reach.
const REACH: usize = 32;

/// An access's base and offset. Two that are near in the code and agree in these have one address.
fn address_of(inst: &Inst) -> Option<(Operand, i64)> {
    let (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access)) = &inst.op else {
        return None;
    };
    Some((inst.sources[0], access.offset))
}

fn is_volatile(inst: &Inst) -> bool {
    matches!(inst.op, Op::Load(access) | Op::Store(access) if access.is_volatile)
}

/// Whether the load at `pc` decides if its loop goes round again, with no store on the way.
fn polls(insts: &[Inst], pc: usize) -> bool {
    let mut derived: Vec<Reg> = insts[pc].results.to_vec();
    let mut steers = false;
    for inst in insts[pc + 1..].iter().take(REACH) {
        let is_derived = inst.reads().any(|reg| derived.contains(&reg));
        match inst.op {
            Op::Branch { target, .. } if target.0 as usize <= pc => return steers || is_derived,
            Op::Branch { .. } => steers |= is_derived,
            Op::Store(_) | Op::Barrier(_) => return false,
            _ if is_derived => derived.extend(&inst.results),
            _ => derived.retain(|reg| !inst.results.contains(reg)),
        }
    }
    false
}

/// Whether the load at `pc` is the first guess of a loop on compare-and-swap, which puts a wrong one right.
fn guesses(insts: &[Inst], pc: usize) -> bool {
    let swaps = |inst: &Inst| matches!(inst.op, Op::Atomic(AtomicKind::Cas, _));
    let mut ahead = insts[pc + 1..].iter().take(REACH);
    ahead.any(|inst| swaps(inst) && address_of(inst) == address_of(&insts[pc]))
}

/// For each instruction, whether it is such a guess, or a volatile access to a flag that a loop polls.
pub fn synchronising_accesses(program: &Program) -> Vec<bool> {
    let insts = &program.insts;
    let is_load = |&pc: &usize| matches!(insts[pc].op, Op::Load(_));
    let polled =
        (0..insts.len()).filter(is_load).filter(|&pc| is_volatile(&insts[pc]) && polls(insts, pc));
    let flags: Vec<_> = polled.map(|pc| address_of(&insts[pc])).collect();
    let synchronises = |pc: usize| {
        is_volatile(&insts[pc]) && flags.contains(&address_of(&insts[pc]))
            || is_load(&pc) && guesses(insts, pc)
    };
    (0..insts.len()).map(synchronises).collect()
}
