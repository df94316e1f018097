//! A function as a graph whose edges do not depend on the order of its blocks, for the passes that
//! change control flow.

use crate::program::analysis::Cfg;
use crate::program::{Block, Function, Guard, Inst, Label, Op, Origin};

pub struct Flow {
    /// One for each block, in the function's order.
    pub nodes: Vec<Node>,
    cfg: Cfg,
}

pub struct Node {
    /// Without the branch that `end` stands for. An indexed branch stays.
    pub block: Block,
    pub end: End,
    /// Of the branch.
    pub origin: Origin,
    /// How many edges lead here from reachable nodes; 0 once the node is gone.
    pub entries: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    /// The last instruction says where control goes.
    Stop,
    Jump(usize),
    Fork {
        guard: Guard,
        taken: usize,
        fallen: usize,
        uniform: bool,
    },
}

impl Flow {
    /// Takes the blocks out of `function`.
    pub fn take(function: &mut Function) -> Self {
        let cfg = Cfg::new(function);
        let count = function.blocks.len();
        let node = |(index, mut block): (usize, Block)| {
            let leaves = |inst: &Inst| inst.guard.is_none() && inst.op.leaves();
            if let Some(at) = block.insts.iter().position(leaves) {
                block.insts.truncate(at + 1);
            }
            let origin = block.insts.last().map(|inst| inst.origin).unwrap_or_default();
            let falls = block.falls_through() && index + 1 < count;
            let end = match block.insts.pop_if(|inst| matches!(inst.op, Op::Branch { .. })) {
                Some(Inst { op: Op::Branch { target, uniform }, guard, .. }) => {
                    let taken = cfg.block_of(target);
                    let fork = |guard| End::Fork { guard, taken, fallen: index + 1, uniform };
                    guard.filter(|_| falls).map_or(End::Jump(taken), fork)
                }
                _ if falls => End::Jump(index + 1),
                _ => End::Stop,
            };
            Node { block, end, origin, entries: 0 }
        };
        let nodes =
            std::mem::take(&mut function.blocks).into_iter().enumerate().map(node).collect();
        Self { nodes, cfg }
    }

    /// Counts the entries anew. Returns the reachable nodes, each after one that leads to it.
    pub fn survey(&mut self) -> Vec<usize> {
        self.nodes.iter_mut().for_each(|node| node.entries = 0);
        let mut order = Vec::new();
        let mut pending: Vec<usize> = (0..self.nodes.len().min(1)).collect();
        while let Some(index) = pending.pop() {
            let node = &mut self.nodes[index];
            node.entries += 1;
            if node.entries > 1 {
                continue;
            }
            order.push(index);
            match node.end {
                End::Stop => {}
                End::Jump(to) => pending.push(to),
                End::Fork { taken, fallen, .. } => pending.extend([taken, fallen]),
            }
            let indexed = node.block.branch().map_or(&[][..], |branch| branch.op.targets());
            pending.extend(indexed.iter().map(|&label| self.cfg.block_of(label)));
        }
        order
    }

    /// Appends to `index` the nodes that only it leads to, while they have at most `most` instructions.
    pub fn absorb_successors(&mut self, index: usize, most: usize) {
        while let End::Jump(next) = self.nodes[index].end
            && let Ok([node, next]) = self.nodes.get_disjoint_mut([index, next])
            && next.entries == 1
            && next.block.insts.len() <= most
            && node.block.branch().is_none()
        {
            node.block.insts.append(&mut next.block.insts);
            node.block.keep_rolled |= next.block.keep_rolled;
            (node.end, node.origin) = (next.end, next.origin);
            (next.end, next.entries) = (End::Stop, 0);
        }
    }

    /// Joins the nodes that always run one after the other, and puts the reachable ones back, with
    /// the branches that their order needs.
    pub fn restore(mut self, function: &mut Function) {
        for index in self.survey() {
            self.absorb_successors(index, usize::MAX);
        }
        let labels: Vec<Label> = self.nodes.iter().map(|node| node.block.label).collect();
        let mut nodes = self.nodes.into_iter().filter(|node| node.entries > 0).peekable();
        while let Some(Node { mut block, end, origin, .. }) = nodes.next() {
            let next = nodes.peek().map(|next| next.block.label);
            let onward = match end {
                End::Stop => None,
                End::Jump(to) => Some(labels[to]),
                End::Fork { mut guard, mut taken, mut fallen, uniform } => {
                    if Some(labels[taken]) == next {
                        (guard, taken, fallen) = (!guard, fallen, taken);
                    }
                    let branch = Op::Branch { target: labels[taken], uniform };
                    block
                        .insts
                        .push(Inst { guard: Some(guard), ..Inst::new(branch, &[], &[], origin) });
                    Some(labels[fallen])
                }
            };
            function.blocks.push(block);
            if let Some(target) = onward.filter(|&target| Some(target) != next) {
                function.append_jump(target, origin);
            }
        }
    }
}
