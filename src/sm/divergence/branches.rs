//! What the models' compile hooks share: which branches may split a warp, and adding the
//! instructions that a mechanism spends on them.

use std::collections::BTreeSet;

use crate::program::analysis::{Cfg, Loops, Uniformity, uniformity};
use crate::program::{Class, Function, Inst, Op, Operand};

/// A branch that is not provably uniform. Blocks are named by their index.
pub struct Split {
    /// The block that it ends.
    pub block: usize,
    pub successors: Vec<usize>,
    pub rejoin: Option<usize>,
    /// Whether it decides between another lap of a loop and leaving it.
    pub ends_lap: bool,
}

pub fn splits(function: &Function, uniform: &Uniformity) -> Vec<Split> {
    let may_split = |&block: &usize| {
        function.blocks[block].branch().is_some_and(|branch| {
            !matches!(branch.op, Op::Branch { uniform: true, .. })
                && !branch.reads().all(|reg| uniform.is_uniform(reg))
        })
    };
    let cfg = Cfg::new(function);
    let rejoins = cfg.rejoins(function);
    let loops = Loops::new(&cfg);
    let split = |block| {
        let successors = cfg.successors(block).to_vec();
        let leaves = |header| successors.iter().any(|&next| !loops.contains(header, next));
        Split {
            block,
            rejoin: rejoins[block],
            ends_lap: loops.innermost(block).is_some_and(leaves),
            successors,
        }
    };
    (0..function.blocks.len()).filter(may_split).map(split).collect()
}

/// Adds an instruction that reads the condition of the branch that ends `block`, just before it.
pub fn add_before_branch(function: &mut Function, block: usize, name: &'static str, class: Class) {
    let insts = &mut function.blocks[block].insts;
    let Some(branch) = insts.last() else { return };
    let condition: Vec<Operand> =
        branch.reads().filter(|_| class == Class::Scalar).map(Operand::Reg).collect();
    let inst = Inst { class, ..Inst::new(Op::Overhead(name), &[], &condition, branch.origin) };
    insts.insert(insts.len() - 1, inst);
}

/// Adds an instruction at the start of each of `blocks`, unless all it does is exit.
pub fn add_at_starts(
    function: &mut Function,
    blocks: impl IntoIterator<Item = usize>,
    name: &'static str,
    class: Class,
) {
    for block in blocks.into_iter().collect::<BTreeSet<_>>() {
        let next = function.blocks[block..].iter().find_map(|block| block.insts.first());
        if let Some(next) = next.filter(|next| next.op != Op::Exit || next.guard.is_some()) {
            let inst = Inst { class, ..Inst::new(Op::Overhead(name), &[], &[], next.origin) };
            function.blocks[block].insts.insert(0, inst);
        }
    }
}

impl Function {
    /// Orders the blocks so that only loops branch backward, and paths rejoin after they end.
    pub fn lay_out_forward(&mut self) {
        crate::program::analysis::lay_out_forward(self);
    }

    /// Adds instructions that only take time, by name and hardware: `before` each branch that is not
    /// provably uniform, and `at_rejoin` where its paths meet.
    pub fn add_branch_costs(
        &mut self,
        is_kernel: bool,
        before: &[(&'static str, Class)],
        at_rejoin: &[(&'static str, Class)],
    ) {
        let splits = splits(self, &uniformity(self, is_kernel));
        for &(name, class) in before {
            splits.iter().for_each(|split| add_before_branch(self, split.block, name, class));
        }
        for &(name, class) in at_rejoin.iter().rev() {
            add_at_starts(self, splits.iter().filter_map(|split| split.rejoin), name, class);
        }
    }
}

/// NVIDIA's markers: one names the rejoin point before a branch, and one waits there.
pub fn add_markers(function: &mut Function, is_kernel: bool, [open, close]: [&'static str; 2]) {
    if function.blocks.iter().all(|block| block.branch().is_none()) {
        return;
    }
    function.breaks_at_side_exits = true;
    let splits = splits(function, &uniformity(function, is_kernel));
    let mut opened = BTreeSet::new();
    // A loop's marker stands before it and is too cheap to count; nested branches share one.
    for split in splits.iter().filter(|split| !split.ends_lap) {
        if split.rejoin.is_some_and(|rejoin| opened.insert(rejoin)) {
            add_before_branch(function, split.block, open, Class::Int);
        }
    }
    add_at_starts(function, splits.iter().filter_map(|split| split.rejoin), close, Class::Control);
}
