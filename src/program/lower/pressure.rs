//! How many of the machine's 32-bit registers a routine needs, and how many it may use.

use super::Target;
use super::values::Values;
use crate::program::{Function, Op, Routine};

/// What ptxas counts beyond the live values: the stack pointer, two registers that it reserves,
/// and about two that aligning pairs wastes.
const EXTRA: i32 = 5;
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
