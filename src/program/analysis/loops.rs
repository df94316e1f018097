//! The nesting of loops, by Havlak's method, which allows loops with several entries.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use smallvec::SmallVec;

use super::Cfg;
use super::cfg::{Edges, depth_first_spans};

/// A function's loops. Each is named by its header, the block that its back edges go to.
#[derive(Clone, Debug)]
pub struct Loops {
    is_header: Vec<bool>,
    parents: Vec<Option<usize>>,
    /// Depth-first numbers in the tree of `parents`.
    spans: Vec<Range<usize>>,
    reducible: bool,
}

impl Loops {
    /// The loops among the reachable blocks.
    pub fn new(cfg: &Cfg) -> Self {
        let blocks = cfg.block_count();
        let search = depth_first_spans(&cfg.successors, 0);
        let descends = |block: usize, from: usize| search[from].contains(&search[block].start);
        let mut entries = cfg.predecessors.clone();
        entries.iter_mut().for_each(|from| from.retain(|block| !search[*block].is_empty()));
        let mut inner_first = cfg.reverse_post_order().to_vec();
        inner_first.sort_unstable_by_key(|&block| Reverse(search[block].start));

        let mut is_header = vec![false; blocks];
        let mut parents = vec![None; blocks];
        let mut reducible = true;
        // Each block leads to the header of the outermost loop found around it so far.
        let mut outermost: Vec<usize> = (0..blocks).collect();
        for &header in &inner_first {
            let mut pending = std::mem::take(&mut entries[header]);
            let direct = pending.iter().filter(|&&from| !descends(from, header)).count();
            is_header[header] = direct < pending.len();
            while let Some(from) = pending.pop() {
                if !descends(from, header) {
                    entries[header].push(from);
                    continue;
                }
                let member = find_root(&mut outermost, from);
                if member != header {
                    parents[member] = Some(header);
                    outermost[member] = header;
                    pending.append(&mut entries[member]);
                }
            }
            reducible &= entries[header].len() == direct;
        }

        let mut children: Edges = vec![SmallVec::new(); blocks + 1];
        for &block in cfg.reverse_post_order() {
            children[parents[block].unwrap_or(blocks)].push(block);
        }
        Self { is_header, parents, spans: depth_first_spans(&children, blocks), reducible }
    }

    /// Whether a loop starts at `block`.
    pub fn is_header(&self, block: usize) -> bool {
        self.is_header[block]
    }

    /// The innermost loop around `block`, not counting one that it heads.
    pub fn parent(&self, block: usize) -> Option<usize> {
        self.parents[block]
    }

    /// The innermost loop that `block` is part of.
    pub fn innermost(&self, block: usize) -> Option<usize> {
        if self.is_header[block] { Some(block) } else { self.parents[block] }
    }

    /// The loops that `block` is part of, the innermost first.
    pub fn around(&self, block: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(self.innermost(block), |&header| self.parent(header))
    }

    /// The loops that the edge leaves, the innermost first.
    pub fn left_by(&self, from: usize, to: usize) -> impl Iterator<Item = usize> + '_ {
        self.around(from).take_while(move |&header| !self.contains(header, to))
    }

    /// Whether `block` is part of the loop of `header`, at any depth.
    pub fn contains(&self, header: usize, block: usize) -> bool {
        self.spans[header].contains(&self.spans[block].start)
    }

    /// Whether the edge goes round a loop.
    pub fn is_back_edge(&self, from: usize, to: usize) -> bool {
        self.is_header[to] && self.contains(to, from)
    }

    /// Whether every loop is entered at its header alone.
    pub fn are_reducible(&self) -> bool {
        self.reducible
    }

    /// The reachable blocks, with each loop in one piece and only back edges going backward. Where
    /// that leaves a choice, blocks that are `late` come after the rest, and then they keep their order.
    pub fn forward_order(&self, cfg: &Cfg, late: &[bool]) -> Vec<usize> {
        let blocks = cfg.block_count();
        // A whole loop waits for the edges that enter it, wherever they do.
        let waiter = |from: usize, mut to: usize| {
            while let Some(outer) = self.parents[to].filter(|&outer| !self.contains(outer, from)) {
                to = outer;
            }
            to
        };
        let waiters_on = |from: usize| {
            let forward =
                cfg.successors(from).iter().filter(move |&&to| !self.is_back_edge(from, to));
            forward.map(move |&to| waiter(from, to))
        };
        let mut waiting = vec![0u32; blocks];
        for &block in cfg.reverse_post_order() {
            waiters_on(block).for_each(|to| waiting[to] += 1);
        }
        let mut order = Vec::with_capacity(blocks);
        let mut ready = vec![BinaryHeap::new(); blocks + 1];
        ready[blocks]
            .extend(cfg.reverse_post_order().first().map(|&entry| Reverse((false, entry))));
        let mut open = vec![blocks];
        while let Some(&level) = open.last() {
            let Some(Reverse((_, block))) = ready[level].pop() else {
                open.pop();
                continue;
            };
            order.push(block);
            if self.is_header[block] {
                open.push(block);
            }
            for to in waiters_on(block) {
                waiting[to] -= 1;
                if waiting[to] == 0 {
                    ready[self.parents[to].unwrap_or(blocks)]
                        .push(Reverse((late.get(to) == Some(&true), to)));
                }
            }
        }
        order
    }
}

fn find_root(links: &mut [usize], mut node: usize) -> usize {
    while links[node] != node {
        links[node] = links[links[node]];
        node = links[node];
    }
    node
}
