//! The values of a block: where each is written, read and overwritten.

use smallvec::SmallVec;

use super::build::words;
use crate::program::analysis::{Cfg, Liveness};
use crate::program::{Function, Inst, Reg};

/// What a register holds from one write to the next. Instructions are named by their place.
pub struct Value {
    pub reg: Reg,
    /// `None` if it comes from before the block.
    pub writer: Option<usize>,
    /// In order. A guarded write that may leave the value in place counts as reading it.
    pub readers: SmallVec<[usize; 3]>,
    /// The next write to the register.
    pub overwriter: Option<usize>,
    /// Whether it is live after the block.
    pub escapes: bool,
}

impl Value {
    /// The registers that it takes.
    pub fn words(&self) -> i32 {
        if self.escapes || !self.readers.is_empty() { words(self.reg) } else { 0 }
    }
}

/// The values of one block at a time.
pub struct Values {
    pub all: Vec<Value>,
    pub live_at_start: i32,
    liveness: Liveness,
    /// For each register, its latest value.
    current: Vec<Option<usize>>,
}

impl Values {
    pub fn new(function: &Function) -> Self {
        Self {
            all: Vec::new(),
            live_at_start: 0,
            liveness: Liveness::new(function, &Cfg::new(function)),
            current: vec![None; function.register_count as usize],
        }
    }

    pub fn trace(&mut self, block: usize, insts: &[Inst]) {
        self.all.drain(..).for_each(|value| self.current[value.reg.index as usize] = None);
        self.live_at_start = self.liveness.live_in(block).map(words).sum();
        for (at, inst) in insts.iter().enumerate() {
            let kept = inst.results.iter().copied().filter(|_| inst.guard.is_some());
            for reg in inst.reads().chain(kept) {
                if self.current[reg.index as usize].is_none()
                    && self.liveness.is_live_in(block, reg)
                {
                    self.start(reg, None);
                }
                if let Some(value) = self.current[reg.index as usize]
                    && self.all[value].readers.last() != Some(&at)
                {
                    self.all[value].readers.push(at);
                }
            }
            inst.results.iter().for_each(|&reg| self.start(reg, Some(at)));
        }
        for value in &mut self.all {
            value.escapes =
                value.overwriter.is_none() && self.liveness.is_live_out(block, value.reg);
        }
    }

    fn start(&mut self, reg: Reg, writer: Option<usize>) {
        if let Some(old) = self.current[reg.index as usize].replace(self.all.len()) {
            self.all[old].overwriter = writer;
        }
        let readers = SmallVec::new();
        self.all.push(Value { reg, writer, readers, overwriter: None, escapes: false });
    }

    /// The most registers that are live at once in the block.
    pub fn peak(&self, insts: usize) -> i32 {
        let after_each =
            self.changes(insts).into_iter().scan(self.live_at_start, |live, change| {
                *live += change;
                Some(*live)
            });
        after_each.fold(self.live_at_start, i32::max)
    }

    /// By how much each of the block's instructions changes the live registers.
    pub fn changes(&self, insts: usize) -> Vec<i32> {
        let mut changes = vec![0; insts];
        for value in &self.all {
            if let Some(writer) = value.writer {
                changes[writer] += value.words();
            }
            if let Some(&last) = value.readers.last().filter(|_| !value.escapes) {
                changes[last] -= value.words();
            }
        }
        changes
    }
}
