//! Puts blocks in an order that machines which rejoin lanes by address can follow.

use super::{Cfg, Loops};
use crate::program::{Block, Function, Inst, Label, Op};

/// Reorders the blocks so that each loop is in one piece and ends in its only backward branch, and
/// a block where paths meet comes after them. Unreachable blocks go; the rest keep their order
/// where they can.
pub fn lay_out_forward(function: &mut Function) {
    give_each_loop_one_latch(function);
    let cfg = Cfg::new(function);
    // Lanes on their way out must have done their work before the rest pass a barrier.
    let late = cfg.meetings_ahead(function);
    reorder(function, &Loops::new(&cfg).forward_order(&cfg, &late));
}

/// Lanes that went round early would otherwise meet lanes of an earlier pass.
fn give_each_loop_one_latch(function: &mut Function) {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg);
    let mut falls_into_latch = vec![None; cfg.block_count()];
    let mut latches = Vec::new();
    for header in (0..cfg.block_count()).filter(|&block| loops.is_header(block)) {
        let mut sources = cfg.predecessors(header).to_vec();
        sources.retain(|&from| loops.contains(header, from));
        let can_end_loop = |only: usize| {
            let last = function.blocks[only].insts.last();
            loops.innermost(only) == Some(header)
                && !last.is_some_and(|inst| matches!(inst.op, Op::BranchIndexed(_)))
        };
        if matches!(sources[..], [only] if can_end_loop(only)) {
            continue;
        }
        let start = function.blocks[header].label;
        let latch = function.new_label();
        // All the lanes that go round come to the header's line, whichever way they came.
        let first = function.blocks[header..].iter().find_map(|block| block.insts.first());
        let origin = first.map(|inst| inst.origin).unwrap_or_default();
        for from in sources {
            let block = &mut function.blocks[from];
            if from + 1 == header && block.falls_through() {
                falls_into_latch[from] = Some(latch);
            }
            if let Some(last) = block.insts.last_mut() {
                last.op.targets_mut().iter_mut().filter(|l| **l == start).for_each(|l| *l = latch);
            }
        }
        latches.push(Block::new(latch, vec![Inst::jump(start, origin)]));
    }
    for (block, latch) in std::mem::take(&mut function.blocks).into_iter().zip(falls_into_latch) {
        function.blocks.push(block);
        if let Some(latch) = latch {
            append_jump(function, latch);
        }
    }
    function.blocks.extend(latches);
}

/// Keeps the blocks of `order`, and mends the branches between them.
fn reorder(function: &mut Function, order: &[usize]) {
    let labels: Vec<Label> = function.blocks.iter().map(|block| block.label).collect();
    let mut blocks: Vec<_> = std::mem::take(&mut function.blocks).into_iter().map(Some).collect();
    for (place, &index) in order.iter().enumerate() {
        let Some(mut block) = blocks[index].take() else { continue };
        let next = order.get(place + 1).map(|&next| labels[next]);
        let mut lost = labels.get(index + 1).copied();
        lost = lost.filter(|_| block.falls_through() && lost != next);
        // A branch to where control would fall anyway must not become a second back edge.
        block
            .insts
            .pop_if(|last| matches!(last.op, Op::Branch { target, .. } if Some(target) == lost));
        if let Some(Inst { op: Op::Branch { target, .. }, guard, .. }) = block.insts.last_mut()
            && Some(*target) == next
        {
            match (guard, lost.take()) {
                (Some(guard), Some(lost)) => (*guard, *target) = (!*guard, lost),
                (Some(_), None) => {}
                (None, _) => drop(block.insts.pop()),
            }
        }
        function.blocks.push(block);
        if let Some(lost) = lost {
            append_jump(function, lost);
        }
    }
}

/// Sends what falls out of the last block to `target`.
fn append_jump(function: &mut Function, target: Label) {
    let last = function.blocks.iter().rev().find_map(|block| block.insts.last());
    function.append_jump(target, last.map(|inst| inst.origin).unwrap_or_default());
}
