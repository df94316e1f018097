//! Moves arithmetic that is the same in every pass ahead of its loop.
//!
//! ptxas does so where that saves several instructions for a register. What one or two compute, it
//! computes again in each pass, and so it does with everything where registers are short.

use super::build::words;
use super::definitions::Census;
use crate::program::analysis::{Liveness, Loops};
use crate::program::{Function, Inst, Op, Reg, RegFile};

/// The fewest instructions behind a value that make it worth a register.
const WORTH_KEEPING: u32 = 3;
/// The most instructions that leave one loop.
const MOST_HOISTED: usize = 16;
/// Nothing leaves a loop that has more registers live and another loop inside it.
const CROWDED_OUTER_LOOP: u32 = 48;

/// `registers` is the most that a thread may have.
pub fn hoist(function: &mut Function, registers: u32) {
    let census = Census::new(function);
    let loops = Loops::new(&census.cfg);
    let headers = (0..function.blocks.len()).filter(|&block| loops.is_header(block));
    if headers.clone().next().is_none() {
        return;
    }
    let liveness = Liveness::new(function, &census.cfg);
    let mut is_outer = vec![false; function.blocks.len()];
    headers
        .clone()
        .filter_map(|inner| loops.parent(inner))
        .for_each(|outer| is_outer[outer] = true);
    let mut search = Search { weights: vec![0; function.register_count as usize], census: &census };
    for header in headers {
        let room = registers.saturating_sub(MOST_HOISTED as u32);
        let room = if is_outer[header] { room.min(CROWDED_OUTER_LOOP) } else { room };
        let has_room = liveness.live_in(header).map(words).sum::<i32>() as u32 <= room;
        let Some(ahead) = census.dominators.immediate(header).filter(|_| has_room) else {
            continue;
        };
        let insts = &mut function.blocks[header].insts;
        let mut leaves = search.worth_hoisting(insts, header, ahead).into_iter();
        let hoisted = insts.extract_if(.., |_| leaves.next() == Some(true)).collect();
        function.blocks[ahead].add_hoisted(hoisted);
    }
}

struct Search<'a> {
    /// For each register, the instructions behind it if it is invariant in the loop that writes it.
    weights: Vec<u32>,
    census: &'a Census,
}

impl Search<'_> {
    /// For each of the `insts` of `header`, whether it goes to the end of `ahead`.
    fn worth_hoisting(&mut self, insts: &[Inst], header: usize, ahead: usize) -> Vec<bool> {
        let invariant =
            insts.iter().enumerate().filter(|(_, inst)| self.weigh(inst, header, ahead));
        let invariant: Vec<(usize, &Inst)> = invariant.take(MOST_HOISTED).collect();
        let mut leaves = vec![false; insts.len()];
        let mut needed = Vec::new();
        for (at, inst) in invariant.into_iter().rev() {
            let result = inst.results[0];
            if self.weights[result.index as usize] == WORTH_KEEPING || needed.contains(&result) {
                leaves[at] = true;
                needed.extend(inst.reads());
            }
        }
        leaves
    }

    /// Notes the weight of the result of `inst`, and returns `true`, if it is invariant.
    fn weigh(&mut self, inst: &Inst, header: usize, ahead: usize) -> bool {
        let &[result] = &inst.results[..] else { return false };
        if !inst.is_pure() || result.file == RegFile::Pred || !self.census.is_stable(result) {
            return false;
        }
        let weight_of = |reg: Reg| match self.census.home(reg)? {
            home if home == header => {
                Some(self.weights[reg.index as usize]).filter(|&weight| weight > 0)
            }
            home => self.census.dominators.dominates(home, ahead).then_some(0),
        };
        let Some(behind) = inst.reads().map(weight_of).sum::<Option<u32>>() else { return false };
        let own = if matches!(inst.op, Op::Special(_)) { WORTH_KEEPING } else { 1 };
        self.weights[result.index as usize] = (behind + own).min(WORTH_KEEPING);
        true
    }
}
