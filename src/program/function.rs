//! Functions as lists of basic blocks: the form that passes work on.

use std::ops::Range;

use super::{Inst, Origin, Reg, RegFile};

/// Names a block within its function, wherever passes move it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

/// Straight-line code. Only the last instruction may branch; an exit, return or trap may stand
/// earlier if it is guarded. Control that reaches the end falls into the next block.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub label: Label,
    pub insts: Vec<Inst>,
    /// Marked `.pragma "nounroll"`.
    pub keep_rolled: bool,
}

impl Block {
    pub(crate) fn new(label: Label, insts: Vec<Inst>) -> Self {
        Self { label, insts, keep_rolled: false }
    }

    /// The branch that it ends in, guarded or not.
    pub fn branch(&self) -> Option<&Inst> {
        self.insts.last().filter(|inst| !inst.op.targets().is_empty())
    }

    /// The last line that all its lanes run. A guarded instruction may be an arm that lost its branch.
    pub(crate) fn closing_origin(&self) -> Option<Origin> {
        let last = self.branch().or_else(|| self.insts.iter().rfind(|inst| inst.guard.is_none()));
        last.map(|inst| inst.origin)
    }

    /// Adds what was taken out of a loop, before the branch. It counts for this block's source line,
    /// as not all of these lanes may reach the one that it came from.
    pub(crate) fn add_hoisted(&mut self, mut insts: Vec<Inst>) {
        if let Some(closing) = self.closing_origin() {
            insts.iter_mut().for_each(|inst| inst.origin.source = closing.source);
        }
        let end = self.insts.len() - usize::from(self.branch().is_some());
        self.insts.splice(end..end, insts);
    }

    /// Whether control may go on into the next block.
    pub fn falls_through(&self) -> bool {
        self.insts.last().is_none_or(Inst::falls_through)
    }
}

/// Bytes of a function's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub offset: u32,
    pub bytes: u32,
}

/// How a function is called, and what it needs of the thread's stack.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    pub name: String,
    /// The value of a pointer to it.
    pub address: u64,
    pub parameters: Vec<Slot>,
    pub results: Vec<Slot>,
    /// Its parameters, `.local` variables and outgoing arguments; a multiple of `frame_align`.
    pub frame_bytes: u32,
    pub frame_align: u32,
}

/// A kernel or device function. It starts at its first block, and its last does not fall through.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub(crate) signature: Signature,
    pub(crate) blocks: Vec<Block>,
    pub(crate) register_count: u32,
    pub(crate) label_count: u32,
    /// Whether lanes that return early leave the others free to rejoin.
    pub(crate) breaks_at_side_exits: bool,
}

impl Function {
    pub(crate) fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    pub(crate) fn new_register(&mut self, file: RegFile) -> Reg {
        self.register_count += 1;
        Reg { file, index: self.register_count - 1 }
    }

    /// Ends the last block with a jump, or adds a block for it if that one ends in a branch.
    pub(crate) fn append_jump(&mut self, target: Label, origin: Origin) {
        let jump = Inst::jump(target, origin);
        match self.blocks.last_mut() {
            Some(block) if block.branch().is_none() => block.insts.push(jump),
            _ => {
                let label = self.new_label();
                self.blocks.push(Block::new(label, vec![jump]));
            }
        }
    }

    pub(crate) fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }
}

/// A kernel, then every function that it may call.
#[derive(Clone, Debug, PartialEq)]
pub struct Routine {
    pub functions: Vec<Function>,
    /// `.target debug`: not to be optimised.
    pub debug: bool,
    /// The addresses of each constant variable, and its index in `Module::variables`.
    pub constants: Vec<(Range<u64>, u32)>,
}
