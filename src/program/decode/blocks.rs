//! Cuts a function's instructions into basic blocks.

use std::collections::{BTreeMap, BTreeSet};

use crate::program::{Block, Function, Inst, Label};

/// Instructions in the order written, with the places of labels and pragmas.
#[derive(Default)]
pub struct Listing {
    pub insts: Vec<Inst>,
    pub labels: BTreeMap<Label, usize>,
    /// The labels that are branched to. The rest start no block, so debug labels change nothing.
    pub targets: BTreeSet<Label>,
    pub keep_rolled: BTreeSet<usize>,
}

impl Listing {
    /// Whether control may run past the last instruction.
    pub fn falls_off_end(&self) -> bool {
        let at_end = |label| self.labels.get(label) == Some(&self.insts.len());
        self.insts.last().is_none_or(Inst::falls_through) || self.targets.iter().any(at_end)
    }

    pub fn into_blocks(self, function: &mut Function, keep_all_rolled: bool) {
        let used = self.labels.iter().filter(|(label, _)| self.targets.contains(label));
        let mut starts: Vec<(usize, Label)> = used.map(|(&label, &at)| (at, label)).collect();
        starts.sort_unstable();
        let mut starts = starts.into_iter().peekable();
        let new_block = |label| Block { label, insts: Vec::new(), keep_rolled: keep_all_rolled };
        let mut blocks = Vec::new();
        let mut ended = true;
        for (at, inst) in self.insts.into_iter().enumerate() {
            while let Some((_, label)) = starts.next_if(|start| start.0 == at) {
                blocks.push(new_block(label));
                ended = false;
            }
            if ended {
                blocks.push(new_block(function.new_label()));
            }
            ended = !inst.falls_through() || !inst.op.targets().is_empty();
            let block = blocks.last_mut().expect("the first instruction starts a block");
            block.keep_rolled |= self.keep_rolled.contains(&at);
            block.insts.push(inst);
        }
        function.blocks = blocks;
    }
}
