//! Early returns. By strict post-dominators, one of these keeps the branches around it from
//! rejoining before the end; ptxas lets its lanes break away instead.

use super::{Cfg, Dominators, Loops};
use crate::program::{Block, Callee, Function, Op};

/// The instructions of a tail that lanes may as well run apart as wait for each other.
const SHORT_TAIL: usize = 24;

impl Block {
    /// Whether lanes may meet here, at a barrier or a warp-wide instruction.
    pub(crate) fn has_meeting(&self) -> bool {
        let may_meet = |op: &Op| matches!(op, Op::Call(call) if matches!(call.callee, Callee::Direct(_) | Callee::Indirect));
        self.insts.iter().any(|inst| {
            matches!(inst.op, Op::Barrier(_) | Op::Collective(_) | Op::Matrix(_))
                || may_meet(&inst.op)
        })
    }
}

impl Cfg {
    /// For each block, where the paths of its branch meet again.
    pub fn rejoins(&self, function: &Function) -> Vec<Option<usize>> {
        let side_exits = if function.breaks_at_side_exits {
            Exits::new(self, function).side_exits()
        } else {
            Vec::new()
        };
        if side_exits.is_empty() {
            return self.immediate_post_dominators();
        }
        let mut pruned = self.clone();
        for (from, to) in side_exits {
            pruned.successors[from].retain(|block| *block != to);
            pruned.predecessors[to].retain(|block| *block != from);
        }
        pruned.immediate_post_dominators()
    }

    /// For each block, whether a meeting lies in it or after it.
    pub(super) fn meetings_ahead(&self, function: &Function) -> Vec<bool> {
        let mut ahead: Vec<bool> = function.blocks.iter().map(Block::has_meeting).collect();
        let mut pending: Vec<usize> = (0..ahead.len()).filter(|&block| ahead[block]).collect();
        while let Some(block) = pending.pop() {
            pending.extend(
                self.predecessors[block]
                    .iter()
                    .filter(|&&before| !std::mem::replace(&mut ahead[before], true)),
            );
        }
        ahead
    }
}

struct Exits<'a> {
    cfg: &'a Cfg,
    dominators: Dominators,
    loops: Loops,
    meeting_ahead: Vec<bool>,
    /// Whether a meeting lies ahead of any successor of each block.
    meeting_after: Vec<bool>,
    /// The instructions on the longest way out from each block.
    tail: Vec<usize>,
    /// Whether each block dominates all that can follow it, short tails apart.
    is_closed: Vec<bool>,
}

impl<'a> Exits<'a> {
    fn new(cfg: &'a Cfg, function: &Function) -> Self {
        let dominators = Dominators::new(cfg);
        let order = cfg.reverse_post_order();
        let meeting_ahead = cfg.meetings_ahead(function);
        let mut depth = vec![0; cfg.block_count()];
        order.iter().for_each(|&block| {
            depth[block] = dominators.immediate(block).map_or(1, |above| depth[above] + 1)
        });
        let mut tail = vec![usize::MAX; depth.len()];
        let mut confined_to = depth.clone();
        for &block in order.iter().rev() {
            let after = cfg.successors[block].iter().map(|&next| tail[next]).max().unwrap_or(0);
            if !meeting_ahead[block] {
                tail[block] = after.saturating_add(function.blocks[block].insts.len());
            }
            for &next in cfg.successors[block].iter().filter(|&&next| tail[next] > SHORT_TAIL) {
                let common = depth[next] - usize::from(!dominators.dominates(next, block));
                confined_to[block] = confined_to[block].min(common);
            }
            if let Some(above) = dominators.immediate(block) {
                confined_to[above] = confined_to[above].min(confined_to[block]);
            }
        }
        let is_closed = depth
            .iter()
            .zip(confined_to)
            .map(|(&depth, confined_to)| depth == confined_to)
            .collect();
        let meets = |successors: &[usize]| successors.iter().any(|&next| meeting_ahead[next]);
        let meeting_after = cfg.successors.iter().map(|successors| meets(successors)).collect();
        let loops = Loops::new(cfg);
        Self { cfg, dominators, loops, meeting_ahead, meeting_after, tail, is_closed }
    }

    /// Whether no lanes but those from `from` go where this edge leads.
    fn is_private(&self, from: usize, to: usize) -> bool {
        let is_own = |&other: &usize| other == from || self.dominators.dominates(to, other);
        self.is_closed[to]
            && !self.dominators.dominates(to, from)
            && self.cfg.predecessors[to].iter().all(is_own)
    }

    /// Whether lanes that take this edge have nobody to wait for.
    fn only_leaves(&self, from: usize, to: usize) -> bool {
        !self.meeting_ahead[to]
            && (self.meeting_after[from]
                || self.tail[to] <= SHORT_TAIL
                || self.is_private(from, to))
    }

    fn is_on_every_lap(&self, header: usize, block: usize) -> bool {
        let mut latches = self.cfg.predecessors[header]
            .iter()
            .filter(|&&latch| self.loops.contains(header, latch));
        latches.all(|&latch| self.dominators.dominates(block, latch))
    }

    /// The edges that only leave, from branches whose other lanes go on to meet others.
    fn side_exits(&self) -> Vec<(usize, usize)> {
        let successors = &self.cfg.successors;
        let edges = || {
            self.cfg
                .reverse_post_order()
                .iter()
                .flat_map(|&from| successors[from].iter().map(move |&to| (from, to)))
        };
        // A loop's lanes rejoin at a way out that leads on, or else at one that every lap passes.
        let mut leads_on = vec![false; successors.len()];
        let mut has_main_exit = vec![false; successors.len()];
        for (from, to) in edges() {
            for header in self.loops.left_by(from, to) {
                leads_on[header] |= !self.only_leaves(from, to);
                has_main_exit[header] |= self.is_on_every_lap(header, from);
            }
        }
        // Whether each block has a successor that leads on, and one that others reach as well.
        let mut goes_on = vec![false; successors.len()];
        let mut joins_others = vec![false; successors.len()];
        for (from, to) in edges().filter(|&(from, to)| !self.only_leaves(from, to)) {
            goes_on[from] = true;
            joins_others[from] |= !self.is_private(from, to);
        }
        let is_side_exit = |&(from, to): &(usize, usize)| {
            // Waiting at a bare exit holds up nobody who has only the same branch to rejoin.
            let gains = if self.tail[to] == 1 { joins_others[from] } else { goes_on[from] };
            let can_spare = |header: usize| {
                leads_on[header] || has_main_exit[header] && !self.is_on_every_lap(header, from)
            };
            gains && self.only_leaves(from, to) && self.loops.left_by(from, to).all(can_spare)
        };
        edges().filter(is_side_exit).collect()
    }
}
