//! Dominators and post-dominators, by the iteration of Cooper, Harvey and Kennedy.

use std::ops::Range;

use smallvec::SmallVec;

use super::cfg::{Edges, depth_first_spans, post_order};
use super::{Cfg, Loops};

/// Which blocks lie on every path from the entry to which.
#[derive(Clone, Debug)]
pub struct Dominators {
    parents: Vec<Option<usize>>,
    spans: Vec<Range<usize>>,
}

impl Dominators {
    /// The dominator tree of the reachable blocks.
    pub fn new(cfg: &Cfg) -> Self {
        let mut tree = Tree::new(cfg.block_count());
        if let Some((&entry, rest)) = cfg.reverse_post_order().split_first() {
            tree.grow(&[entry], rest, &cfg.predecessors);
        }
        let parents = tree.into_parents();
        let mut children: Edges = vec![SmallVec::new(); parents.len()];
        for (block, parent) in parents.iter().enumerate() {
            if let Some(parent) = *parent {
                children[parent].push(block);
            }
        }
        Self { spans: depth_first_spans(&children, 0), parents }
    }

    /// The nearest other block that dominates `block`.
    pub fn immediate(&self, block: usize) -> Option<usize> {
        self.parents[block]
    }

    /// Whether every path to `block` passes `above`. A block dominates itself.
    pub fn dominates(&self, above: usize, block: usize) -> bool {
        !self.spans[block].is_empty() && self.spans[above].contains(&self.spans[block].start)
    }
}

impl Cfg {
    /// For each block, the nearest other one that lies on all its paths out of the function.
    ///
    /// Paths that can only trap or spin do not count while there are others. In a loop that has
    /// no way out but guarded exits, paths meet at the header at the latest.
    pub fn immediate_post_dominators(&self) -> Vec<Option<usize>> {
        let blocks = self.block_count();
        let mut tree = Tree::new(blocks);
        let mut seen = vec![false; blocks];
        let mut grow_from = |tree: &mut Tree, roots: &[usize]| {
            let mut order = Vec::new();
            for &root in roots {
                post_order(&self.predecessors, root, &mut seen, &mut order);
                order.pop_if(|last| *last == root);
            }
            order.reverse();
            tree.grow(roots, &order, &self.successors);
        };
        grow_from(&mut tree, &self.exits);
        let mut endless = Vec::new();
        if self.reverse_post_order().iter().any(|&block| !tree.has(block)) {
            let loops = Loops::new(self);
            for &block in self.reverse_post_order().iter().rev() {
                if loops.is_header(block) && loops.parent(block).is_none() && !tree.has(block) {
                    grow_from(&mut tree, &[block]);
                    endless.push((block, tree.meet(&self.successors[block])));
                }
            }
            let is_trap = |&block: &usize| self.successors[block].is_empty() && !tree.has(block);
            let traps: Vec<usize> = (0..blocks).filter(is_trap).collect();
            grow_from(&mut tree, &traps);
        }
        let mut parents = tree.into_parents();
        for (header, meeting) in endless {
            parents[header] = meeting.filter(|&block| block != header && block < blocks);
        }
        parents
    }
}

/// A dominator tree under one extra node, the top, which stands above all the roots.
struct Tree {
    parents: Vec<Option<usize>>,
    /// The order in which nodes joined, so that a parent's rank is below its child's.
    ranks: Vec<usize>,
    size: usize,
}

impl Tree {
    fn new(nodes: usize) -> Self {
        Self { parents: vec![None; nodes], ranks: vec![0; nodes + 1], size: 1 }
    }

    fn has(&self, node: usize) -> bool {
        self.parents[node].is_some()
    }

    /// Adds `roots`, then `order`, in which each node follows one of its `sources`.
    fn grow(&mut self, roots: &[usize], order: &[usize], sources: &Edges) {
        for &node in roots.iter().chain(order) {
            self.ranks[node] = self.size;
            self.size += 1;
        }
        for &root in roots {
            self.parents[root] = Some(self.parents.len());
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &node in order {
                let parent = self.meet(&sources[node]);
                changed |= std::mem::replace(&mut self.parents[node], parent) != parent;
            }
        }
    }

    /// The nearest common ancestor of those of `nodes` that are in the tree.
    fn meet(&self, nodes: &[usize]) -> Option<usize> {
        let mut nodes: SmallVec<[usize; 8]> =
            nodes.iter().copied().filter(|&node| self.has(node)).collect();
        // Deepest first, so that a ladder of early exits is climbed once.
        nodes.sort_unstable_by_key(|&node| std::cmp::Reverse(self.ranks[node]));
        nodes.into_iter().reduce(|mut a, mut b| {
            while a != b {
                let lower = if self.ranks[a] > self.ranks[b] { &mut a } else { &mut b };
                *lower = self.parents[*lower].unwrap_or(self.parents.len());
            }
            a
        })
    }

    fn into_parents(self) -> Vec<Option<usize>> {
        let top = self.parents.len();
        self.parents.into_iter().map(|parent| parent.filter(|&node| node != top)).collect()
    }
}
