//! How many of the machine's 32-bit registers a routine needs, and how many it may use.

use smallvec::SmallVec;

use super::Target;
use super::build::words;
use crate::program::analysis::{Cfg, Liveness};
use crate::program::{Function, Inst, Op, Reg, Routine};

/// What ptxas counts beyond the live values: the stack pointer, two registers that it reserves,
/// and about two that aligning pairs wastes.
pub const EXTRA: i32 = 5;
/// The fewest that ptxas reports for a kernel that makes calls.
const WITH_CALLS: i32 = 24;
/// ptxas counts this many besides the sums of a `wgmma`, which it puts at `R24` or above.
const BESIDE_WARPGROUP_SUMS: i32 = 26;
/// Registers are handed to a thread in multiples of this.
const UNIT: u32 = 8;

pub fn estimate(routine: &Routine) -> u32 {
    let mut peaks = routine.functions.iter().map(Peaks::of);
    let kernel = peaks.next().unwrap_or_default();
    let callees = peaks.map(|callee| callee.anywhere).max().unwrap_or(0);
    let calling = kernel.at_calls.map_or(0, |kept| (kept + callees + EXTRA).max(WITH_CALLS));
    calling.max(kernel.anywhere + EXTRA).max(kernel.for_warpgroup) as u32
}

/// How many registers the schedule may keep live. Unless told, ptxas takes what costs no occupancy.
pub fn budget(routine: &Routine, target: &Target) -> i32 {
    let free = || estimate(routine).next_multiple_of(UNIT).max(target.free_registers);
    room_in(target.registers.unwrap_or_else(free).min(target.max_registers))
}

/// How many of a thread's `registers` can hold live values.
pub fn room_in(registers: u32) -> i32 {
    registers.min(1 << 16) as i32 - EXTRA
}

/// The most registers that are live at once in any function.
pub fn peak(routine: &Routine) -> i32 {
    routine.functions.iter().map(|function| Peaks::of(function).anywhere).max().unwrap_or(0)
}

#[derive(Default)]
struct Peaks {
    anywhere: i32,
    at_calls: Option<i32>,
    for_warpgroup: i32,
}

impl Peaks {
    fn of(function: &Function) -> Self {
        let mut peaks = Self::default();
        let mut values = Values::new(function);
        for (index, block) in function.blocks.iter().enumerate() {
            values.trace(index, &block.insts);
            let mut live = values.live_at_start;
            for (inst, change) in block.insts.iter().zip(values.changes(block.insts.len())) {
                live += change;
                peaks.anywhere = peaks.anywhere.max(live);
                if matches!(inst.op, Op::Call(_)) {
                    peaks.at_calls = peaks.at_calls.max(Some(live));
                } else if inst.as_product().is_some_and(|it| it.is_asynchronous()) {
                    let needed = BESIDE_WARPGROUP_SUMS + inst.results.len() as i32;
                    peaks.for_warpgroup = peaks.for_warpgroup.max(needed);
                }
            }
        }
        peaks
    }
}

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
