//! List scheduling within a register budget. Of the instructions that could issue soonest, the one
//! with the longest wait behind it goes first, which lifts loads far ahead of their readers.
//!
//! An instruction may go out of turn only if the rest, in their own order, would still fit.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::dependence::{self, Dependent, Dependents};
use super::values::Values;
use crate::program::{Class, Function, Inst};

/// How many waiting instructions are looked at.
const WINDOW: usize = 128;
/// The cycles that an instruction holds its pipe, on most pipes of most cards.
const ISSUE_INTERVAL: u64 = 2;
/// The cycles that ptxas leaves between two products, whatever the card, and after an `ldmatrix`.
const PRODUCT_INTERVAL: u64 = 8;
const ROWS_INTERVAL: u64 = 4;

pub fn reorder(function: &mut Function, budget: i32) {
    let mut values = Values::new(function);
    for (index, block) in function.blocks.iter_mut().enumerate() {
        if block.insts.len() > 2 {
            values.trace(index, &block.insts);
            let order = Schedule::new(&block.insts, &mut values, budget).finish();
            let mut insts: Vec<_> = block.insts.drain(..).map(Some).collect();
            block.insts.extend(order.into_iter().filter_map(|at| insts[at].take()));
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// How many instructions that it depends on are not yet placed.
    blockers: u32,
    /// How it changes the live registers, if the rest keep their order.
    change: i32,
    /// The registers of its results.
    takes: i32,
    is_boundary: bool,
    is_product: bool,
    /// The cycles from its issue to the next.
    interval: u64,
    is_placed: bool,
    ready_at: u64,
    /// The cycles from its issue to the end of the block.
    height: u64,
}

struct Schedule<'a> {
    nodes: Vec<Node>,
    dependents: Dependents,
    values: &'a mut Values,
    /// For each instruction, the values that it reads and that die in this block.
    reads: Vec<SmallVec<[usize; 3]>>,
    /// For each value, how many of its readers are not yet placed.
    unplaced_readers: Vec<usize>,
    budget: i32,
    live: i32,
    now: u64,
    /// When the tensor pipe can take another product.
    tensor_free: u64,
}

impl<'a> Schedule<'a> {
    fn new(insts: &[Inst], values: &'a mut Values, budget: i32) -> Self {
        let dependents = dependence::dependents(insts, &values.all);
        let changes = values.changes(insts.len()).into_iter();
        let mut nodes: Vec<Node> =
            changes.map(|change| Node { change, ..Node::default() }).collect();
        let mut tallest = 0;
        let mut later_products = 0;
        for (at, inst) in insts.iter().enumerate().rev() {
            let mut height =
                if inst.results.is_empty() { 0 } else { dependence::latency(inst).into() };
            for &Dependent { later, cycles } in &dependents[at] {
                nodes[later as usize].blockers += 1;
                height = height.max(nodes[later as usize].height + u64::from(cycles));
            }
            if inst.class == Class::Tensor {
                // They all go through one pipe, which makes them a chain.
                height = height.max(later_products + PRODUCT_INTERVAL);
                later_products = height;
                nodes[at].is_product = true;
            }
            let moves_rows = inst.as_matrix().is_some_and(|op| op.rows().is_some());
            nodes[at].interval = if moves_rows { ROWS_INTERVAL } else { ISSUE_INTERVAL };
            tallest = tallest.max(height);
            nodes[at].is_boundary = dependence::is_boundary(inst);
            nodes[at].height = if nodes[at].is_boundary { tallest } else { height };
        }
        let mut reads = vec![SmallVec::new(); insts.len()];
        for (index, value) in values.all.iter().enumerate() {
            if let Some(writer) = value.writer {
                nodes[writer].takes += value.words();
            }
            value.readers.iter().filter(|_| !value.escapes).for_each(|&at| reads[at].push(index));
        }
        let unplaced_readers = values.all.iter().map(|value| value.readers.len()).collect();
        let live = values.live_at_start;
        Self {
            nodes,
            dependents,
            values,
            reads,
            unplaced_readers,
            budget,
            live,
            now: 0,
            tensor_free: 0,
        }
    }

    fn finish(mut self) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.nodes.len());
        let mut unseen = 0..self.nodes.len();
        let mut waiting: Vec<usize> = unseen.by_ref().take(WINDOW).collect();
        while !waiting.is_empty() {
            let next = waiting.remove(self.choose(&waiting));
            self.place(next);
            order.push(next);
            waiting.extend(unseen.next());
        }
        order
    }

    /// The place in `waiting` of the instruction to issue next. The first is always possible.
    fn choose(&self, waiting: &[usize]) -> usize {
        let urgency = |node: &Node| (self.earliest(node), Reverse(node.height));
        let mut best = (0, urgency(&self.nodes[waiting[0]]));
        let (mut live, mut peak) = (self.live, self.live);
        for (place, &at) in waiting.iter().enumerate() {
            let node = &self.nodes[at];
            if node.is_boundary {
                break;
            }
            if node.blockers == 0 && urgency(node) < best.1 {
                let growth = self.growth(at);
                if growth <= 0 || peak + growth <= self.budget {
                    best = (place, urgency(node));
                }
            }
            live += node.change;
            peak = peak.max(live);
        }
        best.0
    }

    fn earliest(&self, node: &Node) -> u64 {
        node.ready_at.max(self.now).max(if node.is_product { self.tensor_free } else { 0 })
    }

    /// How the live registers would change if this instruction went next.
    fn growth(&self, at: usize) -> i32 {
        let dying = self.reads[at].iter().filter(|&&value| self.unplaced_readers[value] == 1);
        self.nodes[at].takes - dying.map(|&value| self.words(value)).sum::<i32>()
    }

    fn words(&self, value: usize) -> i32 {
        super::build::words(self.values.all[value].reg)
    }

    fn place(&mut self, at: usize) {
        self.live += self.growth(at);
        self.nodes[at].is_placed = true;
        for &value in &self.reads[at] {
            self.unplaced_readers[value] -= 1;
            let words = self.words(value);
            let readers = &mut self.values.all[value].readers;
            if readers.last() == Some(&at) {
                // The value now dies at the last reader that is left.
                while readers.last().is_some_and(|&reader| self.nodes[reader].is_placed) {
                    readers.pop();
                }
                if let Some(&last) = readers.last() {
                    self.nodes[last].change -= words;
                }
            }
        }
        let issued = self.earliest(&self.nodes[at]);
        self.now = issued + self.nodes[at].interval;
        if self.nodes[at].is_product {
            self.tensor_free = issued + PRODUCT_INTERVAL;
        }
        for &Dependent { later, cycles } in &self.dependents[at] {
            let later = &mut self.nodes[later as usize];
            later.blockers -= 1;
            later.ready_at = later.ready_at.max(issued + u64::from(cycles));
        }
    }
}
