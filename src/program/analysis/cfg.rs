//! The control-flow graph.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::program::{Function, Label, Op};

pub(super) type Edges = Vec<SmallVec<[usize; 2]>>;

/// The edges between a function's blocks. A guarded exit, return or trap is no edge.
#[derive(Clone, Debug)]
pub struct Cfg {
    pub(super) successors: Edges,
    pub(super) predecessors: Edges,
    /// The blocks that end in an unguarded exit or return.
    pub(super) exits: Vec<usize>,
    block_of_label: Vec<usize>,
    reverse_post_order: Vec<usize>,
}

impl Cfg {
    /// The graph of `function` as it stands.
    pub fn new(function: &Function) -> Self {
        let blocks = &function.blocks;
        let labels = blocks.iter().map(|block| block.label.0 as usize + 1).max().unwrap_or(0);
        let mut block_of_label = vec![usize::MAX; labels];
        for (index, block) in blocks.iter().enumerate() {
            block_of_label[block.label.0 as usize] = index;
        }
        let mut successors: Edges = vec![SmallVec::new(); blocks.len()];
        let mut predecessors = successors.clone();
        let mut exits = Vec::new();
        for (from, block) in blocks.iter().enumerate() {
            let last = block.insts.last();
            let next = (block.falls_through() && from + 1 < blocks.len()).then_some(from + 1);
            let targets = last.map_or(&[][..], |inst| inst.op.targets());
            for to in next.into_iter().chain(targets.iter().map(|l| block_of_label[l.0 as usize])) {
                if predecessors[to].last() != Some(&from) {
                    predecessors[to].push(from);
                    successors[from].push(to);
                }
            }
            if last.is_some_and(|i| i.guard.is_none() && matches!(i.op, Op::Exit | Op::Return)) {
                exits.push(from);
            }
        }
        let reverse_post_order = reverse_post_order(&successors);
        Self { successors, predecessors, exits, block_of_label, reverse_post_order }
    }

    /// How many blocks there are, reachable or not.
    pub fn block_count(&self) -> usize {
        self.successors.len()
    }

    /// Where control may go from `block`, without repeats; the block it falls into comes first.
    pub fn successors(&self, block: usize) -> &[usize] {
        &self.successors[block]
    }

    /// Where control may come to `block` from, without repeats.
    pub fn predecessors(&self, block: usize) -> &[usize] {
        &self.predecessors[block]
    }

    /// The block that has this label.
    pub fn block_of(&self, label: Label) -> usize {
        self.block_of_label[label.0 as usize]
    }

    /// The reachable blocks, each before its successors except along the edges that close loops.
    pub fn reverse_post_order(&self) -> &[usize] {
        &self.reverse_post_order
    }
}

fn reverse_post_order(edges: &Edges) -> Vec<usize> {
    let spans = depth_first_spans(edges, 0);
    let mut order: Vec<usize> = (0..edges.len()).filter(|&node| !spans[node].is_empty()).collect();
    order.sort_unstable_by_key(|&node| (Reverse(spans[node].end), spans[node].start));
    order
}

/// Numbers the nodes that `root` reaches, depth first. A node's range starts at its own number
/// and holds those of its descendants; it is empty if the node is not reached.
pub(super) fn depth_first_spans(edges: &Edges, root: usize) -> Vec<std::ops::Range<usize>> {
    let mut spans = vec![0..0; edges.len()];
    let Some(first) = edges.get(root) else { return spans };
    spans[root] = 0..1;
    let mut count = 1;
    let mut stack = vec![(root, first.iter().rev())];
    while let Some((node, rest)) = stack.last_mut() {
        match rest.find(|&&next| spans[next].is_empty()) {
            Some(&next) => {
                spans[next] = count..count + 1;
                count += 1;
                stack.push((next, edges[next].iter().rev()));
            }
            None => {
                spans[*node].end = count;
                stack.pop();
            }
        }
    }
    spans
}
