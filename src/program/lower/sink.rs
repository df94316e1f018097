//! Lowers a block's need of registers: what would only add live values waits for its first reader.

use smallvec::SmallVec;

use super::dependence;
use super::values::{Value, Values};
use crate::program::{Block, Class, Function, Inst};

/// Reorders the blocks that have more than `budget` registers live, where that helps.
pub fn crowded_blocks(function: &mut Function, budget: i32) {
    sink(function, budget, |_| true);
}

/// PTX loads all of a step's fragments before its first product, which says nothing of the
/// registers that they need.
pub fn fragments(function: &mut Function) {
    let multiplies = |block: &Block| block.insts.iter().any(|inst| inst.class == Class::Tensor);
    if function.blocks.iter().any(multiplies) {
        sink(function, 0, multiplies);
    }
}

fn sink(function: &mut Function, budget: i32, is_chosen: impl Fn(&Block) -> bool) {
    let mut values = Values::new(function);
    for (index, block) in function.blocks.iter_mut().enumerate().filter(|it| is_chosen(it.1)) {
        values.trace(index, &block.insts);
        let peak = values.peak(block.insts.len());
        if peak > budget {
            let order = lazy_order(&block.insts, &values.all);
            let sunk: Vec<Inst> = order.into_iter().map(|at| block.insts[at].clone()).collect();
            values.trace(index, &sunk);
            if values.peak(sunk.len()) < peak {
                block.insts = sunk;
            }
        }
    }
}

fn lazy_order(insts: &[Inst], values: &[Value]) -> Vec<usize> {
    let mut order = Order::new(insts, values);
    let mut takes = vec![0; insts.len()];
    let mut ends: Vec<SmallVec<[&Value; 2]>> = vec![SmallVec::new(); insts.len()];
    for value in values {
        value.writer.into_iter().for_each(|writer| takes[writer] += value.words());
        let last = value.readers.last().filter(|_| !value.escapes);
        last.into_iter().for_each(|&last| ends[last].push(value));
    }
    let mut start = 0;
    for (at, inst) in insts.iter().enumerate() {
        // A value that is itself waiting takes no register yet, so reading it frees none.
        let is_live = |value: &&&Value| value.writer.is_none_or(|writer| order.is_placed[writer]);
        let frees: i32 = ends[at].iter().filter(is_live).map(|value| value.words()).sum();
        if dependence::is_boundary(inst) {
            (start..=at).for_each(|waiting| order.place(waiting));
            start = at;
        } else if takes[at] <= frees {
            order.place(at);
        }
    }
    (start..insts.len()).for_each(|waiting| order.place(waiting));
    order.placed
}

struct Order {
    /// For each instruction, those that must come before it and have not been looked at.
    needs: Vec<SmallVec<[usize; 4]>>,
    is_placed: Vec<bool>,
    placed: Vec<usize>,
}

impl Order {
    fn new(insts: &[Inst], values: &[Value]) -> Self {
        let mut needs = vec![SmallVec::new(); insts.len()];
        for (at, dependents) in dependence::dependents(insts, values).iter().enumerate() {
            dependents.iter().for_each(|dependent| needs[dependent.later as usize].push(at));
        }
        Self { needs, is_placed: vec![false; insts.len()], placed: Vec::new() }
    }

    /// Places an instruction, after all that it needs. The latest of those goes first, as it is
    /// likely to have the longest chain behind it.
    fn place(&mut self, at: usize) {
        let mut pending: SmallVec<[usize; 8]> = SmallVec::from_slice(&[at]);
        while let Some(&next) = pending.last() {
            if let Some(need) = self.needs[next].pop() {
                pending.push(need);
                continue;
            }
            pending.pop();
            if !std::mem::replace(&mut self.is_placed[next], true) {
                self.placed.push(next);
            }
        }
    }
}
