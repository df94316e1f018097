//! Unrolls loops of one block that count by a constant step.
//!
//! With a known number of passes, the body is repeated that often, or several times in each pass.
//! Otherwise a small body runs four at a time while it can, then two, and the loop as written does
//! the rest.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use super::build::{Integer, alu, integer_type, is_word, signed};
use super::logic::opposite;
use super::unroll_plan::{Plan, STAGES, Weight};
use crate::arith::{AluKind, AluOp, Compare, Type};
use crate::program::analysis::{Cfg, Liveness, Loops, uniformity};
use crate::program::{Block, Function, Guard, Inst, Label, Op, Operand, Reg, RegFile};

/// No more loops are unrolled once a function has grown by this many instructions, and no loop
/// grows to more.
const MOST_GROWTH: usize = 50_000;

/// Returns whether any loop was unrolled.
pub fn small_loops(function: &mut Function, is_kernel: bool, limit: usize) -> bool {
    let uniform = LazyCell::new(|| uniformity(function, is_kernel));
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg);
    let mut growth = 0;
    let mut plans = BTreeMap::new();
    for (index, block) in function.blocks.iter().enumerate() {
        if let Some(counter) = Counter::of(block).filter(|_| growth < MOST_GROWTH && limit > 0) {
            let from = initial_value(function, &cfg, index, counter.reg);
            // Lanes that meet in the body must be in the same copy of it.
            let may_part = block.insts.iter().any(Inst::needs_its_warp)
                && !uniform.is_uniform(counter.guard.pred);
            let weight = Weight::of(block, loops.parent(index).is_some());
            let plan = weight.plan(from.and_then(|from| counter.passes(from)), limit);
            let plan = plan.filter(|plan| !(may_part && matches!(plan, Plan::Staged)));
            if let Some(plan) = plan.filter(|plan| block.insts.len() * plan.copies() <= MOST_GROWTH)
            {
                growth += block.insts.len() * plan.copies();
                plans.insert(index, (counter, plan));
            }
        }
    }
    if plans.is_empty() {
        return false;
    }
    let liveness = Liveness::new(function, &cfg);
    let labels: Vec<Label> = function.blocks.iter().map(|block| block.label).collect();
    for (index, mut block) in std::mem::take(&mut function.blocks).into_iter().enumerate() {
        let mut body = Body { function, is_carried: &|reg| liveness.is_live_in(index, reg) };
        match plans.remove(&index) {
            None => {}
            Some((counter, Plan::Staged)) => {
                body.add_stages(&mut block, &counter, labels[index + 1])
            }
            Some((_, Plan::Whole(copies))) => {
                block.insts.pop();
                block.insts = body.repeat(&block.insts, copies);
            }
            Some((counter, Plan::Partial { copies, ahead })) => {
                block.insts.pop();
                body.add_passes_ahead(&mut block, ahead);
                block.insts = body.repeat(&block.insts, copies);
                block.insts.push(counter.branch_to(counter.guard, block.label));
            }
        }
        function.blocks.push(block);
    }
    true
}

/// A loop that ends in `reg += step`, and goes on while `reg compare bound`.
struct Counter {
    reg: Reg,
    step: i64,
    compare: Compare,
    bound: Operand,
    ty: Type,
    test: Inst,
    branch: Inst,
    guard: Guard,
}

impl Counter {
    fn of(block: &Block) -> Option<Self> {
        use Compare::{Ge, Gt, Le, Lt, Ne};
        let branch = block.branch().filter(|_| !block.keep_rolled)?;
        let guard = branch.guard.filter(|_| branch.op.targets() == [block.label])?;
        let writes = |reg: Reg| {
            block.insts.iter().enumerate().filter(move |(_, inst)| inst.results.contains(&reg))
        };
        let (tested_at, test) = writes(guard.pred).next_back()?;
        let (&Op::Alu(AluOp { kind: AluKind::Setp(compare, None), ty, .. }), &[a, b], [_], None) =
            (&test.op, &test.sources[..], &test.results[..], test.guard)
        else {
            return None;
        };
        let compare = if guard.negated { opposite(compare, ty) } else { compare };
        let is_fixed = |bound: Operand| bound.reg().is_none_or(|reg| writes(reg).next().is_none());
        let (reg, bound, compare) = match compare {
            _ if is_fixed(b) => (a.reg()?, b, compare),
            _ if !is_fixed(a) => return None,
            Lt | Gt => (b.reg()?, a, if compare == Lt { Gt } else { Lt }),
            Le | Ge => (b.reg()?, a, if compare == Le { Ge } else { Le }),
            _ => (b.reg()?, a, compare),
        };
        let [(stepped_at, add)] = writes(reg).collect::<Vec<_>>()[..] else { return None };
        let Integer { kind: AluKind::Add, bits, sources: &[same, Operand::Imm(step)], .. } =
            add.as_integer()?
        else {
            return None;
        };
        let step = signed(step, bits);
        let approaches = match compare {
            Lt | Le => step > 0,
            Gt | Ge => step < 0,
            _ => compare == Ne && step != 0,
        };
        let counts = same == Operand::Reg(reg) && add.guard.is_none() && stepped_at < tested_at;
        let plain = is_word(ty) && bits == ty.bits() && matches!(branch.op, Op::Branch { .. });
        (approaches && counts && plain && step.unsigned_abs() < 1 << 28).then(|| {
            let ty = integer_type(bits, ty.is_signed() || compare == Ne);
            Self {
                reg,
                step,
                compare,
                bound,
                ty,
                test: test.clone(),
                branch: branch.clone(),
                guard,
            }
        })
    }

    fn branch_to(&self, guard: Guard, target: Label) -> Inst {
        let mut branch = Inst { guard: Some(guard), ..self.branch.clone() };
        branch.op.targets_mut().fill(target);
        branch
    }

    /// How often the body runs, if the bound is a constant that is reached without wrapping.
    fn passes(&self, from: u64) -> Option<usize> {
        let Operand::Imm(bound) = self.bound else { return None };
        let from = self.ty.number(from);
        let step = i128::from(self.step);
        let inclusive = matches!(self.compare, Compare::Le | Compare::Ge);
        let distance = (self.ty.number(bound) - from) * step.signum() + i128::from(inclusive);
        let passes = (distance + step.abs() - 1) / step.abs();
        let last = from + passes * step;
        let arrives = self.compare != Compare::Ne || distance % step == 0;
        (distance > 0 && arrives && self.ty.number(last as u64) == last)
            .then_some(passes)?
            .try_into()
            .ok()
    }
}

/// The constant that `reg` holds when the loop is entered.
fn initial_value(function: &Function, cfg: &Cfg, header: usize, reg: Reg) -> Option<u64> {
    const MOST_BLOCKS: usize = 4;
    let only_way_into = |&block: &usize| {
        let mut ways =
            cfg.predecessors(block).iter().filter(|&&from| block != header || from != header);
        ways.next().copied().filter(|_| ways.next().is_none() && block != 0)
    };
    let before = std::iter::successors(only_way_into(&header), only_way_into).take(MOST_BLOCKS);
    let mut insts = before.flat_map(|block| function.blocks[block].insts.iter().rev());
    let write = insts.find(|inst| inst.results.contains(&reg))?;
    match write.as_copy()? {
        Operand::Imm(bits) if write.guard.is_none() => Some(bits),
        _ => None,
    }
}

struct Body<'a> {
    function: &'a mut Function,
    /// Whether one pass may read what an earlier one wrote to this register.
    is_carried: &'a dyn Fn(Reg) -> bool,
}

impl Body<'_> {
    fn repeat(&mut self, body: &[Inst], copies: usize) -> Vec<Inst> {
        let mut insts = Vec::with_capacity(body.len() * copies + 2);
        for _ in 1..copies {
            let mut names = BTreeMap::new();
            for mut inst in body.iter().cloned() {
                for reg in inst.registers_mut().filter(|reg| !(self.is_carried)(**reg)) {
                    *reg =
                        *names.entry(*reg).or_insert_with(|| self.function.new_register(reg.file));
                }
                insts.push(inst);
            }
        }
        insts.extend_from_slice(body);
        insts
    }

    /// Adds a block of `passes` to the function. It takes over the label of `block`, which is to
    /// follow.
    fn add_passes_ahead(&mut self, block: &mut Block, passes: usize) {
        if passes > 0 {
            let label = std::mem::replace(&mut block.label, self.function.new_label());
            let insts = self.repeat(&block.insts, passes);
            self.function.blocks.push(Block::new(label, insts));
        }
    }

    /// Adds the stages to the function. They take over the label of `block`, which is to follow.
    fn add_stages(&mut self, block: &mut Block, counter: &Counter, done: Label) {
        let branch = |guard: Guard, target: Label| counter.branch_to(guard, target);
        block.insts.pop();
        for copies in STAGES {
            let [repeated, after, next] = [(); 3].map(|()| self.function.new_label());
            let (mut head, test) = self.room_for(copies, counter);
            let has_room = Guard { pred: test.results[0], negated: false };
            head.extend([test.clone(), branch(!has_room, next)]);
            let mut body = self.repeat(&block.insts, copies);
            if copies == STAGES[0] {
                body.extend([test, branch(has_room, repeated)]);
            }
            self.function.blocks.extend([
                Block::new(std::mem::replace(&mut block.label, next), head),
                Block::new(repeated, body),
                Block::new(after, vec![counter.test.clone(), branch(!counter.guard, done)]),
            ]);
        }
        block.insts.push(branch(counter.guard, block.label));
    }

    /// What computes a nearer bound, and the test that the counter is short of it: that at least
    /// `copies` passes are left. The bound stops at the end of its type, and does not wrap.
    fn room_for(&mut self, copies: usize, counter: &Counter) -> (Vec<Inst>, Inst) {
        let &Counter { ty, step, bound, reg, .. } = counter;
        let origin = counter.test.origin;
        let lowest = if ty.is_signed() { 1u64 << (ty.bits() - 1) } else { 0 };
        let (clamp, end, compare) = match step > 0 {
            true => (AluKind::Max, lowest, Compare::Lt),
            false => (AluKind::Min, lowest.wrapping_sub(1), Compare::Gt),
        };
        let reach = step * (copies as i64 - 1);
        let [clamped, nearer] = [(); 2].map(|()| self.function.new_register(RegFile::of(ty)));
        let farthest = Operand::Imm(ty.extend(end.wrapping_add_signed(reach)));
        let back = [Operand::Reg(clamped), Operand::Imm(-reach as u64)];
        let insts = vec![
            alu(clamp, ty, clamped, &[bound, farthest], origin),
            alu(AluKind::Add, ty, nearer, &back, origin),
        ];
        let pred = self.function.new_register(RegFile::Pred);
        (
            insts,
            alu(AluKind::Setp(compare, None), ty, pred, &[reg, nearer].map(Operand::Reg), origin),
        )
    }
}
