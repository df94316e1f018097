//! If-conversion: short arms lose their branch, and their instructions take its guard.

use super::build::alu;
use super::flow::{End, Flow};
use super::{Target, recipes};
use crate::arith::{AluKind, Type};
use crate::program::{Class, Function, Guard, Inst, Op, Origin, RegFile};

/// Adds the branches that went to `converted`.
pub fn convert_short_arms(function: &mut Function, target: &Target, converted: &mut Vec<Origin>) {
    if target.predicate_limit == 0 {
        return;
    }
    let longest = target.predicate_limit.max(target.predicate_load_limit) as usize;
    let mut flow = Flow::take(function);
    for head in flow.survey().into_iter().rev() {
        let End::Fork { guard, taken, fallen, .. } = flow.nodes[head].end else { continue };
        let after = |arm: usize| match flow.nodes[arm].end {
            End::Jump(next) if flow.nodes[arm].entries == 1 => {
                is_short(&flow.nodes[arm].block.insts, guard, target).then_some(next)
            }
            _ => None,
        };
        let join = match (after(fallen), after(taken)) {
            (Some(next), _) if next == taken => taken,
            (_, Some(next)) if next == fallen => fallen,
            (Some(a), Some(b)) if a == b => a,
            _ => continue,
        };
        for (arm, guard) in [(fallen, !guard), (taken, guard)] {
            if arm != join {
                flow.nodes[arm].entries = 0;
                let insts = std::mem::take(&mut flow.nodes[arm].block.insts);
                append_guarded(&mut flow.nodes[head].block.insts, insts, guard, function);
            }
        }
        converted.push(flow.nodes[head].origin);
        flow.nodes[head].end = End::Jump(join);
        flow.nodes[join].entries -= 1;
        // What is left may be the short arm of an outer branch.
        flow.absorb_successors(head, longest);
    }
    flow.restore(function);
}

fn is_short(arm: &[Inst], guard: Guard, target: &Target) -> bool {
    let first_work = arm.iter().find(|inst| !matches!(inst.class, Class::Int | Class::IntMul));
    let loads = first_work
        .is_some_and(|inst| matches!(inst.op, Op::Load(access) if access.space.may_be_global()));
    let limit = target.predicate_limit.max(if loads { target.predicate_load_limit } else { 0 });
    let can_be_guarded = |inst: &Inst| {
        let steers = matches!(inst.op, Op::BranchIndexed(_) | Op::Return);
        !(steers
            || inst.needs_its_warp()
            || inst.reads_time()
            || inst.results.contains(&guard.pred))
    };
    arm.len() <= limit as usize
        && arm.iter().all(can_be_guarded)
        && arm.iter().map(recipes::cost).sum::<usize>() <= limit as usize
}

fn append_guarded(insts: &mut Vec<Inst>, arm: Vec<Inst>, guard: Guard, function: &mut Function) {
    // Each guard within the arm, and its conjunction with the arm's.
    let mut combined: Vec<(Guard, Guard)> = Vec::new();
    for mut inst in arm {
        let known = combined.iter().find(|pair| Some(pair.0) == inst.guard).map(|pair| pair.1);
        inst.guard = Some(match (inst.guard, known) {
            (None, _) => guard,
            (_, Some(both)) => both,
            (Some(inner), None) => {
                let both = Guard { pred: function.new_register(RegFile::Pred), negated: false };
                let sources = [guard.operand(), inner.operand()];
                insts.push(alu(AluKind::And, Type::Pred, both.pred, &sources, inst.origin));
                combined.push((inner, both));
                both
            }
        });
        combined.retain(|(inner, _)| !inst.results.contains(&inner.pred));
        insts.push(inst);
    }
}
