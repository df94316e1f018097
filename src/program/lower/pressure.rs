//! How many of the machine's 32-bit registers a routine needs.

use crate::program::analysis::{Cfg, Liveness};
use crate::program::{Function, Reg, Routine};

/// The stack pointer, and two that ptxas adds to every count.
const RESERVED: u32 = 3;

pub(super) fn estimate(routine: &Routine) -> u32 {
    RESERVED + routine.functions.iter().map(most_live).max().unwrap_or(0)
}

fn most_live(function: &Function) -> u32 {
    let liveness = Liveness::new(function, &Cfg::new(function));
    let mut most = 0;
    for (index, block) in function.blocks.iter().enumerate() {
        let mut live: std::collections::BTreeSet<Reg> = liveness.live_out(index).collect();
        let mut words: u32 = live.iter().map(|reg| reg.file as u32).sum();
        for inst in block.insts.iter().rev() {
            words -=
                inst.results.iter().filter(|r| live.remove(r)).map(|r| r.file as u32).sum::<u32>();
            words += inst.reads().filter(|r| live.insert(*r)).map(|r| r.file as u32).sum::<u32>();
            most = most.max(words);
        }
    }
    most
}
