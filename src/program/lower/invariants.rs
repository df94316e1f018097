//! Moves arithmetic that is the same in every pass ahead of its loop.
//!
//! ptxas does so where that saves several instructions for a register. What one or two compute, it
//! computes again in each pass.

use super::definitions::Census;
use crate::program::analysis::Loops;
use crate::program::{Function, Inst, Op, Reg, RegFile};

/// The fewest instructions behind a value that make it worth a register.
const WORTH_KEEPING: u32 = 3;
/// The most instructions that leave one loop.
const MOST_HOISTED: usize = 16;

pub fn hoist(function: &mut Function) {
    let census = Census::new(function);
    let loops = Loops::new(&census.cfg);
    // For each register, the instructions behind it if it is invariant in the loop that writes it.
    let mut weights = vec![0; function.register_count as usize];
    let mut is_needed = vec![false; weights.len()];
    for header in (0..function.blocks.len()).filter(|&block| loops.is_header(block)) {
        let Some(ahead) = census.dominators.immediate(header) else { continue };
        let is_set_ahead = |reg: Reg| {
            census.home(reg).is_some_and(|home| census.dominators.dominates(home, ahead))
        };
        let insts = std::mem::take(&mut function.blocks[header].insts);
        let mut invariant = Vec::new();
        for (at, inst) in insts.iter().enumerate() {
            let Some(result) = movable_result(inst, &census) else { continue };
            let weight_of = |reg: Reg| match weights[reg.index as usize] {
                _ if is_set_ahead(reg) => Some(0),
                weight => (weight > 0 && census.home(reg) == Some(header)).then_some(weight),
            };
            if let Some(behind) = inst.reads().map(weight_of).sum::<Option<u32>>() {
                let own = if matches!(inst.op, Op::Special(_)) { WORTH_KEEPING } else { 1 };
                weights[result.index as usize] = (behind + own).min(WORTH_KEEPING);
                invariant.push((at, result.index as usize));
            }
        }
        let mut leaves = vec![false; insts.len()];
        for &(at, result) in invariant.iter().take(MOST_HOISTED).rev() {
            leaves[at] = weights[result] == WORTH_KEEPING || is_needed[result];
            insts[at]
                .reads()
                .filter(|_| leaves[at])
                .for_each(|reg| is_needed[reg.index as usize] = true);
        }
        let mut hoisted = Vec::new();
        for (inst, leaves) in insts.into_iter().zip(leaves) {
            if leaves { &mut hoisted } else { &mut function.blocks[header].insts }.push(inst);
        }
        function.blocks[ahead].insert_before_branch(hoisted);
    }
}

fn movable_result(inst: &Inst, census: &Census) -> Option<Reg> {
    let &[result] = &inst.results[..] else { return None };
    (inst.is_pure() && result.file != RegFile::Pred && census.is_stable(result)).then_some(result)
}
