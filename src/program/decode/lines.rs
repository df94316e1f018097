//! Finds a source line for code at line 0, which compilers give to what belongs to no one line.

use crate::program::Function;
use crate::program::analysis::{Cfg, Dominators};

/// The line before it in the text may be in another arm of a branch. So it takes a line that all its
/// lanes run: the last in its block, else the next, else the last of the block that dominates it.
pub fn fill_missing_lines(function: &mut Function) {
    let has_lines = function.insts().any(|inst| inst.origin.source.is_some());
    if !has_lines || function.insts().all(|inst| inst.origin.source.is_some()) {
        return;
    }
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let mut last_lines = vec![None; cfg.block_count()];
    for &block in cfg.reverse_post_order() {
        let insts = &mut function.blocks[block].insts;
        let first = insts.iter().find_map(|inst| inst.origin.source);
        let mut line = first.or_else(|| last_lines[dominators.immediate(block)?]);
        for inst in insts {
            line = inst.origin.source.or(line);
            inst.origin.source = line;
        }
        last_lines[block] = line;
    }
}
