//! Gives a function's virtual registers as few slots of storage as their lifetimes allow.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use super::analysis::{Cfg, Liveness, Loops};
use super::{Class, Function, Reg};

/// A write waits for the last one to its slot, so a result that nothing reads keeps its slot for
/// this many instructions, by when it has arrived. One that comes from memory keeps it for good.
const UNREAD_RESULT_INSTRUCTIONS: usize = 32;

/// From a register's first mention to its last. Instruction `i` reads at `2i` and writes at `2i + 1`.
#[derive(Clone, Copy)]
struct Lifetime {
    reg: Reg,
    start: usize,
    end: usize,
    read: bool,
    loaded: bool,
}

/// A stretch of one block between a register's last read and its next write. A loop's variables
/// have long ones, which the values on the way to the next pass can use.
struct Gap {
    reg: Reg,
    after: usize,
    before: usize,
}

/// The slots of one register file.
#[derive(Default)]
struct Slots {
    /// For each slot, when its tenant is done with it.
    busy: BinaryHeap<Reverse<(usize, u32)>>,
    /// The gaps that are free after a time: that time, their end and their slot.
    closed_gaps: BinaryHeap<Reverse<(usize, usize, u32)>>,
    open_gaps: BTreeSet<(usize, u32)>,
}

impl Slots {
    /// Calls must come in the order of `start`.
    fn take(&mut self, start: usize, end: usize, next_free: &mut u32) -> u32 {
        while let Some(&Reverse((after, before, slot))) = self.closed_gaps.peek()
            && after < start
        {
            self.closed_gaps.pop();
            self.open_gaps.insert((before, slot));
        }
        if let Some(&(before, slot)) = self.open_gaps.range((end.saturating_add(1), 0)..).next() {
            self.open_gaps.remove(&(before, slot));
            self.closed_gaps.push(Reverse((end, before, slot)));
            return slot;
        }
        let slot = match self.busy.peek() {
            Some(&Reverse((until, slot))) if until < start => {
                self.busy.pop();
                slot
            }
            _ => std::mem::replace(next_free, *next_free + 1),
        };
        self.busy.push(Reverse((end, slot)));
        slot
    }
}

/// Renames the registers of `function` to slots from `next_free` on, and advances that.
pub(super) fn assign(function: &mut Function, cfg: &Cfg, next_free: &mut [u32; 3]) {
    let (mut lifetimes, mut gaps) = lifetimes(function, cfg);
    lifetimes.sort_by_key(|lifetime| lifetime.start);
    gaps.sort_by_key(|gap| gap.after);
    let mut gaps = gaps.into_iter().peekable();
    let mut slots = vec![0; function.register_count as usize];
    let mut files: [Slots; 3] = Default::default();
    for Lifetime { reg, start, end, .. } in lifetimes {
        while let Some(Gap { reg, before, .. }) = gaps.next_if(|gap| gap.after < start) {
            files[reg.file as usize].open_gaps.insert((before, slots[reg.index as usize]));
        }
        let file = reg.file as usize;
        slots[reg.index as usize] = files[file].take(start, end, &mut next_free[file]);
    }
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        inst.registers_mut().for_each(|reg| reg.index = slots[reg.index as usize]);
    }
}

fn lifetimes(function: &Function, cfg: &Cfg) -> (Vec<Lifetime>, Vec<Gap>) {
    let liveness = Liveness::new(function, cfg);
    let mut order = Loops::new(cfg).forward_order(cfg, &[]);
    let mut reached = vec![false; cfg.block_count()];
    order.iter().for_each(|&block| reached[block] = true);
    order.extend((0..cfg.block_count()).filter(|&block| !reached[block]));

    let mut lifetimes: Vec<Option<Lifetime>> = vec![None; function.register_count as usize];
    let mut mention = |reg: Reg, at: usize, read: bool, loaded: bool| {
        let new = Lifetime { reg, start: at, end: at, read, loaded };
        let old = lifetimes[reg.index as usize].get_or_insert(new);
        *old = Lifetime { end: at, read: old.read | read, loaded: old.loaded | loaded, ..*old };
    };
    let mut gaps = Vec::new();
    let mut last_read = vec![None; function.register_count as usize];
    let mut at = 0;
    for block in order {
        let block_start = at;
        liveness.live_in(block).for_each(|reg| mention(reg, at, true, false));
        for inst in &function.blocks[block].insts {
            inst.reads().for_each(|reg| mention(reg, at, true, false));
            inst.reads().for_each(|reg| last_read[reg.index as usize] = Some(at));
            for &reg in &inst.results {
                let after = last_read[reg.index as usize].take().filter(|_| inst.guard.is_none());
                let after = after.filter(|&after| (block_start..at).contains(&after));
                gaps.extend(after.map(|after| Gap { reg, after, before: at + 1 }));
            }
            let loaded = inst.class == Class::Memory;
            inst.results.iter().for_each(|&reg| mention(reg, at + 1, false, loaded));
            at += 2;
        }
        let end = at.saturating_sub(usize::from(!function.blocks[block].insts.is_empty()));
        liveness.live_out(block).for_each(|reg| mention(reg, end, true, false));
    }
    let keep_unread = |lifetime: Lifetime| match lifetime {
        Lifetime { read: true, .. } => lifetime,
        Lifetime { loaded: true, .. } => Lifetime { start: 0, end: usize::MAX, ..lifetime },
        _ => Lifetime { end: lifetime.end + 2 * UNREAD_RESULT_INSTRUCTIONS, ..lifetime },
    };
    (lifetimes.into_iter().flatten().map(keep_unread).collect(), gaps)
}
