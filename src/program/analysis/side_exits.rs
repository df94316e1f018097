//! Early returns that do some work on their way out. By strict post-dominators, one of these keeps
//! the branches around it from rejoining before the end; ptxas lets its lanes break away instead.

use super::{Cfg, Dominators, Loops};
use crate::program::Function;

impl Cfg {
    /// For each block, where the paths of its branch meet again.
    pub fn rejoins(&self, function: &Function) -> Vec<Option<usize>> {
        let side_exits =
            if function.breaks_at_side_exits { self.side_exits(function) } else { Vec::new() };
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

    /// The edges into code that only leaves the function, from branches whose other lanes go on to
    /// meet lanes from elsewhere.
    fn side_exits(&self, function: &Function) -> Vec<(usize, usize)> {
        let (dominators, loops, order) =
            (Dominators::new(self), Loops::new(self), self.reverse_post_order());
        let is_bare_exit = |block: usize| {
            self.successors[block].is_empty() && function.blocks[block].insts.len() == 1
        };
        let mut depth = vec![0; self.block_count()];
        order.iter().for_each(|&block| {
            depth[block] = dominators.immediate(block).map_or(1, |above| depth[above] + 1)
        });
        // The depth of the deepest block that dominates all that can follow each one.
        let mut confined_to = depth.clone();
        for &block in order.iter().rev() {
            for &next in self.successors[block].iter().filter(|&&next| !is_bare_exit(next)) {
                let common = depth[next] - usize::from(!dominators.dominates(next, block));
                confined_to[block] = confined_to[block].min(common);
            }
            if let Some(above) = dominators.immediate(block) {
                confined_to[above] = confined_to[above].min(confined_to[block]);
            }
        }
        let only_leaves = |from: usize, to: usize| {
            let is_own = self.predecessors[to]
                .iter()
                .all(|&other| other == from || dominators.dominates(to, other));
            is_bare_exit(to) || is_own && confined_to[to] == depth[to] && depth[to] > depth[from]
        };

        // The way out that every lap passes is where a loop's lanes rejoin, so it must stay.
        let is_on_every_lap = |header: usize, block: usize| {
            let mut latches =
                self.predecessors[header].iter().filter(|&&latch| loops.contains(header, latch));
            latches.all(|&latch| dominators.dominates(block, latch))
        };
        let mut has_main_exit = vec![false; self.block_count()];
        for (block, header) in
            order.iter().filter_map(|&block| Some((block, loops.innermost(block)?)))
        {
            let leaves = self.successors[block].iter().any(|&next| !loops.contains(header, next));
            has_main_exit[header] |= leaves && is_on_every_lap(header, block);
        }

        let edges =
            order.iter().flat_map(|&from| self.successors[from].iter().map(move |&to| (from, to)));
        let is_side_exit = |&(from, to): &(usize, usize)| {
            let mut around =
                std::iter::successors(loops.innermost(from), |&header| loops.parent(header));
            only_leaves(from, to)
                && self.successors[from].iter().any(|&other| !only_leaves(from, other))
                && around.all(|header| has_main_exit[header] && !is_on_every_lap(header, from))
        };
        edges.filter(is_side_exit).collect()
    }
}
