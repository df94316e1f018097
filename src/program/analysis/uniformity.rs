//! Which registers provably hold one value in all the active lanes of a warp.

use super::{Cfg, Dominators, Liveness, Loops};
use crate::program::{Function, Inst, Op, Reg, Space, Special};

/// The proof is given up after this many steps, which only a function with thousands of nested
/// branches takes.
const MOST_STEPS: usize = 5_000_000;
/// An edge that leaves more loops than this at once is taken to leave them all.
const MOST_LOOPS_LEFT: usize = 16;

/// The uniform registers of a function.
#[derive(Clone, Debug)]
pub struct Uniformity {
    uniform: Vec<bool>,
}

impl Uniformity {
    /// Whether the lanes that read `reg` together always find the same value.
    pub fn is_uniform(&self, reg: Reg) -> bool {
        self.uniform.get(reg.index as usize) == Some(&true)
    }
}

/// Finds the uniform registers. The arguments of a device function are never taken to be uniform.
pub fn uniformity(function: &Function, is_kernel: bool) -> Uniformity {
    let registers = function.register_count as usize;
    let mut proof = Proof::new(function);
    let mut reads: Vec<(u32, usize, &Inst)> = Vec::new();
    for (index, block) in function.blocks.iter().enumerate() {
        for inst in &block.insts {
            reads.extend(inst.reads().map(|reg| (reg.index, index, inst)));
            if !keeps_uniform(&inst.op) {
                inst.results.iter().for_each(|&reg| proof.varies(reg));
            }
        }
    }
    if !is_kernel && !function.blocks.is_empty() {
        // These hold what earlier calls left, which differs from lane to lane.
        let unset: Vec<Reg> = proof.liveness.live_in(0).collect();
        unset.into_iter().for_each(|reg| proof.varies(reg));
    }
    reads.sort_by_key(|read| read.0);
    while let Some(reg) = proof.pending.pop() {
        let first = reads.partition_point(|read| read.0 < reg.index);
        for &(_, block, inst) in reads[first..].iter().take_while(|read| read.0 == reg.index) {
            inst.results.iter().for_each(|&result| proof.varies(result));
            if matches!(inst.op, Op::Branch { uniform: false, .. } | Op::BranchIndexed(_)) {
                proof.split_at(block);
            }
            if proof.steps > MOST_STEPS {
                return Uniformity { uniform: vec![false; registers] };
            }
        }
    }
    Uniformity { uniform: proof.uniform }
}

/// Whether uniform sources give uniform results. A vote does not: a warp of 64 holds two.
fn keeps_uniform(op: &Op) -> bool {
    use Special::*;
    match op {
        Op::Alu(_) | Op::Overhead(_) | Op::Barrier(_) => true,
        Op::Special(special) => matches!(
            special,
            Ntid(_)
                | Ctaid(_)
                | Nctaid(_)
                | NWarpId
                | WarpSize
                | SmId
                | NSmId
                | GridId
                | DynamicSharedBytes
                | TotalSharedBytes
                | ClusterId(_)
                | NClusterId(_)
                | ClusterCtaid(_)
                | ClusterNctaid(_)
                | ClusterRank
                | ClusterBlocks
                | IsExplicitCluster
                | GridWorkspace
                | GridWorkspaceHigh
        ),
        Op::Load(access) => match access.space {
            Space::Bank | Space::Const => true,
            Space::Global => access.read_only,
            _ => false,
        },
        _ => false,
    }
}

struct Proof<'a> {
    function: &'a Function,
    cfg: Cfg,
    loops: Loops,
    dominators: Dominators,
    rejoins: Vec<Option<usize>>,
    liveness: Liveness,
    uniform: Vec<bool>,
    /// Registers found to vary, whose readers have not been told.
    pending: Vec<Reg>,
    /// For each block and register, the last branch that it was found under.
    block_under: Vec<Option<usize>>,
    written_under: Vec<Option<usize>>,
    steps: usize,
}

impl<'a> Proof<'a> {
    fn new(function: &'a Function) -> Self {
        let cfg = Cfg::new(function);
        let registers = function.register_count as usize;
        Self {
            function,
            loops: Loops::new(&cfg),
            dominators: Dominators::new(&cfg),
            rejoins: cfg.immediate_post_dominators(),
            liveness: Liveness::new(function, &cfg),
            uniform: vec![true; registers],
            pending: Vec::new(),
            block_under: vec![None; cfg.block_count()],
            written_under: vec![None; registers],
            steps: 0,
            cfg,
        }
    }

    fn varies(&mut self, reg: Reg) {
        if std::mem::take(&mut self.uniform[reg.index as usize]) {
            self.pending.push(reg);
        }
    }

    /// Lanes may part at the end of `branch`: what is written while they are apart varies wherever
    /// they meet.
    fn split_at(&mut self, branch: usize) {
        let region = self.region_of(branch);
        for &block in &region {
            let insts = &self.function.blocks[block].insts;
            self.steps += 1 + insts.len();
            for reg in insts.iter().flat_map(|inst| &inst.results) {
                self.written_under[reg.index as usize] = Some(branch);
            }
        }
        let meetings = region.into_iter().filter(|&block| self.lanes_meet_at(block, branch));
        let meetings: Vec<usize> = meetings.chain(self.rejoins[branch]).collect();
        for block in meetings {
            // A way out that the post-dominator ignores is taken in any pass of the loop.
            let ignored = self.rejoins[branch].is_some_and(|rejoin| {
                rejoin != block && self.leaves_loop_of(rejoin, block, branch)
            });
            let live: Vec<Reg> = self.liveness.live_in(block).collect();
            self.steps += live.len();
            for reg in live {
                if ignored || self.written_under[reg.index as usize] == Some(branch) {
                    self.varies(reg);
                }
            }
        }
    }

    /// The blocks that may run after `branch` and before its post-dominator.
    fn region_of(&mut self, branch: usize) -> Vec<usize> {
        let mut region = Vec::new();
        let mut pending = self.cfg.successors(branch).to_vec();
        while let Some(block) = pending.pop() {
            if Some(block) != self.rejoins[branch]
                && self.block_under[block].replace(branch) != Some(branch)
            {
                region.push(block);
                pending.extend(self.cfg.successors(block));
            }
        }
        region
    }

    fn ways_into(&self, block: usize, branch: usize) -> impl Iterator<Item = usize> + '_ {
        let ways = self.cfg.predecessors(block).iter().copied();
        ways.filter(move |&from| from == branch || self.block_under[from] == Some(branch))
    }

    /// Whether `block` is reached from the region of `branch` by leaving a loop around `member`.
    fn leaves_loop_of(&self, member: usize, block: usize, branch: usize) -> bool {
        self.ways_into(block, branch).any(|from| {
            self.loops.left_by(from, block).enumerate().any(|(left, header)| {
                left == MOST_LOOPS_LEFT || self.loops.contains(header, member)
            })
        })
    }

    fn lanes_meet_at(&self, block: usize, branch: usize) -> bool {
        let behind_one_arm = (self.dominators.immediate(block))
            .is_some_and(|above| !self.dominators.dominates(above, branch));
        let is_inner_header = self.loops.is_header(block) && !self.loops.contains(block, branch);
        let ways = self
            .ways_into(block, branch)
            .filter(|&from| !(is_inner_header && self.loops.contains(block, from)));
        !self.loops.are_reducible()
            || ways.count() > 1 && !behind_one_arm
            || self.leaves_loop_of(branch, block, branch)
    }
}
