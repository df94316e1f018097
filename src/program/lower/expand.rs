//! Adds the machine instructions that PTX does not show: the steps of divisions, roots and 64-bit
//! arithmetic, moves of constants that an instruction has no room for, and a kernel's prologue.

use std::collections::HashMap;

use super::Architecture;
use super::atomics::is_increment;
use super::build::{alu, mov, words};
use super::definitions::Census;
use super::recipes::{self, Recipe, Step};
use crate::arith::{AluKind, AluOp, Compare, Logic, Refined, Type};
use crate::program::analysis::Loops;
use crate::program::{Block, Class, Function, Guard, Inst, Op, Operand, Reg, RegFile, Space};

/// How many registers of constants are set up ahead of one loop. More are set in each pass.
const CONSTANTS_PER_LOOP: i32 = 4;

pub fn into_machine_steps(function: &mut Function, is_kernel: bool, architecture: Architecture) {
    let census = Census::new(function);
    let blocks = function.blocks.len();
    let mut expansion = Expansion {
        loops: Loops::new(&census.cfg),
        hoisted: vec![Vec::new(); blocks],
        constants_ahead: vec![0; blocks],
        constants: HashMap::new(),
        reciprocals: HashMap::new(),
        block: 0,
        insts: Vec::new(),
        function,
        census,
    };
    for block in expansion.census.cfg.reverse_post_order().to_vec() {
        expansion.block = block;
        for mut inst in std::mem::take(&mut expansion.function.blocks[block].insts) {
            if matches!(inst.op, Op::Barrier(_)) && architecture.pads_barriers() {
                expansion.insts.push(Inst::new(Op::Overhead("NOP"), &[], &[], inst.origin));
            }
            if let Op::Store(access) | Op::Atomic(_, access) = inst.op
                && let Some(scope) = access.releases
            {
                let fence = Inst::new(Op::Fence(scope), &[], &[], inst.origin);
                expansion.insts.push(Inst { guard: inst.guard, ..fence });
            }
            let recipe = Recipe::of(&inst).or_else(|| Recipe::on(architecture, &inst));
            if recipe.is_none() {
                expansion.load_constants(&mut inst);
            }
            expansion.push(inst, recipe);
        }
        expansion.function.blocks[block].insts = std::mem::take(&mut expansion.insts);
    }
    for (block, mut hoisted) in expansion.function.blocks.iter_mut().zip(expansion.hoisted) {
        // They only prepare for a line of the PTX, which not all of these lanes may reach.
        if let Some(closing) = block.closing_origin() {
            hoisted.iter_mut().for_each(|inst| inst.origin.ptx_line = closing.ptx_line);
        }
        block.add_hoisted(hoisted);
    }
    if is_kernel {
        add_prologue(expansion.function, expansion.loops.is_header(0));
    }
}

/// Every kernel sets its stack pointer, and one that touches global memory loads a descriptor.
fn add_prologue(function: &mut Function, starts_with_loop: bool) {
    let Some(origin) = function.insts().next().map(|inst| inst.origin) else { return };
    let is_global = |inst: &Inst| match inst.op {
        Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
            access.space.may_be_global()
        }
        _ => false,
    };
    let names = std::iter::once("MOV").chain(function.insts().any(is_global).then_some("ULDC"));
    if starts_with_loop {
        let label = function.new_label();
        function.blocks.insert(0, Block::new(label, Vec::new()));
    }
    let prologue = names.map(|name| Inst::new(Op::Overhead(name), &[], &[], origin));
    function.blocks[0].insts.splice(0..0, prologue);
}

struct Expansion<'a> {
    function: &'a mut Function,
    census: Census,
    loops: Loops,
    /// The block that is being expanded, and its instructions so far.
    block: usize,
    insts: Vec<Inst>,
    /// What is to go at the end of each block, having been taken out of a loop.
    hoisted: Vec<Vec<Inst>>,
    constants_ahead: Vec<i32>,
    /// The register that holds a constant, by the block that loads it.
    constants: HashMap<(Operand, RegFile, usize), Reg>,
    /// The register that stands for a divisor's reciprocal, and the block that computes it.
    reciprocals: HashMap<(Operand, &'static str), (Reg, usize)>,
}

impl Expansion<'_> {
    /// An arithmetic instruction has room for one constant, and a memory instruction for none.
    /// Zero has a register of its own.
    fn load_constants(&mut self, inst: &mut Inst) {
        use AluKind::*;
        let is_constant = |source: &Operand| source.reg().is_none() && *source != Operand::Imm(0);
        let (places, ty) = match inst.op {
            Op::Alu(op) if op.ty != Type::Pred => {
                let values = match op.kind {
                    Mad(_) | Add3 | Fma | Lop3(_) => 3,
                    Add | Sub | Mul(_) | Min | Max | And | Or | Xor | Shl | Shr | Setp(..)
                    | Selp => 2,
                    _ => return,
                };
                (0..inst.sources[..values].iter().rposition(is_constant).unwrap_or(0), op.ty)
            }
            Op::Atomic(_, access) if access.combined && is_increment(inst) => return,
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                if access.space.may_be_global() && is_constant(&inst.sources[0]) {
                    inst.sources[0] = self.constant(inst.sources[0], RegFile::Wide, inst);
                }
                (1..if access.space == Space::Frame { 1 } else { inst.sources.len() }, access.ty)
            }
            _ => return,
        };
        for place in places {
            if is_constant(&inst.sources[place]) {
                inst.sources[place] = self.constant(inst.sources[place], RegFile::of(ty), inst);
            }
        }
    }

    fn constant(&mut self, value: Operand, file: RegFile, reader: &Inst) -> Operand {
        let ahead = self.ahead_of_loops(None);
        let known = |block: usize| self.constants.get(&(value, file, block));
        if let Some(&reg) = known(self.block).or(ahead.and_then(known)) {
            return Operand::Reg(reg);
        }
        let reg = self.function.new_register(file);
        let ahead = ahead.filter(|&block| self.constants_ahead[block] < CONSTANTS_PER_LOOP);
        let start = self.insts.len();
        let copy = mov(reg, value, reader.origin);
        let recipe = Recipe::of(&copy);
        self.push(copy, recipe);
        if let Some(block) = ahead {
            self.constants_ahead[block] += words(reg);
            self.hoisted[block].extend(self.insts.drain(start..));
        }
        self.constants.insert((value, file, ahead.unwrap_or(self.block)), reg);
        Operand::Reg(reg)
    }

    /// The block before the innermost loop around this one, unless that loop holds `home`.
    fn ahead_of_loops(&self, home: Option<usize>) -> Option<usize> {
        let header = self.loops.innermost(self.block)?;
        let ahead = self.census.dominators.immediate(header)?;
        let is_invariant = home.is_none_or(|home| !self.loops.contains(header, home));
        (is_invariant && self.census.dominators.dominates(ahead, self.block)).then_some(ahead)
    }

    fn push(&mut self, mut inst: Inst, recipe: Option<Recipe>) {
        if let Some(recipe) = recipe {
            let mut inputs: Vec<Operand> = inst.sources.to_vec();
            if !recipe.reciprocal.is_empty() {
                inputs.push(Operand::Reg(self.reciprocal(&inst, recipe.reciprocal)));
            }
            let slow_steps = (!recipe.check.is_empty()).then(|| self.count_slow_steps(&inst));
            let mut steps = recipes::steps(recipe.steps);
            inst.class = steps.next_back().map_or(inst.class, |last| last.class);
            let last = self.chain(steps, inputs, &inst);
            inst.sources.extend(last.map(Operand::Reg));
            if let Some(slow_steps) = slow_steps {
                self.insts.push(inst.clone());
                return self.add_slow_path(&inst, recipe.check, slow_steps);
            }
        }
        self.insts.push(inst);
    }

    /// Adds what counts the steps that the sources of `inst` need beyond the usual ones.
    fn count_slow_steps(&mut self, inst: &Inst) -> Reg {
        let count = self.function.new_register(RegFile::Narrow);
        let mut check = Inst { guard: None, results: [count][..].into(), ..inst.clone() };
        if let Op::Alu(op) = &mut check.op {
            *op = AluOp::new(AluKind::SlowSteps(Refined::of(op.kind)), op.ty);
        }
        check.class = Class::of(&check.op);
        self.insts.push(check);
        count
    }

    /// Adds the test whose steps are `check`, and the branch that takes `count` steps if it holds.
    fn add_slow_path(&mut self, inst: &Inst, check: &'static str, count: Reg) {
        let is_slow = self.function.new_register(RegFile::Pred);
        let mut steps = recipes::steps(check);
        steps.next_back();
        let results = inst.results.iter().copied().map(Operand::Reg).collect();
        let tested = self.chain(steps, results, inst).map(Operand::Reg);
        let runs = inst.guard.map_or(Operand::Imm(1), Guard::operand);
        let sources: Vec<Operand> =
            [Operand::Reg(count), Operand::Imm(0), runs].into_iter().chain(tested).collect();
        let compare = AluKind::Setp(Compare::Ne, inst.guard.map(|_| Logic::And));
        let guard = Some(Guard { pred: is_slow, negated: false });
        let is_double = matches!(inst.op, Op::Alu(op) if op.ty == Type::F64);
        let branch =
            Inst::new(Op::SlowPath { is_double }, &[count], &[Operand::Reg(count)], inst.origin);
        self.insts.extend([
            alu(compare, Type::U32, is_slow, &sources, inst.origin),
            Inst { guard, ..branch },
        ]);
        self.insts.extend(recipes::steps(recipes::REJOIN).map(|step| step.inst(inst.origin)));
    }

    fn reciprocal(&mut self, division: &Inst, steps: &'static str) -> Reg {
        let divisor = division.sources[1];
        let home = divisor.reg().map(|reg| self.census.home(reg));
        let is_fixed = home != Some(None);
        if let Some(&(reg, block)) = self.reciprocals.get(&(divisor, steps))
            && self.census.dominators.dominates(block, self.block)
        {
            return reg;
        }
        let start = self.insts.len();
        let like = Inst { guard: division.guard.filter(|_| !is_fixed), ..division.clone() };
        let last = self.chain(recipes::steps(steps), vec![divisor], &like);
        let reg = last.unwrap_or_else(|| self.function.new_register(RegFile::Narrow));
        if is_fixed {
            let ahead = self.ahead_of_loops(home.flatten());
            if let Some(block) = ahead {
                self.hoisted[block].extend(self.insts.drain(start..));
            }
            self.reciprocals.insert((divisor, steps), (reg, ahead.unwrap_or(self.block)));
        }
        reg
    }

    /// Adds `steps`, with the guard and origin of `like`. Returns the result of the last critical one.
    fn chain(
        &mut self,
        steps: impl Iterator<Item = Step>,
        mut inputs: Vec<Operand>,
        like: &Inst,
    ) -> Option<Reg> {
        inputs.retain(|input| input.reg().is_some());
        let mut last = None;
        for recipe_step in steps {
            let mut step = recipe_step.inst(like.origin);
            if recipe_step.is_critical {
                let result = self.function.new_register(RegFile::Narrow);
                step.guard = like.guard;
                step.sources = std::mem::replace(&mut inputs, vec![Operand::Reg(result)]).into();
                step.results.push(result);
                last = Some(result);
            }
            self.insts.push(step);
        }
        last
    }
}
