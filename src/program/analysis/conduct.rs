//! How the blocks of a kernel may differ from each other, or depend on each other.

use std::ops::RangeInclusive;

use fixedbitset::FixedBitSet;

use crate::program::{Callee, Inst, Op, Program, Reg, Space, Special};

/// Judges a linked program. A loop is whatever a backward branch spans, which may be too much.
pub struct Conduct<'a> {
    program: &'a Program,
    loops: Vec<RangeInclusive<usize>>,
}

impl<'a> Conduct<'a> {
    pub fn of(program: &'a Program) -> Self {
        let spans = program.insts.iter().enumerate().flat_map(|(pc, inst)| {
            inst.op.targets().iter().map(move |target| target.0 as usize..=pc)
        });
        Self { program, loops: spans.filter(|span| !span.is_empty()).collect() }
    }

    /// Whether a block may wait for another, or take work from it: it reads global memory with an
    /// atomic or a volatile load, again and again.
    pub fn may_wait(&self) -> bool {
        let polls = |inst: &Inst| match inst.op {
            Op::Load(access) | Op::Atomic(_, access) => {
                access.ordered && access.space.may_be_global() && !inst.results.is_empty()
            }
            _ => false,
        };
        let insts = &self.program.insts;
        let called = &insts[self.program.functions[0].code.end as usize..];
        called.iter().any(polls)
            || self.loops.iter().any(|span| insts[span.clone()].iter().any(polls))
    }

    pub fn uses_heap(&self) -> bool {
        self.program.insts.iter().any(|inst| {
            matches!(&inst.op, Op::Call(call) if matches!(call.callee, Callee::Malloc | Callee::Free))
        })
    }

    /// Whether some block may do far more than those that have run, which `reached` these
    /// instructions. It takes a loop whose end depends on the block's number or on data, or a branch
    /// on those to a loop that none has run.
    pub fn may_hide_work(&self, reached: impl Fn(usize) -> bool) -> bool {
        let varying = self.varying_registers();
        let mut forks =
            (0..varying.len()).filter(|&pc| reached(pc) && self.forks(pc, &varying[pc]));
        forks.any(|pc| {
            let leaves = |span: &RangeInclusive<usize>| {
                let insts = &self.program.insts;
                matches!(insts[pc].op, Op::Exit | Op::Return)
                    || self.successors(pc).any(|next| !span.contains(&next))
            };
            let repeats = |pc: usize| {
                matches!(self.program.insts[pc].op, Op::Call(_))
                    || self.loops.iter().any(|span| *span.end() == pc)
            };
            self.loops.iter().any(|span| span.contains(&pc) && leaves(span))
                || self.region_after(pc, |next| !reached(next)).ones().any(repeats)
        })
    }

    fn successors(&self, pc: usize) -> impl Iterator<Item = usize> + '_ {
        let inst = &self.program.insts[pc];
        let goes_on = inst.falls_through() && pc + 1 < self.program.insts.len();
        inst.op.targets().iter().map(|target| target.0 as usize).chain(goes_on.then_some(pc + 1))
    }

    /// What can follow `pc` by way of instructions that are `open`.
    fn region_after(&self, pc: usize, open: impl Fn(usize) -> bool) -> FixedBitSet {
        let mut region = FixedBitSet::with_capacity(self.program.insts.len());
        let mut pending = vec![pc];
        while let Some(pc) = pending.pop() {
            pending.extend(self.successors(pc).filter(|&next| open(next) && !region.put(next)));
        }
        region
    }

    fn bit(&self, reg: Reg) -> usize {
        (self.program.storage[..reg.file as usize].iter().sum::<u32>() + reg.index) as usize
    }

    fn reads_any(&self, inst: &Inst, registers: &FixedBitSet) -> bool {
        inst.reads().any(|reg| registers.contains(self.bit(reg)))
    }

    /// Whether blocks may go different ways at `pc`.
    fn forks(&self, pc: usize, varying: &FixedBitSet) -> bool {
        let inst = &self.program.insts[pc];
        let steers = matches!(inst.op, Op::Exit | Op::Return | Op::Call(_));
        (steers || !inst.op.targets().is_empty()) && self.reads_any(inst, varying)
    }

    /// Before each instruction, the registers in which a thread may differ from its like in another block.
    fn varying_registers(&self) -> Vec<FixedBitSet> {
        let insts = &self.program.insts;
        let none = FixedBitSet::with_capacity(self.program.storage.iter().sum::<u32>() as usize);
        let mut before = vec![none; insts.len()];
        let mut has_forked = FixedBitSet::with_capacity(insts.len());
        let mut pending: Vec<usize> = (0..insts.len()).rev().collect();
        while let Some(pc) = pending.pop() {
            let inst = &insts[pc];
            let mut after = before[pc].clone();
            let varies = !is_alike_in_blocks(&inst.op) || self.reads_any(inst, &after);
            for &result in inst.results.iter().filter(|_| varies || inst.guard.is_none()) {
                after.set(self.bit(result), varies);
            }
            let mut flows: Vec<_> = self.successors(pc).map(|next| (next, after.clone())).collect();
            if let Some(rejoin) = self.program.rejoins[pc].map(|rejoin| rejoin as usize)
                && self.forks(pc, &before[pc])
                && !has_forked.put(pc)
            {
                let apart = self.region_after(pc, |next| next != rejoin);
                let written = apart.ones().flat_map(|pc| &insts[pc].results);
                after.extend(written.map(|&reg| self.bit(reg)));
                flows.push((rejoin, after));
            }
            for (next, varying) in flows {
                if !varying.is_subset(&before[next]) {
                    before[next].union_with(&varying);
                    pending.push(next);
                }
            }
        }
        before
    }
}

/// Whether the same sources give the same results in every block.
fn is_alike_in_blocks(op: &Op) -> bool {
    use Special::*;
    match op {
        Op::Alu(_) | Op::Overhead(_) | Op::Barrier(_) | Op::Collective(_) | Op::SlowPath { .. } => {
            true
        }
        Op::Special(Ctaid(_) | ClusterId(_) | ClusterCtaid(_) | ClusterRank | SmId) => false,
        Op::Special(special) => !special.is_time(),
        Op::Load(access) => matches!(access.space, Space::Bank | Space::Const),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::program::link;
    use crate::program::samples::kernel;

    const LOOP: &str =
        "mov.u32 r1, 0; TOP: add.u32 r1, r1, 1; setp.lt.u32 p1, r1, r0; @p1 bra TOP;";
    const ODD_BLOCK: &str = "mov.u32 r2, %ctaid.x; setp.eq.u32 p0, r2, 7;";

    fn hides_work(body: &str, reached: impl Fn(usize) -> bool) -> bool {
        Conduct::of(&link(kernel(body))).may_hide_work(reached)
    }

    #[test]
    fn a_loop_may_hide_work_only_if_its_end_depends_on_the_block_or_on_data() {
        let with_end = |end: &str| hides_work(&format!("{end} {LOOP}"), |_| true);
        assert!(!with_end("mov.u32 r0, %tid.x;"));
        assert!(with_end("mov.u32 r0, %ctaid.y;"));
        assert!(with_end("ld.global.u32 r0, [0];"));
        assert!(with_end(&format!("{ODD_BLOCK} mov.u32 r0, 9; @p0 bra A; mov.u32 r0, 1; A:")));
    }

    #[test]
    fn a_branch_round_a_loop_may_hide_work_only_until_a_block_has_run_the_loop() {
        let body = format!("{ODD_BLOCK} @!p0 bra END; mov.u32 r0, 9; {LOOP} END: ret;");
        assert!(!hides_work(&body, |_| true));
        assert!(hides_work(&body, |pc| !(3..8).contains(&pc)));
    }

    #[test]
    fn only_an_ordered_read_in_a_loop_may_be_a_wait() {
        let waits = |body: &str| Conduct::of(&link(kernel(body))).may_wait();
        assert!(waits("TOP: ld.volatile.global.u32 r0, [0]; @p0 bra TOP;"));
        assert!(!waits("atom.global.add.u32 r0, [0], 1; TOP: @p0 bra TOP;"));
        assert!(!waits("TOP: red.global.add.u32 [0], 1; @p0 bra TOP;"));
    }
}
