//! Dominators and post-dominators, by the method of Lengauer and Tarjan.

use std::ops::Range;

use smallvec::SmallVec;

use super::cfg::{Edges, depth_first_spans};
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
        let entry = &cfg.reverse_post_order()[..cfg.block_count().min(1)];
        tree.grow(entry, &cfg.successors, &cfg.predecessors);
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
        let grow_from = |tree: &mut Tree, roots: &[usize]| {
            tree.grow(roots, &self.predecessors, &self.successors)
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

    /// Adds the nodes that `roots` reach along `edges` and that are not yet in the tree. No
    /// root may reach another.
    fn grow(&mut self, roots: &[usize], edges: &Edges, reversed: &Edges) {
        // In here nodes go by their depth-first number, with the top as 0.
        let top = self.parents.len();
        let before = self.size;
        let (mut nodes, mut parents) = (vec![top], vec![0]);
        let mut pending: Vec<(usize, usize)> = roots.iter().map(|&root| (root, 0)).collect();
        while let Some((node, parent)) = pending.pop() {
            if self.ranks[node] == 0 {
                self.ranks[node] = before + nodes.len();
                pending.extend(edges[node].iter().map(|&next| (next, nodes.len())));
                nodes.push(node);
                parents.push(parent);
            }
        }
        self.size += nodes.len();
        let number = |node: usize| self.ranks[node].checked_sub(before);
        let mut forest = Forest::new(&parents);
        let mut waiting: Edges = vec![SmallVec::new(); nodes.len()];
        let mut dominators = vec![0; nodes.len()];
        for node in (1..nodes.len()).rev() {
            forest.semi[node] = parents[node];
            for source in reversed[nodes[node]].iter().filter_map(|&source| number(source)) {
                let least = forest.least_above(source, node + 1);
                forest.semi[node] = forest.semi[node].min(forest.semi[least]);
            }
            waiting[forest.semi[node]].push(node);
            for below in std::mem::take(&mut waiting[parents[node]]) {
                let least = forest.least_above(below, node);
                let is_lower = forest.semi[least] < forest.semi[below];
                dominators[below] = if is_lower { least } else { parents[node] };
            }
        }
        for node in 1..nodes.len() {
            if dominators[node] != forest.semi[node] {
                dominators[node] = dominators[dominators[node]];
            }
            self.parents[nodes[node]] = Some(nodes[dominators[node]]);
        }
    }

    /// The nearest common ancestor of those of `nodes` that are in the tree.
    fn meet(&self, nodes: &[usize]) -> Option<usize> {
        nodes.iter().copied().filter(|&node| self.has(node)).reduce(|mut a, mut b| {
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

/// The depth-first tree, with shortcuts over the nodes whose semidominators are known.
struct Forest {
    semi: Vec<usize>,
    ancestors: Vec<usize>,
    /// The node with the least semidominator on the path that each shortcut skips.
    least: Vec<usize>,
}

impl Forest {
    fn new(parents: &[usize]) -> Self {
        let numbers: Vec<usize> = (0..parents.len()).collect();
        Self { semi: numbers.clone(), ancestors: parents.to_vec(), least: numbers }
    }

    /// Of `node` and its ancestors from number `first` on, the one with the least semidominator.
    fn least_above(&mut self, node: usize, first: usize) -> usize {
        let path = std::iter::successors(Some(node), |&below| Some(self.ancestors[below]));
        let path: SmallVec<[usize; 8]> =
            path.take_while(|&below| self.ancestors[below] >= first).collect();
        for below in path.into_iter().rev() {
            let above = self.ancestors[below];
            if self.semi[self.least[above]] < self.semi[self.least[below]] {
                self.least[below] = self.least[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.least[node]
    }
}
