//! Removes what nothing needs. An atomic whose result is not read becomes a reduction.

use crate::arith::AluKind;
use crate::program::{Function, Inst, Op};

pub fn remove(function: &mut Function) {
    let mut needed = vec![false; function.register_count as usize];
    // The removable writers of each register, as a list threaded through `writers`.
    let mut last_writer = vec![None; needed.len()];
    let mut writers: Vec<(&Inst, Option<usize>)> = Vec::new();
    let mut pending = Vec::new();
    for inst in function.insts() {
        if has_effect(inst) {
            pending.extend(inst.reads());
            continue;
        }
        for reg in &inst.results {
            writers.push((inst, last_writer[reg.index as usize].replace(writers.len())));
        }
    }
    while let Some(reg) = pending.pop() {
        needed[reg.index as usize] = true;
        let mut next = last_writer[reg.index as usize].take();
        while let Some((inst, earlier)) = next.map(|at| writers[at]) {
            pending.extend(inst.reads());
            next = earlier;
        }
    }
    for block in &mut function.blocks {
        block.insts.retain_mut(|inst| {
            let is_read = inst.results.iter().any(|reg| needed[reg.index as usize]);
            if matches!(inst.op, Op::Atomic(..)) && !is_read {
                inst.results.clear();
            } else if let [_, second] = inst.results[..]
                && !needed[second.index as usize]
                && second_result_is_optional(&inst.op)
            {
                inst.results.pop();
            }
            is_read || has_effect(inst)
        });
    }
}

fn has_effect(inst: &Inst) -> bool {
    match &inst.op {
        Op::Load(access) => access.ordered,
        Op::Special(_) | Op::ActiveMask => false,
        _ => !inst.is_pure(),
    }
}

fn second_result_is_optional(op: &Op) -> bool {
    use AluKind::{AddCarry, MadCarry, Setp, SubCarry};

    match op {
        // The results of comparing pairs are the two halves.
        Op::Alu(alu) if matches!(alu.kind, Setp(..)) => alu.ty.half().is_none(),
        Op::Alu(alu) => matches!(alu.kind, AddCarry | SubCarry | MadCarry(_)),
        Op::Collective(collective) => collective.is_shuffle(),
        _ => false,
    }
}
