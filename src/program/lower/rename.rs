//! Gives a value that lives within one block a register of its own, so that reusing a name hides
//! nothing from the other passes and orders nothing in the schedule.

use crate::program::analysis::{Cfg, Liveness};
use crate::program::{Function, Reg};

pub fn split_values(function: &mut Function) {
    let liveness = Liveness::new(function, &Cfg::new(function));
    let registers = function.register_count as usize;
    let mut writes = vec![0u32; registers];
    function.insts().flat_map(|inst| &inst.results).for_each(|reg| writes[reg.index as usize] += 1);
    let mut last_write = vec![0; registers];
    // For each register, its new name and the block that this is good for.
    let mut names: Vec<Option<(usize, Reg)>> = vec![None; registers];
    for block in 0..function.blocks.len() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        for (at, inst) in insts.iter().enumerate().filter(|(_, inst)| inst.guard.is_none()) {
            inst.results.iter().for_each(|reg| last_write[reg.index as usize] = at);
        }
        for (at, inst) in insts.iter_mut().enumerate() {
            let results = inst.results.clone();
            for reg in inst.registers_mut() {
                if let Some((_, name)) = names[reg.index as usize].filter(|name| name.0 == block) {
                    *reg = name;
                }
            }
            for (result, old) in inst.results.iter_mut().zip(results) {
                let index = old.index as usize;
                if inst.guard.is_none() && writes[index] > 1 {
                    let leaves = last_write[index] == at && liveness.is_live_out(block, old);
                    *result = if leaves { old } else { function.new_register(old.file) };
                    names[index] = Some((block, *result));
                }
            }
        }
        function.blocks[block].insts = insts;
    }
}
