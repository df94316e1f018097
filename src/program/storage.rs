//! Gives a function's virtual registers as few slots of storage as their lifetimes allow.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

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

/// Renames the registers of `function` to slots from `next_free` on, and advances that.
pub(super) fn assign(function: &mut Function, cfg: &Cfg, next_free: &mut [u32; 3]) {
    let mut lifetimes = lifetimes(function, cfg);
    lifetimes.sort_by_key(|lifetime| lifetime.start);
    let mut slots = vec![0; function.register_count as usize];
    let mut busy: [BinaryHeap<Reverse<(usize, u32)>>; 3] = Default::default();
    for Lifetime { reg, start, end, .. } in lifetimes {
        let file = reg.file as usize;
        let slot = match busy[file].peek() {
            Some(&Reverse((until, slot))) if until < start => {
                busy[file].pop();
                slot
            }
            _ => {
                next_free[file] += 1;
                next_free[file] - 1
            }
        };
        busy[file].push(Reverse((end, slot)));
        slots[reg.index as usize] = slot;
    }
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        inst.registers_mut().for_each(|reg| reg.index = slots[reg.index as usize]);
    }
}

fn lifetimes(function: &Function, cfg: &Cfg) -> Vec<Lifetime> {
    let liveness = Liveness::new(function, cfg);
    let mut order = Loops::new(cfg).forward_order(cfg);
    let mut reached = vec![false; cfg.block_count()];
    order.iter().for_each(|&block| reached[block] = true);
    order.extend((0..cfg.block_count()).filter(|&block| !reached[block]));

    let mut lifetimes: Vec<Option<Lifetime>> = vec![None; function.register_count as usize];
    let mut mention = |reg: Reg, at: usize, read: bool, loaded: bool| {
        let new = Lifetime { reg, start: at, end: at, read, loaded };
        let old = lifetimes[reg.index as usize].get_or_insert(new);
        *old = Lifetime { end: at, read: old.read | read, loaded: old.loaded | loaded, ..*old };
    };
    let mut at = 0;
    for block in order {
        liveness.live_in(block).for_each(|reg| mention(reg, at, true, false));
        for inst in &function.blocks[block].insts {
            inst.reads().for_each(|reg| mention(reg, at, true, false));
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
    lifetimes.into_iter().flatten().map(keep_unread).collect()
}
